//! Where a channel's values are, and how that storage grows.

use std::mem;
use std::time::Duration;

use super::status::Counter;
use super::{Locked, RawChannel, State, Timer};
use crate::queue::{Backlog, Destructor, Inline, Producer, Ring, Sink, Source};
use crate::wait::Direction::Recv;

/// The tag comes first, next to the lock.
#[repr(u8)]
pub(super) enum Buffer {
    Inline(Inline),
    Queue(Producer),
    Timer(Timer),
}

/// The values that have come and gone, apart from those that a `Queue` counts itself.
#[derive(Default)]
pub(super) struct Counts {
    pub(super) pushed: Counter,
    pub(super) popped: Counter,
}

impl Counts {
    /// At most the length at any instant between its two reads.
    #[inline]
    pub(super) fn least_len(&self) -> usize {
        let pushed = self.pushed.get();
        pushed.saturating_sub(self.popped.get()) as usize
    }

    /// At least the length at any instant between its two reads.
    #[inline]
    pub(super) fn most_len(&self) -> usize {
        let popped = self.popped.get();
        self.pushed.get().saturating_sub(popped) as usize
    }

    /// Counts a value that went straight from a sender to a receiver.
    #[inline]
    pub(super) fn add_meeting(&self) {
        self.pushed.add(1);
        self.popped.add(1);
    }
}

/// The values that [`Buffer::clear`] takes out, to be dropped outside the lock.
pub(super) enum Cleared {
    Inline(Inline),
    Backlog(Backlog),
    /// A timer's value, if it had one, which needs no dropping.
    Ticks(usize),
}

impl Cleared {
    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Inline(inline) => inline.len(),
            Self::Backlog(backlog) => backlog.len(),
            Self::Ticks(count) => *count,
        }
    }

    #[inline]
    pub(super) fn discard(self, destructor: Destructor) {
        match self {
            Self::Inline(mut inline) => inline.discard(destructor),
            Self::Backlog(backlog) => backlog.discard(destructor),
            Self::Ticks(_) => {}
        }
    }
}

impl Buffer {
    /// The producer, if it may push without further ado.
    #[inline(always)]
    pub(super) fn allowed_producer(&mut self) -> Option<&mut Producer> {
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
            Self::Inline(inline) => (capacity.saturating_sub(inline.len()), inline.vacant()),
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
            Self::Inline(inline) => inline.vacant(),
            Self::Queue(producer) => producer.vacant(),
            Self::Timer(_) => 0,
        }
    }

    /// The size of the storage that pushes go to.
    pub(super) fn slots(&self) -> usize {
        match self {
            Self::Queue(producer) => producer.slots(),
            Self::Inline(inline) => inline.slots(),
            Self::Timer(_) => 0,
        }
    }

    /// A slot must be vacant.
    #[inline(always)]
    pub(super) fn push(&mut self, value: &mut (impl Source + ?Sized), counts: &Counts) {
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
    pub(super) fn push_many(&mut self, values: &mut dyn Source, count: usize, counts: &Counts) {
        if let Self::Queue(producer) = self {
            producer.allow(count);
            return producer.push_many(values);
        }
        let count = count.min(self.vacant()).min(values.len());
        (0..count).for_each(|_| self.push(values, counts));
    }

    /// Moves the oldest value to `sink`, unless `share` of the exact length is zero.
    #[inline(always)]
    pub(super) fn pop(
        &mut self,
        sink: &mut (impl Sink + ?Sized),
        counts: &Counts,
        share: impl FnOnce(usize) -> usize,
    ) -> bool {
        match self {
            Self::Queue(producer) => {
                let mut consumer = producer.queue().consumer();
                let may_pop = consumer.look(|len| share(len).min(1)) > 0;
                return may_pop.then(|| consumer.pop(sink)).is_some();
            }
            Self::Inline(inline) => (share(inline.len()) > 0).then(|| inline.pop(sink)),
            Self::Timer(timer) => (share(timer.has_fired().into()) > 0).then(|| timer.take(sink)),
        }
        .inspect(|()| counts.popped.add(1))
        .is_some()
    }

    /// As `pop`, for that share of the values, up to `limit`. Returns how many. `sink` must have room.
    pub(super) fn pop_many(
        &mut self,
        sink: &mut dyn Sink,
        limit: usize,
        counts: &Counts,
        share: impl FnOnce(usize) -> usize,
    ) -> usize {
        if let Self::Queue(producer) = self {
            let mut consumer = producer.queue().consumer();
            let count = share(consumer.len()).min(limit);
            consumer.pop_many(sink, count);
            return count;
        }
        let count = share(self.len()).min(limit);
        (0..count).for_each(|_| _ = self.pop(sink, counts, |len| len));
        count
    }

    /// Takes every value out of a closed channel.
    #[inline]
    pub(super) fn clear(&mut self, counts: &Counts) -> Cleared {
        let cleared = match mem::replace(self, Self::Inline(Inline::NONE)) {
            Self::Queue(producer) => return Cleared::Backlog(producer.into_backlog()),
            Self::Inline(inline) => Cleared::Inline(inline),
            Self::Timer(timer) => Cleared::Ticks(timer.has_fired().into()),
        };
        counts.popped.add(cleared.len());
        cleared
    }
}

