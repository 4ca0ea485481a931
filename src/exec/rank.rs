//! Tells an error that only reports a closed channel from a real one.
//!
//! Order cannot tell them apart: a failing task drops its handles, and so fails its partners,
//! before it returns its own error. Nor can types alone: send errors are generic, `anyhow` hides
//! the type that it wraps, and `unwrap` leaves only text. So an error is compared with the text of
//! each of this crate's own "closed" errors.

use std::error::Error;
use std::sync::LazyLock;

use super::error::chain;
use super::{GroupError, Panicked};
use crate::{
    ChannelHolder, RecvError, RecvTimeoutError, SendError, SendTimeoutError, SenderPanicked,
    TryRecvError, TrySendError,
};

/// How much an error says about why a group failed, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Rank {
    /// Says only that a channel was closed.
    FollowOn,
    /// A panic dropped a sender of one of the channels.
    SenderPanicked,
    /// A panic that unwraps a bare `Disconnected`, which many other errors print as too.
    Doubtful,
    /// The cause given to a channel: real, but without the operator that a task's error has.
    ChannelCause,
    Real,
}

impl Rank {
    /// Of an error that a task or the main block ended with.
    pub(super) fn of(error: &GroupError) -> Self {
        let panic = error.downcast_ref::<Panicked>();
        let unwraps_closed = |panic| CLOSED.iter().any(|closed| closed.ends_panic(panic));
        let says_closed = |message: String| CLOSED.iter().any(|it| message.ends_with(&it.message));
        if panic.is_some_and(|panic| panic.message().ends_with(": Disconnected")) {
            Self::Doubtful
        } else if error.downcast_ref::<SenderPanicked>().is_some()
            || panic.is_some_and(unwraps_closed)
            || chain(error).map(ToString::to_string).any(says_closed)
        {
            Self::FollowOn
        } else {
            Self::Real
        }
    }
}

struct Wording {
    /// How the error displays.
    message: String,
    /// How `unwrap` and `expect` end their panic message for it.
    unwrapped: String,
}

impl Wording {
    fn ends_panic(&self, panic: &Panicked) -> bool {
        // The samples have no cause, and show `None` where another error would show its own.
        match self.unwrapped.split_once("None") {
            Some((head, tail)) => panic.message().contains(head) && panic.message().ends_with(tail),
            None => panic.message().ends_with(&self.unwrapped),
        }
    }
}

static CLOSED: LazyLock<Vec<Wording>> = LazyLock::new(|| {
    let holder = ChannelHolder::bounded::<()>(0);
    holder.close();
    let samples: [&dyn Error; 8] = [
        &RecvError,
        &TryRecvError::Disconnected,
        &RecvTimeoutError::Disconnected,
        &SendError(()),
        &TrySendError::Disconnected(()),
        &SendTimeoutError::Disconnected(()),
        &holder.try_send(()).expect_err("the channel is closed"),
        &holder.try_recv::<()>().expect_err("the channel is closed"),
    ];
    let wording = |error: &dyn Error| Wording {
        message: error.to_string(),
        unwrapped: format!(": {error:?}"),
    };
    samples.map(wording).into()
});
