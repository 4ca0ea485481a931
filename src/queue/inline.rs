//! A queue of a few small values that needs no allocation, and has one size for every `T`.

use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};

use super::drop_all;
use crate::sync::tuned;

const BYTES: usize = 48;

/// Exactly the `len` slots from `first` on, wrapping around, hold a value. Slots are unaligned.
#[repr(C)]
pub(crate) struct Inline<T> {
    first: u8,
    len: u8,
    bytes: [MaybeUninit<u8>; BYTES],
    values: PhantomData<T>,
}

impl<T> Inline<T> {
    /// Zero for a value that is larger than `BYTES`.
    pub(crate) const SLOTS: usize = {
        let most = tuned(4, 1);
        match BYTES.checked_div(size_of::<T>()) {
            Some(fitting) if fitting < most => fitting,
            _ => most,
        }
    };

    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            first: 0,
            len: 0,
            bytes: [MaybeUninit::uninit(); BYTES],
            values: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.into()
    }

    /// Panics if every slot is taken.
    #[inline]
    pub(crate) fn push(&mut self, value: T) {
        assert!(self.len() < Self::SLOTS);
        let slot = self.slot(self.first + self.len);
        // SAFETY: the slot lies within `bytes` and is vacant, and the write needs no alignment.
        unsafe { slot.write_unaligned(value) };
        self.len += 1;
    }

    /// Panics if there is no value.
    #[inline]
    pub(crate) fn pop(&mut self) -> T {
        assert!(self.len > 0);
        let first = self.first;
        self.len -= 1;
        // An empty queue starts again at the slot that is nearest to its owner's lock.
        self.first = if self.len == 0 {
            0
        } else {
            Self::wrap(first + 1)
        };
        // SAFETY: the slot held a value, and now counts as vacant.
        unsafe { self.slot(first).read_unaligned() }
    }

    /// Panics if there is no value.
    #[inline]
    pub(crate) fn pop_newest(&mut self) -> T {
        assert!(self.len > 0);
        self.len -= 1;
        let slot = self.slot(self.first + self.len);
        if self.len == 0 {
            self.first = 0;
        }
        // SAFETY: the slot held a value, and now counts as vacant.
        unsafe { slot.read_unaligned() }
    }

    #[inline]
    fn wrap(index: u8) -> u8 {
        index % Self::SLOTS.max(1) as u8
    }

    #[inline]
    fn slot(&mut self, index: u8) -> *mut T {
        let slots = self.bytes.as_mut_ptr().cast::<T>();
        slots.wrapping_add(Self::wrap(index).into())
    }
}

impl<T> Drop for Inline<T> {
    #[inline]
    fn drop(&mut self) {
        if mem::needs_drop::<T>() && self.len > 0 {
            drop_all(&mut || (self.len > 0).then(|| drop(self.pop())).is_some());
        }
    }
}
