//! Channels that are bounded by the total weight of their values.
//!
//! Their values live in the usual buffer, and their weights in a second queue beside it. Neither end
//! of the buffer gets an allowance. Turns work as on any channel: room is set aside for the first senders that fit
//! in it, and a sender that does not fit holds up the lighter ones behind it.

use super::status::Counter;
use super::{Locked, RawChannel, State, TryError};
use crate::queue::{NumberRing, Numbers, Sink, Slot, Weigher};
use crate::wait::Direction::{Recv, Send};
use crate::wait::{Place, Turn, WaitKey, Waiters};

/// The weights of the buffered values. They change only under the channel's lock, except in `release`.
pub(super) struct Weights {
    pub(super) weigher: Weigher,
    pub(super) numbers: Numbers,
    /// It cannot overflow: it is within the limit that stood at the last push, or one value's.
    pub(super) total: Counter,
}

/// A value that is over the limit passes alone.
#[inline]
pub(super) fn fits(weight: usize, used: u128, limit: usize) -> bool {
    used == 0 || used + weight as u128 <= limit as u128
}

impl Weights {
    pub(super) fn new(weigher: Weigher) -> Self {
        Self {
            weigher,
            numbers: Numbers::new(),
            total: Counter::default(),
        }
    }

    #[inline]
    fn total(&self) -> u128 {
        self.total.get().into()
    }

    /// Runs the user's code, so no lock may be held.
    #[inline]
    fn weigh(&self, value: &dyn Slot) -> usize {
        value.weigh(self.weigher).unwrap_or(0).max(1)
    }

    /// Records the weight of the newest value, unless it has no slot.
    #[inline]
    pub(super) fn push(&self, weight: usize) -> bool {
        let has_slot = self.numbers.push(weight);
        if has_slot {
            self.total.add(weight);
        }
        has_slot
    }

    /// Forgets the weights of the `count` oldest values.
    pub(super) fn pop(&self, count: usize) {
        self.total.subtract(self.numbers.pop_sum(count));
    }

    /// For a channel that has been closed and emptied, and takes no more weights.
    pub(super) fn clear(&self) {
        self.total.set(0);
    }

    /// How many of the oldest values must go for one of `weight` to fit.
    fn evictions_for(&self, weight: usize, limit: usize) -> usize {
        let mut used = self.total();
        self.numbers.count_while(|oldest| {
            let has_room = fits(weight, used, limit);
            used -= oldest as u128;
            !has_room
        })
    }

    /// Frees the storage of the `count` weights that `clear` has left. No lock may be held.
    pub(super) fn release(&self, count: usize) {
        (0..count).for_each(|_| _ = self.numbers.pop_sum(1));
        self.numbers.free_spent_rings();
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
        while let Some(last) = waiters.weight_of_last_awake() {
            if fits(
                last,
                total + waiters.weight_set_aside() - last as u128,
                limit,
            ) {
                break;
            }
            waiters.next_due(Send, waiters.awake(Send) - 1);
        }
        let (next, used) = (
            waiters.weight_of_first_asleep(),
            total + waiters.weight_set_aside(),
        );
        waiters.awake(Send) + usize::from(next.is_some_and(|next| fits(next, used, limit)))
    }
}

impl RawChannel {
    #[inline]
    pub(super) fn weights(&self) -> Option<&Weights> {
        self.extras.get()?.weights.as_ref()
    }

    /// Weighs the value and sends it, by a short path if no sender is ahead and all waiters are plain.
    #[inline(never)]
    pub(super) fn send_by_weight<'a>(
        &'a self,
        mut state: Locked<'a>,
        weights: &Weights,
        value: &mut dyn Slot,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        if place.weight == 0 {
            drop(state);
            place.weight = weights.weigh(value);
            state = self.state.lock();
        }
        let is_first = place.key.is_none() && state.waiters.queued(Send) == 0;
        if is_first && state.waiters.are_plain() && !self.status.is_closed() {
            if !fits(place.weight, weights.total(), self.status.capacity()) {
                return Err(TryError::NotReady);
            } else if state.buffer.vacant() > 0 && weights.push(place.weight) {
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
        mut state: Locked<'_>,
        weights: &Weights,
        slot: &mut dyn Slot,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let State {
            buffer, waiters, ..
        } = &mut *state;
        let share =
            |len| (waiters.asleep(Send) == 0 && waiters.is_plain_turn(Recv, *key, len)).into();
        if !buffer.pop(slot, &self.counts, share) {
            return self.recv_in_general(state, slot, key, turn);
        }
        weights.pop(1);
        self.unlock_and_wake_next(state, key, Recv, false);
        self.free_all_spent_rings();
        Ok(())
    }

    /// Unlocks, and gives the weights another ring. Another thread may be quicker.
    pub(super) fn grow_weights(&self, state: Locked<'_>, weights: &Weights) {
        let slots = weights.numbers.slots();
        drop(state);
        let mut ring = Some(NumberRing::after(slots));
        let _state = self.lock();
        weights.numbers.link(&mut ring);
    }

    /// Evicts the oldest values until `value` fits, in one step.
    pub(super) fn force_send_by_weight(
        &self,
        weights: &Weights,
        value: &mut dyn Slot,
        oldest: &mut dyn Slot,
        others: &mut dyn Sink,
    ) -> Result<(), TryError> {
        let weight = weights.weigh(value);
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
            if count.saturating_sub(1) <= others.room() {
                break (state, count);
            }
            drop(state);
            others.reserve(count - 1);
        };
        if count > 0 {
            self.evict(&mut state, oldest, 1);
        }
        (1..count).for_each(|_| _ = self.evict(&mut state, others, 1));
        self.push_weighed(&mut state, value, weight);
        self.unlock(state);
        self.free_all_spent_rings();
        Ok(())
    }
}
