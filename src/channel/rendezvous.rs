//! Unbuffered channels, where a value passes only when a sender and a receiver meet.
//!
//! 1. A waiting sender leaves its value on offer. The offers are what a buffered channel's values
//!    are: each is set aside for a waiting receiver, which is woken to take it.
//! 2. A waiting thread may be handed a value instead, because it is certain to return it. A waiting
//!    task may be dropped, so it is not.
//! 3. A select takes part only through its claim, so at most one of its arms is completed.
//!
//! Threads that are still spinning meet sooner, at the [`slot`](super::slot).

use super::register::packet_of;
use super::{Locked, RawChannel, TryError};
use crate::queue::Slot;
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{ArmRef, Turn, Wait, WaitKey, wake};

impl RawChannel {
    /// Whether a thread's call should go straight to the slot, which is an attempt in itself.
    #[inline(always)]
    pub(super) fn starts_at_slot(&self, direction: Direction, wait: &Wait) -> bool {
        self.status.is_rendezvous()
            && wait.may_block()
            && (direction == Send || self.status.queued(Recv) == 0)
    }

    /// Hands the value to a waiting thread.
    #[inline(never)]
    pub(super) fn send_to_receiver(
        &self,
        mut state: Locked<'_>,
        value: &mut dyn Slot,
        turn: Turn,
    ) -> Result<(), TryError> {
        let waiters = &state.waiters;
        let claim = |&receiver: &WaitKey| waiters.arm(receiver).is_none_or(ArmRef::claim_thread);
        let Some(receiver) = waiters.receiving_threads(turn).find(claim) else {
            return self.send_to_slot(&mut state, value, turn);
        };
        packet_of(&mut state.packets, receiver).put(value);
        let waker = state.waiters.complete(receiver);
        self.counts.add_meeting();
        // An idle arm of a `Select` joins the line only once it hears of traffic.
        state.waiters.announce(Recv);
        self.serve_and_unlock(state);
        wake(waker);
        Ok(())
    }

    /// Takes the first offer that still stands.
    #[inline(never)]
    pub(super) fn recv_from_sender(
        &self,
        mut state: Locked<'_>,
        value: &mut dyn Slot,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let mut has_received = key.is_none() && self.recv_from_slot(&mut state, value, turn);
        let mut waker = None;
        while !has_received && !self.status.is_closed() {
            let offers = state.waiters.count_offers(*key);
            if state.waiters.share(Recv, *key, turn, offers) == 0 {
                break;
            }
            if let Some(sender) = state.waiters.claim_offer(*key) {
                has_received = packet_of(&mut state.packets, sender).take(value);
                waker = state.waiters.complete(sender);
                self.status.spins[Send as usize].note_wake_up();
                self.counts.add_meeting();
            }
        }
        let outcome = self.finish_recv(state, key, has_received);
        wake(waker);
        outcome
    }
}
