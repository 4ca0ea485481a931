//! A task's life in its group: it is listed, it runs, its outcome is judged, and it leaves.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::blame::{Failure, Trigger};
use super::supervisor::Supervisor;
use super::task_state::{Cancellation, Runner, TaskState};
use super::wait::TaskName;
use super::{BoxError, GroupError, Op, Panicked};
use crate::error::impl_error;
use crate::{Sender, ThreadProbe};

/// How long a thread's error waits for that of the task that closed its channel, so that the
/// channels are aborted with the first cause. The group's own verdict does not depend on it.
const GRACE: Duration = Duration::from_millis(50);

pub(super) type Payload = Box<dyn Any + Send>;

/// How a task's code ended.
pub(super) enum Outcome<T> {
    Done(T),
    Failed(BoxError),
    Panicked(Payload),
    /// By its group, which has failed or no longer needs it.
    Cancelled,
}

impl<T> Outcome<T> {
    pub(super) fn of(caught: Result<Result<T, BoxError>, Payload>) -> Self {
        match caught {
            Ok(Ok(value)) => Self::Done(value),
            Ok(Err(error)) => Self::Failed(error),
            Err(payload) if payload.is::<Cancellation>() => Self::Cancelled,
            Err(payload) => Self::Panicked(payload),
        }
    }
}

#[derive(Debug)]
struct Dropped;

impl_error!(Dropped { Self => "its future was dropped before it finished" });

type Running = SmallVec<[Sender<()>; 1]>;

/// Keeps a task listed until it is dropped. A task is listed in the enclosing groups too: one that
/// did not see it would take a wait for it for a deadlock.
pub(super) struct Membership {
    pub(super) task: Arc<TaskState>,
    is_judged: bool,
    /// One sender for each group that lists the task. A group returns when all its senders are gone.
    _running: Running,
}

impl Membership {
    pub(super) fn of_main_block(group: Arc<Supervisor>, runner: Runner) -> Self {
        Self::begin(TaskState::new(group, None, runner, false), Running::new())
    }

    pub(super) fn of_task(group: Arc<Supervisor>, op: Op, runner: Runner, is_daemon: bool) -> Self {
        let name = TaskName {
            number: group.next_task_number(),
            op: op.clone(),
        };
        let running = (group.and_enclosing())
            .filter_map(|group| group.tasks.running.upgrade())
            .collect();
        let membership = Self::begin(
            TaskState::new(group, Some(name), runner, is_daemon),
            running,
        );
        let task = &membership.task;
        if let Err(error) = task.group.edges.start(&op, task) {
            task.group
                .fail(Failure::outright(GroupError::new(op.annotate(error))));
        }
        membership
    }

    fn begin(task: Arc<TaskState>, _running: Running) -> Self {
        let membership = Self {
            task,
            is_judged: false,
            _running,
        };
        let task = &membership.task;
        membership
            .groups()
            .for_each(|group| group.tasks.enter(task));
        if task.group.has_failed() {
            task.interrupt();
        }
        membership
    }

    /// The groups that list this task. A main block on a thread is listed only in its own, because
    /// the enclosing groups already list that thread as the task that runs the nested group.
    fn groups(&self) -> impl Iterator<Item = &Supervisor> {
        let count = match (&self.task.name, &self.task.runner) {
            (None, Runner::Thread(_)) => 1,
            _ => usize::MAX,
        };
        self.task.group.and_enclosing().take(count)
    }

    /// Runs the task's code on the calling thread.
    pub(super) fn run<T>(&self, code: impl FnOnce() -> Result<T, BoxError>) -> Outcome<T> {
        if let Runner::Thread(probe) = &self.task.runner {
            probe.get_or_init(ThreadProbe::current);
        }
        Outcome::of(panic::catch_unwind(AssertUnwindSafe(|| {
            self.task.act(code)
        })))
    }

