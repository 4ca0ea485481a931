//! A queue of a few small values that needs no allocation.

use std::alloc::Layout;
use std::mem::MaybeUninit;

use super::transfer::wrong_count;
use super::{Destructor, Sink, Source, drop_all};
use crate::sync::tuned;

const BYTES: usize = 48;

/// Room for any value that fits inline, where it can be dropped.
#[repr(align(32))]
struct Aligned(#[allow(dead_code)] [u8; BYTES]);

/// Exactly the `len` slots from `first` on, wrapping around, hold a value. Slots are unaligned.
/// Dropping it leaks the values; see [`Inline::discard`].
#[repr(C)]
pub(crate) struct Inline {
    first: u8,
    len: u8,
    /// `slots * size` is at most `BYTES`.
    slots: u8,
    size: u8,
    bytes: [MaybeUninit<u8>; BYTES],
}

impl Inline {
    /// Storage with no slots, which suits values of any type.
    pub(crate) const NONE: Self = Self {
        first: 0,
        len: 0,
        slots: 0,
        size: 0,
        bytes: [MaybeUninit::uninit(); BYTES],
    };

    /// It has no slots if a value is too large.
    #[inline]
    pub(crate) fn new(value: Layout) -> Self {
        let fits = |&slots: &u8| usize::from(slots).saturating_mul(value.size()) <= BYTES;
        let slots = (1..=tuned(4, 1)).rfind(fits);
        Self {
            slots: (slots.filter(|_| value.align() <= align_of::<Aligned>())).unwrap_or(0),
            size: value.size() as u8,
            ..Self::NONE
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline]
    pub(crate) fn slots(&self) -> usize {
        self.slots.into()
    }

    #[inline]
    pub(crate) fn vacant(&self) -> usize {
        (self.slots - self.len).into()
    }

    /// Panics if every slot is taken.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: &mut (impl Source + ?Sized)) {
        assert!(self.len < self.slots);
        // SAFETY: the slot is vacant.
        unsafe { value.move_to(self.slot(self.len), 1) };
        self.len += 1;
    }

    /// Panics if there is no value.
    #[inline]
    pub(crate) fn pop(&mut self, sink: &mut (impl Sink + ?Sized)) {
        let oldest = self.vacate_oldest();
        // SAFETY: the slot held a value, and now counts as vacant.
        unsafe { sink.fill_from(oldest, 1) };
    }

    /// Panics if there is no value.
    #[inline]
    pub(crate) fn pop_newest(&mut self, sink: &mut (impl Sink + ?Sized)) {
        assert!(self.len > 0);
        self.len -= 1;
        // SAFETY: the slot held a value, and now counts as vacant.
        unsafe { sink.fill_from(self.slot(self.len), 1) };
        if self.len == 0 {
            self.first = 0;
        }
    }

    /// Drops every value.
    #[inline]
    pub(crate) fn discard(&mut self, destructor: Destructor) {
        let Some(drop_value) = destructor.0.filter(|_| self.len > 0) else {
            return;
        };
        drop_all(&mut || {
            let (mut value, has_value) = (MaybeUninit::<Aligned>::uninit(), self.len > 0);
            if has_value {
                // SAFETY: the value fits in `Aligned`, and by the type rule this is its destructor.
                unsafe {
                    self.move_to(value.as_mut_ptr().cast(), 1);
                    drop_value(value.as_mut_ptr().cast());
                }
            }
            has_value
        });
    }

    #[inline]
    fn vacate_oldest(&mut self) -> *const u8 {
        assert!(self.len > 0);
        let oldest = usize::from(self.first) * usize::from(self.size);
        self.len -= 1;
        // An empty queue starts again at the slot that is nearest to its owner's lock.
        self.first = if self.len == 0 { 0 } else { self.index(1) };
        self.bytes.as_ptr().wrapping_add(oldest).cast()
    }

    /// `place` counts from the oldest value, and is less than `slots`.
    #[inline]
    fn index(&self, place: u8) -> u8 {
        let index = self.first + place;
        index.checked_sub(self.slots).unwrap_or(index)
    }

    #[inline]
    fn slot(&mut self, place: u8) -> *mut u8 {
        let offset = usize::from(self.index(place)) * usize::from(self.size);
        self.bytes.as_mut_ptr().wrapping_add(offset).cast()
    }
}

// SAFETY: a channel moves its inline values only to its own queue.
unsafe impl Source for Inline {
    fn len(&self) -> usize {
        self.len()
    }

    unsafe fn move_to(&mut self, to: *mut u8, count: usize) {
        let (1, size) = (count, self.size.into()) else {
            wrong_count()
        };
        // SAFETY: the slot held a value, and now counts as vacant. The caller vouches for `to`.
        unsafe { to.copy_from_nonoverlapping(self.vacate_oldest(), size) };
    }
}
