//! Where two running threads meet on an unbuffered channel, within one cache line.
//!
//! A thread that finds no partner, and no waiter ahead of it, takes its side's seat and spins. The
//! channel's inline storage, which it has no other use for, holds first the value that a seated
//! receiver has been handed, and then the one that a seated sender offers.
//!
//! The slot is only a shortcut. A thread that meets nobody leaves it, and registers as any other.

use super::buffer::Buffer;
use super::{RawChannel, State, TryError};
use crate::queue::{Inline, Slot};
use crate::sync::{AtomicU64, Ordering, SpinBudget};
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::Turn;

const SENDER_SEATED: u64 = 1;
const RECEIVER_SEATED: u64 = 1 << 1;
/// The receiver's seat is still taken, by one that has yet to collect its value.
const RECEIVER_SERVED: u64 = 1 << 2;
/// The remaining bits count the offers that have been taken, and wrap around.
const ONE_TAKEN: u64 = 1 << 3;

/// Written only under the channel's lock. Seated threads spin on it.
#[derive(Default)]
pub(super) struct Seats(AtomicU64);

impl Seats {
    #[inline]
    fn get(&self) -> u64 {
        // Acquire pairs with the Release in `set`: a seated sender, which leaves without locking,
        // sees what its receiver did before they met.
        self.0.load(Ordering::Acquire)
    }

    #[inline]
    fn set(&self, seats: u64) {
        self.0.store(seats, Ordering::Release);
    }

    #[inline]
    pub(super) fn has_sender(&self) -> bool {
        self.get() & SENDER_SEATED != 0
    }
}

impl State {
    #[inline]
    fn slot(&mut self) -> &mut Inline {
        match &mut self.buffer {
            Buffer::Inline(inline) => inline,
            _ => unreachable!("an unbuffered channel never grows"),
        }
    }
}

impl RawChannel {
    /// Hands the value to a seated receiver.
    #[inline]
    pub(super) fn send_to_slot(
        &self,
        state: &mut State,
        value: &mut dyn Slot,
        turn: Turn,
    ) -> Result<(), TryError> {
        let seats = self.seats.get();
        if seats & RECEIVER_SEATED == 0 || !self.may_use_slot(Send, turn) {
            return Err(TryError::NotReady);
        }
        state.slot().push(value);
        self.counts.add_meeting();
        self.seats.set(seats ^ (RECEIVER_SEATED | RECEIVER_SERVED));
        Ok(())
    }

    /// Takes the offer of a seated sender.
    #[inline]
    pub(super) fn recv_from_slot(
        &self,
        state: &mut State,
        value: &mut dyn Slot,
        turn: Turn,
    ) -> bool {
        let seats = self.seats.get();
        let may_take = seats & SENDER_SEATED != 0 && self.may_use_slot(Recv, turn);
        if may_take {
            state.slot().pop_newest(value);
            self.counts.add_meeting();
            (self.seats).set((seats ^ SENDER_SEATED).wrapping_add(ONE_TAKEN));
        }
        may_take
    }

    #[inline]
    fn may_use_slot(&self, direction: Direction, turn: Turn) -> bool {
        let is_first = turn == Turn::Overtake || self.status.queued(direction) == 0;
        is_first && !self.status.is_closed()
    }

    /// Whether the slot is the best place to wait: the channel is open, and nobody has registered.
    #[inline]
    fn is_quiet(&self) -> bool {
        let is_awaited = |side| self.status.queued(side) > 0 || self.status.has_sleepers(side);
        !self.status.is_closed() && !is_awaited(Send) && !is_awaited(Recv)
    }

    /// Sends at the slot, for as long as `budget` lasts. False leaves the value where it was.
    #[inline(never)]
    pub(super) fn spin_send(&self, value: &mut dyn Slot, budget: &mut SpinBudget<'_>) -> bool {
        let mut state = self.state.lock();
        if !self.is_quiet() {
            return false;
        } else if self.send_to_slot(&mut state, value, Turn::InOrder).is_ok() {
            return true;
        }
        let seats = self.seats.get();
        if seats & SENDER_SEATED != 0 || state.slot().vacant() == 0 {
            return false;
        }
        state.slot().push(value);
        self.seats.set(seats | SENDER_SEATED);
        drop(state);

        let is_taken = || self.seats.get() / ONE_TAKEN != seats / ONE_TAKEN;
        if budget.wait_for(|| is_taken() || !self.is_quiet()) && is_taken() {
            return true;
        }
        let mut state = self.state.lock();
        if is_taken() {
            return true;
        }
        state.slot().pop_newest(value);
        self.seats.set(self.seats.get() ^ SENDER_SEATED);
        false
    }

    /// Receives at the slot, for as long as `budget` lasts.
    #[inline(never)]
    pub(super) fn spin_recv(&self, value: &mut dyn Slot, budget: &mut SpinBudget<'_>) -> bool {
        const TAKEN: u64 = RECEIVER_SEATED | RECEIVER_SERVED;
        let mut state = self.state.lock();
        if !self.is_quiet() || state.slot().slots() == 0 {
            return false;
        } else if self.recv_from_slot(&mut state, value, Turn::InOrder) {
            return true;
        } else if self.seats.get() & TAKEN != 0 {
            return false;
        }
        self.seats.set(self.seats.get() | RECEIVER_SEATED);
        drop(state);

        budget.wait_for(|| self.seats.get() & RECEIVER_SERVED != 0 || !self.is_quiet());
        let mut state = self.state.lock();
        let seats = self.seats.get();
        self.seats.set(seats & !TAKEN);
        (seats & RECEIVER_SERVED != 0)
            .then(|| state.slot().pop(value))
            .is_some()
    }
}