    /// Fails the group if the task has failed, and otherwise closes the outputs that it was the
    /// last to write. Returns the task's value, or else the payload of its panic if it had one.
    pub(super) fn judge<T>(&mut self, outcome: Outcome<T>) -> Result<T, Option<Payload>> {
        let senders = self.task.escrow.take();
        let (error, result) = match outcome {
            Outcome::Done(value) => (None, Ok(value)),
            Outcome::Cancelled => (None, Err(None)),
            Outcome::Failed(error) => (Some(error).filter(|_| !self.is_excused()), Err(None)),
            Outcome::Panicked(_) if self.task.history.lock().has_seen_stop => (None, Err(None)),
            Outcome::Panicked(payload) => {
                (Some(Panicked::new(&*payload).into()), Err(Some(payload)))
            }
        };
        if let Some(error) = error {
            let trigger = self.task.history.lock().trigger;
            self.fail(error, trigger);
        }
        self.finish(senders);
        result
    }

    /// Whether the task's error is not a failure, because the task was stopped or is a daemon whose
    /// work is over. A daemon's channel may close just before the group notices that the last task
    /// has ended, so a refused send or receive counts too.
    fn is_excused(&self) -> bool {
        let (task, history) = (&self.task, self.task.history.lock());
        history.has_seen_stop
            || task.is_daemon && (history.was_refused || task.group.tasks.is_ending())
    }

    fn fail(&self, mut error: BoxError, trigger: Trigger) {
        let (task, group) = (&self.task, &self.task.group);
        let sighting = match trigger {
            Trigger::Closed(sighting) => Some(sighting),
            Trigger::None | Trigger::Unreported => None,
        };
        if let Some(channel) = sighting.and_then(|it| it.unread) {
            error = group.edges.explain(channel, error);
        }
        let had_heard_of_another = task.history.lock().has_heard_of_failure;
        // That the group has failed is not enough: the first cause is often reported second.
        let is_echo = had_heard_of_another || sighting.is_some_and(|it| it.by_failure);
        let error = match &task.name {
            Some(name) if is_echo => GroupError::new(name.op.annotate_untraced(error)),
            Some(name) => GroupError::new(name.op.annotate(error)),
            None => GroupError::new(error),
        };
        if group.knows(&error) {
            return;
        }
        let can_block = matches!(task.runner, Runner::Thread(_));
        let closer = sighting
            .filter(|it| can_block && it.closer != task.id)
            .and_then(|it| group.tasks.get(it.closer));
        if let Some(closer) = closer {
            let _ = closer.end.recv_timeout(GRACE);
        }
        let failure = Failure {
            error,
            task: Some(task.id),
            trigger,
            had_heard_of_another,
        };
        if !failure.echoes_another() {
            group.note_deserter(task);
        }
        group.fail(failure);
    }

    fn finish(&mut self, senders: Vec<crate::AnySender>) {
        self.is_judged = true;
        let (task, group) = (&self.task, &self.task.group);
        group.follow_stop();
        if !group.has_failed() {
            group.forget_handled_by(task);
        }
        match (group.has_failed(), group.host.get(), task.node.get()) {
            // The channels may be the enclosing group's, which learns of the failure from the host.
            (true, Some(_), _) => group.orphans.hold_all(&senders),
            (false, _, Some(&node)) => group.edges.finish(node, task.id),
            _ => {}
        }
        task.escrow.let_go(senders);
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let task = self.task.clone();
        if !self.is_judged {
            let senders = task.escrow.take();
            let has_edges = (task.name.as_ref()).is_some_and(|it| it.op.edges().next().is_some());
            let had_channels = has_edges || task.history.lock().has_dropped_handle;
            let is_optional =
                task.name.is_some() && matches!(task.runner, Runner::Future(_)) && !had_channels;
            if !is_optional && !task.is_stopped() && !task.group.has_failed() {
                self.fail(Dropped.into(), Trigger::Unreported);
            }
            self.finish(senders);
        }
        // In this order, or a joiner could be found asleep with nobody left to wake it.
        task.close_end();
        self.groups().for_each(|group| group.tasks.leave(&task));
        task.poke_watchdogs();
    }
}
