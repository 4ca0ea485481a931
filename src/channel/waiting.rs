//! Registering waiters, and serving them when their turn comes.

use std::time::Instant;
use std::{iter, mem};

use super::buffer::Buffer;
use super::{Channel, Flavour, Locked, Packet, State};
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{Kind, WaitKey, Waiter, Wakeups, wake};

/// What is left to do after serving waiters under the lock.
#[derive(PartialEq, Eq)]
enum Served {
    All,
    /// A batch of wakers is full.
    Some,
    /// A sender's value needs more storage.
    NeedsStorage,
}

impl<T> Channel<T> {
    /// Serves the waiters whose turn it is, unlocks, and wakes them.
    #[inline]
    pub(super) fn unlock(&self, state: Locked<'_, T>) {
        if state.has_published_waiters {
            self.serve_and_unlock(state);
        }
    }

    #[inline(never)]
    fn serve_and_unlock<'a>(&'a self, mut state: Locked<'a, T>) {
        let mut wakeups = Wakeups::default();
        loop {
            let served = self.serve(&mut state, &mut wakeups);
            self.status.publish(&state.waiters);
            state.has_published_waiters = !state.waiters.is_empty();
            state.is_consumer_stopped &= state.waiters.has_sleepers(Send);
            let excess =
                (state.waiters.take_excess()).map(|it| (it, mem::take(&mut state.packets)));
            if served == Served::NeedsStorage {
                self.grow(state);
            } else {
                drop(state);
            }
            wakeups.wake_all();
            drop(excess);
            if served == Served::All {
                return;
            }
            state = self.lock();
        }
    }

    #[inline]
    fn serve(&self, state: &mut State<T>, wakeups: &mut Wakeups) -> Served {
        while !state.waiters.is_empty() {
            if wakeups.is_full() {
                return Served::Some;
            }
            let (values, slots) = self.available(state);
            let waiters = &mut state.waiters;
            if slots > 0 {
                waiters.announce(Send);
            }
            if let Some(observer) = waiters.wake_observer() {
                wakeups.push(Some(observer));
            } else if let Some(receiver) = waiters.next_due(Recv, values) {
                // An observer that came first must have a chance at the value.
                if self.may_hand_off(state, receiver) && !state.waiters.has_observers(Recv) {
                    self.hand_value_to(receiver, state, wakeups);
                } else {
                    wakeups.push(state.waiters.wake_next(Recv));
                }
            } else if let Some(sender) = waiters.next_due(Send, slots) {
                if !self.may_hand_off(state, sender) {
                    wakeups.push(state.waiters.wake_next(Send));
                } else if state.buffer.vacant() == 0 {
                    return Served::NeedsStorage;
                } else {
                    self.take_value_of(sender, state, wakeups);
                }
            } else if state.waiters.has_sleepers(Send) && !state.is_consumer_stopped {
                self.stop_consumer(state);
            } else {
                break;
            }
        }
        Served::All
    }

    /// How many receivers, and how many senders, could go on now.
    #[inline]
    fn available(&self, state: &mut State<T>) -> (usize, usize) {
        if self.status.is_closed() {
            (usize::MAX, usize::MAX)
        } else if self.status.is_rendezvous() {
            (state.waiters.queued(Send), 0)
        } else {
            let len = state.buffer.len();
            (len, self.status.capacity().saturating_sub(len))
        }
    }

    /// Whether the waiter's value can move to or from the buffer without it. A sleeping thread then
    /// holds no slot while it waits for a core.
    #[inline]
    fn may_hand_off(&self, state: &State<T>, key: WaitKey) -> bool {
        state.waiters.kind(key) == Kind::HandOff
            && matches!(self.status.flavour, Flavour::Bounded | Flavour::Unbounded)
            && !self.status.is_closed()
    }

    /// This and the next are out of line, so that closing needs no stack for a large `T`.
    #[inline(never)]
    fn hand_value_to(&self, receiver: WaitKey, state: &mut State<T>, wakeups: &mut Wakeups) {
        let set_aside = state.waiters.queued(Recv) - state.waiters.asleep(Recv);
        let share = |len: usize| len.saturating_sub(set_aside);
        if let Some(value) = state.buffer.pop(&self.counts, share) {
            state.packets[receiver.index()] = Some(Packet::Value(value));
            wakeups.push(state.waiters.complete(receiver));
        }
    }

    #[inline(never)]
    fn take_value_of(&self, sender: WaitKey, state: &mut State<T>, wakeups: &mut Wakeups) {
        state.waiters.announce(Recv);
        if let Some(value) = Packet::take(&mut state.packets[sender.index()]) {
            state.buffer.push(value, &self.counts);
        }
        wakeups.push(state.waiters.complete(sender));
    }

    /// Makes every later receive take the channel's lock, and so find the sleeping senders. The
    /// consumer's lock orders the two: a receive either has already freed its slot, or sees them.
    fn stop_consumer(&self, state: &mut State<T>) {
        state.is_consumer_stopped = true;
        if let Buffer::Queue(producer) = &state.buffer {
            self.status.publish(&state.waiters);
            producer.queue().consumer().allow_none();
        }
    }

    /// Adds a waiter, with the value that it offers, or gives one that has a `key` its new waker.
    /// It is woken at once if it need not wait. For a timer, returns when to try again.
    pub(super) fn register(
        &self,
        direction: Direction,
        key: &mut Option<WaitKey>,
        waiter: Waiter,
        offer: Option<Packet<T>>,
    ) -> Option<Instant> {
        let needs_packet = offer.is_some()
            || waiter.kind == Kind::HandOff && !self.status.is_timer()
            || waiter.arm.is_some() && self.status.is_rendezvous();
        let mut state = self.lock_with_room(key.is_none(), needs_packet);
        let (own, has_joined, mut spare) = match *key {
            Some(own) => {
                let mut spare = (Some(waiter.waker), waiter.arm);
                (own, state.waiters.renew(own, &mut spare.0), spare)
            }
            None => {
                let own = state.waiters.insert(direction, waiter);
                (own, true, (None, None))
            }
        };
        *key = Some(own);
        if offer.is_some() {
            state.packets[own.index()] = offer;
        }
        if has_joined {
            self.note_arrival(&mut state, direction, own);
        }
        let must_run = spare.0.take_if(|_| !state.waiters.is_asleep(own));
        let next_try = match &state.buffer {
            Buffer::Timer(timer) => timer.next_try(),
            _ => None,
        };
        self.serve_and_unlock(state);
        must_run.into_iter().for_each(wake);
        next_try
    }

    /// Registers a waiter for the close alone.
    pub(super) fn register_for_close(&self, key: &mut Option<WaitKey>, waiter: Waiter) {
        let mut waker = None;
        let mut state = self.lock_with_room(key.is_none(), false);
        match *key {
            None => *key = Some(state.waiters.insert(Recv, waiter)),
            Some(own) => _ = state.waiters.renew(own, waker.insert(Some(waiter.waker))),
        }
        if self.status.is_closed() {
            state.waiters.announce_close();
        }
        self.serve_and_unlock(state);
    }

    /// Tells the observers of what a new waiter offers, and a new observer of what it has missed.
    #[inline]
    fn note_arrival(&self, state: &mut State<T>, direction: Direction, own: WaitKey) {
        if self.status.is_rendezvous() {
            self.status.changes.add(1);
        }
        let kind = state.waiters.kind(own);
        let has_news = match direction {
            // `serve` tells a sender's observer if there is room.
            Send => self.status.is_rendezvous(),
            Recv if matches!(kind, Kind::Notify | Kind::HandOff) => false,
            Recv => {
                let values = match self.available(state) {
                    (usize::MAX, _) => usize::MAX,
                    _ if self.status.is_rendezvous() => state.waiters.count_offers(Some(own)),
                    (values, _) => values,
                };
                // A persistent arm counts as idle only if not even a `try_` call would succeed.
                values > state.waiters.queued(Recv)
                    || values > 0
                        && (kind == Kind::Persistent || state.waiters.came_first(own, Recv))
            }
        };
        if has_news {
            state.waiters.announce(Recv);
        }
    }

    /// Removes a waiter, if `key` names one, and unlocks. Its value, or the one that it was handed,
    /// goes to `value`.
    #[inline]
    pub(super) fn unregister(
        &self,
        mut state: Locked<'_, T>,
        key: &mut Option<WaitKey>,
        value: &mut Option<T>,
    ) {
        let Some(key) = key.take() else {
            return self.unlock(state);
        };
        let packet = state.packets.get_mut(key.index()).and_then(Option::take);
        let _entry = state.waiters.cancel(key);
        self.unlock(state);
        if let Some(returned) = packet.and_then(Packet::into_value) {
            *value = Some(returned);
        }
        self.free_spent_rings();
    }

    /// Stops waiting; see `unregister`. True if a partner has completed the call.
    #[inline(never)]
    pub(super) fn cancel(&self, key: WaitKey, value: &mut Option<T>) -> bool {
        let state = self.lock();
        let is_done = state.waiters.is_done(key);
        self.unregister(state, &mut Some(key), value);
        is_done
    }

    /// Locks, with storage for one more waiter if `is_new`, and for its packet if it needs one.
    #[inline]
    fn lock_with_room(&self, is_new: bool, needs_packet: bool) -> Locked<'_, T> {
        loop {
            let state = self.lock();
            if is_new && state.waiters.is_full() {
                self.grow_waiters(state);
            } else if needs_packet && state.packets.len() < state.waiters.capacity() {
                self.grow_packets(state);
            } else {
                return state;
            }
        }
    }

    /// This and the next unlock to allocate, and free the old storage after unlocking again.
    #[cold]
    fn grow_waiters(&self, state: Locked<'_, T>) {
        let capacity = 2 * state.waiters.capacity() + 1;
        drop(state);
        let mut storage = Vec::with_capacity(capacity);
        let mut state = self.lock();
        let current = state.waiters.storage();
        if current.capacity() < capacity {
            storage.append(current);
            mem::swap(current, &mut storage);
        }
    }

    #[cold]
    fn grow_packets(&self, state: Locked<'_, T>) {
        let len = state.waiters.capacity();
        drop(state);
        let mut packets = Vec::from_iter(iter::repeat_with(|| None).take(len));
        let mut state = self.lock();
        if let Some(first) = packets.get_mut(..state.packets.len()) {
            first.swap_with_slice(&mut state.packets);
            mem::swap(&mut state.packets, &mut packets);
        }
    }
}
