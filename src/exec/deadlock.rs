//! Who waits for what, and the proof that nobody can go on.
//!
//! A thread's probe says which channels it sleeps on. An async task can be woken by whoever holds a
//! clone of its waker, so it depends on the group alone if the group's channels hold them all.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::GroupError;
use super::blame::Failure;
use super::supervisor::Supervisor;
use super::task_state::{Runner, TaskState};
use super::tasks::Listed;
use super::wait::{Deadlock, Target, Wait};
use crate::error::impl_error;
use crate::wait::{Member, Sleeper};
use crate::{Blocked, ChannelId, Direction};

/// One sleep of one task. Two are equal only if nothing woke the task in between.
#[derive(PartialEq)]
enum Sleep {
    Thread(Blocked),
    Future(u64),
}

impl Sleep {
    fn of(task: &TaskState) -> Option<Self> {
        match &task.runner {
            Runner::Thread(probe) => probe.get()?.blocked().map(Self::Thread),
            Runner::Future(waker) => waker.sleep().map(Self::Future),
        }
    }
}

/// Where the group holds clones of one waker.
#[derive(Default)]
struct Holdings {
    targets: Vec<Target>,
    clones: usize,
    /// Each holds one more clone, for all the arms of a select.
    selectors: HashSet<usize>,
}

/// All that the group's tasks can be waiting for.
struct Survey<'a> {
    group: &'a Supervisor,
    /// The tasks, by the channels that they are joined by.
    ends: HashMap<ChannelId, Target>,
    /// By the address of the waker.
    holdings: HashMap<usize, Holdings>,
}

impl<'a> Survey<'a> {
    fn new(group: &'a Supervisor, tasks: &Listed) -> Self {
        let mut survey = Self {
            group,
            ends: HashMap::new(),
            holdings: HashMap::new(),
        };
        let mut has_futures = false;
        for task in tasks.values() {
            has_futures |= matches!(task.runner, Runner::Future(_));
            let target = task.name.clone().map_or(Target::OwnGroup, Target::Task);
            for sleeper in task.end.0.sleepers() {
                survey.note(&sleeper, target.clone());
            }
            // A task that is awaited within another holds that one's waker.
            let outer = match &task.runner {
                Runner::Future(waker) => waker.outer_address(),
                Runner::Thread(_) => None,
            };
            if let Some(outer) = outer {
                survey.note(
                    &Sleeper {
                        waker: outer,
                        direction: None,
                        selector: None,
                        is_held: true,
                    },
                    target.clone(),
                );
            }
            survey.ends.insert(task.end.id(), target);
        }
        if !has_futures {
            return survey;
        }
        for named in group.channels.all() {
            for sleeper in named.channel.sleepers() {
                survey.note(
                    &sleeper,
                    Target::Channel(named.name.clone(), sleeper.direction),
                );
            }
        }
        survey
    }

    fn note(&mut self, sleeper: &Sleeper, target: Target) {
        let holdings = self.holdings.entry(sleeper.waker).or_default();
        holdings.targets.push(target);
        holdings.clones += usize::from(sleeper.is_held);
        holdings.selectors.extend(sleeper.selector);
    }

    fn target(&self, channel: ChannelId, direction: Direction) -> Target {
        let named = (self.group.channels.get(channel))
            .map(|it| Target::Channel(it.name.clone(), Some(direction)));
        named
            .or_else(|| self.ends.get(&channel).cloned())
            .unwrap_or(Target::Foreign(direction))
    }

    fn describe(&mut self, task: &TaskState, sleep: &Sleep) -> Wait {
        let (mut targets, mut is_timed) = (Vec::new(), false);
        if let Sleep::Thread(blocked) = sleep {
            targets.extend(
                blocked
                    .operations()
                    .iter()
                    .map(|&(id, direction)| self.target(id, direction)),
            );
            is_timed = blocked.is_timed();
        } else if let Runner::Future(waker) = &task.runner {
            let holdings = self
                .holdings
                .remove(&waker.waker().data().addr())
                .unwrap_or_default();
            targets = holdings.targets;
            if waker.clones() != holdings.clones + holdings.selectors.len() {
                targets.push(Target::Unknown);
            }
        }
        // From outside, the main block of a nested group goes by the name of its host.
        let host = (task.group.host.get()).filter(|_| task.group.id != self.group.id);
        let name = task.name.as_ref().or_else(|| host?.name.as_ref());
        Wait::new(name.cloned(), targets, is_timed)
    }
}

