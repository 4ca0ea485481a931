//! What loom and shuttle have in common: the interfaces of `real`, on those of a checker.

#[cfg_attr(anychan_loom, path = "loom.rs")]
#[cfg_attr(anychan_shuttle, path = "shuttle.rs")]
mod checker;
mod sleeping;

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use checker::*;
pub(crate) use sleeping::{Condvar, Mutex};

pub(crate) fn sleep(_: Duration) {
    yield_now();
}

/// As `thread_local!`. The checkers' own do not take every form of `const` initialiser.
macro_rules! per_thread {
    ($($(#[$meta:meta])* static $name:ident: $type:ty = $initial:expr;)*) => {
        $($crate::sync::engine::thread_local!($(#[$meta])* static $name: $type = ($initial));)*
    };
}

pub(crate) use per_thread;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

engine::thread_local!(static CLOCK: Cell<Instant> = Cell::new(*EPOCH));

/// A thread's clock stands still, except that a timed sleep takes it to its deadline.
pub(crate) fn now() -> Instant {
    CLOCK.with(Cell::get)
}
