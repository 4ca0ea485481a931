//! shuttle samples large schedules, in which every access is sequentially consistent.

use std::ops::Range;

use shuttle::rand::{Rng, thread_rng};

pub(crate) use shuttle as engine;
pub(crate) use shuttle::sync::atomic::*;
pub(crate) use shuttle::thread::yield_now;

pub(crate) fn random(range: Range<usize>) -> usize {
    thread_rng().gen_range(range)
}

/// Comes and goes, so that locks are taken both ways within one schedule.
pub(crate) fn barrier_is_available() -> bool {
    thread_rng().gen_bool(0.5)
}
