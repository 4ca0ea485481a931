//! How long a streaming party stays away from its partner's cache line.
//!
//! Each look at the other end costs both parties a cache miss. A party that gains only a few
//! values or slots with a look does better to pause first, so that a run builds up.

/// In spins: about a microsecond.
const LONGEST_PAUSE: u8 = 48;

#[derive(Default)]
pub(super) struct Pace {
    pause: u8,
}

impl Pace {
    #[inline(always)]
    pub(super) fn pause(&self) -> u32 {
        self.pause.into()
    }

    /// Notes that a look found `run` values or slots, where `long_run` would be plenty.
    ///
    /// The pause grows only while each spin of it gains at least a value. So it stays at zero for
    /// lone messages, and for requests that wait for their replies.
    #[inline(always)]
    pub(super) fn learn(&mut self, run: usize, long_run: usize) {
        self.pause = if run >= long_run {
            self.pause - self.pause.div_ceil(8)
        } else if run > usize::from(self.pause) + 1 {
            (self.pause + self.pause / 2 + 1).min(LONGEST_PAUSE)
        } else {
            self.pause / 2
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
    fn long_runs_need_no_pause() {
        let pace = Pace {
            pause: LONGEST_PAUSE,
        };
        assert_eq!(settled(pace, |_| 600).pause, 0);
    }
}
