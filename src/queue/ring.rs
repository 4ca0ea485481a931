//! One allocation of slots, and its link to the next.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use crate::sync::{AtomicPtr, AtomicU64, Ordering, note_free, tuned};

/// Sits right before the slots, and off their cache lines.
#[repr(C)]
struct Header {
    /// Null until the producer has moved on.
    next: AtomicPtr<Header>,
    /// The first position in `next`.
    end: AtomicU64,
    slots: usize,
    value: Layout,
    _gap: [usize; 3],
}

/// A ring that is not part of a queue. Dropping it drops no value.
pub(crate) struct Ring(RawRing);

impl Ring {
    /// The number of slots for the ring that follows one of `slots`, in a queue of `capacity`.
    ///
    /// The last ring is all that a drained queue keeps, so rings stop growing at 32 KiB, or, for
    /// larger values, at 1,024 slots or 1 MiB.
    pub(crate) fn size_after(value: Layout, slots: usize, capacity: usize) -> usize {
        let cached = Self::slots_in(value, 32 << 10);
        let largest = cached.max(Self::slots_in(value, 1 << 20).min(1024));
        let mut wanted = slots.max(1).saturating_mul(tuned(4, 2));
        if wanted >= capacity {
            // Slack, where it fits the cache, keeps a full queue's ends off each other's lines.
            let roomy = capacity.saturating_mul(tuned(2, 1));
            wanted = roomy.min(cached).max(capacity);
        }
        wanted.min(largest).next_power_of_two()
    }

    /// The most slots that fit in `bytes`, as a power of two and at least one.
    fn slots_in(value: Layout, bytes: usize) -> usize {
        match bytes.checked_div(value.size()) {
            Some(0) => 1,
            Some(slots) => 1 << slots.ilog2(),
            None => 1 << 30,
        }
    }

    /// Panics unless `slots` is a power of two whose layout is possible. Aborts if there is no memory.
    pub(crate) fn new(value: Layout, slots: usize) -> Self {
        let (layout, _) = layout(value, slots).expect("a ring of this size is possible");
        Self::allocate(value, slots).unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }

    /// A ring for at least `capacity` values, whose pages the system has already mapped. `None` if
    /// there is no memory for one.
    pub(crate) fn resident(value: Layout, capacity: usize) -> Option<Self> {
        const PAGE: usize = 4096;
        let ring = Self::allocate(value, capacity.checked_next_power_of_two()?)?;
        let first = ring.0.first_slot;
        let bytes = ring.0.slots() * value.size();
        for offset in (0..bytes).step_by(PAGE).chain(bytes.checked_sub(1)) {
            // SAFETY: the byte is in a slot of this ring, which holds no value.
            unsafe { first.add(offset).write_volatile(0) };
        }
        Some(ring)
    }

    fn allocate(value: Layout, slots: usize) -> Option<Self> {
        assert!(slots.is_power_of_two());
        let (layout, slots_offset) = layout(value, slots)?;
        // SAFETY: the layout includes the header, so its size is not zero.
        let memory = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: the memory is fresh, and has room for a header before the slots. Their offset is a
        // multiple of the header's alignment.
        unsafe {
            let header = memory.add(slots_offset).cast::<Header>().sub(1);
            header.write(Header {
                next: AtomicPtr::new(ptr::null_mut()),
                end: AtomicU64::new(0),
                slots,
                value,
                _gap: [0; 3],
            });
            Some(Self(RawRing::from_header(header)))
        }
    }

    pub(crate) fn slots(&self) -> usize {
        self.0.slots()
    }

    #[inline]
    pub(super) fn as_raw(&self) -> RawRing {
        self.0
    }

    /// Makes freeing the ring the caller's job.
    pub(super) fn into_raw(self) -> RawRing {
        ManuallyDrop::new(self).0
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the only pointer to the ring.
        unsafe { self.0.free() };
    }
}

/// The layout of a ring's allocation, and the offset of its slots.
fn layout(value: Layout, slots: usize) -> Option<(Layout, usize)> {
    // A pointer to slots of no size would lie past the allocation, which leak checkers then report.
    let bytes = value.size().checked_mul(slots)?.max(1);
    let slots = Layout::from_size_align(bytes, value.align()).ok()?;
    Layout::new::<Header>().extend(slots).ok()
}

