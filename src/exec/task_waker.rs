//! The waker that a group gives an async task, in place of the runtime's.
//!
//! With it the group can tell that the task is asleep, and can count who is able to wake it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering, fence};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Wake, Waker};

const AWAKE: u64 = 0;

/// Only the polling thread writes the three counters below, so a poll needs no atomic exchange.
pub(super) struct TaskWaker {
    shared: Arc<Shared>,
    waker: Waker,
    /// How many polls have begun.
    polls: AtomicU64,
    /// The number of the poll that put the task to sleep, or `AWAKE`.
    sleep: AtomicU64,
    /// How many wake-ups had come when the last poll began.
    wake_ups_seen: AtomicU64,
}

#[derive(Default)]
struct Shared {
    wake_ups: AtomicU64,
    /// The runtime's waker. Few tasks ever get another, so this one needs no lock.
    first: OnceLock<Waker>,
    has_moved: AtomicBool,
    /// The lock is std's, because channels reach it.
    latest: Mutex<Option<Waker>>,
}

impl TaskWaker {
    pub(super) fn new() -> Self {
        let shared = Arc::<Shared>::default();
        Self {
            waker: shared.clone().into(),
            shared,
            polls: AtomicU64::new(0),
            sleep: AtomicU64::new(AWAKE),
            wake_ups_seen: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(super) fn waker(&self) -> &Waker {
        &self.waker
    }

    /// Must come before the poll that `outer` belongs to.
    pub(super) fn forward_to(&self, outer: &Waker) {
        if let Err(later) = self.shared.first.set(outer.clone()) {
            let _previous = self.shared.latest().replace(later);
            // Relaxed: the exchange below carries it.
            self.shared.has_moved.store(true, Ordering::Relaxed);
        }
        // AcqRel pairs with the same in `wake_by_ref`: a wake-up comes before this poll, or finds `outer`.
        self.shared.wake_ups.fetch_add(1, Ordering::AcqRel);
    }

    /// The address of the waker that this one forwards to.
    pub(super) fn outer_address(&self) -> Option<usize> {
        let latest = self.shared.latest();
        Some(latest.as_ref().or(self.shared.first.get())?.data().addr())
    }

    #[inline]
    pub(super) fn begin_poll(&self) {
        // Acquire pairs with the AcqRel in `wake_by_ref`: this poll sees what those wake-ups were for.
        let wake_ups = self.shared.wake_ups.load(Ordering::Acquire);
        // Relaxed: whoever sees the store below, or anything that the poll releases, sees this one.
        self.sleep.store(AWAKE, Ordering::Relaxed);
        // Release pairs with the Acquire in `sleep`.
        self.wake_ups_seen.store(wake_ups, Ordering::Release);
    }

    #[inline]
    pub(super) fn end_poll(&self) {
        // Relaxed: nobody else uses the count.
        let poll = self.polls.load(Ordering::Relaxed) + 1;
        self.polls.store(poll, Ordering::Relaxed);
        // Release pairs with the Acquire in `sleep`: all that the poll did is there to be seen.
        self.sleep.store(poll, Ordering::Release);
    }

    /// The number of the task's sleep, unless it is running or has been woken since its poll began.
    pub(super) fn sleep(&self) -> Option<u64> {
        // Acquire, throughout, pairs with the stores above and in `wake_by_ref`.
        let sleep = self.sleep.load(Ordering::Acquire);
        let seen = self.wake_ups_seen.load(Ordering::Acquire);
        let is_woken = self.shared.wake_ups.load(Ordering::Acquire) != seen;
        (sleep != AWAKE && !is_woken && self.sleep.load(Ordering::Acquire) == sleep)
            .then_some(sleep)
    }

    /// How many clones of the waker others hold.
    pub(super) fn clones(&self) -> usize {
        let count = Arc::strong_count(&self.shared);
        // Pairs with the Release of dropping an `Arc`: if a clone that is gone has woken the task,
        // the next `sleep` says so.
        fence(Ordering::Acquire);
        count - 2
    }
}

impl Shared {
    fn latest(&self) -> MutexGuard<'_, Option<Waker>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // AcqRel pairs with `forward_to`, which makes the Relaxed load enough, and with `begin_poll`.
        self.wake_ups.fetch_add(1, Ordering::AcqRel);
        if self.has_moved.load(Ordering::Relaxed) {
            let latest = self.latest().clone();
            latest.into_iter().for_each(Waker::wake);
        } else {
            self.first.get().into_iter().for_each(Waker::wake_by_ref);
        }
    }
}
