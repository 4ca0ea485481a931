//! How long to spin and yield before sleeping. Every wait here is bounded.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{now, per_thread, sleep, spin_loop, tuned, yield_now};

/// Long enough to outlast a partner's context switch, so two busy threads find each other.
const SPINS: u32 = tuned(128, 1);
/// Enough for a turn to reach a partner that shares this core with a few other threads.
const YIELDS: u32 = tuned(16, 0);
/// A thread stops spinning after this many waits in a row that spinning did not end.
const TOLERATED_MISSES: u32 = 8;
/// It then spins on one wait in this many, to notice when a partner runs beside it again.
const PROBE_INTERVAL: u32 = 64;

per_thread! {
    /// Waits in a row that spinning did not end. High on one core and on quiet channels.
    static MISSES: Cell<u32> = const { Cell::new(0) };
}

/// Burns a moment without touching shared memory.
#[inline]
pub(crate) fn pause(spins: u32) {
    for _ in 0..spins {
        spin_loop();
    }
}

/// What one blocking call may spend awake, waiting for a partner.
pub(crate) struct Patience {
    spins: u32,
    yields: u32,
    deadline: Option<Instant>,
}

impl Patience {
    #[inline]
    pub(crate) fn new(deadline: Option<Instant>) -> Self {
        let misses = MISSES.with(Cell::get);
        let worth_spinning = misses < TOLERATED_MISSES || misses.is_multiple_of(PROBE_INTERVAL);
        Self {
            spins: if worth_spinning { SPINS } else { 0 },
            yields: YIELDS,
            deadline,
        }
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    #[inline]
    pub(crate) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|at| now() >= at)
    }

    /// Spins, then yields, until `ready`. False once patience has run out.
    #[inline]
    pub(crate) fn wait_for(&mut self, mut ready: impl FnMut() -> bool) -> bool {
        while self.spins > 0 {
            self.spins -= 1;
            spin_loop();
            if ready() {
                MISSES.with(|misses| misses.set(0));
                return true;
            }
        }
        if self.yields == YIELDS {
            MISSES.with(|misses| misses.set(misses.get().wrapping_add(1)));
        }
        while self.yields > 0 && !self.is_overdue() {
            self.yields -= 1;
            yield_now();
            if ready() {
                return true;
            }
        }
        false
    }
}

/// Waits out the holder of a lock, who wakes nobody on leaving.
pub(super) struct Backoff {
    step: u32,
}

impl Backoff {
    const SPIN_STEPS: u32 = tuned(6, 0);
    const NAP: Duration = Duration::from_micros(50);

    pub(super) fn new() -> Self {
        Self { step: 0 }
    }

    pub(super) fn snooze(&mut self) {
        if self.step < Self::SPIN_STEPS {
            pause(1 << self.step);
        } else if self.step < Self::SPIN_STEPS + YIELDS {
            yield_now();
        } else {
            // A preempted holder of lower priority runs only if this thread really sleeps.
            sleep(Self::NAP * (self.step - Self::SPIN_STEPS - YIELDS + 1).min(20));
        }
        self.step = self.step.saturating_add(1);
    }
}
