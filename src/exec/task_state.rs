//! What a group knows of one task, and what that task's channel calls tell it.

use std::any::Any;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{iter, panic, thread};

use parking_lot::Mutex;

use super::blame::{Sighting, Trigger, next_serial};
use super::channel_set::NamedChannel;
use super::escrow::Escrow;
use super::graph::NodeKey;
use super::supervisor::Supervisor;
use super::task_waker::TaskWaker;
use super::wait::TaskName;
use super::{GroupError, Stopped};
use crate::wait::{ActorId, Ending, LoopEnd, Member, act_as, current_member};
use crate::{ChannelId, Direction, Receiver, Sender, ThreadProbe, bounded};

/// Recorded as the closer of every `TaskState::end` channel. That such a channel has closed is
/// never the reason for a failure.
const JOINED: ActorId = ActorId::MAX;

/// What a thread unwinds with when its loop is cancelled.
pub(super) struct Cancellation;

/// What runs a task's code.
pub(super) enum Runner {
    /// Empty until the thread starts, so a starting task counts as running.
    Thread(OnceLock<ThreadProbe>),
    Future(TaskWaker),
}

/// A task or the main block.
pub(super) struct TaskState {
    pub(super) id: ActorId,
    /// `None` for the main block.
    pub(super) name: Option<TaskName>,
    pub(super) group: Arc<Supervisor>,
    pub(super) runner: Runner,
    pub(super) is_daemon: bool,
    /// Its place in the graph, if its operator was declared.
    pub(super) node: OnceLock<NodeKey>,
    pub(super) escrow: Arc<Escrow>,
    /// Carries nothing, and closes when the task ends or its group fails. Joining is a receive from
    /// it, so a join shows in a report like any other wait.
    pub(super) end: Receiver<()>,
    _keeps_end_open: Sender<()>,
    is_stopped: AtomicBool,
    pub(super) history: Mutex<History>,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) trigger: Trigger,
    /// Whether it has learnt that it was stopped. After that, its error does not fail the group.
    pub(super) has_seen_stop: bool,
    /// Whether it has dropped a handle of one of the group's channels.
    pub(super) has_dropped_handle: bool,
    /// Whether `Scope::check` or a join has told it of a failure.
    pub(super) has_heard_of_failure: bool,
    /// Whether it found the channel of `trigger` closed by sending or receiving, as opposed to
    /// asking about it or reaching the end of a loop.
    pub(super) was_refused: bool,
    /// The watched channels of which it has dropped a receiver.
    pub(super) dropped_receivers: HashSet<ChannelId>,
    /// The failed groups that have returned to it, and their failed tasks.
    pub(super) failed_inside: HashSet<ActorId>,
    /// The channels whose loops have been cancelled.
    cancelled_on: HashSet<ChannelId>,
}

impl TaskState {
    pub(super) fn new(
        group: Arc<Supervisor>,
        name: Option<TaskName>,
        runner: Runner,
        is_daemon: bool,
    ) -> Arc<Self> {
        let (id, (_keeps_end_open, end)) = (next_serial(), bounded(1));
        Arc::new(Self {
            id,
            name,
            group,
            runner,
            is_daemon,
            node: OnceLock::new(),
            escrow: Escrow::new(id),
            end,
            _keeps_end_open,
            is_stopped: AtomicBool::new(false),
            history: Mutex::default(),
        })
    }

    /// The task whose code this thread is running.
    pub(super) fn current() -> Option<Arc<Self>> {
        current_member()?.into_any().downcast().ok()
    }

    /// Runs `code` as this task.
    pub(super) fn act<R>(self: &Arc<Self>, code: impl FnOnce() -> R) -> R {
        act_as(self.id, &mut Some(self.clone()), code)
    }

    /// Why the task has ended without a value.
    pub(super) fn reason_for_no_value(&self) -> GroupError {
        self.group
            .check()
            .err()
            .unwrap_or_else(|| match &self.name {
                Some(name) => GroupError::new(name.op.annotate_untraced(Stopped)),
                None => GroupError::new(Stopped),
            })
    }

    /// Wakes whoever joins the task.
    pub(super) fn close_end(&self) {
        act_as(JOINED, &mut None, || self.end.close());
    }

    /// Tells the task, and whoever joins it, that the group has failed.
    pub(super) fn interrupt(&self) {
        self.close_end();
        self.wake();
    }

    /// Notes that a join has told the task of a failure. If the task now fails too, it is not the
    /// first cause.
    pub(super) fn saw_failed_join(&self) {
        let mut history = self.history.lock();
        history.has_heard_of_failure |= !thread::panicking();
        let trigger = &mut history.trigger;
        if !matches!(trigger, Trigger::Closed(sighting) if sighting.by_failure) {
            *trigger = Trigger::Closed(Sighting::now(JOINED));
        }
    }

    pub(super) fn wake(&self) {
        if let Runner::Future(waker) = &self.runner {
            waker.waker().wake_by_ref();
        }
    }