impl Supervisor {
    pub(super) fn waits(&self) -> Vec<Wait> {
        let tasks = self.tasks.lock();
        let mut survey = Survey::new(self, &tasks);
        let wait = |task: &Arc<TaskState>| Some(survey.describe(task, &Sleep::of(task)?));
        tasks
            .values()
            .filter_map(wait)
            .filter(Wait::says_anything)
            .collect()
    }

    /// One pass proves nothing: a task seen asleep may be woken by one that is seen later. But if a
    /// second pass finds everyone in the very same sleep, all slept at once between the two, and
    /// nobody is left to wake them. The lock keeps the list the same for both passes.
    pub(super) fn find_deadlock(&self) -> Option<Deadlock> {
        let tasks = self.tasks.lock();
        // Once the group is ending, its main block only waits for the others to leave.
        let is_ending = self.tasks.is_ending();
        let is_done =
            |task: &TaskState| is_ending && task.name.is_none() && task.group.id == self.id;
        let counted = || {
            tasks
                .values()
                .filter(|task| !task.is_daemon && !is_done(task))
        };
        let is_untimed =
            |sleep: &Sleep| !matches!(sleep, Sleep::Thread(blocked) if blocked.is_timed());
        let pass = || -> Option<Vec<Sleep>> {
            counted()
                .map(|task| Sleep::of(task).filter(is_untimed))
                .collect()
        };

        let sleeps = pass().filter(|sleeps| !sleeps.is_empty())?;
        if self.has_stop_in_flight() || counted().any(|task| task.escrow.is_pending()) {
            // Channels are about to close: those of a stop, or those whose senders a panic dropped
            // before one of its destructors began to wait.
            self.watchdog.alert();
            return None;
        }
        let mut survey = Survey::new(self, &tasks);
        let waits = counted()
            .zip(&sleeps)
            .map(|(task, sleep)| Some(survey.describe(task, sleep)).filter(Wait::depends_on_group));
        let waits = waits.collect::<Option<_>>()?;
        (sleeps == pass()?).then_some(Deadlock { waits })
    }

    /// Closes the channels that the last daemons sleep on, if no task is left to use them.
    pub(super) fn release_daemons(&self) {
        let tasks = self.tasks.lock();
        // A daemon has started a task, which would take such a close for the end of its input.
        if (tasks.values()).any(|task| task.name.is_some() && !task.is_daemon) {
            return;
        }
        let asleep = |task: &Arc<TaskState>| match Sleep::of(task)? {
            Sleep::Thread(blocked) if !blocked.is_timed() => Some((task.clone(), blocked)),
            _ => None,
        };
        let daemons = Vec::from_iter(tasks.values().filter_map(asleep));
        drop(tasks);
        for (task, blocked) in daemons {
            let operations = blocked.operations().iter();
            for channel in operations.filter_map(|&(id, _)| self.channels.get(id)) {
                let is_hosts = self.host.get().is_some_and(|host| host.owns(channel.id()));
                // The enclosing group would take that close for the end of the data.
                if let Some(name) = task.name.as_ref().filter(|_| is_hosts) {
                    let error = name.op.annotate(SharedChannel(channel.name.clone()));
                    self.fail(Failure::outright(GroupError::new(error)));
                } else {
                    channel.close();
                }
            }
        }
    }
}

#[derive(Debug)]
struct SharedChannel(Arc<str>);

impl_error!(SharedChannel {
    Self(name) =>
        "this daemon cannot end: it waits without a time limit on channel `{name}` of an enclosing group",
});
