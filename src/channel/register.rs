//! Joining and leaving a channel's waiters.

use std::mem;
use std::task::Waker;
use std::time::Instant;

use super::buffer::Buffer;
use super::{Locked, RawChannel, State};
use crate::queue::{Packet, Packets, SharedOffer, Slot};
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{Kind, Place, WaitKey, Waiter, wake};

/// What a sender leaves with the channel while it waits.
pub(super) enum Offer<'a> {
    Value(&'a mut dyn Slot),
    Shared(SharedOffer),
}

/// The packet of a waiter that needs one.
#[inline]
pub(super) fn packet_of(packets: &mut Packets, key: WaitKey) -> Packet<'_> {
    (packets.get(key.index())).expect("a waiter gets room for its packet when it registers")
}

impl RawChannel {
    /// Registers a call by the short path, if it qualifies for that.
    #[inline(always)]
    pub(super) fn try_register_task(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
    ) -> bool {
        let is_plain =
            waiter.kind == Kind::Notify && place.key.is_none() && self.status.is_buffer();
        if is_plain {
            place.key = Some(match direction {
                Send => self.register_sending_task(waiter.waker),
                Recv => self.register_receiving_task(waiter.waker),
            });
        }
        is_plain
    }

    /// Whether a call that registers now must leave its value with the channel.
    #[inline]
    pub(super) fn needs_offer(&self, direction: Direction, place: &Place, kind: Kind) -> bool {
        direction == Send && place.key.is_none() && self.status.keeps_value_of(kind)
    }

    #[inline(never)]
    fn register_sending_task(&self, waker: &Waker) -> WaitKey {
        self.register_task(Send, waker)
    }

    #[inline(never)]
    fn register_receiving_task(&self, waker: &Waker) -> WaitKey {
        self.register_task(Recv, waker)
    }

    /// The usual case: a task that needs nothing but a place in line at a buffer.
    #[inline(always)]
    fn register_task(&self, direction: Direction, waker: &Waker) -> WaitKey {
        let waker = waker.clone();
        let mut state = self.state.lock();
        state.buffer.end_allowance();
        if state.waiters.is_full() {
            drop(state);
            state = self.lock_with_room(true, false);
        }
        let key = state.waiters.insert(direction, Kind::Notify, waker);
        if direction == Send {
            self.publish(&state);
        } else {
            self.status.publish_queue(&state.waiters, Recv);
        }
        let len = state.buffer.len();
        let available = if direction == Send {
            self.status.unreserved().saturating_sub(len)
        } else {
            len
        };
        // Whatever has come since the caller's attempt is for this waiter, or one ahead of it.
        if available > state.waiters.awake(direction) || self.status.is_closed() {
            self.serve_and_unlock(state);
        }
        key
    }

    /// Adds a waiter, with the value that it offers, or gives one that has a `key` its new waker.
    /// It is woken at once if it need not wait. For a timer, returns when to try again.
    pub(super) fn register(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Offer<'_>>,
    ) -> Option<Instant> {
        let key = &mut place.key;
        let (waker, kind) = (waiter.waker.clone(), waiter.kind);
        let arm = waiter.arm.filter(|_| key.is_none()).cloned();
        let needs_packet = offer.is_some()
            || kind == Kind::HandOff && !self.status.is_timer()
            || waiter.arm.is_some() && self.status.is_rendezvous();
        let mut spare = None;
        let mut state = self.lock_with_room(key.is_none(), needs_packet);
        let (own, has_joined) = match *key {
            Some(own) => {
                spare = Some(waker);
                (own, state.waiters.renew(own, &mut spare))
            }
            None => {
                let own = state.waiters.insert(direction, kind, waker);
                state.waiters.annotate(own, arm, place.weight);
                (own, true)
            }
        };
        *key = Some(own);
        match offer {
            Some(Offer::Value(value)) => packet_of(&mut state.packets, own).put(value),
            Some(Offer::Shared(offer)) => packet_of(&mut state.packets, own).share(offer),
            None => {}
        }
        if has_joined {
            self.note_arrival(&mut state, direction, own);
        }
        let must_run = spare.take_if(|_| !state.waiters.is_asleep(own));
        let next_try = match &state.buffer {
            Buffer::Timer(timer) => timer.next_try(),
            _ => None,
        };
        self.serve_and_unlock(state);
        wake(must_run);
        next_try
    }

