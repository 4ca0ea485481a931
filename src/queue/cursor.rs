//! One end's place in the chain of rings. The rules cited are those of [`fifo`](super::fifo).

use std::mem::{self, MaybeUninit};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::thread;

use super::ring::{Link, Ring};
use crate::sync::{Ordering, note_access, tuned};

#[inline(always)]
pub(super) fn distance(from: u64, to: u64) -> usize {
    usize::try_from(to.wrapping_sub(from)).unwrap_or(usize::MAX)
}

pub(super) struct Cursor<T> {
    pub(super) position: u64,
    pub(super) limit: u64,
    pub(super) ring: Ring<T>,
    pub(super) ring_start: u64,
}

// SAFETY: a cursor only moves values in and out of its ring, so `T: Send` is all that it needs.
unsafe impl<T: Send> Send for Cursor<T> {}

impl<T> Cursor<T> {
    pub(super) fn at(position: u64) -> Self {
        Self {
            position,
            limit: position,
            ring: Ring::NONE,
            ring_start: position,
        }
    }

    /// The next slot, and how many slots within the limit follow it in memory, itself included.
    #[inline(always)]
    pub(super) fn span(&self) -> (*mut T, usize) {
        let (slot, adjacent) = self.ring.slot(self.position);
        (slot, adjacent.min(distance(self.position, self.limit)))
    }

    #[inline]
    pub(super) fn link<'a>(&'a self, first: &'a Link) -> &'a Link {
        match self.ring.header() {
            // SAFETY: only the consumer frees a ring, once both cursors have left it (rule 2).
            Some(header) => unsafe { &(*header.as_ptr()).link },
            None => first,
        }
    }

    /// Before a long run, lowers the limit to a few kilobytes and touches a byte in each of their
    /// cache lines. The misses then overlap, where single calls would take them one by one.
    #[inline(always)]
    pub(super) fn warm_up(&mut self, touch: impl Fn(*mut MaybeUninit<u8>)) {
        const LINE: usize = 64;
        const LONG_RUN: usize = tuned(3, 1) * LINE;
        const WINDOW: usize = 128 * LINE;

        let size = size_of::<T>();
        let known = distance(self.position, self.limit);
        if (1..WINDOW / 4).contains(&size) && known > 1 && known > LONG_RUN / size {
            let (first, adjacent) = self.span();
            let count = adjacent.min(WINDOW / size);
            self.limit = self.position.wrapping_add(count as u64);
            for line in 1..count * size / LINE {
                note_access(first.wrapping_add(line * LINE / size), 1);
                touch(first.wrapping_byte_add(line * LINE).cast());
            }
        }
    }

    /// For the consumer: leaves spent rings, and raises the limit as far towards `tail` as it can.
    #[inline(never)]
    pub(super) fn reach_for(&mut self, tail: u64, first: &Link) {
        self.limit = tail;
        loop {
            let link = self.link(first);
            // Acquire pairs with the Release in `Back::grow`: the new header and `start` are set.
            let Some(next) = NonNull::new(link.next.load(Ordering::Acquire)) else {
                return;
            };
            let start = link.start.load(Ordering::Relaxed);
            if start != self.position {
                if distance(self.position, start) < distance(self.position, tail) {
                    self.limit = start;
                }
                return;
            }
            // SAFETY: the producer has left this ring and every value in it is gone. It linked
            // `next` from a live ring of `T`, which only this cursor can free (rule 2).
            unsafe { mem::replace(&mut self.ring, Ring::from_header(next)).free() };
        }
    }
}

/// Values cut off from their queue. If one panics as they are dropped, the rest leak.
pub(crate) struct Backlog<T> {
    pub(super) cursor: Cursor<T>,
    pub(super) tail: u64,
}

impl<T> Drop for Backlog<T> {
    /// A value's panic reaches the caller, unless that would abort a thread already unwinding.
    fn drop(&mut self) {
        if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| self.clear()))
            && !thread::panicking()
        {
            panic::resume_unwind(panic);
        }
    }
}

impl<T> Backlog<T> {
    /// Only for `drop`.
    fn clear(&mut self) {
        let (cursor, no_link) = (&mut self.cursor, Link::new());
        // The last pass, with nothing left, leaves any ring that was linked but never used.
        loop {
            cursor.reach_for(self.tail, &no_link);
            let (slot, filled) = cursor.span();
            if filled == 0 {
                break;
            }
            note_access(slot, filled);
            // One by one: dropping a slice goes on after a panic, and aborts on a second one.
            for index in 0..filled {
                // SAFETY: the slot holds a value (rule 3), and nothing reads it again.
                unsafe { slot.add(index).drop_in_place() };
            }
            cursor.position = cursor.position.wrapping_add(filled as u64);
        }
        // SAFETY: this is the last ring of the chain, it is empty, and no other cursor is on it.
        unsafe { cursor.ring.free() };
    }
}
