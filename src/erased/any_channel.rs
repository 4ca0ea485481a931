//! A channel of any element type, which wraps and unwraps values as they pass.

use std::any::Any;

use super::cast::Erasing;
use super::{AnyValue, ElementType};
use crate::channel::{Channel, Control, Endpoint};
use crate::error::{ChannelError, Refused};
use crate::flavour::{Enrolment, ErasedValue, Miss, Parcel, Port, SharedValue, Withdrawn};
use crate::sync::Patience;
use crate::wait::{Direction, Ticket, Wait, Waiter};

pub(crate) trait AnyChannel: Control + Any + Send + Sync {
    fn element_type(&self) -> ElementType;

    /// Values sent through it must have been admitted by the element type.
    fn any_port(&self) -> &dyn Port<Value = AnyValue>;

    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>>;

    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError>;
}

impl<T: Send + 'static> AnyChannel for Channel<T> {
    fn element_type(&self) -> ElementType {
        ElementType::of::<T>()
    }

    fn any_port(&self) -> &dyn Port<Value = AnyValue> {
        Erasing::from_ref(self)
    }

    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>> {
        match value.downcast() {
            Ok(value) => self.send(value, wait, |miss, value| {
                Refused::new(
                    self.explain(miss, Direction::Send, wait),
                    AnyValue::new(value),
                )
            }),
            Err(value) => {
                let error = ChannelError::mismatch(self.element_type().name(), value.type_name());
                Err(Refused::new(error, value))
            }
        }
    }

    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError> {
        self.recv(wait, move |miss| self.explain(miss, Direction::Recv, wait))
            .map(AnyValue::new)
    }
}

impl Endpoint for dyn AnyChannel {
    type Value = AnyValue;

    fn port(&self) -> &dyn Port<Value = AnyValue> {
        self.any_port()
    }
}

fn unwrap<T: 'static>(value: AnyValue) -> T {
    value
        .downcast()
        .expect("the value was checked against the element type")
}

impl<T: Send + 'static> Erasing<T> {
    /// Lends `action` the value in `slot` as a `T`, and wraps whatever it leaves there.
    #[inline]
    fn convert<R>(
        &self,
        slot: &mut Option<AnyValue>,
        action: impl FnOnce(&Channel<T>, &mut Option<T>) -> R,
    ) -> R {
        let mut typed = slot.take().map(unwrap);
        let result = action(&self.0, &mut typed);
        *slot = typed.map(AnyValue::new);
        result
    }
}

impl<T: Send + 'static> Port for Erasing<T> {
    type Value = AnyValue;

    fn give(&self, value: &mut Option<AnyValue>) -> Result<(), Miss> {
        self.convert(value, Channel::give)
    }

    fn force(&self, value: &mut Option<AnyValue>) -> Result<(), Miss> {
        self.convert(value, |channel, value| channel.port().force(value))
    }

    fn take(&self, value: &mut Option<AnyValue>) -> Result<(), Miss> {
        self.convert(value, Channel::take)
    }

    fn take_many(&self, values: &mut Vec<AnyValue>, limit: usize) -> Result<(), Miss> {
        let mut typed = Vec::new();
        self.0.port().take_many(&mut typed, limit)?;
        values.extend(typed.into_iter().map(AnyValue::new));
        Ok(())
    }

    fn meet(
        &self,
        direction: Direction,
        value: &mut Option<AnyValue>,
        patience: &mut Patience,
    ) -> Result<(), Miss> {
        self.convert(value, |channel, value| {
            channel.port().meet(direction, value, patience)
        })
    }

    fn enlist_sender(&self, parcel: Parcel<'_, AnyValue>, waiter: Waiter) -> Enrolment {
        let enlist = |parcel: Parcel<'_, T>| self.0.port().enlist_sender(parcel, waiter);
        match parcel {
            Parcel::Own(value) if self.0.is_rendezvous() => {
                self.convert(value, |_, value| enlist(Parcel::Own(value)))
            }
            Parcel::Own(_) => enlist(Parcel::Own(&mut None)),
            Parcel::Shared(shared) => enlist(Parcel::Erased(shared.clone())),
            Parcel::Erased(_) => unreachable!("a channel is erased only once"),
        }
    }

    fn withdraw_sender(&self, ticket: Ticket, value: &mut Option<AnyValue>) -> Withdrawn {
        let mut returned = None;
        let withdrawn = self.0.port().withdraw_sender(ticket, &mut returned);
        if let Some(returned) = returned {
            *value = Some(AnyValue::new(returned));
        }
        withdrawn
    }

    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment {
        self.0.port().enlist_receiver(waiter)
    }

    fn withdraw_receiver(&self, ticket: Ticket, value: &mut Option<AnyValue>) -> Withdrawn {
        self.convert(value, |channel, value| {
            channel.port().withdraw_receiver(ticket, value)
        })
    }
}

impl<T: 'static> ErasedValue<T> for SharedValue<AnyValue> {
    fn take(&self) -> Option<T> {
        self.lock().take().map(unwrap)
    }
}
