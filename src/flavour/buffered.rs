//! Bounded and unbounded channels: a queue, a capacity and two lists of waiters.
//!
//! 1. `closed` and `capacity` change only under both locks, so either lock holds them still.
//! 2. A party waits on a list under the *other* end's lock, and checks there that it must. So a
//!    push or pop finds everyone it should wake under the lock that it already holds.
//! 3. Each value wakes one receiver and each free slot one sender. The party then takes it by
//!    itself, if nobody is quicker: no value is ever handed over.
//! 4. "Empty" and "full" are certain only under the other end's lock. That is what makes calls
//!    linearizable although a push or pop has no fence.

use std::collections::VecDeque;
use std::hint::cold_path;

use super::pace::Pace;
use super::{Enrolment, Flavour, Gauge, Leftovers, Level, Miss, Parcel, Port, Stats, Withdrawn};
use crate::error::ChannelError;
use crate::queue::{Back, Backlog, Front, Queue};
use crate::sync::{AtomicBool, AtomicUsize, Ordering, SpinLock, pause};
use crate::wait::{Direction, Ticket, WaitList, Waiter, Wakeups};

#[repr(C)]
pub(crate) struct Buffered<T> {
    /// `usize::MAX` if unbounded.
    capacity: AtomicUsize,
    is_bounded: bool,
    closed: AtomicBool,
    receivers_wait: Occupied,
    senders_wait: Occupied,
    /// Locked while those values leave the queue, so that stats add up.
    discarded: SpinLock<u64>,
    queue: Queue<T, Side>,
}

/// Kept under each end's lock.
#[derive(Default)]
pub(crate) struct Side {
    /// The parties of the other side, who wait for this one to move.
    partners: WaitList,
    has_partners: bool,
    pace: Pace,
    /// Counts changes of capacity, for idle stamps.
    resizes: u32,
}

/// A copy of a side's `has_partners` that can be read without its lock.
#[derive(Default)]
struct Occupied(AtomicBool);

impl Occupied {
    #[inline(always)]
    fn get(&self) -> bool {
        // Acquire pairs with the Release in `update`: a waiter that finds its list empty sees the
        // value or slot that it was woken for.
        self.0.load(Ordering::Acquire)
    }

    #[inline(always)]
    fn update(&self, side: &mut Side) {
        side.has_partners = !side.partners.is_empty();
        // Release pairs with the Acquire in `get`.
        self.0.store(side.has_partners, Ordering::Release);
    }
}

impl<T> Buffered<T> {
    /// `None` for no limit.
    #[inline]
    pub(crate) fn new(capacity: Option<usize>) -> Self {
        Self {
            capacity: AtomicUsize::new(capacity.unwrap_or(usize::MAX)),
            is_bounded: capacity.is_some(),
            closed: AtomicBool::new(false),
            receivers_wait: Occupied::default(),
            senders_wait: Occupied::default(),
            discarded: SpinLock::new(0),
            queue: Queue::new(),
        }
    }

