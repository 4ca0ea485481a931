//! What every ordinary build uses.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
pub(crate) use std::hint::spin_loop;
use std::ops::Range;
pub(crate) use std::sync::atomic::*;
pub(crate) use std::sync::{Condvar, Mutex};
pub(crate) use std::thread::{sleep, yield_now};
pub(crate) use std::thread_local as per_thread;
use std::time::Instant;

/// Uniform in `range`. Unlike `fastrand`'s own generator, this one inlines, and a program that
/// seeds that one keeps its sequence.
#[inline(always)]
pub(crate) fn random(range: Range<usize>) -> usize {
    per_thread!(static STATE: Cell<u64> = const { Cell::new(0) });
    let mut generator = match STATE.get() {
        0 => fastrand::Rng::with_seed(first_seed()),
        state => fastrand::Rng::with_seed(state),
    };
    let drawn = generator.usize(range);
    STATE.set(generator.get_seed());
    drawn
}

#[cold]
fn first_seed() -> u64 {
    RandomState::new().hash_one(())
}

/// The clock of blocking calls' deadlines.
#[inline]
pub(crate) fn now() -> Instant {
    Instant::now()
}
