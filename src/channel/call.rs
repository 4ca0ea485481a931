//! One send or receive on one channel, as an operation that threads, tasks and selects can wait for.

use std::borrow::BorrowMut;
use std::ops::Deref;

use super::Control;
use crate::flavour::{Buffered, Detour, Enrolment, Inlet, Miss, Outlet, Parcel, Port, Withdrawn};
use crate::sync::Patience;
use crate::wait::{ChannelId, Direction, Enlisted, Operation, Ticket, Waiter};

/// A channel, typed or erased, that moves values of one type.
pub(crate) trait Endpoint: Control {
    type Value;

    fn port(&self) -> &dyn Port<Value = Self::Value>;

    /// The flavour that has a fast path, if it is that one and its values need no converting.
    #[inline(always)]
    fn buffered(&self) -> Option<&Buffered<Self::Value>> {
        None
    }

    #[inline(always)]
    fn inlet(&self) -> Result<Inlet<'_, Self::Value>, Detour> {
        self.buffered().ok_or(Detour::Slower)?.inlet()
    }

    #[inline(always)]
    fn outlet(&self) -> Result<Outlet<'_, Self::Value>, Detour> {
        self.buffered().ok_or(Detour::Slower)?.outlet()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn give(&self, value: &mut Option<Self::Value>) -> Result<(), Miss> {
        match self.inlet() {
            Ok(mut inlet) => {
                if let Some(value) = value.take() {
                    inlet.push(value);
                }
                Ok(())
            }
            Err(Detour::NotReady) => Err(Miss::NotReady),
            Err(Detour::Slower) => self.port().give(value),
        }
    }

    /// `value` must be empty, or it would be dropped under a lock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take(&self, value: &mut Option<Self::Value>) -> Result<(), Miss> {
        debug_assert!(value.is_none());
        match self.outlet() {
            Ok(mut outlet) => {
                *value = Some(outlet.pop());
                Ok(())
            }
            Err(Detour::NotReady) => Err(Miss::NotReady),
            Err(Detour::Slower) => self.port().take(value),
        }
    }
}

/// Where a call's values come from or go to.
pub(crate) trait Cargo<E: Endpoint + ?Sized> {
    const DIRECTION: Direction;
    /// Whether an attempt may move more than the value in `slot`.
    const IS_BATCH: bool = false;

    /// The value to send next, or the place for one received.
    fn slot(&mut self) -> &mut Option<E::Value>;

    /// A send with nothing to send is switched off.
    fn is_live(&self) -> bool {
        true
    }

    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss>;

    fn parcel(&mut self) -> Parcel<'_, E::Value> {
        Parcel::Own(self.slot())
    }
}

/// One value to send, in an `Option` or a reference to one.
pub(crate) struct Outgoing<S>(pub(crate) S);

/// The place for one received value.
pub(crate) struct Incoming<V>(pub(crate) Option<V>);

impl<E: Endpoint + ?Sized, S: BorrowMut<Option<E::Value>>> Cargo<E> for Outgoing<S> {
    const DIRECTION: Direction = Direction::Send;

    #[inline(always)]
    fn slot(&mut self) -> &mut Option<E::Value> {
        self.0.borrow_mut()
    }

    #[inline(always)]
    fn is_live(&self) -> bool {
        self.0.borrow().is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss> {
        endpoint.give(self.0.borrow_mut())
    }
}

impl<E: Endpoint + ?Sized> Cargo<E> for Incoming<E::Value> {
    const DIRECTION: Direction = Direction::Recv;

    #[inline(always)]
    fn slot(&mut self) -> &mut Option<E::Value> {
        &mut self.0
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss> {
        endpoint.take(&mut self.0)
    }
}

/// An operation on a single channel, which can be one of several in a select.
pub(crate) trait Arm: Operation {
    /// False for an arm that is switched off. A select asks nothing else of such an arm.
    fn is_live(&self) -> bool;

    fn is_rendezvous(&self) -> bool;

    /// See [`Gauge::idle_stamp`](crate::flavour::Gauge::idle_stamp).
    fn idle_stamp(&self) -> Option<u64>;
}

/// Completes when at least one value has moved, or the channel turns out to be closed.
pub(crate) struct Call<H, C> {
    pub(crate) channel: H,
    pub(crate) cargo: C,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Pending,
    Listed(Ticket),
    /// It has had a wake-up that another waiter could use.
    Woken,
    Moved,
    Closed,
}

impl<H, C> Call<H, C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, cargo: C) -> Self {
        let state = State::Pending;
        Self {
            channel,
            cargo,
            state,
        }
    }

