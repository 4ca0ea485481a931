//! What the tasks, the main block and the monitors of one group share, and how a failure spreads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::{iter, mem};

use parking_lot::Mutex;

use super::blame::{Failure, Failures, Sighting, Trigger, next_serial};
use super::channel_set::{Aborted, ChannelSet};
use super::edges::Edges;
use super::escrow::Escrow;
use super::task_state::TaskState;
use super::tasks::Tasks;
use super::watchdog::Watchdog;
use super::{GroupError, Report, Stopped};
use crate::wait::{ActorId, act_as};

pub(super) struct Supervisor {
    pub(super) id: ActorId,
    pub(super) channels: Arc<ChannelSet>,
    pub(super) tasks: Tasks,
    pub(super) edges: Edges,
    pub(super) watchdog: Watchdog,
    /// The task of an enclosing group that runs this one.
    pub(super) host: OnceLock<Arc<TaskState>>,
    /// The senders that a failed nested group has dropped, held back until its host succeeds or fails.
    pub(super) orphans: Arc<Escrow>,
    /// The figures as they stood when the group returned.
    pub(super) last_report: OnceLock<Report>,
    tasks_started: AtomicUsize,
    /// The calls of `stop_sources` that are under way, in this group and those inside it.
    stops_in_flight: AtomicUsize,
    /// Set under the lock of `verdict`, once every channel has been given the failure as its cause.
    has_failed: AtomicBool,
    verdict: Mutex<Verdict>,
}

#[derive(Default)]
struct Verdict {
    failures: Failures,
    /// The groups that were started inside this one, and fail with it.
    nested: Vec<Weak<Supervisor>>,
}

impl Supervisor {
    pub(super) fn new() -> Arc<Self> {
        let id = next_serial();
        Arc::new(Self {
            id,
            channels: Arc::default(),
            tasks: Tasks::default(),
            edges: Edges::default(),
            watchdog: Watchdog::default(),
            host: OnceLock::new(),
            orphans: Escrow::new(id),
            last_report: OnceLock::new(),
            tasks_started: AtomicUsize::new(0),
            stops_in_flight: AtomicUsize::new(0),
            has_failed: AtomicBool::new(false),
            verdict: Mutex::default(),
        })
    }

