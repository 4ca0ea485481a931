//! The select algorithm, for the macros and for `Select` alike.
//!
//! 1. Attempt the arms in random order; the first that completes wins.
//! 2. If none does, open the claim and enlist every arm. From now on one partner may complete one
//!    unbuffered arm, and any channel may wake the select.
//! 3. Once awake, close the claim and withdraw every arm. Unless a partner won, go back to 1.
//! 4. Pass on the wake-ups that losing arms received.
//!
//! No arm is attempted while the claim is open, so exactly one completes.

use std::sync::Arc;

use crate::channel::Arm;
use crate::sync::{Patience, random};
use crate::wait::{ChannelId, Direction, Enlisted, Operation, Selector, Waiter, earlier};

/// The arms of one select, by index.
pub(super) trait Arms {
    /// The arms that take part, in any order.
    fn in_play(&self) -> &[usize];

    fn swap(&mut self, a: usize, b: usize);

    /// `None` for an index that has no channel.
    fn arm(&self, index: usize) -> Option<&dyn Arm>;

    fn arm_mut(&mut self, index: usize) -> Option<&mut dyn Arm>;

    /// Attempts the arm if it is live.
    fn attempt(&mut self, index: usize) -> bool;
}

pub(super) struct Choice<A> {
    pub(super) arms: A,
    /// Attempt the arms in the order given.
    biased: bool,
    /// Obtained for the first wait.
    pub(super) selector: Option<Arc<Selector>>,
    pub(super) winner: Option<usize>,
    /// The latest attempt found this many arms not ready: the first ones in play.
    pub(super) missed: usize,
    /// Whether an arm may hold a wake-up.
    has_waited: bool,
}

impl<A: Arms> Choice<A> {
    #[inline(always)]
    pub(super) fn new(arms: A, biased: bool) -> Self {
        Self {
            arms,
            biased,
            selector: None,
            winner: None,
            missed: 0,
            has_waited: false,
        }
    }

    pub(super) fn live_arms(&self) -> impl Iterator<Item = &dyn Arm> {
        let arms = self
            .arms
            .in_play()
            .iter()
            .filter_map(|&index| self.arms.arm(index));
        arms.filter(|arm| arm.is_live())
    }

    /// Two selects on an unbuffered channel would never meet if both spun without enlisting.
    pub(super) fn may_spin(&self) -> bool {
        !self.live_arms().any(Arm::is_rendezvous)
    }

    /// Makes ready for another call, even after one whose future was leaked while it waited.
    #[inline]
    pub(super) fn reset(&mut self) {
        if self.has_waited {
            self.withdraw();
            self.pass_on();
        }
        self.winner = None;
    }

    fn for_each_arm(&mut self, mut action: impl FnMut(usize, &mut dyn Arm)) {
        for place in 0..self.arms.in_play().len() {
            let index = self.arms.in_play()[place];
            if let Some(arm) = self.arms.arm_mut(index) {
                action(index, arm);
            }
        }
    }

    #[inline(always)]
    fn declare(&mut self, winner: usize) -> bool {
        self.winner = Some(winner);
        if self.has_waited {
            self.pass_on();
        }
        true
    }

    /// The sum of the arms' idle stamps, which changes if any of them does.
    fn idle_stamp(&self) -> Option<u64> {
        self.live_arms()
            .try_fold(0, |sum: u64, arm| Some(sum.wrapping_add(arm.idle_stamp()?)))
    }
}

impl<A: Arms> Operation for Choice<A> {
    /// Draws without replacement, so that every ready arm is as likely as any other to come first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attempt(&mut self) -> bool {
        let count = self.arms.in_play().len();
        for place in 0..count {
            if !self.biased && place + 1 < count {
                self.arms.swap(place, random(place..count));
            }
            let index = self.arms.in_play()[place];
            if self.arms.attempt(index) {
                self.missed = place;
                return self.declare(index);
            }
        }
        self.missed = count;
        false
    }

    fn looks_ready(&self) -> bool {
        self.live_arms().any(Operation::looks_ready)
    }

    /// Arms found idle one after another may never have been idle together. Two passes with equal
    /// stamps prove that they were, between the passes.
    fn confirm_idle(&mut self) -> bool {
        let first = self.idle_stamp();
        first.is_some() && (self.live_arms().nth(1).is_none() || first == self.idle_stamp())
    }

    fn spin(&mut self, patience: &mut Patience) -> bool {
        if self.may_spin() {
            self.spin_on_hint(patience)
        } else {
            self.attempt()
        }
    }

    fn enlist(&mut self, waiter: Waiter) -> Enlisted {
        self.has_waited = true;
        let selector = self.selector.get_or_insert_with(Selector::obtain).clone();
        let Some(waiter_for) = waiter.split(&selector) else {
            return Enlisted::Ready;
        };
        let mut enlisted = Enlisted::Waiting { until: None };
        self.for_each_arm(|index, arm| {
            if let Enlisted::Waiting { until: sooner } = enlisted
                && arm.is_live()
            {
                enlisted = match arm.enlist(waiter_for(index)) {
                    Enlisted::Ready => Enlisted::Ready,
                    Enlisted::Waiting { until } => Enlisted::Waiting {
                        until: earlier(sooner, until),
                    },
                };
            }
        });
        enlisted
    }

    fn withdraw(&mut self) -> bool {
        let claimed = self.selector.as_ref().and_then(|selector| selector.close());
        self.for_each_arm(|_, arm| _ = arm.withdraw());
        claimed.is_some_and(|winner| {
            // It may be a standing arm, which is not in play.
            self.arms.arm_mut(winner).map(Operation::withdraw);
            self.declare(winner)
        })
    }

    #[inline(never)]
    fn pass_on(&mut self) {
        self.has_waited = false;
        let winner = self.winner;
        self.for_each_arm(|index, arm| {
            if Some(index) != winner {
                arm.pass_on();
            }
        });
    }

    fn describe(&self, waits: &mut Vec<(ChannelId, Direction)>) {
        let arms = self
            .arms
            .in_play()
            .iter()
            .filter_map(|&index| self.arms.arm(index));
        arms.for_each(|arm| arm.describe(waits));
    }
}
