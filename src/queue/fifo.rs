//! A single-producer, single-consumer queue with a lock at each end.
//!
//! 1. Positions count values and may wrap. Exactly those from the front's up to the back's hold a
//!    value. `head` and `tail` publish the two, and only `head`, under the front lock, may trail.
//! 2. They lie in a chain of rings. The producer reuses its ring until that is full, then links a
//!    new one and never touches the old one again; the consumer frees a ring on leaving it.
//! 3. Each end may work from its `position` up to its `limit`, all in its current ring, without
//!    looking at the other end. Only a look at it raises a limit.
//! 4. Whoever needs both locks takes the back first.

use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use super::cursor::{Backlog, Cursor, distance};
use super::ring::{Link, Ring};
use crate::sync::{AtomicU64, AtomicUsize, Guard, Ordering, SideLock, note_access};

/// The first position: just short of wrapping, so that every use of the queue tests that case.
const ORIGIN: u64 = u64::MAX - 2;

/// Keeps a value off the cache line of the field before it. Padding, unlike alignment, leaves the
/// allocator on its fast path.
#[repr(C, align(16))]
struct Apart<T, const GAP: usize = 48> {
    gap: MaybeUninit<[u8; GAP]>,
    value: T,
}

fn apart<T, const GAP: usize>(value: T) -> Apart<T, GAP> {
    let gap = MaybeUninit::uninit();
    Apart { gap, value }
}

/// `X` is further state that the owner keeps under each end's lock.
#[repr(C)]
pub(crate) struct Queue<T, X> {
    /// The owner makes up the rest of this gap with fields that it seldom touches.
    back: Apart<SideLock<End<T, X>>, 32>,
    tail: Apart<Published>,
    front: Apart<SideLock<End<T, X>>>,
    head: Apart<AtomicU64>,
    trailing_gap: Apart<()>,
}

/// What the producer tells the consumer.
struct Published {
    position: AtomicU64,
    /// Which ring the producer is in. It spares a consumer in the same one a look at the link.
    ring: AtomicUsize,
    first_link: Link,
}

struct End<T, X> {
    cursor: Cursor<T>,
    extra: X,
}

/// The locked producing end.
pub(crate) struct Back<'a, T, X> {
    end: Guard<'a, End<T, X>>,
    queue: &'a Queue<T, X>,
}

/// The locked consuming end.
pub(crate) struct Front<'a, T, X> {
    end: Guard<'a, End<T, X>>,
    queue: &'a Queue<T, X>,
}

/// Either locked end, for the owner's state only.
pub(crate) struct Extra<'a, T, X>(Guard<'a, End<T, X>>);

impl<T, X> Deref for Extra<'_, T, X> {
    type Target = X;

    #[inline(always)]
    fn deref(&self) -> &X {
        &self.0.extra
    }
}

impl<T, X> DerefMut for Extra<'_, T, X> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut X {
        &mut self.0.extra
    }
}

impl<T, X: Default> Queue<T, X> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        let end = || {
            let (cursor, extra) = (Cursor::at(ORIGIN), X::default());
            SideLock::new(End { cursor, extra })
        };
        Self {
            back: apart(end()),
            tail: apart(Published {
                position: AtomicU64::new(ORIGIN),
                ring: AtomicUsize::new(Ring::<T>::NONE.id()),
                first_link: Link::new(),
            }),
            front: apart(end()),
            head: apart(AtomicU64::new(ORIGIN)),
            trailing_gap: apart(()),
        }
    }
}

impl<T, X> Queue<T, X> {
    #[inline(always)]
    pub(crate) fn back(&self) -> Back<'_, T, X> {
        let end = self.back.value.lock();
        Back { end, queue: self }
    }

    #[inline(always)]
    pub(crate) fn front(&self) -> Front<'_, T, X> {
        let end = self.front.value.lock();
        Front { end, queue: self }
    }

    /// Holds the producer still, on behalf of a consumer.
    #[inline(always)]
    pub(crate) fn visit_back(&self) -> Extra<'_, T, X> {
        Extra(self.back.value.visit())
    }

    /// Holds the consumer still, on behalf of a producer.
    #[inline(always)]
    pub(crate) fn visit_front(&self) -> Extra<'_, T, X> {
        Extra(self.front.value.visit())
    }

    pub(crate) fn both(&self) -> (Back<'_, T, X>, Front<'_, T, X>) {
        let end = self.back.value.lock_nestable();
        let back = Back { end, queue: self };
        let end = self.front.value.lock_nestable();
        (back, Front { end, queue: self })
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

    /// Exact under both locks. Under one, exact as of the instant when the other end was read.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        // The head first, or it could pass the tail.
        distance(self.head(), self.tail())
    }

    #[inline(always)]
    fn tail(&self) -> u64 {
        // Acquire pairs with the Release in `Back::advance`: the values are there to read.
        self.tail.value.position.load(Ordering::Acquire)
    }

    #[inline(always)]
    fn head(&self) -> u64 {
        // Acquire pairs with the Release in `Front::publish`: the slots are free to overwrite.
        self.head.value.load(Ordering::Acquire)
    }

    fn first_link(&self) -> &Link {
        &self.tail.value.first_link
    }
}

