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
//! - No value is lost. A value that a channel has accepted reaches exactly one receiver, unless it is
//!   discarded by `abort`, by `force_send`, or because the last receiver was dropped. A cancelled
//!   receive takes nothing.
//! - A send that fails gives its value back.
//! - Calls are linearizable: each takes effect at one instant, in the same order as your own `SeqCst`
//!   atomics. The one exception is `len`, which may be an estimate if the channel is far from both
//!   empty and full while other threads send and receive.
//! - No send takes a channel beyond its capacity, except through a permit that was reserved before
//!   the capacity shrank, or with a value that is heavier than a weight limit. The buffer is
//!   allocated as it fills.
//! - `try_` calls, `len` and the like return quickly. They never wait for a whole batch, for another
//!   thread's allocation, or for another channel.
//! - Sending, receiving and closing depend on no global state. So a host and a `cdylib` plugin can
//!   share a channel, if they are built together and use the same allocator.
//! - Apart from the `exec` and `bridge` modules, the crate starts only one thread, which wakes tasks
//!   that wait for a timer or a deadline. It ends 10 ms after the last such wait.
//!
//! # Fairness
//!
//! Waiting senders form one line and waiting receivers another, whether they are threads or tasks.
//! Each line is served in order of arrival, and a future that is polled again keeps its place. When a
//! waiter's turn comes, a value or a slot is set aside for it. Once the channel is closed, nothing is
//! set aside any more.
//!
//! | Caller | How it takes turns |
//! |---|---|
//! | A call that can wait | It may take what was set aside for a waiter. After 8 such overtakes by any callers, later calls join the line, until it has been empty again. |
//! | A `try_` call, `force_send`, a select with a plain `default`, or a call whose deadline has passed | It may always take what was set aside. |
//! | A stream, or `poll_recv` | Nothing is set aside for it, so it can be left unpolled. It gets a value ahead of later waiters only if it is polled before they run. |
//! | An idle arm of a [`Select`] of more than eight arms | Nothing is set aside for it. If it wakes to find the value or slot gone, it joins the line, so it misses at most one round. |
//! | A reservation | It waits in the senders' line. A handle whose `poll_reserve` is pending keeps its place until it is polled again or dropped. |
//! | A sink with a pending flush | Its value waits in the senders' line, and may be delivered without another poll. |
//!
//! # Async runtimes
//!
//! Async calls work on any executor. With the `tokio` feature, each call that completes in a tokio
//! task spends a unit of that task's cooperative budget. Once the budget is spent, even a call that is
//! ready yields, which lets other tasks run.
//!
//! On other executors, a call that is ready completes at its first poll. A loop over a channel that is
//! always ready must therefore yield by itself.
//!
//! # Limits
//!
//! - A waiting future that is forgotten, or never polled again, keeps the one wake-up that it was
//!   given, and with it one value or slot. At capacity 1 that can stop every call that waits, so drop
//!   such a future.
//! - Every pending stream of a channel is woken for each value. For many consumers, use `recv_async`.
//! - A blocking call inside a tokio task can hang. The task that it waits for may be in the same
//!   worker's LIFO slot, from which no other worker can take it. Use the async calls there.
//! - Another executor's `block_on` inside a tokio task can use up that task's budget, and then hangs.
//!   Wrap its future in `tokio::task::coop::unconstrained`.
//! - Timers follow the real clock, even where tokio's is paused.
//! - Timers, timeouts and blocking need a clock and threads, which `wasm32-unknown-unknown` lacks.
//!   The `try_` calls and the async calls without a timer work there.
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
