//! The primitives that a model checker replaces. The core takes them from here, but for the clock
//! of timers and of tasks' timeouts, which is always the real one.
//!
//! `--cfg anychan_loom` and `--cfg anychan_shuttle` build the same core on loom or on shuttle.

#[cfg(any(anychan_loom, anychan_shuttle))]
#[allow(unused_imports, dead_code)]
mod checked;
#[cfg(not(any(anychan_loom, anychan_shuttle)))]
mod real;

#[cfg(any(anychan_loom, anychan_shuttle))]
pub(crate) use checked::*;
#[cfg(not(any(anychan_loom, anychan_shuttle)))]
pub(crate) use real::*;

/// A tuning constant, and the small value that lets a checker reach what lies beyond it.
pub(crate) const fn tuned<T: Copy>(real: T, checked: T) -> T {
    if cfg!(any(anychan_loom, anychan_shuttle)) {
        checked
    } else {
        real
    }
}

#[cfg(not(anychan_loom))]
mod unwatched;
#[cfg(not(anychan_loom))]
pub(crate) use unwatched::*;
