//! A single-producer, single-consumer queue whose ends seldom touch each other's cache lines.
//!
//! 1. Positions count values and may wrap. Exactly those from `head` up to `tail` hold a value.
//! 2. They lie in a chain of rings. The producer reuses its ring until it is given another, and
//!    then never touches the old one again. A ring is freed once the consumer has left it too.
//! 3. Each end may work from its `position` up to its `limit`, all in its current ring, without
//!    looking at the other end. Only a look at the other end raises a limit.
//!
//! There is one [`Producer`], which its owner keeps under a lock. The [`Consumer`] has its own.
//! Dropping a queue leaks its values; see [`Producer::into_backlog`].

use std::iter;
use std::mem;
use std::sync::Arc;

use super::ring::{RawRing, Ring};
use super::{Destructor, Sink, Source, drop_all};
use crate::sync::{AtomicBool, AtomicU64, Guard, Lock, Ordering, Pace, note_access};

/// The first position: just short of wrapping, so that every use of the queue tests that case.
const ORIGIN: u64 = u64::MAX - 2;

#[inline]
fn distance(from: u64, to: u64) -> usize {
    usize::try_from(to.wrapping_sub(from)).unwrap_or(usize::MAX)
}

#[repr(align(64))]
struct CacheLine<T>(T);

pub(crate) struct Queue {
    tail: CacheLine<AtomicU64>,
    head: CacheLine<AtomicU64>,
    /// A hint that the consumer has left a ring that is not freed yet.
    has_spent_rings: AtomicBool,
    /// A hint that the consumer's last look found nothing.
    seemed_empty: std::sync::atomic::AtomicBool,
    reader: CacheLine<Lock<Reader>>,
}

/// The consumer's place in the chain.
struct Reader {
    position: u64,
    limit: u64,
    ring: RawRing,
    /// The start of the chain. `None` once a `Backlog` has taken it, and then `ring` dangles.
    oldest: Option<RawRing>,
    pace: Pace,
}

impl Reader {
    /// Leaves the ring if it is spent, and returns how many values before `tail` are in this one.
    ///
    /// # Safety
    /// The pushes before `tail` happen before this call, and `position` is before `tail`.
    #[inline]
    unsafe fn values_in_ring(&mut self, tail: u64) -> usize {
        let len = distance(self.position, tail);
        // SAFETY: there is a value, so the chain is still there. Rings from the current one on are
        // freed only after this end has left them (rule 2).
        while let Some((end, next)) = unsafe { self.ring.next() } {
            if end != self.position {
                return len.min(distance(self.position, end));
            }
            self.ring = next;
        }
        len
    }

    /// Moves on by one value in the current ring, and returns its slot.
    #[inline(always)]
    fn advance(&mut self) -> *mut u8 {
        let (slot, _) = self.ring.slot(self.position);
        self.position = self.position.wrapping_add(1);
        note_access(slot, 1, self.ring.value_size());
        slot
    }

    /// # Safety
    /// The producer is gone, and `tail` is where it stopped.
    unsafe fn take_backlog(&mut self, tail: u64) -> Backlog {
        let reader = Self {
            position: mem::replace(&mut self.position, tail),
            limit: tail,
            ring: self.ring,
            oldest: self.oldest.take(),
            pace: Pace::new(0, 0),
        };
        self.limit = tail;
        Backlog { reader, tail }
    }
}

