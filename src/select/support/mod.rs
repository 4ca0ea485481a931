//! What the select macros expand to. Not for direct use: any of it may change in any release.
//!
//! A macro turns its arms into a list `(first, (second, ()))`, in one expression, so that operands
//! are evaluated in order and temporaries live as long as the select. The result says how far down
//! the list the winner was, and borrows nothing.
#![allow(missing_docs, missing_debug_implementations, private_interfaces)]

mod case;

use std::convert::Infallible;
use std::future::poll_fn;
use std::task::Poll;

pub use self::case::{Case, DefaultCase, SendOperand, Slot};
use super::choice::{Arms, Choice};
use crate::channel::Arm;
use crate::wait::{Kind, Polled, Turn, Wait, block_on};

pub enum Picked<First, Later> {
    First(First),
    Later(Later),
}

/// A list of cases, each found by its index.
pub trait Cases {
    type Output;

    fn arm(&self, index: usize) -> Option<&dyn Arm>;
    fn arm_mut(&mut self, index: usize) -> Option<&mut dyn Arm>;
    fn try_arm(&mut self, index: usize, turn: Turn) -> bool;
    fn finish(&mut self, index: usize) -> Self::Output;
    /// The index of `default`, and how long to wait before taking it.
    fn default(&self) -> Option<(usize, Wait)>;
}

impl Cases for () {
    type Output = Infallible;

    fn arm(&self, _: usize) -> Option<&dyn Arm> {
        None
    }

    fn arm_mut(&mut self, _: usize) -> Option<&mut dyn Arm> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_arm(&mut self, _: usize, _: Turn) -> bool {
        false
    }

    fn finish(&mut self, _: usize) -> Infallible {
        unreachable!("the winner is one of the cases")
    }

    #[inline(always)]
    fn default(&self) -> Option<(usize, Wait)> {
        None
    }
}

impl<First: Case, Later: Cases> Cases for (First, Later) {
    type Output = Picked<First::Output, Later::Output>;

    #[inline(always)]
    fn arm(&self, index: usize) -> Option<&dyn Arm> {
        if index == 0 {
            self.0.arm()
        } else {
            self.1.arm(index - 1)
        }
    }

    #[inline(always)]
    fn arm_mut(&mut self, index: usize) -> Option<&mut dyn Arm> {
        if index == 0 {
            self.0.arm_mut()
        } else {
            self.1.arm_mut(index - 1)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_arm(&mut self, index: usize, turn: Turn) -> bool {
        if index == 0 {
            self.0.try_arm(turn)
        } else {
            self.1.try_arm(index - 1, turn)
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self, index: usize) -> Self::Output {
        if index == 0 {
            Picked::First(self.0.finish())
        } else {
            Picked::Later(self.1.finish(index - 1))
        }
    }

    #[inline(always)]
    fn default(&self) -> Option<(usize, Wait)> {
        match self.0.wait() {
            Some(wait) => Some((0, wait)),
            None => self.1.default().map(|(index, wait)| (index + 1, wait)),
        }
    }
}

/// The cases as written in a macro.
struct Written<L, const N: usize> {
    cases: L,
    order: [usize; N],
}

impl<L: Cases, const N: usize> Arms for Written<L, N> {
    #[inline(always)]
    fn in_play(&self) -> &[usize] {
        &self.order
    }

    #[inline(always)]
    fn swap(&mut self, a: usize, b: usize) {
        self.order.swap(a, b);
    }

    fn arm(&self, index: usize) -> Option<&dyn Arm> {
        self.cases.arm(index)
    }

    fn arm_mut(&mut self, index: usize) -> Option<&mut dyn Arm> {
        self.cases.arm_mut(index)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_arm(&mut self, index: usize, turn: Turn) -> bool {
        self.cases.try_arm(index, turn)
    }
}

impl<L: Cases, const N: usize> Choice<Written<L, N>> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(cases: L, biased: bool) -> Self {
        let order = std::array::from_fn(|index| index);
        Self::new(Written { cases, order }, biased)
    }

    #[inline(always)]
    fn default_wait(&self) -> Wait {
        (self.arms.cases.default()).map_or(Wait::Forever, |(_, wait)| wait)
    }

    /// For a select whose first attempt has failed.
    #[track_caller]
    fn assert_can_end(&self) {
        assert!(
            self.arms.cases.default().is_some() || self.live_arms().next().is_some(),
            "this select would wait for ever: it has no live arm (every send arm is `None`) and no `default`"
        );
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self) -> L::Output {
        if let Some(selector) = self.selector.take() {
            selector.recycle();
        }
        let default = || self.arms.cases.default().map_or(N, |(index, _)| index);
        let index = self.winner.unwrap_or_else(default);
        self.arms.cases.finish(index)
    }
}

/// `N` is the number of cases.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub fn run<L: Cases, const N: usize>(cases: L, biased: bool) -> L::Output {
    let mut choice = Choice::<Written<L, N>>::of(cases, biased);
    let wait = choice.default_wait();
    if !choice.try_arms(wait.turn()) {
        choice.assert_can_end();
        block_on(&mut choice, wait);
    }
    choice.finish()
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn run_async<L: Cases, const N: usize>(
    cases: L,
    biased: bool,
) -> impl Future<Output = L::Output> {
    let choice = Choice::<Written<L, N>>::of(cases, biased);
    let mut wait = choice.default_wait();
    let mut polled = Polled::new(choice, Kind::Notify);
    poll_fn(move |cx| {
        if polled.poll_within(cx, &mut wait).is_ready() {
            return Poll::Ready(polled.operation.finish());
        }
        // Unless it has registered, it is only yielding.
        if polled.operation.is_registered {
            polled.operation.assert_can_end();
        }
        Poll::Pending
    })
}