impl RawChannel {
    /// Whether one more value can be stored without allocating.
    #[inline]
    pub(super) fn has_storage(&self, state: &mut State) -> bool {
        state.buffer.len();
        state.buffer.vacant() > 0 && self.weights().is_none_or(|it| it.numbers.has_storage())
    }

    /// Pushes a value for which there is storage, and tells the observers.
    #[inline]
    pub(super) fn push_weighed(
        &self,
        state: &mut State,
        value: &mut (impl Source + ?Sized),
        weight: usize,
    ) {
        state.waiters.announce(Recv);
        self.store(&mut state.buffer, value, weight);
    }

    /// The same without telling them.
    #[inline]
    pub(super) fn store(
        &self,
        buffer: &mut Buffer,
        value: &mut (impl Source + ?Sized),
        weight: usize,
    ) {
        buffer.push(value, &self.counts);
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
    pub(super) fn grow(&self, state: Locked<'_>) {
        if let Some(weights) = self
            .weights()
            .filter(|weights| !weights.numbers.has_storage())
        {
            return self.grow_weights(state, weights);
        }
        let (slots, capacity) = (state.buffer.slots(), self.status.capacity());
        let is_inline = matches!(state.buffer, Buffer::Inline(_));
        drop(state);
        if is_inline {
            // After a shrink, the capacity may be less than the values that must move.
            let size = Ring::size_after(self.value, slots, capacity.max(slots + 1));
            let ring = Ring::new(self.value, size);
            self.move_to_queue(Producer::new(ring, capacity));
        } else {
            let least = if self.is_preallocated() { slots } else { 1 };
            let size = Ring::size_after(self.value, slots, capacity).max(least);
            self.link(Ring::new(self.value, size));
        }
    }

    /// An argument is dropped after a local, so an unused `producer` is freed outside the lock.
    pub(super) fn move_to_queue(&self, mut producer: Producer) {
        let mut state = self.lock();
        let Buffer::Inline(inline) = &mut state.buffer else {
            return;
        };
        if !self.status.is_closed() && inline.len() <= producer.vacant() {
            producer.allow(inline.len());
            while producer.can_push() {
                producer.push(inline);
            }
            self.counts.pushed.set(self.counts.popped.get());
            self.queue.get_or_init(|| producer.queue().clone());
            self.state.expect_streams();
            state.buffer = Buffer::Queue(producer);
        }
    }

    /// As above, an unused `ring` is freed outside the lock. A preallocated channel never moves to a
    /// ring that is too small for its capacity.
    fn link(&self, ring: Ring) {
        let mut state = self.lock();
        let is_too_small = self.is_preallocated() && ring.slots() < self.status.capacity();
        match &mut state.buffer {
            Buffer::Queue(producer) if producer.vacant() == 0 && !is_too_small => {
                producer.link(ring)
            }
            _ => {}
        }
    }

    /// Frees the rings that a pop under the channel's lock has left behind.
    #[inline]
    pub(super) fn free_spent_rings(&self) {
        match self.queue.get() {
            Some(queue) if queue.has_spent_rings() && !self.is_preallocated() => {
                queue.free_spent_rings();
            }
            _ => {}
        }
    }

    /// The same where there may be weights.
    pub(super) fn free_all_spent_rings(&self) {
        self.free_spent_rings();
        self.weights().inspect(|it| it.numbers.free_spent_rings());
    }
}
