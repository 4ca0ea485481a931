//! A buffer that the clock feeds. A timer is only a due time: it does nothing until it is asked.

use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::{Channel, Locked};
use crate::wait::Direction::Recv;

pub(crate) struct Timer<T> {
    /// Makes a value of a due time.
    message: fn(Instant) -> T,
    phase: Phase,
    period: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Pending(Instant),
    /// A value is buffered. If a receiver was waiting for it, the next period counts from `due`.
    Fired {
        due: Instant,
        was_awaited: bool,
    },
    Spent,
}

impl Timer<Instant> {
    /// `due` is `None` if it is too distant to represent.
    pub(crate) fn new(due: Option<Instant>, period: Option<Duration>) -> Self {
        Self {
            message: |due| due,
            phase: due.map_or(Phase::Spent, Phase::Pending),
            period,
        }
    }
}

impl<T> Timer<T> {
    pub(super) fn has_fired(&self) -> bool {
        matches!(self.phase, Phase::Fired { .. })
    }

    /// Takes the buffered value, and schedules the next.
    pub(super) fn take(&mut self) -> T {
        let Phase::Fired { due, was_awaited } = self.phase else {
            unreachable!("the caller has seen that the timer has fired");
        };
        let next = self.next_after(due, was_awaited, Instant::now());
        self.phase = next.map_or(Phase::Spent, Phase::Pending);
        (self.message)(due)
    }

    /// When a waiting receiver should try again. Nobody wakes it for the next value.
    pub(super) fn next_try(&self) -> Option<Instant> {
        match self.phase {
            Phase::Pending(due) => Some(due),
            Phase::Fired { due, .. } => self.next_after(due, true, Instant::now()),
            Phase::Spent => None,
        }
    }

    /// A value that is already buffered stays.
    pub(super) fn stop(&mut self) {
        self.period = None;
        if !self.has_fired() {
            self.phase = Phase::Spent;
        }
    }

    fn next_after(&self, due: Instant, keeps_beat: bool, now: Instant) -> Option<Instant> {
        let period = self.period?;
        let on_the_beat = due
            .checked_add(period)
            .filter(|&next| keeps_beat && next > now);
        on_the_beat.or_else(|| now.checked_add(period))
    }
}

impl<T> Channel<T> {
    /// Buffers the timer's value if its time has come. Every call that locks a timer does this
    /// first, so no receiver has come or gone since the due time.
    #[cold]
    pub(super) fn fire_if_due<'a>(&'a self, mut state: Locked<'a, T>) -> Locked<'a, T> {
        let was_awaited = state.waiters.has_sleepers(Recv);
        match &mut state.buffer {
            Buffer::Timer(Timer { phase, .. }) => match *phase {
                Phase::Pending(due) if due <= Instant::now() => {
                    *phase = Phase::Fired { due, was_awaited };
                }
                _ => return state,
            },
            _ => return state,
        }
        // The observers need no news: none sleeps past the due time; see `next_try`.
        self.counts.pushed.add(1);
        self.unlock(state);
        self.state.lock()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_awaited_ticker_keeps_its_beat_unless_it_is_a_whole_period_late() {
        let (due, seconds) = (Instant::now(), Duration::from_secs);
        let timer = Timer::new(Some(due), Some(seconds(10)));
        for (was_awaited, late, next) in [
            (true, 0, 10),
            (true, 3, 10),
            (true, 10, 20),
            (true, 13, 23),
            (false, 3, 13),
        ] {
            assert_eq!(
                timer.next_after(due, was_awaited, due + seconds(late)),
                Some(due + seconds(next))
            );
        }
    }
}
