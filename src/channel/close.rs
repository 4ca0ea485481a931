//! Closing a channel, waiting for that, and changing its capacity.

use std::error::Error;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::buffer::Buffer;
use super::{Channel, Control, Flavour};
use crate::error::{Cause, ChannelError, SenderPanicked};
use crate::wait::{WaitKey, poll_budget, spend_budget};

/// What becomes of the buffered values when a channel closes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leftovers {
    Keep,
    Discard,
}

/// A request to close.
pub(crate) struct Closing {
    cause: Option<Cause>,
    leftovers: Leftovers,
}

impl Closing {
    #[inline]
    pub(crate) fn quietly(leftovers: Leftovers) -> Self {
        let cause = None;
        Self { cause, leftovers }
    }

    pub(crate) fn because(cause: Box<dyn Error + Send + Sync>, leftovers: Leftovers) -> Self {
        let cause = Some(Cause::new(cause));
        Self { cause, leftovers }
    }
}

impl<T> Channel<T> {
    /// True if the channel was open. Discarded values are dropped once every waiter is awake.
    pub(super) fn close(&self, closing: Closing) -> bool {
        let Closing {
            mut cause,
            leftovers,
        } = closing;
        // Asking a cause for its type runs no user code: `Error::type_id` cannot be overridden.
        let yields = |recorded: &Cause| recorded.is::<SenderPanicked>();
        let mut state = self.lock();
        if cause.is_some() && state.cause.as_ref().is_none_or(yields) {
            mem::swap(&mut state.cause, &mut cause);
            self.status.set_has_cause();
        }
        let was_open = !self.status.is_closed();
        state.waiters.announce_close();
        self.status.set_closed();
        if let Buffer::Timer(timer) = &mut state.buffer {
            timer.stop();
        }
        // What the slot of an unbuffered channel holds belongs to the seated threads.
        let discards = leftovers == Leftovers::Discard && !self.status.is_rendezvous();
        let _discarded = discards.then(|| {
            let (count, values) = state.buffer.clear(&self.counts);
            self.status.discarded.add(count);
            values
        });
        match state.waiters.are_all_awake() {
            true => drop(state),
            false => self.serve_and_unlock(state),
        }
        was_open
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        self.snapshot();
        (self.status.has_cause()).then(|| self.state.lock().cause.clone())?
    }

    #[cold]
    pub(super) fn note_sender_panic(&self) {
        let mut cause = Some(Cause::new(Box::new(SenderPanicked)));
        let mut state = self.state.lock();
        if state.cause.is_none() {
            mem::swap(&mut state.cause, &mut cause);
            self.status.set_has_cause();
        }
    }

    pub(super) fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
        let fixed = match self.status.flavour {
            Flavour::Bounded if capacity == 0 => return Err(ChannelError::zero_capacity()),
            Flavour::Bounded => {
                let state = self.lock();
                self.status.set_capacity(capacity);
                self.unlock(state);
                return Ok(());
            }
            Flavour::Unbounded => &"an unbounded channel",
            Flavour::Rendezvous => &"an unbuffered channel",
            Flavour::Timer | Flavour::Never => &"a timer",
        };
        Err(ChannelError::fixed_capacity(fixed))
    }
}

/// Waits until the channel is closed; for ever if there is none.
pub(crate) fn closed_async<C: Control + ?Sized>(
    channel: Option<&C>,
) -> impl Future<Output = ()> + Unpin {
    AwaitClosed { channel, key: None }
}

struct AwaitClosed<'a, C: Control + ?Sized> {
    channel: Option<&'a C>,
    key: Option<WaitKey>,
}

impl<C: Control + ?Sized> Future for AwaitClosed<'_, C> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Some(channel) = self.channel else {
            return Poll::Pending;
        };
        ready!(poll_budget(cx));
        if channel.snapshot().is_closed {
            spend_budget(cx);
            return Poll::Ready(());
        }
        channel.register_for_close(&mut self.key, cx.waker().clone());
        Poll::Pending
    }
}

impl<C: Control + ?Sized> Drop for AwaitClosed<'_, C> {
    fn drop(&mut self) {
        if let Some((channel, key)) = self.channel.zip(self.key) {
            channel.unregister_for_close(key);
        }
    }
}
