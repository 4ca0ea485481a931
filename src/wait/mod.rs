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

pub(crate) use alarm::Alarm;
pub(crate) use blocking::{Wait, block_on};
pub(crate) use member::{ActorId, Ending, LoopEnd, Member, act_as, current_actor, current_member};
pub(crate) use operation::{Operation, Turn, earlier};
pub(crate) use polling::{Polled, poll_budget, spend_budget};
pub(crate) use probe::{ArmDirectory, Description};
pub use probe::{Blocked, ChannelId, Direction, ThreadProbe};
pub(crate) use queue::{Census, WaitKey};
pub(crate) use selector::{ArmRef, Selector};
pub(crate) use waiters::{Kind, Place, Sleeper, Waiter, Waiters, wake};
