//! A group of tasks, from its start to its verdict.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::{fmt, panic, thread};

use super::async_task::Driven;
use super::blame::Failure;
use super::membership::{Membership, Payload};
use super::supervisor::Supervisor;
use super::task_state::{Runner, TaskState};
use super::task_waker::TaskWaker;
use super::threads::ASYNC_GROUPS;
use super::watchdog::Watchdog;
use super::{BoxError, GroupError, Monitor, Registry, Report, Scope};
use crate::Receiver;
use crate::wait::act_as;

/// A set of tasks that succeed or fail together.
///
/// [`run`](Self::run) takes a closure, the *main block*, which starts the tasks through a
/// [`Scope`].
///
/// The group's channels are all those of its registry, including any that are created while it
/// runs, and those given to [`Scope::watch`]. When a task or the main block returns an error or
/// panics, the group aborts all of them with that error. That wakes every thread that is blocked on
/// one. Async tasks are dropped.
///
/// A consumer must not mistake such a failure for the end of its input, or it might commit a
/// partial result. So where an iterator or a stream over one of the channels would end because of a
/// failure, its task is cancelled instead: a future is not polled again, and a thread unwinds
/// without a panic message. (With `panic = "abort"` a thread cannot unwind, so its loop does end.)
/// `recv` and `results` never cancel a task, because they can return an error. A typed `recv`
/// returns the same error as at the end of the input, and [`Receiver::cause`] tells the two apart.
///
/// ```
/// use anychan::exec::{Group, Registry};
///
/// let registry = Registry::new();
/// let rows = registry.create("rows", "String", 8)?;
///
/// let outcome = Group::new(&registry).run(|scope| {
///     scope.go::<()>("read_file", || Err("the disk is gone".into()));
///     Ok(rows.recv::<String>()?) // Wakes with "closed", which is not the error reported.
/// });
/// let report = outcome.unwrap_err().to_string();
/// assert!(report.ends_with("the disk is gone\n[operator < read_file > error]"));
/// # Ok::<(), anychan::exec::BoxError>(())
/// ```
#[must_use = "a group does nothing until it is run"]
pub struct Group {
    registry: Registry,
    supervisor: Arc<Supervisor>,
    sealed: bool,
}

impl Group {
    /// Creates a group whose channels are those of `registry`.
    pub fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            supervisor: Supervisor::new(),
            sealed: false,
        }
    }

    /// Turns on deadlock detection, by promising that only the main block and the tasks use the
    /// group's channels.
    ///
    /// If none of them can go on, the group then fails with a [`Deadlock`](super::Deadlock),
    /// usually within 100 ms. This is not a timeout. The group reports a deadlock only when the
    /// main block and all tasks, apart from daemons, are waiting at the same moment, without a time
    /// limit, for the group's channels or for each other to end. Nothing is reported while a task
    /// computes, or waits for a lock, a timer, a socket or a channel outside the group.
    ///
    /// The check runs on a thread of its own, which sleeps while the group is idle. It adds no cost
    /// to calls that do not wait.
    ///
    /// A thread that waits only on [`never`](crate::never), or on a timer that has already fired,
    /// counts as deadlocked too. The group can wake it only if that receiver was given to
    /// [`Scope::watch`]. Otherwise `run` does not return.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    ///
    /// let registry = Registry::new();
    /// let jobs = registry.create("jobs", "u32", 0)?;
    /// let outcome = Group::new(&registry).sealed().run(|_| Ok(jobs.send(1_u32)?));
    /// assert_eq!(
    ///     outcome.unwrap_err().to_string(),
    ///     "deadlock: no task can go on\n  the main block waits to send to channel `jobs`",
    /// );
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    pub fn sealed(mut self) -> Self {
        self.sealed = true;
        self
    }

    /// Returns a handle with which any thread can inspect, stop or abort the group.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.supervisor.clone())
    }

    /// Runs the main block on this thread, and returns its result once every task has ended.
    ///
    /// # Errors
    ///
    /// If the group fails, this returns the error that started the failure, which is not always the
    /// first to be reported. If task A fails after finding a channel closed by task B, and B fails
    /// too, B's error is returned. [`GroupError::others`] has the rest.
    ///
    /// The group also fails if any of its channels has a [`Cause`](crate::Cause). If one already
    /// has a cause when `run` is called, `main` is not run and the channels are left as they are.
    /// So after a failed run, call [`Registry::reset_all`] before you use the registry again.
    ///
    /// # Panics
    ///
    /// If `main` panics, the group fails, and `run` resumes the panic once the tasks have ended.
    /// The exception is a panic that follows from another failure, as when `main` unwraps a receive
    /// from a channel that a failing task has closed. Then `run` returns that failure.
    pub fn run<'env, T>(
        self,
        main: impl for<'scope> FnOnce(Scope<'scope, 'env>) -> Result<T, BoxError>,
    ) -> Result<T, GroupError> {
        let run = Run::begin(self)?;
        let group = &run.0.supervisor;
        let mut block = Membership::of_main_block(group.clone(), Runner::Thread(OnceLock::new()));
        let result = thread::scope(|threads| {
            let outcome = block.run(|| main(Scope::new(threads, group, group.id)));
            let result = block.judge(outcome);
            // One by one, so that a report can say which task the main block waits for.
            block.task.act(|| {
                while let Some(task) = group.tasks.next_to_join() {
                    let _ended = task.end.recv();
                }
                let _ended = run.all_ended().recv();
            });
            result
        });
        run.verdict(&block, result)
    }

    /// Like [`run`](Self::run), for a caller that is itself async. It works on any runtime.
    ///
    /// The main block is an async task too, so it is dropped when the group fails.
    ///
    /// Threads that are started through this scope cannot borrow from the caller. The future could
    /// be leaked, and then nothing would wait for them before the borrowed data was freed. Async
    /// tasks can borrow.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future fails the group, and does not wait for the tasks to end.
    ///
    /// # Examples
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), anychan::exec::BoxError> {
    /// use anychan::exec::{Group, Registry};
    ///
    /// let answer = Group::new(&Registry::new()).sealed().run_async(async |scope| {
    ///     let (tx, rx) = anychan::bounded(0);
    ///     scope.watch("answers", rx.clone());
    ///     tokio::spawn(scope.task("think", async move { Ok(tx.send_async(42).await?) }));
    ///     Ok(rx.recv_async().await?)
    /// });
    /// assert_eq!(answer.await?, 42);
    /// # Ok(()) }
    /// ```
    pub async fn run_async<T, F>(
        self,
        main: impl FnOnce(Scope<'static, 'static>) -> F,
    ) -> Result<T, GroupError>
    where
        F: Future<Output = Result<T, BoxError>>,
    {
        let run = Run::begin(self)?;
        let group = &run.0.supervisor;
        ASYNC_GROUPS.insert(group);
        let scope = Scope::new(&ASYNC_GROUPS, &ASYNC_GROUPS, group.id);
        let mut block = Membership::of_main_block(group.clone(), Runner::Future(TaskWaker::new()));
        let outcome = Driven::new(&block.task, async move { main(scope).await }).await;
        let result = block.judge(outcome);
        let joined = Driven::new(&block.task, async {
            while let Some(task) = group.tasks.next_to_join() {
                let _ended = task.end.recv_async().await;
            }
            Ok(())
        });
        joined.await;
        // Poll as no task. If this group is nested, its host must not record that it found a
        // channel closed, because that would count when blame is assigned.
        let mut all_ended = run.all_ended().recv_async();
        let _ended = poll_fn(|cx| act_as(0, &mut None, || Pin::new(&mut all_ended).poll(cx))).await;
        run.verdict(&block, result)
    }
}

