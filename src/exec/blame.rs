//! Finds the first cause among a group's failures.
//!
//! The first failure to be reported need not be the first cause: a failing task drops its handles,
//! and so makes other tasks fail, before it returns its own error. So each channel remembers who
//! closed it, and each task remembers the last channel that it found closed. If the closer has
//! failed too, the blame passes to it. Otherwise it passes to a *deserter*: a failed task that
//! dropped a receiver of that channel, but did not close it because another receiver was left.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{iter, ptr};

use super::GroupError;
use crate::ChannelId;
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
    Closed(Sighting),
    /// Something that has yet to be reported, such as whatever dropped a task.
    Unreported,
}

/// The occasion on which a task found a channel closed.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    pub(super) closer: ActorId,
    /// The channel, unless the task was receiving: a dropped receiver may be why it closed.
    pub(super) unread: Option<ChannelId>,
    /// From [`next_serial`].
    seen_at: u64,
    /// Whether it was closed by a failure that the group knew of.
    pub(super) by_failure: bool,
    /// Whether a loop read to the end of a channel that was closed by hand.
    pub(super) was_complete: bool,
}

impl Sighting {
    pub(super) fn now(closer: ActorId) -> Self {
        Self {
            closer,
            unread: None,
            seen_at: next_serial(),
            by_failure: false,
            was_complete: false,
        }
    }

    /// Whether `suspect` was failing already when the channel was found closed.
    fn may_follow_from(self, suspect: &Failure) -> bool {
        let is_earlier = match suspect.trigger {
            Trigger::None => true,
            Trigger::Closed(theirs) => theirs.seen_at < self.seen_at,
            Trigger::Unreported => false,
        };
        // A producer that closed its output, and gave up only on hearing of a failure, did no harm.
        is_earlier && !(self.was_complete && suspect.had_heard_of_another)
    }
}

#[derive(Clone)]
pub(super) struct Failure {
    pub(super) error: GroupError,
    /// The task that failed, if one did.
    pub(super) task: Option<ActorId>,
    pub(super) trigger: Trigger,
    /// Whether `Scope::check` or a join had told that task of another failure.
    pub(super) had_heard_of_another: bool,
}

impl Failure {
    /// A failure that belongs to no task and has no earlier cause, such as a deadlock or an abort.
    pub(super) fn outright(error: GroupError) -> Self {
        Self {
            error,
            task: None,
            trigger: Trigger::None,
            had_heard_of_another: false,
        }
    }

    /// Whether this is known to follow from another failure, even if that has yet to be reported.
    pub(super) fn echoes_another(&self) -> bool {
        match self.trigger {
            Trigger::None => false,
            Trigger::Closed(sighting) => sighting.by_failure,
            Trigger::Unreported => true,
        }
    }
}

/// The failures of one group, in the order of their reports.
#[derive(Default)]
pub(super) struct Failures {
    list: Vec<Failure>,
    by_task: HashMap<ActorId, usize>,
    /// For a nested group and its failed tasks: the task of this group that runs it, and the failure,
    /// which that task may never get to report.
    nested: HashMap<ActorId, (ActorId, Failure)>,
    /// For a channel, the first failing task that had dropped a receiver of it.
    deserters: HashMap<ChannelId, ActorId>,
    addresses: HashSet<usize>,
}

impl Failures {
    pub(super) fn push(&mut self, failure: Failure) {
        self.by_task
            .extend(failure.task.map(|task| (task, self.list.len())));
        self.addresses.insert(failure.error.address());
        self.list.push(failure);
    }

    pub(super) fn note_nested(&mut self, actor: ActorId, host: ActorId, failure: &Failure) {
        (self.nested.entry(actor)).or_insert_with(|| (host, failure.clone()));
    }

    /// The failed tasks and nested groups that the enclosing groups have been told of.
    pub(super) fn actors(&self) -> impl Iterator<Item = ActorId> {
        self.by_task.keys().chain(self.nested.keys()).copied()
    }

    /// Takes out the failures of these nested actors, unless a failure of this group may follow
    /// from them. They hold the user's errors, so they must be dropped outside the lock.
    pub(super) fn take_nested(&mut self, actors: &HashSet<ActorId>) -> Vec<(ActorId, Failure)> {
        if !self.list.is_empty() {
            return Vec::new();
        }
        self.deserters.retain(|_, task| !actors.contains(task));
        actors
            .iter()
            .filter_map(|actor| self.nested.remove(actor))
            .collect()
    }

    pub(super) fn note_deserter(&mut self, task: ActorId, channels: &HashSet<ChannelId>) {
        for &channel in channels {
            self.deserters.entry(channel).or_insert(task);
        }
    }

    pub(super) fn contains(&self, address: usize) -> bool {
        self.addresses.contains(&address)
    }

    /// The first cause, as far as it is known yet.
    pub(super) fn first_cause(&self) -> Option<GroupError> {
        Some(self.root()?.error.clone())
    }

    /// The first cause, with all the others attached.
    pub(super) fn verdict(&self) -> Option<GroupError> {
        let root = self.root()?;
        let others = self.list.iter().filter(|&it| !ptr::eq(it, root));
        Some((root.error).with_others(others.map(|it| it.error.clone()).collect()))
    }

    /// Whether `task` failed only because of another failure.
    pub(super) fn is_consequence(&self, task: ActorId) -> bool {
        // What a task has heard of may be a failure that it caused itself.
        let is_root = |failure| self.root().is_some_and(|root| ptr::eq(root, failure));
        self.of_task(task).is_some_and(|it| {
            it.echoes_another()
                || self.cause_of(it).is_some()
                || it.had_heard_of_another && !is_root(it)
        })
    }

    fn of_task(&self, task: ActorId) -> Option<&Failure> {
        Some(&self.list[*self.by_task.get(&task)?])
    }

    fn of_actor(&self, actor: ActorId) -> Option<&Failure> {
        match self.nested.get(&actor) {
            Some((host, nested)) => self.of_task(*host).or(Some(nested)),
            None => self.of_task(actor),
        }
    }

    fn root(&self) -> Option<&Failure> {
        // After at most one unreported trigger each step goes back in time, so the walk ends.
        iter::successors(self.list.first(), |failure| self.cause_of(failure)).last()
    }

    fn cause_of(&self, failure: &Failure) -> Option<&Failure> {
        match failure.trigger {
            Trigger::None => None,
            Trigger::Unreported => self.list.iter().find(|it| !it.echoes_another()),
            Trigger::Closed(sighting) => {
                let deserter = sighting
                    .unread
                    .and_then(|channel| self.deserters.get(&channel));
                let suspects = iter::once(&sighting.closer).chain(deserter);
                (suspects.filter_map(|&it| self.of_actor(it)))
                    .find(|it| sighting.may_follow_from(it))
            }
        }
    }
}
