//! Drives an operation on a thread.

use std::time::{Duration, Instant};

use super::parker::ThreadWaker;
use super::{Kind, Operation, Turn, current_member, earlier};
use crate::sync::{SpinBudget, SpinRecord, Yielders, note_sleep, now};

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
    #[inline]
    pub(crate) fn may_block(self) -> bool {
        !matches!(self, Self::No)
    }

    #[inline]
    pub(crate) fn turn(self) -> Turn {
        match self {
            Self::No => Turn::Overtake,
            _ => Turn::InOrder,
        }
    }

    /// For a call on one channel alone.
    #[inline]
    pub(crate) fn paced_turn(self) -> Turn {
        match self {
            Self::No => Turn::Overtake,
            _ => Turn::Paced,
        }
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

/// Completes an operation whose first attempt has failed. False if it cannot within `wait`.
pub(crate) fn block_on(operation: &mut impl Operation, wait: Wait) -> bool {
    block_beside(operation, wait, None)
}

/// The same, given what a single channel knows of the other side's spins and of its other threads.
#[inline(never)]
pub(crate) fn block_beside(
    operation: &mut impl Operation,
    wait: Wait,
    others: Option<(&SpinRecord, &Yielders)>,
) -> bool {
    if !wait.may_block() {
        return !operation.is_idle() && operation.try_now();
    }
    let deadline = wait.deadline();
    let is_overdue = || deadline.is_some_and(|deadline| now() >= deadline);
    let (partners, yielders) = others.unzip();
    let spinning_partners = partners.filter(|partners| partners.is_paying());
    let mut budget = SpinBudget::new(deadline, spinning_partners.is_some(), yielders);
    // At a rendezvous, threads meet faster outside the line.
    if !operation.is_rendezvous() {
        budget.hold_back_yields();
    }
    let is_complete = !is_overdue() && operation.spin(&mut budget);
    budget.release_yields();
    budget.spent().inspect(|&spent| operation.note_spin(spent));
    if is_complete {
        return true;
    }
    // Partners that no longer wait would never correct their own record.
    spinning_partners.inspect(|partners| partners.note(false));

    let thread = ThreadWaker::current();
    while !is_overdue() {
        current_member().inspect(|member| member.before_blocking());
        let timer = operation.register(thread.prepare(), Kind::HandOff);
        budget.deadline = earlier(timer, deadline);
        if !budget.wait_for(|| thread.is_woken()) {
            thread.park(budget.deadline, &|it| operation.describe(it));
            note_sleep();
        }
        if operation.try_complete(Turn::InOrder) {
            return true;
        }
    }
    operation.cancel() || operation.try_now()
}
