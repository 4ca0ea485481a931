//! The lock, spinning, and the constants that tune it. Knows nothing of channels.

#[allow(unsafe_code)]
mod lock;
mod pace;
mod primitives;
mod spin;
pub(crate) mod tuning;

pub(crate) use lock::{Guard, Lock};
pub(crate) use pace::Pace;
pub(crate) use primitives::*;
pub(crate) use spin::{Backoff, SpinBudget, SpinRecord, pause};
