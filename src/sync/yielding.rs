//! Sharing cores when there are more busy threads than cores.
//!
//! Among a channel's own threads, yielding is far cheaper than sleeping. It has two dangers:
//!
//! 1. Two threads that keep each other busy never wait, so a third that has yielded would get no core
//!    for whole time slices. So the busy ones yield now and then too.
//! 2. A yield to an unrelated thread loses a whole time slice. So after a slow yield, a thread sleeps
//!    instead for a while: a wake-up gets it a core sooner.

use std::cell::Cell;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use super::tuning::{
    CALLS_BETWEEN_CLOCK_READS, CROWD, LONGEST_RUN, REST_FROM_YIELDING, SLOW_YIELD,
};
use super::{now, per_thread, yield_now};

per_thread! {
    /// This thread's calls that have found others waiting for a core.
    static CALLS: Cell<u32> = const { Cell::new(0) };

    /// When it last yielded or slept.
    static RUNNING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };

    /// It does not yield before this.
    static RESTING_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Notes that this thread has just woken.
pub(crate) fn note_sleep() {
    RUNNING_SINCE.with(|since| since.set(Some(now())));
}

/// Yields, unless that has lately been slow, and returns how long it took. `start` is the current time.
pub(super) fn try_yield(start: Instant, yielders: Option<&Yielders>) -> Option<Duration> {
    if RESTING_UNTIL.with(Cell::get).is_some_and(|end| start < end) {
        return None;
    }
    let before = yielders.map_or(0, |it| it.0.fetch_add(1, Ordering::Relaxed));
    yield_now();
    let after = yielders.map_or(0, |it| it.0.fetch_sub(1, Ordering::Relaxed));
    let end = now();
    RUNNING_SINCE.with(|since| since.set(Some(end)));
    // It is no loss if the time went to the channel's other threads.
    if end - start > SLOW_YIELD + LONGEST_RUN * before.max(after).into() {
        RESTING_UNTIL.with(|until| until.set(Some(end + REST_FROM_YIELDING)));
    }
    Some(end - start)
}

/// How many threads have yielded within a call on one channel, and not yet got a core back.
///
/// Relaxed throughout: only timing depends on it. After a `fork` it may stay too high.
#[derive(Default)]
pub(crate) struct Yielders(AtomicU16);

impl Yielders {
    /// Yields if there are a few, and this thread has run for long enough. No lock may be held.
    #[inline]
    pub(crate) fn give_way(&self) {
        if (1..=CROWD).contains(&self.0.load(Ordering::Relaxed)) {
            self.yield_if_due();
        }
    }

    fn yield_if_due(&self) {
        let calls = CALLS.with(|calls| calls.replace(calls.get().wrapping_add(1)));
        let now = (calls % CALLS_BETWEEN_CLOCK_READS == 0).then(now);
        let is_due = |&now: &Instant| {
            (RUNNING_SINCE.with(Cell::get)).is_none_or(|since| now - since > LONGEST_RUN)
        };
        if let Some(now) = now.filter(is_due) {
            try_yield(now, Some(self));
        }
    }
}
