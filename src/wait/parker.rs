//! Puts a thread to sleep until its waker is called.

use std::cell::Cell;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Instant;

use super::{Blocked, Operation};
use crate::sync::{AtomicU16, Condvar, Mutex, Ordering, per_thread};

const AWAKE: u16 = 0;
const ASLEEP: u16 = 1;
const NOTIFIED: u16 = 2;

/// Leaves `std::thread::park`'s token to the user, and works while the thread exits.
pub(super) struct Parker {
    state: AtomicU16,
    /// The current or latest sleep; `None` until a probe asks for it. Held from the change to
    /// `ASLEEP` until the thread waits on `alarm`.
    sleep: Mutex<Option<Blocked>>,
    alarm: Condvar,
}

per_thread! {
    static PARKER: Cell<Option<Arc<Parker>>> = const { Cell::new(None) };
}

impl Parker {
    /// Lends out this thread's parker. A nested call, from a waker, gets another.
    pub(super) fn with_current<R>(use_parker: impl FnOnce(&Arc<Self>) -> R) -> R {
        let parker = PARKER
            .try_with(Cell::take)
            .ok()
            .flatten()
            .unwrap_or_else(|| {
                Arc::new(Self {
                    state: AtomicU16::new(AWAKE),
                    sleep: Mutex::new(None),
                    alarm: Condvar::new(),
                })
            });
        let result = use_parker(&parker);
        let _ = PARKER.try_with(|slot| slot.set(Some(parker)));
        result
    }

    /// Forgets earlier wake-ups and returns the waker for the next sleep.
    pub(super) fn arm(self: &Arc<Self>) -> Waker {
        // Relaxed, here and below: the lock under which the waker is enlisted orders this store
        // before the wake-up, and a woken thread learns everything else through the channel.
        self.state.store(AWAKE, Ordering::Relaxed);
        self.clone().into()
    }

    pub(super) fn is_notified(&self) -> bool {
        self.state.load(Ordering::Relaxed) == NOTIFIED
    }

    pub(super) fn park(&self, operation: &dyn Operation, deadline: Option<Instant>) {
        let mut sleep = self.sleep.lock();
        if let Some(sleep) = &mut *sleep {
            sleep.begin(operation, deadline.is_some());
        }
        let _ = self
            .state
            .compare_exchange(AWAKE, ASLEEP, Ordering::Relaxed, Ordering::Relaxed);
        while !self.is_notified() {
            match deadline {
                None => self.alarm.wait(&mut sleep),
                Some(deadline) if self.alarm.wait_until(&mut sleep, deadline).timed_out() => {
                    self.state.store(NOTIFIED, Ordering::Relaxed);
                }
                Some(_) => {}
            }
        }
    }

    /// Records every sleep from now on.
    pub(super) fn start_recording(&self) {
        let thread = std::ptr::from_ref(self).addr();
        self.sleep
            .lock()
            .get_or_insert_with(|| Blocked::new(thread));
    }

    pub(super) fn current_sleep(&self) -> Option<Blocked> {
        let sleep = self.sleep.lock();
        // Relaxed: a waker takes the mutex after its swap, so whoever sees what that waker did
        // next sees the swap too.
        let is_asleep = self.state.load(Ordering::Relaxed) == ASLEEP;
        sleep.as_ref().filter(|_| is_asleep).cloned()
    }
}

impl Wake for Parker {
    fn wake(self: Arc<Self>) {
        if self.state.swap(NOTIFIED, Ordering::Relaxed) == ASLEEP {
            // Once the mutex is free, the sleeper is on the condition variable.
            drop(self.sleep.lock());
            self.alarm.notify_one();
        }
    }
}
