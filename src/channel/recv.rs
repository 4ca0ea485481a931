//! Receiving, from the buffer to the caller.

use super::{Channel, Flavour, Locked, RecvCall, State, TryError};
use crate::queue::{Consumer, Queue};
use crate::sync::pause;
use crate::sync::tuning::{BATCH_BYTES, BATCH_PAUSE};
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Turn, Wait, WaitKey, block_on};

impl<T> Channel<T> {
    /// Receives on behalf of a thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn recv(&self, wait: &Wait) -> Result<T, TryError> {
        let mut consumer = self.queue.get().map(|queue| queue.consumer());
        match &mut consumer {
            Some(consumer) if consumer.can_pop() => Ok(consumer.pop()),
            _ => self.recv_or_block(consumer, wait),
        }
    }

    #[inline(never)]
    fn recv_or_block<'a>(
        &'a self,
        mut consumer: Option<Consumer<'a, T>>,
        wait: &Wait,
    ) -> Result<T, TryError> {
        let pace = consumer.as_mut().and_then(|it| it.pace().pause());
        if let Some(duration) = pace.filter(|_| wait.may_block()) {
            drop(consumer);
            pause(duration);
            consumer = self.queue.get().map(|queue| queue.consumer());
        }
        match self.look_and_recv(consumer, &mut None, wait.turn()) {
            Err(TryError::NotReady) => {
                let mut call = RecvCall::new(self, None);
                block_on(&mut call, *wait);
                call.received()
            }
            outcome => outcome,
        }
    }

    /// `key` is the caller's own, if it has registered, and is cleared once the call is over.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<T, TryError> {
        let mut consumer = self.consumer_for(*key);
        match &mut consumer {
            Some(consumer) if consumer.can_pop() => Ok(consumer.pop()),
            _ => self.look_and_recv(consumer, key, turn),
        }
    }

    /// A caller that has registered must take the channel's lock, to unregister.
    #[inline(always)]
    fn consumer_for(&self, key: Option<WaitKey>) -> Option<Consumer<'_, T>> {
        let queue: &Queue<T> = self.queue.get().filter(|_| key.is_none())?;
        Some(queue.consumer())
    }

    #[inline(never)]
    fn look_and_recv(
        &self,
        consumer: Option<Consumer<'_, T>>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<T, TryError> {
        if let Some(mut consumer) = consumer {
            let run = consumer.look(|len| self.allowance(len));
            consumer.pace().learn(run);
            if run > 0 {
                let value = consumer.pop();
                drop(consumer);
                self.free_spent_rings();
                return Ok(value);
            }
        }
        if key.is_none() && self.looks_empty() {
            return Err(TryError::NotReady);
        }

        let mut state = self.lock();
        if key.is_some_and(|key| state.waiters.is_done(key)) {
            let mut handed = None;
            self.unregister(state, key, &mut handed);
            return handed.ok_or(TryError::NotReady);
        }
        let turn = self.turn_unless_closed(turn);
        let State {
            buffer, waiters, ..
        } = &mut *state;
        if self.status.is_rendezvous() {
            return self.recv_from_sender(state, key, turn);
        }
        let value = buffer.pop(&self.counts, |len| waiters.share(Recv, *key, turn, len));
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
            pause(BATCH_PAUSE);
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
        if let Some(mut consumer) = self.consumer_for(*key)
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
        let has_moved = buffer.pop_many(values, limit, &self.counts, share);
        self.finish_recv(state, key, has_moved.then_some(()))
    }

    /// How many of `len` values the consumer may take without the channel's lock: those that are
    /// not set aside for a waiter, unless each must wake a sender.
    #[inline]
    fn allowance(&self, len: usize) -> usize {
        if self.status.crowd(Send).has_sleepers() {
            0
        } else {
            len.saturating_sub(self.status.crowd(Recv).queued())
        }
    }

    /// A hint that spares a receive the lock. Whoever must be sure asks for the channel's version.
    #[inline]
    fn looks_empty(&self) -> bool {
        let len = match self.status.flavour {
            Flavour::Timer => return false,
            Flavour::Rendezvous => self.status.crowd(Send).queued(),
            _ => self.approximate_len(),
        };
        len == 0 && !self.status.is_closed()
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
        mut state: Locked<'_, T>,
        key: &mut Option<WaitKey>,
        received: Option<R>,
    ) -> Result<R, TryError> {
        let is_over = received.is_some() || self.status.is_closed();
        let _entry = (key.take_if(|_| is_over)).map(|key| state.waiters.remove(key));
        self.unlock(state);
        self.free_spent_rings();
        received.ok_or(if is_over {
            TryError::Closed
        } else {
            TryError::NotReady
        })
    }
}
