//! The calls that move values, as a trait, so that the code above serves typed and erased channels
//! alike. Typed handles call them with no vtable.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Channel, Control, SharedValue, TryError};
use crate::queue::{SharedOffer, Slot, drop_all};
use crate::wait::{Place, Turn, WaitKey};

pub(crate) trait Endpoint: Control {
    type Value;

    /// Takes the value only if it succeeds. A caller that has registered is unregistered once the
    /// call is over.
    fn try_send(
        &self,
        value: &mut Option<Self::Value>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError>;

    /// Sends the first of `values`, for as long as that needs no waiting.
    fn send_some(&self, values: &mut VecDeque<Self::Value>);

    /// Fails only if closed. Leaves in `value` the one that there was no room for, if any.
    fn force_send(&self, value: &mut Option<Self::Value>) -> Result<(), TryError>;

    /// `key` is the caller's own, if it has registered, and is cleared once the call is over.
    fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<Self::Value, TryError>;

    /// Appends up to `limit` values, and at least one if it succeeds. `limit` is not zero.
    fn try_recv_many(
        &self,
        values: &mut Vec<Self::Value>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError>;

    /// Lends `value` to `action`, as a slot for this channel.
    fn lend(&self, value: &mut Option<Self::Value>, action: impl FnMut(&mut dyn Slot));

    /// A select's value, as an offer on this channel.
    fn shared_offer(&self, value: Arc<SharedValue<Self::Value>>) -> SharedOffer;
}

impl<T> Endpoint for Channel<T> {
    type Value = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_send(
        &self,
        value: &mut Option<T>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        if self.looks_full() && place.key.is_none() {
            return Err(TryError::NotReady);
        }
        self.try_send_from(self.slot(value), place, turn)
    }

    fn send_some(&self, values: &mut VecDeque<T>) {
        self.send_some_from(self.source(values));
    }

    fn force_send(&self, value: &mut Option<T>) -> Result<(), TryError> {
        let (mut oldest, mut others) = (None, Vec::new());
        self.force_send_from(
            self.slot(value),
            self.slot(&mut oldest),
            self.sink(&mut others),
        )?;
        if oldest.is_some() {
            *value = oldest;
        }
        if !others.is_empty() {
            let mut others = others.into_iter();
            drop_all(&mut || others.next().is_some());
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<T, TryError> {
        self.try_recv_value(key, turn)
    }

    fn try_recv_many(
        &self,
        values: &mut Vec<T>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        if self.status.is_rendezvous() {
            values.reserve(1);
            return self.try_recv(key, turn).map(|value| values.push(value));
        }
        self.try_recv_many_into(self.sink(values), limit, key, turn)
    }

    #[inline(always)]
    fn lend(&self, value: &mut Option<T>, mut action: impl FnMut(&mut dyn Slot)) {
        action(self.slot(value));
    }

    fn shared_offer(&self, value: Arc<SharedValue<T>>) -> SharedOffer {
        self.offer(value)
    }
}

/// Returns the value that there was no room for, if any. Fails, with `value`, if closed.
pub(crate) fn force_send<E: Endpoint + ?Sized>(
    channel: &E,
    value: E::Value,
) -> Result<Option<E::Value>, E::Value> {
    let mut slot = Some(value);
    match (channel.force_send(&mut slot), slot) {
        (Err(_), Some(value)) => Err(value),
        (_, evicted) => Ok(evicted),
    }
}