    /// Registers a waiter for the close alone.
    pub(super) fn register_for_close(&self, key: &mut Option<WaitKey>, waker: Waker) {
        let mut spare = None;
        let mut state = self.lock_with_room(key.is_none(), false);
        match *key {
            None => *key = Some(state.waiters.insert(Recv, Kind::Closing, waker)),
            Some(own) => _ = state.waiters.renew(own, spare.insert(Some(waker))),
        }
        if self.status.is_closed() {
            state.waiters.announce_close();
        }
        self.serve_and_unlock(state);
    }

    pub(super) fn unregister_for_close(&self, key: WaitKey) {
        let mut state = self.lock();
        let _remains = state.waiters.remove(key);
        self.serve_and_unlock(state);
    }

    /// Tells the observers of what a new waiter offers, and a new observer of what it has missed.
    #[inline]
    fn note_arrival(&self, state: &mut State, direction: Direction, own: WaitKey) {
        if self.status.is_rendezvous() {
            self.status.changes.add(1);
        }
        let kind = state.waiters.kind(own);
        let has_news = match direction {
            // Serving tells a sender's observer if there is room.
            Send => self.status.is_rendezvous(),
            Recv if matches!(kind, Kind::Notify | Kind::HandOff) => false,
            Recv => {
                let values = match self.available(state) {
                    (usize::MAX, _) => usize::MAX,
                    _ if self.status.is_rendezvous() => state.waiters.count_offers(Some(own)),
                    (values, _) => values,
                };
                // A persistent arm counts as idle only if not even a `try_` call would succeed.
                let may_overtake =
                    kind == Kind::Persistent || state.waiters.came_first(own, Recv, values);
                values > state.waiters.queued(Recv) || values > 0 && may_overtake
            }
        };
        if has_news {
            state.waiters.announce(Recv);
        }
    }

    /// Stops waiting; see `unregister`. True if a partner has completed the call.
    #[inline(never)]
    pub(super) fn cancel(&self, key: WaitKey, value: &mut dyn Slot) -> bool {
        let mut state = self.lock();
        let waiters = &mut state.waiters;
        // The usual case: a task that has not had a turn has none to pass on.
        if waiters.are_plain() && waiters.is_asleep(key) && self.status.is_buffer() {
            let (direction, _waker) = waiters.remove_asleep(key);
            self.status.publish_queue(waiters, direction);
            match waiters.has_excess() {
                true => self.serve_and_unlock(state),
                false => drop(state),
            }
            return false;
        }
        let is_done = waiters.is_done(key);
        self.unregister(state, &mut Some(key), value);
        is_done
    }

    /// Removes a waiter, if `key` names one, and unlocks. Its value, or the one that it was handed,
    /// goes to `value`.
    #[inline(never)]
    pub(super) fn unregister(
        &self,
        mut state: Locked<'_>,
        key: &mut Option<WaitKey>,
        value: &mut dyn Slot,
    ) {
        let Some(key) = key.take() else { return };
        let _offer = (state.packets.get(key.index())).map(|mut packet| packet.clear(value));
        let _remains = state.waiters.remove(key);
        // A value that was set aside for this waiter may now be free for an observer.
        if self.available(&mut state).0 > state.waiters.queued(Recv) {
            state.waiters.announce(Recv);
        }
        self.serve_and_unlock(state);
        self.free_all_spent_rings();
    }

    /// Locks, with storage for one more waiter if `is_new`, and for its packet if it needs one.
    fn lock_with_room(&self, is_new: bool, needs_packet: bool) -> Locked<'_> {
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
    fn grow_waiters(&self, state: Locked<'_>) {
        // With the waiter that is inline, this makes a power of two.
        let capacity = (2 * state.waiters.capacity()).max(4) - 1;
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
    fn grow_packets(&self, state: Locked<'_>) {
        let len = state.waiters.capacity();
        drop(state);
        let mut packets = Packets::new(self.value, len);
        let mut state = self.lock();
        if state.packets.len() < len {
            state.packets.move_to(&mut packets);
        }
    }
}
