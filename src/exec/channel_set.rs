//! The channels that one group answers for.

use std::collections::HashMap;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

use super::{BoxError, GroupError, Stopped};
use crate::channel::{Closing, Control, Leftovers, Notes, Shared};
use crate::erased::AnyChannel;
use crate::error::impl_error;
use crate::handle::ChannelRef;
use crate::wait::ActorId;
use crate::{Cause, ChannelHolder, ChannelId, SenderPanicked};

/// A group of fewer channels keeps even those that nobody holds, for its report.
const FIRST_PRUNING: usize = 1024;

#[derive(Default)]
pub(super) struct ChannelSet {
    /// Nothing is aborted under this lock, because that runs the user's destructors.
    inner: RwLock<Inner>,
}

#[derive(Default)]
struct Inner {
    by_id: HashMap<ChannelId, Arc<NamedChannel>>,
    /// The latest channel of each name.
    by_name: HashMap<Arc<str>, ChannelId>,
    /// The size at which to forget the channels that nobody holds any more.
    prune_at: usize,
    /// The sets of the enclosing groups, once this one has left their channels to them. Their
    /// locks are taken after this one.
    spared: Vec<Arc<ChannelSet>>,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Live,
    Aborted(GroupError),
    Released,
}

/// It counts as neither sender nor receiver, so the channel still closes when the last of those goes.
pub(super) struct NamedChannel {
    pub(super) name: Arc<str>,
    pub(super) channel: Shared<dyn AnyChannel>,
    /// Whether a registry keeps it open. Relaxed throughout: the registry's lock orders it.
    is_registered: AtomicBool,
}

/// The abort of a channel that was added to a failed group.
pub(super) struct PendingAbort(Arc<NamedChannel>, GroupError);

impl PendingAbort {
    /// Runs the user's destructors, so no lock may be held.
    pub(super) fn carry_out(self) {
        self.0.abort(self.1);
    }
}

impl ChannelSet {
    /// A channel that comes after the failure must be aborted, or a task could block on it.
    /// That is left to the caller, who may hold a lock.
    #[must_use]
    pub(super) fn add(
        &self,
        name: &str,
        holder: &ChannelHolder,
        is_registered: bool,
    ) -> Option<PendingAbort> {
        let channel = holder.share()?;
        channel.make_notes().watch();
        let named = Arc::new(NamedChannel {
            name: name.into(),
            channel,
            is_registered: is_registered.into(),
        });
        let mut inner = self.inner.write();
        // A registry tells the enclosing groups first, because they subscribed first.
        if inner
            .spared
            .iter()
            .any(|set| set.get(holder.id()).is_some())
        {
            return None;
        }
        let abort = match &inner.state {
            State::Live => {
                inner.prune();
                None
            }
            State::Aborted(error) => Some(PendingAbort(named.clone(), error.clone())),
            State::Released => return None,
        };
        inner.by_name.insert(named.name.clone(), holder.id());
        inner.by_id.entry(holder.id()).or_insert(named);
        abort
    }

    pub(super) fn get(&self, id: ChannelId) -> Option<Arc<NamedChannel>> {
        self.inner.read().by_id.get(&id).cloned()
    }

    pub(super) fn named(&self, name: &str) -> Option<Arc<NamedChannel>> {
        let inner = self.inner.read();
        inner.by_id.get(inner.by_name.get(name)?).cloned()
    }

    /// In no particular order.
    pub(super) fn all(&self) -> Vec<Arc<NamedChannel>> {
        self.inner.read().by_id.values().cloned().collect()
    }

    /// A cause of failure on one of the channels; the same on every run if there are several.
    pub(super) fn foreign_cause(&self) -> Option<Aborted> {
        let aborted = self
            .all()
            .into_iter()
            .filter_map(|channel| channel.aborted());
        (aborted.filter(|it| !it.is_by_stop())).min_by_key(|it| (it.is_by_panic(), it.name.clone()))
    }

    /// Gives every channel its cause, without closing it yet, and returns them.
    pub(super) fn give_cause(&self, error: &GroupError) -> Vec<Arc<NamedChannel>> {
        let mut inner = self.inner.write();
        if matches!(inner.state, State::Live) {
            inner.state = State::Aborted(error.clone());
        }
        drop(inner);
        let (channels, cause) = (self.all(), Cause::new(Box::new(error.clone())));
        channels
            .iter()
            .for_each(|named| named.channel.note_cause(cause.clone()));
        channels
    }

