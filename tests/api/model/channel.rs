//! What a channel is, with no concurrency and no waiting.

use std::collections::VecDeque;

use anychan::ErrorKind;

use crate::support::*;

/// What the value with this number says it weighs. Most are light, and some are over any limit.
pub fn declared_weight(id: u32) -> usize {
    [1, 2, 0, 4, 1, 1, 3, 9, 1, 2, 1, 0, 40][id as usize % 13]
}

pub fn weight_of(id: u32) -> usize {
    declared_weight(id).max(1)
}

#[derive(Clone, Debug, Default)]
pub struct Channel {
    pub capacity: Option<usize>,
    /// Whether the capacity limits the total weight.
    pub is_weighted: bool,
    pub permits: usize,
    pub queue: VecDeque<u32>,
    pub closed: bool,
    pub cause: Option<u32>,
    pub senders: usize,
    pub receivers: usize,
    sent: u64,
    received: u64,
    discarded: u64,
}

impl Channel {
    pub fn new(capacity: Option<usize>) -> Self {
        Self {
            capacity,
            ..Self::default()
        }
    }

    pub fn is_unbuffered(&self) -> bool {
        self.capacity == Some(0)
    }

    /// In slots, or in weight.
    pub fn room(&self) -> usize {
        let used = match self.is_weighted {
            true => self.queue.iter().copied().map(weight_of).sum(),
            false => self.queue.len() + self.permits,
        };
        (self.capacity).map_or(usize::MAX, |capacity| capacity.saturating_sub(used))
    }

    /// How many of the first `weights` fit together. One that is over the limit passes alone.
    pub fn fitting(&self, weights: impl IntoIterator<Item = usize>) -> usize {
        let mut sum = 0;
        let fits = |&weight: &usize| {
            sum += weight;
            sum <= self.room() || sum == weight && self.queue.is_empty()
        };
        weights.into_iter().take_while(fits).count()
    }

    fn has_room_for(&self, id: u32) -> bool {
        match self.is_weighted {
            true => self.fitting([weight_of(id)]) == 1,
            false => self.room() > 0,
        }
    }

    fn push(&mut self, id: u32) {
        self.queue.push_back(id);
        self.sent += 1;
    }

    fn evict(&mut self) -> Option<u32> {
        self.discarded += 1;
        self.queue.pop_front()
    }

    pub fn try_send(&mut self, id: u32) -> Result<(), ErrorKind> {
        match (self.closed, self.has_room_for(id)) {
            (true, _) => return Err(Closed),
            (false, false) => return Err(Full),
            (false, true) => self.push(id),
        }
        Ok(())
    }

    pub fn can_reserve(&self) -> bool {
        !self.is_unbuffered() && !self.is_weighted
    }

    /// There must be room, unless it is closed.
    pub fn reserve(&mut self) -> Result<(), ErrorKind> {
        if self.closed {
            return Err(Closed);
        }
        self.permits += 1;
        self.add_handle((1, 0));
        Ok(())
    }

    /// Sends with a permit, whatever the capacity is by now, or only drops it.
    pub fn end_permit(&mut self, id: Option<u32>) -> Result<(), ErrorKind> {
        let outcome = if self.closed { Err(Closed) } else { Ok(()) };
        id.filter(|_| outcome.is_ok()).inspect(|&id| self.push(id));
        self.permits -= 1;
        self.drop_handle((1, 0));
        outcome
    }

    pub fn force_send(&mut self, id: u32) -> Result<Option<u32>, ErrorKind> {
        match self.try_send(id) {
            // It is unbuffered, or permits hold every slot.
            Err(Full) if self.queue.is_empty() => Ok(Some(id)),
            Err(Full) => {
                let oldest = self.evict();
                while self.is_weighted && !self.has_room_for(id) {
                    self.evict();
                }
                self.push(id);
                Ok(oldest)
            }
            outcome => outcome.map(|()| None),
        }
    }

    pub fn try_recv(&mut self) -> Result<u32, ErrorKind> {
        let id = self
            .queue
            .pop_front()
            .ok_or(if self.closed { Closed } else { Empty })?;
        self.received += 1;
        Ok(id)
    }

    /// Counts a value that went straight from a sender to a receiver.
    pub fn hand_over(&mut self) {
        self.sent += 1;
        self.received += 1;
    }

    pub fn close(&mut self, cause: Option<u32>) -> bool {
        self.cause = self.cause.or(cause);
        !std::mem::replace(&mut self.closed, true)
    }

    pub fn discard_backlog(&mut self) {
        self.discarded += self.queue.drain(..).count() as u64;
    }

    pub fn set_capacity(&mut self, capacity: usize) -> Result<(), ErrorKind> {
        if capacity == 0 || matches!(self.capacity, None | Some(0)) {
            return Err(ErrorKind::InvalidCapacity);
        }
        self.capacity = Some(capacity);
        Ok(())
    }

    pub fn add_handle(&mut self, (senders, receivers): (usize, usize)) {
        self.senders += senders;
        self.receivers += receivers;
    }

    pub fn drop_handle(&mut self, (senders, receivers): (usize, usize)) {
        self.senders -= senders;
        self.receivers -= receivers;
        self.closed |= self.senders == 0 || self.receivers == 0;
        if self.receivers == 0 {
            self.discard_backlog();
        }
    }

    /// Compares all that even a weak handle can tell, except the numbers of senders and receivers.
    pub fn check(&self, real: &dyn Control) {
        assert_eq!(
            (real.is_closed(), failure_of(real.cause())),
            (self.closed, self.cause)
        );
        assert_eq!(real.counts(), (self.sent, self.received, self.discarded));
    }

    pub fn check_fill(&self, real: &dyn Handle) {
        assert_eq!(
            (real.len(), real.capacity()),
            (self.queue.len(), self.capacity)
        );
        assert_eq!(
            (real.is_empty(), real.is_full()),
            (self.queue.is_empty(), self.room() == 0)
        );
    }
}