impl<T, X> Drop for Queue<T, X> {
    fn drop(&mut self) {
        let tail = self.back.value.get_mut().cursor.position;
        let mut cursor = mem::replace(&mut self.front.value.get_mut().cursor, Cursor::at(tail));
        cursor.reach_for(tail, self.first_link());
        drop(Backlog { cursor, tail });
    }
}

impl<'a, T, X> Back<'a, T, X> {
    #[inline(always)]
    pub(crate) fn into_extra(self) -> Extra<'a, T, X> {
        Extra(self.end)
    }

    #[inline(always)]
    pub(crate) fn extra(&mut self) -> &mut X {
        &mut self.end.extra
    }

    #[inline(always)]
    pub(crate) fn knows_of_room(&self) -> bool {
        self.end.cursor.position != self.end.cursor.limit
    }

    /// Makes the next push wait for a `refresh`.
    pub(crate) fn forget_room(&mut self) {
        self.end.cursor.limit = self.end.cursor.position;
    }

    /// Looks at the consumer and returns the room that `capacity` leaves. Of that, only what is in
    /// the current ring becomes known.
    #[inline(always)]
    pub(crate) fn glance(&mut self, capacity: usize) -> usize {
        let cursor = &mut self.end.cursor;
        let len = distance(self.queue.head(), cursor.position);
        let room = capacity.saturating_sub(len);
        let free = cursor.ring.slots() - len.min(distance(cursor.ring_start, cursor.position));
        cursor.limit = cursor.position.wrapping_add(room.min(free) as u64);
        // SAFETY: the byte is in a vacant slot (rule 3).
        cursor.warm_up(|byte| unsafe { byte.write_volatile(MaybeUninit::new(0)) });
        room
    }

    /// As `glance`, but if there is any room, at least one push may follow.
    #[inline(always)]
    pub(crate) fn refresh(&mut self, capacity: usize) -> usize {
        let room = self.glance(capacity);
        if room > 0 && !self.knows_of_room() {
            Self::grow(&mut self.end.cursor, &self.queue.tail.value, capacity, room);
        }
        room
    }

    #[cold]
    fn grow(cursor: &mut Cursor<T>, published: &Published, capacity: usize, room: usize) {
        let ring = Ring::allocate(cursor.ring.next_size(capacity));
        let header = ring.header().map_or(ptr::null_mut(), NonNull::as_ptr);
        // Relaxed: the tail's Release publishes it before any value in the new ring.
        published.ring.store(ring.id(), Ordering::Relaxed);
        let link = cursor.link(&published.first_link);
        // Release pairs with the Acquire in `reach_for`, and publishes `start` too.
        link.start.store(cursor.position, Ordering::Relaxed);
        link.next.store(header, Ordering::Release);
        cursor.ring = ring;
        cursor.ring_start = cursor.position;
        cursor.limit = cursor.position.wrapping_add(room.min(ring.slots()) as u64);
    }

    /// Panics unless room is known of.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn push(&mut self, value: T) {
        assert!(self.knows_of_room());
        let Cursor { ring, position, .. } = self.end.cursor;
        let slot = ring.slot(position).0;
        note_access(slot, 1);
        // SAFETY: below the limit, the slot is in the ring and vacant (rule 3).
        unsafe { slot.write(value) };
        self.advance(position.wrapping_add(1));
    }

    /// How many values have ever been pushed.
    #[inline]
    pub(crate) fn pushed(&self) -> u64 {
        self.end.cursor.position.wrapping_sub(ORIGIN)
    }

    /// Takes back the newest value. Panics unless it is still queued, in the current ring.
    pub(crate) fn unpush(&mut self, front: &mut Front<'_, T, X>) -> T {
        let Cursor {
            ring,
            position,
            ring_start,
            ..
        } = self.end.cursor;
        assert!(ptr::eq(self.queue, front.queue) && position != ring_start);
        assert!(position != front.end.cursor.position);
        front.end.cursor.limit = front.end.cursor.position;
        self.advance(position.wrapping_sub(1));
        self.forget_room();
        let slot = ring.slot(position.wrapping_sub(1)).0;
        note_access(slot, 1);
        // SAFETY: the slot holds a value (rule 1), and both ends now count it as vacant.
        unsafe { slot.read() }
    }

    /// Moves as many values as fit into one stretch of known room, and returns how many.
    #[inline]
    pub(crate) fn push_some(&mut self, values: &mut VecDeque<T>) -> usize {
        let (slot, vacant) = self.end.cursor.span();
        let source = values.as_slices().0;
        let count = vacant.min(source.len());
        if count > 0 {
            note_access(slot, count);
            // SAFETY: `count` slots are vacant (rule 3), and the originals are forgotten below.
            unsafe { slot.copy_from_nonoverlapping(source.as_ptr(), count) };
            values.drain(..count).for_each(mem::forget);
            self.advance(self.end.cursor.position.wrapping_add(count as u64));
        }
        count
    }

    #[inline(always)]
    fn advance(&mut self, position: u64) {
        self.end.cursor.position = position;
        // Release pairs with the Acquire in `Queue::tail`.
        self.queue
            .tail
            .value
            .position
            .store(position, Ordering::Release);
    }
}

