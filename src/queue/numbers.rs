//! A queue of numbers that can grow without allocating under its owner's lock.

use std::alloc::Layout;
use std::sync::Arc;

use super::{Producer, Queue, Ring, Untyped};
use crate::sync::Lock;

/// Only `usize`s go in or come out, which is the type rule.
pub(crate) struct Numbers {
    producer: Lock<Producer>,
    queue: Arc<Queue>,
}

/// More storage for [`Numbers`].
pub(crate) struct NumberRing(Ring);

impl NumberRing {
    /// The ring that follows one of `slots`.
    pub(crate) fn after(slots: usize) -> Self {
        let value = Layout::new::<usize>();
        Self(Ring::new(value, Ring::size_after(value, slots, usize::MAX)))
    }
}

impl Numbers {
    pub(crate) fn new() -> Self {
        let producer = Producer::new(NumberRing::after(4).0, 0);
        Self {
            queue: producer.queue().clone(),
            producer: Lock::new(producer),
        }
    }

    /// Whether one more number has a slot.
    pub(crate) fn has_storage(&self) -> bool {
        let mut producer = self.producer.lock();
        producer.look();
        producer.vacant() > 0
    }

    /// The size of the ring that pushes go to.
    pub(crate) fn slots(&self) -> usize {
        self.producer.lock().slots()
    }

    /// Takes the ring, unless there is storage by now.
    pub(crate) fn link(&self, ring: &mut Option<NumberRing>) {
        let mut producer = self.producer.lock();
        if let Some(ring) = ring.take_if(|_| producer.vacant() == 0) {
            producer.link(ring.0);
        }
    }

    /// False if there is no slot.
    #[inline]
    pub(crate) fn push(&self, number: usize) -> bool {
        let mut producer = self.producer.lock();
        producer.allow(1);
        let has_slot = producer.can_push();
        if has_slot {
            let number = &mut Some(number);
            // SAFETY: this is a queue of `usize`.
            producer.push(unsafe { Untyped::new(number) });
        }
        has_slot
    }

    /// Removes the `count` oldest numbers, and returns their sum. Panics if there are fewer.
    #[inline]
    pub(crate) fn pop_sum(&self, count: usize) -> usize {
        let mut consumer = self.queue.consumer();
        let numbers = (0..count).filter_map(|_| {
            if !consumer.can_pop() {
                consumer.look(|len| len);
            }
            let mut number = None::<usize>;
            // SAFETY: this is a queue of `usize`.
            consumer.pop(unsafe { Untyped::new(&mut number) });
            number
        });
        numbers.sum()
    }

    /// For how many numbers, from the oldest on, `predicate` holds.
    pub(crate) fn count_while(&self, mut predicate: impl FnMut(usize) -> bool) -> usize {
        let consumer = self.queue.consumer();
        // SAFETY: this is a queue of `usize`, and the values stay while the consumer is locked.
        let holds = |value: &*const u8| predicate(unsafe { value.cast::<usize>().read() });
        consumer.peek().take_while(holds).count()
    }

    /// No lock may be held.
    #[inline]
    pub(crate) fn free_spent_rings(&self) {
        if self.queue.has_spent_rings() {
            self.queue.free_spent_rings();
        }
    }
}
