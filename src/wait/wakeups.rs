//! Running wakers, outside every lock.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::task::Waker;

use smallvec::SmallVec;

use crate::sync::{per_thread, thread_tag};

/// Wakers collected under a lock, and woken when this is dropped. Declare it before the guard.
#[derive(Default)]
pub(crate) struct Wakeups {
    first: Option<Waker>,
    /// Emptied by `wake_several`, which keeps the code that drops it out of line.
    more: ManuallyDrop<Option<SmallVec<[Waker; 8]>>>,
}

impl Wakeups {
    #[inline(always)]
    pub(super) fn push(&mut self, waker: Waker) {
        if self.first.is_none() {
            self.first = Some(waker);
        } else {
            self.push_more(waker);
        }
    }

    #[inline(never)]
    fn push_more(&mut self, waker: Waker) {
        self.more.get_or_insert_default().push(waker);
    }

    #[inline(never)]
    fn wake_several(&mut self) {
        let more = self.more.take().into_iter().flatten();
        self.first.take().into_iter().chain(more).for_each(wake);
    }
}

impl Drop for Wakeups {
    #[inline(always)]
    fn drop(&mut self) {
        if self.more.is_some() {
            self.wake_several();
        } else if let Some(waker) = self.first.take() {
            wake(waker);
        }
    }
}

/// A waker belongs to another party. If it panics, the hook reports that, but it must not cost
/// this party the value in its hands, or the others their wake-ups.
#[inline(always)]
pub(super) fn wake(waker: Waker) {
    WAKES.with(|wakes| wakes.set(wakes.get().wrapping_add(1)));
    let _ = panic::catch_unwind(AssertUnwindSafe(|| waker.wake()));
}

per_thread! {
    static WAKES: Cell<u16> = const { Cell::new(0) };
}

/// Where a task went to sleep. It tells, well enough for tuning, whether another thread was
/// involved in waking it.
#[derive(Clone, Copy)]
pub(super) struct Whereabouts {
    thread: u16,
    wakes: u16,
}

impl Whereabouts {
    #[inline]
    pub(super) fn now() -> Self {
        Self {
            thread: thread_tag(),
            wakes: WAKES.with(Cell::get),
        }
    }

    /// The task has moved since, or this thread has woken nobody.
    #[inline]
    pub(super) fn involves_other_thread(self) -> bool {
        let now = Self::now();
        now.thread != self.thread || now.wakes == self.wakes
    }
}