    /// The fast path of a send: the back, if a push takes no atomic exchange, pause, allocation or
    /// wake-up. It is inlined into callers, so it must stay small and call nothing.
    #[inline(always)]
    pub(crate) fn open_back(&self) -> Option<Back<'_, T, Side>> {
        let mut back = self.queue.own_back()?;
        if !back.knows_of_room() {
            cold_path();
            if back.extra().pace.pause() > 0 || self.is_closed() {
                return None;
            }
            let run = back.glance(self.limit());
            back.extra().pace.learn_unpaused(run, self.limit());
        }
        (back.knows_of_room() && !back.extra().has_partners).then_some(back)
    }

    /// The fast path of a receive; see `open_back`.
    #[inline(always)]
    pub(crate) fn open_front(&self) -> Option<Front<'_, T, Side>> {
        let mut front = self.queue.own_front()?;
        if !front.knows_of_value() {
            cold_path();
            if front.extra().pace.pause() > 0 {
                return None;
            }
            let run = front.glance();
            front.extra().pace.learn_unpaused(run, self.limit());
        }
        (front.knows_of_value() && !front.extra().has_partners).then_some(front)
    }

    /// Sends. If `paced`, it may pause before it looks at the receivers.
    #[inline(always)]
    pub(crate) fn push(&self, value: &mut Option<T>, paced: bool) -> Result<(), Miss> {
        let mut back = self.queue.back();
        if paced
            && !back.knows_of_room()
            && let spins @ 1.. = back.extra().pace.pause()
        {
            drop(back);
            pause(spins);
            back = self.queue.back();
        }
        self.find_room(&mut back)?;
        if let Some(value) = value.take() {
            back.push(value);
            self.pushed(back, 1);
        }
        Ok(())
    }

    /// Receives. If `paced`, it may pause before it looks at the senders.
    #[inline(always)]
    pub(crate) fn pop(&self, paced: bool) -> Result<T, Miss> {
        let mut front = self.queue.front();
        if paced
            && !front.knows_of_value()
            && let spins @ 1.. = front.extra().pace.pause()
        {
            drop(front);
            pause(spins);
            front = self.queue.front();
        }
        if !front.knows_of_value() {
            let run = front.refresh();
            front.extra().pace.learn(run, self.limit());
            if run == 0 {
                return Err(self.miss());
            }
        }
        let value = front.pop();
        self.popped(front, 1);
        Ok(value)
    }

    /// Closing forgets all known room, so a send checks for it only when it knows of none.
    #[inline(always)]
    fn find_room(&self, back: &mut Back<'_, T, Side>) -> Result<(), Miss> {
        if back.knows_of_room() {
            return Ok(());
        } else if self.is_closed() {
            return Err(Miss::Closed);
        }
        let capacity = self.limit();
        let run = back.refresh(capacity);
        back.extra().pace.learn(run, capacity);
        if run == 0 {
            Err(Miss::NotReady)
        } else {
            Ok(())
        }
    }

    /// Unlocks, and wakes a receiver for each value.
    #[inline(always)]
    fn pushed(&self, mut back: Back<'_, T, Side>, count: usize) {
        if back.extra().has_partners {
            let mut wakeups = Wakeups::default();
            back.extra().wake(count, &self.receivers_wait, &mut wakeups);
            drop(back);
        }
    }

    /// Unlocks, and wakes a sender for each slot.
    #[inline(always)]
    fn popped(&self, mut front: Front<'_, T, Side>, count: usize) {
        if front.extra().has_partners {
            let mut wakeups = Wakeups::default();
            front.extra().wake(count, &self.senders_wait, &mut wakeups);
            drop(front);
        }
    }

    #[inline(always)]
    fn limit(&self) -> usize {
        // Relaxed: exact under either lock (rule 1), and a hint without.
        self.capacity.load(Ordering::Relaxed)
    }

    /// Why an empty queue gives no value. Exact under the front lock (rule 1).
    #[inline]
    fn miss(&self) -> Miss {
        if self.is_closed() {
            Miss::Closed
        } else {
            Miss::NotReady
        }
    }

    /// Runs `action` on the list where parties of `direction` wait, under its lock (rule 2).
    #[inline(always)]
    fn with_list<R>(
        &self,
        direction: Direction,
        action: impl FnOnce(&mut Side, &Occupied) -> R,
    ) -> R {
        match direction {
            Direction::Send => action(self.queue.visit_front().extra(), &self.senders_wait),
            Direction::Recv => action(self.queue.visit_back().extra(), &self.receivers_wait),
        }
    }

    #[inline(always)]
    fn enlist(&self, direction: Direction, waiter: Waiter) -> Enrolment {
        let listed = self.with_list(
            direction,
            #[inline(always)]
            |side, occupied| {
                if self.looks_ready(direction) {
                    // Handed back, to be dropped outside the lock.
                    return Err(waiter);
                }
                let ticket = side.partners.enlist(waiter);
                occupied.update(side);
                Ok(ticket)
            },
        );
        listed.map_or(Enrolment::Ready, Enrolment::Listed)
    }

    #[inline(always)]
    fn withdraw(&self, direction: Direction, ticket: Ticket) -> Withdrawn {
        // Most waiters have been woken, and taking the lock might revoke their partner's bias.
        if !self.anyone_waits(direction) {
            return Withdrawn::Woken;
        }
        Withdrawn::from_listed(self.with_list(direction, |side, occupied| {
            let waiter = side.partners.withdraw(ticket);
            occupied.update(side);
            waiter
        }))
    }

    #[inline]
    fn anyone_waits(&self, direction: Direction) -> bool {
        match direction {
            Direction::Send => self.senders_wait.get(),
            Direction::Recv => self.receivers_wait.get(),
        }
    }

    fn waiting(&self, direction: Direction) -> usize {
        if !self.anyone_waits(direction) {
            return 0;
        }
        self.with_list(direction, |side, _| side.partners.waiting())
    }
}

impl Side {
    #[inline(always)]
    fn wake(&mut self, count: usize, occupied: &Occupied, wakeups: &mut Wakeups) {
        self.partners.wake(count, wakeups);
        occupied.update(self);
    }
}

impl<T> Gauge for Buffered<T> {
    #[inline]
    fn looks_ready(&self, direction: Direction) -> bool {
        self.is_closed()
            || match direction {
                Direction::Send => self.queue.len() < self.limit(),
                Direction::Recv => self.queue.len() > 0,
            }
    }

    fn idle_stamp(&self, direction: Direction) -> Option<u64> {
        self.with_list(direction, |side, _| {
            (!self.looks_ready(direction)).then(|| match direction {
                Direction::Send => self.queue.popped() + u64::from(side.resizes),
                Direction::Recv => self.queue.pushed(),
            })
        })
    }

    fn pass_on(&self, direction: Direction) {
        let mut wakeups = Wakeups::default();
        if self.anyone_waits(direction) {
            self.with_list(direction, |side, occupied| {
                if self.looks_ready(direction) {
                    side.wake(1, occupied, &mut wakeups);
                }
            });
        }
    }

