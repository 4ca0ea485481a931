//! Closing a channel, and waiting for that.

use std::error::Error;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::buffer::Buffer;
use super::{Control, Locked, Notes, RawChannel, Status, TryError};
use crate::error::{Cause, ChannelError, SenderPanicked};
use crate::queue::{Destructor, drop_all};
use crate::wait::{
    Direction, Ending, LoopEnd, Wait, WaitKey, current_actor, current_member, poll_budget,
    spend_budget,
};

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

impl RawChannel {
    /// True if the channel was open. Discarded values are dropped once every waiter is awake.
    pub(super) fn close_raw(&self, closing: Closing, destructor: Destructor) -> bool {
        let Closing {
            mut cause,
            leftovers,
        } = closing;
        let notes = cause.is_some().then(|| self.make_notes());
        let state = self.lock();
        if notes.is_some_and(|notes| notes.offer_cause(&mut cause, &self.status)) {
            self.status.closer.set(current_actor());
        }
        self.close_locked(state, leftovers, destructor)
    }

    #[inline]
    pub(super) fn close_locked(
        &self,
        mut state: Locked<'_>,
        leftovers: Leftovers,
        destructor: Destructor,
    ) -> bool {
        let was_open = !self.status.is_closed();
        if was_open {
            self.status.closer.set(current_actor());
        }
        state.waiters.announce_close();
        self.status.set_closed();
        if let Buffer::Timer(timer) = &mut state.buffer {
            timer.stop();
        }
        // What the slot of an unbuffered channel holds belongs to the seated threads.
        let discards = leftovers == Leftovers::Discard && !self.status.is_rendezvous();
        if discards && !matches!(&state.buffer, Buffer::Inline(inline) if inline.len() == 0) {
            self.discard_and_unlock(state, destructor);
        } else if !state.waiters.are_all_awake() {
            self.serve_and_unlock(state);
        }
        was_open
    }

    #[inline(never)]
    fn discard_and_unlock(&self, mut state: Locked<'_>, destructor: Destructor) {
        let values = state.buffer.clear(&self.counts);
        self.status.discarded.add(values.len());
        self.weights().inspect(|weights| weights.clear());
        self.unlock(state);
        self.weights().inspect(|it| it.release(values.len()));
        values.discard(destructor);
    }

    /// Drops the values of a channel that nobody holds any more.
    #[inline]
    pub(super) fn discard_all(&mut self, destructor: Destructor) {
        let state = self.state.get_mut();
        match &mut state.buffer {
            Buffer::Inline(inline) if state.packets.len() == 0 => inline.discard(destructor),
            _ => {
                let mut values = Some(state.buffer.clear(&self.counts));
                // A value that panics must not keep the others from being dropped.
                drop_all(&mut || {
                    values
                        .take()
                        .into_iter()
                        .for_each(|it| it.discard(destructor));
                    mem::take(&mut state.packets).discard(destructor);
                    false
                });
            }
        }
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        self.snapshot();
        let cause = self.notes()?.cause.lock().clone();
        // It may be from a close that is still in progress.
        self.state.wait_until_free();
        cause
    }

    /// Records a cause without closing the channel.
    #[cold]
    pub(crate) fn note_cause(&self, cause: Cause) {
        let (notes, mut cause) = (self.make_notes(), Some(cause));
        let _state = self.state.lock();
        notes.offer_cause(&mut cause, &self.status);
    }

    /// Whether a loop that has found the channel ended may end; see `Member::end_loop`.
    #[cold]
    pub(crate) fn end_loop(&self, can_pend: bool) -> LoopEnd {
        let is_by_hand = self.refs.halves(Direction::Send) > 0;
        current_member().map_or(LoopEnd::Finish, |member| {
            member.end_loop(self.status.id(), is_by_hand, can_pend)
        })
    }

    pub(crate) fn closed_error(&self) -> ChannelError {
        ChannelError::closed(self.cause())
    }

    /// The error for a checked call that ended with `error`.
    #[inline]
    pub(crate) fn explain(
        &self,
        error: TryError,
        direction: Direction,
        wait: &Wait,
    ) -> ChannelError {
        match (error, direction) {
            (TryError::Closed, _) => self.closed_error(),
            _ if wait.may_block() => ChannelError::TIMEOUT,
            (_, Direction::Send) => ChannelError::FULL,
            (_, Direction::Recv) => ChannelError::EMPTY,
        }
    }

    /// The error of a call that found the channel closed. No lock may be held.
    #[inline]
    pub(super) fn closed(&self, direction: Direction) -> TryError {
        self.status.report_closed(Some(direction));
        TryError::Closed
    }
}

impl Notes {
    /// Exchanges `cause` for the recorded one, unless that stays. The channel must be locked.
    fn offer_cause(&self, cause: &mut Option<Cause>, status: &Status) -> bool {
        let mut recorded = self.cause.lock();
        // Asking a cause for its type runs no user code: `Error::type_id` cannot be overridden.
        let yields = recorded.as_ref().is_none_or(Cause::is::<SenderPanicked>);
        if yields {
            mem::swap(&mut *recorded, cause);
            status.set_has_cause();
        }
        yields
    }
}

impl Status {
    /// Tells the current task's group, which works out from that whose failure came first.
    #[inline(never)]
    pub(super) fn report_closed(&self, direction: Option<Direction>) {
        if let Some(member) = current_member() {
            member.saw_closed(Ending {
                channel: self.id(),
                direction,
                closer: self.closer(),
                has_cause: self.has_cause(),
            });
        }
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
        if channel.is_closed() {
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
