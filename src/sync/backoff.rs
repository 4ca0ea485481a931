//! How long to spin and yield before sleeping. Every wait here is bounded.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{now, per_thread, sleep, spin_loop, tuned, yield_now};

/// Long enough to outlast a partner's context switch, so two busy threads find each other.
const SPINS: u32 = tuned(128, 1);
/// Enough for a turn to reach a partner that shares this core with a few other threads.
const YIELDS: u32 = tuned(16, 0);
/// A poll holds up the other tasks of its thread, so it spins less, and never yields.
const SPINS_IN_POLL: u32 = tuned(64, 1);
/// Spinning stops after this many waits in a row that it did not end.
const TOLERATED_MISSES: u32 = 8;

/// A number of misses at which a task tries spinning, and the fewest between such tries.
const NEXT_TRY: u32 = 32;

per_thread! {
    /// Waits in a row that spinning did not end, in blocking calls and in polls. High on one core,
    /// on a single-threaded runtime and on quiet channels.
    static MISSES: [Cell<u32>; 2] = const { [Cell::new(0), Cell::new(0)] };
    static NO_YIELDS_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Yields, unless that has lately been giving whole time slices away. False if the caller should
/// sleep now, as it should after losing one: a wake-up gets a core sooner than its next turn would.
///
/// Beside a thread that only computes, every yield does, and a sleeper is back far sooner. One
/// slow yield in a run of successful spins means only that the channel's own threads take turns.
#[inline(never)]
fn yield_if_cheap() -> bool {
    const SLOW_YIELD: Duration = Duration::from_millis(1);

    let start = now();
    if NO_YIELDS_UNTIL
        .with(Cell::get)
        .is_some_and(|until| start < until)
    {
        return false;
    }
    yield_now();
    let lost = now() - start;
    if lost > SLOW_YIELD && Caller::Thread.with_misses(Cell::get) > 2 {
        let rest = (16 * lost).min(Duration::from_millis(250));
        NO_YIELDS_UNTIL.with(|until| until.set(Some(start + rest)));
    }
    lost <= SLOW_YIELD
}

/// Burns a moment without touching shared memory.
#[inline]
pub(crate) fn pause(spins: u32) {
    for _ in 0..spins {
        spin_loop();
    }
}

#[derive(Clone, Copy)]
enum Caller {
    Thread,
    Task,
}

impl Caller {
    #[inline(always)]
    fn with_misses<R>(self, access: impl FnOnce(&Cell<u32>) -> R) -> R {
        MISSES.with(|misses| access(&misses[self as usize]))
    }

    /// One that has stopped spinning tries again now and then, to notice when a partner runs
    /// beside it. A task's waits are far cheaper than a thread's, so it tries ever more seldom.
    #[inline(always)]
    fn should_spin(self) -> bool {
        let misses = self.with_misses(Cell::get);
        misses < TOLERATED_MISSES
            || match self {
                Self::Thread => misses.is_multiple_of(64),
                Self::Task => {
                    let burst = misses / 4;
                    burst.is_power_of_two() || burst.is_multiple_of(1024)
                }
            }
    }

    /// Two threads that yield to each other stay on one core, even beside an idle one. The
    /// scheduler moves a thread when it wakes, so now and then one goes straight to sleep.
    #[inline(always)]
    fn should_yield(self) -> bool {
        self.with_misses(Cell::get) % 256 != 60
    }

    #[inline(always)]
    fn note_miss(self) {
        self.with_misses(|misses| misses.set(misses.get().wrapping_add(1)));
    }
}

/// What one call may spend awake, waiting for a partner.
pub(crate) struct Patience {
    spins: u32,
    yields: u32,
    caller: Caller,
    has_missed: bool,
    deadline: Option<Instant>,
}

impl Patience {
    /// For a blocking call.
    #[inline]
    pub(crate) fn new(deadline: Option<Instant>) -> Self {
        Self {
            spins: if Caller::Thread.should_spin() {
                SPINS
            } else {
                0
            },
            yields: if Caller::Thread.should_yield() {
                YIELDS
            } else {
                0
            },
            caller: Caller::Thread,
            has_missed: false,
            deadline,
        }
    }

    /// For a poll, if its partners have lately been running on other threads.
    #[inline(always)]
    pub(crate) fn brief() -> Option<Self> {
        Caller::Task.should_spin().then_some(Self {
            spins: SPINS_IN_POLL,
            yields: 0,
            caller: Caller::Task,
            // `note_pending` counts it.
            has_missed: true,
            deadline: None,
        })
    }

    /// Counts a poll that has to wait, whether or not it spun.
    #[inline(always)]
    pub(crate) fn note_pending() {
        Caller::Task.note_miss();
    }

    /// Notes that a task has had to do with another thread, so spinning is worth another try soon.
    #[inline]
    pub(crate) fn note_other_thread() {
        Caller::Task.with_misses(|misses| {
            if misses.get() >= 2 * NEXT_TRY {
                misses.set(NEXT_TRY);
            }
        });
    }

    #[inline]
    pub(crate) fn may_spin(&self) -> bool {
        self.spins > 0
    }

    #[inline]
    pub(crate) fn remains(&self) -> bool {
        self.spins > 0 || self.yields > 0
    }

    pub(crate) fn give_up(&mut self) {
        (self.spins, self.yields) = (0, 0);
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    #[inline]
    pub(crate) fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|at| now() >= at)
    }

    /// Spins until `ready`. False once no spins remain.
    #[inline]
    pub(crate) fn spin_for(&mut self, mut ready: impl FnMut() -> bool) -> bool {
        while self.spins > 0 {
            self.spins -= 1;
            spin_loop();
            if ready() {
                self.caller.with_misses(|misses| misses.set(0));
                return true;
            }
        }
        false
    }

    /// Spins, then yields, until `ready`. False once no patience remains.
    #[inline]
    pub(crate) fn wait_for(&mut self, mut ready: impl FnMut() -> bool) -> bool {
        if self.spin_for(&mut ready) {
            return true;
        }
        if !std::mem::replace(&mut self.has_missed, true) {
            self.caller.note_miss();
        }
        while self.yields > 0 && !self.is_overdue() && yield_if_cheap() {
            self.yields -= 1;
            if ready() {
                return true;
            }
        }
        self.give_up();
        false
    }
}

/// Waits out the holder of a lock, who wakes nobody on leaving.
pub(super) struct Backoff {
    /// The next pause, in spins. It doubles while it is below `PAUSE_LIMIT`.
    pause: u32,
    /// Yields and naps so far.
    turns: u32,
}

impl Backoff {
    const PAUSE_LIMIT: u32 = tuned(128, 1);
    const NAP: Duration = Duration::from_micros(50);

    /// For a holder that will not be back at once.
    #[inline]
    pub(super) fn eager() -> Self {
        Self { pause: 1, turns: 0 }
    }

    /// For a holder that is streaming, and gets much done while its cache line is left alone.
    pub(super) fn aloof() -> Self {
        Self {
            pause: 16,
            turns: 0,
        }
    }

    pub(super) fn snooze(&mut self) {
        if self.pause < Self::PAUSE_LIMIT {
            pause(self.pause);
            self.pause *= 2;
            return;
        }
        self.turns = self.turns.saturating_add(1);
        match self.turns.saturating_sub(YIELDS) {
            0 => yield_now(),
            // A preempted holder of lower priority runs only if this thread really sleeps.
            naps => sleep(Self::NAP * naps.min(20)),
        }
    }
}
