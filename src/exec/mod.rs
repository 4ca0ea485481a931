//! A kit for framework executors: named channels, scoped tasks, operator errors and deadlock
//! reports.
//!
//! - A [`Registry`] creates channels from names and type names that come from a config.
//! - A [`Group`] runs tasks over those channels, joins them all, and returns the first real error.
//! - An [`Op`] remembers where an operator was created, so that its [`OpError`] can say so.
//!
//! ```
//! use anychan::exec::{Group, Op, Registry};
//!
//! let registry = Registry::new();
//! registry.create("numbers", "u64", 4)?;
//!
//! let sum = Group::new(&registry).sealed().run(|scope| {
//!     scope.go(Op::new("range"), || {
//!         let numbers = registry.sender::<u64>("numbers")?;
//!         (1..=10).try_for_each(|n| numbers.send(n))?;
//!         numbers.close();
//!         Ok(())
//!     });
//!     Ok(registry.receiver::<u64>("numbers")?.iter().sum::<u64>())
//! })?;
//! assert_eq!(sum, 55);
//! # Ok::<(), anychan::exec::BoxError>(())
//! ```
//!
//! Nothing here stands between a task and its channels: sends and receives go straight to the
//! handles. `docs/executors.md` in the repository is the guide.

mod channel_set;
mod error;
mod group;
mod membership;
mod op;
mod parties;
mod rank;
mod registry;
mod scope;
mod supervisor;
mod table;
mod wait;

pub use error::{GroupError, Panicked};
pub use group::{Group, Monitor};
pub use op::{Op, OpError};
pub use registry::{Registry, RegistryError};
pub use scope::{Scope, Task};
pub use wait::{Deadlock, Wait};

/// What a task fails with. `?` converts any error into it, `anyhow::Error` and strings included.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[cfg(doctest)]
#[doc = include_str!("../../docs/executors.md")]
struct Guide;
