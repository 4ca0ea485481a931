//! How long a streaming thread stays away from its partner's cache line.
//!
//! Each look at the other end of a queue costs both threads a cache miss. A thread that gains only
//! a few values or slots with a look does better to pause first, so that a longer run builds up.

use std::mem;
use std::time::Duration;

use super::tuning::{LONGEST_PACE, PACE_STEP, SHORT_PACE};

pub(crate) struct Pace {
    steps: u8,
    last_run: u8,
    /// A run that makes the cost of looking for it negligible, or is all that can be hoped for.
    long_run: u16,
}

impl Pace {
    /// For a queue of up to `capacity` values of `size` bytes.
    pub(crate) fn new(capacity: usize, size: usize) -> Self {
        let negligible = 16_384 / size.max(64);
        // Both sides must have some of the capacity to work on.
        let long_run = negligible.min((capacity / 4).max(16)).min(capacity / 2);
        Self {
            steps: 0,
            last_run: 0,
            long_run: long_run as u16,
        }
    }

    /// How long to pause before the next look, if at all.
    #[inline]
    pub(crate) fn pause(&self) -> Option<Duration> {
        (self.steps > 0).then(|| PACE_STEP * self.steps.into())
    }

    /// Notes that a look found `run` values or slots.
    ///
    /// A partner that is watched closely slows to one value for each cache miss, so a short pause
    /// grows on little evidence. A longer one must gain a value for each step, or a longer run than
    /// the last. So it is zero for lone messages, and short for requests that wait for replies.
    #[inline]
    pub(crate) fn learn(&mut self, run: usize) {
        let (steps, is_short) = (usize::from(self.steps), run < self.long_run.into());
        let last_run = mem::replace(&mut self.last_run, run.try_into().unwrap_or(u8::MAX));
        let pays = self.steps < SHORT_PACE || run > steps + 1 || run > last_run.into();
        self.steps = if is_short && run <= steps / 8 + 1 {
            self.steps / 2
        } else if is_short && pays {
            (self.steps + self.steps / 2 + 1).min(LONGEST_PACE)
        } else {
            self.steps - self.steps.div_ceil(8)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(mut pace: Pace, run: impl Fn(usize) -> usize) -> Pace {
        for _ in 0..100 {
            pace.learn(run(pace.steps.into()));
        }
        pace
    }

    fn fresh() -> Pace {
        Pace::new(usize::MAX, 8)
    }

    fn streaming() -> Pace {
        settled(fresh(), |steps| 4 + 4 * steps)
    }

    #[test]
    fn a_stream_earns_a_pause_and_lone_messages_end_it() {
        assert_eq!(streaming().steps, LONGEST_PACE);
        assert_eq!(settled(streaming(), |_| 1).pause(), None);
    }

    #[test]
    fn a_slow_stream_earns_a_longer_pause_than_a_few_requests_in_flight() {
        let slow = settled(fresh(), |steps| 2 + steps / 3);
        assert!(slow.steps > 2 * SHORT_PACE);
        assert!(settled(slow, |_| 4).steps < 2 * SHORT_PACE);
    }

    #[test]
    fn long_runs_need_no_pause() {
        assert_eq!(settled(streaming(), |_| 600).pause(), None);
    }
}
