//! Go-style channels: buffered or unbuffered, closable from either side, for threads and tasks.
//!
//! | For | Use |
//! |---|---|
//! | A channel whose type is known at compile time | [`bounded`], [`unbounded`], [`Sender`], [`Receiver`] |
//! | One whose type is chosen at run time | [`ChannelHolder`], [`ElementType`], [`AnyValue`], [`AnySender`], [`AnyReceiver`] |
//! | The first of several operations | [`select!`], [`select_async!`], [`Select`] |
//! | Time | [`after`], [`at`], [`tick`], [`never()`] |
//! | Named channels, task groups, operator errors and deadlock reports | [`exec`] |
//!
//! ```
//! use anychan::{ChannelHolder, ErrorKind};
//!
//! let holder = ChannelHolder::bounded::<i32>(10);
//! let worker = holder.sender::<i32>()?;
//! std::thread::spawn(move || worker.send(7));
//!
//! assert_eq!(holder.send(true).unwrap_err().kind(), ErrorKind::TypeMismatch);
//! assert_eq!(holder.recv::<i32>()?, 7);
//! # Ok::<(), anychan::ChannelError>(())
//! ```
//!
//! # Promises
//!
//! - Each value that a channel accepts reaches one receiver, is still buffered, or was discarded
//!   by `abort`, by `force_send` or with the last receiver. A cancelled receive takes nothing.
//! - A send that fails gives its value back.
//! - Calls are linearizable, as if one mutex guarded the channel, also beside the caller's atomics.
//! - Capacity is exact, and is a limit, not an allocation.
//!
//! # Features
//!
//! | Feature | Default | Effect |
//! |---|---|---|
//! | `bridge` | on | The `bridge` module, to and from crossbeam-channel's receivers. |
//! | `tokio` | on | Async calls spend tokio's cooperative budget, as tokio's own channels do. |
//! | `futures` | off | `into_stream` and `into_sink`. |
#![deny(unsafe_code)]

// In layers, each using only those before it.
mod sync;

mod error;
mod queue;
mod wait;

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

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(test, anychan_loom))]
mod models;

pub use channel::Stats;
pub use erased::{
    AnyReceiver, AnySendFuture, AnySender, AnyValue, ChannelHolder, CheckedSendFuture, ElementType,
};
pub use error::{
    Cause, ChannelError, ErrorKind, RecvError, RecvTimeoutError, Refused, SendError,
    SendTimeoutError, SenderPanicked, TryRecvError, TrySendError,
};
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
