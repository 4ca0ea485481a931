//! Drives an operation from a task.

use std::mem::ManuallyDrop;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use super::alarm::Alarm;
use super::{Kind, Operation, Turn, Wait, earlier};

/// Pending if the current tokio task has spent its cooperative budget, and must yield. Outside
/// tokio the budget is unlimited.
#[inline(always)]
pub(crate) fn poll_budget(cx: &mut Context<'_>) -> Poll<()> {
    #[cfg(feature = "tokio")]
    if !tokio::task::coop::has_budget_remaining() {
        return yield_to_tokio(cx);
    }
    let _ = cx;
    Poll::Ready(())
}

#[cfg(feature = "tokio")]
#[cold]
fn yield_to_tokio(cx: &mut Context<'_>) -> Poll<()> {
    tokio::task::coop::poll_proceed(cx).map(drop)
}

/// Spends one unit of that budget, for a call that has completed.
#[inline(always)]
pub(crate) fn spend_budget(cx: &mut Context<'_>) {
    // Dropping the result would give the unit back.
    #[cfg(feature = "tokio")]
    std::mem::forget(tokio::task::coop::poll_proceed(cx));
    let _ = cx;
}

/// An operation between polls. Dropping it cancels the operation.
pub(crate) struct Polled<O: Operation> {
    pub(crate) operation: O,
    kind: Kind,
    /// Whether the last poll left the operation registered.
    is_pending: bool,
    /// Only while it is pending. `stop_waiting` drops it, which keeps that off the fast path.
    alarm: ManuallyDrop<Option<Box<Alarm>>>,
}

impl<O: Operation> Polled<O> {
    #[inline]
    pub(crate) fn new(operation: O, kind: Kind) -> Self {
        Self {
            operation,
            kind,
            is_pending: false,
            alarm: ManuallyDrop::new(None),
        }
    }

    /// Ready once the operation is complete.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(poll_budget(cx));
        if self.operation.try_complete(Turn::InOrder)
            || !self.is_pending && self.operation.spin_in_poll()
        {
            return self.finish(cx);
        }
        self.is_pending = true;
        if let Some(at) = self.operation.register(cx.waker(), self.kind) {
            self.set_alarm(at, cx);
        }
        Poll::Pending
    }

    /// As `poll`, but also ready if the operation cannot complete within `wait`.
    #[inline]
    pub(crate) fn poll_within(&mut self, cx: &mut Context<'_>, wait: &mut Wait) -> Poll<()> {
        ready!(poll_budget(cx));
        if !wait.may_block() {
            self.operation.try_now();
        } else if !self.operation.try_complete(Turn::InOrder) {
            let deadline = wait.deadline();
            *wait = deadline.map_or(Wait::Forever, Wait::Until);
            if deadline.is_none_or(|deadline| Instant::now() < deadline) {
                self.is_pending = true;
                let timer = self.operation.register(cx.waker(), self.kind);
                earlier(timer, deadline).inspect(|&at| self.set_alarm(at, cx));
                return Poll::Pending;
            }
            let _ = self.operation.cancel() || self.operation.try_now();
        }
        self.finish(cx)
    }

    #[inline(never)]
    fn set_alarm(&mut self, at: Instant, cx: &Context<'_>) {
        // One that is due may have rung already.
        let stands = |alarm: &Alarm| alarm.is_set_for(at, cx.waker()) && Instant::now() < at;
        if !self.alarm.as_deref().is_some_and(stands) {
            *self.alarm = Some(Alarm::set(at, cx.waker()));
        }
    }

    #[inline(always)]
    fn finish(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.stop_waiting();
        spend_budget(cx);
        Poll::Ready(())
    }

    #[inline(always)]
    fn stop_waiting(&mut self) {
        if self.is_pending {
            self.is_pending = false;
            *self.alarm = None;
        }
    }

    /// Stops waiting. A partner may have completed the operation by then.
    #[inline(always)]
    pub(crate) fn cancel(&mut self) {
        if self.is_pending {
            self.leave();
        }
    }

    #[inline(never)]
    fn leave(&mut self) {
        self.operation.cancel();
        self.stop_waiting();
    }
}

impl<O: Operation> Drop for Polled<O> {
    #[inline(always)]
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Nothing in an operation is pinned: a waiting value lives in the channel, not in the future.
impl<O: Operation> Unpin for Polled<O> {}
