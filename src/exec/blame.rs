//! Finds the first cause among a group's failures.
//!
//! The order of the reports does not tell: a failing task drops its handles, and so fails its
//! partners, before it returns its own error. So each channel remembers who closed it, and each task
//! the last channel that it found closed. If the closer has failed too, the blame passes to it.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::sync::atomic::{AtomicU64, Ordering};

use super::GroupError;
use crate::wait::ActorId;

/// A number that is greater than all before it, to name an actor or to order events.
pub(super) fn next_serial() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    // Relaxed: the counter's own order agrees with whatever else orders two calls.
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

/// What came before a failure.
#[derive(Clone, Copy, Default)]
pub(super) enum Trigger {
    /// Nothing that the group knows of.
    #[default]
    None,
    /// The task found a channel closed.
    Closed {
        closer: ActorId,
        /// From [`next_serial`].
        seen_at: u64,
        /// Whether that was by a failure that the group knew of.
        by_failure: bool,
    },
    /// Something that has yet to be reported, such as whatever dropped a task.
    Unreported,
}

pub(super) struct Failure {
    pub(super) error: GroupError,
    /// The task that failed, if one did.
    pub(super) task: Option<ActorId>,
    pub(super) trigger: Trigger,
}

impl Failure {
    /// One that is no task's, and that nothing led to.
    pub(super) fn outright(error: GroupError) -> Self {
        Self {
            error,
            task: None,
            trigger: Trigger::None,
        }
    }

    fn seen_at(&self) -> u64 {
        match self.trigger {
            Trigger::Closed { seen_at, .. } => seen_at,
            Trigger::None | Trigger::Unreported => 0,
        }
    }

    fn echoes_another(&self) -> bool {
        matches!(
            self.trigger,
            Trigger::Closed {
                by_failure: true,
                ..
            } | Trigger::Unreported
        )
    }
}

/// The failures of one group, in the order of their reports.
#[derive(Default)]
pub(super) struct Failures {
    list: Vec<Failure>,
    by_task: HashMap<ActorId, usize>,
    /// For a nested group and its failed tasks, the task of this group that runs it.
    hosts: HashMap<ActorId, ActorId>,
    addresses: HashSet<usize>,
}

impl Failures {
    pub(super) fn push(&mut self, failure: Failure) {
        self.by_task
            .extend(failure.task.map(|task| (task, self.list.len())));
        self.addresses.insert(failure.error.address());
        self.list.push(failure);
    }

    pub(super) fn note_host(&mut self, nested: ActorId, host: ActorId) {
        self.hosts.insert(nested, host);
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        self.addresses.contains(&address)
    }

    /// The first cause, as far as it is known yet.
    pub(super) fn first_cause(&self) -> Option<GroupError> {
        Some(self.list[self.root()?].error.clone())
    }

    /// The first cause, with all the others attached.
    pub(super) fn verdict(&self) -> Option<GroupError> {
        let root = self.root()?;
        let others = self.list[..root].iter().chain(&self.list[root + 1..]);
        Some(
            self.list[root]
                .error
                .with_others(others.map(|it| it.error.clone()).collect()),
        )
    }

    /// Whether `task` failed only because of another failure.
    pub(super) fn is_consequence(&self, task: ActorId) -> bool {
        let follows =
            |&index: &usize| self.list[index].echoes_another() || self.cause_of(index).is_some();
        self.by_task.get(&task).is_some_and(follows)
    }

    fn root(&self) -> Option<usize> {
        // After at most one unreported trigger each step goes back in time, so the walk ends.
        iter::successors((!self.list.is_empty()).then_some(0), |&index| {
            self.cause_of(index)
        })
        .last()
    }

    fn cause_of(&self, index: usize) -> Option<usize> {
        match self.list[index].trigger {
            Trigger::None => None,
            Trigger::Unreported => self.list.iter().position(|it| !it.echoes_another()),
            Trigger::Closed {
                closer, seen_at, ..
            } => {
                let cause = *self
                    .by_task
                    .get(self.hosts.get(&closer).unwrap_or(&closer))?;
                // A closer that failed over something that it saw later was still well back then.
                let failure = &self.list[cause];
                let was_failing =
                    failure.seen_at() < seen_at && !matches!(failure.trigger, Trigger::Unreported);
                was_failing.then_some(cause)
            }
        }
    }
}
