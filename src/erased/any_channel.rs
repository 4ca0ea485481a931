//! A channel of any element type, which wraps and unwraps values as they pass.

use std::any::Any;
use std::collections::VecDeque;
use std::time::Instant;

use super::{AnyValue, ElementType};
use crate::channel::{Channel, Control, Endpoint, ErasedValue, Packet, SharedValue, TryError};
use crate::error::{ChannelError, Refused};
use crate::sync::SpinBudget;
use crate::wait::{Direction, Turn, Wait, WaitKey, Waiter};

/// The calls of [`Channel`] and of [`Endpoint`], for values of any type. Only `send_any` checks the
/// type of what it sends: for the others, the element type must have admitted it.
pub(crate) trait AnyChannel: Control + Any + Send + Sync {
    fn element_type(&self) -> ElementType;
    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>>;
    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError>;

    fn try_send_any(
        &self,
        value: &mut Option<AnyValue>,
        key: &mut Option<WaitKey>,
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
        key: &mut Option<WaitKey>,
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
        ElementType::of::<T>()
    }

    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>> {
        match value.downcast() {
            Ok(value) => self.send(value, wait, |error, value| {
                let error = self.explain(error, Direction::Send, wait);
                Refused::new(error, AnyValue::new(value))
            }),
            Err(value) => {
                let error = ChannelError::mismatch(self.element_type().name(), value.type_name());
                Err(Refused::new(error, value))
            }
        }
    }

    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError> {
        (self.recv(wait).map(AnyValue::new))
            .map_err(|error| self.explain(error, Direction::Recv, wait))
    }

    fn try_send_any(
        &self,
        value: &mut Option<AnyValue>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        as_typed(value, |value| self.try_send(value, key, turn))
    }

    fn force_send_any(&self, value: &mut Option<AnyValue>) -> Result<(), TryError> {
        as_typed(value, |value| self.force_send(value))
    }

    fn try_recv_any(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<AnyValue, TryError> {
        self.try_recv(key, turn).map(AnyValue::new)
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
        values.extend(typed.into_iter().map(AnyValue::new));
        Ok(())
    }

    fn register_any(
        &self,
        direction: Direction,
        key: &mut Option<WaitKey>,
        waiter: Waiter<'_>,
        offer: Option<Packet<AnyValue>>,
    ) -> Option<Instant> {
        let offer = offer.map(|offer| match offer {
            Packet::Value(value) => Packet::Value(unwrap(value)),
            Packet::Shared(shared) => Packet::Erased(shared),
            Packet::Erased(_) => unreachable!("a channel is erased only once"),
        });
        self.register(direction, key, waiter, offer)
    }

    fn cancel_any(&self, key: WaitKey, value: &mut Option<AnyValue>) -> bool {
        as_typed(value, |value| self.cancel(key, value))
    }

    fn spin_any_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<AnyValue>,
        budget: &mut SpinBudget,
    ) -> bool {
        as_typed(value, |value| self.spin_at_slot(direction, value, budget))
    }
}

impl Endpoint for dyn AnyChannel {
    type Value = AnyValue;

    fn try_send(
        &self,
        value: &mut Option<AnyValue>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.try_send_any(value, key, turn)
    }

    fn send_some(&self, values: &mut VecDeque<AnyValue>) {
        while let mut next @ Some(_) = values.pop_front() {
            let _ = self.try_send_any(&mut next, &mut None, Turn::InOrder);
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
        key: &mut Option<WaitKey>,
        waiter: Waiter<'_>,
        offer: Option<Packet<AnyValue>>,
    ) -> Option<Instant> {
        self.register_any(direction, key, waiter, offer)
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

/// Lends `action` the value in `slot` as a `T`, and wraps whatever it leaves there.
#[inline]
fn as_typed<T: Send + 'static, R>(
    slot: &mut Option<AnyValue>,
    action: impl FnOnce(&mut Option<T>) -> R,
) -> R {
    let mut typed = slot.take().map(unwrap);
    let result = action(&mut typed);
    *slot = typed.map(AnyValue::new);
    result
}

fn unwrap<T: 'static>(value: AnyValue) -> T {
    value
        .downcast()
        .expect("the value was checked against the element type")
}
