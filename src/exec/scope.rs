//! Starting the tasks of a group. They may borrow, are always waited for, and return results.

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
/// A scope is `Copy`, so a `move` closure can capture it and a task can start more tasks. As with
/// [`std::thread::scope`], tasks may borrow anything that outlives the group, which is what the
/// lifetime `'env` stands for.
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

    /// Tells the group which channels these operators read and write. List an operator once for
    /// each task that will run it.
    ///
    /// Knowing the graph lets the group:
    ///
    /// - close a channel when the last of its producers has succeeded;
    /// - stop the producers of a channel whose consumers have called [`enough`](super::enough);
    /// - find the sources for [`Monitor::stop`](super::Monitor::stop), and draw the operators in a
    ///   [`Report`].
    ///
    /// Declare all the producers and consumers of a channel before you start any of them. Otherwise
    /// one could finish before the next is declared, and the group would close the channel too
    /// early. Starting an operator that reads or writes channels without declaring it fails the
    /// group.
    ///
    /// The group keeps every declared operator, and a record of its channels, even after they have
    /// ended. To declare operators without end, such as for each request, run a group for each.
    ///
    /// # Errors
    ///
    /// If an operator names a channel that the group does not have, or one that the group has
    /// already ended because its declared producers or consumers are done. None of `ops` is
    /// declared then.
    ///
    /// # Examples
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

    /// Runs `task` on a new thread. `op` describes it in errors and reports, and is either an
    /// [`Op`] or a string to give to [`Op::new`].
    ///
    /// If the task returns an error or panics, or its thread cannot be started, the group fails
    /// with that error, [annotated](Op::annotate) with `op`. The group waits for the task whether
    /// or not you join it.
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

    /// Makes `future` an async task of the group, and returns a future that you must spawn on a
    /// runtime or await. That future is `Send + 'static` if `future` is.
    ///
    /// If `future` returns an error or panics, the group fails, just as it does for a thread. If
    /// the group fails for another reason, `future` is dropped. The group waits until the task has
    /// finished or been dropped.
    ///
    /// Dropping the task before it has finished, as a runtime does when it shuts down, fails the
    /// group if the operator has declared channels or `future` owns a handle of one of the group's
    /// channels. Other tasks could otherwise take its unfinished work for complete.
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

    /// Runs a helper, such as a progress reporter, on a new thread that should end when the real
    /// work does.
    ///
    /// Once the main block and all other tasks have ended, [`check`](Self::check) returns an error
    /// in the daemon, and the group waits for it to return. If the daemon is then blocked on one of
    /// the group's channels without a time limit, the group closes that channel to wake it. An
    /// error that the daemon returns at that point does not fail the group. Nor does one that it
    /// returns after a send or receive has found its channel closed.
    ///
    /// Deadlock detection ignores daemons, so in a [sealed](super::Group::sealed) group no task may
    /// depend on one. A task that a daemon starts is an ordinary task, and keeps the group running.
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

    /// Starts a task that joins all of `tasks`, closes `channel` if they have succeeded, and
    /// returns their results.
    ///
    /// The new task needs a thread. [`declare`](Self::declare) closes channels without one.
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

    /// Adds a channel that is not in the registry to the group, under `name`.
    ///
    /// The group then aborts it on a failure, and includes it in reports and in deadlock detection.
    /// Pass a clone of any of its handles. The group keeps only a weak handle, so unlike a channel
    /// in a registry, this one still closes when its last sender is dropped.
    ///
    /// A task that fails drops its senders before it returns its error, and a consumer must not
    /// take that for the end of its input. So when a task drops a sender of this channel, the group
    /// keeps the channel open until that task has succeeded, has begun to wait for something else,
    /// or has run for another half second.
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
        if let Some(abort) = self.group().channels.add(name, &holder, false) {
            abort.carry_out();
        }
        // Drop the holder as no task, or the escrow would hold it back like a task's own sender.
        act_as(current_actor(), &mut None, || drop(holder));
    }

    /// Returns an error if the calling task should stop working.
    ///
    /// A thread normally learns of a failure or a stop from its channels. Call this now and then in
    /// one that runs for a long time without using a channel.
    ///
    /// # Errors
    ///
    /// The group's error if it has failed, or [`Stopped`] if the calling task is no longer needed.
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

    /// Whether [`Monitor::stop`](super::Monitor::stop) has been called. The group stops only
    /// declared sources, so any other source should check this and close its own output.
    pub fn is_stopping(self) -> bool {
        self.group().edges.graph().is_stopping()
    }

    /// Lists the tasks that are blocked now, and what each waits for. It is the same as
    /// [`Monitor::waits`](super::Monitor::waits).
    pub fn waits(self) -> Vec<Wait> {
        self.group().waits()
    }

    /// Reports the channels' fill, traffic and waiting times so far. It is the same as
    /// [`Monitor::report`](super::Monitor::report).
    pub fn report(self) -> Report {
        self.group().report()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
