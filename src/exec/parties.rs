//! The threads of a group, and the proof that they have come to a standstill.
//!
//! The proof rests on one rule: a party is listed whenever it could wake another. A task is
//! entered by its parent before its thread starts, and leaves after it has dropped all that it
//! held and woken whoever joins it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::channel_set::ChannelSet;
use super::wait::{Deadlock, Target, TaskName, Wait};
use crate::{Blocked, ChannelHolder, ThreadProbe};

/// A task or the main block.
pub(super) struct Party {
    /// `None` for the main block.
    pub(super) task: Option<TaskName>,
    /// Carries nothing, and closes when the party ends. Joining is a receive from it, so a join
    /// shows in the probes like any other wait.
    pub(super) end: ChannelHolder,
    /// Empty until the thread starts, so a starting task counts as running.
    probe: OnceLock<ThreadProbe>,
}

impl Party {
    pub(super) fn new(task: Option<TaskName>) -> Arc<Self> {
        Arc::new(Self {
            task,
            end: ChannelHolder::unbounded::<()>(),
            probe: OnceLock::new(),
        })
    }

    pub(super) fn start_on_this_thread(&self) {
        self.probe.get_or_init(ThreadProbe::current);
    }

    /// Returns once the party has ended or its group has failed.
    pub(super) fn wait_for_end(&self) {
        let _closed = self.end.recv::<()>();
    }

    fn number(&self) -> usize {
        self.task.as_ref().map_or(0, |task| task.number)
    }

    fn sleep(&self) -> Option<Blocked> {
        self.probe.get()?.blocked()
    }

    fn describe(&self, sleep: &Blocked, channels: &ChannelSet) -> Wait {
        let name = |&(id, direction)| (channels.target(id).unwrap_or(Target::Foreign), direction);
        let mut operations: Vec<_> = sleep.operations().iter().map(name).collect();
        // A select shuffles its arms, and a report should read the same on every run.
        operations.sort_by_cached_key(|(target, direction)| (target.to_string(), *direction as u8));
        Wait {
            task: self.task.clone(),
            operations,
            timed: sleep.is_timed(),
        }
    }
}

#[derive(Default)]
pub(super) struct Parties {
    /// Taken before the lock of a `ChannelSet`.
    by_number: Mutex<BTreeMap<usize, Arc<Party>>>,
}

impl Parties {
    pub(super) fn enter(&self, party: &Arc<Party>) {
        self.by_number.lock().insert(party.number(), party.clone());
    }

    pub(super) fn leave(&self, party: &Party) {
        self.by_number.lock().remove(&party.number());
    }

    /// The oldest task that can still be waited for.
    pub(super) fn unfinished_task(&self) -> Option<Arc<Party>> {
        let parties = self.by_number.lock();
        let unfinished = |party: &&Arc<Party>| party.task.is_some() && !party.end.is_closed();
        parties.values().find(unfinished).cloned()
    }

    pub(super) fn waits(&self, channels: &ChannelSet) -> Vec<Wait> {
        let parties = self.by_number.lock();
        let wait = |party: &Arc<Party>| Some(party.describe(&party.sleep()?, channels));
        parties.values().filter_map(wait).collect()
    }

    /// One pass proves nothing: a party seen asleep may be woken by one that is seen later. But if
    /// a second pass finds everyone in the very same sleep, all slept at once between the two, and
    /// nobody is left to wake them. The lock keeps the list the same for both passes.
    pub(super) fn standstill(&self, channels: &ChannelSet) -> Option<Deadlock> {
        let parties = self.by_number.lock();
        let pass = || -> Option<Vec<Blocked>> {
            let untimed_sleep = |party: &Arc<Party>| party.sleep().filter(|it| !it.is_timed());
            parties.values().map(untimed_sleep).collect()
        };
        let sleeps = pass()?;
        if sleeps.is_empty() || sleeps != pass()? {
            return None;
        }
        let waits: Vec<_> = (parties.values().zip(&sleeps))
            .map(|(party, sleep)| party.describe(sleep, channels))
            .collect();
        (waits.iter().all(Wait::depends_on_group)).then_some(Deadlock { waits })
    }
}
