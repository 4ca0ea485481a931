//! What the tests share. The main idea is [`Interface`]: a test is written once against [`Tx`] and
//! [`Rx`], and runs through every kind of handle and every way of sending and receiving.

mod control;
mod interface;
mod panics;
mod payload;
mod receiving;
mod route;
mod sending;
mod task;
mod threads;
mod wire;

use std::time::Duration;

pub use anychan::ErrorKind::{Closed, Empty, Full, Timeout, TypeMismatch, Uninitialized};
pub use control::{Control, Failure, Handle, Weak, failure_of};
pub use futures::executor::block_on;
pub use interface::*;
pub use panics::{panic_message, unwind};
pub use payload::{Item, Ledger, ids};
pub use receiving::{RecvEnd, Rx};
pub use route::*;
pub use sending::{SendEnd, Tx};
pub use task::Task;
pub use threads::{Worker, join_all, spawn, spawn_each, wait_until};

/// A wait that is meant to run out.
pub const BRIEF: Duration = Duration::from_millis(1);
/// A wait that is meant never to run out.
pub const AGES: Duration = Duration::from_secs(3600);
/// How often calls that can wait may overtake, until the line of waiters has been empty.
pub const MAX_OVERTAKES: usize = 8;
/// The most arms that a `Select` can have for all of them to wait in line.
pub const SHORT_LIST: usize = 8;
/// `None` is unbounded.
pub const CAPACITIES: [Option<usize>; 5] = [Some(0), Some(1), Some(2), Some(16), None];
