//! Waiting without sleeping. Spins are bounded in time, because one `spin_loop` takes ten times
//! as long on some processors as on others.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::tuning::{
    COST_OF_A_MISS, FIRST_TRIAL, FORCED_SLEEPS, LONGEST_TRIAL_INTERVAL, MOST_CREDIT,
    RETRY_INTERVAL, SLOW_YIELD, SPIN, SPIN_FOR_THREAD, SPIN_IN_POLL, TOLERATED_MISSES, YIELDS,
    YIELDS_OUT_OF_LINE,
};
use super::yielding::try_yield;
use super::{Yielders, now, per_thread, spin_loop, tuned};

/// A model checker's clock stands still, and it is free to run nobody else during a spin.
const SPINS_TAKE_TIME: bool = tuned(true, false);

/// Lets `duration` pass without touching shared memory.
#[inline(never)]
pub(crate) fn pause(duration: Duration) {
    // wasm32-unknown-unknown has no clock, and no other thread to wait for.
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return;
    }
    let end = now() + duration;
    while SPINS_TAKE_TIME && now() < end {}
}

per_thread! {
    /// This thread's waits in a row that spinning did not end. It is high on a single core and on
    /// quiet channels. Only speed depends on it.
    static MISSES: Cell<u32> = const { Cell::new(0) };

    /// Its waits in a row that yielding did not end either. It is high only on quiet channels.
    static SLEEPS: Cell<u32> = const { Cell::new(0) };
}

/// Tells threads apart well enough for tuning.
#[inline]
fn thread_tag() -> u32 {
    MISSES.with(|cell| std::ptr::from_ref(cell).addr() as u32)
}

/// What one blocking call may spend awake, waiting for a partner.
pub(crate) struct SpinBudget<'a> {
    /// `None` once the spinning is over.
    spin: Option<Duration>,
    /// Set once the first few spins have failed, because most waits end before that.
    started: Option<Instant>,
    yields: u32,
    /// How many of those may not be used yet.
    held_yields: u32,
    /// No yield starts after it.
    pub(crate) deadline: Option<Instant>,
    /// Those of the call's channel, if it has only one.
    yielders: Option<&'a Yielders>,
}

impl<'a> SpinBudget<'a> {
    /// `is_expected` says that the partner is spinning too, whatever came of this thread's last waits.
    #[inline]
    pub(crate) fn new(
        deadline: Option<Instant>,
        is_expected: bool,
        yielders: Option<&'a Yielders>,
    ) -> Self {
        if is_expected {
            MISSES.with(|misses| misses.set(0));
        }
        let count = |waits: &Cell<u32>| waits.replace(waits.get().wrapping_add(1));
        let (misses, sleeps) = (MISSES.with(count), SLEEPS.with(count));
        let is_worth_trying =
            |failures: u32| failures < TOLERATED_MISSES || failures % RETRY_INTERVAL == 0;
        let is_quiet = misses >= TOLERATED_MISSES && !is_worth_trying(sleeps);
        let should_sleep = is_quiet || misses % FORCED_SLEEPS[1] == FORCED_SLEEPS[0];
        Self {
            spin: is_worth_trying(misses).then_some(SPIN),
            started: None,
            yields: if should_sleep { 0 } else { YIELDS },
            held_yields: 0,
            deadline,
            yielders,
        }
    }

    /// A poll never yields its thread.
    pub(crate) fn for_poll(spin: Duration) -> Self {
        Self {
            spin: Some(spin),
            started: None,
            yields: 0,
            held_yields: 0,
            deadline: None,
            yielders: None,
        }
    }

    /// Keeps some of the yields until [`Self::release_yields`], for when the caller has a place in line.
    /// A thread that does not spin keeps them all, so that its partner can move its value for it.
    #[inline]
    pub(crate) fn hold_back_yields(&mut self) {
        let early = self.spin.map_or(0, |_| YIELDS_OUT_OF_LINE);
        self.held_yields = YIELDS.saturating_sub(early);
    }

    #[inline]
    pub(crate) fn release_yields(&mut self) {
        self.held_yields = 0;
    }

