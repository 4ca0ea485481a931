//! Decides which error a group fails with, and spreads it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::channel_set::ChannelSet;
use super::parties::Parties;
use super::rank::Rank;
use super::{BoxError, GroupError, Wait};
use crate::{Receiver, RecvTimeoutError};

/// How long a follow-on error waits for the real one before it becomes the channels' cause. A real
/// error that comes later still becomes the group's result.
const GRACE: Duration = Duration::from_millis(50);

/// How often a sealed group looks for a standstill.
const PATROL: Duration = Duration::from_millis(20);

/// What the tasks, the main block and the monitors of one group share.
#[derive(Default)]
pub(super) struct Supervisor {
    pub(super) channels: Arc<ChannelSet>,
    pub(super) parties: Parties,
    tasks_started: AtomicUsize,
    verdict: Mutex<Verdict>,
    announced: Condvar,
}

#[derive(Default)]
struct Verdict {
    /// The first error of the highest rank so far.
    best: Option<(Rank, GroupError)>,
    /// Set before any channel is aborted, so a task that ends because of that cannot be joined
    /// as a success.
    announced: bool,
    /// The groups that were started inside this one, and fail with it.
    nested: Vec<Weak<Supervisor>>,
}

impl Supervisor {
    pub(super) fn next_task_number(&self) -> usize {
        // Relaxed: the number only has to be unique, and pairs with nothing.
        self.tasks_started.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Makes `inner` fail when this group does, or now if it has.
    pub(super) fn enclose(&self, inner: &Arc<Self>) {
        let mut verdict = self.verdict.lock();
        verdict.nested.retain(|group| group.strong_count() > 0);
        verdict.nested.push(Arc::downgrade(inner));
        if verdict.announced {
            drop(verdict);
            self.announce();
        }
    }

    pub(super) fn waits(&self) -> Vec<Wait> {
        self.parties.waits(&self.channels)
    }

    /// The group's error, once it has been announced.
    pub(super) fn check(&self) -> Result<(), GroupError> {
        let verdict = self.verdict.lock();
        match &verdict.best {
            Some((_, error)) if verdict.announced => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Fails the group with an error that a party returned, which may only echo another.
    pub(super) fn report(&self, error: impl Into<BoxError>) {
        let error = GroupError::new(error);
        if self.check().is_err_and(|known| error.passes_on(&known)) {
            return;
        }
        let rank = Rank::of(&error);
        if rank == Rank::Real {
            return self.abort(error);
        }
        if self.offer(rank, &error) {
            self.offer_channel_cause();
        }
        // Whoever closed the channel may be between dropping its handles and reporting why.
        let undecided = |verdict: &mut Verdict| !verdict.announced;
        self.announced
            .wait_while_for(&mut self.verdict.lock(), undecided, GRACE);
        self.announce();
    }

    /// Fails the group with an error that is known to be real.
    pub(super) fn abort(&self, error: GroupError) {
        self.offer(Rank::Real, &error);
        self.announce();
    }

    /// Fails the group if one of its channels has a cause. A loop over such a channel ends quietly,
    /// so no task need have failed.
    pub(super) fn check_channels(&self) -> Result<(), GroupError> {
        if self.offer_channel_cause() {
            self.announce();
        }
        self.check()
    }

    /// Looks for a standstill until `stop` closes or the group fails.
    pub(super) fn patrol(&self, stop: &Receiver<()>) {
        while stop.recv_timeout(PATROL) == Err(RecvTimeoutError::Timeout) && self.check().is_ok() {
            // A task that left an aborted channel's loop can strand the rest: the cause says more.
            if let Some(deadlock) = self.parties.standstill(&self.channels)
                && self.check_channels().is_ok()
            {
                self.abort(GroupError::new(deadlock));
            }
        }
    }

    /// Returns whether there is one.
    fn offer_channel_cause(&self) -> bool {
        let Some(aborted) = self.channels.foreign_cause() else {
            return false;
        };
        let rank = if aborted.is_by_panic() {
            Rank::SenderPanicked
        } else {
            Rank::ChannelCause
        };
        self.offer(rank, &GroupError::new(aborted));
        true
    }

    /// Returns whether `error` is now the best.
    fn offer(&self, rank: Rank, error: &GroupError) -> bool {
        let mut verdict = self.verdict.lock();
        if verdict.best.as_ref().is_some_and(|(best, _)| *best >= rank) {
            return false;
        }
        let _displaced = verdict.best.replace((rank, error.clone()));
        // An error may own a user's value, whose destructor must not run under the lock.
        drop(verdict);
        true
    }

    fn announce(&self) {
        let mut verdict = self.verdict.lock();
        let Some((rank, error)) = verdict.best.clone() else {
            return;
        };
        verdict.announced = true;
        let nested = verdict.nested.clone();
        drop(verdict);
        self.announced.notify_all();
        // Nested groups first: aborting this group's channels wakes their joins too.
        for inner in nested.iter().filter_map(Weak::upgrade) {
            inner.offer(rank, &error);
            inner.announce();
        }
        self.channels.abort(&error);
    }
}
