//! One send or receive on one channel, as an operation that threads, tasks and selects can wait for.

use std::ops::Deref;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use super::{Control, Endpoint, Packet, SharedValue, Status, TryError};
use crate::sync::{SpinBudget, SpinRecord};
use crate::wait::{Description, Direction, Kind, Operation, Polled, Turn, WaitKey, Waiter};

/// Where a call keeps its value.
pub(crate) trait Slot<V> {
    fn has_value(&self) -> bool;

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R;

    /// What to leave with the channel while the call waits.
    fn offer(&mut self) -> Option<Packet<V>> {
        self.with_value(Option::take).map(Packet::Value)
    }
}

impl<V> Slot<V> for Option<V> {
    #[inline(always)]
    fn has_value(&self) -> bool {
        self.is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_value<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        action(self)
    }
}

impl<V> Slot<V> for &mut Option<V> {
    #[inline(always)]
    fn has_value(&self) -> bool {
        self.is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R {
        action(self)
    }
}

impl<V> Slot<V> for Arc<SharedValue<V>> {
    fn has_value(&self) -> bool {
        self.is_present()
    }

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R {
        let mut value = self.replace(None);
        let result = action(&mut value);
        if value.is_some() {
            self.replace(value);
        }
        result
    }

    fn offer(&mut self) -> Option<Packet<V>> {
        Some(Packet::Shared(self.clone()))
    }
}

/// An operation on a single channel, which can be one of several in a select.
pub(crate) trait Arm: Operation {
    fn status(&self) -> &Status;

    fn direction(&self) -> Direction;

    /// False for a send with nothing to send. A select asks nothing else of such an arm.
    fn is_live(&self) -> bool;

    /// See [`Channel::version`](super::Channel::version).
    fn version(&self) -> Option<u64>;

    /// As [`Operation::register`], for a waiter that may belong to a select.
    fn register_waiter(&mut self, waiter: Waiter<'_>) -> Option<Instant>;
}

/// Completes when its value has moved, or the channel turns out to be closed.
pub(crate) struct Call<H, S, const SENDS: bool> {
    pub(crate) channel: H,
    pub(crate) slot: S,
    pub(super) key: Option<WaitKey>,
    outcome: Result<(), TryError>,
}

pub(crate) type SendCall<H, S> = Call<H, S, true>;
pub(crate) type RecvCall<H> = Call<H, Option<ValueOf<H>>, false>;

type ValueOf<H> = <<H as Deref>::Target as Endpoint>::Value;

impl<H, S, const SENDS: bool> Call<H, S, SENDS> {
    const DIRECTION: Direction = if SENDS {
        Direction::Send
    } else {
        Direction::Recv
    };

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, slot: S) -> Self {
        Self {
            channel,
            slot,
            key: None,
            outcome: Err(TryError::NotReady),
        }
    }

    #[inline(always)]
    pub(crate) fn outcome(&self) -> Result<(), TryError> {
        self.outcome
    }

    /// Records the result of an attempt, and returns whether the call is over.
    #[inline(always)]
    pub(super) fn conclude(&mut self, outcome: Result<(), TryError>) -> bool {
        self.outcome = outcome;
        outcome != Err(TryError::NotReady)
    }
}

impl<H, V> Call<H, Option<V>, false> {
    /// The result of a receive that is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn received(&mut self) -> Result<V, TryError> {
        (self.slot.take()).ok_or(self.outcome.err().unwrap_or(TryError::NotReady))
    }
}

impl<H, S, const SENDS: bool> Operation for Call<H, S, SENDS>
where
    H: Deref<Target: Endpoint>,
    S: Slot<ValueOf<H>>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_complete(&mut self, turn: Turn) -> bool {
        let (channel, key) = (&*self.channel, &mut self.key);
        let outcome = if SENDS {
            (self.slot).with_value(|value| channel.try_send(value, key, turn))
        } else {
            let received = channel.try_recv(key, turn);
            received.map(|value| self.slot.with_value(|slot| *slot = Some(value)))
        };
        self.conclude(outcome)
    }

    #[inline]
    fn looks_ready(&self) -> bool {
        self.channel.looks_ready(Self::DIRECTION)
    }

    fn is_idle(&self) -> bool {
        self.version().is_some()
    }

    #[inline]
    fn is_rendezvous(&self) -> bool {
        self.status().is_rendezvous()
    }

    #[inline(always)]
    fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant> {
        let arm = None;
        self.register_waiter(Waiter { waker, kind, arm })
    }

    #[inline]
    fn spin(&mut self, budget: &mut SpinBudget) -> bool {
        if !self.is_rendezvous() {
            return self.spin_on_hint(budget);
        }
        let spin = |value: &mut _| self.channel.spin_at_slot(Self::DIRECTION, value, budget);
        self.slot.with_value(spin) && self.conclude(Ok(())) || self.try_complete(Turn::InOrder)
    }

    #[inline(always)]
    fn spin_in_poll(&mut self) -> bool {
        self.spin_record().should_spin() && self.spin_and_record()
    }

    #[inline]
    fn cancel(&mut self) -> bool {
        let mut value = None;
        let is_done = (self.key.take()).is_some_and(|key| self.channel.cancel(key, &mut value));
        if value.is_some() {
            self.slot.with_value(|slot| *slot = value);
        }
        is_done && self.conclude(Ok(()))
    }

    fn describe(&self, description: &mut Description) {
        // A timer is no channel that anybody could feed: it shows as a timed sleep, or not at all.
        if self.key.is_some() && !self.status().is_timer() {
            (description.operations).push((self.status().id(), Self::DIRECTION));
        }
    }
}

