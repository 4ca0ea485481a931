//! Sending, from the caller's value to the buffer.

use std::collections::VecDeque;
use std::time::Duration;

use super::buffer::Buffer;
use super::{Channel, Locked, SendCall, State, TryError};
use crate::queue::Producer;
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
        if self.status.is_rendezvous() && wait.may_block() {
            // Going to the slot is an attempt in itself.
            return self.send_waiting(TryError::NotReady, Some(value), wait, refuse);
        }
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

    /// The usual case without an allowance: the caller's turn has come, and all waiters are plain.
    #[inline(never)]
    fn send_locked<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        if let Some(duration) = state
            .buffer
            .pause()
            .filter(|_| self.status.may_pause(Send, turn))
        {
            state = self.pause(state, duration);
        }
        if self.status.is_open_buffer() && state.waiters.are_plain() {
            let (room, vacant) = state.buffer.room(self.status.capacity());
            if room == 0 {
                return Err(TryError::NotReady);
            } else if vacant > 0 && state.waiters.is_plain_turn(Send, *key, room) {
                self.push(&mut state, value, room);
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
        turn: Turn,
    ) -> Result<(), TryError> {
        let room = loop {
            if key.is_some_and(|key| state.waiters.is_done(key)) {
                self.unregister(state, key, value);
                return Ok(());
            } else if !self.status.is_open_buffer() {
                return self.send_without_buffer(state, value, key, turn);
            }
            match state.buffer.room(self.status.capacity()) {
                (1.., 0) => self.grow(state),
                (room, _) => break room,
            }
            state = self.lock();
        };
        if state.waiters.share(Send, *key, turn, room) == 0 {
            return Err(TryError::NotReady);
        }
        state.waiters.announce(Recv);
        self.push(&mut state, value, room);
        self.unregister_and_serve(state, key);
        Ok(())
    }

    /// Pushes, and lets later sends fill the rest of `room`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn push(&self, state: &mut State<T>, value: &mut Option<T>, room: usize) {
        if let Some(value) = value.take() {
            state.buffer.push(value, &self.counts);
        }
        if let Some(producer) = state.grant_allowance(room - 1) {
            producer.warm_up();
        }
    }

    #[inline(never)]
    fn pause<'a>(&'a self, state: Locked<'a, T>, duration: Duration) -> Locked<'a, T> {
        drop(state);
        pause(duration);
        self.lock()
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
                let (room, vacant) = state.buffer.room(self.status.capacity());
                let share = room.saturating_sub(state.waiters.queued(Send));
                if share == 0 || self.status.refuses_sends() {
                    return self.unlock(state);
                } else if vacant == 0 {
                    self.grow(state);
                    continue;
                }
                state.waiters.announce(Recv);
                state.buffer.push_many(values, share, &self.counts);
                state.grant_allowance(room - (before - values.len()));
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
                match self.send_in_general(state, value, &mut None, Turn::Overtake) {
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
}

impl<T> State<T> {
    /// Lets later sends fill the `room` that nobody waits for, unless they have a receiver to wake.
    #[inline(always)]
    fn grant_allowance(&mut self, room: usize) -> Option<&mut Producer<T>> {
        let Buffer::Queue(producer) = &mut self.buffer else {
            return None;
        };
        if self.waiters.has_sleepers(Recv) {
            producer.allow_none();
            return None;
        }
        producer.allow(room.saturating_sub(self.waiters.queued(Send)));
        Some(producer)
    }
}
