//! How a scope reaches its group and starts threads, while it stays `Copy`.
//!
//! The scope of `Group::run` borrows both from that call. A future can be leaked, so the scope of
//! `run_async` can borrow nothing: it finds its group by number, and its threads are not scoped.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{io, thread};

use parking_lot::RwLock;

use super::GroupError;
use super::blame::Failure;
use super::supervisor::Supervisor;
use crate::error::impl_error;
use crate::wait::ActorId;

type Code<'scope> = Box<dyn FnOnce() + Send + 'scope>;

/// [`thread::Scope`] without its second lifetime, which would keep a scope from borrowing the locals
/// of `Group::run`.
pub(super) trait Spawn<'scope>: Sync {
    fn spawn(&'scope self, builder: thread::Builder, code: Code<'scope>) -> io::Result<()>;
}

pub(super) trait FindGroup: Sync {
    fn find(&self, id: ActorId) -> Arc<Supervisor>;
}

impl<'scope> Spawn<'scope> for thread::Scope<'scope, '_> {
    fn spawn(&'scope self, builder: thread::Builder, code: Code<'scope>) -> io::Result<()> {
        builder.spawn_scoped(self, code).map(drop)
    }
}

impl FindGroup for Arc<Supervisor> {
    fn find(&self, _: ActorId) -> Arc<Supervisor> {
        self.clone()
    }
}

/// The groups that are in `run_async` now.
pub(super) struct AsyncGroups(RwLock<BTreeMap<ActorId, Arc<Supervisor>>>);

pub(super) static ASYNC_GROUPS: AsyncGroups = AsyncGroups(RwLock::new(BTreeMap::new()));

impl AsyncGroups {
    pub(super) fn insert(&self, group: &Arc<Supervisor>) {
        self.0.write().insert(group.id, group.clone());
    }

    pub(super) fn remove(&self, group: &Supervisor) {
        self.0.write().remove(&group.id);
    }
}

impl Spawn<'static> for AsyncGroups {
    fn spawn(&self, builder: thread::Builder, code: Code<'static>) -> io::Result<()> {
        builder.spawn(code).map(drop)
    }
}

impl FindGroup for AsyncGroups {
    /// A scope that has outlived its group gets one that has failed.
    fn find(&self, id: ActorId) -> Arc<Supervisor> {
        let running = self.0.read().get(&id).cloned();
        running.unwrap_or_else(|| {
            let ended = Supervisor::new();
            ended.watchdog.stop();
            ended.fail(Failure::outright(GroupError::new(
                "the group of this scope has ended",
            )));
            ended
        })
    }
}

#[derive(Debug)]
pub(super) struct NoThread(pub(super) io::Error);

impl_error!(NoThread { Self(error) => "cannot start a thread: {error}" } source: Self(error) => error);
