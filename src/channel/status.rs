//! What can be known of a channel without its lock.
//!
//! Only the holder of the channel's lock writes here, so under that lock every field is exact.
//! Elsewhere a field is a hint, unless the lock has stayed free while it was read. For that, each
//! Release store here pairs with the Acquire load of its field; see `Lock::is_free_since`.

use std::time::Duration;

use super::wait_time::WaitTime;
use crate::sync::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering, SpinRecord, Yielders};
use crate::wait::{Census, ChannelId, Description, Direction, Kind, Place, Turn, Waiters};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Bounded,
    Unbounded,
    /// Bounded by the total weight of its values.
    Weighted,
    /// A value passes only when a sender and a receiver meet.
    Rendezvous,
    /// Only the clock sends.
    Timer,
    /// Nobody sends.
    Never,
}

impl Flavour {
    /// That of an ordinary channel. `None` for no limit.
    #[inline]
    pub(super) fn of(capacity: Option<usize>) -> Self {
        match capacity {
            None => Self::Unbounded,
            Some(0) => Self::Rendezvous,
            Some(_) => Self::Bounded,
        }
    }
}

/// The fields that every call reads come first.
#[repr(C)]
pub(crate) struct Status {
    pub(crate) flavour: Flavour,
    is_closed: AtomicBool,
    has_cause: AtomicBool,
    /// This and the other pairs are by direction.
    has_sleeping_observers: [AtomicBool; 2],
    pub(super) yielders: Yielders,
    /// `usize::MAX` if unbounded.
    capacity: AtomicUsize,
    /// The slots that permits hold.
    pub(super) reserved: Counter,
    censuses: [AtomicU64; 2],
    /// This, the time spent spinning and the yielders are all that is written without the lock.
    pub(super) spins: [SpinRecord; 2],
    pub(super) wait_times: [WaitTime; 2],
    sleeping_streams: AtomicU32,
    /// The task or group that closed the channel, or that last gave it a cause.
    pub(super) closer: Counter,
    pub(super) discarded: Counter,
    /// Counts what can make a call ready without moving a value: resizes, permits that are given
    /// back, and arrivals at a rendezvous.
    pub(super) changes: Counter,
}

impl Status {
    #[inline]
    pub(super) fn new(flavour: Flavour, capacity: usize) -> Self {
        Self {
            flavour,
            is_closed: AtomicBool::new(false),
            has_cause: AtomicBool::new(false),
            capacity: AtomicUsize::new(capacity),
            has_sleeping_observers: Default::default(),
            censuses: Default::default(),
            spins: Default::default(),
            wait_times: Default::default(),
            reserved: Counter::default(),
            sleeping_streams: AtomicU32::new(0),
            yielders: Yielders::default(),
            closer: Counter::default(),
            discarded: Counter::default(),
            changes: Counter::default(),
        }
    }

    pub(crate) fn id(&self) -> ChannelId {
        ChannelId(std::ptr::from_ref(self).addr())
    }

    #[inline]
    pub(crate) fn is_rendezvous(&self) -> bool {
        self.flavour == Flavour::Rendezvous
    }

    /// Whether it is a buffer that counts its values, and so may grant allowances.
    #[inline]
    pub(super) fn is_buffer(&self) -> bool {
        matches!(self.flavour, Flavour::Bounded | Flavour::Unbounded)
    }

    #[inline]
    pub(super) fn is_open_buffer(&self) -> bool {
        self.is_buffer() && !self.is_closed()
    }

    /// Whether a waiter's value can move to or from the buffer without it.
    #[inline]
    pub(super) fn can_hand_off(&self) -> bool {
        (self.is_buffer() || self.flavour == Flavour::Weighted) && !self.is_closed()
    }

    /// Whether handles cannot send, although a holder made from the receiver has a sending side.
    #[inline]
    pub(crate) fn is_timer(&self) -> bool {
        matches!(self.flavour, Flavour::Timer | Flavour::Never)
    }

    /// Whether a sender of this kind leaves its value with the channel while it waits.
    #[inline]
    pub(super) fn keeps_value_of(&self, sender: Kind) -> bool {
        sender == Kind::HandOff || self.is_rendezvous()
    }

    /// Whether a call may pause before it looks at the other end; see `Pace`.
    #[inline]
    pub(super) fn may_pause(&self, direction: Direction, turn: Turn) -> bool {
        turn == Turn::Paced || turn == Turn::InOrder && self.spins[direction as usize].is_paying()
    }

