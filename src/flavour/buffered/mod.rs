//! Bounded and unbounded channels: a queue, a capacity and two lists of waiters.
//!
//! 1. `closed` and `capacity` change only under both locks, so either lock holds them still.
//! 2. Each value wakes one receiver and each free slot one sender. The party then takes it by
//!    itself, if nobody is quicker: a sleeper is never handed anything.
//! 3. "Empty" and "full" are certain only under the other end's lock. That is what makes calls
//!    linearizable although a push or pop has no fence.
//! 4. A select trusts that a standing arm is idle until it is signalled. So a change that another
//!    thread could see, and that would leave the arm ready even so, is signalled before it is made.

mod lists;
mod loan;
mod pace;
mod quick;

use std::collections::VecDeque;

use self::lists::Sign;
use self::loan::Recalled;
use self::pace::Pace;
pub(crate) use self::quick::{Inlet, Outlet};
use super::{Enrolment, Flavour, Gauge, Leftovers, Level, Miss, Parcel, Port, Stats, Withdrawn};
use crate::error::ChannelError;
use crate::queue::{Back, Backlog, Front, Queue};
use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, Ordering, Patience, SpinLock, fence, pause};
use crate::wait::{Direction, Ticket, WaitList, Waiter, Wakeups};

/// The fields before the queue are seldom written, so both sides keep them cached.
#[repr(C)]
pub(crate) struct Buffered<T> {
    /// `usize::MAX` if unbounded.
    capacity: AtomicUsize,
    is_bounded: bool,
    closed: AtomicBool,
    waiting_senders: Sign,
    waiting_receivers: Sign,
    /// Whether the ledger holds a recalled value.
    has_recalled: AtomicBool,
    /// Up to this many pushes, a value beyond the capacity is left from a shrink, not on loan.
    overflow_end: AtomicU64,
    ledger: SpinLock<Ledger<T>>,
    queue: Queue<T, Side>,
}

/// The values that have left the queue other than to a receiver.
struct Ledger<T> {
    /// Locked while they leave, so that stats add up.
    discarded: u64,
    recalled: Option<Box<Recalled<T>>>,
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

impl<T> Buffered<T> {
    /// `None` for no limit.
    #[inline(always)]
    pub(crate) fn new(capacity: Option<usize>) -> Self {
        Self {
            capacity: AtomicUsize::new(capacity.unwrap_or(usize::MAX)),
            is_bounded: capacity.is_some(),
            closed: AtomicBool::new(false),
            waiting_senders: Sign::default(),
            waiting_receivers: Sign::default(),
            has_recalled: AtomicBool::new(false),
            overflow_end: AtomicU64::new(0),
            ledger: SpinLock::new(Ledger {
                discarded: 0,
                recalled: None,
            }),
            queue: Queue::new(),
        }
    }

    /// Sends. If `paced`, it may pause before it looks at the receivers.
    #[cfg_attr(not(debug_assertions), inline(always))]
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
    #[cfg_attr(not(debug_assertions), inline(always))]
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
            front.extra().pace.learn(run, self.long_run());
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
        let run = back.refresh(self.limit());
        back.extra().pace.learn(run, self.long_run());
        if run == 0 {
            Err(Miss::NotReady)
        } else {
            Ok(())
        }
    }

    /// Unlocks, and wakes a receiver for each value.
    #[inline(always)]
    fn pushed(&self, back: Back<'_, T, Side>, count: usize) {
        self.waiting_receivers.unlock(back.into_extra(), count);
    }

    /// Unlocks, and wakes a sender for each slot.
    #[inline(always)]
    fn popped(&self, front: Front<'_, T, Side>, count: usize) {
        self.waiting_senders.unlock(front.into_extra(), count);
    }

    /// A run that makes the cost of looking for it negligible, or is all that can be hoped for:
    /// both sides must have some of the capacity to work on.
    #[inline(always)]
    fn long_run(&self) -> usize {
        let negligible = 16_384 / size_of::<T>().max(64);
        let capacity = self.limit();
        negligible.min((capacity / 4).max(16)).min(capacity / 2)
    }

    /// Leaves out a value on loan. The front lock must be held.
    fn len(&self) -> usize {
        let popped = self.queue.popped();
        usize::try_from(self.sent(popped) - popped).unwrap_or(usize::MAX)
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
}

impl<T> Gauge for Buffered<T> {
    #[inline(always)]
    fn looks_ready(&self, direction: Direction) -> bool {
        self.is_closed()
            || match direction {
                Direction::Send => self.queue.len() < self.limit(),
                Direction::Recv => self.queue.len() > 0,
            }
    }

    fn idle_stamp(&self, direction: Direction) -> Option<u64> {
        let side = self.visit(direction);
        (!self.looks_ready(direction)).then(|| match direction {
            Direction::Send => self.queue.popped() + u64::from(side.resizes),
            Direction::Recv => self.queue.pushed(),
        })
    }

    fn pass_on(&self, direction: Direction) {
        self.wake_next(direction);
    }

    fn level(&self) -> Level {
        let _both = self.queue.both();
        let len = self.len();
        let is_full = self.is_bounded && len >= self.limit();
        Level {
            len,
            is_full,
            can_send: !is_full && !self.is_closed(),
            can_recv: len > 0,
        }
    }

