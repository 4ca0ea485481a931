//! The select algorithm, for the macros and for `Select` alike.
//!
//! 1. Try the arms in random order; the first that completes wins.
//! 2. If none does, register every arm. Any channel may now wake the select, and one partner may
//!    claim it and complete one unbuffered arm.
//! 3. Once awake, close the claim. Unless a partner won it, go back to 1. The arms stay registered
//!    meanwhile, and so keep their places.
//! 4. Cancel the arms that lost, which passes on any turn that they were given.
//!
//! No arm is tried while the claim is open, so exactly one completes.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::channel::Arm;
use crate::sync::random;
use crate::wait::{
    ArmRef, Description, Direction, Kind, Operation, Selector, Turn, Waiter, earlier,
};

/// The arms of one select, by index.
pub(super) trait Arms {
    /// The arms that take part, in any order.
    fn in_play(&self) -> &[usize];

    fn swap(&mut self, a: usize, b: usize);

    /// `None` for an index that has no channel.
    fn arm(&self, index: usize) -> Option<&dyn Arm>;

    fn arm_mut(&mut self, index: usize) -> Option<&mut dyn Arm>;

    /// Tries the arm if it is live.
    fn try_arm(&mut self, index: usize, turn: Turn) -> bool;
}

pub(super) struct Choice<A> {
    pub(super) arms: A,
    /// Try the arms in the order given.
    biased: bool,
    /// Only unbuffered and persistent arms need one.
    pub(super) selector: Option<Arc<Selector>>,
    pub(super) winner: Option<usize>,
    /// The latest attempt found this many arms not ready: the first ones in play.
    pub(super) missed: usize,
    pub(super) is_registered: bool,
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
            is_registered: false,
        }
    }

    pub(super) fn live_arms(&self) -> impl Iterator<Item = &dyn Arm> {
        let arms = self.arms.in_play().iter();
        (arms.filter_map(|&index| self.arms.arm(index))).filter(|arm| arm.is_live())
    }

    /// Closes the claim. If a partner has won it, the select is complete.
    #[inline]
    pub(super) fn is_claimed(&mut self) -> bool {
        let selector = self.selector.as_ref().filter(|_| self.is_registered);
        let Some(winner) = selector.and_then(|selector| selector.close()) else {
            return false;
        };
        // This collects its result. It may be a persistent arm, which is not in play.
        self.arms.arm_mut(winner).map(Operation::cancel);
        self.declare(winner)
    }

    /// Draws without replacement, so that every ready arm is as likely as any other to come first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn try_arms(&mut self, turn: Turn) -> bool {
        let count = self.arms.in_play().len();
        for place in 0..count {
            if !self.biased && place + 1 < count {
                self.arms.swap(place, random(place..count));
            }
            let index = self.arms.in_play()[place];
            if self.arms.try_arm(index, turn) {
                self.missed = place;
                return self.declare(index);
            }
        }
        self.missed = count;
        false
    }

    #[inline(always)]
    fn declare(&mut self, winner: usize) -> bool {
        self.winner = Some(winner);
        if self.is_registered {
            self.cancel_arms();
        }
        true
    }

    #[inline(never)]
    fn cancel_arms(&mut self) {
        self.is_registered = false;
        for_each_arm(&mut self.arms, |_, arm| _ = arm.cancel());
    }

    /// The sum of the arms' versions, which changes if any of them does.
    fn version(&self) -> Option<u64> {
        (self.live_arms()).try_fold(0, |sum: u64, arm| Some(sum.wrapping_add(arm.version()?)))
    }
}

fn for_each_arm(arms: &mut impl Arms, mut action: impl FnMut(usize, &mut dyn Arm)) {
    for place in 0..arms.in_play().len() {
        let index = arms.in_play()[place];
        if let Some(arm) = arms.arm_mut(index) {
            action(index, arm);
        }
    }
}

impl<A: Arms> Operation for Choice<A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_complete(&mut self, turn: Turn) -> bool {
        self.is_claimed() || self.try_arms(turn)
    }

    fn looks_ready(&self) -> bool {
        self.live_arms().any(Operation::looks_ready)
    }

    /// Arms found idle one after another may never have been idle together. Two passes with equal
    /// versions prove that they were, between the passes.
    fn is_idle(&self) -> bool {
        let first = self.version();
        first.is_some() && (self.live_arms().nth(1).is_none() || first == self.version())
    }

    fn is_rendezvous(&self) -> bool {
        self.live_arms().any(Operation::is_rendezvous)
    }

    fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant> {
        self.is_registered = true;
        if self.selector.is_none() && self.is_rendezvous() {
            self.selector = Some(Selector::obtain());
        }
        let selector = self.selector.as_ref();
        selector.inspect(|selector| selector.open(waker, kind == Kind::HandOff));

        // Sends go first, so that a receive knows whether its own select offers on its channel.
        let (mut next_try, mut offered_on) = (None, SmallVec::<[usize; 4]>::new());
        for direction in [Direction::Send, Direction::Recv] {
            offered_on.sort_unstable();
            for_each_arm(&mut self.arms, |index, arm| {
                if arm.direction() != direction || !arm.is_live() {
                    return;
                }
                let selector = selector.filter(|_| arm.is_rendezvous()).cloned();
                let claim = selector.map(|selector| ArmRef { selector, index });
                let mut waiter = Waiter {
                    waker,
                    kind: Kind::Notify,
                    arm: claim.as_ref(),
                };
                if claim.is_some() {
                    let channel = arm.status().id().0;
                    match direction {
                        Direction::Send => offered_on.push(channel),
                        // In the queue, it would have its own offer set aside for it.
                        _ if offered_on.binary_search(&channel).is_ok() => {
                            waiter.kind = Kind::Observer;
                        }
                        Direction::Recv => waiter.kind = kind,
                    }
                }
                next_try = earlier(next_try, arm.register_waiter(waiter));
            });
        }
        next_try
    }

    fn cancel(&mut self) -> bool {
        let is_claimed = self.is_claimed();
        if self.is_registered {
            self.cancel_arms();
        }
        is_claimed
    }

    fn note_spin(&self, duration: Duration) {
        self.live_arms().for_each(|arm| arm.note_spin(duration));
    }

    fn describe(&self, description: &mut Description) {
        self.live_arms().for_each(|arm| arm.describe(description));
    }
}
