//! A channel of any element type, which wraps and unwraps values as they pass.

use std::any::Any;
use std::collections::VecDeque;
use std::time::Instant;

use super::{AnyValue, ChannelHolder, ElementType};
use crate::channel::{
    Channel, Control, Endpoint, ErasedValue, Flavour, Notes, Packet, SharedValue, TryError,
    recv_waiting, send_waiting,
};
use crate::error::{ChannelError, Refused};
use crate::sync::SpinBudget;
use crate::value::Origin;
use crate::wait::{Direction, Place, Turn, Wait, WaitKey, Waiter};

/// The calls of [`Channel`] and of [`Endpoint`], for values of any type. Only `send_any` checks the
/// type of what it sends: for the others, the element type must have admitted it.
pub(crate) trait AnyChannel: Control + Any + Send + Sync {
    fn element_type(&self) -> ElementType;
    /// A new channel of the same type, capacity and weighing, and preallocated if this one is.
    fn reopen(&self) -> ChannelHolder;
    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>>;
    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError>;

    fn try_send_any(
        &self,
        value: &mut Option<AnyValue>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError>;
    fn force_send_any(&self, value: &mut Option<AnyValue>) -> Result<(), TryError>;
    fn try_recv_any(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<AnyValue, TryError>;
    fn try_recv_any_many(
        &self,
        values: &mut Vec<AnyValue>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError>;
    fn register_any(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Packet<AnyValue>>,
    ) -> Option<Instant>;
    fn cancel_any(&self, key: WaitKey, value: &mut Option<AnyValue>) -> bool;
    fn spin_any_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<AnyValue>,
        budget: &mut SpinBudget,
    ) -> bool;
}

impl<T: Send + 'static> AnyChannel for Channel<T> {
    fn element_type(&self) -> ElementType {
        ElementType::with_origin::<T>(self.origin(None))
    }

    fn reopen(&self) -> ChannelHolder {
        let holder = ChannelHolder::open(self.limit(), self.weigh_fn(), self.origin(None));
        if self.is_preallocated() {
            // Without the memory for all of it, the channel grows as any other does.
            let _ = holder
                .sending()
                .and_then(|it| it.typed::<T>()?.preallocate());
        }
        holder
    }

    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>> {
        let (erased, origin): (&dyn AnyChannel, _) = (self, value.origin());
        let (mut unsent, mut place) = match value.downcast() {
            Ok(value) => (Some(value), Place::default()),
            Err(value) => return Err(Refused::new(erased.mismatch(value.type_name()), value)),
        };
        let outcome = match self.starts_at_slot(Direction::Send, wait) {
            true => Err(TryError::NotReady),
            false => self.try_send(&mut unsent, &mut place, wait.paced_turn()),
        };
        outcome.or_else(|error| {
            erased.send_waiting(
                error,
                unsent.map(|value| self.wrap(value, origin)),
                place,
                wait,
            )
        })
    }

    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError> {
        let outcome = match self.starts_at_slot(Direction::Recv, wait) {
            true => Err(TryError::NotReady),
            false => self.try_recv_any(&mut None, wait.paced_turn()),
        };
        outcome.or_else(|error| <dyn AnyChannel>::recv_waiting(self, error, wait))
    }

    fn try_send_any(
        &self,
        value: &mut Option<AnyValue>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.as_typed(value, |value| self.try_send(value, place, turn))
    }

    fn force_send_any(&self, value: &mut Option<AnyValue>) -> Result<(), TryError> {
        self.as_typed(value, |value| self.force_send(value))
    }

    fn try_recv_any(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<AnyValue, TryError> {
        self.try_recv(key, turn).map(|value| self.wrap(value, None))
    }

    fn try_recv_any_many(
        &self,
        values: &mut Vec<AnyValue>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut typed = Vec::new();
        self.try_recv_many(&mut typed, limit, key, turn)?;
        values.extend(typed.into_iter().map(|value| self.wrap(value, None)));
        Ok(())
    }

    fn register_any(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Packet<AnyValue>>,
    ) -> Option<Instant> {
        let offer = offer.map(|offer| match offer {
            Packet::Value(value) => Packet::Value(unwrap(value)),
            Packet::Shared(shared) => Packet::Erased(shared),
            Packet::Erased(_) => unreachable!("a channel is erased only once"),
        });
        self.register(direction, place, waiter, offer)
    }

    fn cancel_any(&self, key: WaitKey, value: &mut Option<AnyValue>) -> bool {
        self.as_typed(value, |value| self.cancel(key, value))
    }

    fn spin_any_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<AnyValue>,
        budget: &mut SpinBudget,
    ) -> bool {
        self.as_typed(value, |value| self.spin_at_slot(direction, value, budget))
    }
}

impl dyn AnyChannel {
    /// This and the next wait as erased calls, so that their code is not made for each element type.
    #[inline(never)]
    fn send_waiting(
        &self,
        error: TryError,
        unsent: Option<AnyValue>,
        place: Place,
        wait: &Wait,
    ) -> Result<(), Refused<AnyValue>> {
        send_waiting(self, error, unsent, place, wait, |error, value| {
            Refused::new(self.explain(error, Direction::Send, wait), value)
        })
    }