    fn level(&self) -> Level {
        let _both = self.queue.both();
        let len = self.queue.len();
        let is_full = self.is_bounded && len >= self.limit();
        Level {
            len,
            is_full,
            can_send: !is_full && !self.is_closed(),
            can_recv: len > 0,
        }
    }

    fn capacity(&self) -> Option<usize> {
        self.is_bounded.then(|| self.limit())
    }

    fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
        if !self.is_bounded {
            return Err(ChannelError::fixed_capacity(&"an unbounded channel"));
        } else if capacity == 0 {
            return Err(ChannelError::zero_capacity());
        }
        let mut wakeups = Wakeups::default();
        let (mut back, mut front) = self.queue.both();
        // Relaxed: both locks are held (rule 1).
        self.capacity.store(capacity, Ordering::Relaxed);
        back.forget_room();
        let (side, room) = (front.extra(), capacity.saturating_sub(self.queue.len()));
        side.resizes = side.resizes.wrapping_add(1);
        side.wake(room, &self.senders_wait, &mut wakeups);
        Ok(())
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        // Exact under either lock (rule 1). Without one, Acquire pairs with the Release in `close`.
        self.closed.load(Ordering::Acquire)
    }

    fn stats(&self) -> Stats {
        let (discarded, popped) = {
            let discarded = self.discarded.lock();
            (*discarded, self.queue.popped())
        };
        Stats {
            sent: self.queue.pushed(),
            received: popped - discarded,
            discarded,
            waiting_senders: self.waiting(Direction::Send),
            waiting_receivers: self.waiting(Direction::Recv),
            ..Stats::default()
        }
    }
}

impl<T> Port for Buffered<T> {
    type Value = T;

    #[inline(never)]
    fn give(&self, value: &mut Option<T>) -> Result<(), Miss> {
        self.push(value, false)
    }

    fn give_many(&self, values: &mut VecDeque<T>) -> Result<(), Miss> {
        let mut back = self.queue.back();
        self.find_room(&mut back)?;
        let mut count = back.push_some(values);
        while !values.is_empty() && self.find_room(&mut back).is_ok() {
            count += back.push_some(values);
        }
        self.pushed(back, count);
        Ok(())
    }

    fn force(&self, value: &mut Option<T>) -> Result<(), Miss> {
        match self.give(value) {
            Err(Miss::NotReady) => {}
            result => return result,
        }
        let (mut back, mut front) = self.queue.both();
        let evicted = match self.find_room(&mut back) {
            Ok(()) => None,
            Err(Miss::Closed) => return Err(Miss::Closed),
            Err(Miss::NotReady) => {
                // After a shrink there are more values than the capacity, and as many stay.
                let len = front.refresh();
                let mut discarded = self.discarded.lock();
                *discarded += 1;
                let oldest = front.pop();
                back.refresh(len);
                Some(oldest)
            }
        };
        if let Some(newest) = std::mem::replace(value, evicted) {
            back.push(newest);
        }
        drop(front);
        self.pushed(back, 1);
        Ok(())
    }

    #[inline(never)]
    fn take(&self, value: &mut Option<T>) -> Result<(), Miss> {
        *value = Some(self.pop(false)?);
        Ok(())
    }

    fn take_many(&self, values: &mut Vec<T>, limit: usize) -> Result<(), Miss> {
        let mut front = self.queue.front();
        let count = front.pop_many(values, limit);
        if count == 0 {
            return Err(self.miss());
        }
        self.popped(front, count);
        Ok(())
    }

    #[inline]
    fn enlist_sender(&self, _: Parcel<'_, T>, waiter: Waiter) -> Enrolment {
        self.enlist(Direction::Send, waiter)
    }

    #[inline]
    fn withdraw_sender(&self, ticket: Ticket, _: &mut Option<T>) -> Withdrawn {
        self.withdraw(Direction::Send, ticket)
    }

    #[inline]
    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment {
        self.enlist(Direction::Recv, waiter)
    }

    #[inline]
    fn withdraw_receiver(&self, ticket: Ticket, _: &mut Option<T>) -> Withdrawn {
        self.withdraw(Direction::Recv, ticket)
    }
}

impl<T> Flavour for Buffered<T> {
    fn close(&self, leftovers: Leftovers, wakeups: &mut Wakeups) -> (bool, Option<Backlog<T>>) {
        let (mut back, mut front) = self.queue.both();
        let was_open = !self.is_closed();
        // Release pairs with the Acquire in `is_closed`: whoever sees the flag sees the closer's work.
        self.closed.store(true, Ordering::Release);
        back.forget_room();
        back.extra().wake(usize::MAX, &self.receivers_wait, wakeups);
        front.extra().wake(usize::MAX, &self.senders_wait, wakeups);
        let backlog = (leftovers == Leftovers::Discard).then(|| {
            let mut discarded = self.discarded.lock();
            *discarded += self.queue.len() as u64;
            front.cut_off(&mut back)
        });
        (was_open, backlog)
    }
}
