//! The primitives that a model checker replaces. The core takes them from here, never from `std`.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU16, AtomicU64, AtomicUsize, Ordering, fence,
};
pub(crate) use std::thread::{sleep, yield_now};
pub(crate) use std::thread_local as per_thread;

pub(crate) use fastrand::usize as random;
pub(crate) use parking_lot::{Condvar, Mutex};

/// `std`'s cell behind loom's interface, which needs to see each access.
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
