//! A group of tasks, from its start to its verdict.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::{fmt, thread};

use super::membership::{Lineage, Membership};
use super::parties::Party;
use super::rank::Rank;
use super::scope::Spawn;
use super::supervisor::Supervisor;
use super::{BoxError, GroupError, Panicked, Registry, Scope, Wait};
use crate::{Sender, bounded};

/// A set of tasks that succeed or fail together.
///
/// The group's channels are those of its registry, whenever they are created, and those given to
/// [`Scope::watch`]. When a task fails or panics, they are all aborted with that error, so every
/// task that is blocked on one wakes.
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
    /// A group that answers for the channels of `registry`.
    pub fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            supervisor: Arc::default(),
            sealed: false,
        }
    }

    /// Declares that only the main block and the tasks use the group's channels. A standstill then
    /// fails the group with a [`Deadlock`](super::Deadlock) within 100 ms.
    ///
    /// A standstill is proved, not timed: everyone sleeps at once, without a time limit, on the
    /// group's channels or in a join. A task that computes, sleeps, or waits for a lock, a timer,
    /// a future or any other channel raises no alarm. The check runs on a thread of its own and
    /// costs a call that does not block nothing.
    ///
    /// A task that waits only on a spent timer or [`never`](crate::never) is part of a standstill,
    /// but the group can wake it only if it [watches](Scope::watch) that receiver.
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

    /// A handle with which any thread can inspect or cancel the group while it runs.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.supervisor.clone())
    }

    /// Runs the main block on this thread, and returns its result once every task has ended.
    ///
    /// # Errors
    ///
    /// The first real error of any task or of the main block. An error that only reports a closed
    /// channel is returned only if there is no other. The group also fails if any of its channels
    /// has a cause, since a loop over that channel saw only part of the data. If one has from the
    /// start, `main` is not run and no channel changes: after a failure, call
    /// [`Registry::reset_all`] first.
    ///
    /// # Panics
    ///
    /// If `main` panics, the group fails, the tasks are joined and the panic goes on. A panic that
    /// only unwraps a "closed" error counts as that error.
    pub fn run<'env, T>(
        self,
        main: impl for<'scope> FnOnce(Scope<'scope, 'env>) -> Result<T, BoxError>,
    ) -> Result<T, GroupError> {
        let supervisor = &self.supervisor;
        let _subscription = self.registry.subscribe(&supervisor.channels);
        if let Some(aborted) = supervisor.channels.foreign_cause() {
            return Err(GroupError::new(aborted.before_start()));
        }
        let lineage = Lineage::of_this_thread().with(supervisor);
        supervisor.check()?;

        let mut value = None;
        let panic = thread::scope(|threads| {
            let membership = Membership::begin(Party::new(None), &lineage);
            let _patrol = self.sealed.then(|| self.start_patrol(threads));
            let panic = membership.work(|| {
                let scope = Scope::new(threads, &lineage);
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| main(scope)));
                match outcome {
                    Ok(Ok(result)) => value = Some(result),
                    Ok(Err(error)) => supervisor.report(error),
                    Err(payload) => {
                        let panicked = GroupError::new(Panicked::new(&*payload));
                        let goes_on = Rank::of(&panicked) == Rank::Real;
                        supervisor.report(panicked);
                        return goes_on.then_some(payload);
                    }
                }
                None
            });
            // `thread::scope` would wait too, but not in a way that a report can see.
            while let Some(task) = supervisor.parties.unfinished_task() {
                task.wait_for_end();
            }
            panic
        });
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
        supervisor.check_channels()?;
        Ok(value.expect("a main block without a result has failed the group"))
    }

    /// The patrol ends when the returned sender is dropped.
    fn start_patrol<'scope>(&'scope self, threads: &'scope impl Spawn<'scope>) -> Sender<()> {
        let (running, stop) = bounded(0);
        let patrol = Box::new(move || self.supervisor.patrol(&stop));
        if let Err(error) = threads.spawn("anychan-patrol", patrol) {
            self.supervisor.abort(GroupError::new(error));
        }
        running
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

/// Inspects or cancels a [`Group`] from any thread. Made by [`Group::monitor`].
///
/// ```
/// use anychan::exec::{Group, Registry};
/// use std::thread;
///
/// let registry = Registry::new();
/// let jobs = registry.create("jobs", "u32", 0)?;
/// let group = Group::new(&registry);
/// let monitor = group.monitor();
/// let running = thread::spawn(move || group.run(|_| Ok(jobs.recv::<u32>()?)));
///
/// while monitor.waits().is_empty() {
///     thread::yield_now();
/// }
/// assert_eq!(
///     monitor.waits()[0].to_string(),
///     "the main block waits to receive from channel `jobs`",
/// );
/// monitor.abort("interrupted");
/// assert_eq!(running.join().unwrap().unwrap_err().to_string(), "interrupted");
/// # Ok::<(), anychan::exec::BoxError>(())
/// ```
#[derive(Clone)]
pub struct Monitor(Arc<Supervisor>);

impl Monitor {
    /// Who sleeps in a blocking channel call or a join now, and on what: the main block first,
    /// then the tasks in the order of their start.
    pub fn waits(&self) -> Vec<Wait> {
        self.0.waits()
    }

    /// Fails the group with `cause`, unless it has returned, or failed with a real error.
    pub fn abort(&self, cause: impl Into<BoxError>) {
        self.0.abort(GroupError::new(cause));
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
