//! Sizes drawn from the run's seed.

use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;

/// Each doubling within the range is as likely as the next.
pub fn size(rng: &mut Rng, range: RangeInclusive<usize>) -> usize {
    let (least, most) = (*range.start() as f64, *range.end() as f64);
    (least * (most / least).powf(rng.f64())).round() as usize
}

/// The work per message of a held-out program. Much more would hide the channel's cost.
pub fn work(rng: &mut Rng) -> Duration {
    Duration::from_nanos(size(rng, 5..=200) as u64)
}
