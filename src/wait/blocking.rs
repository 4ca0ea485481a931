//! Drives an operation on a thread.

use std::time::{Duration, Instant};

use super::parker::Parker;
use super::{Enlisted, Operation, Role, Waiter, earlier};
use crate::sync::{Patience, now};

/// How long a call may wait.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    No,
    /// Becomes a deadline only once the call has to wait, because reading the clock is slow.
    For(Duration),
    Until(Instant),
    Forever,
}

impl Wait {
    #[inline(always)]
    pub(crate) fn may_block(self) -> bool {
        !matches!(self, Self::No)
    }

    /// `None` for no deadline, which includes one too distant to represent.
    #[inline]
    pub(crate) fn deadline(self) -> Option<Instant> {
        match self {
            Self::No => Some(now()),
            Self::For(timeout) => now().checked_add(timeout),
            Self::Until(deadline) => Some(deadline),
            Self::Forever => None,
        }
    }
}

/// Completes `operation`, or returns false if it cannot be within `wait`.
#[inline]
pub(crate) fn block_on(operation: &mut impl Operation, wait: Wait) -> bool {
    operation.attempt() || wait_out(operation, wait)
}

/// As `block_on`, for an operation whose first attempt has failed.
#[inline]
pub(crate) fn wait_out(operation: &mut impl Operation, wait: Wait) -> bool {
    if !wait.may_block() {
        return !operation.confirm_idle() && operation.try_now();
    }
    let deadline = wait.deadline();
    let mut overtaken: u8 = 0;
    loop {
        let mut patience = Patience::new(deadline);
        if patience.is_overdue() {
            return operation.try_now();
        }
        if operation.spin(&mut patience) || sleep(operation, &mut patience, overtaken) {
            return true;
        }
        overtaken = overtaken.saturating_add(1);
    }
}

/// Enlists, sleeps and withdraws. True if a partner completed the operation.
#[inline(never)]
fn sleep(operation: &mut dyn Operation, patience: &mut Patience, overtaken: u8) -> bool {
    Parker::with_current(|parker| {
        let waiter = Waiter::new(parker.arm(), Role::Thread, overtaken);
        if let Enlisted::Waiting { until } = operation.enlist(waiter)
            && !patience.wait_for(|| parker.is_notified())
        {
            parker.park(operation, earlier(until, patience.deadline()));
        }
        operation.withdraw()
    })
}