    /// This group, and then those around it.
    pub(super) fn and_enclosing(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |group| Some(&*group.host.get()?.group))
    }

    /// Numbers come from the outermost group, so that they are unique in every group.
    pub(super) fn next_task_number(&self) -> usize {
        let outermost = self.and_enclosing().last().unwrap_or(self);
        // Relaxed: the number only has to be unique, and pairs with nothing.
        outermost.tasks_started.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Makes this group fail when that of `host` does, or now if it has.
    pub(super) fn nest_in(self: &Arc<Self>, host: Arc<TaskState>) {
        let outer = &self.host.get_or_init(|| host).group;
        let mut verdict = outer.verdict.lock();
        if verdict.nested.len() == verdict.nested.capacity() {
            verdict.nested.retain(|group| group.strong_count() > 0);
        }
        verdict.nested.push(Arc::downgrade(self));
        drop(verdict);
        self.fail_with(outer);
    }

    /// Takes over the failure of an enclosing group, if that has one and this has none.
    pub(super) fn fail_with(&self, outer: &Self) {
        if self.has_failed() {
            return;
        }
        if let Err(error) = outer.check() {
            self.record(Failure::outright(error), false);
        }
    }

    /// The caller need not be a task, so the watchdogs must be told that it is about to wake some.
    pub(super) fn stop_sources(&self) {
        struct InFlight<'a>(&'a AtomicUsize);

        impl Drop for InFlight<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::SeqCst);
            }
        }

        let _in_flight = Vec::from_iter(self.and_enclosing().map(|group| {
            group.stops_in_flight.fetch_add(1, Ordering::SeqCst);
            InFlight(&group.stops_in_flight)
        }));
        self.edges.stop_sources(self.id);
    }

    pub(super) fn has_stop_in_flight(&self) -> bool {
        // SeqCst, here and above: a look that finds none sees every wake-up of an earlier stop.
        self.stops_in_flight.load(Ordering::SeqCst) > 0
    }

    /// Ends a nested group whose host has been stopped, which its tasks may have no way to notice.
    pub(super) fn follow_stop(&self) {
        if self.is_stopped() && !self.has_failed() {
            self.record(Failure::outright(GroupError::new(Stopped)), false);
        }
    }

    /// Whether the task that runs this group is no longer needed, and so neither are its own.
    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        self.host.get().is_some_and(|host| host.is_stopped())
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        // Acquire pairs with the Release in `record`: the channels have their cause.
        self.has_failed.load(Ordering::Acquire)
    }

    pub(super) fn check(&self) -> Result<(), GroupError> {
        let error = self
            .has_failed()
            .then(|| self.verdict.lock().failures.first_cause());
        error.flatten().map_or(Ok(()), Err)
    }

    /// As `check`, with the other failures attached.
    pub(super) fn verdict(&self) -> Result<(), GroupError> {
        self.verdict.lock().failures.verdict().map_or(Ok(()), Err)
    }

    pub(super) fn is_consequence(&self, task: ActorId) -> bool {
        self.verdict.lock().failures.is_consequence(task)
    }

    /// Whether `error` only passes on one of the group's own, as `task.join()?` does.
    pub(super) fn knows(&self, error: &GroupError) -> bool {
        (error.addresses()).any(|address| self.verdict.lock().failures.contains(address))
    }

    pub(super) fn fail(&self, failure: Failure) {
        self.record(failure, true);
    }

    /// As `fail`, but a group that has failed does not add it to the others.
    pub(super) fn fail_if_first(&self, failure: Failure) {
        self.record(failure, false);
    }

    /// Records which receivers a failing task had dropped, so that it can be blamed for the sends
    /// that failed as a result. This must come before its failure is reported.
    pub(super) fn note_deserter(&self, task: &TaskState) {
        let mut channels = mem::take(&mut task.history.lock().dropped_receivers);
        for group in self.and_enclosing() {
            // An id is an address, which can be reused once the groups that have the channel end.
            channels.retain(|&id| {
                group
                    .and_enclosing()
                    .any(|it| it.channels.get(id).is_some())
            });
            (group.verdict.lock().failures).note_deserter(task.id, &channels);
        }
    }

    /// Leaves the failures of a nested group that returns for its host to handle or pass on.
    pub(super) fn hand_failures_to(&self, host: &TaskState) {
        let mut actors = Vec::from_iter(self.verdict.lock().failures.actors());
        actors.extend(self.has_failed().then_some(self.id));
        host.history.lock().failed_inside.extend(actors);
    }

    /// A host that succeeds, or starts another group, has handled the failures that were left to
    /// it. Keeping them would make a retry loop grow without bound.
    pub(super) fn forget_handled_by(&self, host: &TaskState) {
        let actors = mem::take(&mut host.history.lock().failed_inside);
        if actors.is_empty() {
            return;
        }
        for group in self.and_enclosing() {
            let _handled = group.verdict.lock().failures.take_nested(&actors);
        }
    }

    /// Fails the group with a cause that somebody gave one of its channels, unless it has failed.
    pub(super) fn fail_by_channel(&self, aborted: Aborted) {
        let trigger = match aborted.is_by_panic() {
            true => Trigger::Unreported,
            false => Trigger::Closed(Sighting::now(aborted.closer)),
        };
        let failure = Failure::outright(GroupError::new(aborted));
        self.record(Failure { trigger, ..failure }, false);
    }

    /// Fails the group if a channel has a cause that no task has come across, and then does
    /// `check`.
    pub(super) fn check_channels(&self) -> Result<(), GroupError> {
        if let Some(aborted) = self.channels.foreign_cause() {
            self.fail_by_channel(aborted);
        }
        self.check()
    }

    pub(super) fn report(&self) -> Report {
        let live = Report::of(self);
        // `last_report` is set before the channels are released. So if it is still unset here,
        // `live` was made while the group had all its channels.
        self.last_report.get().cloned().unwrap_or(live)
    }

    /// A nested group that ends because its host was stopped is no failure of the enclosing groups,
    /// so it must not abort the channels that it shares with them.
    ///
    /// Such an error does not come only from `follow_stop`. It is also passed down to the groups
    /// nested in this one, and a task can return it after a join.
    fn contain_stop(&self, error: &GroupError) {
        let Some(host) = self.host.get() else { return };
        if host.is_stopped() && error.downcast_ref::<Stopped>().is_some() {
            host.history.lock().has_seen_stop = true;
            let enclosing = host.group.and_enclosing().map(|it| it.channels.clone());
            self.channels.leave_shared_to(enclosing.collect());
        }
    }

    /// The first failure aborts the channels, wakes the tasks and fails the nested groups. A later
    /// one is only added to the list, and only if `even_if_later` is set.
    fn record(&self, failure: Failure, even_if_later: bool) {
        self.contain_stop(&failure.error);
        for host in self.and_enclosing().filter_map(|group| group.host.get()) {
            let failures = &mut host.group.verdict.lock().failures;
            (failure.task.into_iter().chain([self.id]))
                .for_each(|actor| failures.note_nested(actor, host.id, &failure));
        }
        let error = failure.error.clone();
        let mut verdict = self.verdict.lock();
        if self.has_failed() {
            if even_if_later {
                verdict.failures.push(failure);
            }
            return;
        }
        verdict.failures.push(failure);
        // Every channel gets its cause before any task can learn of the failure. Otherwise that task
        // could close its output, and the next one take that for a complete input.
        let channels = self.channels.give_cause(&error);
        self.has_failed.store(true, Ordering::Release);
        let nested = verdict.nested.clone();
        drop(verdict);

        for inner in nested.iter().filter_map(Weak::upgrade) {
            inner.record(Failure::outright(error.clone()), false);
        }
        self.tasks.all().iter().for_each(|task| task.interrupt());
        act_as(self.id, &mut None, || {
            channels
                .iter()
                .for_each(|channel| channel.abort(error.clone()))
        });
    }
}
