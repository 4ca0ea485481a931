//! What channels are once futures wait on them: who is woken, and who may complete.

use std::collections::{BTreeMap, VecDeque};

use anychan::Direction::{self, Recv, Send};
use anychan::ErrorKind;

use super::channel::{Channel, weight_of};
use super::line::{Caller, FutureId, Line};
use crate::support::*;

/// The index of a channel, and one of its two directions.
pub type Side = (usize, Direction);

/// The values that a call has received, or its failure.
pub type Outcome = Result<Vec<u32>, ErrorKind>;

/// A call on one side, or a select over two.
#[derive(Clone, Default)]
pub struct Pending {
    pub arms: Vec<Side>,
    /// How many values it receives at most.
    pub limit: usize,
    pub unsent: VecDeque<u32>,
    /// Whether it waits for a permit.
    pub reserves: bool,
    /// The weight of the value with which it last waited.
    pub weight: usize,
    /// Set on a long select until it first waits, which its arms then do as observers.
    pub will_observe: bool,
    /// The channel on which a receiver has taken a value from it since its last poll.
    pub taken_on: Option<usize>,
    pub is_woken: bool,
}

#[derive(Clone, Default)]
pub struct Turns {
    pub channels: [Channel; 2],
    pub futures: BTreeMap<FutureId, Pending>,
    lines: [[Line; 2]; 2],
}

impl Turns {
    /// Fails with `Full` if the caller would have to wait.
    pub fn send(&mut self, channel: usize, caller: Caller, value: u32) -> Result<(), ErrorKind> {
        let side = (channel, Send);
        let share = match &self.channels[channel] {
            model if model.is_weighted && !model.closed => {
                // A value that fits, but not behind all the waiters, can only overtake.
                let alone = model.fitting([weight_of(value)]);
                let in_turn = model.fitting(self.weights(side).chain([weight_of(value)]));
                self.line_mut(side).share(caller, alone * in_turn.max(1))
            }
            _ => self.share(side, caller),
        };
        if share == 0 {
            return Err(Full);
        }
        let outcome = self.channels[channel].try_send(value);
        self.leave(side, caller);
        outcome
    }

    /// Fails with `Full` if the caller would have to wait.
    pub fn reserve(&mut self, channel: usize, caller: Caller) -> Result<(), ErrorKind> {
        let side = (channel, Send);
        if !self.channels[channel].can_reserve() {
            return Err(ErrorKind::Unsupported);
        } else if self.share(side, caller) == 0 {
            return Err(Full);
        }
        let outcome = self.channels[channel].reserve();
        self.leave(side, caller);
        outcome
    }

    /// Fails with `Empty` if the caller would have to wait.
    pub fn recv(&mut self, channel: usize, caller: Caller, limit: usize) -> Outcome {
        let side = (channel, Recv);
        loop {
            let share = self.share(side, caller);
            let model = &mut self.channels[channel];
            let outcome = if share == 0 {
                self.serve();
                return Err(Empty);
            } else if model.closed || !model.is_unbuffered() {
                let first = model.try_recv();
                let others = (1..limit.min(share)).map_while(|_| model.try_recv().ok());
                first.map(|first| [first].into_iter().chain(others).collect())
            } else if let Some(value) = self.take_first_offer(channel) {
                Ok(vec![value])
            } else {
                continue;
            };
            self.leave(side, caller);
            return outcome;
        }
    }

    /// Tries one arm of a future that is being polled. `None` if that arm has to wait.
    pub fn try_arm(&mut self, future: FutureId, arm: usize) -> Option<Outcome> {
        let (caller, pending) = (Caller::Future(future), self.pending(future));
        let ((channel, direction), limit) = (pending.arms[arm], pending.limit);
        if let Some(taken_on) = pending.taken_on.take() {
            assert_eq!(channel, taken_on, "a delivered send did not win");
        }
        if direction == Recv {
            return Some(self.recv(channel, caller, limit)).filter(|it| *it != Err(Empty));
        } else if pending.reserves {
            let outcome = self.reserve(channel, caller).map(|()| Vec::new());
            return Some(outcome).filter(|it| *it != Err(Full));
        }
        // Each value of a batch comes as a new call.
        while let Some(&value) = self.pending(future).unsent.front() {
            match self.send(channel, caller, value) {
                Ok(()) => self.pending(future).unsent.pop_front(),
                Err(Full) => return None,
                Err(kind) => return Some(Err(kind)),
            };
        }
        Some(Ok(Vec::new()))
    }

