//! Sending, from the caller's value to the buffer.

use std::collections::VecDeque;

use super::buffer::Buffer;
use super::{Channel, Locked, SendCall, TryError};
use crate::sync::pause;
use crate::sync::tuning::{BATCH_BYTES, BATCH_PAUSE};
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Turn, Wait, WaitKey, block_on};

impl<T> Channel<T> {
    /// Sends on behalf of a thread. `refuse` makes the error, from the reason and the value.
    ///
    /// `wait` is a reference so that a constant one costs the fast path no store.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn send<E>(
        &self,
        value: T,
        wait: &Wait,
        refuse: impl FnOnce(TryError, T) -> E,
    ) -> Result<(), E> {
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer() {
            producer.push(value);
            return Ok(());
        }
        let mut unsent = Some(value);
        match (self.send_or_block(state, &mut unsent, wait), unsent) {
            (Err(error), Some(value)) => Err(refuse(error, value)),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn send_or_block<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        wait: &Wait,
    ) -> Result<(), TryError> {
        if let Buffer::Queue(producer) = &state.buffer
            && let Some(duration) = producer.pace.pause().filter(|_| wait.may_block())
        {
            drop(state);
            pause(duration);
            state = self.lock();
        }
        match self.send_locked(state, value, &mut None, wait.turn()) {
            Err(TryError::NotReady) => {
                let mut call = SendCall::new(self, value);
                block_on(&mut call, *wait);
                call.outcome()
            }
            outcome => outcome,
        }
    }

    /// Takes the value only if it succeeds. `key` is the caller's own, if it has registered, and is
    /// cleared once the call is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_send(
        &self,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer() {
            if key.is_none() {
                value.take().into_iter().for_each(|it| producer.push(it));
                return Ok(());
            }
            producer.allow(0);
        }
        self.send_locked(state, value, key, turn)
    }

    #[inline(never)]
    fn send_locked<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let room = loop {
            let is_done = key.is_some_and(|key| state.waiters.is_done(key));
            if is_done || self.status.refuses_sends() {
                self.unregister(state, key, value);
                return is_done.then_some(()).ok_or(TryError::Closed);
            } else if self.status.is_rendezvous() {
                return self.send_to_receiver(state, value, *key, turn);
            }
            let room = self.room(&mut state);
            if room == 0 || state.buffer.vacant() > 0 {
                break room;
            }
            self.grow(state);
            state = self.lock();
        };
        let may_send = state.waiters.share(Send, *key, turn, room) > 0;
        let Some(value) = value.take_if(|_| may_send) else {
            self.unlock(state);
            return Err(TryError::NotReady);
        };
        state.waiters.announce(Recv);
        state.buffer.push(value, &self.counts);
        let _entry = key.take().map(|key| state.waiters.remove(key));
        self.grant_allowance(&mut state, room - 1);
        self.unlock(state);
        Ok(())
    }

    /// Sends the first of `values`, for as long as there is room that is not set aside for a waiter.
    pub(super) fn send_some(&self, values: &mut VecDeque<T>) {
        loop {
            let (mut state, before) = (self.state.lock(), values.len());
            if let Some(producer) = state.buffer.allowed_producer() {
                producer.push_many(values);
                drop(state);
            } else {
                let room = self.room(&mut state);
                let share = room.saturating_sub(state.waiters.queued(Send));
                if share == 0 || self.status.refuses_sends() {
                    return self.unlock(state);
                } else if state.buffer.vacant() == 0 {
                    self.grow(state);
                    continue;
                }
                state.waiters.announce(Recv);
                state.buffer.push_many(values, share, &self.counts);
                self.grant_allowance(&mut state, room - (before - values.len()));
                self.unlock(state);
            }
            if values.is_empty() {
                return;
            } else if (before - values.len()) * size_of::<T>() >= BATCH_BYTES {
                pause(BATCH_PAUSE);
            }
        }
    }

    /// Fails only if closed. Leaves in `value` the one that there was no room for, if any.
    pub(super) fn force_send(&self, value: &mut Option<T>) -> Result<(), TryError> {
        loop {
            let mut state = self.lock();
            let (len, capacity) = (state.buffer.len(), self.status.capacity());
            if len < capacity || capacity == 0 || self.status.refuses_sends() {
                match self.send_locked(state, value, &mut None, Turn::Overtake) {
                    Err(TryError::NotReady) if capacity > 0 => continue,
                    Err(TryError::NotReady) => return Ok(()),
                    outcome => return outcome,
                }
            }
            // The oldest value is in an earlier ring, so evicting it frees no slot for the newest.
            if state.buffer.vacant() == 0 && len > state.buffer.slots() {
                self.grow(state);
                continue;
            }
            state.waiters.announce(Recv);
            let if_full = |len| usize::from(len >= capacity);
            let evicted = state.buffer.pop(&self.counts, if_full);
            self.status.discarded.add(evicted.is_some().into());
            state.buffer.len();
            if let Some(newest) = std::mem::replace(value, evicted) {
                state.buffer.push(newest, &self.counts);
            }
            self.unlock(state);
            self.free_spent_rings();
            return Ok(());
        }
    }

    /// Looks at how many more values the capacity leaves room for.
    #[inline]
    fn room(&self, state: &mut Locked<'_, T>) -> usize {
        let room = self.status.capacity().saturating_sub(state.buffer.len());
        if let Buffer::Queue(producer) = &mut state.buffer {
            producer.pace.learn(room);
        }
        room
    }

    /// Lets later sends fill the `room` that nobody waits for, unless they have a receiver to wake.
    #[inline]
    fn grant_allowance(&self, state: &mut Locked<'_, T>, room: usize) {
        let state = &mut **state;
        if let Buffer::Queue(producer) = &mut state.buffer {
            let surplus = room.saturating_sub(state.waiters.queued(Send));
            let must_wake = state.waiters.has_sleepers(Recv);
            producer.allow(if must_wake { 0 } else { surplus });
        }
    }
}
