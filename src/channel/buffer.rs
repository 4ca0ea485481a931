//! Where a channel's values are, and how that storage grows.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use super::status::Counter;
use super::weights::Weights;
use super::{Channel, Locked, State, Timer};
use crate::queue::{Backlog, Inline, Producer, Ring};
use crate::wait::Direction::Recv;

/// The tag comes first, next to the lock.
#[repr(u8)]
pub(super) enum Buffer<T> {
    Inline(Inline<T>),
    Queue(Producer<T>),
    Timer(Timer<T>),
}

/// The values that have come and gone, apart from those that a `Queue` counts itself.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) pushed: Counter,
    pub(super) popped: Counter,
}

impl Counts {
    /// Counts a value that went straight from a sender to a receiver.
    #[inline]
    pub(super) fn add_meeting(&self) {
        self.pushed.add(1);
        self.popped.add(1);
    }
}

/// What `Buffer::clear` takes out, to be dropped outside the lock.
pub(super) type Cleared<T> = (Option<Inline<T>>, Option<Backlog<T>>);

impl<T> Buffer<T> {
    /// The producer, if it may push without further ado.
    #[inline(always)]
    pub(super) fn allowed_producer(&mut self) -> Option<&mut Producer<T>> {
        match self {
            Self::Queue(producer) if producer.can_push() => Some(producer),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn end_allowance(&mut self) {
        if let Self::Queue(producer) = self {
            producer.allow_none();
        }
    }

    /// How long a sending thread should pause before it looks at the consumer, if at all.
    #[inline]
    pub(super) fn pause(&self) -> Option<Duration> {
        match self {
            Self::Queue(producer) => producer.pace.pause(),
            _ => None,
        }
    }

    /// A consumer with an allowance may take values at any moment, so this can be too high.
    #[inline]
    pub(super) fn len(&mut self) -> usize {
        match self {
            Self::Inline(inline) => inline.len(),
            Self::Queue(producer) => producer.look(),
            Self::Timer(timer) => timer.has_fired().into(),
        }
    }

    /// How many more values `capacity` leaves room for, and how many the storage does.
    #[inline(always)]
    pub(super) fn room(&mut self, capacity: usize) -> (usize, usize) {
        match self {
            Self::Inline(inline) => (
                capacity.saturating_sub(inline.len()),
                Inline::<T>::SLOTS - inline.len(),
            ),
            Self::Queue(producer) => {
                let room = capacity.saturating_sub(producer.look());
                producer.pace.learn(room);
                (room, producer.vacant())
            }
            Self::Timer(_) => (0, 0),
        }
    }

    /// How many more values the storage holds, as of the last `len`.
    #[inline]
    pub(super) fn vacant(&self) -> usize {
        match self {
            Self::Inline(inline) => Inline::<T>::SLOTS - inline.len(),
            Self::Queue(producer) => producer.vacant(),
            Self::Timer(_) => 0,
        }
    }

    /// The size of the storage that pushes go to.
    pub(super) fn slots(&self) -> usize {
        match self {
            Self::Queue(producer) => producer.slots(),
            _ => Inline::<T>::SLOTS,
        }
    }

    /// A slot must be vacant.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn push(&mut self, value: T, counts: &Counts) {
        match self {
            Self::Inline(inline) => {
                inline.push(value);
                counts.pushed.add(1);
            }
            Self::Queue(producer) => {
                producer.allow(1);
                producer.push(value);
            }
            Self::Timer(_) => unreachable!("a timer has no vacant slot"),
        }
    }

    /// Moves up to `count` of `values`, as far as slots are vacant.
    pub(super) fn push_many(&mut self, values: &mut VecDeque<T>, count: usize, counts: &Counts) {
        if let Self::Queue(producer) = self {
            producer.allow(count);
            return producer.push_many(values);
        }
        let count = count.min(self.vacant()).min(values.len());
        (values.drain(..count)).for_each(|value| self.push(value, counts));
    }

    /// Takes the oldest value, unless `share` of the exact length is zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pop(&mut self, counts: &Counts, share: impl FnOnce(usize) -> usize) -> Option<T> {
        let value = match self {
            Self::Queue(producer) => {
                let mut consumer = producer.queue().consumer();
                return (consumer.look(|len| share(len).min(1)) > 0).then(|| consumer.pop());
            }
            Self::Inline(inline) => (share(inline.len()) > 0).then(|| inline.pop())?,
            Self::Timer(timer) => (share(timer.has_fired().into()) > 0).then(|| timer.take())?,
        };
        counts.popped.add(1);
        Some(value)
    }

