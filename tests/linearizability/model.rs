//! What a pair of channels does when calls come one at a time.

use std::collections::VecDeque;

use anychan::Direction;

/// The two channels of a history.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    /// `None` is unbounded.
    pub capacities: [Option<usize>; 2],
    pub extra: Extra,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extra {
    Nothing,
    /// Calls may also reserve slots.
    Permits,
    /// The capacities limit the total of [`weigh`].
    Weights,
}

pub fn weigh(value: &u32) -> usize {
    *value as usize % 4
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// For this value. It matters only where values have weights.
    Room(u32),
    Value,
}

/// A channel's index, and what a call needs of it.
pub type Want = (usize, Need);

/// What a call claims was true, or was done, at one instant. The first field names the channel.
#[derive(Clone, Debug)]
pub enum Step {
    Sent(usize, u32),
    Received(usize, Vec<u32>),
    /// The value sent, and the oldest one evicted, or itself if permits hold every slot.
    Forced(usize, u32, Option<u32>),
    Reserved(usize),
    SentReserved(usize, u32),
    /// A permit has gone without sending.
    Released(usize),
    Disconnected((usize, Direction)),
    /// Full, empty, a timeout or `default`: none of these could proceed.
    NotReady(Vec<Want>),
    /// Threads slept with nobody left to wake them, and each wanted any of these.
    Standstill(Vec<Vec<Want>>),
    Len(usize, usize),
    IsFull(usize, bool),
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
    is_weighted: bool,
    permits: usize,
    is_closed: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Model([Channel; 2]);

impl Channel {
    fn has_room_for(&self, value: u32) -> bool {
        if !self.is_weighted {
            return self.values.len() + self.permits < self.capacity;
        }
        let weights = self
            .values
            .iter()
            .chain([&value])
            .map(|it| weigh(it).max(1));
        self.values.is_empty() || weights.sum::<usize>() <= self.capacity
    }

    /// Returns the oldest value that had to go.
    fn force(&mut self, value: u32) -> Option<u32> {
        let mut oldest = None;
        while !self.has_room_for(value) && (oldest.is_none() || self.is_weighted) {
            let Some(evicted) = self.values.pop_front() else {
                return Some(value);
            };
            oldest = oldest.or(Some(evicted));
        }
        self.values.push_back(value);
        oldest
    }

    /// Returns whether there was one.
    fn release_permit(&mut self) -> bool {
        let left = self.permits.checked_sub(1);
        left.inspect(|&left| self.permits = left).is_some()
    }

    /// Returns whether it was open.
    fn close(&mut self) -> bool {
        !std::mem::replace(&mut self.is_closed, true)
    }
}

impl Model {
    pub fn new(setup: Setup) -> Self {
        Self(setup.capacities.map(|capacity| Channel {
            values: VecDeque::new(),
            capacity: capacity.unwrap_or(usize::MAX),
            is_weighted: setup.extra == Extra::Weights,
            permits: 0,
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
                !channel.is_closed && channel.capacity > 0 && channel.force(value) == evicted
            }
            Step::Reserved(index) => {
                let channel = &mut self.0[index];
                let has_room = channel.has_room_for(0);
                channel.permits += 1;
                has_room && !channel.is_closed
            }
            Step::SentReserved(index, value) => {
                let channel = &mut self.0[index];
                channel.values.push_back(value);
                channel.release_permit() && !channel.is_closed
            }
            Step::Released(index) => self.0[index].release_permit(),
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
                let wants = || threads.iter().flatten().copied();
                // By weight, a sender also waits behind another for which there is no room.
                let is_held_up = |(index, need): Want| {
                    let blocks =
                        |it: Want| it.0 == index && it.1 != Need::Value && self.must_wait(it);
                    self.0[index].is_weighted && need != Need::Value && wants().any(blocks)
                };
                wants().all(|want| self.must_wait(want) || is_held_up(want))
                    && !self.could_meet(threads)
            }
            Step::Len(index, len) => self.0[index].values.len() == len,
            Step::IsFull(index, is_full) => self.0[index].has_room_for(0) != is_full,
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
    fn must_wait(&self, (index, need): Want) -> bool {
        let channel = &self.0[index];
        !channel.is_closed
            && match need {
                Need::Room(value) => !channel.has_room_for(value),
                Need::Value => channel.values.is_empty(),
            }
    }

    /// Whether one thread wants to send on an unbuffered channel that another wants to receive from.
    fn could_meet(&self, threads: &[Vec<Want>]) -> bool {
        let opposes = |a: &Want, b: &Want| {
            a.0 == b.0 && self.0[a.0].capacity == 0 && (a.1 == Need::Value) != (b.1 == Need::Value)
        };
        threads.iter().enumerate().any(|(thread, wants)| {
            let mut earlier = threads[..thread].iter().flatten();
            earlier.any(|theirs| wants.iter().any(|mine| opposes(mine, theirs)))
        })
    }
}
