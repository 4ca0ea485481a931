//! How long a streaming party stays away from its partner's cache line.
//!
//! Each look at the other end costs both parties a cache miss. A party that gains only a few
//! values or slots with a look does better to pause first, so that a run builds up.

use std::mem;

/// In spins: about a microsecond.
const LONGEST_PAUSE: u8 = 48;
/// About one cache miss between distant cores.
const SHORT_PAUSE: u8 = 12;

#[derive(Default)]
pub(super) struct Pace {
    pause: u8,
    last_run: u8,
}

impl Pace {
    #[inline(always)]
    pub(super) fn pause(&self) -> u32 {
        self.pause.into()
    }

    /// Notes that a look found `run` values or slots, where `long_run` would be plenty.
    ///
    /// A partner that is watched closely slows to one value for each cache miss, so a short pause
    /// grows on little evidence. A longer one must gain a value for each spin, or a longer run than
    /// the last. So it is zero for lone messages, and short for requests that wait for replies.
    #[inline(always)]
    pub(super) fn learn(&mut self, run: usize, long_run: usize) {
        let pause = usize::from(self.pause);
        let last_run = mem::replace(&mut self.last_run, run.try_into().unwrap_or(u8::MAX));
        let pays = self.pause < SHORT_PAUSE || run > pause + 1 || run > last_run.into();
        self.pause = if run < long_run && run <= pause / 8 + 1 {
            self.pause / 2
        } else if run < long_run && pays {
            (self.pause + self.pause / 2 + 1).min(LONGEST_PAUSE)
        } else {
            self.pause - self.pause.div_ceil(8)
        };
    }

    /// What `learn` comes to when there is no pause.
    #[inline(always)]
    pub(super) fn learn_unpaused(&mut self, run: usize, long_run: usize) {
        if run > 1 && run < long_run {
            self.pause = 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(mut pace: Pace, run: impl Fn(u32) -> usize) -> Pace {
        for _ in 0..100 {
            pace.learn(run(pace.pause()), 256);
        }
        pace
    }

    #[test]
    fn a_stream_earns_a_pause_and_lone_messages_end_it() {
        let streaming = settled(Pace::default(), |pause| 4 + 4 * pause as usize);
        assert_eq!(streaming.pause, LONGEST_PAUSE);
        assert_eq!(settled(streaming, |_| 1).pause, 0);
    }

    #[test]
    fn a_slow_stream_earns_a_longer_pause_than_a_few_requests_in_flight() {
        let slow = settled(Pace::default(), |pause| 2 + pause as usize / 3);
        assert!(slow.pause > 2 * SHORT_PAUSE);
        assert!(settled(slow, |_| 4).pause < 2 * SHORT_PAUSE);
    }

    #[test]
    fn long_runs_need_no_pause() {
        let pace = Pace {
            pause: LONGEST_PAUSE,
            last_run: 0,
        };
        assert_eq!(settled(pace, |_| 600).pause, 0);
    }
}
