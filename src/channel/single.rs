//! Sending and receiving one value.

use std::hint::cold_path;
use std::ops::Deref;
use std::task::{Context, Poll, ready};

use super::{Call, Channel, Endpoint, Incoming, Kind, Outgoing};
use crate::flavour::{Detour, Miss};
use crate::wait::{Operation, Polled, Wait, block_on, wait_out};

impl<T> Channel<T> {
    /// `refuse` makes the error, from the reason and the value. `wait` is a reference so that a
    /// constant one costs the fast path no store.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn send<E>(
        &self,
        value: T,
        wait: &Wait,
        refuse: impl FnOnce(Miss, T) -> E,
    ) -> Result<(), E> {
        if let Ok(mut inlet) = self.inlet() {
            inlet.push(value);
            return Ok(());
        }
        cold_path();
        self.send_slowly(value, wait, refuse)
    }

    /// `explain` makes the error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn recv<E>(&self, wait: &Wait, explain: impl FnOnce(Miss) -> E) -> Result<T, E> {
        if let Ok(mut outlet) = self.outlet() {
            return Ok(outlet.pop());
        }
        cold_path();
        self.recv_slowly(wait, explain)
    }

    #[inline(never)]
    fn send_slowly<E>(
        &self,
        value: T,
        wait: &Wait,
        refuse: impl FnOnce(Miss, T) -> E,
    ) -> Result<(), E> {
        let mut unsent = Some(value);
        if let Some(buffered) = self.buffered()
            && buffered.push(&mut unsent, wait.may_block()).is_ok()
        {
            return Ok(());
        }
        let mut call = Call::new(self, Outgoing(&mut unsent));
        self.complete(&mut call, *wait);
        match (call.outcome(), unsent) {
            (Err(miss), Some(value)) => Err(refuse(miss, value)),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn recv_slowly<E>(&self, wait: &Wait, explain: impl FnOnce(Miss) -> E) -> Result<T, E> {
        if let Some(buffered) = self.buffered()
            && let Ok(value) = buffered.pop(wait.may_block())
        {
            return Ok(value);
        }
        let mut call = Call::new(self, Incoming(None));
        self.complete(&mut call, *wait);
        call.received().map_err(explain)
    }

    #[inline(never)]
    fn complete(&self, call: &mut impl Operation, wait: Wait) -> bool {
        match &self.kind {
            Kind::Buffered(_) => wait_out(call, wait),
            // Going to the desk is an attempt in itself.
            Kind::Unbuffered(_) if wait.may_block() => wait_out(call, wait),
            _ => block_on(call, wait),
        }
    }
}

/// Returns the value that there was no room for, if any. Fails, with `value`, if closed.
pub(crate) fn force_send<E: Endpoint + ?Sized>(
    channel: &E,
    value: E::Value,
) -> Result<Option<E::Value>, E::Value> {
    let mut slot = Some(value);
    match (channel.port().force(&mut slot), slot) {
        (Err(_), Some(value)) => Err(value),
        (_, evicted) => Ok(evicted),
    }
}

/// The state of an async send.
pub(crate) struct Sending<H: Deref<Target: Endpoint>>(
    Polled<Call<H, Outgoing<Option<ValueOf<H>>>>>,
);

/// The state of an async receive.
pub(crate) struct Receiving<H: Deref<Target: Endpoint>>(Polled<Call<H, Incoming<ValueOf<H>>>>);

type ValueOf<H> = <<H as Deref>::Target as Endpoint>::Value;

impl<H: Deref<Target: Endpoint>> Sending<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, value: ValueOf<H>) -> Self {
        Self(Polled::new(Call::new(channel, Outgoing(Some(value)))))
    }

    #[inline]
    pub(crate) fn channel(&self) -> &H::Target {
        &self.0.operation.channel
    }

    /// Fails, with the value, if the channel is closed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), ValueOf<H>>> {
        let mut detour = Detour::Slower;
        if self.0.is_fresh() {
            let call = &mut self.0.operation;
            match call.channel.inlet() {
                Ok(mut inlet) => {
                    if let Some(value) = call.cargo.0.take() {
                        inlet.push(value);
                    }
                    return Poll::Ready(Ok(()));
                }
                Err(reason) => detour = reason,
            }
        }
        cold_path();
        self.poll_slowly(cx, detour)
    }

    #[inline(never)]
    fn poll_slowly(
        &mut self,
        cx: &mut Context<'_>,
        detour: Detour,
    ) -> Poll<Result<(), ValueOf<H>>> {
        // Polled after it finished. With no value it must not wait, or it would take another's turn.
        if self.0.is_fresh() && self.0.operation.cargo.0.is_none() {
            assert!(
                self.0.operation.outcome() != Err(Miss::Closed),
                "polled after it failed"
            );
            return Poll::Ready(Ok(()));
        }
        ready!(self.0.resume(cx, detour == Detour::NotReady, None));
        Poll::Ready(self.0.operation.cargo.0.take().map_or(Ok(()), Err))
    }

    /// The value, unless it has been delivered.
    pub(crate) fn cancel(&mut self) -> Option<ValueOf<H>> {
        self.0.cancel();
        self.0.operation.cargo.0.take()
    }

    /// For a sink; see [`Polled::abandonable`].
    #[cfg(feature = "futures")]
    pub(crate) fn abandonable(self) -> Self {
        Self(self.0.abandonable())
    }
}

impl<H: Deref<Target: Endpoint>> Receiving<H> {
    #[inline(always)]
    pub(crate) fn new(channel: H) -> Self {
        Self(Polled::new(Call::new(channel, Incoming(None))))
    }

    /// May be polled again for the next value. `closed` makes the error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll<E>(
        &mut self,
        cx: &mut Context<'_>,
        closed: impl FnOnce(&H::Target) -> E,
    ) -> Poll<Result<ValueOf<H>, E>> {
        ready!(self.0.poll_fairness(cx));
        let mut detour = Detour::Slower;
        if self.0.is_fresh() {
            match self.0.operation.channel.outlet() {
                Ok(mut outlet) => return Poll::Ready(Ok(outlet.pop())),
                Err(reason) => detour = reason,
            }
        }
        cold_path();
        self.poll_slowly(cx, detour, closed)
    }

    #[inline(never)]
    fn poll_slowly<E>(
        &mut self,
        cx: &mut Context<'_>,
        detour: Detour,
        closed: impl FnOnce(&H::Target) -> E,
    ) -> Poll<Result<ValueOf<H>, E>> {
        ready!(self.0.resume(cx, detour == Detour::NotReady, None));
        let call = &mut self.0.operation;
        Poll::Ready(call.cargo.0.take().ok_or_else(|| closed(&call.channel)))
    }

    /// For a stream; see [`Polled::abandonable`].
    #[cfg(feature = "futures")]
    pub(crate) fn abandonable(self) -> Self {
        Self(self.0.abandonable())
    }
}