/// A power-of-two number of slots, in which position `p` has slot `p % slots`. A plain pointer:
/// the queue tracks which slots hold values, and when to free it.
#[derive(Clone, Copy)]
pub(super) struct RawRing {
    first_slot: NonNull<u8>,
    mask: usize,
    value_size: usize,
}

// SAFETY: a ring is only a place to move values in and out of, which takes a typed handle. That
// handle is `Send` only if the values are.
unsafe impl Send for RawRing {}

impl PartialEq for RawRing {
    fn eq(&self, other: &Self) -> bool {
        self.first_slot == other.first_slot
    }
}

impl RawRing {
    /// # Safety
    /// `header` is that of a ring that has not been freed.
    unsafe fn from_header(header: NonNull<Header>) -> Self {
        // SAFETY: the header is live, and the slots follow it.
        unsafe {
            Self {
                first_slot: header.add(1).cast(),
                mask: header.as_ref().slots - 1,
                value_size: header.as_ref().value.size(),
            }
        }
    }

    #[inline]
    fn header(self) -> *mut Header {
        self.first_slot.as_ptr().cast::<Header>().wrapping_sub(1)
    }

    #[inline]
    pub(super) fn value_size(self) -> usize {
        self.value_size
    }

    #[inline]
    pub(super) fn slots(self) -> usize {
        self.mask + 1
    }

    /// The slot of `position`, and how many slots lie between it and the end of the allocation.
    #[inline]
    pub(super) fn slot(self, position: u64) -> (*mut u8, usize) {
        let index = position as usize & self.mask;
        let slot = self
            .first_slot
            .as_ptr()
            .wrapping_add(index * self.value_size);
        (slot, self.slots() - index)
    }

    /// Announces that the positions from `end` on are in `next`.
    ///
    /// # Safety
    /// This ring has not been freed. It may be freed by another thread as soon as it is linked.
    pub(super) unsafe fn link(self, end: u64, next: Self) {
        let header = self.header();
        // SAFETY: the header is live until the second store, which is the last access to it.
        unsafe {
            // Release pairs with the Acquire in `next`, and publishes the Relaxed store too.
            (*header).end.store(end, Ordering::Relaxed);
            (*header).next.store(next.header(), Ordering::Release);
        }
    }

    /// What `link` has announced, if anything.
    ///
    /// # Safety
    /// Neither this ring nor the next has been freed.
    #[inline]
    pub(super) unsafe fn next(self) -> Option<(u64, Self)> {
        // SAFETY: the caller vouches for both rings.
        unsafe {
            let header = &*self.header();
            // Acquire pairs with the Release in `link`: the next header and `end` are written.
            let next = NonNull::new(header.next.load(Ordering::Acquire))?;
            Some((header.end.load(Ordering::Relaxed), Self::from_header(next)))
        }
    }

    /// # Safety
    /// The ring has not been freed and is not used again. Values still in it leak.
    pub(super) unsafe fn free(self) {
        note_free(self.first_slot.as_ptr(), self.slots(), self.value_size);
        // SAFETY: `Ring::allocate` made this header, and the allocation with this layout.
        unsafe {
            let (layout, slots_offset) =
                layout((*self.header()).value, self.slots()).expect("it was allocated with one");
            self.header().drop_in_place();
            alloc::dealloc(self.first_slot.as_ptr().sub(slots_offset), layout);
        }
    }

    /// Frees this ring and those linked after it, up to but not including `stop`.
    ///
    /// # Safety
    /// As for `free`, for each of those rings, whose links must have been made before this call.
    /// `stop` is only compared, so it may be gone by now.
    pub(super) unsafe fn free_until(self, stop: Option<Self>) {
        let (mut header, stop) = (self.header(), stop.map(Self::header));
        while let Some(spent) = NonNull::new(header).filter(|_| Some(header) != stop) {
            // SAFETY: the caller vouches for every ring, and each is read before it is freed.
            unsafe {
                // Relaxed: the caller has seen these links, or has seen the producer go.
                header = spent.as_ref().next.load(Ordering::Relaxed);
                Self::from_header(spent).free();
            }
        }
    }
}