    /// Gives up the channels that one of `enclosing` has too, and takes no more of them.
    pub(super) fn leave_shared_to(&self, enclosing: Vec<Arc<Self>>) {
        let mut inner = self.inner.write();
        inner
            .by_id
            .retain(|&id, _| enclosing.iter().all(|set| set.get(id).is_none()));
        inner.spared = enclosing;
    }

    /// Lets go of the channels for good, so that a finished group cannot harm the next epoch.
    pub(super) fn release(&self) {
        let released = Inner {
            state: State::Released,
            ..Inner::default()
        };
        let previous = mem::replace(&mut *self.inner.write(), released);
        drop(previous);
    }
}

impl Inner {
    /// Keeps a long-lived group's memory in step with its live channels, at a constant cost per add.
    fn prune(&mut self) {
        if self.by_id.len() < self.prune_at.max(FIRST_PRUNING) {
            return;
        }
        self.by_id.retain(|_, named| {
            let stats = named.channel.stats();
            stats.senders + stats.receivers > 0 || named.channel.cause().is_some()
        });
        self.by_name.retain(|_, id| self.by_id.contains_key(id));
        self.prune_at = 2 * self.by_id.len();
    }
}

impl NamedChannel {
    pub(super) fn id(&self) -> ChannelId {
        self.channel.status().id()
    }

    pub(super) fn is_registered(&self) -> bool {
        self.is_registered.load(Ordering::Relaxed)
    }

    pub(super) fn unregister(&self) {
        self.is_registered.store(false, Ordering::Relaxed);
    }

    pub(super) fn aborted(&self) -> Option<Aborted> {
        Some(Aborted {
            cause: self.channel.cause()?,
            name: self.name.clone(),
            closer: self.channel.status().closer(),
            when: "",
        })
    }

    pub(super) fn close(&self) {
        self.channel.close(Closing::quietly(Leftovers::Keep));
    }

    pub(super) fn abort(&self, cause: impl Into<BoxError>) {
        let closing = Closing::because(cause.into(), Leftovers::Discard);
        // A destructor that panics in one backlog must not leave the other channels' tasks asleep.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| self.channel.close(closing)));
    }
}

impl Drop for NamedChannel {
    fn drop(&mut self) {
        self.channel.notes().into_iter().for_each(Notes::unwatch);
    }
}

/// One of a group's channels was closed with a cause, so its readers saw only part of the data.
#[derive(Debug)]
pub(super) struct Aborted {
    name: Arc<str>,
    cause: Cause,
    pub(super) closer: ActorId,
    when: &'static str,
}

impl_error!(Aborted {
    Self { name, when, cause, .. } => "channel `{name}` was aborted{when}: {cause}",
} source: Self { cause, .. } => cause);

impl Aborted {
    pub(super) fn is_by_panic(&self) -> bool {
        self.cause.is::<SenderPanicked>()
    }

    pub(super) fn is_by_stop(&self) -> bool {
        self.cause.is::<Stopped>()
    }

    /// Keeps the error of the last epoch from being taken for a new one.
    pub(super) fn before_start(self) -> Self {
        let when = " before the group started, and not reset";
        Self { when, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_that_nobody_holds_are_forgotten_and_no_others() {
        let set = ChannelSet::default();
        let (tx, rx) = crate::bounded::<u8>(0);
        _ = set.add("received from", &rx.clone().into(), false);
        drop(tx);
        for number in 0..10 * FIRST_PRUNING {
            _ = set.add(&number.to_string(), &ChannelHolder::bounded::<u8>(0), false);
        }
        assert!(set.all().len().max(set.inner.read().by_name.len()) <= FIRST_PRUNING);
        assert!(set.get(rx.id()).is_some());
    }

    #[test]
    fn a_released_set_takes_no_channel() {
        let (set, channel) = (ChannelSet::default(), ChannelHolder::bounded::<u8>(0));
        set.release();
        assert!(set.add("of the next epoch", &channel, true).is_none());
        assert!(set.give_cause(&GroupError::new("too late")).is_empty());
        assert!(channel.cause().is_none());
    }
}
