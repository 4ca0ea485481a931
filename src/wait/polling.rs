//! Drives an operation from a task.

use std::task::{Context, Poll};
use std::time::Instant;

use super::alarm::Alarm;
use super::{Kind, Operation, Turn, Wait, earlier};

/// Runs `poll` if the current tokio task has cooperative budget left, and spends some if it is
/// ready. Otherwise the task yields first. Outside tokio the budget is unlimited.
#[inline(always)]
pub(crate) fn spend_budget<R>(
    cx: &mut Context<'_>,
    poll: impl FnOnce(&mut Context<'_>) -> Poll<R>,
) -> Poll<R> {
    #[cfg(feature = "tokio")]
    let budget = std::task::ready!(tokio::task::coop::poll_proceed(cx));
    let outcome = poll(cx);
    #[cfg(feature = "tokio")]
    if outcome.is_ready() {
        budget.made_progress();
    }
    outcome
}

/// An operation between polls. Dropping it cancels the operation.
pub(crate) struct Polled<O: Operation> {
    pub(crate) operation: O,
    kind: Kind,
    /// Whether the last poll left the operation registered.
    is_pending: bool,
    alarm: Option<Box<Alarm>>,
}

impl<O: Operation> Polled<O> {
    #[inline]
    pub(crate) fn new(operation: O, kind: Kind) -> Self {
        Self {
            operation,
            kind,
            is_pending: false,
            alarm: None,
        }
    }

    /// Ready once the operation is complete.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        spend_budget(cx, |cx| {
            if self.operation.try_complete(Turn::InOrder) {
                self.finish();
                return Poll::Ready(());
            }
            self.register(cx, None);
            Poll::Pending
        })
    }

    /// As `poll`, but also ready if the operation cannot complete within `wait`.
    #[inline]
    pub(crate) fn poll_within(&mut self, cx: &mut Context<'_>, wait: &mut Wait) -> Poll<()> {
        spend_budget(cx, |cx| {
            if !wait.may_block() {
                self.operation.try_now();
            } else if !self.operation.try_complete(Turn::InOrder) {
                let deadline = wait.deadline();
                *wait = deadline.map_or(Wait::Forever, Wait::Until);
                if deadline.is_none_or(|deadline| Instant::now() < deadline) {
                    self.register(cx, deadline);
                    return Poll::Pending;
                }
                let _ = self.operation.cancel() || self.operation.try_now();
            }
            self.finish();
            Poll::Ready(())
        })
    }

    #[inline(never)]
    fn register(&mut self, cx: &Context<'_>, deadline: Option<Instant>) {
        self.is_pending = true;
        let timer = self.operation.register(cx.waker(), self.kind);
        self.alarm = earlier(timer, deadline).map(|at| Alarm::set(at, cx.waker()));
    }

    #[inline]
    fn finish(&mut self) {
        if self.is_pending {
            (self.is_pending, self.alarm) = (false, None);
        }
    }

    /// Stops waiting. A partner may have completed the operation by then.
    #[inline]
    pub(crate) fn cancel(&mut self) {
        if self.is_pending {
            self.operation.cancel();
            self.finish();
        }
    }
}

impl<O: Operation> Drop for Polled<O> {
    #[inline]
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Nothing in an operation is pinned: a waiting value lives in the channel, not in the future.
impl<O: Operation> Unpin for Polled<O> {}
