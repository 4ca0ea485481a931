//! Sending, from the caller's value to the buffer.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use super::buffer::Buffer;
use super::{Channel, Endpoint, Locked, SendCall, State, TryError};
use crate::queue::Producer;
use crate::sync::pause;
use crate::sync::tuning::BATCH_BYTES;
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Place, Turn, Wait, block_on};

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
        if self.starts_at_slot(Send, wait) {
            return send_waiting(
                self,
                TryError::NotReady,
                Some(value),
                Place::default(),
                wait,
                refuse,
            );
        }
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer() {
            producer.push(value);
            return Ok(());
        }
        let (mut unsent, mut place) = (Some(value), Place::default());
        match self.send_locked(state, &mut unsent, &mut place, wait.paced_turn()) {
            Ok(()) => Ok(()),
            Err(error) => send_waiting(self, error, unsent, place, wait, refuse),
        }
    }

    /// Takes the value only if it succeeds. A caller that has registered is unregistered once the
    /// call is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_send(
        &self,
        value: &mut Option<T>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer() {
            if place.key.is_none() {
                value.take().into_iter().for_each(|it| producer.push(it));
                return Ok(());
            }
            producer.allow_none();
        }
        self.send_locked(state, value, place, turn)
    }

    /// The usual case without an allowance: the caller's turn has come, and all waiters are plain.
    #[inline(never)]
    fn send_locked<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        place: &mut Place,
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
            let (room, vacant) = state.buffer.room(self.status.unreserved());
            if room == 0 {
                return Err(TryError::NotReady);
            } else if vacant > 0 && state.waiters.is_plain_turn(Send, place.key, room) {
                if let Some(value) = value.take() {
                    state.buffer.push(value, &self.counts);
                }
                state.grant_run(room - 1);
                self.unlock_and_wake_next(state, &mut place.key, Send, true);
                return Ok(());
            }
        } else if let Some(weights) = self.weights() {
            return self.send_by_weight(state, weights, value, place, turn);
        }
        self.send_in_general(state, value, place, turn)
    }

    #[inline(never)]
    pub(super) fn send_in_general<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        value: &mut Option<T>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        let weights = self.weights();
        let room = loop {
            if place.key.is_some_and(|key| state.waiters.is_done(key)) {
                self.unregister(state, &mut place.key, value);
                place.weight = 0;
                return Ok(());
            } else if self.status.refuses_sends() {
                self.unregister(state, &mut place.key, value);
                return Err(self.closed(Send));
            } else if self.status.is_rendezvous() {
                // A sender that has registered has left its value on offer.
                return match place.key {
                    Some(_) => Err(TryError::NotReady),
                    None => self.send_to_receiver(state, value, turn),
                };
            }
            let capacity = self.status.unreserved();
            let room = match weights {
                None => capacity.saturating_sub(state.buffer.len()),
                Some(weights) => weights.slots_for(place.weight, &state.waiters, capacity),
            };
            if room == 0 || self.has_storage(&mut state) {
                break room;
            }
            self.grow(state);
            state = self.lock();
        };
        if state.waiters.share(Send, place.key, turn, room) == 0 {
            return Err(TryError::NotReady);
        }
        if let Some(value) = value.take() {
            self.push_weighed(&mut state, value, mem::take(&mut place.weight));
        }
        if weights.is_none() {
            state.grant_run(room - 1);
        }
        self.unregister_and_serve(state, &mut place.key);
        Ok(())
    }

    #[inline(never)]
    fn pause<'a>(&'a self, state: Locked<'a, T>, duration: Duration) -> Locked<'a, T> {
        drop(state);
        pause(duration);
        self.lock()
    }

    /// Sends the first of `values`, for as long as there is room that is not set aside for a waiter.
    pub(super) fn send_some(&self, values: &mut VecDeque<T>) {
        loop {
            let (mut state, before) = (self.state.lock(), values.len());
            if let Some(producer) = state.buffer.allowed_producer() {
                producer.push_many(values);
                drop(state);
            } else {
                let (room, vacant) = state.buffer.room(self.status.unreserved());
                let share = room.saturating_sub(state.waiters.queued(Send));
                if share == 0 || !self.status.is_open_buffer() {
                    return;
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
                self.pause_batch();
            }
        }
    }

    /// Fails only if closed. Leaves in `value` the one that there was no room for, if any.
    pub(super) fn force_send(&self, value: &mut Option<T>) -> Result<(), TryError> {
        if let Some(weights) = self.weights() {
            return self.force_send_by_weight(value, weights);
        }
        loop {
            let mut state = self.lock();
            // What the slot of an unbuffered channel holds belongs to the seated threads.
            let len = if self.status.is_rendezvous() {
                0
            } else {
                state.buffer.len()
            };
            let capacity = self.status.unreserved();
            if len < capacity || len == 0 || self.status.refuses_sends() {
                match self.send_in_general(state, value, &mut Place::default(), Turn::Overtake) {
                    // There is neither room nor a value to evict.
                    Err(TryError::NotReady) if capacity == 0 => return Ok(()),
                    Err(TryError::NotReady) => continue,
                    outcome => return outcome,
                }
            }
            // The oldest value is in an earlier ring, so evicting it frees no slot for the newest.
            if state.buffer.vacant() == 0 && len > state.buffer.slots() {
                self.grow(state);
            } else if let Some(oldest) = self.evict(&mut state, capacity) {
                state.buffer.len();
                if let Some(newest) = value.replace(oldest) {
                    self.push_weighed(&mut state, newest, 0);
                }
                self.unlock(state);
                self.free_spent_rings();
                return Ok(());
            }
        }
    }

    /// Discards the oldest value, unless a receiver has just left fewer than `least`.
    pub(super) fn evict(&self, state: &mut State<T>, least: usize) -> Option<T> {
        let oldest = (state.buffer).pop(&self.counts, |len| usize::from(len >= least.max(1)))?;
        self.status.discarded.add(1);
        self.pop_weights(1);
        Some(oldest)
    }
}

/// The rest of a thread's send, whose first attempt ended with `error`.
#[inline(never)]
pub(crate) fn send_waiting<C: Endpoint + ?Sized, E>(
    channel: &C,
    error: TryError,
    mut unsent: Option<C::Value>,
    place: Place,
    wait: &Wait,
    refuse: impl FnOnce(TryError, C::Value) -> E,
) -> Result<(), E> {
    let mut call = SendCall::new(channel, &mut unsent);
    call.place = place;
    let _ = call.conclude(Err(error)) || block_on(&mut call, *wait);
    match (call.outcome(), unsent) {
        (Err(error), Some(value)) => Err(refuse(error, value)),
        _ => Ok(()),
    }
}

impl<T> State<T> {
    /// As `grant_allowance`, for sends that come one by one.
    #[inline(always)]
    fn grant_run(&mut self, room: usize) {
        if let Some(producer) = self.grant_allowance(room) {
            producer.warm_up();
        }
    }

    /// Lets later sends fill the `room` that nobody waits for, unless they have a receiver to wake.
    #[inline(always)]
    pub(super) fn grant_allowance(&mut self, room: usize) -> Option<&mut Producer<T>> {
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
