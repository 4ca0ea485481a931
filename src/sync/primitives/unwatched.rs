//! Plain memory, behind the interface through which loom watches it for races.

pub(crate) use std::sync::OnceLock;

use super::{AtomicU32, Ordering};

#[repr(transparent)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
        access(self.0.get())
    }
}

/// A read of a lock's word that an exchange must confirm, so it does not matter if it is stale.
#[inline(always)]
pub(crate) fn peek(word: &AtomicU32) -> u32 {
    word.load(Ordering::Relaxed)
}

/// Announces that `count` slots of `size` bytes from `first` on are about to be read or written.
#[inline(always)]
pub(crate) fn note_access(_first: *mut u8, _count: usize, _size: usize) {}

/// Announces that they are about to be freed.
#[inline(always)]
pub(crate) fn note_free(_first: *mut u8, _count: usize, _size: usize) {}
