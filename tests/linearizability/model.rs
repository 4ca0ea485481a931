//! What a pair of channels does when calls come one at a time.

use std::collections::VecDeque;

use anychan::Direction;

/// `None` is unbounded.
pub type Capacities = [Option<usize>; 2];

/// A channel's index, and which way a call wants to move a value.
pub type Want = (usize, Direction);

/// What a call claims was true, or was done, at one instant. The first field names the channel.
#[derive(Clone, Debug)]
pub enum Step {
    Sent(usize, u32),
    Received(usize, Vec<u32>),
    /// The value sent, and the one evicted.
    Forced(usize, u32, Option<u32>),
    Disconnected(Want),
    /// Full, empty, a timeout or `default`: none of these could proceed.
    NotReady(Vec<Want>),
    /// Threads slept with nobody left to wake them, and each wanted any of these.
    Standstill(Vec<Vec<Want>>),
    Len(usize, usize),
    IsClosed(usize, bool),
    /// Whether it was open, here and in the next.
    Closed(usize, bool),
    Aborted(usize, bool),
    Resized(usize, usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Channel {
    values: VecDeque<u32>,
    capacity: usize,
    is_closed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Model([Channel; 2]);

impl Channel {
    fn has_room(&self) -> bool {
        self.values.len() < self.capacity
    }

    /// Returns whether it was open.
    fn close(&mut self) -> bool {
        !std::mem::replace(&mut self.is_closed, true)
    }
}

impl Model {
    pub fn new(capacities: Capacities) -> Self {
        Self(capacities.map(|capacity| Channel {
            values: VecDeque::new(),
            capacity: capacity.unwrap_or(usize::MAX),
            is_closed: false,
        }))
    }

    /// The state after `step`, if it can be taken alone now.
    pub fn after(&self, step: &Step) -> Option<Self> {
        let mut next = self.clone();
        next.take(step).then_some(next)
    }

    /// Whether the two can be taken together, as the hand-off on an unbuffered channel.
    pub fn allows_meeting(&self, send: &Step, receive: &Step) -> bool {
        matches!(
            (send, receive),
            (&Step::Sent(to, value), Step::Received(from, values))
                if to == *from && *values == [value] && self.0[to].capacity == 0 && !self.0[to].is_closed
        )
    }

    fn take(&mut self, step: &Step) -> bool {
        match *step {
            Step::Sent(index, value) => self.take(&Step::Forced(index, value, None)),
            Step::Forced(index, value, evicted) => {
                let channel = &mut self.0[index];
                let is_full = !channel.has_room();
                let oldest = channel.values.pop_front_if(|_| is_full);
                channel.values.push_back(value);
                !channel.is_closed && channel.capacity > 0 && oldest == evicted
            }
            Step::Received(index, ref values) => {
                let queue = &mut self.0[index].values;
                !values.is_empty() && values.iter().all(|&value| queue.pop_front() == Some(value))
            }
            Step::Disconnected((index, direction)) => {
                let channel = &self.0[index];
                channel.is_closed && (direction == Direction::Send || channel.values.is_empty())
            }
            Step::NotReady(ref wants) => wants.iter().all(|&want| self.must_wait(want)),
            Step::Standstill(ref threads) => {
                threads.iter().flatten().all(|&want| self.must_wait(want)) && !could_meet(threads)
            }
            Step::Len(index, len) => self.0[index].values.len() == len,
            Step::IsClosed(index, is_closed) => self.0[index].is_closed == is_closed,
            Step::Closed(index, was_open) => self.0[index].close() == was_open,
            Step::Aborted(index, was_open) => {
                self.0[index].values.clear();
                self.0[index].close() == was_open
            }
            Step::Resized(index, capacity) => {
                self.0[index].capacity = capacity;
                true
            }
        }
    }

    /// Always so on an open, unbuffered channel: a partner's call may have begun, yet not arrived.
    fn must_wait(&self, (index, direction): Want) -> bool {
        let channel = &self.0[index];
        !channel.is_closed
            && match direction {
                Direction::Send => !channel.has_room(),
                Direction::Recv => channel.values.is_empty(),
            }
    }
}

/// Whether one thread wants to send on a channel that another wants to receive from.
fn could_meet(threads: &[Vec<Want>]) -> bool {
    let opposes = |a: &Want, b: &Want| a.0 == b.0 && a.1 != b.1;
    threads.iter().enumerate().any(|(thread, wants)| {
        let mut earlier = threads[..thread].iter().flatten();
        earlier.any(|theirs| wants.iter().any(|mine| opposes(mine, theirs)))
    })
}
