//! Channels that are bounded by the total weight of their values.
//!
//! Their values live in the usual buffer, and their weights in a second queue beside it. Neither end
//! of the buffer gets an allowance. Turns work as on any channel: room is set aside for the first senders that fit
//! in it, and a sender that does not fit holds up the lighter ones behind it.

use std::mem;
use std::sync::Arc;

use super::status::Counter;
use super::{Channel, Locked, State, TryError};
use crate::queue::{Producer, Queue, Ring, drop_all};
use crate::sync::Lock;
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Place, Turn, WaitKey, Waiters};

/// The weights of the buffered values. They change only under the channel's lock, except in `release`.
pub(super) struct Weights {
    producer: Lock<Producer<usize>>,
    pub(super) queue: Arc<Queue<usize>>,
    /// It cannot overflow: it is within the limit that stood at the last push, or one value's.
    pub(super) total: Counter,
}

/// A value that is over the limit passes alone.
#[inline]
pub(super) fn fits(weight: usize, used: u128, limit: usize) -> bool {
    used == 0 || used + weight as u128 <= limit as u128
}

impl Weights {
    pub(super) fn new() -> Self {
        let producer = Producer::new(next_ring(4), 0);
        Self {
            queue: producer.queue().clone(),
            producer: Lock::new(producer),
            total: Counter::default(),
        }
    }

    #[inline]
    fn total(&self) -> u128 {
        self.total.get().into()
    }

    /// Whether the weight of one more value has a slot.
    pub(super) fn has_storage(&self) -> bool {
        let mut producer = self.producer.lock();
        producer.look();
        producer.vacant() > 0
    }

    /// Records the weight of the newest value, unless it has no slot.
    #[inline]
    pub(super) fn push(&self, weight: usize) -> bool {
        let mut producer = self.producer.lock();
        producer.allow(1);
        let has_slot = producer.can_push();
        if has_slot {
            producer.push(weight);
            self.total.add(weight);
        }
        has_slot
    }

    /// Forgets the weights of the `count` oldest values.
    pub(super) fn pop(&self, count: usize) {
        self.total.subtract(self.take(count));
    }

    #[inline]
    fn take(&self, count: usize) -> usize {
        let mut consumer = self.queue.consumer();
        let weights = (0..count).map(|_| {
            if !consumer.can_pop() {
                consumer.look(|len| len);
            }
            consumer.pop()
        });
        weights.sum()
    }

    /// For a channel that has been closed and emptied, and takes no more weights.
    pub(super) fn clear(&self) {
        self.total.set(0);
    }

    /// How many of the oldest values must go for one of `weight` to fit.
    fn evictions_for(&self, weight: usize, limit: usize) -> usize {
        let (mut used, consumer) = (self.total(), self.queue.consumer());
        let is_in_the_way = |&oldest: &usize| {
            let has_room = fits(weight, used, limit);
            used -= oldest as u128;
            !has_room
        };
        consumer.peek().take_while(is_in_the_way).count()
    }

    /// Frees the storage of the `count` weights that `clear` has left. No lock may be held.
    pub(super) fn release(&self, count: usize) {
        (0..count).for_each(|_| _ = self.take(1));
        self.queue.free_spent_rings();
    }

    /// What a value of `weight` finds, counted in slots as `Waiters::share` expects: none, one that
    /// is set aside for a waiter, or one more than the waiters need.
    pub(super) fn slots_for(&self, weight: usize, waiters: &Waiters, limit: usize) -> usize {
        let total = self.total();
        let is_spare =
            waiters.asleep(Send) == 0 && fits(weight, total + waiters.weight_set_aside(), limit);
        match fits(weight, total, limit) {
            false => 0,
            true if is_spare => waiters.queued(Send) + 1,
            true => 1,
        }
    }

    /// For how many of the waiting senders there is room: those that are awake, and perhaps one more.
    pub(super) fn senders_that_fit(&self, waiters: &mut Waiters, limit: usize) -> usize {
        let total = self.total();
        while let Some(last) = waiters.weight_of_last_awake()
            && !fits(
                last,
                total + waiters.weight_set_aside() - last as u128,
                limit,
            )
        {
            waiters.next_due(Send, waiters.awake(Send) - 1);
        }
        let (next, used) = (
            waiters.weight_of_first_asleep(),
            total + waiters.weight_set_aside(),
        );
        waiters.awake(Send) + usize::from(next.is_some_and(|next| fits(next, used, limit)))
    }
}

