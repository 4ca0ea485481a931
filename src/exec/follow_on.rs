//! Tells an error that only reports a closed channel from a real one.
//!
//! Order cannot tell them apart: a failing task drops its handles, and so fails its partners,
//! before it returns its own error. Nor can types alone: send errors are generic, `anyhow` hides
//! the type that it wraps, and `unwrap` leaves only text. So an error is compared with the text of
//! each of this crate's own "closed" errors.

use std::error::Error;
use std::sync::LazyLock;

use super::{GroupError, Panicked};
use crate::{
    ChannelHolder, RecvError, RecvTimeoutError, SendError, SendTimeoutError, SenderPanicked,
    TryRecvError, TrySendError,
};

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

/// Whether `error` says no more than that a channel was closed, or lost a sender to a panic.
pub(super) fn is_follow_on(error: &GroupError) -> bool {
    let unwraps_closed = |panic| CLOSED.iter().any(|closed| closed.ends_panic(panic));
    let says_closed = |message: String| CLOSED.iter().any(|it| message.ends_with(&it.message));
    error.downcast_ref::<SenderPanicked>().is_some()
        || error.downcast_ref().is_some_and(unwraps_closed)
        || error.chain().map(ToString::to_string).any(says_closed)
}
