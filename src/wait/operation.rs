//! What a send, a receive or a select must provide to be waited for.
//!
//! Threads and tasks run the same cycle: try, register, sleep, and try again. An operation stays
//! registered, in its place, until it completes or is cancelled.

use std::task::Waker;
use std::time::{Duration, Instant};

use super::{Description, Kind};
use crate::sync::{SpinBudget, spin_loop};

/// Whether an attempt may take a value or slot that is set aside for a waiter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    /// For a call that can wait.
    InOrder,
    /// The same for one that may first pause; see [`Pace`](crate::sync::Pace).
    Paced,
    /// For one that cannot, and must not report "empty" or "full" unless that is so.
    Overtake,
}

/// An operation keeps its own result, for its owner to collect once it is complete.
pub(crate) trait Operation {
    /// Completes the operation if it can. May overlook what another thread has only just done.
    fn try_complete(&mut self, turn: Turn) -> bool;

    /// A hint that is cheap enough to spin on.
    fn looks_ready(&self) -> bool;

    /// True only if there was an instant during this call when the operation could not complete.
    fn is_idle(&self) -> bool;

    /// Whether a partner can find the operation only once it has registered.
    fn is_rendezvous(&self) -> bool;

    /// Arranges for `waker` to be woken when the operation may complete, which can be at once.
    /// A timer wakes nobody, and returns when to try again.
    fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant>;

    /// Stops waiting, and passes its turn on. True if a partner has completed the operation.
    fn cancel(&mut self) -> bool;

    /// Lists what the operation waits for.
    fn describe(&self, description: &mut Description);

    /// Tries to complete the operation without registering it, for as long as `budget` lasts.
    #[inline]
    fn spin(&mut self, budget: &mut SpinBudget<'_>) -> bool {
        !self.is_rendezvous() && self.spin_on_hint(budget)
    }

    /// Counts the time that `spin` took as waiting.
    fn note_spin(&self, duration: Duration);

    /// As `spin`, within a poll, if that is likely to pay.
    #[inline]
    fn spin_in_poll(&mut self) -> bool {
        false
    }

    #[inline]
    fn spin_on_hint(&mut self, budget: &mut SpinBudget<'_>) -> bool {
        while budget.wait_for(|| self.looks_ready()) {
            if self.try_complete(Turn::InOrder) {
                return true;
            }
            budget.check_clock();
        }
        false
    }

    /// Completes an operation that is not registered, unless there is an instant when it cannot.
    #[inline]
    fn try_now(&mut self) -> bool {
        while !self.try_complete(Turn::Overtake) {
            if self.is_idle() {
                return false;
            }
            spin_loop();
        }
        true
    }
}

/// The earlier of two instants, where `None` means never.
#[inline]
pub(crate) fn earlier(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}
