//! A counted reference to one side of a channel. The last of either side closes it.

use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::thread;

use super::{Closing, Control, Leftovers, Notes};
use crate::error::{Cause, SenderPanicked};
use crate::sync::{AtomicUsize, Ordering};
use crate::wait::{Direction, current_member};

pub(crate) type SendHalf<C> = Half<C, true>;
pub(crate) type RecvHalf<C> = Half<C, false>;

pub(crate) struct Half<C: Control + ?Sized, const SENDS: bool> {
    channel: Arc<C>,
    /// False for a receiver, and for a sender that a destructor made while a panic unwound.
    reports_panic: bool,
}

impl<C: Control + ?Sized, const SENDS: bool> Half<C, SENDS> {
    const SIDE: Direction = if SENDS {
        Direction::Send
    } else {
        Direction::Recv
    };

    /// A half that the channel has already counted.
    #[inline]
    pub(super) fn counted(channel: Arc<C>) -> Self {
        let reports_panic = SENDS && !thread::panicking();
        Self {
            channel,
            reports_panic,
        }
    }

    /// One more half. It does not reopen a channel whose last one has gone.
    #[inline]
    pub(crate) fn join(channel: Arc<C>) -> Self {
        // Relaxed: a new handle publishes nothing. It cannot overflow before the `Arc` does.
        Self::count(&channel).fetch_add(1, Ordering::Relaxed);
        Self::counted(channel)
    }

    /// One more half, unless the last one has gone.
    pub(crate) fn revive(channel: Arc<C>) -> Option<Self> {
        let another = |count: usize| (count > 0).then(|| count + 1);
        // Relaxed: as in `join`.
        let joined =
            Self::count(&channel).fetch_update(Ordering::Relaxed, Ordering::Relaxed, another);
        joined.is_ok().then(|| Self::counted(channel))
    }

    /// A reference that counts as neither side.
    #[inline]
    pub(crate) fn share(&self) -> Arc<C> {
        self.channel.clone()
    }

    #[cold]
    fn report_panic(&self) {
        // A task's group learns of the panic first hand, if the task does not recover from it.
        if !current_member().is_some_and(|member| member.owns(self.status().id())) {
            self.note_cause(Cause::new(Box::new(SenderPanicked)));
        }
    }

    #[inline]
    fn count(channel: &C) -> &AtomicUsize {
        channel.handles(Self::SIDE)
    }
}

impl<C: Control + ?Sized, const SENDS: bool> Clone for Half<C, SENDS> {
    #[inline]
    fn clone(&self) -> Self {
        Self::join(self.share())
    }
}

impl<C: Control + ?Sized, const SENDS: bool> Deref for Half<C, SENDS> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        &self.channel
    }
}

impl<C: Control + ?Sized, const SENDS: bool> Drop for Half<C, SENDS> {
    fn drop(&mut self) {
        if Arc::strong_count(&self.channel) == 1 {
            // Nobody is left to see it close, and the channel drops its own backlog.
            return;
        }
        if self.reports_panic && thread::panicking() {
            self.report_panic();
        }
        if self.notes().is_some_and(Notes::is_watched)
            && let Some(member) = current_member()
        {
            member.dropping(self.status().id(), Self::SIDE);
        }
        // AcqRel pairs with the same in other halves: all that they did comes before the close.
        if Self::count(self).fetch_sub(1, Ordering::AcqRel) == 1 {
            self.close(Closing::quietly(if SENDS {
                Leftovers::Keep
            } else {
                Leftovers::Discard
            }));
        }
    }
}

// No user code runs while a channel is half changed, so a panic cannot leave it so.
impl<C: Control + ?Sized, const SENDS: bool> UnwindSafe for Half<C, SENDS> {}
impl<C: Control + ?Sized, const SENDS: bool> RefUnwindSafe for Half<C, SENDS> {}