impl Queue {
    #[inline]
    pub(crate) fn consumer(&self) -> Consumer<'_> {
        let reader = self.reader.0.lock();
        Consumer {
            reader,
            queue: self,
        }
    }

    /// Whether a look has left a ring behind.
    #[inline]
    pub(crate) fn has_spent_rings(&self) -> bool {
        // Relaxed, here and below: the flag is only a hint, and a missed one delays the freeing.
        self.has_spent_rings.load(Ordering::Relaxed)
    }

    /// Frees those rings, outside the consumer's lock.
    #[cold]
    pub(crate) fn free_spent_rings(&self) {
        let mut reader = self.reader.0.lock();
        self.has_spent_rings.store(false, Ordering::Relaxed);
        let ring = reader.ring;
        let Some(oldest) = reader.oldest.as_mut().map(|it| mem::replace(it, ring)) else {
            return;
        };
        drop(reader);
        // SAFETY: both ends have left the rings before `ring` (rule 2), and the chain no longer
        // starts with them.
        unsafe { oldest.free_until(Some(ring)) };
    }

    /// Whether the consumer's last look found nothing, so that the next may well do the same.
    #[inline]
    pub(crate) fn seemed_empty(&self) -> bool {
        // Relaxed, here and in `look`: only speed depends on it.
        self.seemed_empty.load(Ordering::Relaxed)
    }

    /// See [`Lock::let_waiters_in`].
    #[inline]
    pub(crate) fn let_waiters_in(&self) {
        self.reader.0.let_waiters_in();
    }

    /// Waits for a pop that is in progress; see [`Lock::wait_until_free`].
    #[inline]
    pub(crate) fn wait_for_consumer(&self) {
        self.reader.0.wait_until_free();
    }

    /// How many values have ever been pushed.
    #[inline]
    pub(crate) fn pushed(&self) -> u64 {
        self.tail().wrapping_sub(ORIGIN)
    }

    /// How many values have ever left.
    #[inline]
    pub(crate) fn popped(&self) -> u64 {
        self.head().wrapping_sub(ORIGIN)
    }

    /// At least the length at the instant when the tail was read.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        // The head first, or it could pass the tail.
        distance(self.head(), self.tail())
    }

    #[inline]
    fn tail(&self) -> u64 {
        // Acquire pairs with the Release in `Producer::advance`: the values are there to read.
        self.tail.0.load(Ordering::Acquire)
    }

    #[inline]
    fn head(&self) -> u64 {
        // Acquire pairs with the Release in `Consumer::publish`: the slots are free to overwrite.
        self.head.0.load(Ordering::Acquire)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let tail = self.tail();
        // SAFETY: the producer held a reference to the queue, so it is gone.
        drop(unsafe { self.reader.0.get_mut().take_backlog(tail) });
    }
}

pub(crate) struct Producer {
    position: u64,
    limit: u64,
    ring: RawRing,
    queue: Arc<Queue>,
    /// The slots of this ring are known to be vacant from `position` up to here.
    vacant_until: u64,
    pub(crate) pace: Pace,
}

