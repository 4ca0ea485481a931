//! Tools for programs that build a graph of operators at run time and run it on threads or as async
//! tasks. This module needs the feature `exec`, which is on by default.
//!
//! An *operator* is one step of such a graph, such as a reader or a filter. It runs as one or more
//! *tasks*, each a thread or a future, and channels connect it to other operators.
//!
//! - A [`Registry`] holds channels by name. It creates them from the name of an element type, so
//!   the graph can come from a configuration file.
//! - A [`Group`] runs tasks over those channels and waits for them all. If one fails, it wakes or
//!   cancels the others and returns the error that started the failure.
//! - An [`Op`] describes an operator. The group uses it to close a channel when its producers have
//!   finished, and to say in an error which operator failed and where it was created.
//! - A [`Monitor`] stops a group from outside, and makes a [`Report`] of its traffic and its
//!   bottleneck.
//!
//! ```
//! use anychan::exec::{Group, Op, Registry};
//!
//! let registry = Registry::new();
//! registry.create("numbers", "u64", 4)?;
//! let range = Op::new("range").writes("numbers");
//!
//! let sum = Group::new(&registry).sealed().run(|scope| {
//!     scope.declare([&range])?;
//!     scope.go(&range, || {
//!         let numbers = registry.sender::<u64>("numbers")?;
//!         Ok((1..=10).try_for_each(|n| numbers.send(n))?)
//!     });
//!     Ok(registry.receiver::<u64>("numbers")?.iter().sum::<u64>())
//! })?;
//! assert_eq!(sum, 55);
//! # Ok::<(), anychan::exec::BoxError>(())
//! ```
//!
//! Tasks send and receive through ordinary channel handles, so no value passes through the group.
//! The guide, with a recipe for each common job, is `docs/executors.md` in the repository.

// What users hold.
mod async_task;
mod error;
mod group;
mod monitor;
mod op;
mod registry;
mod registry_error;
mod scope;
mod task;

// A running group.
mod channel_set;
mod membership;
mod supervisor;
mod task_state;
mod task_waker;
mod tasks;
mod threads;

// Failure and ending.
mod blame;
mod drain;
mod edges;
mod escrow;
mod graph;

// Reports and the detection of deadlocks.
mod deadlock;
mod diagram;
mod names;
mod report;
mod table;
mod wait;
mod watchdog;

pub use async_task::AsyncTask;
pub use edges::{EdgeError, enough};
pub use error::{GroupError, Panicked, Stopped};
pub use group::Group;
pub use monitor::Monitor;
pub use op::{Op, OpError};
pub use registry::Registry;
pub use registry_error::RegistryError;
pub use report::{ChannelReport, Report};
pub use scope::Scope;
pub use task::Task;
pub use wait::{Deadlock, Wait};

/// The error type of a task. `?` converts any error into it, including `anyhow::Error` and strings.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[cfg(doctest)]
#[doc = include_str!("../../docs/executors.md")]
struct Guide;
