//! Reserving a slot now, to fill it later.
//!
//! A reservation waits in the senders' queue and takes its turn as a send does. Until its slot is
//! filled or given back, the channel's capacity counts as one less.

use std::ops::Deref;

use super::call::wait_as;
use super::{Channel, Flavour, RawChannel, SendCall, TryError};
use crate::error::ChannelError;
use crate::queue::Slot;
use crate::wait::Direction::Send;
use crate::wait::{Kind, Turn, WaitKey};

impl RawChannel {
    #[inline]
    pub(crate) fn check_reservable(&self) -> Result<(), ChannelError> {
        Err(ChannelError::unsupported(match self.status.flavour {
            Flavour::Rendezvous => &"an unbuffered channel has no slot to reserve",
            Flavour::Weighted => {
                &"a channel bounded by weight cannot reserve room for a value that it has not weighed"
            }
            _ => return Ok(()),
        }))
    }

    #[inline]
    fn try_reserve(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<(), TryError> {
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer().filter(|_| key.is_none()) {
            producer.allow(producer.allowance() - 1);
            self.status.reserved.add(1);
            return Ok(());
        }
        let mut state = self.prepare(state);
        if self.status.refuses_sends() {
            self.unregister_and_serve(state, key);
            return Err(self.closed(Send));
        }
        let (room, _) = state.buffer.room(self.status.unreserved());
        let is_plain = state.waiters.is_plain_turn(Send, *key, room);
        if !is_plain && state.waiters.share(Send, *key, turn, room) == 0 {
            return Err(TryError::NotReady);
        }
        self.status.reserved.add(1);
        state.grant_allowance(room - 1);
        match is_plain {
            true => self.unlock_and_wake_next(state, key, Send, false),
            false => self.unregister_and_serve(state, key),
        }
        Ok(())
    }

    /// Fills a reserved slot. Leaves the value where it is if the channel has closed.
    fn fill_reserved(&self, value: &mut dyn Slot) {
        let mut state = self.state.lock();
        let producer = state.buffer.allowed_producer();
        if let Some(producer) = producer.filter(|it| it.vacant() > it.allowance()) {
            producer.allow(producer.allowance() + 1);
            producer.push(value);
            self.status.reserved.subtract(1);
            return;
        }
        let mut state = self.prepare(state);
        while !self.status.is_closed() && !self.has_storage(&mut state) {
            self.grow(state);
            state = self.lock();
        }
        self.status.reserved.subtract(1);
        if self.status.is_closed() {
            drop(state);
            self.closed(Send);
            return;
        }
        self.push_weighed(&mut state, value, 0);
        let (room, _) = state.buffer.room(self.status.unreserved());
        state.grant_allowance(room);
        match state.waiters.are_plain() {
            true => self.unlock_and_wake_next(state, &mut None, Send, true),
            false => self.serve_and_unlock(state),
        }
    }

    /// Gives a reserved slot back.
    pub(crate) fn unreserve(&self) {
        let state = self.lock();
        self.status.reserved.subtract(1);
        self.status.changes.add(1);
        self.unlock(state);
    }
}

impl<T> Channel<T> {
    /// Fills a reserved slot. Fails, with the value, if the channel has closed.
    #[inline]
    pub(crate) fn send_reserved(&self, value: T) -> Result<(), T> {
        let mut unsent = Some(value);
        self.fill_reserved(self.slot(&mut unsent));
        unsent.map_or(Ok(()), Err)
    }
}

/// Completes when a slot is reserved, which its owner must then fill or give back.
pub(crate) struct Reserving<H, T> {
    /// Holds the place in line, and never a value.
    pub(crate) call: SendCall<H, Option<T>>,
}

impl<T, H: Deref<Target = Channel<T>>> Reserving<H, T> {
    #[inline]
    pub(crate) fn new(channel: H) -> Self {
        let call = SendCall::new(channel, None);
        Self { call }
    }

    #[inline]
    fn attempt(&mut self, turn: Turn) -> bool {
        let call = &mut self.call;
        let outcome = call.channel.try_reserve(&mut call.place.key, turn);
        call.conclude(outcome)
    }

    /// There is no value for a partner to move.
    fn kind(&self, _: Kind) -> Kind {
        Kind::Notify
    }
}

wait_as!(call, impl[T, H: Deref<Target = Channel<T>>] Reserving<H, T>);
