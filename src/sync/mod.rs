//! The lock, spinning, and the constants that tune it. Knows nothing of channels.

mod contention;
#[allow(unsafe_code)]
mod lock;
mod pace;
mod primitives;
mod spin;
pub(crate) mod tuning;
mod yielding;

use contention::Contention;
pub(crate) use lock::{Guard, Lock};
pub(crate) use pace::Pace;
pub(crate) use primitives::*;
pub(crate) use spin::{SpinBudget, SpinRecord, pause};
pub(crate) use yielding::{Yielders, note_sleep};
