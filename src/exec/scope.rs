//! Go's `go`, made safe: tasks that may borrow, are always joined, and return results.

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, io, thread};

use parking_lot::Mutex;

use super::membership::{Lineage, Membership};
use super::parties::Party;
use super::supervisor::Supervisor;
use super::wait::TaskName;
use super::{BoxError, GroupError, Op, Panicked, Wait};
use crate::ChannelHolder;

/// Starts the tasks of a running [`Group`](super::Group).
///
/// It is `Copy`: a `move` closure takes it along, so that a task can start more tasks. As with
/// [`std::thread::scope`], tasks may borrow whatever outlives the group, which is `'env`.
#[derive(Clone, Copy)]
pub struct Scope<'scope, 'env: 'scope> {
    threads: &'scope dyn Spawn<'scope>,
    lineage: &'scope Lineage,
    env: PhantomData<&'env mut &'env ()>,
}

impl<'scope> Scope<'scope, '_> {
    pub(super) fn new(threads: &'scope dyn Spawn<'scope>, lineage: &'scope Lineage) -> Self {
        Self {
            threads,
            lineage,
            env: PhantomData,
        }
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
        let op: Op = op.into();
        let supervisor = self.lineage.innermost();
        let party = Party::new(Some(TaskName {
            number: self.lineage.next_task_number(),
            op: op.clone(),
        }));
        let result = Arc::new(Mutex::new(None));

        // Owns the slot, so that a result that nobody waits for is dropped before the task ends.
        let slot = result.clone();
        let task = move || task().map(move |value| *slot.lock() = Some(value));
        let membership = Membership::begin(party.clone(), self.lineage);
        let blamed = op.clone();
        let thread = move || {
            membership.work(|| {
                let outcome = panic::catch_unwind(AssertUnwindSafe(task))
                    .unwrap_or_else(|payload| Err(Panicked::new(&*payload).into()));
                if let Err(error) = outcome {
                    supervisor.report(blamed.annotate(error));
                }
            });
        };
        if let Err(error) = self.threads.spawn(op.kind(), Box::new(thread)) {
            supervisor.abort(GroupError::new(op.annotate(error)));
        }
        Task {
            supervisor,
            party,
            result,
        }
    }

    /// Closes `channel` once all of `tasks` have succeeded: the end of a fan-in, where no one
    /// producer knows that it is the last. Returns at once, with a task that yields their results.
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
    /// Pass a clone of its receiver or of its holder. The group keeps only a weak handle, so the
    /// channel still closes when its last sender goes, which a registry's channels do not.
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
        self.lineage
            .innermost()
            .channels
            .add_named(name, &channel.into());
    }

    /// Lets a task that computes for long without a channel call stop early.
    ///
    /// # Errors
    ///
    /// The group's error, if it has failed.
    pub fn check(self) -> Result<(), GroupError> {
        self.lineage.innermost().check()
    }

    /// Who waits for what now, as [`Monitor::waits`](super::Monitor::waits) tells outsiders.
    pub fn waits(self) -> Vec<Wait> {
        self.lineage.innermost().waits()
    }
}

impl fmt::Debug for Scope<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// The result to come of a task started by [`Scope::go`]. Dropping it leaves the task running.
pub struct Task<'scope, T> {
    supervisor: &'scope Supervisor,
    party: Arc<Party>,
    result: Arc<Mutex<Option<T>>>,
}

impl<T> Task<'_, T> {
    /// Waits for the task and returns its result.
    ///
    /// A result is final only when [`Group::run`](super::Group::run) has returned `Ok`: a task can
    /// run out of input a moment before the failure of its producer is known.
    ///
    /// # Errors
    ///
    /// The group's error, as soon as this task or any other has failed.
    pub fn join(self) -> Result<T, GroupError> {
        self.party.wait_for_end();
        self.supervisor.check()?;
        let result = self.result.lock().take();
        Ok(result.expect("a task without a result has failed the group"))
    }
}

impl<T> fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("name", &self.party.task)
            .finish_non_exhaustive()
    }
}

/// [`thread::Scope`] without its second lifetime, which would keep a [`Scope`] from borrowing the
/// locals of `Group::run`.
pub(super) trait Spawn<'scope>: Sync {
    fn spawn(
        &'scope self,
        name: &str,
        code: Box<dyn FnOnce() + Send + 'scope>,
    ) -> Result<(), NoThread>;
}

impl<'scope> Spawn<'scope> for thread::Scope<'scope, '_> {
    fn spawn(
        &'scope self,
        name: &str,
        code: Box<dyn FnOnce() + Send + 'scope>,
    ) -> Result<(), NoThread> {
        // Operator types come from data, and a thread's name must not contain a NUL.
        let builder = thread::Builder::new().name(name.replace('\0', " "));
        builder.spawn_scoped(self, code).map(drop).map_err(NoThread)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot start a thread: {0}")]
pub(super) struct NoThread(#[source] io::Error);