    #[inline(always)]
    pub(crate) fn outcome(&self) -> Result<(), Miss> {
        match self.state {
            State::Moved => Ok(()),
            State::Closed => Err(Miss::Closed),
            State::Pending | State::Listed(_) | State::Woken => Err(Miss::NotReady),
        }
    }

    #[inline(always)]
    fn conclude(&mut self, outcome: Result<(), Miss>) -> bool {
        self.state = match outcome {
            Ok(()) => State::Moved,
            Err(Miss::Closed) => State::Closed,
            Err(Miss::NotReady) => State::Pending,
        };
        outcome != Err(Miss::NotReady)
    }
}

impl<H, V> Call<H, Incoming<V>> {
    /// The result of a receive that is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn received(&mut self) -> Result<V, Miss> {
        self.cargo
            .0
            .take()
            .ok_or(self.outcome().err().unwrap_or(Miss::NotReady))
    }
}

impl<H, C> Operation for Call<H, C>
where
    H: Deref<Target: Endpoint>,
    C: Cargo<H::Target>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attempt(&mut self) -> bool {
        let outcome = self.cargo.attempt(&self.channel);
        self.conclude(outcome)
    }

    #[inline]
    fn looks_ready(&self) -> bool {
        self.channel.looks_ready(C::DIRECTION)
    }

    fn confirm_idle(&mut self) -> bool {
        self.idle_stamp().is_some()
    }

    #[inline]
    fn spin(&mut self, patience: &mut Patience) -> bool {
        if C::IS_BATCH && !self.is_rendezvous() {
            return self.spin_on_hint(patience);
        } else if C::IS_BATCH && self.attempt() {
            return true;
        }
        let outcome = self
            .channel
            .port()
            .meet(C::DIRECTION, self.cargo.slot(), patience);
        self.conclude(outcome)
    }

    #[inline]
    fn enlist(&mut self, waiter: Waiter) -> Enlisted {
        let port = self.channel.port();
        let enrolment = match C::DIRECTION {
            Direction::Send => port.enlist_sender(self.cargo.parcel(), waiter),
            Direction::Recv => port.enlist_receiver(waiter),
        };
        let (ticket, until) = match enrolment {
            Enrolment::Ready => return Enlisted::Ready,
            Enrolment::Listed(ticket) => (ticket, None),
            Enrolment::ListedUntil(ticket, at) => (ticket, Some(at)),
        };
        self.state = State::Listed(ticket);
        Enlisted::Waiting { until }
    }

    #[inline]
    fn withdraw(&mut self) -> bool {
        let State::Listed(ticket) = self.state else {
            return false;
        };
        let (port, slot) = (self.channel.port(), self.cargo.slot());
        let withdrawn = match C::DIRECTION {
            Direction::Send => port.withdraw_sender(ticket, slot),
            Direction::Recv => port.withdraw_receiver(ticket, slot),
        };
        self.state = match withdrawn {
            Withdrawn::Unwoken => State::Pending,
            Withdrawn::Woken => State::Woken,
            Withdrawn::Completed => State::Moved,
        };
        withdrawn == Withdrawn::Completed
    }

    fn pass_on(&mut self) {
        if self.state == State::Woken {
            self.state = State::Pending;
            self.channel.gauge().pass_on(C::DIRECTION);
        }
    }

    fn describe(&self, waits: &mut Vec<(ChannelId, Direction)>) {
        // A timer is no channel that anybody could feed: it shows as a timed sleep, or not at all.
        if matches!(self.state, State::Listed(_)) && !self.channel.is_timer() {
            waits.push((self.channel.id(), C::DIRECTION));
        }
    }
}

impl<H, C> Arm for Call<H, C>
where
    H: Deref<Target: Endpoint>,
    C: Cargo<H::Target>,
{
    #[inline(always)]
    fn is_live(&self) -> bool {
        self.cargo.is_live()
    }

    #[inline]
    fn is_rendezvous(&self) -> bool {
        self.channel.is_rendezvous()
    }

    fn idle_stamp(&self) -> Option<u64> {
        self.channel.gauge().idle_stamp(C::DIRECTION)
    }
}
