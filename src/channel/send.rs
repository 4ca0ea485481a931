//! Sending, from the caller's value to the buffer.

use std::collections::VecDeque;

use super::buffer::Buffer;
use super::{Channel, Locked, SendCall, State, TryError};
use crate::queue::Inline;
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
        match self.send_locked(state, &mut unsent, &mut None, wait.paced_turn()) {
            Ok(()) => Ok(()),
            Err(error) => self.send_waiting(error, unsent, wait, refuse),
        }
    }

    #[inline(never)]
    fn send_waiting<E>(
        &self,
        error: TryError,
        mut unsent: Option<T>,
        wait: &Wait,
        refuse: impl FnOnce(TryError, T) -> E,
    ) -> Result<(), E> {
        let mut call = SendCall::new(self, &mut unsent);
        let _ = call.conclude(Err(error)) || block_on(&mut call, *wait);
        match (call.outcome(), unsent) {
            (Err(error), Some(value)) => Err(refuse(error, value)),
            _ => Ok(()),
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
            producer.allow_none();
        }
        self.send_locked(state, value, key, turn)
    }

    /// The usual case without an allowance: a few values, among tasks that keep their turns.
    #[inline(never)]
    fn send_locked<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let State {
            buffer, waiters, ..
        } = &mut *state;
        if let Buffer::Inline(inline) = buffer
            && self.status.is_open_buffer()
            && waiters.are_plain()
        {
            let room = self.status.capacity().saturating_sub(inline.len());
            if room == 0 {
                return Err(TryError::NotReady);
            } else if inline.len() < Inline::<T>::SLOTS
                && waiters.is_plain_turn(Send, *key, room)
                && let Some(value) = value.take()
            {
                inline.push(value);
                self.counts.pushed.add(1);
                self.unlock_and_wake_next(state, key, Send, true);
                return Ok(());
            }
        }
        self.send_in_general(state, value, key, turn)
    }

    #[inline(never)]
    fn send_in_general<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        mut turn: Turn,
    ) -> Result<(), TryError> {
        let room = loop {
            if key.is_some_and(|key| state.waiters.is_done(key)) {
                self.unregister(state, key, value);
                return Ok(());
            } else if !self.status.is_open_buffer() {
                return self.send_without_buffer(state, value, key, turn);
            } else if let Some(duration) = state.buffer.pause().filter(|_| turn == Turn::Paced) {
                drop(state);
                pause(duration);
                turn = Turn::InOrder;
            } else {
                let room = self.room(&mut state);
                if room == 0 || state.buffer.vacant() > 0 {
                    break room;
                }
                self.grow(state);
            }
            state = self.lock();
        };
        let is_plain = state.waiters.is_plain_turn(Send, *key, room);
        if !is_plain {
            if room == 0 || state.waiters.share(Send, *key, turn, room) == 0 {
                return Err(TryError::NotReady);
            }
            state.waiters.announce(Recv);
        }
        if let Some(value) = value.take() {
            state.buffer.push(value, &self.counts);
        }
        self.grant_allowance(&mut state, room - 1);
        if is_plain {
            self.unlock_and_wake_next(state, key, Send, true);
        } else {
            self.unregister_and_serve(state, key);
        }
        Ok(())
    }

    #[inline(never)]
    fn send_without_buffer(
        &self,
        state: Locked<'_, T>,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        if self.status.refuses_sends() {
            self.unregister(state, key, value);
            Err(TryError::Closed)
        } else if key.is_some() {
            // Its value is on offer.
            Err(TryError::NotReady)
        } else {
            self.send_to_receiver(state, value, turn)
        }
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
    #[inline(always)]
    fn room(&self, state: &mut Locked<'_, T>) -> usize {
        let room = self.status.capacity().saturating_sub(state.buffer.len());
        if let Buffer::Queue(producer) = &mut state.buffer {
            producer.pace.learn(room);
        }
        room
    }

    /// Lets later sends fill the `room` that nobody waits for, unless they have a receiver to wake.
    #[inline(always)]
    fn grant_allowance(&self, state: &mut Locked<'_, T>, room: usize) {
        let state = &mut **state;
        if let Buffer::Queue(producer) = &mut state.buffer {
            let surplus = room.saturating_sub(state.waiters.queued(Send));
            let must_wake = state.waiters.has_sleepers(Recv);
            producer.allow(if must_wake { 0 } else { surplus });
        }
    }
}
