//! The two lists of waiters of a buffered channel.
//!
//! A party waits on a list under the *other* end's lock, and checks there that it must. So a push
//! or pop finds everyone it should wake under the lock that it already holds.

use std::hint::cold_path;

use super::{Buffered, Side};
use crate::flavour::{Enrolment, Gauge, Withdrawn};
use crate::queue::Extra;
use crate::sync::{AtomicBool, AtomicU8, Ordering};
use crate::wait::{Direction, Ticket, Waiter, Wakeups};

/// How many blocked calls go straight to sleep once a waiter is starving. Enough to clear the
/// spinners of several cores out of its way.
const DEFERRALS: u8 = 8;

/// What can be known of a list without its lock.
#[derive(Default)]
pub(super) struct Sign {
    is_occupied: AtomicBool,
    deferrals: AtomicU8,
}

impl Sign {
    #[inline(always)]
    pub(super) fn is_occupied(&self) -> bool {
        // Relaxed: to a waiter, false means that the list has been empty since it enlisted. So it
        // was woken, and left nobody to pass that on to. If it then overlooks its value or slot,
        // it looks again under the lock.
        self.is_occupied.load(Ordering::Relaxed)
    }

    #[inline(always)]
    fn update(&self, side: &mut Side) {
        side.has_partners = !side.partners.is_empty();
        // Relaxed: see `is_occupied`.
        self.is_occupied.store(side.has_partners, Ordering::Relaxed);
    }

    /// Unlocks the end that holds this list, and wakes `count` of its waiters.
    #[inline(always)]
    pub(super) fn unlock<T>(&self, side: Extra<'_, T, Side>, count: usize) {
        if side.has_partners {
            cold_path();
            self.unlock_and_wake(side, count);
        }
    }

    #[inline(never)]
    fn unlock_and_wake<T>(&self, mut side: Extra<'_, T, Side>, count: usize) {
        let mut wakeups = Wakeups::default();
        side.wake(count, self, &mut wakeups);
        drop(side);
    }

    /// Whether the caller should not spin. A spinner always beats a party that must first wake
    /// up, so this is what bounds how long a sleeper is overtaken.
    #[inline]
    pub(super) fn must_defer(&self) -> bool {
        // Relaxed: a matter of fairness only.
        let count_down = |left: u8| left.checked_sub(1);
        self.deferrals
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_down)
            .is_ok()
    }
}

impl Side {
    #[inline(always)]
    pub(super) fn wake(&mut self, count: usize, sign: &Sign, wakeups: &mut Wakeups) {
        self.partners.wake(count, wakeups);
        sign.update(self);
    }

    /// Wakes only the observers, ahead of a batch (rule 4).
    #[inline]
    pub(super) fn forewarn(&mut self, sign: &Sign, wakeups: &mut Wakeups) {
        if self.has_partners {
            self.wake(0, sign, wakeups);
        }
    }
}

impl<T> Buffered<T> {
    #[inline(always)]
    pub(super) fn sign(&self, direction: Direction) -> &Sign {
        match direction {
            Direction::Send => &self.waiting_senders,
            Direction::Recv => &self.waiting_receivers,
        }
    }

    /// Locks the side where parties of `direction` wait.
    #[inline(always)]
    pub(super) fn visit(&self, direction: Direction) -> Extra<'_, T, Side> {
        match direction {
            Direction::Send => self.queue.visit_front(),
            Direction::Recv => self.queue.visit_back(),
        }
    }

    #[inline(always)]
    pub(super) fn enlist(&self, direction: Direction, waiter: Waiter) -> Enrolment {
        let sign = self.sign(direction);
        if waiter.is_starving() {
            // Relaxed: see `must_defer`.
            sign.deferrals.store(DEFERRALS, Ordering::Relaxed);
        }
        // A local is dropped before an argument, so an unused waiter is dropped outside the lock.
        let mut side = self.visit(direction);
        if self.looks_ready(direction) {
            return Enrolment::Ready;
        }
        let ticket = side.partners.enlist(waiter);
        sign.update(&mut side);
        Enrolment::Listed(ticket)
    }

    #[inline(always)]
    pub(super) fn withdraw(&self, direction: Direction, ticket: Ticket) -> Withdrawn {
        // Most waiters have been woken, and taking the lock might revoke their partner's bias.
        if self.sign(direction).is_occupied() {
            self.unlist(direction, ticket)
        } else {
            Withdrawn::Woken
        }
    }

    #[inline(never)]
    fn unlist(&self, direction: Direction, ticket: Ticket) -> Withdrawn {
        let mut side = self.visit(direction);
        let waiter = side.partners.withdraw(ticket);
        self.sign(direction).update(&mut side);
        drop(side);
        Withdrawn::from_listed(waiter)
    }

    pub(super) fn wake_next(&self, direction: Direction) {
        let sign = self.sign(direction);
        if sign.is_occupied() {
            let side = self.visit(direction);
            if self.looks_ready(direction) {
                sign.unlock(side, 1);
            }
        }
    }

    pub(super) fn waiting(&self, direction: Direction) -> usize {
        if !self.sign(direction).is_occupied() {
            return 0;
        }
        self.visit(direction).partners.waiting()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deferrals_run_out() {
        let sign = Sign::default();
        assert!(!sign.must_defer());
        sign.deferrals.store(2, Ordering::Relaxed);
        assert_eq!([(); 3].map(|()| sign.must_defer()), [true, true, false]);
    }
}