impl<'a, T, X> Front<'a, T, X> {
    #[inline(always)]
    pub(crate) fn into_extra(self) -> Extra<'a, T, X> {
        Extra(self.end)
    }

    #[inline(always)]
    pub(crate) fn extra(&mut self) -> &mut X {
        &mut self.end.extra
    }

    #[inline(always)]
    pub(crate) fn knows_of_value(&self) -> bool {
        self.end.cursor.position != self.end.cursor.limit
    }

    /// Looks at the producer and returns the length. The values become known only if the producer
    /// is in the same ring.
    #[inline(always)]
    pub(crate) fn glance(&mut self) -> usize {
        let (cursor, tail) = (&mut self.end.cursor, self.queue.tail());
        // Relaxed: after the tail's Acquire, it is no older than the ring that the tail is in.
        if self.queue.tail.value.ring.load(Ordering::Relaxed) == cursor.ring.id() {
            cursor.limit = tail;
            // SAFETY: the byte is in a slot that only this end may use (rule 3).
            cursor.warm_up(|byte| _ = unsafe { byte.read_volatile() });
        }
        distance(cursor.position, tail)
    }

    /// As `glance`, but if the length is not zero, at least one pop may follow.
    #[inline(always)]
    pub(crate) fn refresh(&mut self) -> usize {
        let len = self.glance();
        if len > 0 && !self.knows_of_value() {
            self.end
                .cursor
                .reach_for(self.queue.tail(), self.queue.first_link());
        }
        len
    }

    /// Panics unless a value is known of.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn pop(&mut self) -> T {
        let value = self.pop_unpublished();
        self.publish();
        value
    }

    /// As `pop`, but until `publish` everybody else counts the value as queued.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn pop_unpublished(&mut self) -> T {
        assert!(self.knows_of_value());
        let Cursor { ring, position, .. } = self.end.cursor;
        self.end.cursor.position = position.wrapping_add(1);
        let slot = ring.slot(position).0;
        note_access(slot, 1);
        // SAFETY: below the limit, the slot holds a value (rule 3), and the position is past it.
        unsafe { slot.read() }
    }

    /// Appends all the values there are, up to `limit`, in one step. Returns how many.
    pub(crate) fn pop_many(&mut self, values: &mut Vec<T>, limit: usize) -> usize {
        let (cursor, tail) = (&mut self.end.cursor, self.queue.tail());
        let wanted = distance(cursor.position, tail).min(limit);
        values.reserve(wanted);
        let mut left = wanted;
        while left > 0 {
            cursor.reach_for(tail, self.queue.first_link());
            let (slot, filled) = cursor.span();
            let count = filled.min(left);
            note_access(slot, count);
            // SAFETY: `count` slots hold values (rule 3), which the position moves past, and the
            // vector has room for all that are `left`.
            unsafe {
                slot.copy_to_nonoverlapping(values.as_mut_ptr().add(values.len()), count);
                values.set_len(values.len() + count);
            }
            cursor.position = cursor.position.wrapping_add(count as u64);
            left -= count;
        }
        if wanted > 0 {
            self.publish();
        }
        wanted
    }

    /// Takes every value and all storage out of the queue, to be dropped outside the locks.
    pub(crate) fn cut_off(&mut self, back: &mut Back<'_, T, X>) -> Backlog<T> {
        assert!(ptr::eq(self.queue, back.queue));
        let (tail, first) = (back.end.cursor.position, self.queue.first_link());
        self.end.cursor.reach_for(tail, first);
        // Relaxed: both locks are held.
        first.next.store(ptr::null_mut(), Ordering::Relaxed);
        self.queue
            .tail
            .value
            .ring
            .store(Ring::<T>::NONE.id(), Ordering::Relaxed);
        back.end.cursor = Cursor::at(tail);
        let cursor = mem::replace(&mut self.end.cursor, Cursor::at(tail));
        self.publish();
        Backlog { cursor, tail }
    }

    #[inline(always)]
    pub(crate) fn publish(&mut self) {
        let position = self.end.cursor.position;
        // Release pairs with the Acquire in `Queue::head`.
        self.queue.head.value.store(position, Ordering::Release);
    }
}