    /// Spins, and then yields, until `is_ready`. False once the budget is spent.
    #[inline]
    pub(crate) fn wait_for(&mut self, mut is_ready: impl FnMut() -> bool) -> bool {
        const SPINS_BETWEEN_CLOCK_READS: u32 = tuned(16, 1);
        while self.spin.is_some() {
            for _ in 0..SPINS_BETWEEN_CLOCK_READS {
                spin_loop();
                if is_ready() {
                    MISSES.with(|misses| misses.set(0));
                    SLEEPS.with(|sleeps| sleeps.set(0));
                    return true;
                }
            }
            self.check_clock();
        }
        while self.try_yield() {
            if is_ready() {
                SLEEPS.with(|sleeps| sleeps.set(0));
                return true;
            }
        }
        false
    }

    /// Ends the spinning once its time is up. A caller whose partner was ready, but went to another
    /// thread, must call this too.
    pub(crate) fn check_clock(&mut self) {
        let now = now();
        let started = *self.started.get_or_insert(now);
        let is_left = |&spin: &Duration| now < started + spin;
        self.spin = self.spin.filter(is_left).filter(|_| SPINS_TAKE_TIME);
    }

    /// How long the wait has taken, unless it was too short to look at the clock.
    #[inline]
    pub(crate) fn spent(&self) -> Option<Duration> {
        self.started.map(|started| now() - started)
    }

    fn try_yield(&mut self) -> bool {
        let is_in_time = |&start: &Instant| self.deadline.is_none_or(|deadline| start < deadline);
        let Some(start) = (self.yields > self.held_yields)
            .then(now)
            .filter(is_in_time)
        else {
            return false;
        };
        self.started.get_or_insert(start);
        let duration = try_yield(start, self.yielders);
        // After a lost time slice, a wake-up gets this thread a core sooner than its next turn.
        let was_quick = duration.is_some_and(|duration| duration <= SLOW_YIELD);
        self.yields = if was_quick { self.yields - 1 } else { 0 };
        duration.is_some()
    }
}

/// Whether the tasks on one side of a channel should spin before they wait.
///
/// Spinning is far cheaper than a wake-up from another thread, but it only wastes time if the
/// partner is a task that needs this thread. So a channel must earn it. It is tried only after
/// many wake-ups from other threads, ever more seldom, and goes on only while nearly every spin
/// succeeds.
///
/// All accesses are Relaxed, and updates may be lost: only speed depends on them.
#[derive(Default)]
pub(crate) struct SpinRecord {
    /// The thread that last woke this side.
    waker: AtomicU32,
    /// The waits that followed a wake-up from another thread.
    waits: AtomicU16,
    credit: AtomicU8,
    /// Whether a thread has waited on this side.
    has_threads: AtomicBool,
}

impl SpinRecord {
    #[inline]
    pub(crate) fn is_paying(&self) -> bool {
        self.credit.load(Ordering::Relaxed) > 0
    }

    #[inline]
    pub(crate) fn note_wake_up(&self) {
        self.waker.store(thread_tag(), Ordering::Relaxed);
    }

    /// Counts a wait, and says whether to begin it with a spin.
    #[inline]
    pub(crate) fn should_spin(&self) -> bool {
        self.is_paying()
            || ![0, thread_tag()].contains(&self.waker.load(Ordering::Relaxed)) && {
                let waits = self.waits.load(Ordering::Relaxed).wrapping_add(1);
                self.waits.store(waits, Ordering::Relaxed);
                waits % FIRST_TRIAL == 0
                    && (waits.is_power_of_two() || waits % LONGEST_TRIAL_INTERVAL == 0)
            }
    }

    /// How long the spin that `should_spin` has asked for may take.
    ///
    /// A thread and a task that both sleep keep each other asleep: each gives up before the other has
    /// woken. So a trial outlasts the wake-up of a thread, and tells it in advance to spin too.
    pub(crate) fn begin_spin(&self, partners: &Self) -> Duration {
        if self.is_paying() || !partners.has_threads.load(Ordering::Relaxed) {
            return SPIN_IN_POLL;
        }
        self.credit.store(COST_OF_A_MISS, Ordering::Relaxed);
        SPIN_FOR_THREAD
    }

    #[inline]
    pub(crate) fn note_thread(&self) {
        if !self.has_threads.load(Ordering::Relaxed) {
            self.has_threads.store(true, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn note(&self, has_paid: bool) {
        match self.credit.load(Ordering::Relaxed) {
            MOST_CREDIT if has_paid => {}
            credit if has_paid => {
                self.credit.store(credit + 1, Ordering::Relaxed);
                if credit + 1 == MOST_CREDIT {
                    self.waits.store(0, Ordering::Relaxed);
                }
            }
            credit => (self.credit).store(credit.saturating_sub(COST_OF_A_MISS), Ordering::Relaxed),
        }
    }
}
