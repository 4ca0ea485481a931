//! Locks and back-off. Knows nothing of channels.

mod backoff;
#[cfg(not(any(anychan_loom, anychan_shuttle)))]
mod barrier;
mod bias;
#[allow(unsafe_code)]
mod lock;
mod mark;
mod primitives;
#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests;

pub(crate) use backoff::{Patience, pause};
pub(crate) use lock::{Guard, SideLock, SpinLock};
pub(crate) use mark::thread_tag;
pub(crate) use primitives::*;