    /// Notes that the task is no longer needed. It must be woken next.
    pub(super) fn mark_stopped(&self) {
        // Relaxed, here and below: the task learns of it by a close or a wake-up, which comes later.
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed) || self.group.is_stopped()
    }

    /// Lets the watchdogs look for a deadlock, which the task's sleep or end may have completed.
    #[inline]
    pub(super) fn poke_watchdogs(&self) {
        self.group
            .and_enclosing()
            .for_each(|group| group.watchdog.poke());
    }

    /// The channel, and the innermost of the task's groups that has it.
    fn find(&self, id: ChannelId) -> Option<(&Supervisor, Arc<NamedChannel>)> {
        (self.group.and_enclosing()).find_map(|group| Some((group, group.channels.get(id)?)))
    }

    /// Called when the task finds a channel closed with a cause. The group would fail over that
    /// cause when it ends, so a send or receive fails it now. Returns whether the cause is a
    /// failure, which a stop may not be.
    fn meet_cause(&self, ending: &Ending) -> bool {
        let Some((group, aborted)) =
            (self.find(ending.channel)).and_then(|(group, it)| Some((group, it.aborted()?)))
        else {
            return false;
        };
        let mut and_hosts = iter::successors(Some(self), |task| Some(task.group.host.get()?));
        let is_declared = |task: &Self| {
            (task.node.get())
                .is_some_and(|&node| task.group.edges.graph().joins(node, ending.channel))
        };
        // A stop does no harm to a sender or to a declared operator. A reader that was not declared
        // would lose part of its input, so for it the stop is a failure.
        let is_sending = ending.direction == Some(Direction::Send);
        if aborted.is_by_stop() && (is_sending || and_hosts.any(is_declared)) {
            return false;
        } else if ending.direction.is_some() && !group.has_failed() {
            group.fail_by_channel(aborted);
        }
        // If an enclosing group has failed, the failure may not have reached the task's own group
        // yet. Pass it on now, or the task's outputs could close as if it had succeeded.
        self.group.fail_with(group);
        group.has_failed()
    }
}

impl Member for TaskState {
    fn into_any(self: Arc<Self>) -> Arc<dyn Any + Send + Sync> {
        self
    }

    fn dropping(&self, channel: ChannelId, side: Direction) {
        let Some((_, named)) = self.find(channel) else {
            return;
        };
        self.history.lock().has_dropped_handle = true;
        match side {
            _ if named.is_registered() => {}
            Direction::Send => self.escrow.hold(named.channel.clone()),
            Direction::Recv => _ = self.history.lock().dropped_receivers.insert(channel),
        }
    }

    fn asking(&self, channel: ChannelId) {
        if !thread::panicking() {
            self.escrow.release_one(channel);
        }
    }

    fn saw_closed(&self, ending: Ending) {
        // What a destructor finds while a panic unwinds did not lead to that panic.
        if ending.closer == JOINED || thread::panicking() {
            return;
        }
        let by_failure = ending.has_cause && self.meet_cause(&ending);
        let is_by_stop = self.is_stopped() && self.find(ending.channel).is_some();
        let mut history = self.history.lock();
        let mut sighting = Sighting::now(ending.closer);
        sighting.unread = (ending.direction != Some(Direction::Recv)).then_some(ending.channel);
        sighting.by_failure = by_failure;
        history.trigger = Trigger::Closed(sighting);
        history.was_refused = ending.direction.is_some();
        history.has_seen_stop |= is_by_stop;
    }

    fn owns(&self, channel: ChannelId) -> bool {
        self.find(channel).is_some()
    }

    fn end_loop(&self, channel: ChannelId, is_by_hand: bool, can_pend: bool) -> LoopEnd {
        // The receive before this has failed the group if the cause was a failure.
        let is_cut_short = self.find(channel).is_some_and(|(group, named)| {
            (group.has_failed() || self.is_stopped()) && named.channel.cause().is_some()
        });
        let mut history = self.history.lock();
        if !is_cut_short {
            history.was_refused = false;
            if let Trigger::Closed(sighting) = &mut history.trigger {
                sighting.was_complete = is_by_hand;
            }
            return LoopEnd::Finish;
        }
        // An async task is cancelled when its poll returns. If the same stream is polled again
        // before that, a `block_on` inside the task is driving it, and only unwinding gets out.
        let can_pend = can_pend && matches!(self.runner, Runner::Future(_));
        let is_first_time = history.cancelled_on.insert(channel);
        drop(history);
        if !(can_pend && is_first_time) && cfg!(panic = "unwind") && !thread::panicking() {
            panic::resume_unwind(Box::new(Cancellation));
        }
        if can_pend {
            LoopEnd::Cancel
        } else {
            LoopEnd::Finish
        }
    }

    fn before_blocking(&self) {
        if !thread::panicking() {
            self.escrow.release();
        }
    }

    fn fell_asleep(&self) {
        // A heartbeat must not keep the watchdog of an idle group busy.
        if !self.is_daemon || self.group.tasks.is_ending() {
            self.poke_watchdogs();
        }
    }
}
