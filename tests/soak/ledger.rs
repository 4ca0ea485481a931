//! Messages, and the accounts of what became of them.
//!
//! Each worker keeps its own account, so that the bookkeeping orders no memory between workers.

use std::mem;
use std::ops::AddAssign;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anychan::AnyValue;

/// Messages that were dropped unopened, which only a channel does.
static DROPPED_COUNT: AtomicU64 = AtomicU64::new(0);
static DROPPED_FINGERPRINT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id {
    pub sender: u32,
    /// Counts from one.
    pub number: u32,
}

impl Id {
    /// Scatters the bits, so that a loss and a duplicate do not cancel in a sum.
    fn fingerprint(self) -> u64 {
        fastrand::Rng::with_seed(u64::from(self.sender) << 32 | u64::from(self.number)).u64(..)
    }
}

pub struct Message {
    id: Id,
    /// Gives a sanitizer something to watch.
    copy_on_heap: Option<Box<Id>>,
}

impl Message {
    pub fn new(id: Id, allocates: bool) -> Self {
        let copy_on_heap = allocates.then(|| Box::new(id));
        Self { id, copy_on_heap }
    }

    pub fn from_any(value: AnyValue) -> Self {
        value.downcast().expect("a value changed its type")
    }

    pub fn id(&self) -> Id {
        self.id
    }

    /// Uses the message up without counting it as dropped.
    fn open(mut self) -> Id {
        let (id, copy) = (self.id, self.copy_on_heap.take());
        mem::forget(self);
        assert!(copy.is_none_or(|copy| *copy == id), "{id:?} is corrupt");
        id
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        DROPPED_COUNT.fetch_add(1, Relaxed);
        DROPPED_FINGERPRINT.fetch_add(self.id.fingerprint(), Relaxed);
    }
}

/// A multiset of messages, in constant space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    fingerprint: u64,
}

impl Tally {
    /// The messages dropped since the last call.
    pub fn take_dropped() -> Self {
        Self {
            count: DROPPED_COUNT.swap(0, Relaxed),
            fingerprint: DROPPED_FINGERPRINT.swap(0, Relaxed),
        }
    }

    pub fn note(&mut self, id: Id) {
        *self += Self {
            count: 1,
            fingerprint: id.fingerprint(),
        };
    }

    pub fn take(&mut self, message: Message) -> Id {
        let id = message.open();
        self.note(id);
        id
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.fingerprint = self.fingerprint.wrapping_add(other.fingerprint);
    }
}

#[derive(Debug, Default)]
pub struct Account {
    pub made: Tally,
    /// Came back to the sender from a call that failed or was cancelled.
    pub returned: Tally,
    pub evicted: Tally,
    pub received: Tally,
    pub sender_panics: u32,
}

impl Account {
    pub fn accepted(&self) -> u64 {
        self.made.count - self.returned.count
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.made += other.made;
        self.returned += other.returned;
        self.evicted += other.evicted;
        self.received += other.received;
        self.sender_panics += other.sender_panics;
        self
    }

    pub fn assert_balances(&self, dropped: Tally) {
        let mut ended = dropped;
        ended += self.returned;
        ended += self.evicted;
        ended += self.received;
        assert_eq!(
            self.made, ended,
            "a message was lost, leaked or duplicated: {self:?}, dropped: {dropped:?}"
        );
    }
}
