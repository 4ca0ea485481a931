//! Changing a channel's capacity, and allocating all of it in advance.

use std::sync::atomic::Ordering;

use super::buffer::Buffer;
use super::{Flavour, RawChannel};
use crate::error::ChannelError;
use crate::queue::{Inline, Producer, Ring};

impl RawChannel {
    /// The capacity; `None` if there is no limit.
    pub(crate) fn limit(&self) -> Option<usize> {
        (self.status.flavour != Flavour::Unbounded).then(|| self.snapshot().capacity)
    }

    pub(crate) fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
        let fixed = match self.status.flavour {
            Flavour::Bounded | Flavour::Weighted => return self.resize(capacity),
            Flavour::Unbounded => &"an unbounded channel",
            Flavour::Rendezvous => &"an unbuffered channel",
            Flavour::Timer | Flavour::Never => &"a timer",
        };
        Err(ChannelError::fixed_capacity(fixed))
    }

    fn resize(&self, capacity: usize) -> Result<(), ChannelError> {
        if capacity == 0 {
            return Err(ChannelError::zero_capacity());
        }
        loop {
            let state = self.lock();
            if self.is_preallocated() && state.buffer.slots() < capacity && !self.status.is_closed()
            {
                drop(state);
                self.allocate(capacity)?;
                continue;
            }
            self.status.set_capacity(capacity);
            self.unlock(state);
            return Ok(());
        }
    }

    pub(crate) fn preallocate(&self) -> Result<(), ChannelError> {
        match self.status.flavour {
            Flavour::Bounded => {}
            Flavour::Unbounded => {
                return Err(ChannelError::unsupported(
                    &"an unbounded channel has no size to allocate",
                ));
            }
            Flavour::Weighted => {
                let reason = &"a channel bounded by weight has no number of slots to allocate";
                return Err(ChannelError::unsupported(reason));
            }
            Flavour::Rendezvous | Flavour::Timer | Flavour::Never => return Ok(()),
        }
        let notes = self.make_notes();
        loop {
            let (state, capacity) = (self.lock(), self.status.capacity());
            if state.buffer.slots() >= capacity || self.status.is_closed() {
                // Relaxed, here and below: the lock orders it for all but a receive in progress,
                // which at worst frees a ring once more.
                notes.is_preallocated.store(true, Ordering::Relaxed);
                return Ok(());
            }
            drop(state);
            self.allocate(capacity)?;
        }
    }

    /// Such a channel keeps the rings that it has left, so that a receive frees nothing.
    pub(crate) fn is_preallocated(&self) -> bool {
        (self.notes()).is_some_and(|notes| notes.is_preallocated.load(Ordering::Relaxed))
    }

    /// Moves the producer to one ring that holds `capacity` values. Another thread may be quicker.
    fn allocate(&self, capacity: usize) -> Result<(), ChannelError> {
        let ring = Ring::resident(self.value, capacity.max(Inline::new(self.value).slots()));
        let ring = ring.ok_or_else(|| ChannelError::too_large(capacity))?;
        if self.queue.get().is_none() {
            self.move_to_queue(Producer::new(ring, capacity));
            return Ok(());
        }
        let mut state = self.lock();
        match &mut state.buffer {
            Buffer::Queue(producer) if producer.slots() < capacity => producer.link(ring),
            _ => {}
        }
        Ok(())
    }
}
