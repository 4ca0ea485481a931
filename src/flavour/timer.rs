//! Channels that the clock feeds. A timer is only a due time: it does nothing until it is asked.

use std::time::{Duration, Instant};

use super::{Enrolment, Flavour, Gauge, Leftovers, Level, Miss, Parcel, Port, Stats, Withdrawn};
use crate::error::ChannelError;
use crate::queue::Backlog;
use crate::sync::Mutex;
use crate::wait::{Direction, Ticket, WaitList, Waiter, Wakeups};

pub(crate) struct Timer<T> {
    /// Makes a value of a due time. `None` for the channel that never fires.
    message: Option<fn(Instant) -> T>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    due: Option<Instant>,
    period: Option<Duration>,
    /// A receiver has been waiting since before `due`, so the next period counts from there.
    awaited: bool,
    closed: bool,
    received: u64,
    discarded: u64,
    /// Woken only by closing. Each waiter watches the clock for itself.
    receivers: WaitList,
}

impl State {
    fn has_fired(&self) -> bool {
        self.due.is_some_and(|due| due <= Instant::now())
    }

    fn is_ready(&self) -> bool {
        self.closed || self.has_fired()
    }

    /// Takes the due time if it has come, and schedules the next.
    fn fire(&mut self, now: Instant) -> Option<Instant> {
        let due = self.due.filter(|&due| due <= now)?;
        let awaited = std::mem::take(&mut self.awaited);
        self.due = self.period.and_then(|period| {
            let on_the_beat = due
                .checked_add(period)
                .filter(|&next| awaited && next > now);
            on_the_beat.or_else(|| now.checked_add(period))
        });
        self.received += 1;
        Some(due)
    }
}

impl Timer<Instant> {
    /// `due` is `None` if it is too distant to represent.
    pub(crate) fn new(due: Option<Instant>, period: Option<Duration>) -> Self {
        Self {
            message: Some(|due| due),
            state: Mutex::new(State {
                due,
                period,
                ..State::default()
            }),
        }
    }
}

impl<T> Timer<T> {
    pub(crate) fn never() -> Self {
        Self {
            message: None,
            state: Mutex::new(State::default()),
        }
    }

    pub(crate) fn is_never(&self) -> bool {
        self.message.is_none()
    }
}

impl<T> Gauge for Timer<T> {
    fn looks_ready(&self, direction: Direction) -> bool {
        self.idle_stamp(direction).is_none()
    }

    fn idle_stamp(&self, direction: Direction) -> Option<u64> {
        let state = self.state.lock();
        (direction == Direction::Recv && !state.is_ready()).then_some(state.received)
    }

    fn pass_on(&self, _: Direction) {}

    fn level(&self) -> Level {
        let has_fired = self.state.lock().has_fired();
        Level {
            len: has_fired.into(),
            is_full: has_fired || self.is_never(),
            can_send: false,
            can_recv: has_fired,
        }
    }

    fn capacity(&self) -> Option<usize> {
        Some(self.message.is_some().into())
    }

    fn set_capacity(&self, _: usize) -> Result<(), ChannelError> {
        Err(ChannelError::fixed_capacity(&"a timer"))
    }

    fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    fn stats(&self) -> Stats {
        let state = self.state.lock();
        Stats {
            sent: state.received + state.discarded + u64::from(state.has_fired()),
            received: state.received,
            discarded: state.discarded,
            waiting_receivers: state.receivers.waiting(),
            ..Stats::default()
        }
    }
}

/// Only the clock sends. A holder made from a timer finds it closed to sends.
impl<T> Port for Timer<T> {
    type Value = T;

    fn give(&self, _: &mut Option<T>) -> Result<(), Miss> {
        Err(Miss::Closed)
    }

    fn take(&self, value: &mut Option<T>) -> Result<(), Miss> {
        let mut state = self.state.lock();
        *value = self
            .message
            .and_then(|message| state.fire(Instant::now()).map(message));
        match value {
            Some(_) => Ok(()),
            None if state.closed => Err(Miss::Closed),
            None => Err(Miss::NotReady),
        }
    }

    fn enlist_sender(&self, _: Parcel<'_, T>, _: Waiter) -> Enrolment {
        Enrolment::Ready
    }

    fn withdraw_sender(&self, _: Ticket, _: &mut Option<T>) -> Withdrawn {
        Withdrawn::Unwoken
    }

    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment {
        let mut state = self.state.lock();
        if state.is_ready() {
            return Enrolment::Ready;
        }
        state.awaited = true;
        let ticket = state.receivers.enlist(waiter);
        match state.due {
            Some(due) => Enrolment::ListedUntil(ticket, due),
            None => Enrolment::Listed(ticket),
        }
    }

    fn withdraw_receiver(&self, ticket: Ticket, _: &mut Option<T>) -> Withdrawn {
        let mut state = self.state.lock();
        let waiter = state.receivers.withdraw(ticket);
        state.awaited &= state.has_fired() || !state.receivers.is_empty();
        drop(state);
        Withdrawn::from_listed(waiter)
    }
}

impl<T> Flavour for Timer<T> {
    fn close(&self, leftovers: Leftovers, wakeups: &mut Wakeups) -> (bool, Option<Backlog<T>>) {
        let mut state = self.state.lock();
        let has_fired = state.has_fired();
        let stays_readable = has_fired && leftovers == Leftovers::Keep;
        state.discarded += u64::from(has_fired && !stays_readable);
        state.due = state.due.filter(|_| stays_readable);
        state.period = None;
        state.receivers.wake_all(wakeups);
        (!std::mem::replace(&mut state.closed, true), None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_awaited_ticker_keeps_its_beat_unless_it_is_a_whole_period_late() {
        let (due, seconds) = (Instant::now(), Duration::from_secs);
        for (awaited, late, next) in [
            (true, 0, 10),
            (true, 3, 10),
            (true, 10, 20),
            (true, 13, 23),
            (false, 3, 13),
        ] {
            let mut state = State {
                due: Some(due),
                period: Some(seconds(10)),
                awaited,
                ..State::default()
            };
            assert_eq!(state.fire(due + seconds(late)), Some(due));
            assert_eq!(state.due, Some(due + seconds(next)));
        }
    }

    #[test]
    fn a_ticker_is_awaited_until_its_last_receiver_gives_up_early() {
        let later = Instant::now() + Duration::from_secs(3600);
        for (has_fired, receivers, stays_awaited) in
            [(false, 1, false), (false, 2, true), (true, 1, true)]
        {
            let timer = Timer::new(Some(later), Some(Duration::from_secs(1)));
            let selector = crate::wait::Selector::obtain();
            let enlisted =
                (0..receivers).map(|arm| timer.enlist_receiver(Waiter::standing(&selector, arm)));
            let Some(Enrolment::ListedUntil(ticket, _)) = enlisted.reduce(|_, last| last) else {
                panic!("the timer is not due");
            };
            if has_fired {
                timer.state.lock().due = Some(Instant::now());
            }
            timer.withdraw_receiver(ticket, &mut None);
            assert_eq!(timer.state.lock().awaited, stays_awaited);
        }
    }
}
