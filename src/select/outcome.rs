//! What a call on a `Select` returns.

use crate::error::impl_error;

/// What a [`Select`](super::Select) did, with the number of the arm that did it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selected<T> {
    /// A receive arm took this value.
    Received(usize, T),
    /// A send arm delivered its value. The arm is now switched off, until
    /// [`refill`](super::Select::refill) gives it another value.
    Sent(usize),
    /// The arm's channel is closed and, for a receive arm, drained. The arm stays ready, so
    /// [`remove`](super::Select::remove) it or later calls will report it again. A send arm keeps
    /// its value.
    Closed(usize),
}

/// Why a [`Select`](super::Select) did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectError {
    /// The call would wait for ever: it has no timeout, and the select has neither a receive arm
    /// nor a send arm with a value.
    NoArms,
    /// No arm was ready for `try_select`.
    NotReady,
    /// The time ran out.
    Timeout,
}

impl_error!(SelectError {
    Self::NoArms => "the select has no live arm to wait for",
    Self::NotReady => "no arm of the select is ready",
    Self::Timeout => "timed out waiting on the select",
});
