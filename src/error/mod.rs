//! Errors, and the causes that channels are closed with.

mod cause;
mod checked;
mod typed;

pub use cause::{Cause, SenderPanicked};
pub(crate) use checked::Label;
pub use checked::{ChannelError, ErrorKind, Refused};
pub use typed::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};
