//! Puts a thread to sleep until its waker is called.
//!
//! It leaves `std::thread::park`'s token to the user, and works while the thread exits. The locks
//! are std's, which keep all their state in themselves, so another copy of this crate can wake it.

use std::cell::Cell;
use std::sync::{Arc, PoisonError};
use std::task::{Wake, Waker};
use std::time::Instant;

use super::probe::Sleep;
use super::{Description, current_member};
use crate::sync::{AtomicU32, Condvar, Mutex, Ordering, now, per_thread};

const AWAKE: u32 = 0;
const ASLEEP: u32 = 1;
const WOKEN: u32 = 2;

pub(super) struct Parker {
    state: AtomicU32,
    /// The current or latest sleep; `None` until a probe asks for it. Held from the change to
    /// `ASLEEP` until the thread waits on `alarm`.
    sleep: Mutex<Option<Sleep>>,
    alarm: Condvar,
}

per_thread! {
    static SPARE: Cell<Option<(Arc<Parker>, Waker)>> = const { Cell::new(None) };
}

/// A loan of this thread's parker. A nested call, from a waker, gets another.
pub(super) struct ThreadWaker(Option<(Arc<Parker>, Waker)>);

impl ThreadWaker {
    pub(super) fn current() -> Self {
        Self(SPARE.try_with(Cell::take).ok().flatten().or_else(|| {
            let parker = Arc::new(Parker {
                state: AtomicU32::new(AWAKE),
                sleep: Mutex::new(None),
                alarm: Condvar::new(),
            });
            Some((parker.clone(), parker.into()))
        }))
    }

    #[inline]
    fn parts(&self) -> &(Arc<Parker>, Waker) {
        self.0.as_ref().expect("only `drop` takes it")
    }

    #[inline]
    pub(super) fn parker(&self) -> &Arc<Parker> {
        &self.parts().0
    }

    /// Forgets earlier wake-ups, and returns the waker for the next sleep.
    #[inline]
    pub(super) fn prepare(&self) -> &Waker {
        // Relaxed, here and below: the lock under which the waker is registered orders this store
        // before the wake-up, and a woken thread learns everything else through the channel.
        self.parker().state.store(AWAKE, Ordering::Relaxed);
        &self.parts().1
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.parker().state.load(Ordering::Relaxed) == WOKEN
    }

    pub(super) fn park(&self, deadline: Option<Instant>, describe: &dyn Fn(&mut Description)) {
        let Parker {
            state,
            sleep,
            alarm,
        } = &**self.parker();
        let mut sleep = ignore_poison(sleep.lock());
        if let Some(sleep) = &mut *sleep {
            describe(sleep.begin(deadline.is_some()));
        }
        let _ = state.compare_exchange(AWAKE, ASLEEP, Ordering::Relaxed, Ordering::Relaxed);
        current_member().inspect(|member| member.fell_asleep());
        while !self.is_woken() {
            match deadline.map(|deadline| deadline.saturating_duration_since(now())) {
                None => sleep = ignore_poison(alarm.wait(sleep)),
                Some(left) if left.is_zero() => state.store(WOKEN, Ordering::Relaxed),
                Some(left) => sleep = ignore_poison(alarm.wait_timeout(sleep, left)).0,
            }
        }
    }
}

impl Drop for ThreadWaker {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}

impl Parker {
    /// Records every sleep from now on.
    pub(super) fn start_recording(&self) {
        ignore_poison(self.sleep.lock()).get_or_insert_default();
    }

    /// Looks at the current sleep, if there is one.
    pub(super) fn inspect<R>(&self, look: impl FnOnce(&Sleep) -> R) -> Option<R> {
        let sleep = ignore_poison(self.sleep.lock());
        // Relaxed: a waker takes the mutex after its swap, so whoever sees what that waker did
        // next sees the swap too.
        let is_asleep = self.state.load(Ordering::Relaxed) == ASLEEP;
        sleep.as_ref().filter(|_| is_asleep).map(look)
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        if self.state.swap(WOKEN, Ordering::Relaxed) == ASLEEP {
            // Once the mutex is free, the sleeper is on the condition variable.
            drop(self.sleep.lock());
            self.alarm.notify_one();
        }
    }
}

/// No user code runs under this module's locks, so a panic cannot leave their data half changed.
pub(super) fn ignore_poison<G>(result: Result<G, PoisonError<G>>) -> G {
    result.unwrap_or_else(PoisonError::into_inner)
}