/// A group between its start and its verdict. Dropping it lets go of the channels.
struct Run(Group);

impl Run {
    fn begin(group: Group) -> Result<Self, GroupError> {
        let run = Self(group);
        let Group {
            registry,
            supervisor,
            sealed,
        } = &run.0;
        registry.subscribe(&supervisor.channels);
        if let Some(aborted) = supervisor.channels.foreign_cause() {
            // A monitor may have been first, and given the channels that cause.
            supervisor.check()?;
            return Err(GroupError::new(aborted.before_start()));
        }
        if let Some(host) = TaskState::current() {
            host.escrow.release();
            host.group.forget_handled_by(&host);
            supervisor.nest_in(host);
        }
        if *sealed {
            Watchdog::start(supervisor, true);
        }
        supervisor.check()?;
        Ok(run)
    }

    /// Tells the daemons to end. Returns a channel that closes once every task has.
    fn all_ended(&self) -> &Receiver<()> {
        let group = &self.0.supervisor;
        let all_ended = group.tasks.begin_ending();
        group.watchdog.alert();
        all_ended
    }

    fn verdict<T>(
        &self,
        block: &Membership,
        result: Result<T, Option<Payload>>,
    ) -> Result<T, GroupError> {
        let group = &self.0.supervisor;
        let _ = group.check_channels();
        match result {
            Err(Some(payload)) if !group.is_consequence(block.task.id) => {
                panic::resume_unwind(payload)
            }
            Err(_) => group.verdict().and(Err(block.task.reason_for_no_value())),
            Ok(value) => group.verdict().map(|()| value),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let Group {
            registry,
            supervisor: group,
            ..
        } = &self.0;
        // Only a `run_async` that is dropped leaves tasks behind.
        let has_tasks = (group.tasks.all().iter()).any(|task| Arc::ptr_eq(&task.group, group));
        if has_tasks {
            group.follow_stop();
        }
        if has_tasks && !group.has_failed() {
            group.fail(Failure::outright(GroupError::new(
                "the group's future was dropped before it finished",
            )));
        }
        if let Some(host) = group.host.get() {
            let orphans = group.orphans.take();
            host.escrow.hold_all(&orphans);
            group.orphans.let_go(orphans);
            group.hand_failures_to(host);
        }
        group.watchdog.stop();
        ASYNC_GROUPS.remove(group);
        if Arc::strong_count(group) > 1 {
            // A monitor may ask later.
            group.last_report.get_or_init(|| Report::of(group));
        }
        group.edges.release(group.id);
        registry.unsubscribe(&group.channels);
        // A thread that is left behind must still know its channels, or its loop would just end.
        if !has_tasks {
            group.channels.release();
        }
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("registry", &self.registry)
            .field("sealed", &self.sealed)
            .finish_non_exhaustive()
    }
}
