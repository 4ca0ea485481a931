//! Who is waiting, and how an operation waits. Knows nothing of values.

mod alarm;
mod blocking;
mod line;
mod list;
mod operation;
mod parker;
mod polling;
mod probe;
mod selector;
mod waiter;
mod wakeups;

pub(crate) use blocking::{Wait, block_on, wait_out};
pub(crate) use line::{Line, Ticket};
pub(crate) use list::WaitList;
pub(crate) use operation::{Enlisted, Operation, earlier};
pub(crate) use polling::Polled;
pub use probe::{Blocked, ChannelId, Direction, ThreadProbe};
pub(crate) use selector::Selector;
pub(crate) use waiter::{Role, Waiter};
pub(crate) use wakeups::Wakeups;