    fn capacity(&self) -> Option<usize> {
        // Pairs with the fence in `set_capacity`, to order a resize with the user's atomics. Acquire
        // pairs with the Release there.
        fence(Ordering::SeqCst);
        self.is_bounded
            .then(|| self.capacity.load(Ordering::Acquire))
    }

    fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
        if !self.is_bounded {
            return Err(ChannelError::fixed_capacity(&"an unbounded channel"));
        } else if capacity == 0 {
            return Err(ChannelError::zero_capacity());
        }
        let mut wakeups = Wakeups::default();
        let (mut back, mut front) = self.queue.both();
        self.recall(&mut back, &mut front);
        self.note_overflow(&back, &front);
        back.forget_room();
        let (side, room) = (front.extra(), capacity.saturating_sub(self.queue.len()));
        side.resizes = side.resizes.wrapping_add(1);
        side.wake(room, &self.waiting_senders, &mut wakeups);
        // After the wake-ups (rule 4). Release and the fence pair with the Acquire and the fence
        // in `capacity`.
        self.capacity.store(capacity, Ordering::Release);
        fence(Ordering::SeqCst);
        Ok(())
    }

    #[inline(always)]
    fn is_closed(&self) -> bool {
        // Exact under either lock (rule 1). Without one, Acquire pairs with the Release in `close`.
        self.closed.load(Ordering::Acquire)
    }

    fn stats(&self) -> Stats {
        let (discarded, popped) = {
            let ledger = self.ledger.lock();
            (ledger.discarded, self.queue.popped())
        };
        Stats {
            sent: self.sent(popped),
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
        let mut observers = Wakeups::default();
        let mut back = self.queue.back();
        self.find_room(&mut back)?;
        back.extra()
            .forewarn(&self.waiting_receivers, &mut observers);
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
        self.recall(&mut back, &mut front);
        let evicted = match self.find_room(&mut back) {
            Ok(()) => None,
            Err(Miss::Closed) => return Err(Miss::Closed),
            Err(Miss::NotReady) => {
                // After a shrink there are more values than the capacity, and as many stay.
                let len = front.refresh();
                let mut ledger = self.ledger.lock();
                ledger.discarded += 1;
                let oldest = front.pop();
                back.refresh(len);
                Some(oldest)
            }
        };
        if let Some(newest) = std::mem::replace(value, evicted) {
            back.push(newest);
        }
        self.note_overflow(&back, &front);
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
        let mut observers = Wakeups::default();
        let mut front = self.queue.front();
        let count = limit.min(self.len());
        if count == 0 {
            return Err(self.miss());
        } else if values.try_reserve(count).is_err() {
            // This may panic, and the hook must not run under the lock.
            drop(front);
            values.reserve(count);
            return self.take_many(values, limit);
        }
        front
            .extra()
            .forewarn(&self.waiting_senders, &mut observers);
        let count = front.pop_many(values, count);
        self.popped(front, count);
        Ok(())
    }

    #[inline]
    fn meet(
        &self,
        direction: Direction,
        value: &mut Option<T>,
        patience: &mut Patience,
    ) -> Result<(), Miss> {
        let attempt = |value: &mut Option<T>, paced| match direction {
            Direction::Send => self.push(value, paced),
            Direction::Recv => self.pop(paced).map(|popped| *value = Some(popped)),
        };
        let mut outcome = attempt(value, patience.may_spin());
        if outcome == Err(Miss::NotReady) && self.sign(direction).must_defer() {
            patience.give_up();
        }
        while outcome == Err(Miss::NotReady) && patience.remains() {
            if direction == Direction::Send && self.borrow_room(value, patience).is_ok() {
                return Ok(());
            }
            if patience.wait_for(|| self.looks_ready(direction)) {
                outcome = attempt(value, false);
            }
        }
        outcome
    }

    fn enlist_sender(&self, _: Parcel<'_, T>, waiter: Waiter) -> Enrolment {
        self.enlist(Direction::Send, waiter)
    }

    fn withdraw_sender(&self, ticket: Ticket, _: &mut Option<T>) -> Withdrawn {
        self.withdraw(Direction::Send, ticket)
    }

    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment {
        self.enlist(Direction::Recv, waiter)
    }

    fn withdraw_receiver(&self, ticket: Ticket, _: &mut Option<T>) -> Withdrawn {
        self.withdraw(Direction::Recv, ticket)
    }
}

impl<T> Flavour for Buffered<T> {
    fn close(&self, leftovers: Leftovers, wakeups: &mut Wakeups) -> (bool, Option<Backlog<T>>) {
        let (mut back, mut front) = self.queue.both();
        self.recall(&mut back, &mut front);
        let was_open = !self.is_closed();
        back.forget_room();
        back.extra()
            .wake(usize::MAX, &self.waiting_receivers, wakeups);
        front
            .extra()
            .wake(usize::MAX, &self.waiting_senders, wakeups);
        // After the wake-ups (rule 4). Release pairs with the Acquire in `is_closed`: whoever sees
        // the flag sees the closer's work.
        self.closed.store(true, Ordering::Release);
        let backlog = (leftovers == Leftovers::Discard).then(|| {
            let mut ledger = self.ledger.lock();
            ledger.discarded += self.queue.len() as u64;
            front.cut_off(&mut back)
        });
        (was_open, backlog)
    }
}
