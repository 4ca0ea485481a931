//! Receiving, from the buffer to the caller.

use super::{Channel, Endpoint, Flavour, Locked, RecvCall, State, TryError};
use crate::queue::{Consumer, Queue};
use crate::sync::pause;
use crate::sync::tuning::BATCH_BYTES;
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Turn, Wait, WaitKey, block_on};

impl<T> Channel<T> {
    /// Receives on behalf of a thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn recv(&self, wait: &Wait) -> Result<T, TryError> {
        if self.starts_at_slot(Recv, wait) {
            return recv_waiting(self, wait);
        }
        match self.try_recv(&mut None, wait.paced_turn()) {
            Err(TryError::NotReady) => recv_waiting(self, wait),
            outcome => outcome,
        }
    }

    /// `key` is the caller's own, if it has registered, and is cleared once the call is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<T, TryError> {
        match self.consumer_for(*key) {
            Some(mut consumer) if consumer.can_pop() => Ok(consumer.pop()),
            Some(consumer) => self.look_and_recv(consumer, turn),
            None if key.is_none() && self.looks_empty() => Err(TryError::NotReady),
            None => self.recv_locked(key, turn),
        }
    }

    /// A caller that has registered must take the channel's lock, to unregister.
    #[inline(always)]
    fn consumer_for(&self, key: Option<WaitKey>) -> Option<Consumer<'_, T>> {
        let queue: &Queue<T> = self.queue.get().filter(|_| key.is_none())?;
        Some(queue.consumer())
    }

    /// For a consumer whose allowance has run out.
    #[inline(never)]
    fn look_and_recv(&self, mut consumer: Consumer<'_, T>, turn: Turn) -> Result<T, TryError> {
        // By weight there are no allowances, and so no runs to wait for.
        if self.status.flavour == Flavour::Weighted {
            drop(consumer);
            return self.recv_locked(&mut None, turn);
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
                false => self.recv_locked(&mut None, turn),
            };
        }
        consumer.warm_up();
        let value = consumer.pop();
        drop(consumer);
        self.free_spent_rings();
        Ok(value)
    }

    /// The usual case without an allowance: the caller's turn has come, and all waiters are plain.
    #[inline(never)]
    fn recv_locked(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<T, TryError> {
        let mut state = self.state.lock();
        if self.status.is_buffer() {
            let State {
                buffer, waiters, ..
            } = &mut *state;
            let mut frees_slot = false;
            let value = buffer.pop(&self.counts, |len| {
                // After a shrink there may be more values than the capacity.
                frees_slot = len <= self.status.unreserved();
                waiters.is_plain_turn(Recv, *key, len).into()
            });
            if let Some(value) = value {
                self.unlock_and_wake_next(state, key, Recv, frees_slot);
                self.free_spent_rings();
                return Ok(value);
            }
        } else if let Some(weights) = self.weights() {
            return self.recv_by_weight(state, weights, key, turn);
        }
        self.recv_in_general(self.prepare(state), key, turn)
    }

    #[inline(never)]
    pub(super) fn recv_in_general(
        &self,
        mut state: Locked<'_, T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<T, TryError> {
        if key.is_some_and(|key| state.waiters.is_done(key)) {
            let mut handed = None;
            self.unregister(state, key, &mut handed);
            return handed.ok_or(TryError::NotReady);
        } else if self.status.is_rendezvous() {
            return self.recv_from_sender(state, key, turn);
        }
        let turn = self.turn_unless_closed(turn);
        let State {
            buffer, waiters, ..
        } = &mut *state;
        let value = buffer.pop(&self.counts, |len| waiters.share(Recv, *key, turn, len));
        self.pop_weights(value.is_some().into());
        self.finish_recv(state, key, value)
    }

    /// Appends up to `limit` values, and at least one if it succeeds. `limit` is not zero.
    pub(super) fn try_recv_many(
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
        let step = (BATCH_BYTES / size_of::<T>().max(1)).max(2);
        let limit = if limit <= step.min(values.capacity() - values.len()) {
            limit
        } else {
            limit.min(self.approximate_len().max(1))
        };
        values.reserve(limit);
        let end = values.len() + limit;
        self.recv_step(values, limit.min(step), key, turn)?;
        // Other calls get the locks between the steps of a long batch.
        while limit > step && values.len() < end {
            self.pause_batch();
            let count = step.min(end - values.len());
            if self.recv_step(values, count, key, turn).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn recv_step(
        &self,
        values: &mut Vec<T>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        if !self.status.is_closed()
            && let Some(mut consumer) = self.consumer_for(*key)
            && let count @ 1.. = self.allowance(consumer.len())
        {
            consumer.pop_many(values, count.min(limit));
            drop(consumer);
            self.free_spent_rings();
            return Ok(());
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
        let before = values.len();
        let has_moved = buffer.pop_many(values, limit, &self.counts, share);
        self.pop_weights(values.len() - before);
        self.finish_recv(state, key, has_moved.then_some(()))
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
    pub(super) fn finish_recv<R>(
        &self,
        state: Locked<'_, T>,
        key: &mut Option<WaitKey>,
        received: Option<R>,
    ) -> Result<R, TryError> {
        let is_over = received.is_some() || self.status.is_closed();
        self.unregister_and_serve(state, &mut key.take_if(|_| is_over));
        self.free_all_spent_rings();
        received.ok_or_else(|| match is_over {
            true => self.closed(Recv),
            false => TryError::NotReady,
        })
    }
}

/// The rest of a thread's receive, whose first attempt found nothing.
#[inline(never)]
pub(crate) fn recv_waiting<C: Endpoint + ?Sized>(
    channel: &C,
    wait: &Wait,
) -> Result<C::Value, TryError> {
    let mut call = RecvCall::new(channel, None);
    block_on(&mut call, *wait);
    call.received()
}
