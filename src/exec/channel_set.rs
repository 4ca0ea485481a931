//! The channels that one group answers for.

use std::collections::HashMap;
use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use parking_lot::Mutex;

use super::GroupError;
use super::wait::{Target, TaskName};
use crate::{Cause, ChannelHolder, ChannelId, SenderPanicked, WeakHandle};

/// Holds its channels weakly, so that they still close when their last sender or receiver goes.
#[derive(Default)]
pub(super) struct ChannelSet {
    /// Nothing is aborted or dropped under this lock: both run the user's destructors.
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    members: HashMap<ChannelId, Arc<Member>>,
    /// The size at which to forget the channels that nobody holds any more.
    prune_at: usize,
    state: State,
}

#[derive(Default)]
enum State {
    #[default]
    Live,
    Aborted(GroupError),
    Released,
}

struct Member {
    target: Target,
    channel: WeakHandle<ChannelHolder>,
}

impl ChannelSet {
    pub(super) fn add_named(&self, name: &str, channel: &ChannelHolder) {
        self.add(Target::Channel(name.into()), channel);
    }

    /// Adds the channel that closes when `task` ends.
    pub(super) fn add_end_of(&self, task: &TaskName, channel: &ChannelHolder) {
        self.add(Target::Task(task.clone()), channel);
    }

    /// A channel that comes after the failure is aborted at once, or a task could block on it.
    fn add(&self, target: Target, channel: &ChannelHolder) {
        let member = Member {
            target,
            channel: channel.downgrade(),
        };
        let mut inner = self.inner.lock();
        match &inner.state {
            State::Live => {
                inner.prune();
                inner.members.entry(channel.id()).or_insert(member.into());
            }
            State::Aborted(error) => {
                let error = error.clone();
                drop(inner);
                member.abort(&error);
            }
            State::Released => {}
        }
    }

    /// What waiting on the channel `id` means, if it is one of the set.
    pub(super) fn target(&self, id: ChannelId) -> Option<Target> {
        Some(self.inner.lock().members.get(&id)?.target.clone())
    }

    /// The cause that somebody other than the group gave to one of the channels.
    pub(super) fn foreign_cause(&self) -> Option<Aborted> {
        let inner = self.inner.lock();
        if !matches!(inner.state, State::Live) {
            return None;
        }
        let aborted = inner.members.values().filter_map(|member| {
            Some(Aborted {
                cause: member.cause()?,
                target: member.target.clone(),
                when: "",
            })
        });
        // The same channel on every run, whatever the order of the map.
        aborted.min_by_key(|aborted| (aborted.is_by_panic(), aborted.target.to_string()))
    }

    /// Aborts every channel, present and future. Only the first call counts.
    pub(super) fn abort(&self, error: &GroupError) {
        let mut inner = self.inner.lock();
        if !matches!(inner.state, State::Live) {
            return;
        }
        inner.state = State::Aborted(error.clone());
        let members: Vec<_> = inner.members.values().cloned().collect();
        drop(inner);
        for member in members {
            member.abort(error);
        }
    }

    /// Lets go of the channels for good, so that a finished group cannot harm the next epoch.
    pub(super) fn release(&self) {
        let released = Inner {
            state: State::Released,
            ..Inner::default()
        };
        let previous = mem::replace(&mut *self.inner.lock(), released);
        drop(previous);
    }
}

impl Inner {
    /// Keeps a long-lived group's memory in step with its live channels, at a constant cost per add.
    fn prune(&mut self) {
        if self.members.len() < self.prune_at {
            return;
        }
        self.members.retain(|_, member| {
            let stats = member.channel.stats();
            stats.senders + stats.receivers > 0 || member.cause().is_some()
        });
        self.prune_at = 2 * self.members.len() + 1;
    }
}

impl Member {
    /// A task's end carries no data, so its cause, such as a nested group's error, spoils none.
    fn cause(&self) -> Option<Cause> {
        match self.target {
            Target::Task(_) => None,
            Target::Channel(_) | Target::Foreign => self.channel.cause(),
        }
    }

    fn abort(&self, error: &GroupError) {
        // A destructor that panics in one backlog must not leave the other channels' tasks asleep.
        // The group has failed already, so there is nothing to add to its error.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| self.channel.abort(error.clone())));
    }
}

/// One of a group's channels was closed with a cause, so its readers saw only part of the data.
#[derive(Debug, thiserror::Error)]
#[error("{target} was aborted{when}: {cause}")]
pub(super) struct Aborted {
    target: Target,
    #[source]
    cause: Cause,
    when: &'static str,
}

impl Aborted {
    pub(super) fn is_by_panic(&self) -> bool {
        self.cause.is::<SenderPanicked>()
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
        set.add_named("received from", &rx.clone().into());
        drop(tx);
        for _ in 0..1000 {
            set.add_named("gone", &ChannelHolder::bounded::<u8>(0));
        }
        assert!(set.inner.lock().members.len() < 10);
        assert!(set.target(rx.id()).is_some());
    }

    #[test]
    fn a_released_set_takes_no_channel_and_aborts_none() {
        let (set, channel) = (ChannelSet::default(), ChannelHolder::bounded::<u8>(0));
        set.release();
        set.add_named("of the next epoch", &channel);
        set.abort(&GroupError::new("too late"));
        assert!(!channel.is_closed());
    }
}
