//! Go's `go`, made safe: tasks that may borrow, are always joined, and return results.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};
use std::{fmt, thread};

use parking_lot::Mutex;

use super::blame::Failure;
use super::membership::Membership;
use super::supervisor::Supervisor;
use super::task_state::{Runner, TaskState};
use super::task_waker::TaskWaker;
use super::threads::{FindGroup, NoThread, Spawn};
use super::watchdog::Watchdog;
use super::{AsyncTask, BoxError, EdgeError, GroupError, Op, Report, Stopped, Task, Wait};
use crate::ChannelHolder;
use crate::wait::{ActorId, act_as, current_actor};

/// Starts the tasks of a running [`Group`](super::Group).
///
/// It is `Copy`: a `move` closure takes it along, so that a task can start more tasks. As with
/// [`std::thread::scope`], tasks may borrow whatever outlives the group, which is `'env`.
#[derive(Clone, Copy)]
pub struct Scope<'scope, 'env: 'scope> {
    threads: &'scope dyn Spawn<'scope>,
    groups: &'scope dyn FindGroup,
    id: ActorId,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'scope> Scope<'scope, '_> {
    pub(super) fn new(
        threads: &'scope dyn Spawn<'scope>,
        groups: &'scope dyn FindGroup,
        id: ActorId,
    ) -> Self {
        Self {
            threads,
            groups,
            id,
            env: PhantomData,
        }
    }

    fn group(self) -> Arc<Supervisor> {
        self.groups.find(self.id)
    }

    /// Tells the group which channels these operators read and write, so that their edges end by
    /// themselves. Name an operator once for each task that will run it.
    ///
    /// - An output closes when the last of its producers has succeeded.
    /// - A consumer can say that it has had [`enough`](super::enough).
    /// - [`Monitor::stop`](super::Monitor::stop) knows the sources, and a [`Report`] the graph.
    ///
    /// Declare all the producers and consumers of a channel before any of them starts, or the first
    /// to finish might seem the last. Starting an operator that has edges, but was not declared,
    /// fails the group.
    ///
    /// # Errors
    ///
    /// If the group has no channel of a name, or that edge has ended. Then none is declared.
    ///
    /// ```
    /// use anychan::exec::{Group, Op, Registry};
    ///
    /// let registry = Registry::new();
    /// let squares = &registry.create("squares", "i32", 0)?;
    /// let square = Op::new("square").writes("squares");
    /// let sum = Group::new(&registry).run(|scope| {
    ///     scope.declare([&square; 3])?;
    ///     for n in 1..=3_i32 {
    ///         scope.go(&square, move || Ok(squares.send(n * n)?));
    ///     }
    ///     Ok(squares.receiver::<i32>()?.iter().sum::<i32>())
    /// })?;
    /// assert_eq!(sum, 14);
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    pub fn declare<'op>(self, ops: impl IntoIterator<Item = &'op Op>) -> Result<(), EdgeError> {
        let group = self.group();
        (group.edges).declare(
            ops.into_iter().cloned().collect(),
            &group.channels,
            group.id,
        )
    }

    /// Runs `task` on a thread of its own. `op` is an [`Op`], or just the operator's type.
    ///
    /// If the task returns an error or panics, or its thread cannot be started, the group fails
    /// with that error, annotated with `op`. The group waits for the task whether or not it is
    /// joined.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    ///
    /// let numbers = [1, 2, 3, 4];
    /// let (left, right) = numbers.split_at(2);
    /// let sum = Group::new(&Registry::new()).run(|scope| {
    ///     let left = scope.go("sum", || Ok(left.iter().sum::<i32>()));
    ///     let right = scope.go("sum", || Ok(right.iter().sum::<i32>()));
    ///     Ok(left.join()? + right.join()?)
    /// })?;
    /// assert_eq!(sum, 10);
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    #[track_caller]
    pub fn go<T: Send + 'scope>(
        self,
        op: impl Into<Op>,
        task: impl FnOnce() -> Result<T, BoxError> + Send + 'scope,
    ) -> Task<'scope, T> {
        let result = Arc::new(Mutex::new(None));
        // Owns the slot, so that a result that nobody waits for is dropped before the task ends.
        let slot = result.clone();
        let task = move || task().map(move |value| *slot.lock() = Some(value));
        let state = self.start_thread(op.into(), false, Box::new(task));
        Task {
            state,
            result,
            scope: PhantomData,
        }
    }

    /// Makes `future` an async task of the group. Spawn the result on any runtime, or await it. It is
    /// `Send + 'static` if `future` is.
    ///
    /// Its error or panic counts as a thread's does. The group waits until it has finished or been
    /// dropped, and drops `future` if the group fails. If somebody else drops it unfinished, while it
    /// has declared edges or owns a handle of one of the group's channels, the group fails.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    ///
    /// let runtime = tokio::runtime::Runtime::new()?;
    /// let sum = Group::new(&Registry::new()).sealed().run(|scope| {
    ///     let (tx, rx) = anychan::bounded(0);
    ///     scope.watch("numbers", rx.clone());
    ///     runtime.spawn(scope.task("range", async move {
    ///         for n in 1..=4 {
    ///             tx.send_async(n).await?;
    ///         }
    ///         Ok(())
    ///     }));
    ///     Ok(rx.iter().sum::<i32>())
    /// })?;
    /// assert_eq!(sum, 10);
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    #[track_caller]
    pub fn task<T, F: Future<Output = Result<T, BoxError>>>(
        self,
        op: impl Into<Op>,
        future: F,
    ) -> AsyncTask<F> {
        let runner = Runner::Future(TaskWaker::new());
        AsyncTask::new(
            Membership::of_task(self.group(), op.into(), runner, false),
            future,
        )
    }

    /// Runs a helper, such as a progress reporter, on a thread of its own.
    ///
    /// It does not count in the proof of a deadlock, so in a sealed group no task may depend on it.
    /// Once the main block and all other tasks have ended, [`check`](Self::check) fails for it, and a
    /// channel of the group that it waits on without a time limit is closed. The error that it
    /// returns then, or after a send or receive has found its channel closed, is no failure. A task
    /// that it starts is an ordinary one, which the group waits for.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    /// use std::{thread, time::Duration};
    ///
    /// let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
    ///     scope.daemon("progress", move || loop {
    ///         scope.check()?;
    ///         eprintln!("{}", scope.report());
    ///         thread::sleep(Duration::from_millis(10));
    ///     });
    ///     Ok(scope.go("work", || Ok(7)).join()?)
    /// });
    /// assert_eq!(outcome.unwrap(), 7);
    /// ```
    #[track_caller]
    pub fn daemon(
        self,
        op: impl Into<Op>,
        task: impl FnOnce() -> Result<(), BoxError> + Send + 'scope,
    ) {
        Watchdog::start(&self.group(), false);
        self.start_thread(op.into(), true, Box::new(task));
    }

    fn start_thread(
        self,
        op: Op,
        is_daemon: bool,
        task: Box<dyn FnOnce() -> Result<(), BoxError> + Send + 'scope>,
    ) -> Arc<TaskState> {
        let runner = Runner::Thread(OnceLock::new());
        let mut membership = Membership::of_task(self.group(), op.clone(), runner, is_daemon);
        let state = membership.task.clone();
        let code = move || {
            let outcome = membership.run(task);
            let _ = membership.judge(outcome);
        };
        // Operator types come from data, and a thread's name must not contain a NUL.
        let builder = thread::Builder::new().name(op.kind().replace('\0', " "));
        if let Err(error) = self.threads.spawn(builder, Box::new(code)) {
            state.group.fail(Failure::outright(GroupError::new(
                op.annotate(NoThread(error)),
            )));
        }
        state
    }

    /// Closes `channel` once all of `tasks` have succeeded. Returns at once, with a task that yields
    /// their results. That takes a thread, which [`declare`](Self::declare) does not.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    ///
    /// let registry = Registry::new();
    /// let squares = &registry.create("squares", "i32", 0)?;
    /// let sum = Group::new(&registry).run(|scope| {
    ///     let producers = (1..=3).map(|n: i32| scope.go("square", move || Ok(squares.send(n * n)?)));
    ///     scope.close_after(producers, squares.clone());
    ///     Ok(squares.receiver::<i32>()?.iter().sum::<i32>())
    /// })?;
    /// assert_eq!(sum, 14);
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    #[track_caller]
    pub fn close_after<T: Send + 'scope>(
        self,
        tasks: impl IntoIterator<Item = Task<'scope, T>>,
        channel: ChannelHolder,
    ) -> Task<'scope, Vec<T>> {
        let tasks: Vec<_> = tasks.into_iter().collect();
        self.go("close_after", move || {
            let results = tasks
                .into_iter()
                .map(Task::join)
                .collect::<Result<_, _>>()?;
            channel.close();
            Ok(results)
        })
    }

    /// Makes a channel that is not in the registry one of the group's, under `name`.
    ///
    /// Pass a clone of any of its handles. The group keeps only a weak
    /// handle, so the channel still closes when its last sender goes, which a registry's channels do not.
    ///
    /// A task that fails drops its senders first, which must not look like the end of the input. So a
    /// sender that a task drops counts as gone only once that task has succeeded, has begun to wait for
    /// something else, or has carried on for half a second.
    ///
    /// ```
    /// use anychan::exec::{Group, Registry};
    ///
    /// let sum = Group::new(&Registry::new()).sealed().run(|scope| {
    ///     let (tx, rx) = anychan::bounded(0);
    ///     scope.watch("numbers", rx.clone());
    ///     scope.go("range", move || Ok((1..=4).try_for_each(|n| tx.send(n))?));
    ///     Ok(rx.iter().sum::<i32>())
    /// })?;
    /// assert_eq!(sum, 10);
    /// # Ok::<(), anychan::exec::BoxError>(())
    /// ```
    pub fn watch(self, name: &str, channel: impl Into<ChannelHolder>) {
        let holder = channel.into();
        self.group().channels.add(name, &holder, false);
        // The holder was never a task's own sender, so nothing holds it back.
        act_as(current_actor(), &mut None, || drop(holder));
    }

    /// Lets a task that computes for long without a channel call stop early.
    ///
    /// # Errors
    ///
    /// The group's error, if it has failed. [`Stopped`] if the calling task is no longer needed.
    pub fn check(self) -> Result<(), GroupError> {
        let group = self.group();
        if let Err(error) = group.check() {
            // A destructor that asks while a panic unwinds does not make that panic a consequence.
            let task = TaskState::current().filter(|_| !thread::panicking());
            task.inspect(|task| task.history.lock().has_heard_of_failure = true);
            return Err(error);
        }
        match TaskState::current() {
            Some(task) if task.is_stopped() => task.history.lock().has_seen_stop = true,
            task if group.tasks.is_ending() && task.as_ref().is_none_or(|task| task.is_daemon) => {}
            _ => return Ok(()),
        }
        Err(GroupError::new(Stopped))
    }

    /// Whether [`Monitor::stop`](super::Monitor::stop) has been called, for a source that closes its
    /// output by hand.
    pub fn is_stopping(self) -> bool {
        self.group().edges.graph().is_stopping()
    }

    /// Who waits for what now, as [`Monitor::waits`](super::Monitor::waits) tells outsiders.
    pub fn waits(self) -> Vec<Wait> {
        self.group().waits()
    }

    /// The channels' figures now, as [`Monitor::report`](super::Monitor::report) tells outsiders.
    pub fn report(self) -> Report {
        self.group().report()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
