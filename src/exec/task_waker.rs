//! The waker that a group gives an async task, in place of the runtime's.
//!
//! With it the group can tell that the task is asleep, and can count who is able to wake it.

use std::sync::atomic::{AtomicU64, Ordering, fence};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

/// Any other state is the number of the sleep that the task is in.
const WOKEN: u64 = 0;
const RUNNING: u64 = 1;

pub(super) struct TaskWaker {
    shared: Arc<Shared>,
    waker: Waker,
    /// Only the task itself uses it, so it is Relaxed.
    last_sleep: AtomicU64,
}

struct Shared {
    /// SeqCst throughout: see `Watchdog::poke`.
    state: AtomicU64,
    /// The runtime's waker. The lock is std's, because channels reach it.
    outer: Mutex<Option<Waker>>,
}

impl TaskWaker {
    pub(super) fn new() -> Self {
        let shared = Arc::new(Shared {
            state: AtomicU64::new(WOKEN),
            outer: Mutex::new(None),
        });
        Self {
            waker: shared.clone().into(),
            shared,
            last_sleep: AtomicU64::new(RUNNING),
        }
    }

    #[inline]
    pub(super) fn waker(&self) -> &Waker {
        &self.waker
    }

    pub(super) fn forward_to(&self, outer: Option<Waker>) {
        let _previous = std::mem::replace(&mut *self.shared.outer(), outer);
    }

    /// The address of the waker that this one forwards to.
    pub(super) fn outer_address(&self) -> Option<usize> {
        self.shared
            .outer()
            .as_ref()
            .map(|outer| outer.data().addr())
    }

    #[inline]
    pub(super) fn begin_poll(&self) {
        self.shared.state.swap(RUNNING, Ordering::SeqCst);
    }

    /// The task goes to sleep, unless it was woken during its poll.
    #[inline]
    pub(super) fn end_poll(&self) {
        let sleep = self.last_sleep.load(Ordering::Relaxed) + 1;
        self.last_sleep.store(sleep, Ordering::Relaxed);
        let _ = (self.shared.state).compare_exchange(
            RUNNING,
            sleep,
            Ordering::SeqCst,
            Ordering::SeqCst,
        );
    }

    /// The number of the task's sleep, unless it is running or has been woken.
    pub(super) fn sleep(&self) -> Option<u64> {
        Some(self.shared.state.load(Ordering::SeqCst)).filter(|&state| state > RUNNING)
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
    fn outer(&self) -> MutexGuard<'_, Option<Waker>> {
        self.outer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::SeqCst) != WOKEN {
            let outer = self.outer().clone();
            outer.into_iter().for_each(Waker::wake);
        }
    }
}
