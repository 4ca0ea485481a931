//! Those who wait on one side of a channel, and whose turn it is.

use crate::support::MAX_OVERTAKES;

/// Names a pending future.
pub type FutureId = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A call that cannot wait, or whose time has run out.
    Impatient,
    /// A blocking call that has not yet gone to sleep.
    Thread,
    Future(FutureId),
}

#[derive(Clone, Default)]
pub struct Line {
    /// In order of arrival.
    waiters: Vec<FutureId>,
    /// How many of the first waiters have a value or a slot set aside.
    served: usize,
    overtakes: usize,
    /// The idle arms of long selects. Nothing is set aside for them.
    observers: Vec<FutureId>,
}

impl Line {
    pub fn waiters(&self) -> &[FutureId] {
        &self.waiters
    }

    pub fn unserved(&self) -> usize {
        self.waiters.len() - self.served
    }

    pub fn observers(&self) -> &[FutureId] {
        &self.observers
    }

    pub fn contains(&self, future: FutureId) -> bool {
        self.waiters.contains(&future) || self.observers.contains(&future)
    }

    pub fn join(&mut self, future: FutureId) {
        self.waiters.push(future);
    }

    pub fn observe(&mut self, future: FutureId) {
        self.observers.push(future);
    }

    pub fn leave(&mut self, caller: Caller) {
        if let Some(place) = self.place_of(caller) {
            self.waiters.remove(place);
            self.served -= usize::from(place < self.served);
        }
        if self.waiters.is_empty() {
            self.overtakes = 0;
        }
        (self.observers).retain(|&future| Caller::Future(future) != caller);
    }

    /// How many of the `available` values or slots the caller may take. Counts an overtake.
    pub fn share(&mut self, caller: Caller, available: usize) -> usize {
        if caller == Caller::Impatient || available == 0 {
            return available;
        }
        let surplus = available.saturating_sub(self.waiters.len());
        match self.place_of(caller) {
            Some(place) if place < self.served => surplus + 1,
            Some(_) => 0,
            None if surplus == 0 && self.overtakes < MAX_OVERTAKES => {
                self.overtakes += 1;
                1
            }
            None => surplus,
        }
    }

    /// Sets what is available aside for the first waiters, and returns who is woken by that.
    pub fn serve(&mut self, available: usize) -> Vec<FutureId> {
        let served = available.min(self.waiters.len());
        let mut woken = self.waiters[self.served.min(served)..served].to_vec();
        self.served = served;
        if available > 0 {
            woken.append(&mut self.observers);
        }
        woken
    }

    fn place_of(&self, caller: Caller) -> Option<usize> {
        (self.waiters.iter()).position(|&future| Caller::Future(future) == caller)
    }
}
