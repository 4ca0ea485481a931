//! How a thread waits for a lock, whose holder wakes nobody on leaving.

use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use super::tuning::{LOCK_PAUSES, LOCK_SLEEPS, LOCK_SPINS, LONGEST_GIVING_WAY, YIELDS};
use super::{now, pause, sleep, spin_loop, tuned, yield_now};

/// What is known of those who wait for one lock. Relaxed throughout: only speed depends on it.
#[derive(Default)]
pub(super) struct Contention {
    /// Zero or one. A `bool` would leave a gap, which makes creating a lock slower.
    has_streams: AtomicU16,
    /// The waiters that have stopped spinning.
    stalled: AtomicU16,
}

impl Contention {
    pub(super) fn expect_streams(&self) {
        self.has_streams.store(1, Ordering::Relaxed);
    }

    /// Repeats `attempt` until it succeeds. `takes_lock` is false for one that only looks.
    #[cold]
    pub(super) fn retry<R>(&self, takes_lock: bool, mut attempt: impl FnMut() -> Option<R>) -> R {
        let mut backoff = match takes_lock && self.has_streams.load(Ordering::Relaxed) > 0 {
            true => Backoff::behind_a_stream(),
            false => Backoff::new(),
        };
        let mut is_stalled = false;
        loop {
            if backoff.step == Backoff::PAUSES {
                is_stalled = true;
                self.stalled.fetch_add(1, Ordering::Relaxed);
            }
            backoff.snooze();
            if let Some(result) = attempt() {
                if is_stalled {
                    self.stalled.fetch_sub(1, Ordering::Relaxed);
                }
                return result;
            }
        }
    }

    #[inline]
    pub(super) fn wait_for_stalled(&self) {
        // A model checker's clock stands still.
        if tuned(true, false) && self.stalled.load(Ordering::Relaxed) > 0 {
            self.give_way();
        }
    }

    #[cold]
    fn give_way(&self) {
        let end = now() + LONGEST_GIVING_WAY;
        while self.stalled.load(Ordering::Relaxed) > 0 && now() < end {
            yield_now();
        }
    }
}

/// Spins, pauses, yields and at last sleeps.
struct Backoff {
    step: u32,
}

impl Backoff {
    const SPINS: u32 = tuned(LOCK_SPINS, 0);
    const PAUSES: u32 = Self::SPINS + tuned(doublings(LOCK_PAUSES), 0);

    #[inline]
    fn new() -> Self {
        Self { step: 0 }
    }

    /// Starts with a long pause.
    fn behind_a_stream() -> Self {
        Self {
            step: tuned(Self::SPINS + 1, 0),
        }
    }

    #[cold]
    fn snooze(&mut self) {
        let step = self.step;
        self.step = step.saturating_add(1);
        match step
            .checked_sub(Self::PAUSES)
            .map(|it| it.checked_sub(YIELDS))
        {
            None => match step.checked_sub(Self::SPINS) {
                None => spin_loop(),
                Some(pauses) => pause(LOCK_PAUSES[0] * (1 << pauses)),
            },
            Some(None) => yield_now(),
            // A preempted holder of lower priority runs only if this thread really sleeps. The
            // sleeps double so that a crowd of sleepers leaves the holder a core.
            Some(Some(sleeps)) => {
                sleep(LOCK_SLEEPS[0] * (1 << sleeps.min(doublings(LOCK_SLEEPS))));
            }
        }
    }
}

const fn doublings([first, last]: [Duration; 2]) -> u32 {
    (last.as_nanos() / first.as_nanos()).ilog2() + 1
}
