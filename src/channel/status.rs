//! What can be known of a channel without its lock, whatever its element type.
//!
//! Only the holder of the channel's lock writes here, so under that lock every field is exact.
//! Elsewhere a field is a hint, unless the lock has stayed free while it was read. For that, each
//! Release store here pairs with the Acquire load of its field; see `Lock::is_free_since`.

use crate::sync::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use crate::wait::{ChannelId, Direction, Kind, Waiters};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Bounded,
    Unbounded,
    /// A value passes only when a sender and a receiver meet.
    Rendezvous,
    /// Only the clock sends.
    Timer,
    /// Nobody sends.
    Never,
}

pub(crate) struct Status {
    pub(crate) flavour: Flavour,
    is_closed: AtomicBool,
    has_cause: AtomicBool,
    /// `usize::MAX` if unbounded.
    capacity: AtomicUsize,
    /// A [`Crowd`] for each direction.
    crowds: [AtomicU64; 2],
    pub(super) discarded: Counter,
    /// Counts what can make a call ready without moving a value: resizes, and arrivals at a
    /// rendezvous.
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
            crowds: Default::default(),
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

    /// Whether handles cannot send, although a holder made from the receiver has a sending side.
    #[inline]
    pub(crate) fn is_timer(&self) -> bool {
        matches!(self.flavour, Flavour::Timer | Flavour::Never)
    }

    /// Whether a sender of this kind leaves its value with the channel while it waits.
    #[inline]
    pub(crate) fn keeps_value_of(&self, sender: Kind) -> bool {
        sender == Kind::HandOff || self.is_rendezvous()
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
        self.has_cause.load(Ordering::Acquire)
    }

    pub(super) fn set_has_cause(&self) {
        self.has_cause.store(true, Ordering::Release);
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity.load(Ordering::Acquire)
    }

    pub(super) fn set_capacity(&self, capacity: usize) {
        self.changes.add(1);
        self.capacity.store(capacity, Ordering::Release);
    }

    #[inline]
    pub(super) fn crowd(&self, direction: Direction) -> Crowd {
        Crowd(self.crowds[direction as usize].load(Ordering::Acquire))
    }

    #[inline]
    pub(super) fn publish(&self, waiters: &Waiters) {
        for direction in [Direction::Send, Direction::Recv] {
            let Crowd(crowd) = Crowd::of(waiters, direction);
            self.crowds[direction as usize].store(crowd, Ordering::Release);
        }
    }
}

/// The waiters of one side, in a word.
#[derive(Clone, Copy)]
pub(super) struct Crowd(u64);

impl Crowd {
    #[inline]
    fn of(waiters: &Waiters, direction: Direction) -> Self {
        let (queued, asleep) = (waiters.queued(direction), waiters.asleep(direction));
        let observers = waiters.has_sleeping_observers(direction);
        Self(queued as u64 | u64::from(observers) << 32 | (asleep as u64) << 33)
    }

    /// How many values or slots are spoken for.
    #[inline]
    pub(super) fn queued(self) -> usize {
        self.0 as u32 as usize
    }

    /// Leaves out observers.
    pub(super) fn asleep(self) -> usize {
        (self.0 >> 33) as usize
    }

    pub(super) fn has_sleeping_observers(self) -> bool {
        self.0 >> 32 & 1 != 0
    }

    #[inline]
    pub(super) fn has_sleepers(self) -> bool {
        self.0 >> 32 != 0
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
}
