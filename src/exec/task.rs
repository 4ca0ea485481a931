//! The handle by which a task on a thread is joined.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use super::GroupError;
use super::task_state::TaskState;

/// A handle for joining a task that was started by [`Scope::go`](super::Scope::go).
///
/// If you drop it, the task keeps running and the group still waits for it.
pub struct Task<'scope, T> {
    pub(super) state: Arc<TaskState>,
    pub(super) result: Arc<Mutex<Option<T>>>,
    pub(super) scope: PhantomData<&'scope ()>,
}

impl<T> Task<'_, T> {
    /// Waits for the task and returns its result.
    ///
    /// The group can still fail afterwards, so a result is final only when
    /// [`Group::run`](super::Group::run) has returned `Ok`.
    ///
    /// # Errors
    ///
    /// Returns the group's error as soon as the group fails, without waiting for this task to end.
    /// Returns [`Stopped`](super::Stopped) if the task was stopped before it had a result.
    pub fn join(self) -> Result<T, GroupError> {
        let _ended = self.state.end.recv();
        self.take_result()
    }

    /// Like [`join`](Self::join), for async code.
    pub async fn join_async(self) -> Result<T, GroupError> {
        let _ended = self.state.end.recv_async().await;
        self.take_result()
    }

    fn take_result(self) -> Result<T, GroupError> {
        if let Err(error) = self.state.group.check() {
            TaskState::current().inspect(|joiner| joiner.saw_failed_join());
            return Err(error);
        }
        let result = self.result.lock().take();
        result.ok_or_else(|| self.state.reason_for_no_value())
    }
}

impl<T> fmt::Debug for Task<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("name", &self.state.name)
            .finish_non_exhaustive()
    }
}