    /// Counts the time that a call has spun as waiting.
    pub(super) fn note_spin(&self, direction: Direction, duration: Duration) {
        self.wait_times[direction as usize].add_spin(duration);
    }

    /// Lists what a call at `place` waits for.
    pub(super) fn describe(
        &self,
        direction: Direction,
        place: &Place,
        description: &mut Description,
    ) {
        // A timer is no channel that anybody could feed: it shows as a timed sleep, or not at all.
        if place.key.is_some() && !self.is_timer() {
            description.operations.push((self.id(), direction));
        }
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn refuses_sends(&self) -> bool {
        self.is_closed() || self.is_timer()
    }

    #[inline]
    pub(super) fn set_closed(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    pub(super) fn has_cause(&self) -> bool {
        // Relaxed, here and below: the cause itself is read under its lock, and a flag that was set
        // before a close is ordered by `is_closed`.
        self.has_cause.load(Ordering::Relaxed)
    }

    pub(super) fn set_has_cause(&self) {
        self.has_cause.store(true, Ordering::Relaxed);
    }

    pub(crate) fn closer(&self) -> u64 {
        self.closer.get()
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity.load(Ordering::Acquire)
    }

    /// The capacity that permits leave for values.
    #[inline]
    pub(super) fn unreserved(&self) -> usize {
        self.capacity().saturating_sub(self.reserved.get() as usize)
    }

    pub(super) fn set_capacity(&self, capacity: usize) {
        self.changes.add(1);
        self.capacity.store(capacity, Ordering::Release);
    }

    #[inline]
    fn census(&self, direction: Direction) -> Census {
        Census(self.censuses[direction as usize].load(Ordering::Acquire))
    }

    /// How many values or slots are spoken for.
    #[inline]
    pub(super) fn queued(&self, direction: Direction) -> usize {
        self.census(direction).queued()
    }

    /// Leaves out observers.
    #[inline]
    pub(super) fn asleep(&self, direction: Direction) -> usize {
        self.census(direction).asleep()
    }

    #[inline]
    pub(super) fn has_sleeping_observers(&self, direction: Direction) -> bool {
        self.has_sleeping_observers[direction as usize].load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn sleeping_streams(&self) -> usize {
        self.sleeping_streams.load(Ordering::Acquire) as usize
    }

    #[inline]
    pub(super) fn has_sleepers(&self, direction: Direction) -> bool {
        self.asleep(direction) > 0 || self.has_sleeping_observers(direction)
    }

    #[inline(always)]
    pub(super) fn publish(&self, waiters: &Waiters) {
        self.publish_queue(waiters, Direction::Send);
        self.publish_queue(waiters, Direction::Recv);
        let had_observers = self.has_sleeping_observers(Direction::Send)
            || self.has_sleeping_observers(Direction::Recv);
        if had_observers || !waiters.are_plain() {
            self.publish_observers(waiters);
        }
    }

    fn publish_observers(&self, waiters: &Waiters) {
        let (before, after) = (self.sleeping_streams(), waiters.sleeping_streams());
        self.wait_times[Direction::Recv as usize].update(before, after as usize);
        self.sleeping_streams.store(after, Ordering::Release);
        for side in [Direction::Send, Direction::Recv] {
            let observers = waiters.has_sleeping_observers(side);
            self.has_sleeping_observers[side as usize].store(observers, Ordering::Release);
        }
    }

    /// All that can change on one side while every waiter is plain.
    #[inline(always)]
    pub(super) fn publish_queue(&self, waiters: &Waiters, side: Direction) {
        let census = waiters.census(side);
        self.wait_times[side as usize].update(self.asleep(side), census.asleep());
        self.censuses[side as usize].store(census.0, Ordering::Release);
    }
}

/// A count with one writer at a time, which therefore needs no atomic addition.
#[derive(Default)]
pub(super) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    #[inline]
    pub(super) fn set(&self, count: u64) {
        self.0.store(count, Ordering::Release);
    }

    #[inline]
    pub(super) fn add(&self, count: usize) {
        self.set(self.get() + count as u64);
    }

    #[inline]
    pub(super) fn subtract(&self, count: usize) {
        self.set(self.get() - count as u64);
    }
}
