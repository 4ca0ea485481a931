//! Go-style channels: buffered or unbuffered, closable from either side, for threads and tasks.
//!
//! | For | Use |
//! |---|---|
//! | A channel whose type is known at compile time | [`bounded`], [`unbounded`], [`bounded_by`], [`Sender`], [`Receiver`] |
//! | One whose type is chosen at run time | [`ChannelHolder`], [`ElementType`], [`AnyValue`], [`AnySender`], [`AnyReceiver`] |
//! | Back-pressure before there is a value | [`Sender::reserve`], [`Sender::poll_reserve`], [`Permit`] |
//! | Telling a failure from the end of the input | [`Receiver::results`], [`Cause`] |
//! | Batches and windows | [`Sender::send_many`], [`Receiver::recv_many`], [`Receiver::fill_deadline`] |
//! | The first of several operations | [`select!`], [`select_async!`], [`Select`] |
//! | Time | [`after`], [`at`], [`tick`], [`never()`] |
//! | Named channels, task groups, and reports of errors, deadlocks and bottlenecks | [`exec`] |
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
//!   The exception is a `len` far from empty and from full, which may be an estimate while other
//!   threads both send and receive.
//! - Capacity is exact, and is a limit, not an allocation.
//! - `try_` calls, `len` and the like are short: they never wait for a whole batch, another
//!   thread's allocation or another channel.
//! - Sending, receiving and closing depend on no global state, so a host and a `cdylib` plugin can
//!   share a channel, if they are built together and use one allocator.
//! - Outside [`exec`] and `bridge`, the only thread that the crate starts serves tasks that wait for
//!   a timer or a deadline. It ends 10 ms after the last such wait, and a forked child starts its own.
//!
//! # Turns
//!
//! Senders wait in one line and receivers in another, threads and tasks alike. Each line is served
//! in order of arrival, and a future that is polled again keeps its place. Closing ends all turns.
//!
//! | Who | Its turn |
//! |---|---|
//! | A call that can wait | It may take a value or slot ahead of the line, but all such calls together do so at most 8 times before the line next empties. |
//! | A `try_` call, `force_send`, a select with a plain `default`, or a call whose deadline has passed | It may always overtake. |
//! | A waiting future that is kept but never polled again | It holds back one value or slot until it is dropped. At capacity 1, that can stop every call that waits. |
//! | A stream, or `poll_recv` | It holds no turn, so it can be left unpolled. It gets a value ahead of later waiters only if it is polled before they run. |
//! | An idle arm of a [`Select`] of more than eight arms | It holds no turn. If it wakes to find the value or slot gone, it joins the line, so it loses at most one round. |
//! | A reservation | It waits in the senders' line. A handle whose `poll_reserve` is pending keeps its turn until it is polled again or dropped. |
//! | A sink with a pending flush | Its value is in line, and may be delivered without another poll. |
//!
//! # Async runtimes
//!
//! Async calls work on any executor. With the `tokio` feature, each call that completes in a tokio
//! task spends its cooperative budget, and once that is spent even a ready call yields. Another
//! executor's `block_on` inside such a task can use the budget up and hang: use the blocking calls
//! there, or wrap the future in `tokio::task::coop::unconstrained`.
//!
//! Anywhere else, a call that is ready is ready at its first poll, so a loop over a busy channel
//! must yield by itself.
//!
//! # Features
//!
//! | Feature | Default | Effect |
//! |---|---|---|
//! | `bridge` | on | The `bridge` module, to and from crossbeam-channel's receivers. |
//! | `exec` | on | The `exec` module: named channels and task groups. |
//! | `tokio` | on | Async calls spend tokio's cooperative budget, as tokio's own channels do. |
//! | `futures` | off | `into_stream` and `into_sink`, and `FusedFuture` for the named futures. |
#![deny(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

// In layers, each using only those before it.
mod sync;

mod error;
mod queue;
mod value;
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
#[cfg(feature = "exec")]
pub mod exec;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/migrating.md")]
struct Migrating;

#[cfg(all(test, anychan_loom))]
mod models;

pub use channel::Stats;
pub use erased::{
    AnyReceiver, AnySendFuture, AnySender, ChannelHolder, CheckedSendFuture, ElementType,
};
pub use error::{
    Cause, ChannelError, ErrorKind, RecvError, RecvTimeoutError, Refused, SendError,
    SendTimeoutError, SenderPanicked, TryRecvError, TrySendError,
};
pub use handle::{Handle, WeakHandle};
#[doc(hidden)]
pub use select::support as __support;
pub use select::{
    AnySelectReceiver, AnySelectSender, Select, SelectError, SelectReceiver, SelectSender, Selected,
};
#[cfg(feature = "futures")]
pub use stream::{RecvStream, ResultStream, SendSink};
pub use typed::{
    IntoIter, Iter, OwnedRecvFuture, OwnedSendFuture, Permit, Receiver, RecvFuture, Results,
    SendFuture, Sender, TryIter, after, at, bounded, bounded_by, never, tick, unbounded,
};
pub use value::AnyValue;
pub use wait::{Blocked, ChannelId, Direction, ThreadProbe};
