//! Serving waiters when their turn comes.
//!
//! [`RawChannel::serve_and_unlock`] brings any state up to date. The usual case has a shortcut: when
//! one value has moved in its turn, and every waiter is a plain task, exactly one more is due.

use std::mem;
use std::task::Waker;

use super::buffer::Buffer;
use super::register::packet_of;
use super::{Locked, RawChannel, State};
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{Kind, WaitKey, Waiters, wake};

/// What the waiters need next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    WakeObserver,
    Wake(Direction),
    /// Move this waiter's value for it.
    HandOff(Direction, WaitKey),
    /// A hand-off needs more storage.
    Grow,
}

impl RawChannel {
    /// The shortcut. It removes the caller if it has a `key`, and wakes the next partner if one is due.
    #[inline(always)]
    pub(super) fn unlock_and_wake_next(
        &self,
        mut state: Locked<'_>,
        key: &mut Option<WaitKey>,
        direction: Direction,
        is_partner_due: bool,
    ) {
        let waiters = &mut state.waiters;
        if waiters.is_empty() {
            return;
        }
        if let Some(key) = key.take() {
            waiters.remove_awake(direction, key);
            if waiters.has_excess() {
                return self.serve_and_unlock(state);
            }
            self.status.publish_queue(waiters, direction);
        }
        let partner = direction.opposite();
        if is_partner_due && waiters.asleep(partner) > 0 {
            let waker = self.wake_next(waiters, partner);
            self.status.publish_queue(waiters, partner);
            drop(state);
            wake(waker);
        }
    }

    /// The general case. It removes the caller if it has a `key`, which must have left no packet.
    #[inline(never)]
    pub(super) fn unregister_and_serve(&self, mut state: Locked<'_>, key: &mut Option<WaitKey>) {
        let Some(key) = key.take() else {
            return self.unlock(state);
        };
        let _remains = state.waiters.remove(key);
        self.serve_and_unlock(state);
    }

    /// Unlocks after a change that may concern the waiters.
    #[inline]
    pub(super) fn unlock(&self, state: Locked<'_>) {
        if !state.waiters.is_empty() {
            self.serve_and_unlock(state);
        }
    }

    /// Serves every waiter whose turn it is. It unlocks to wake each, so a crowd holds nobody up.
    #[inline(never)]
    pub(super) fn serve_and_unlock<'a>(&'a self, mut state: Locked<'a>) {
        let mut waker = None;
        loop {
            match self.next_step(&mut state) {
                Some(step) if waker.is_some() || step == Step::Grow => {
                    self.publish(&state);
                    match step {
                        Step::Grow => self.grow(state),
                        _ => drop(state),
                    }
                    wake(waker.take());
                    state = self.lock();
                }
                Some(step) => waker = self.take_step(step, &mut state),
                // A receive that came before the consumer was stopped may have freed a slot.
                None if self.publish(&state) => {}
                None => break,
            }
        }
        let excess = (state.waiters.take_excess()).map(|it| (it, mem::take(&mut state.packets)));
        drop(state);
        wake(waker);
        drop(excess);
    }

    #[inline]
    fn next_step(&self, state: &mut State) -> Option<Step> {
        if state.waiters.is_empty() {
            return None;
        }
        let (values, slots) = self.available(state);
        let waiters = &mut state.waiters;
        let (receiver, sender) = (
            waiters.next_due(Recv, values),
            waiters.next_due(Send, slots),
        );
        if slots > 0 {
            waiters.announce(Send);
        }
        // A thread whose value moves without it holds no slot while it waits for a core.
        let may_hand_off = |key| waiters.kind(key) == Kind::HandOff && self.status.can_hand_off();
        Some(match (receiver, sender) {
            _ if waiters.has_news() => Step::WakeObserver,
            // An observer that came first must have a chance at the value.
            (Some(key), _) if may_hand_off(key) && !waiters.has_observers(Recv) => {
                Step::HandOff(Recv, key)
            }
            (Some(_), _) => Step::Wake(Recv),
            (_, Some(key)) if !may_hand_off(key) => Step::Wake(Send),
            (_, Some(key)) => match self.has_storage(state) {
                true => Step::HandOff(Send, key),
                false => Step::Grow,
            },
            (None, None) => return None,
        })
    }

    #[inline]
    fn take_step(&self, step: Step, state: &mut State) -> Option<Waker> {
        match step {
            Step::WakeObserver => {
                self.status.spins[Recv as usize].note_wake_up();
                state.waiters.wake_observer()
            }
            Step::Wake(direction) => {
                if direction == Send {
                    state.waiters.set_weight_aside();
                }
                self.wake_next(&mut state.waiters, direction)
            }
            Step::HandOff(Recv, receiver) => self.hand_value_to(receiver, state),
            Step::HandOff(Send, sender) => self.take_value_of(sender, state),
            Step::Grow => None,
        }
    }

    #[inline(always)]
    fn wake_next(&self, waiters: &mut Waiters, direction: Direction) -> Option<Waker> {
        let waker = waiters.wake_next(direction)?;
        self.status.spins[direction as usize].note_wake_up();
        Some(waker)
    }

    /// How many receivers, and how many senders, could go on now.
    #[inline]
    pub(super) fn available(&self, state: &mut State) -> (usize, usize) {
        if self.status.is_closed() {
            (usize::MAX, usize::MAX)
        } else if self.status.is_rendezvous() {
            (state.waiters.queued(Send), 0)
        } else {
            let len = state.buffer.len();
            let capacity = self.status.unreserved();
            match self.weights() {
                None => (len, capacity.saturating_sub(len)),
                Some(weights) => (len, weights.senders_that_fit(&mut state.waiters, capacity)),
            }
        }
    }

    #[inline(never)]
    fn hand_value_to(&self, receiver: WaitKey, state: &mut State) -> Option<Waker> {
        let set_aside = state.waiters.awake(Recv);
        let packet = &mut packet_of(&mut state.packets, receiver);
        let share = |len: usize| len.saturating_sub(set_aside);
        state
            .buffer
            .pop(packet, &self.counts, share)
            .then_some(())?;
        self.pop_weights(1);
        state.waiters.complete(receiver)
    }

    #[inline(never)]
    fn take_value_of(&self, sender: WaitKey, state: &mut State) -> Option<Waker> {
        let packet = &mut packet_of(&mut state.packets, sender);
        state.waiters.announce(Recv);
        self.store(&mut state.buffer, packet, state.waiters.weight(sender));
        state.waiters.complete(sender)
    }

    /// Shows the waiters to those who do not take the lock.
    ///
    /// When the first sender goes to sleep, this also stops the consumer, and returns true. The
    /// consumer's lock orders the two: a receive has either freed its slot by now, or will see the
    /// sender and take the channel's lock.
    #[inline]
    pub(super) fn publish(&self, state: &State) -> bool {
        let was_stopped = self.status.has_sleepers(Send);
        self.status.publish(&state.waiters);
        match &state.buffer {
            Buffer::Queue(producer) if !was_stopped && state.waiters.has_sleepers(Send) => {
                producer.queue().consumer().allow_none();
                true
            }
            _ => false,
        }
    }
}
