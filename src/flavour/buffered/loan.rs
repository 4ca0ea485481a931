//! Lets a sender that spins on a small, full buffer borrow one slot beyond the capacity.
//!
//! Its value then travels with the others instead of after them, so at capacity 1 two values pass
//! for each exchange between the cores, or each context switch. Nobody can tell:
//!
//! 1. The value is last in the queue. It counts as sent from the instant that a receive brings it
//!    within the capacity, and only then does its sender return. No receiver can reach it before.
//! 2. Until then, whoever counts values leaves it out, and whoever closes, resizes or evicts first
//!    *recalls* it, under both locks. A sender whose patience ends takes it back the same way.

use super::{Buffered, Side};
use crate::flavour::{Gauge, Miss};
use crate::queue::{Back, Front};
use crate::sync::{Ordering, Patience};

/// From here on, one more value for each exchange is not worth a larger ring.
const LARGE_CAPACITY: usize = 32;

/// A value that was taken out of the queue again, until its sender comes for it.
pub(super) struct Recalled<T> {
    /// How many values were pushed before it.
    index: u64,
    value: T,
}

impl<T> Recalled<T> {
    /// Out of line, so that closing needs no stack for a large `T`.
    #[inline(never)]
    fn take(index: u64, back: &mut Back<'_, T, Side>, front: &mut Front<'_, T, Side>) -> Box<Self> {
        let value = back.unpush(front);
        Box::new(Self { index, value })
    }
}

impl<T> Buffered<T> {
    /// Sends through a loan, if one is to be had. `NotReady` leaves the value where it was.
    #[inline]
    pub(super) fn borrow_room(
        &self,
        value: &mut Option<T>,
        patience: &mut Patience,
    ) -> Result<(), Miss> {
        if self.limit() >= LARGE_CAPACITY {
            return Err(Miss::NotReady);
        }
        let mut back = self.queue.back();
        let capacity = self.limit();
        if self.is_closed() || self.has_recalled() || back.refresh(capacity.saturating_add(1)) == 0
        {
            return Err(Miss::NotReady);
        }
        let index = back.pushed();
        back.push(value.take().ok_or(Miss::NotReady)?);
        back.forget_room();
        self.pushed(back, 1);

        let is_within_capacity = || self.queue.popped().saturating_add(capacity as u64) > index;
        // In this order: if a receive that follows a recall is seen, so is the recall.
        let is_sent = || is_within_capacity() && !self.has_recalled();
        if patience.wait_for(|| is_within_capacity() || self.has_recalled()) && is_sent() {
            return Ok(());
        }
        self.end_loan(index, value)
    }

    #[inline(never)]
    fn end_loan(&self, index: u64, value: &mut Option<T>) -> Result<(), Miss> {
        let (mut back, mut front) = self.queue.both();
        if back.pushed() == index + 1 && self.sent(self.queue.popped()) == index {
            *value = Some(back.unpush(&mut front));
            return Err(Miss::NotReady);
        }
        let Some(recalled) = self
            .ledger
            .lock()
            .recalled
            .take_if(|recalled| recalled.index == index)
        else {
            return Ok(());
        };
        // Relaxed: both locks are held.
        self.has_recalled.store(false, Ordering::Relaxed);
        *value = Some(recalled.value);
        Err(Miss::NotReady)
    }

    /// Takes a value that is on loan, if there is one, out of the queue.
    #[inline]
    pub(super) fn recall(&self, back: &mut Back<'_, T, Side>, front: &mut Front<'_, T, Side>) {
        let index = self.sent(self.queue.popped());
        if index < back.pushed() {
            let recalled = Recalled::take(index, back, front);
            self.ledger.lock().recalled = Some(recalled);
            // Relaxed: the front lock and the head's Release publish it with any later receive.
            self.has_recalled.store(true, Ordering::Relaxed);
        }
    }

    /// How many values count as sent, given how many have left the queue.
    #[inline]
    pub(super) fn sent(&self, popped: u64) -> u64 {
        // Acquire pairs with the Release in `set_capacity`: a shrink comes with its overflow.
        let capacity = self.capacity.load(Ordering::Acquire);
        let overflow_end = self.overflow_end.load(Ordering::Relaxed);
        let most = popped.saturating_add(capacity as u64).max(overflow_end);
        self.queue.pushed().min(most)
    }

    /// Records that the values now queued were all sent, even if they exceed the capacity.
    pub(super) fn note_overflow(&self, back: &Back<'_, T, Side>, _front: &Front<'_, T, Side>) {
        // Relaxed: both locks are held.
        self.overflow_end.store(back.pushed(), Ordering::Relaxed);
    }

    /// While it holds, no loan is made.
    #[inline]
    fn has_recalled(&self) -> bool {
        // Relaxed: exact under either lock, and otherwise see `recall`.
        self.has_recalled.load(Ordering::Relaxed)
    }
}
