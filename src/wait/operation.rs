//! What a send, a receive or a select must provide to be waited for.
//!
//! Both drivers, for threads and for tasks, run the same cycle: attempt, enlist, sleep, withdraw.

use std::time::Instant;

use super::{ChannelId, Direction, Waiter};
use crate::sync::{Patience, pause};

/// The answer to a request to wait.
pub(crate) enum Enlisted {
    /// There is no need: withdraw and attempt again.
    Ready,
    /// The waiter will be woken. A timer wakes nobody, and says when to look again.
    Waiting { until: Option<Instant> },
}

/// An operation keeps its own result, for its owner to collect once it is complete.
pub(crate) trait Operation {
    /// Completes the operation if it can. May overlook what another thread has only just done.
    fn attempt(&mut self) -> bool;

    /// A hint that is cheap enough to spin on.
    fn looks_ready(&self) -> bool;

    /// True only if there was an instant during this call when the operation could not complete.
    fn confirm_idle(&mut self) -> bool;

    /// Attempts, and goes on trying without enlisting for as long as `patience` lasts.
    fn spin(&mut self, patience: &mut Patience) -> bool;

    /// Whatever the answer, `withdraw` must come next.
    fn enlist(&mut self, waiter: Waiter) -> Enlisted;

    /// Stops waiting. True if a partner completed the operation meanwhile.
    fn withdraw(&mut self) -> bool;

    /// Hands to other waiters each wake-up that the operation has received and not used.
    fn pass_on(&mut self);

    /// Lists what the operation waits for.
    fn describe(&self, waits: &mut Vec<(ChannelId, Direction)>);

    /// A way to `spin` for an operation that no partner needs to find.
    #[inline]
    fn spin_on_hint(&mut self, patience: &mut Patience) -> bool {
        if self.attempt() {
            return true;
        }
        while patience.wait_for(|| self.looks_ready()) {
            if self.attempt() {
                return true;
            }
        }
        false
    }

    /// Completes the operation unless there is an instant when it cannot be.
    #[inline]
    fn try_now(&mut self) -> bool {
        loop {
            if self.attempt() {
                return true;
            }
            if self.confirm_idle() {
                return false;
            }
            pause(1);
        }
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
