//! Channels that are bounded by the total weight of their values.
//!
//! Their values live in the usual buffer, and their weights in a second queue beside it. Neither end
//! gets an allowance. Turns work as on any channel: room is set aside for the first senders that fit
//! in it, and a sender that does not fit holds up the lighter ones behind it.

use std::mem;
use std::sync::Arc;

use super::status::Counter;
use super::{Channel, Locked, TryError};
use crate::queue::{Producer, Queue, Ring, drop_all};
use crate::sync::Lock;
use crate::wait::Direction::Send;
use crate::wait::Waiters;

pub(super) struct Weights<T> {
    pub(super) weigh: fn(&T) -> usize,
    /// Taken only under the channel's lock.
    ledger: Lock<Ledger>,
    pub(super) queue: Arc<Queue<usize>>,
    /// The ledger's total, for those who do not take the lock.
    pub(super) total: Counter,
}

struct Ledger {
    weights: Producer<usize>,
    /// Wide enough for any number of values of any weight.
    total: u128,
}

/// A value that is over the limit passes alone.
#[inline]
pub(super) fn fits(weight: usize, used: u128, limit: usize) -> bool {
    used == 0 || used + weight as u128 <= limit as u128
}

impl<T> Weights<T> {
    pub(super) fn new(weigh: fn(&T) -> usize) -> Self {
        let weights = Producer::new(next_ring(4), 0);
        Self {
            weigh,
            queue: weights.queue().clone(),
            ledger: Lock::new(Ledger { weights, total: 0 }),
            total: Counter::default(),
        }
    }

    fn total(&self) -> u128 {
        self.ledger.lock().total
    }

    fn update(&self, change: impl FnOnce(&mut Ledger)) {
        let mut ledger = self.ledger.lock();
        change(&mut ledger);
        self.total.set(ledger.total.try_into().unwrap_or(u64::MAX));
    }

    /// Whether the weight of one more value has a slot.
    pub(super) fn has_storage(&self) -> bool {
        let weights = &mut self.ledger.lock().weights;
        weights.look();
        weights.vacant() > 0
    }

    /// Records the weight of the newest value.
    pub(super) fn push(&self, weight: usize) {
        self.update(|ledger| {
            ledger.weights.allow(1);
            ledger.weights.push(weight);
            ledger.total += weight as u128;
        });
    }

    /// Forgets the weights of the `count` oldest values.
    pub(super) fn pop(&self, count: usize) {
        let mut consumer = self.queue.consumer();
        let popped = (0..count).map(|_| {
            consumer.look(|_| 1);
            consumer.pop() as u128
        });
        let weight: u128 = popped.sum();
        self.update(|ledger| ledger.total -= weight);
    }

    /// For a channel that has been closed and emptied, and takes no more weights.
    pub(super) fn clear(&self) {
        self.update(|ledger| ledger.total = 0);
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
        for _ in 0..count {
            let mut consumer = self.queue.consumer();
            consumer.look(|_| 1);
            consumer.pop();
        }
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
    pub(super) fn weights(&self) -> Option<&Weights<T>> {
        self.extras.get()?.weights.as_ref()
    }

    pub(crate) fn weigh_fn(&self) -> Option<fn(&T) -> usize> {
        Some(self.weights()?.weigh)
    }

    /// Unlocks, and gives the weights another ring. Another thread may be quicker.
    pub(super) fn grow_weights(&self, state: Locked<'_, T>, weights: &Weights<T>) {
        let slots = weights.ledger.lock().weights.slots();
        drop(state);
        let ring = next_ring(slots);
        let _state = self.lock();
        let mut ledger = weights.ledger.lock();
        if ledger.weights.vacant() == 0 {
            ledger.weights.link(ring);
        }
    }

    /// Evicts the oldest values until `value` fits, in one step. The oldest of all comes back in its
    /// place, and the others are dropped outside the lock.
    pub(super) fn force_send_by_weight(
        &self,
        value: &mut Option<T>,
        weights: &Weights<T>,
    ) -> Result<(), TryError> {
        let weight = value.as_ref().map_or(1, weights.weigh).max(1);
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
