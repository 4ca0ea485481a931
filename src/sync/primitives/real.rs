//! What every ordinary build uses.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::atomic::*;
pub(crate) use std::thread::{sleep, yield_now};
pub(crate) use std::thread_local as per_thread;
use std::time::Instant;

pub(crate) use fastrand::usize as random;
pub(crate) use parking_lot::{Condvar, Mutex};

/// The clock of blocking calls' deadlines.
#[inline]
pub(crate) fn now() -> Instant {
    Instant::now()
}

/// A static array whose elements all start alike.
macro_rules! table {
    (static $name:ident: [$element:ty; $len:expr] = $initial:expr;) => {
        static $name: [$element; $len] = [const { $initial }; $len];
    };
}
pub(crate) use table;
