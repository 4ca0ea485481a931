//! What a channel is, with no concurrency and no waiting.

use std::collections::VecDeque;

use anychan::ErrorKind;

use crate::support::*;

#[derive(Clone, Debug, Default)]
pub struct Channel {
    pub capacity: Option<usize>,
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

    pub fn room(&self) -> usize {
        self.capacity.map_or(usize::MAX, |capacity| {
            capacity.saturating_sub(self.queue.len())
        })
    }

    pub fn try_send(&mut self, id: u32) -> Result<(), ErrorKind> {
        match (self.closed, self.room()) {
            (true, _) => Err(Closed),
            (false, 0) => Err(Full),
            _ => {
                self.queue.push_back(id);
                self.sent += 1;
                Ok(())
            }
        }
    }

    pub fn force_send(&mut self, id: u32) -> Result<Option<u32>, ErrorKind> {
        match self.try_send(id) {
            Err(Full) if self.is_unbuffered() => Ok(Some(id)),
            Err(Full) => {
                self.queue.push_back(id);
                self.sent += 1;
                self.discarded += 1;
                Ok(self.queue.pop_front())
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

    /// Compares all that any handle, even a weak one, can tell, except for the numbers of parties.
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
