//! One send or receive on one channel, as an operation that threads, tasks and selects can wait for.

use std::ops::Deref;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::{Control, Endpoint, Packet, SharedValue, Status, TryError};
use crate::sync::{SpinBudget, SpinRecord};
use crate::wait::{Description, Direction, Kind, Operation, Place, Turn, Waiter};

/// Where a call keeps its value.
pub(crate) trait Slot<V> {
    fn has_value(&self) -> bool;

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R;

    /// Whether another value has been put there since this was last asked.
    #[inline(always)]
    fn is_new(&mut self) -> bool {
        false
    }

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

/// One arm's share in a value that other arms may offer too.
pub(crate) struct Share<V> {
    pub(crate) value: Arc<SharedValue<V>>,
    refills: usize,
}

impl<V> Share<V> {
    pub(crate) fn of(value: &Arc<SharedValue<V>>) -> Self {
        Self {
            value: value.clone(),
            refills: 0,
        }
    }
}

impl<V> Slot<V> for Share<V> {
    fn has_value(&self) -> bool {
        self.value.is_present()
    }

    fn is_new(&mut self) -> bool {
        std::mem::replace(&mut self.refills, self.value.refills()) != self.refills
    }

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R {
        self.value.with_value(action)
    }

    fn offer(&mut self) -> Option<Packet<V>> {
        Some(Packet::Shared(self.value.clone()))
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
    pub(super) place: Place,
    outcome: Result<(), TryError>,
}

pub(crate) type SendCall<H, S> = Call<H, S, true>;
pub(crate) type RecvCall<H> = Call<H, Option<ValueOf<H>>, false>;

pub(super) type ValueOf<H> = <<H as Deref>::Target as Endpoint>::Value;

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
    S: Slot<ValueOf<H>>,
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_complete(&mut self, turn: Turn) -> bool {
        let (channel, place) = (&*self.channel, &mut self.place);
        let outcome = if SENDS {
            if self.slot.is_new() {
                place.weight = 0;
            }
            (self.slot).with_value(|value| channel.try_send(value, place, turn))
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

    #[inline]
    fn spin(&mut self, budget: &mut SpinBudget) -> bool {
        if !self.is_rendezvous() {
            return self.spin_on_hint(budget);
        }
        let spin = |value: &mut _| self.channel.spin_at_slot(Self::DIRECTION, value, budget);
        self.slot.with_value(spin) && self.conclude(Ok(())) || self.try_complete(Turn::InOrder)
    }

    #[inline]
    fn meet_partners(&self) -> Option<&SpinRecord> {
        self.spin_record().note_thread();
        Some(self.partners_record())
    }

    fn note_spin(&self, duration: Duration) {
        self.status().wait_times[Self::DIRECTION as usize].add_spin(duration);
    }

    #[inline(always)]
    fn spin_in_poll(&mut self) -> bool {
        self.spin_record().should_spin() && self.spin_and_record()
    }

    #[inline]
    fn cancel(&mut self) -> bool {
        let mut value = None;
        let is_done =
            (self.place.key.take()).is_some_and(|key| self.channel.cancel(key, &mut value));
        if value.is_some() {
            self.slot.with_value(|slot| *slot = value);
        }
        is_done && self.conclude(Ok(()))
    }

    fn describe(&self, description: &mut Description) {
        // A timer is no channel that anybody could feed: it shows as a timed sleep, or not at all.
        if self.place.key.is_some() && !self.status().is_timer() {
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
        !SENDS || self.slot.has_value() || self.place.key.is_some() && self.is_rendezvous()
    }

    fn version(&self) -> Option<u64> {
        self.channel.version(Self::DIRECTION, self.place.weight)
    }

    #[inline(always)]
    fn register_waiter(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        if waiter.kind == Kind::Notify && self.place.key.is_none() && self.status().is_buffer() {
            self.place.key = Some(self.channel.register_task(Self::DIRECTION, waiter.waker));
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

    #[inline(always)]
    fn partners_record(&self) -> &SpinRecord {
        &self.status().spins[Self::DIRECTION.opposite() as usize]
    }

    #[inline(never)]
    fn spin_and_record(&mut self) -> bool {
        let mut budget =
            SpinBudget::for_poll(self.spin_record().begin_spin(self.partners_record()));
        let has_paid = self.spin(&mut budget);
        budget.spent().inspect(|&spent| self.note_spin(spent));
        self.spin_record().note(has_paid);
        has_paid
    }

    #[inline(never)]
    fn register_with_offer(&mut self, waiter: Waiter<'_>) -> Option<Instant> {
        let offers = SENDS && self.place.key.is_none() && self.status().keeps_value_of(waiter.kind);
        let offer = if offers { self.slot.offer() } else { None };
        (self.channel).register(Self::DIRECTION, &mut self.place, waiter, offer)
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