impl Producer {
    /// The producer of a new queue. `capacity` only tunes the pace.
    pub(crate) fn new(ring: Ring, capacity: usize) -> Self {
        let ring = ring.into_raw();
        let pace = || Pace::new(capacity, ring.value_size());
        let queue = Queue {
            tail: CacheLine(AtomicU64::new(ORIGIN)),
            head: CacheLine(AtomicU64::new(ORIGIN)),
            has_spent_rings: AtomicBool::new(false),
            seemed_empty: std::sync::atomic::AtomicBool::new(false),
            reader: CacheLine(Lock::new(Reader {
                position: ORIGIN,
                limit: ORIGIN,
                ring,
                oldest: Some(ring),
                pace: pace(),
            })),
        };
        queue.reader.0.expect_streams();
        Self {
            position: ORIGIN,
            limit: ORIGIN,
            ring,
            queue: Arc::new(queue),
            vacant_until: ORIGIN.wrapping_add(ring.slots() as u64),
            pace: pace(),
        }
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub(crate) fn slots(&self) -> usize {
        self.ring.slots()
    }

    /// Looks at the consumer, and returns the length.
    #[inline]
    pub(crate) fn look(&mut self) -> usize {
        let len = distance(self.queue.head(), self.position);
        // Values in earlier rings count as if they were in this one, which errs on the safe side.
        let vacant = self.slots().saturating_sub(len).max(self.vacant());
        self.vacant_until = self.position.wrapping_add(vacant as u64);
        len
    }

    /// How many more values the ring has room for, as of the last look.
    #[inline]
    pub(crate) fn vacant(&self) -> usize {
        distance(self.position, self.vacant_until)
    }

    /// Allows the next `count` pushes, as far as slots are vacant, and no more.
    #[inline]
    pub(crate) fn allow(&mut self, count: usize) {
        self.limit = self.position.wrapping_add(count.min(self.vacant()) as u64);
    }

    #[inline]
    pub(crate) fn allow_none(&mut self) {
        self.limit = self.position;
    }

    #[inline]
    pub(crate) fn allowance(&self) -> usize {
        distance(self.position, self.limit)
    }

    #[inline]
    pub(crate) fn can_push(&self) -> bool {
        self.position != self.limit
    }

    /// Moves on to `ring`, which makes all of its slots vacant.
    pub(crate) fn link(&mut self, ring: Ring) {
        let ring = ring.into_raw();
        assert_eq!(ring.value_size(), self.ring.value_size());
        // SAFETY: the consumer cannot leave this ring, and so free it, before it is linked (rule 2).
        unsafe { self.ring.link(self.position, ring) };
        self.ring = ring;
        self.limit = self.position;
        self.vacant_until = self.position.wrapping_add(ring.slots() as u64);
    }

    /// Panics unless a push is allowed.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: &mut (impl Source + ?Sized)) {
        assert!(self.can_push());
        let position = self.position;
        let (slot, _) = self.ring.slot(position);
        note_access(slot, 1, self.ring.value_size());
        // SAFETY: below the limit, the slot is in the ring and vacant (rule 3).
        unsafe {
            value.move_to(slot, 1);
            self.advance(position.wrapping_add(1));
        }
    }

    /// Moves as many of `values` as are allowed.
    pub(crate) fn push_many(&mut self, values: &mut dyn Source) {
        while let most @ 1.. = self.allowance().min(values.len()) {
            let (slot, adjacent) = self.ring.slot(self.position);
            let count = most.min(adjacent);
            note_access(slot, count, self.ring.value_size());
            // SAFETY: `count` slots are vacant and within the allowance (rule 3).
            unsafe {
                values.move_to(slot, count);
                self.advance(self.position.wrapping_add(count as u64));
            }
        }
    }

    /// # Safety
    /// The slots before `position` are written, and it is not past the limit.
    #[inline]
    unsafe fn advance(&mut self, position: u64) {
        self.position = position;
        // Release pairs with the Acquire in `Queue::tail`.
        self.queue.tail.0.store(position, Ordering::Release);
    }

    /// Ends the queue, and takes all values and rings out of it.
    pub(crate) fn into_backlog(self) -> Backlog {
        let mut consumer = self.queue.consumer();
        // SAFETY: this call consumes the producer, so the tail never moves again.
        let backlog = unsafe { consumer.reader.take_backlog(self.position) };
        consumer.publish(self.position);
        backlog
    }
}

/// The locked consuming end.
pub(crate) struct Consumer<'a> {
    reader: Guard<'a, Reader>,
    queue: &'a Queue,
}

