//! One allocation of slots, and its link to the next.

use std::alloc::{self, Layout};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};

use crate::sync::tuning::WARM_UP;
use crate::sync::{AtomicPtr, AtomicU64, Ordering, note_access, note_free, tuned};

/// Sits before the slots, and off their cache lines.
#[repr(C)]
struct Header {
    /// Null until the producer has moved on.
    next: AtomicPtr<Header>,
    /// The first position in `next`.
    end: AtomicU64,
    slots: usize,
    _gap: [usize; 5],
}

/// A ring that holds no value and is not yet part of a queue.
pub(crate) struct Ring<T>(RawRing<T>);

impl<T> Ring<T> {
    /// The number of slots for the ring that follows one of `slots`, in a queue of `capacity`.
    ///
    /// The last ring is all that a drained queue keeps, so rings stop growing at 32 KiB, or, for
    /// larger values, at 1,024 slots or 1 MiB.
    pub(crate) fn size_after(slots: usize, capacity: usize) -> usize {
        let cached = Self::slots_in(32 << 10);
        let largest = cached.max(Self::slots_in(1 << 20).min(1024));
        let mut wanted = slots.max(1).saturating_mul(tuned(4, 2));
        if wanted >= capacity {
            // Slack, where it fits the cache, keeps a full queue's ends off each other's lines.
            let roomy = capacity.saturating_mul(tuned(2, 1));
            wanted = roomy.min(cached).max(capacity);
        }
        wanted.min(largest).next_power_of_two()
    }

    /// The most slots that fit in `bytes`, as a power of two and at least one.
    const fn slots_in(bytes: usize) -> usize {
        match bytes.checked_div(size_of::<T>()) {
            Some(0) => 1,
            Some(slots) => 1 << slots.ilog2(),
            None => 1 << 30,
        }
    }

    /// Panics unless `slots` is a power of two whose layout is possible. Aborts if there is no memory.
    pub(crate) fn new(slots: usize) -> Self {
        let layout = RawRing::<T>::layout(slots).expect("a ring of this size is possible");
        Self::allocate(slots).unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }

    /// A ring for at least `capacity` values, whose pages the system has already mapped. `None` if
    /// there is no memory for one.
    pub(crate) fn resident(capacity: usize) -> Option<Self> {
        const PAGE: usize = 4096;
        let ring = Self::allocate(capacity.checked_next_power_of_two()?)?;
        let first = ring.0.first_slot.cast::<u8>();
        let bytes = ring.0.slots() * size_of::<T>();
        for offset in (0..bytes).step_by(PAGE).chain(bytes.checked_sub(1)) {
            // SAFETY: the byte is in a slot of this ring, which holds no value.
            unsafe { first.add(offset).write_volatile(0) };
        }
        Some(ring)
    }

    fn allocate(slots: usize) -> Option<Self> {
        assert!(slots.is_power_of_two());
        let layout = RawRing::<T>::layout(slots)?;
        // SAFETY: the layout includes the header, so its size is not zero.
        let memory = NonNull::new(unsafe { alloc::alloc(layout) })?;
        let header = memory.cast::<Header>();
        // SAFETY: the memory is fresh and starts with room for a header, which the write fills in.
        unsafe {
            header.write(Header {
                next: AtomicPtr::new(ptr::null_mut()),
                end: AtomicU64::new(0),
                slots,
                _gap: [0; 5],
            });
            Some(Self(RawRing::from_header(header)))
        }
    }

    pub(crate) fn slots(&self) -> usize {
        self.0.slots()
    }

    /// Makes freeing the ring the caller's job.
    pub(super) fn into_raw(self) -> RawRing<T> {
        ManuallyDrop::new(self).0
    }
}

impl<T> Drop for Ring<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only pointer to the ring.
        unsafe { self.0.free() };
    }
}

/// A power-of-two number of slots, in which position `p` has slot `p % slots`. A plain pointer:
/// the queue tracks which slots hold values, and when to free it.
pub(super) struct RawRing<T> {
    first_slot: NonNull<T>,
    mask: usize,
}

// SAFETY: a ring is only a place to move values in and out of, so `T: Send` is all that it needs.
unsafe impl<T: Send> Send for RawRing<T> {}

impl<T> Clone for RawRing<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for RawRing<T> {}

impl<T> PartialEq for RawRing<T> {
    fn eq(&self, other: &Self) -> bool {
        self.first_slot == other.first_slot
    }
}

impl<T> RawRing<T> {
    const SLOTS_OFFSET: usize = size_of::<Header>().next_multiple_of(align_of::<T>());

    fn layout(slots: usize) -> Option<Layout> {
        let slots = Layout::array::<T>(slots).ok()?;
        Some(Layout::new::<Header>().extend(slots).ok()?.0)
    }

    /// # Safety
    /// `header` starts a ring of `T` that has not been freed.
    unsafe fn from_header(header: NonNull<Header>) -> Self {
        // SAFETY: the header is live, and `Layout::extend` put the slots at this offset.
        unsafe {
            Self {
                first_slot: header.byte_add(Self::SLOTS_OFFSET).cast(),
                mask: header.as_ref().slots - 1,
            }
        }
    }

    #[inline]
    fn header(self) -> *mut Header {
        let first_slot = self.first_slot.as_ptr();
        first_slot.wrapping_byte_sub(Self::SLOTS_OFFSET).cast()
    }

    #[inline]
    pub(super) fn slots(self) -> usize {
        self.mask + 1
    }

    /// The slot of `position`, and how many slots lie between it and the end of the allocation.
    #[inline]
    pub(super) fn slot(self, position: u64) -> (*mut T, usize) {
        let index = position as usize & self.mask;
        let slot = self.first_slot.as_ptr().wrapping_add(index);
        (slot, self.slots() - index)
    }

    /// Before a long run of `count` slots from `position` on, touches a byte in each cache line of
    /// its first few kilobytes. The misses then overlap, where single calls would take them one by
    /// one. Returns how many slots to use before warming up again, which is no more than `count`.
    #[inline]
    pub(super) fn warm_up(
        self,
        position: u64,
        count: usize,
        touch: impl Fn(*mut MaybeUninit<u8>),
    ) -> usize {
        const LINE: usize = 64;
        let size = size_of::<T>();
        if !(1..WARM_UP.end / 4).contains(&size) || count < 2 || count <= WARM_UP.start / size {
            return count;
        }
        let (first, adjacent) = self.slot(position);
        let count = count.min(adjacent).min(WARM_UP.end / size);
        for line in 1..count * size / LINE {
            note_access(first.wrapping_add(line * LINE / size), 1);
            touch(first.wrapping_byte_add(line * LINE).cast());
        }
        count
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
        // SAFETY: the caller vouches for both rings, and `link` takes only rings of `T`.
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
        note_free(self.first_slot.as_ptr(), self.slots());
        let layout = Self::layout(self.slots()).expect("it was allocated with one");
        // SAFETY: `Ring::allocate` made this header, with this layout.
        unsafe {
            self.header().drop_in_place();
            alloc::dealloc(self.header().cast(), layout);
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
