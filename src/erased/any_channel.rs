//! A channel of any element type, which wraps and unwraps values as they pass.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use super::{AnyValue, ElementType};
use crate::channel::{
    Channel, Endpoint, Flavour, Notes, RawChannel, SharedValue, TryError, View, raw_channel,
};
use crate::error::{ChannelError, Refused};
use crate::queue::{SharedOffer, Slot};
use crate::value::Origin;
use crate::wait::{Direction, Place, Turn, Wait, WaitKey};

/// The calls of [`Channel`] and of [`Endpoint`], for values of any type. Only `send_any` checks the
/// type of what it sends: for the others, the element type must have admitted it.
pub(crate) trait AnyChannel: View + Send + Sync + 'static {
    fn element_type(&self) -> ElementType;
    /// A new channel of the same type, capacity and weighing, and preallocated if this one is.
    #[cfg(feature = "exec")]
    fn reopen(&self) -> super::ChannelHolder;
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
    fn lend_any(&self, value: &mut Option<AnyValue>, action: &mut dyn FnMut(&mut dyn Slot));
    fn shared_offer_any(&self, value: Arc<SharedValue<AnyValue>>) -> SharedOffer;
}

impl<T: Send + 'static> AnyChannel for Channel<T> {
    fn element_type(&self) -> ElementType {
        ElementType::with_origin::<T>(self.origin(None))
    }

    #[cfg(feature = "exec")]
    fn reopen(&self) -> super::ChannelHolder {
        let holder = super::ChannelHolder::open(self.limit(), self.weigh_fn(), self.origin(None));
        if self.is_preallocated() {
            // Without the memory for all of it, the channel grows as any other does.
            let _ = holder.control().map(|channel| channel.preallocate());
        }
        holder
    }

    fn send_any(&self, value: AnyValue, wait: &Wait) -> Result<(), Refused<AnyValue>> {
        let (erased, origin): (&dyn AnyChannel, _) = (self, value.origin());
        match value.downcast() {
            Ok(value) => self.send(value, wait, |error, value| {
                let error = self.explain(error, Direction::Send, wait);
                Refused::new(error, self.wrap(value, origin))
            }),
            Err(value) => Err(Refused::new(erased.mismatch(value.type_name()), value)),
        }
    }

    fn recv_any(&self, wait: &Wait) -> Result<AnyValue, ChannelError> {
        match self.recv(wait) {
            Ok(value) => Ok(self.wrap(value, None)),
            Err(error) => Err(self.explain(error, Direction::Recv, wait)),
        }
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

    fn lend_any(&self, value: &mut Option<AnyValue>, action: &mut dyn FnMut(&mut dyn Slot)) {
        self.as_typed(value, |value| self.lend(value, action));
    }

    fn shared_offer_any(&self, value: Arc<SharedValue<AnyValue>>) -> SharedOffer {
        self.offer_from(move || value.replace(None).map(unwrap))
    }
}

impl Deref for dyn AnyChannel {
    type Target = RawChannel;

    #[inline(always)]
    fn deref(&self) -> &RawChannel {
        raw_channel(self)
    }
}

impl dyn AnyChannel {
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
        if self.status().flavour == Flavour::Weighted {
            return;
        }
        while let mut next @ Some(_) = values.pop_front() {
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

    fn lend(&self, value: &mut Option<AnyValue>, mut action: impl FnMut(&mut dyn Slot)) {
        self.lend_any(value, &mut action);
    }

    fn shared_offer(&self, value: Arc<SharedValue<AnyValue>>) -> SharedOffer {
        self.shared_offer_any(value)
    }
}

impl<T: Send + 'static> Channel<T> {
    /// A value can be cloned if the channel's can, or if it could when it came as `own`.
    #[inline]
    fn origin(&self, own: Option<&'static Origin>) -> &'static Origin {
        let cloneable = self.notes().and_then(|notes| notes.origin);
        cloneable.or(own).unwrap_or(Origin::of::<T>())
    }

    #[inline]
    fn wrap(&self, value: T, own: Option<&'static Origin>) -> AnyValue {
        AnyValue::with_origin(value, self.origin(own))
    }

    /// Lends `action` the value in `slot` as a `T`, and wraps whatever it leaves there, even if it
    /// panics.
    #[inline]
    fn as_typed<R>(
        &self,
        slot: &mut Option<AnyValue>,
        action: impl FnOnce(&mut Option<T>) -> R,
    ) -> R {
        let own = slot.as_ref().and_then(AnyValue::origin);
        action(&mut scopeguard::guard(slot.take().map(unwrap), |left| {
            *slot = left.map(|value| self.wrap(value, own));
        }))
    }
}

fn unwrap<T: 'static>(value: AnyValue) -> T {
    value
        .downcast()
        .expect("the value was checked against the element type")
}