impl<H, S, const SENDS: bool> Arm for Call<H, S, SENDS>
where
    H: Deref<Target: Endpoint>,
    S: Slot<ValueOf<H>>,
{
    #[inline]
    fn status(&self) -> &Status {
        self.channel.status()
    }

    fn direction(&self) -> Direction {
        Self::DIRECTION
    }

    #[inline(always)]
    fn is_live(&self) -> bool {
        // A registered send of the select macros may have left its value with the channel.
        !SENDS || self.slot.has_value() || self.key.is_some() && self.is_rendezvous()
    }

    fn version(&self) -> Option<u64> {
        self.channel.version(Self::DIRECTION)
    }

    #[inline(always)]
    fn register_waiter(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        if waiter.kind == Kind::Notify && self.key.is_none() && self.status().is_buffer() {
            self.key = Some(self.channel.register_task(Self::DIRECTION, waiter.waker));
            return None;
        }
        self.register_with_offer(waiter)
    }
}

impl<H, S, const SENDS: bool> Call<H, S, SENDS>
where
    H: Deref<Target: Endpoint>,
    S: Slot<ValueOf<H>>,
{
    #[inline(always)]
    fn spin_record(&self) -> &SpinRecord {
        &self.status().spins[Self::DIRECTION as usize]
    }

    #[inline(never)]
    fn spin_and_record(&mut self) -> bool {
        let has_paid = self.spin(&mut SpinBudget::for_poll());
        self.spin_record().note(has_paid);
        has_paid
    }

    #[inline(never)]
    fn register_with_offer(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        let offers = SENDS && self.key.is_none() && self.status().keeps_value_of(waiter.kind);
        let offer = if offers { self.slot.offer() } else { None };
        (self.channel).register(Self::DIRECTION, &mut self.key, waiter, offer)
    }
}

/// The state of an async send.
pub(crate) struct Sending<H: Deref<Target: Endpoint>>(Polled<SendCall<H, Option<ValueOf<H>>>>);

/// The state of an async receive.
pub(crate) struct Receiving<H: Deref<Target: Endpoint>>(Polled<RecvCall<H>>);

impl<H: Deref<Target: Endpoint>> Sending<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, value: ValueOf<H>, kind: Kind) -> Self {
        Self(Polled::new(Call::new(channel, Some(value)), kind))
    }

    #[inline]
    pub(crate) fn channel(&self) -> &H::Target {
        &self.0.operation.channel
    }

    /// Fails, with the value, if the channel is closed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), ValueOf<H>>> {
        match self.0.operation.outcome {
            Err(TryError::NotReady) => ready!(self.0.poll(cx)),
            Err(TryError::Closed) => panic!("polled after it failed"),
            Ok(()) => {}
        }
        Poll::Ready(self.0.operation.slot.take().map_or(Ok(()), Err))
    }

    /// The value, unless it has been delivered.
    pub(crate) fn cancel(&mut self) -> Option<ValueOf<H>> {
        self.0.cancel();
        self.0.operation.slot.take()
    }
}

impl<H: Deref<Target: Endpoint>> Receiving<H> {
    #[inline(always)]
    pub(crate) fn new(channel: H, kind: Kind) -> Self {
        Self(Polled::new(Call::new(channel, None), kind))
    }

    /// May be polled again for the next value. `closed` makes the error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll<E>(
        &mut self,
        cx: &mut Context<'_>,
        closed: impl FnOnce(&H::Target) -> E,
    ) -> Poll<Result<ValueOf<H>, E>> {
        ready!(self.0.poll(cx));
        let call = &mut self.0.operation;
        Poll::Ready(call.slot.take().ok_or_else(|| closed(&call.channel)))
    }
}
