//! A group as seen from outside.

use std::fmt;
use std::sync::Arc;

use super::blame::Failure;
use super::supervisor::Supervisor;
use super::{BoxError, GroupError, Report, Wait};

/// A handle that inspects, stops or aborts a [`Group`](super::Group) from any thread. It is
/// returned by [`Group::monitor`](super::Group::monitor).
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
pub struct Monitor(pub(super) Arc<Supervisor>);

impl Monitor {
    /// Lists the tasks that are blocked now in a channel call or a join, and what each waits for.
    /// The main block comes first, then the tasks in the order in which they were started.
    pub fn waits(&self) -> Vec<Wait> {
        self.0.waits()
    }

    /// Reports the fill, traffic and waiting times of the group's channels, and its bottleneck.
    /// Once the group has returned, the figures stay as they were at that moment.
    pub fn report(&self) -> Report {
        self.0.report()
    }

    /// Asks the group to stop gracefully, for example on Ctrl-C. The sources stop, the other
    /// operators process the values that are already on their way, and the group can still succeed.
    ///
    /// This does not wait for the group, and can be called before the group runs.
    ///
    /// The sources are the [declared](super::Scope::declare) operators that read no channel. Their
    /// outputs close as if they had succeeded, and [`Stopped`](super::Stopped) describes what their
    /// tasks see. The group does not know of other sources, so those must check
    /// [`is_stopping`](Self::is_stopping) and close their own outputs.
    pub fn stop(&self) {
        self.0.stop_sources();
    }

    /// Whether [`stop`](Self::stop) has been called.
    pub fn is_stopping(&self) -> bool {
        self.0.edges.graph().is_stopping()
    }

    /// Fails the group with `cause`, as if a task had returned that error, unless the group has
    /// already failed or returned.
    pub fn abort(&self, cause: impl Into<BoxError>) {
        self.0
            .fail_if_first(Failure::outright(GroupError::new(cause)));
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
