//! Go-style channels.
#![deny(unsafe_code)]

// In layers, each using only those before it.
mod sync;

mod error;
mod queue;
mod wait;

mod flavour;

mod channel;

mod handle;
mod typed;

mod erased;

mod select;
#[cfg(feature = "futures")]
mod stream;

#[cfg(feature = "bridge")]
pub mod bridge;
pub mod exec;

#[cfg(all(test, anychan_loom))]
mod models;

pub use erased::{
    AnyReceiver, AnySendFuture, AnySender, AnyValue, ChannelHolder, CheckedSendFuture, ElementType,
};
pub use error::{
    Cause, ChannelError, ErrorKind, RecvError, RecvTimeoutError, Refused, SendError,
    SendTimeoutError, SenderPanicked, TryRecvError, TrySendError,
};
pub use flavour::Stats;
pub use handle::WeakHandle;
#[doc(hidden)]
pub use select::support as __support;
pub use select::{Select, SelectError, Selected};
#[cfg(feature = "futures")]
pub use stream::{RecvStream, SendSink};
pub use typed::{
    IntoIter, Iter, Receiver, RecvFuture, SendFuture, Sender, TryIter, after, at, bounded, never,
    tick, unbounded,
};
pub use wait::{Blocked, ChannelId, Direction, ThreadProbe};
