//! shuttle samples large schedules, in which every access is sequentially consistent.

use std::ops::Range;

use shuttle::rand::{Rng, thread_rng};

pub(crate) use shuttle as engine;
pub(crate) use shuttle::sync::atomic::*;
pub(crate) use shuttle::thread::yield_now;

/// A spin is bounded, or repeats only after another thread has made progress. So shuttle is free to
/// run nobody else, and reports a spin that does wait for somebody as endless.
pub(crate) fn spin_loop() {}

pub(crate) fn random(range: Range<usize>) -> usize {
    thread_rng().gen_range(range)
}