impl Consumer<'_> {
    #[inline]
    pub(crate) fn unlocked(self, action: impl FnOnce()) -> Self {
        let queue = self.queue;
        drop(self);
        action();
        queue.consumer()
    }

    #[inline]
    pub(crate) fn pace(&mut self) -> &mut Pace {
        &mut self.reader.pace
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        distance(self.reader.position, self.queue.tail())
    }

    /// Looks at the producer, and allows the next `share(len)` pops, as far as they are in one ring.
    /// Returns that share, or the length if that is less.
    #[inline]
    pub(crate) fn look(&mut self, share: impl FnOnce(usize) -> usize) -> usize {
        let (reader, tail) = (&mut *self.reader, self.queue.tail());
        let len = distance(reader.position, tail);
        if self.queue.seemed_empty() != (len == 0) {
            self.queue.seemed_empty.store(len == 0, Ordering::Relaxed);
        }
        let share = share(len).min(len);
        let allowed = match share {
            0 => 0,
            // SAFETY: the length is not zero.
            _ => share.min(unsafe { reader.values_in_ring(tail) }),
        };
        reader.limit = reader.position.wrapping_add(allowed as u64);
        if reader.oldest.is_some_and(|oldest| oldest != reader.ring) {
            // Relaxed: see `Queue::has_spent_rings`.
            self.queue.has_spent_rings.store(true, Ordering::Relaxed);
        }
        share
    }

    /// Makes the next pop wait for a look.
    #[inline]
    pub(crate) fn allow_none(&mut self) {
        self.reader.limit = self.reader.position;
    }

    #[inline]
    pub(crate) fn can_pop(&self) -> bool {
        self.reader.position != self.reader.limit
    }

    /// Panics unless a pop is allowed.
    #[inline(always)]
    pub(crate) fn pop(&mut self, sink: &mut (impl Sink + ?Sized)) {
        assert!(self.can_pop());
        let (slot, position) = (self.reader.advance(), self.reader.position);
        // SAFETY: below the limit, the slot holds a value (rule 3), and the position is past it.
        unsafe { sink.fill_from(slot, 1) };
        self.publish(position);
    }

    /// Where the values are, oldest first. They stay there until the next pop.
    pub(super) fn peek(&self) -> impl Iterator<Item = *const u8> {
        let tail = self.queue.tail();
        let mut cursor = Reader {
            pace: Pace::new(0, 0),
            ..*self.reader
        };
        iter::from_fn(move || {
            (cursor.position != tail).then(|| {
                // SAFETY: the position is before the tail. The iterator borrows this end, so nothing
                // is popped and no ring ahead is freed.
                unsafe { cursor.values_in_ring(tail) };
                cursor.advance().cast_const()
            })
        })
    }

    /// Appends up to `count` values in one step, as far as `sink` has room.
    pub(crate) fn pop_many(&mut self, sink: &mut dyn Sink, count: usize) {
        let mut left = count.min(sink.room());
        while self.look(|_| left) > 0 {
            let reader = &mut *self.reader;
            let (slot, adjacent) = reader.ring.slot(reader.position);
            let count = adjacent.min(distance(reader.position, reader.limit));
            reader.position = reader.position.wrapping_add(count as u64);
            note_access(slot, count, reader.ring.value_size());
            // SAFETY: `count` slots hold values (rule 3), and the position is past them.
            unsafe { sink.fill_from(slot, count) };
            left -= count;
        }
        self.publish(self.reader.position);
    }

    #[inline]
    fn publish(&mut self, position: u64) {
        // Release pairs with the Acquire in `Queue::head`.
        self.queue.head.0.store(position, Ordering::Release);
    }
}

/// Values that were cut off from their queue, to be discarded outside its locks.
pub(crate) struct Backlog {
    reader: Reader,
    tail: u64,
}

impl Backlog {
    pub(crate) fn len(&self) -> usize {
        distance(self.reader.position, self.tail)
    }

    /// Drops every value.
    pub(crate) fn discard(mut self, destructor: Destructor) {
        let Some(drop_value) = destructor.0 else {
            return;
        };
        let (reader, tail) = (&mut self.reader, self.tail);
        drop_all(&mut || {
            let has_value = reader.position != tail;
            if has_value {
                // SAFETY: the position is before the tail, so its slot holds a value (rule 1), and by
                // the type rule this is its destructor. The position moves on first, so a value that
                // panics is not dropped again.
                unsafe {
                    reader.values_in_ring(tail);
                    drop_value(reader.advance());
                }
            }
            has_value
        });
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        if let Some(oldest) = self.reader.oldest {
            // SAFETY: the backlog is the chain's only owner, and is done with it.
            unsafe { oldest.free_until(None) };
        }
    }
}
