//! Receiving, from the buffer to the caller.

use super::{Channel, Flavour, Locked, RawChannel, State, TryError};
use crate::queue::{Consumer, Sink, Slot};
use crate::sync::pause;
use crate::sync::tuning::BATCH_BYTES;
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Place, Turn, Wait, WaitKey};

impl<T> Channel<T> {
    /// Receives on behalf of a thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn recv(&self, wait: &Wait) -> Result<T, TryError> {
        if !wait.may_block() && self.is_idle_and_empty() {
            return Err(TryError::NotReady);
        }
        match self.consumer_for(None) {
            Some(consumer) if consumer.can_pop() => self.pop(consumer),
            consumer => self.received(|slot| self.recv_or_wait(consumer, slot, wait)),
        }
    }

    /// `key` is the caller's own, if it has registered, and is cleared once the call is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_recv_value(
        &self,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<T, TryError> {
        match self.consumer_for(*key) {
            Some(consumer) if consumer.can_pop() => self.pop(consumer),
            None if key.is_none() && self.looks_empty() => Err(TryError::NotReady),
            Some(consumer) => self.received(|slot| self.look_and_recv(consumer, slot, turn)),
            None => self.received(|slot| self.recv_locked(slot, key, turn)),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pop(&self, mut consumer: Consumer<'_>) -> Result<T, TryError> {
        let mut value = None;
        consumer.pop(self.slot(&mut value));
        value.ok_or(TryError::NotReady)
    }

    /// The value that `receive` puts in its slot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn received(
        &self,
        receive: impl FnOnce(&mut dyn Slot) -> Result<(), TryError>,
    ) -> Result<T, TryError> {
        let mut value = None;
        let outcome = receive(self.slot(&mut value));
        value.ok_or(outcome.err().unwrap_or(TryError::NotReady))
    }
}

impl RawChannel {
    /// A thread's receive that has no allowance.
    fn recv_or_wait(
        &self,
        consumer: Option<Consumer<'_>>,
        slot: &mut dyn Slot,
        wait: &Wait,
    ) -> Result<(), TryError> {
        let outcome = match consumer {
            Some(consumer) => self.look_and_recv(consumer, slot, wait.paced_turn()),
            None if self.starts_at_slot(Recv, wait) || self.looks_empty() => {
                Err(TryError::NotReady)
            }
            None => self.recv_locked(slot, &mut None, wait.paced_turn()),
        };
        self.finish_call(outcome, Recv, slot, Place::default(), wait)
    }

    /// As [`Channel::try_recv_value`], for a value of any type. That one is a copy, so that it
    /// can keep its value in registers.
    #[inline]
    pub(super) fn try_recv_into(
        &self,
        slot: &mut dyn Slot,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        match self.consumer_for(*key) {
            Some(mut consumer) if consumer.can_pop() => {
                consumer.pop(slot);
                Ok(())
            }
            None if key.is_none() && self.looks_empty() => Err(TryError::NotReady),
            Some(consumer) => self.look_and_recv(consumer, slot, turn),
            None => self.recv_locked(slot, key, turn),
        }
    }

