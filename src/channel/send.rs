//! Sending, from the caller's value to the buffer.

use std::mem;
use std::time::Duration;

use super::buffer::Buffer;
use super::{Channel, Locked, RawChannel, State, TryError};
use crate::queue::{Sink, Slot, Source};
use crate::sync::pause;
use crate::sync::tuning::BATCH_BYTES;
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Place, Turn, Wait};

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
        let mut state = (!self.starts_at_slot(Send, wait)).then(|| self.state.lock());
        if let Some(producer) = state.as_mut().and_then(|it| it.buffer.allowed_producer()) {
            producer.push(self.slot(&mut Some(value)));
            return Ok(());
        }
        let mut unsent = Some(value);
        let outcome = self.send_or_wait(state, self.slot(&mut unsent), wait);
        match (outcome, unsent) {
            (Err(error), Some(value)) => Err(refuse(error, value)),
            _ => Ok(()),
        }
    }
}

impl RawChannel {
    /// A thread's send that has no allowance. `state` is `None` if it starts at the slot.
    fn send_or_wait(
        &self,
        state: Option<Locked<'_>>,
        value: &mut dyn Slot,
        wait: &Wait,
    ) -> Result<(), TryError> {
        let mut place = Place::default();
        let first =
            state.map(|state| self.send_locked(state, value, &mut place, wait.paced_turn()));
        self.finish_call(
            first.unwrap_or(Err(TryError::NotReady)),
            Send,
            value,
            place,
            wait,
        )
    }

    /// Takes the value only if it succeeds. A caller that has registered is unregistered once the
    /// call is over.
    #[inline(always)]
    pub(super) fn try_send_from(
        &self,
        value: &mut (impl Slot + ?Sized),
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut state = self.state.lock();
        if let Some(producer) = state.buffer.allowed_producer() {
            if place.key.is_none() {
                producer.push(value);
                return Ok(());
            }
            producer.allow_none();
        }
        self.send_locked(state, value.as_dyn(), place, turn)
    }

    /// True only if an open, inline buffer was full just now, which spares a send the lock. For a
    /// queue, that would not be worth a look at its other end.
    #[inline(always)]
    pub(super) fn looks_full(&self) -> bool {
        let is_inline = || self.queue.get().is_none();
        // The counts leave out what passes through a queue, so there must be none afterwards either.
        is_inline()
            && self.counts.least_len() >= self.status.capacity()
            && self.status.is_open_buffer()
            && is_inline()
    }

    /// The usual case without an allowance: the caller's turn has come, and all waiters are plain.
    #[inline(never)]
    fn send_locked<'a>(
        &'a self,
        mut state: Locked<'a>,
        value: &mut dyn Slot,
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
                state.buffer.push(value, &self.counts);
                state.grant_allowance(room - 1);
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
        mut state: Locked<'a>,
        value: &mut dyn Slot,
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
        self.push_weighed(&mut state, value, mem::take(&mut place.weight));
        if weights.is_none() {
            state.grant_allowance(room - 1);
        }
        self.unregister_and_serve(state, &mut place.key);
        Ok(())
    }

    #[inline(never)]
    fn pause<'a>(&'a self, state: Locked<'a>, duration: Duration) -> Locked<'a> {
        drop(state);
        pause(duration);
        self.lock()
    }

    /// Sends the first of `values`, for as long as there is room that is not set aside for a waiter.
    pub(super) fn send_some_from(&self, values: &mut dyn Source) {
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
            if values.len() == 0 {
                return;
            } else if (before - values.len()) * self.value.size() >= BATCH_BYTES {
                self.pause_batch();
            }
        }
    }

    /// Fails only if closed. Leaves `value` where it is if there is neither room nor a value to evict.
    ///
    /// An evicted value goes to `oldest`, and any more go to `others`.
    pub(super) fn force_send_from(
        &self,
        value: &mut dyn Slot,
        oldest: &mut dyn Slot,
        others: &mut dyn Sink,
    ) -> Result<(), TryError> {
        if let Some(weights) = self.weights() {
            return self.force_send_by_weight(weights, value, oldest, others);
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
                    Err(TryError::NotReady) if capacity == 0 => return Ok(()),
                    Err(TryError::NotReady) => continue,
                    outcome => return outcome,
                }
            }
            // The oldest value is in an earlier ring, so evicting it frees no slot for the newest.
            if state.buffer.vacant() == 0 && len > state.buffer.slots() {
                self.grow(state);
            } else if self.evict(&mut state, oldest, capacity) {
                state.buffer.len();
                self.push_weighed(&mut state, value, 0);
                self.unlock(state);
                self.free_spent_rings();
                return Ok(());
            }
        }
    }

    /// Moves the oldest value to `sink`, unless a receiver has just left fewer than `least`.
    pub(super) fn evict(
        &self,
        state: &mut State,
        sink: &mut (impl Sink + ?Sized),
        least: usize,
    ) -> bool {
        let has_moved =
            (state.buffer).pop(sink, &self.counts, |len| usize::from(len >= least.max(1)));
        self.status.discarded.add(has_moved.into());
        self.pop_weights(has_moved.into());
        has_moved
    }
}

impl State {
    /// Lets later sends fill the `room` that nobody waits for, unless they have a receiver to wake.
    #[inline(always)]
    pub(super) fn grant_allowance(&mut self, room: usize) {
        if let Buffer::Queue(producer) = &mut self.buffer {
            producer.allow(match self.waiters.has_sleepers(Recv) {
                true => 0,
                false => room.saturating_sub(self.waiters.queued(Send)),
            });
        }
    }
}
