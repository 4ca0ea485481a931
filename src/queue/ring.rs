//! One allocation of slots, and its link to the next.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};

use crate::sync::{AtomicPtr, AtomicU64, note_free, tuned};

/// Where the producer announces the next ring.
pub(super) struct Link {
    /// Null until the producer has moved on.
    pub(super) next: AtomicPtr<Header>,
    /// The first position in `next`.
    pub(super) start: AtomicU64,
}

impl Link {
    pub(super) fn new() -> Self {
        Self {
            next: AtomicPtr::new(ptr::null_mut()),
            start: AtomicU64::new(0),
        }
    }
}

/// Sits directly before the slots.
pub(super) struct Header {
    pub(super) link: Link,
    slots: usize,
}

/// A power-of-two number of slots, in which position `p` has slot `p % slots`. A plain pointer:
/// the queue tracks which slots hold values, and when to free it.
pub(super) struct Ring<T> {
    first_slot: NonNull<T>,
    /// One less than the number of slots, wrapping for [`Ring::NONE`].
    mask: usize,
}

impl<T> Clone for Ring<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ring<T> {}

impl<T> Ring<T> {
    /// Stands in until the first value is stored. It has no slots and no header.
    pub(super) const NONE: Self = Self {
        first_slot: NonNull::dangling(),
        mask: usize::MAX,
    };

    const SLOTS_OFFSET: usize = size_of::<Header>().next_multiple_of(align_of::<T>());

    /// The most slots that fit in `bytes`, as a power of two and at least one.
    const fn slots_in(bytes: usize) -> usize {
        match bytes.checked_div(size_of::<T>()) {
            Some(0) => 1,
            Some(slots) => 1 << slots.ilog2(),
            None => 1 << 30,
        }
    }

    /// The size of the ring to follow this one in a queue of `capacity`.
    ///
    /// The last ring is all that a drained queue keeps, so rings stop growing at 32 KiB, or, for
    /// larger values, at 1,024 slots or 1 MiB.
    pub(super) fn next_size(self, capacity: usize) -> usize {
        let cached = Self::slots_in(32 << 10);
        let largest = cached.max(Self::slots_in(1 << 20).min(1024));
        let mut wanted = self.slots().saturating_mul(4);
        if wanted >= capacity {
            // Slack, where it fits the cache, keeps a full queue's ends off each other's lines.
            let roomy = capacity.saturating_mul(tuned(2, 1));
            wanted = roomy.min(cached).max(capacity);
        }
        let slots = wanted.min(largest).next_power_of_two();
        slots.max(Self::slots_in(64))
    }

    fn layout(slots: usize) -> Layout {
        let slots = Layout::array::<T>(slots);
        let whole = slots.and_then(|slots| Layout::new::<Header>().extend(slots));
        whole.expect("a ring is 1 MiB or one value at most").0
    }

    /// `slots` must be a power of two.
    pub(super) fn allocate(slots: usize) -> Self {
        assert!(slots.is_power_of_two());
        let layout = Self::layout(slots);
        // SAFETY: the layout includes the header, so its size is not zero.
        let Some(memory) = NonNull::new(unsafe { alloc::alloc(layout) }) else {
            alloc::handle_alloc_error(layout)
        };
        let header = memory.cast::<Header>();
        // SAFETY: the memory is fresh and starts with room for a header, which the write fills in.
        unsafe {
            header.write(Header {
                link: Link::new(),
                slots,
            });
            Self::from_header(header)
        }
    }

    /// # Safety
    /// `header` came from [`Ring::header`] of a `Ring<T>` that has not been freed.
    pub(super) unsafe fn from_header(header: NonNull<Header>) -> Self {
        // SAFETY: the header is live, and `Layout::extend` put the slots at this offset.
        unsafe {
            Self {
                first_slot: header.byte_add(Self::SLOTS_OFFSET).cast(),
                mask: header.as_ref().slots - 1,
            }
        }
    }

    /// `None` for [`Ring::NONE`].
    #[inline]
    pub(super) fn header(self) -> Option<NonNull<Header>> {
        let header = self
            .first_slot
            .as_ptr()
            .wrapping_byte_sub(Self::SLOTS_OFFSET);
        NonNull::new(header.cast()).filter(|_| self.slots() != 0)
    }

    #[inline(always)]
    pub(super) fn slots(self) -> usize {
        self.mask.wrapping_add(1)
    }

    /// Differs between rings that are allocated at the same time.
    #[inline(always)]
    pub(super) fn id(self) -> usize {
        self.first_slot.addr().get()
    }

    /// The slot of `position`, and how many slots lie between it and the end of the allocation.
    #[inline(always)]
    pub(super) fn slot(self, position: u64) -> (*mut T, usize) {
        let index = position as usize & self.mask;
        let slot = self.first_slot.as_ptr().wrapping_add(index);
        (slot, self.slots().wrapping_sub(index))
    }

    /// # Safety
    /// The ring has not been freed and is not used again. Values still in it leak.
    pub(super) unsafe fn free(self) {
        if let Some(header) = self.header() {
            note_free(self.first_slot.as_ptr(), self.slots());
            // SAFETY: `allocate` made this header, with this layout.
            unsafe {
                header.drop_in_place();
                alloc::dealloc(header.as_ptr().cast(), Self::layout(self.slots()));
            }
        }
    }
}