    /// A caller that has registered must take the channel's lock, to unregister.
    #[inline(always)]
    fn consumer_for(&self, key: Option<WaitKey>) -> Option<Consumer<'_>> {
        Some(self.queue.get().filter(|_| key.is_none())?.consumer())
    }

    /// For a consumer whose allowance has run out.
    #[inline(never)]
    fn look_and_recv(
        &self,
        mut consumer: Consumer<'_>,
        slot: &mut dyn Slot,
        turn: Turn,
    ) -> Result<(), TryError> {
        // By weight there are no allowances, and so no runs to wait for.
        if self.status.flavour == Flavour::Weighted {
            drop(consumer);
            return self.recv_locked(slot, &mut None, turn);
        }
        if let Some(duration) = consumer
            .pace()
            .pause()
            .filter(|_| self.status.may_pause(Recv, turn))
        {
            consumer = consumer.unlocked(|| pause(duration));
        }
        let run = consumer.look(|len| self.allowance(len));
        consumer.pace().learn(run);
        if run == 0 {
            drop(consumer);
            return match self.looks_empty() {
                true => Err(TryError::NotReady),
                false => self.recv_locked(slot, &mut None, turn),
            };
        }
        consumer.pop(slot);
        drop(consumer);
        self.free_spent_rings();
        Ok(())
    }

    /// The usual case without an allowance: the caller's turn has come, and all waiters are plain.
    #[inline(never)]
    fn recv_locked(
        &self,
        slot: &mut dyn Slot,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut state = self.state.lock();
        if self.status.is_buffer() {
            let State {
                buffer, waiters, ..
            } = &mut *state;
            let mut frees_slot = false;
            let has_moved = buffer.pop(slot, &self.counts, |len| {
                // After a shrink there may be more values than the capacity.
                frees_slot = len <= self.status.unreserved();
                waiters.is_plain_turn(Recv, *key, len).into()
            });
            if has_moved {
                self.unlock_and_wake_next(state, key, Recv, frees_slot);
                self.free_spent_rings();
                return Ok(());
            }
        } else if let Some(weights) = self.weights() {
            return self.recv_by_weight(state, weights, slot, key, turn);
        }
        self.recv_in_general(self.prepare(state), slot, key, turn)
    }

    #[inline(never)]
    pub(super) fn recv_in_general(
        &self,
        mut state: Locked<'_>,
        slot: &mut dyn Slot,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        if key.is_some_and(|key| state.waiters.is_done(key)) {
            self.unregister(state, key, slot);
            return Ok(());
        } else if self.status.is_rendezvous() {
            return self.recv_from_sender(state, slot, key, turn);
        }
        let turn = self.turn_unless_closed(turn);
        let State {
            buffer, waiters, ..
        } = &mut *state;
        let has_moved = buffer.pop(slot, &self.counts, |len| {
            waiters.share(Recv, *key, turn, len)
        });
        self.pop_weights(has_moved.into());
        self.finish_recv(state, key, has_moved)
    }

    /// Appends up to `limit` values from a buffer, and at least one if it succeeds. `limit` is not zero.
    pub(super) fn try_recv_many_into(
        &self,
        values: &mut dyn Sink,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let step = (BATCH_BYTES / self.value.size().max(1)).max(2);
        let limit = if limit <= step.min(values.room()) {
            limit
        } else if key.is_none() && self.looks_empty() {
            return Err(TryError::NotReady);
        } else {
            limit.min(self.approximate_len().max(1))
        };
        values.reserve(limit);
        let mut left = limit - self.recv_step(values, limit.min(step), key, turn)?;
        // Other calls get the locks between the steps of a long batch.
        while limit > step && left > 0 {
            self.pause_batch();
            match self.recv_step(values, left.min(step), key, turn) {
                Ok(count) => left -= count,
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// Returns how many values it has appended.
    fn recv_step(
        &self,
        values: &mut dyn Sink,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<usize, TryError> {
        let is_open = !self.status.is_closed();
        if let Some(mut consumer) = is_open.then(|| self.consumer_for(*key)).flatten() {
            if let count @ 1.. = self.allowance(consumer.len()).min(limit) {
                consumer.pop_many(values, count);
                drop(consumer);
                self.free_spent_rings();
                return Ok(count);
            }
        }
        if key.is_none() && self.looks_empty() {
            return Err(TryError::NotReady);
        }
        let mut state = self.lock();
        let turn = self.turn_unless_closed(turn);
        let State {
            buffer, waiters, ..
        } = &mut *state;
        let share = |len| waiters.share(Recv, *key, turn, len);
        let count = buffer.pop_many(values, limit, &self.counts, share);
        self.pop_weights(count);
        self.finish_recv(state, key, count > 0).map(|()| count)
    }

    /// How many of `len` values the consumer may take without the channel's lock: those that are
    /// not set aside for a waiter, unless each must wake a sender or give up its weight.
    #[inline]
    fn allowance(&self, len: usize) -> usize {
        if self.status.has_sleepers(Send) || !self.status.is_buffer() {
            0
        } else {
            len.saturating_sub(self.status.queued(Recv))
        }
    }

    /// A hint that spares a receive the lock. Whoever must be sure asks for the channel's version.
    #[inline(always)]
    fn looks_empty(&self) -> bool {
        let is_empty = if self.status.is_buffer() || self.status.flavour == Flavour::Weighted {
            self.approximate_len() == 0
        } else {
            self.status.flavour != Flavour::Timer
                && self.status.queued(Send) == 0
                && !self.seats.has_sender()
        };
        is_empty && !self.status.is_closed()
    }

    /// Closing ends the turns, so that no value is stranded with a waiter that never comes back.
    #[inline]
    fn turn_unless_closed(&self, turn: Turn) -> Turn {
        if self.status.is_closed() {
            Turn::Overtake
        } else {
            turn
        }
    }

    /// Unlocks, and unregisters the caller unless it must go on waiting.
    #[inline]
    pub(super) fn finish_recv(
        &self,
        state: Locked<'_>,
        key: &mut Option<WaitKey>,
        has_received: bool,
    ) -> Result<(), TryError> {
        let is_over = has_received || self.status.is_closed();
        self.unregister_and_serve(state, &mut key.take_if(|_| is_over));
        self.free_all_spent_rings();
        match (has_received, is_over) {
            (true, _) => Ok(()),
            (false, true) => Err(self.closed(Recv)),
            (false, false) => Err(TryError::NotReady),
        }
    }
}
