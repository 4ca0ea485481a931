//! Drives an operation from a task.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::task::{Context, Poll};
use std::time::Instant;

use super::alarm::Alarm;
use super::wakeups::Whereabouts;
use super::{Enlisted, Operation, Role, Wait, Waiter, earlier};
use crate::sync::{Patience, per_thread};

/// A thread's receives yield to the runtime once in this many calls.
const YIELD_INTERVAL: u32 = 512;

per_thread! {
    static CALLS_UNTIL_YIELD: Cell<u32> = const { Cell::new(YIELD_INTERVAL - 1) };
}

/// An operation between polls. Dropping it withdraws the operation and passes its wake-up on.
pub(crate) struct Polled<O: Operation> {
    pub(crate) operation: O,
    stage: Stage,
    role: Role,
}

enum Stage {
    Fresh,
    Yielded,
    Enlisted {
        /// How often it has been polled in vain since it first had to wait.
        overtaken: u8,
        at: Whereabouts,
        /// `withdraw` drops it, which keeps the code for that off the fast path.
        alarm: ManuallyDrop<Option<Box<Alarm>>>,
    },
}

impl<O: Operation> Polled<O> {
    /// For a future, which is either polled again or dropped.
    #[inline(always)]
    pub(crate) fn new(operation: O) -> Self {
        Self {
            operation,
            stage: Stage::Fresh,
            role: Role::Task,
        }
    }

    /// For a stream or sink, which may be left pending and never polled again.
    #[cfg(feature = "futures")]
    pub(crate) fn abandonable(mut self) -> Self {
        self.role = Role::Observer;
        self
    }

    /// Pending now and then for an operation that is ready at once, so that a busy channel
    /// cannot starve the runtime. Receives call this before `poll`.
    #[inline(always)]
    pub(crate) fn poll_fairness(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match CALLS_UNTIL_YIELD.with(Cell::get).checked_sub(1) {
            Some(left) => {
                CALLS_UNTIL_YIELD.with(|calls| calls.set(left));
                Poll::Ready(())
            }
            None => self.yield_if_ready(cx),
        }
    }

    #[cold]
    fn yield_if_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if !self.is_fresh() || !self.operation.looks_ready() {
            return Poll::Ready(());
        }
        // One more than at the start, for the poll that follows the yield.
        CALLS_UNTIL_YIELD.with(|calls| calls.set(YIELD_INTERVAL));
        self.stage = Stage::Yielded;
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Whether the operation may be attempted directly: it has not been left pending.
    #[inline(always)]
    pub(crate) fn is_fresh(&self) -> bool {
        matches!(self.stage, Stage::Fresh)
    }

    /// Ready once the operation is complete.
    #[inline(always)]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.resume(cx, false, None).map(drop)
    }

    /// As `poll`, but ready with false if the operation cannot complete within `wait`.
    #[inline]
    pub(crate) fn poll_within(&mut self, cx: &mut Context<'_>, wait: &mut Wait) -> Poll<bool> {
        if !wait.may_block() {
            self.stage = Stage::Fresh;
            return Poll::Ready(self.operation.try_now());
        }
        let deadline = wait.deadline();
        *wait = deadline.map_or(Wait::Forever, Wait::Until);
        self.resume(cx, false, deadline)
    }

    /// The whole cycle. `has_missed` if the caller has only just attempted a fresh operation.
    #[inline(always)]
    pub(crate) fn resume(
        &mut self,
        cx: &mut Context<'_>,
        mut has_missed: bool,
        deadline: Option<Instant>,
    ) -> Poll<bool> {
        let (overtaken, is_from_other_thread) = match self.stage {
            Stage::Enlisted { overtaken, at, .. } => {
                (overtaken.saturating_add(1), at.involves_other_thread())
            }
            Stage::Fresh | Stage::Yielded => (0, false),
        };
        while !self.withdraw() && !self.attempt(mem::take(&mut has_missed)) {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Poll::Ready(self.operation.try_now());
            }
            let waiter = Waiter::new(cx.waker().clone(), self.role, overtaken);
            self.stage = Stage::Enlisted {
                overtaken,
                at: Whereabouts::now(),
                alarm: ManuallyDrop::new(None),
            };
            if let Enlisted::Waiting { until } = self.operation.enlist(waiter) {
                if let Some(at) = earlier(until, deadline) {
                    self.set_alarm(at, cx);
                }
                return Poll::Pending;
            }
        }
        if is_from_other_thread {
            Patience::note_other_thread();
        }
        Poll::Ready(true)
    }

    /// Spinning for a partner on another thread is far cheaper than being woken by it.
    #[inline(always)]
    fn attempt(&mut self, has_missed: bool) -> bool {
        let is_complete = match Patience::brief() {
            Some(mut patience) => self.operation.spin(&mut patience),
            None => !has_missed && self.operation.attempt(),
        };
        if !is_complete {
            Patience::note_pending();
        }
        is_complete
    }

    #[inline(never)]
    fn set_alarm(&mut self, at: Instant, cx: &Context<'_>) {
        if let Stage::Enlisted { alarm, .. } = &mut self.stage {
            **alarm = Some(Box::new(Alarm::set(at, cx.waker().clone())));
        }
    }

    #[inline(always)]
    fn withdraw(&mut self) -> bool {
        let Stage::Enlisted { alarm, .. } = mem::replace(&mut self.stage, Stage::Fresh) else {
            return false;
        };
        drop(ManuallyDrop::into_inner(alarm));
        self.operation.withdraw()
    }

    /// Stops waiting. A partner may have completed the operation by then.
    #[inline(always)]
    pub(crate) fn cancel(&mut self) {
        if matches!(self.stage, Stage::Enlisted { .. }) {
            self.leave();
        }
    }

    #[cold]
    fn leave(&mut self) {
        self.withdraw();
        self.operation.pass_on();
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
