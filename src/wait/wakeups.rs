//! Running wakers, outside every lock.

use std::panic::{self, AssertUnwindSafe};
use std::task::Waker;

use smallvec::SmallVec;

use crate::sync::tuned;

/// Enough to make the cost of locking again for the next batch negligible.
const BATCH: usize = tuned(16, 2);

/// Wakers that were collected under a lock. There is room for one batch, without allocating.
#[derive(Default)]
pub(crate) struct Wakeups(SmallVec<[Waker; BATCH]>);

impl Wakeups {
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.0.len() == BATCH
    }

    /// `None` is for a waiter that was woken before and has not run yet.
    #[inline]
    pub(crate) fn push(&mut self, waker: Option<Waker>) {
        if let Some(waker) = waker {
            self.0.push(waker);
        }
    }

    #[inline]
    pub(crate) fn wake_all(&mut self) {
        self.0.drain(..).for_each(wake);
    }
}

/// A waker belongs to another task. If it panics, the hook reports that, but it must not cost this
/// caller the value in its hands, or the other waiters their wake-ups.
#[inline]
pub(crate) fn wake(waker: Waker) {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| waker.wake()));
}
