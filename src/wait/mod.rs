//! Who is waiting, and how an operation waits. Knows nothing of values.

mod alarm;
mod blocking;
mod member;
mod operation;
mod parker;
mod polling;
mod probe;
mod queue;
mod selector;
mod waiters;

#[cfg(feature = "exec")]
pub(crate) use alarm::Alarm;
pub(crate) use blocking::{Wait, block_beside, block_on};
#[cfg(feature = "exec")]
pub(crate) use member::{ActorId, Member, act_as};
pub(crate) use member::{Ending, LoopEnd, current_actor, current_member};
pub(crate) use operation::{Operation, Turn, earlier};
pub(crate) use polling::{Polled, poll_budget, spend_budget};
pub(crate) use probe::{ArmDirectory, Description};
pub use probe::{Blocked, ChannelId, Direction, ThreadProbe};
pub(crate) use queue::{Census, WaitKey};
pub(crate) use selector::{ArmRef, Selector};
#[cfg(feature = "exec")]
pub(crate) use waiters::Sleeper;
pub(crate) use waiters::{Kind, Place, Waiter, Waiters, wake};
