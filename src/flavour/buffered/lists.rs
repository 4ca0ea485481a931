//! The two lists of waiters of a buffered channel.
//!
//! A party waits on a list under the *other* end's lock, and checks there that it must. So a push
//! or pop finds everyone it should wake under the lock that it already holds.

use super::{Buffered, Side};
use crate::flavour::{Enrolment, Gauge, Withdrawn};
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
        // Acquire pairs with the Release in `update`: a waiter that finds its list empty sees the
        // value or slot that it was woken for.
        self.is_occupied.load(Ordering::Acquire)
    }

    #[inline(always)]
    fn update(&self, side: &mut Side) {
        side.has_partners = !side.partners.is_empty();
        // Release pairs with the Acquire in `is_occupied`.
        self.is_occupied.store(side.has_partners, Ordering::Release);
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

    /// Runs `action` on the side where parties of `direction` wait, under its lock.
    #[inline(always)]
    pub(super) fn visit<R>(&self, direction: Direction, action: impl FnOnce(&mut Side) -> R) -> R {
        match direction {
            Direction::Send => action(self.queue.visit_front().extra()),
            Direction::Recv => action(self.queue.visit_back().extra()),
        }
    }

    #[inline(always)]
    pub(super) fn enlist(&self, direction: Direction, waiter: Waiter) -> Enrolment {
        let sign = self.sign(direction);
        if waiter.is_starving() {
            // Relaxed: see `must_defer`.
            sign.deferrals.store(DEFERRALS, Ordering::Relaxed);
        }
        let listed = self.visit(
            direction,
            #[inline(always)]
            |side| {
                if self.looks_ready(direction) {
                    // Handed back, to be dropped outside the lock.
                    return Err(waiter);
                }
                let ticket = side.partners.enlist(waiter);
                sign.update(side);
                Ok(ticket)
            },
        );
        listed.map_or(Enrolment::Ready, Enrolment::Listed)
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
        Withdrawn::from_listed(self.visit(direction, |side| {
            let waiter = side.partners.withdraw(ticket);
            self.sign(direction).update(side);
            waiter
        }))
    }

    pub(super) fn wake_next(&self, direction: Direction) {
        let (sign, mut wakeups) = (self.sign(direction), Wakeups::default());
        if sign.is_occupied() {
            self.visit(direction, |side| {
                if self.looks_ready(direction) {
                    side.wake(1, sign, &mut wakeups);
                }
            });
        }
    }

    pub(super) fn waiting(&self, direction: Direction) -> usize {
        if !self.sign(direction).is_occupied() {
            return 0;
        }
        self.visit(direction, |side| side.partners.waiting())
    }
}
