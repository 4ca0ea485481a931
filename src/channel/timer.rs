//! A buffer that the clock feeds. A timer is only a due time: it does nothing until it is asked.

use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::view::Instants;
use super::{Locked, RawChannel};
use crate::queue::Sink;
use crate::wait::Direction::Recv;

pub(super) struct Timer {
    instants: Instants,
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

impl Timer {
    /// `due` is `None` if it is too distant to represent.
    pub(super) fn new(due: Option<Instant>, period: Option<Duration>, instants: Instants) -> Self {
        Self {
            instants,
            phase: due.map_or(Phase::Spent, Phase::Pending),
            period,
        }
    }

    pub(super) fn has_fired(&self) -> bool {
        matches!(self.phase, Phase::Fired { .. })
    }

    /// Takes the buffered value, and schedules the next.
    pub(super) fn take(&mut self, sink: &mut (impl Sink + ?Sized)) {
        let Phase::Fired { due, was_awaited } = self.phase else {
            unreachable!("the caller has seen that the timer has fired");
        };
        let next =
            (self.period).and_then(|period| next_after(due, period, was_awaited, Instant::now()));
        self.phase = next.map_or(Phase::Spent, Phase::Pending);
        self.instants.deliver(due, sink);
    }

    /// When a waiting receiver should try again. Nobody wakes it for the next value.
    pub(super) fn next_try(&self) -> Option<Instant> {
        match self.phase {
            Phase::Pending(due) => Some(due),
            Phase::Fired { due, .. } => next_after(due, self.period?, true, Instant::now()),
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
}

fn next_after(due: Instant, period: Duration, keeps_beat: bool, now: Instant) -> Option<Instant> {
    let on_the_beat = due
        .checked_add(period)
        .filter(|&next| keeps_beat && next > now);
    on_the_beat.or_else(|| now.checked_add(period))
}

impl RawChannel {
    /// Buffers the timer's value if its time has come. Every call that locks a timer does this
    /// first, so no receiver has come or gone since the due time.
    #[cold]
    pub(super) fn fire_if_due<'a>(&'a self, mut state: Locked<'a>) -> Locked<'a> {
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
        for (was_awaited, late, next) in [
            (true, 0, 10),
            (true, 3, 10),
            (true, 10, 20),
            (true, 13, 23),
            (false, 3, 13),
        ] {
            assert_eq!(
                next_after(due, seconds(10), was_awaited, due + seconds(late)),
                Some(due + seconds(next))
            );
        }
    }
}
