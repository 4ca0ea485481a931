//! What loom and shuttle have in common: the interfaces of `real`, on those of a checker.

#[cfg_attr(anychan_loom, path = "loom.rs")]
#[cfg_attr(anychan_shuttle, path = "shuttle.rs")]
mod checker;

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::{LazyLock, PoisonError};
use std::time::{Duration, Instant};

pub(crate) use checker::*;

/// Stands in for `membarrier`, which no checker can see, with the fences that it is equal to.
pub(crate) mod barrier {
    pub(crate) use super::checker::barrier_is_available as is_available;
    use super::{Ordering, fence};

    pub(crate) fn light() {
        fence(Ordering::SeqCst);
    }

    pub(crate) use light as heavy;
}

/// Spins are bounded, so the checker is free to run nobody else during them.
pub(crate) fn spin_loop() {}

pub(crate) fn sleep(_: Duration) {
    yield_now();
}

/// As `thread_local!`. The checkers' own do not take every form of `const` initialiser.
macro_rules! per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {
        $($crate::sync::engine::thread_local!($(#[$meta])* static $name: $type = ($initial));)*
    };
}

/// Each execution gets a new table.
macro_rules! table {
    (static $name:ident: [$element:ty; $len:expr] = $initial:expr;) => {
        $crate::sync::engine::lazy_static! {
            static ref $name: [$element; $len] = std::array::from_fn(|_| $initial);
        }
    };
}

pub(crate) use {per_thread, table};

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

engine::thread_local!(static CLOCK: Cell<Instant> = Cell::new(*EPOCH));

/// A thread's clock stands still, except that a timed sleep takes it to its deadline.
pub(crate) fn now() -> Instant {
    CLOCK.with(Cell::get)
}

pub(crate) struct Mutex<T>(engine::sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// `None` during a wait.
    held: Option<engine::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(engine::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let held = Some(self.0.lock().unwrap_or_else(PoisonError::into_inner));
        MutexGuard { mutex: self, held }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

pub(crate) struct Condvar(engine::sync::Condvar);

pub(crate) struct TimedOut;

impl TimedOut {
    pub(crate) fn timed_out(&self) -> bool {
        true
    }
}

impl Condvar {
    pub(crate) fn new() -> Self {
        Self(engine::sync::Condvar::new())
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        guard.held = self.0.wait(guard.held.take().unwrap()).ok();
    }

    /// Always times out. The checker chooses what the other threads have done by then.
    pub(crate) fn wait_until<T>(&self, guard: &mut MutexGuard<'_, T>, at: Instant) -> TimedOut {
        guard.held = None;
        CLOCK.with(|clock| clock.set(at));
        *guard = guard.mutex.lock();
        TimedOut
    }
}