    /// As `pop`, for that share of the values, up to `limit`. `values` must have room for them.
    pub(super) fn pop_many(
        &mut self,
        values: &mut Vec<T>,
        limit: usize,
        counts: &Counts,
        share: impl FnOnce(usize) -> usize,
    ) -> bool {
        if let Self::Queue(producer) = self {
            let mut consumer = producer.queue().consumer();
            let count = share(consumer.len()).min(limit);
            consumer.pop_many(values, count);
            return count > 0;
        }
        let count = share(self.len()).min(limit);
        values.extend((0..count).filter_map(|_| self.pop(counts, |len| len)));
        count > 0
    }

    /// Takes every value out of a closed channel, and returns how many there were.
    pub(super) fn clear(&mut self, counts: &Counts) -> (usize, Cleared<T>) {
        let (len, inline) = match mem::replace(self, Self::Inline(Inline::new())) {
            Self::Queue(producer) => {
                let backlog = producer.into_backlog();
                return (backlog.len(), (None, Some(backlog)));
            }
            Self::Inline(inline) => (inline.len(), Some(inline)),
            Self::Timer(timer) => (timer.has_fired().into(), None),
        };
        counts.popped.add(len);
        (len, (inline, None))
    }
}

impl<T> Channel<T> {
    /// Whether one more value can be stored without allocating.
    #[inline]
    pub(super) fn has_storage(&self, state: &mut State<T>) -> bool {
        state.buffer.len();
        state.buffer.vacant() > 0 && self.weights().is_none_or(Weights::has_storage)
    }

    /// Pushes a value for which there is storage, and tells the observers.
    #[inline]
    pub(super) fn push_weighed(&self, state: &mut State<T>, value: T, weight: usize) {
        state.waiters.announce(Recv);
        state.buffer.push(value, &self.counts);
        let is_weighed = self.weights().is_none_or(|weights| weights.push(weight));
        debug_assert!(is_weighed, "the caller has made sure of storage");
    }

    /// Must follow every pop on a channel that may be bounded by weight.
    #[inline]
    pub(super) fn pop_weights(&self, count: usize) {
        self.weights().inspect(|weights| weights.pop(count));
    }

    /// Unlocks a channel whose storage is full, and gives it more. Another thread may be quicker.
    #[cold]
    pub(super) fn grow(&self, state: Locked<'_, T>) {
        if let Some(weights) = self.weights().filter(|weights| !weights.has_storage()) {
            return self.grow_weights(state, weights);
        }
        let (slots, capacity) = (state.buffer.slots(), self.status.capacity());
        let is_inline = matches!(state.buffer, Buffer::Inline(_));
        drop(state);
        if is_inline {
            // After a shrink, the capacity may be less than the values that must move.
            let ring = Ring::new(Ring::<T>::size_after(slots, capacity.max(slots + 1)));
            self.move_to_queue(Producer::new(ring, capacity));
        } else {
            let least = if self.is_preallocated() { slots } else { 1 };
            self.link(Ring::new(Ring::<T>::size_after(slots, capacity).max(least)));
        }
    }

    /// An argument is dropped after a local, so an unused `producer` is freed outside the lock.
    pub(super) fn move_to_queue(&self, mut producer: Producer<T>) {
        let mut state = self.lock();
        if let Buffer::Inline(inline) = &mut state.buffer
            && !self.status.is_closed()
            && inline.len() <= producer.vacant()
        {
            producer.allow(inline.len());
            while producer.can_push() {
                producer.push(inline.pop());
            }
            self.counts.pushed.set(self.counts.popped.get());
            self.queue.get_or_init(|| producer.queue().clone());
            self.state.expect_streams();
            state.buffer = Buffer::Queue(producer);
        }
    }

    /// As above, an unused `ring` is freed outside the lock. A preallocated channel never moves to a
    /// ring that is too small for its capacity.
    fn link(&self, ring: Ring<T>) {
        let mut state = self.lock();
        if let Buffer::Queue(producer) = &mut state.buffer
            && producer.vacant() == 0
            && !(self.is_preallocated() && ring.slots() < self.status.capacity())
        {
            producer.link(ring);
        }
    }

    /// Frees the rings that a pop under the channel's lock has left behind.
    #[inline]
    pub(super) fn free_spent_rings(&self) {
        if let Some(queue) = self.queue.get().filter(|queue| queue.has_spent_rings())
            && !self.is_preallocated()
        {
            queue.free_spent_rings();
        }
    }

    /// The same where there may be weights.
    pub(super) fn free_all_spent_rings(&self) {
        self.free_spent_rings();
        let weights = self.weights().filter(|it| it.queue.has_spent_rings());
        weights.inspect(|weights| weights.queue.free_spent_rings());
    }
}