    #[inline(never)]
    fn recv_waiting(&self, error: TryError, wait: &Wait) -> Result<AnyValue, ChannelError> {
        let outcome = match error {
            TryError::NotReady => recv_waiting(self, wait),
            TryError::Closed => Err(error),
        };
        outcome.map_err(|error| self.explain(error, Direction::Recv, wait))
    }

    /// Fails unless `value` is of the element type.
    #[inline]
    pub(crate) fn admit(&self, value: &AnyValue) -> Result<(), ChannelError> {
        match self.element_type().is_type_of(value) {
            true => Ok(()),
            false => Err(self.mismatch(value.type_name())),
        }
    }

    #[cold]
    pub(crate) fn mismatch(&self, used: Option<&'static str>) -> ChannelError {
        let label = self.notes().and_then(Notes::label);
        ChannelError::mismatch(self.element_type().name(), used, label)
    }
}

impl Endpoint for dyn AnyChannel {
    type Value = AnyValue;

    fn try_send(
        &self,
        value: &mut Option<AnyValue>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.try_send_any(value, place, turn)
    }

    fn send_some(&self, values: &mut VecDeque<AnyValue>) {
        // A value that found no room would be weighed again when it waits.
        while self.status().flavour != Flavour::Weighted
            && let mut next @ Some(_) = values.pop_front()
        {
            let _ = self.try_send_any(&mut next, &mut Place::default(), Turn::InOrder);
            if let Some(refused) = next {
                return values.push_front(refused);
            }
        }
    }

    fn force_send(&self, value: &mut Option<AnyValue>) -> Result<(), TryError> {
        self.force_send_any(value)
    }

    fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<AnyValue, TryError> {
        self.try_recv_any(key, turn)
    }

    fn try_recv_many(
        &self,
        values: &mut Vec<AnyValue>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.try_recv_any_many(values, limit, key, turn)
    }

    fn register(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Packet<AnyValue>>,
    ) -> Option<Instant> {
        self.register_any(direction, place, waiter, offer)
    }

    fn cancel(&self, key: WaitKey, value: &mut Option<AnyValue>) -> bool {
        self.cancel_any(key, value)
    }

    fn spin_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<AnyValue>,
        budget: &mut SpinBudget,
    ) -> bool {
        self.spin_any_at_slot(direction, value, budget)
    }
}

impl<T: 'static> ErasedValue<T> for SharedValue<AnyValue> {
    fn take(&self) -> Option<T> {
        self.replace(None).map(unwrap)
    }
}

impl<T: Send + 'static> Channel<T> {
    /// A value can be cloned if the channel's can, or if it could when it came as `own`.
    #[inline]
    fn origin(&self, own: Option<&'static Origin>) -> &'static Origin {
        let cloneable = Control::notes(self).and_then(|notes| notes.origin);
        cloneable.or(own).unwrap_or(Origin::of::<T>())
    }

    #[inline]
    fn wrap(&self, value: T, own: Option<&'static Origin>) -> AnyValue {
        AnyValue::with_origin(value, self.origin(own))
    }

    /// Lends `action` the value in `slot` as a `T`, and wraps whatever it leaves there.
    #[inline]
    fn as_typed<R>(
        &self,
        slot: &mut Option<AnyValue>,
        action: impl FnOnce(&mut Option<T>) -> R,
    ) -> R {
        let own = slot.as_ref().and_then(AnyValue::origin);
        let mut typed = slot.take().map(unwrap);
        let result = action(&mut typed);
        *slot = typed.map(|value| self.wrap(value, own));
        result
    }
}

fn unwrap<T: 'static>(value: AnyValue) -> T {
    value
        .downcast()
        .expect("the value was checked against the element type")
}
