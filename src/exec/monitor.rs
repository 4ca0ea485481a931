//! A group as seen from outside.

use std::fmt;
use std::sync::Arc;

use super::blame::Failure;
use super::supervisor::Supervisor;
use super::{BoxError, GroupError, Report, Wait};

/// Inspects, stops or cancels a [`Group`](super::Group) from any thread. Made by
/// [`Group::monitor`](super::Group::monitor).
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
    /// Who sleeps in a channel call or a join now, and on what: the main block first,
    /// then the tasks in the order of their start.
    pub fn waits(&self) -> Vec<Wait> {
        self.0.waits()
    }

    /// The fill, traffic and waiting times of the group's channels, and its bottleneck: as they are
    /// now, or as they were when the group returned.
    pub fn report(&self) -> Report {
        self.0.report()
    }

    /// Asks for a graceful stop, as Ctrl-C would: the sources stop, what is in flight drains, and the
    /// group can still succeed. It returns at once, and may come before the group runs.
    ///
    /// The sources are the [declared](super::Scope::declare) operators that read no channel. Their
    /// outputs close as if they had succeeded; see [`Stopped`](super::Stopped) for what they see.
    /// Any other source must ask [`is_stopping`](Self::is_stopping), and close its output by hand.
    pub fn stop(&self) {
        self.0.edges.stop_sources(self.0.id);
    }

    /// Whether [`stop`](Self::stop) has been called.
    pub fn is_stopping(&self) -> bool {
        self.0.edges.graph().is_stopping()
    }

    /// Fails the group with `cause`, unless it has failed or returned.
    pub fn abort(&self, cause: impl Into<BoxError>) {
        self.0.fail(Failure::outright(GroupError::new(cause)));
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
