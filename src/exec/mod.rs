//! A kit for framework executors: named channels, tasks that succeed or fail together, edges that
//! end by themselves, and reports of errors, deadlocks and bottlenecks.
//!
//! - A [`Registry`] creates channels from names and type names that come from a config.
//! - A [`Group`] runs threads and futures over those channels, waits for them all, and returns the
//!   first cause of a failure.
//! - An [`Op`] says what an operator reads and writes, and where it was created.
//! - A [`Monitor`] stops a group from outside, and makes its [`Report`].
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
//! Nothing here stands between a task and its channels: sends and receives go straight to the
//! handles. `docs/executors.md` in the repository is the guide.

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

// Seeing.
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

/// What a task fails with. `?` converts any error into it, `anyhow::Error` and strings included.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[cfg(doctest)]
#[doc = include_str!("../../docs/executors.md")]
struct Guide;
