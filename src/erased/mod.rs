//! Handles whose element type is known only at run time. The channel is erased, never its values.

mod any_channel;
#[allow(unsafe_code)]
mod cast;
mod element;
mod future;
mod halves;
mod holder;
mod receiving;
mod sending;

pub(crate) use any_channel::AnyChannel;
pub(crate) use cast::Erased;
pub use element::ElementType;
pub use future::{AnySendFuture, CheckedSendFuture};
pub use halves::{AnyReceiver, AnySender};
pub use holder::ChannelHolder;

use crate::value::AnyValue;

/// A channel that a call may go on to use, or why it may not.
type Checked<'a, C> = Result<&'a C, crate::error::ChannelError>;
