//! One send or receive on one channel, as an operation that tasks, selects and batches can wait for.

use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::register::Offer;
use super::{Endpoint, SharedValue, Status, TryError};
use crate::queue::Slot;
use crate::wait::{Description, Direction, Kind, Operation, Place, Turn, Waiter};

/// Where a call keeps its value.
pub(crate) trait Keeper<V> {
    fn has_value(&self) -> bool;

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R;

    /// Whether another value has been put there since this was last asked.
    #[inline(always)]
    fn is_new(&mut self) -> bool {
        false
    }

    /// The value, if other calls may offer it too.
    #[inline(always)]
    fn shared(&self) -> Option<&Arc<SharedValue<V>>> {
        None
    }
}

impl<V> Keeper<V> for Option<V> {
    #[inline(always)]
    fn has_value(&self) -> bool {
        self.is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_value<R>(&mut self, action: impl FnOnce(&mut Self) -> R) -> R {
        action(self)
    }
}

impl<V> Keeper<V> for &mut Option<V> {
    #[inline(always)]
    fn has_value(&self) -> bool {
        self.is_some()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R {
        action(self)
    }
}

/// An operation on a single channel, which can be one of several in a select.
pub(crate) trait Arm: Operation {
    fn status(&self) -> &Status;

    fn direction(&self) -> Direction;

    /// False for a send with nothing to send. A select asks nothing else of such an arm.
    fn is_live(&self) -> bool;

    /// See [`RawChannel::version`](super::RawChannel::version).
    fn version(&self) -> Option<u64>;

    /// As [`Operation::register`], for a waiter that may belong to a select.
    fn register_waiter(&mut self, waiter: Waiter<'_>) -> Option<Instant>;
}

/// Completes when its value has moved, or the channel turns out to be closed.
pub(crate) struct Call<H, S, const SENDS: bool> {
    pub(crate) channel: H,
    pub(crate) slot: S,
    pub(super) place: Place,
    outcome: Result<(), TryError>,
}

pub(crate) type SendCall<H, S> = Call<H, S, true>;
pub(crate) type RecvCall<H> = Call<H, Option<ValueOf<H>>, false>;

pub(super) type ValueOf<H> = <<H as Deref>::Target as Endpoint>::Value;

impl<H, S, const SENDS: bool> Call<H, S, SENDS> {
    const DIRECTION: Direction = Direction::of(SENDS);

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, slot: S) -> Self {
        Self {
            channel,
            slot,
            place: Place::default(),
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
    S: Keeper<ValueOf<H>>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_complete(&mut self, turn: Turn) -> bool {
        let (channel, place) = (&*self.channel, &mut self.place);
        let outcome = if SENDS {
            if self.slot.is_new() {
                place.weight = 0;
            }
            self.slot.with_value(
                #[cfg_attr(not(debug_assertions), inline(always))]
                |value| channel.try_send(value, place, turn),
            )
        } else {
            let received = channel.try_recv(&mut place.key, turn);
            received.map(|value| self.slot.with_value(|slot| *slot = Some(value)))
        };
        self.conclude(outcome)
    }

    #[inline]
    fn looks_ready(&self) -> bool {
        self.channel.looks_ready(Self::DIRECTION, self.place.weight)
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

    fn note_spin(&self, duration: Duration) {
        self.status().note_spin(Self::DIRECTION, duration);
    }

    #[inline(always)]
    fn spin_in_poll(&mut self) -> bool {
        self.status().spins[Self::DIRECTION as usize].should_spin() && self.spin_and_record()
    }

    #[inline]
    fn cancel(&mut self) -> bool {
        let Some(key) = self.place.key.take() else {
            return false;
        };
        let (mut value, mut is_done) = (None, false);
        (self.channel).lend(&mut value, |slot| is_done = self.channel.cancel(key, slot));
        if value.is_some() {
            self.slot.with_value(|slot| *slot = value);
        }
        is_done && self.conclude(Ok(()))
    }

    fn describe(&self, description: &mut Description) {
        self.status()
            .describe(Self::DIRECTION, &self.place, description);
    }
}

impl<H, S, const SENDS: bool> Arm for Call<H, S, SENDS>
where
    H: Deref<Target: Endpoint>,
    S: Keeper<ValueOf<H>>,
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
        !SENDS || self.slot.has_value() || self.place.key.is_some() && self.is_rendezvous()
    }

    fn version(&self) -> Option<u64> {
        self.channel.version(Self::DIRECTION, self.place.weight)
    }

    #[inline(always)]
    fn register_waiter(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        if (self.channel).try_register_task(Self::DIRECTION, &mut self.place, waiter) {
            return None;
        }
        self.register_in_general(waiter)
    }
}

impl<H, S, const SENDS: bool> Call<H, S, SENDS>
where
    H: Deref<Target: Endpoint>,
    S: Keeper<ValueOf<H>>,
{
    #[inline(never)]
    fn spin_and_record(&mut self) -> bool {
        let (channel, place, mut outcome) = (&*self.channel, &mut self.place, self.outcome);
        let spin =
            |slot: &mut dyn Slot| outcome = channel.spin_in_poll(Self::DIRECTION, slot, place);
        self.slot.with_value(|value| channel.lend(value, spin));
        self.conclude(outcome)
    }

    #[inline(never)]
    fn register_in_general(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        let (channel, place) = (&*self.channel, &mut self.place);
        if !channel.needs_offer(Self::DIRECTION, place, waiter.kind) {
            return channel.register(Self::DIRECTION, place, waiter, None);
        } else if let Some(value) = self.slot.shared() {
            let offer = Offer::Shared(channel.shared_offer(value.clone()));
            return channel.register(Self::DIRECTION, place, waiter, Some(offer));
        }
        let mut next_try = None;
        let register = |slot: &mut dyn Slot| {
            next_try = channel.register(Self::DIRECTION, place, waiter, Some(Offer::Value(slot)));
        };
        self.slot.with_value(|value| channel.lend(value, register));
        next_try
    }
}

/// Makes an operation of a type that waits as its field `$call` does. The type supplies `attempt`, and
/// `kind`, which says how to register given what the driver asks for.
macro_rules! wait_as {
    ($call:ident, impl[$($generics:tt)*] $operation:ty) => {
        impl<$($generics)*> $crate::wait::Operation for $operation {
            #[inline]
            fn try_complete(&mut self, turn: Turn) -> bool {
                self.attempt(turn)
            }

            #[inline]
            fn looks_ready(&self) -> bool {
                self.$call.looks_ready()
            }

            fn is_idle(&self) -> bool {
                self.$call.is_idle()
            }

            fn is_rendezvous(&self) -> bool {
                self.$call.is_rendezvous()
            }

            #[inline]
            fn register(&mut self, waker: &std::task::Waker, kind: Kind) -> Option<std::time::Instant> {
                self.$call.register(waker, self.kind(kind))
            }

            fn cancel(&mut self) -> bool {
                self.$call.cancel()
            }

            fn describe(&self, description: &mut $crate::wait::Description) {
                self.$call.describe(description);
            }

            fn note_spin(&self, duration: std::time::Duration) {
                self.$call.note_spin(duration);
            }
        }
    };
}

pub(super) use wait_as;