fn next_ring(slots: usize) -> Ring<usize> {
    Ring::new(Ring::<usize>::size_after(slots, usize::MAX))
}

impl<T> Channel<T> {
    #[inline]
    pub(super) fn weights(&self) -> Option<&Weights> {
        Some(&self.extras.get()?.weighing.as_ref()?.1)
    }

    #[inline]
    pub(crate) fn weigh_fn(&self) -> Option<fn(&T) -> usize> {
        Some(self.extras.get()?.weighing.as_ref()?.0)
    }

    /// Runs the user's code, so no lock may be held.
    #[inline]
    fn weigh(&self, value: &Option<T>) -> usize {
        let weight = value
            .as_ref()
            .zip(self.weigh_fn())
            .map(|(value, weigh)| weigh(value));
        weight.unwrap_or(0).max(1)
    }

    /// Weighs the value and sends it, by a short path if no sender is ahead and all waiters are plain.
    #[inline(never)]
    pub(super) fn send_by_weight<'a>(
        &'a self,
        mut state: Locked<'a, T>,
        weights: &Weights,
        value: &mut Option<T>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        if place.weight == 0 {
            drop(state);
            place.weight = self.weigh(value);
            state = self.state.lock();
        }
        let is_first = place.key.is_none() && state.waiters.queued(Send) == 0;
        if is_first && state.waiters.are_plain() && !self.status.is_closed() {
            if !fits(place.weight, weights.total(), self.status.capacity()) {
                return Err(TryError::NotReady);
            } else if state.buffer.vacant() > 0
                && let Some(value) = value.take_if(|_| weights.push(place.weight))
            {
                place.weight = 0;
                state.buffer.push(value, &self.counts);
                self.unlock_and_wake_next(state, &mut None, Send, true);
                return Ok(());
            }
        }
        self.send_in_general(state, value, place, turn)
    }

    /// The usual case: the caller's turn has come, and there is no sender to wake.
    #[inline(never)]
    pub(super) fn recv_by_weight(
        &self,
        mut state: Locked<'_, T>,
        weights: &Weights,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<T, TryError> {
        let State {
            buffer, waiters, ..
        } = &mut *state;
        let share =
            |len| (waiters.asleep(Send) == 0 && waiters.is_plain_turn(Recv, *key, len)).into();
        let Some(value) = buffer.pop(&self.counts, share) else {
            return self.recv_in_general(state, key, turn);
        };
        weights.pop(1);
        self.unlock_and_wake_next(state, key, Recv, false);
        self.free_all_spent_rings();
        Ok(value)
    }

    /// Unlocks, and gives the weights another ring. Another thread may be quicker.
    pub(super) fn grow_weights(&self, state: Locked<'_, T>, weights: &Weights) {
        let slots = weights.producer.lock().slots();
        drop(state);
        let ring = next_ring(slots);
        let _state = self.lock();
        let mut producer = weights.producer.lock();
        if producer.vacant() == 0 {
            producer.link(ring);
        }
    }

    /// Evicts the oldest values until `value` fits, in one step. The oldest of all comes back in its
    /// place, and the others are dropped outside the lock.
    pub(super) fn force_send_by_weight(
        &self,
        value: &mut Option<T>,
        weights: &Weights,
    ) -> Result<(), TryError> {
        let weight = self.weigh(value);
        let mut others = Vec::new();
        let (mut state, count) = loop {
            let mut state = self.lock();
            if self.status.is_closed() {
                drop(state);
                return Err(self.closed(Send));
            } else if !self.has_storage(&mut state) {
                self.grow(state);
                continue;
            }
            let count = weights.evictions_for(weight, self.status.capacity());
            if count.saturating_sub(1) <= others.capacity() {
                break (state, count);
            }
            drop(state);
            others.reserve(count - 1);
        };
        let mut evicted = (0..count).filter_map(|_| self.evict(&mut state, 1));
        let oldest = evicted.next();
        evicted.for_each(|other| others.push(other));
        if let Some(newest) = mem::replace(value, oldest) {
            self.push_weighed(&mut state, newest, weight);
        }
        self.unlock(state);
        self.free_all_spent_rings();
        let mut others = others.into_iter();
        drop_all(&mut || others.next().is_some());
        Ok(())
    }
}
