//! The tasks of one group that have not ended yet.
//!
//! The proof of a deadlock rests on one rule: a task is listed whenever it could wake another. It is
//! entered by its parent before it starts, and leaves after it has dropped all that it held and
//! woken whoever joins it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::task_state::TaskState;
use crate::wait::ActorId;
use crate::{Receiver, Sender, WeakHandle, bounded};

/// In the order of their start, which puts the main block first.
pub(super) type Listed = BTreeMap<ActorId, Arc<TaskState>>;

pub(super) struct Tasks {
    /// Taken before the lock of a `ChannelSet`.
    listed: Mutex<Listed>,
    /// Each task holds a sender of this channel, and so does `open` until the group is ending.
    pub(super) running: WeakHandle<Sender<()>>,
    open: Mutex<Option<Sender<()>>>,
    all_ended: Receiver<()>,
    is_ending: AtomicBool,
}

impl Default for Tasks {
    fn default() -> Self {
        let (open, all_ended) = bounded(1);
        Self {
            listed: Mutex::default(),
            running: open.downgrade(),
            open: Mutex::new(Some(open)),
            all_ended,
            is_ending: AtomicBool::new(false),
        }
    }
}

impl Tasks {
    pub(super) fn enter(&self, task: &Arc<TaskState>) {
        self.listed.lock().insert(task.id, task.clone());
    }

    pub(super) fn leave(&self, task: &TaskState) {
        self.listed.lock().remove(&task.id);
    }

    pub(super) fn get(&self, id: ActorId) -> Option<Arc<TaskState>> {
        self.listed.lock().get(&id).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<TaskState>> {
        self.listed.lock().values().cloned().collect()
    }

    /// No task starts or leaves while the guard lives.
    pub(super) fn lock(&self) -> MutexGuard<'_, Listed> {
        self.listed.lock()
    }

    /// The oldest task that the main block must still join.
    pub(super) fn next_to_join(&self) -> Option<Arc<TaskState>> {
        let is_awaited = |task: &&Arc<TaskState>| {
            task.name.is_some() && !task.is_daemon && !task.end.is_closed()
        };
        self.listed.lock().values().find(is_awaited).cloned()
    }

    /// Tells the daemons to end. Returns a channel that closes once every task has left.
    pub(super) fn begin_ending(&self) -> &Receiver<()> {
        // Relaxed, here and below: the flag publishes nothing, and the watchdog's lock carries it there.
        self.is_ending.store(true, Ordering::Relaxed);
        self.open.lock().take();
        &self.all_ended
    }

    pub(super) fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::Relaxed)
    }
}
