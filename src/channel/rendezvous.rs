//! Unbuffered channels, where a value passes only when a sender and a receiver meet.
//!
//! 1. A waiting sender leaves its value on offer. The offers are what a buffered channel's values
//!    are: each is set aside for a waiting receiver, which is woken to take it.
//! 2. A waiting thread may be handed a value instead, because it is certain to return it. A waiting
//!    task may be dropped, so it is not.
//! 3. A select takes part only through its claim, so at most one of its arms is completed.

use super::{Channel, Locked, Packet, TryError};
use crate::wait::Direction::Recv;
use crate::wait::{ArmRef, Turn, WaitKey, wake};

impl<T> Channel<T> {
    /// Hands the value to a waiting thread. A sender that has registered has left it on offer.
    pub(super) fn send_to_receiver(
        &self,
        mut state: Locked<'_, T>,
        value: &mut Option<T>,
        key: Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        let waiters = &state.waiters;
        let claim = |&receiver: &WaitKey| waiters.arm(receiver).is_none_or(ArmRef::claim_thread);
        let receiver = match key {
            None => waiters.receiving_threads(turn).find(claim),
            Some(_) => None,
        };
        let Some(receiver) = receiver else {
            self.unlock(state);
            return Err(TryError::NotReady);
        };
        state.packets[receiver.index()] = value.take().map(Packet::Value);
        let waker = state.waiters.complete(receiver);
        self.count_meeting();
        self.unlock(state);
        waker.into_iter().for_each(wake);
        Ok(())
    }

    /// Takes the first offer that still stands.
    pub(super) fn recv_from_sender(
        &self,
        mut state: Locked<'_, T>,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<T, TryError> {
        let (mut value, mut waker) = (None, None);
        while value.is_none() && !self.status.is_closed() {
            let offers = state.waiters.count_offers(*key);
            if state.waiters.share(Recv, *key, turn, offers) == 0 {
                break;
            }
            if let Some(sender) = state.waiters.claim_offer(*key) {
                value = Packet::take(&mut state.packets[sender.index()]);
                waker = state.waiters.complete(sender);
                self.count_meeting();
            }
        }
        let outcome = self.finish_recv(state, key, value);
        waker.into_iter().for_each(wake);
        outcome
    }

    #[inline]
    fn count_meeting(&self) {
        self.counts.pushed.add(1);
        self.counts.popped.add(1);
    }
}