    /// Puts a future to sleep. The arms that have a place keep it.
    pub fn wait(&mut self, future: FutureId) {
        let pending = self.pending(future);
        pending.is_woken = false;
        pending.weight = (pending.unsent.front()).map_or(pending.weight, |&id| weight_of(id));
        let observes = std::mem::take(&mut pending.will_observe);
        for side in pending.arms.clone() {
            let model = &self.channels[side.0];
            let must_queue = side.1 == Send && (model.is_unbuffered() || model.is_weighted);
            match self.line_mut(side) {
                line if line.contains(future) => {}
                line if observes && !must_queue => line.observe(future),
                line => line.join(future),
            }
        }
        self.serve();
    }

    /// Removes a future, and returns the values that it has not delivered.
    pub fn end(&mut self, future: FutureId) -> VecDeque<u32> {
        for side in self.pending(future).arms.clone() {
            self.leave(side, Caller::Future(future));
        }
        self.futures.remove(&future).unwrap().unsent
    }

    /// Wakes those whose turn has come. It follows every change to a channel.
    pub fn serve(&mut self) {
        for side in [(0, Send), (0, Recv), (1, Send), (1, Recv)] {
            let available = self.available(side);
            for future in self.line_mut(side).serve(available) {
                self.pending(future).is_woken = true;
            }
        }
    }

    /// The number of waiters that `Stats` reports.
    pub fn waiting(&self, side: Side) -> usize {
        let line = self.line(side);
        let is_undecided = |future: &&FutureId| self.futures[future].taken_on.is_none();
        line.unserved() + line.observers().iter().filter(is_undecided).count()
    }

    pub fn line(&self, (channel, direction): Side) -> &Line {
        &self.lines[channel][usize::from(direction == Recv)]
    }

    fn line_mut(&mut self, (channel, direction): Side) -> &mut Line {
        &mut self.lines[channel][usize::from(direction == Recv)]
    }

    fn pending(&mut self, future: FutureId) -> &mut Pending {
        self.futures.get_mut(&future).unwrap()
    }

    fn weights(&self, side: Side) -> impl Iterator<Item = usize> {
        (self.line(side).waiters().iter()).map(|future| self.futures[future].weight)
    }

    fn available(&self, (channel, direction): Side) -> usize {
        let model = &self.channels[channel];
        match direction {
            _ if model.closed => usize::MAX,
            Send if model.is_weighted => model.fitting(self.weights((channel, Send))),
            Send => model.room(),
            Recv if model.is_unbuffered() => self.line((channel, Send)).waiters().len(),
            Recv => model.queue.len(),
        }
    }

    fn share(&mut self, side: Side, caller: Caller) -> usize {
        let available = self.available(side);
        if self.channels[side.0].closed {
            return available;
        }
        self.line_mut(side).share(caller, available)
    }

    fn leave(&mut self, side: Side, caller: Caller) {
        self.line_mut(side).leave(caller);
        self.serve();
    }

    /// `None` if the offer is void, because its select has delivered on the other channel. Such an
    /// offer counts as a value until a receiver finds that out, or the select ends.
    fn take_first_offer(&mut self, channel: usize) -> Option<u32> {
        let senders = self.line_mut((channel, Send));
        let future = senders.waiters()[0];
        senders.leave(Caller::Future(future));
        let sender = self.pending(future);
        if sender.taken_on.is_some() {
            return None;
        }
        (sender.taken_on, sender.is_woken) = (Some(channel), true);
        let value = sender.unsent.pop_front();
        self.channels[channel].hand_over();
        value
    }
}
