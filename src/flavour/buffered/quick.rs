//! The fast path: a send or receive that takes no pause, allocation or wake-up.
//!
//! It is inlined into callers, so it must stay small. Opening an end is a step of its own so that
//! a large value is copied once, straight to where the caller wants it.

use std::hint::cold_path;

use super::{Buffered, Side};
use crate::flavour::{Detour, Gauge};
use crate::queue::{Back, Front};

/// The locked sending end, with room for a value.
pub(crate) type Inlet<'a, T> = Back<'a, T, Side>;

/// The locked receiving end, with a value. Its slot is given back when this is dropped.
pub(crate) struct Outlet<'a, T>(Front<'a, T, Side>);

impl<T> Buffered<T> {
    #[inline(always)]
    pub(crate) fn inlet(&self) -> Result<Inlet<'_, T>, Detour> {
        let mut back = self.queue.back();
        if !back.knows_of_room() {
            cold_path();
            if back.extra().pace.pause() > 0 || self.is_closed() {
                return Err(Detour::Slower);
            }
            let run = back.glance(self.limit());
            if run == 0 {
                return Err(Detour::NotReady);
            }
            back.extra().pace.learn_unpaused(run, self.long_run());
            if !back.knows_of_room() {
                return Err(Detour::Slower);
            }
        }
        if back.extra().has_partners {
            cold_path();
            return Err(Detour::Slower);
        }
        Ok(back)
    }

    #[inline(always)]
    pub(crate) fn outlet(&self) -> Result<Outlet<'_, T>, Detour> {
        let mut front = self.queue.front();
        if !front.knows_of_value() {
            cold_path();
            if front.extra().pace.pause() > 0 {
                return Err(Detour::Slower);
            }
            let run = front.glance();
            if run == 0 && !self.is_closed() {
                return Err(Detour::NotReady);
            }
            front.extra().pace.learn_unpaused(run, self.long_run());
            if !front.knows_of_value() {
                return Err(Detour::Slower);
            }
        }
        if front.extra().has_partners {
            cold_path();
            return Err(Detour::Slower);
        }
        Ok(Outlet(front))
    }
}

impl<T> Outlet<'_, T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn pop(&mut self) -> T {
        self.0.pop_unpublished()
    }
}

impl<T> Drop for Outlet<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.publish();
    }
}
