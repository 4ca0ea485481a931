//! A wait queue with stable keys: a doubly linked list whose nodes live in a slab.
//!
//! Waking a waiter does not remove it, so it keeps its place until its call is over. Waiters are
//! woken in order, so those that are awake are always the first few, and a cursor marks the rest.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};
use std::{iter, mem};

/// Names a waiter from when it registers until it unregisters.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct WaitKey(NonZeroU32);

impl WaitKey {
    const FIRST: Self = Self(NonZeroU32::MIN);

    /// Counts from zero, and stays below the slab's capacity.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(crate) struct Node<E> {
    previous: Option<WaitKey>,
    /// Also chains the vacant nodes.
    next: Option<WaitKey>,
    entry: E,
}

/// The nodes of all of a channel's queues. It never allocates or frees by itself, because it is
/// used under the channel's lock.
#[derive(Default)]
pub(super) struct Slab<E> {
    len: u32,
    /// The vacant node that was used last, if any is vacant.
    vacant: Option<WaitKey>,
    /// Inline, so that a channel with one waiter at a time allocates nothing for it.
    first: Node<E>,
    others: Vec<Node<E>>,
}

impl<E: Default> Slab<E> {
    /// Storage for this many nodes is kept when the last waiter leaves.
    const KEPT: usize = 128;

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        1 + self.others.capacity()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.len as usize == self.capacity()
    }

    /// Takes a vacant node, whose entry is as its last user left it. The slab must not be full.
    #[inline(always)]
    pub(super) fn occupy(&mut self) -> WaitKey {
        self.len += 1;
        match self.vacant {
            Some(key) => {
                self.vacant = self.node(key).next;
                key
            }
            None if self.len == 1 => WaitKey::FIRST,
            None => {
                self.others.push(Node::default());
                WaitKey(NonZeroU32::MIN.saturating_add(self.len - 1))
            }
        }
    }

    /// The node must be in no queue.
    #[inline]
    pub(super) fn vacate(&mut self, key: WaitKey) {
        self.len -= 1;
        self.node_mut(key).next = self.vacant.replace(key);
    }

    pub(super) fn storage(&mut self) -> &mut Vec<Node<E>> {
        &mut self.others
    }

    /// Whether a crowd has left storage behind.
    #[inline]
    pub(super) fn has_excess(&self) -> bool {
        self.is_empty() && self.capacity() > Self::KEPT
    }

    #[inline]
    pub(super) fn take_excess(&mut self) -> Option<Vec<Node<E>>> {
        self.has_excess().then(|| {
            self.vacant = None;
            mem::take(&mut self.others)
        })
    }
}

impl<E> Slab<E> {
    #[inline]
    fn node(&self, key: WaitKey) -> &Node<E> {
        match key.index().checked_sub(1) {
            None => &self.first,
            Some(index) => &self.others[index],
        }
    }

    #[inline]
    fn node_mut(&mut self, key: WaitKey) -> &mut Node<E> {
        match key.index().checked_sub(1) {
            None => &mut self.first,
            Some(index) => &mut self.others[index],
        }
    }

    /// The waiter ahead of `key` in its queue.
    #[inline]
    pub(super) fn previous(&self, key: WaitKey) -> Option<WaitKey> {
        self.node(key).previous
    }
}

impl<E> Index<WaitKey> for Slab<E> {
    type Output = E;

    #[inline]
    fn index(&self, key: WaitKey) -> &E {
        &self.node(key).entry
    }
}

impl<E> IndexMut<WaitKey> for Slab<E> {
    #[inline]
    fn index_mut(&mut self, key: WaitKey) -> &mut E {
        &mut self.node_mut(key).entry
    }
}

/// How many waiters a queue has, and how many of them are asleep. It is one word, so that it can be
/// published with one store.
#[derive(Clone, Copy, Default)]
pub(crate) struct Census(pub(crate) u64);

impl Census {
    const QUEUED: u64 = 1;
    const ASLEEP: u64 = 1 << 32;

    /// How many values or slots are spoken for.
    #[inline]
    pub(crate) fn queued(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    pub(crate) fn asleep(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    pub(crate) fn awake(self) -> usize {
        self.queued() - self.asleep()
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct WaitQueue {
    /// The first waiter that is asleep.
    cursor: Option<WaitKey>,
    last: Option<WaitKey>,
    census: Census,
}

impl WaitQueue {
    #[inline]
    pub(super) fn census(&self) -> Census {
        self.census
    }

    #[inline]
    pub(super) fn first_asleep(&self) -> Option<WaitKey> {
        self.cursor
    }

    #[inline]
    pub(super) fn last(&self) -> Option<WaitKey> {
        self.last
    }

    #[inline]
    pub(super) fn last_awake<E>(&self, slab: &Slab<E>) -> Option<WaitKey> {
        self.cursor.map_or(self.last, |key| slab.previous(key))
    }

    pub(super) fn sleepers<E>(&self, slab: &Slab<E>) -> impl Iterator<Item = WaitKey> {
        iter::successors(self.cursor, |&key| slab.node(key).next)
    }

    /// Adds a waiter that is asleep.
    #[inline(always)]
    pub(super) fn push_back<E>(&mut self, slab: &mut Slab<E>, key: WaitKey) {
        let previous = self.last.replace(key);
        let node = slab.node_mut(key);
        (node.previous, node.next) = (previous, None);
        if let Some(previous) = previous {
            slab.node_mut(previous).next = Some(key);
        }
        self.cursor = self.cursor.or(Some(key));
        self.census.0 += Census::QUEUED + Census::ASLEEP;
    }

    #[inline(always)]
    pub(super) fn unlink<E>(&mut self, slab: &mut Slab<E>, key: WaitKey, is_awake: bool) {
        let Node { previous, next, .. } = *slab.node(key);
        if let Some(previous) = previous {
            slab.node_mut(previous).next = next;
        }
        match next {
            Some(next) => slab.node_mut(next).previous = previous,
            None => self.last = previous,
        }
        if self.cursor == Some(key) {
            self.cursor = next;
        }
        self.census.0 -= Census::QUEUED + if is_awake { 0 } else { Census::ASLEEP };
    }

    /// Counts the first sleeper as awake, and returns it.
    #[inline(always)]
    pub(super) fn advance<E>(&mut self, slab: &Slab<E>) -> Option<WaitKey> {
        let key = self.cursor?;
        self.cursor = slab.node(key).next;
        self.census.0 -= Census::ASLEEP;
        Some(key)
    }

    /// Counts the last waiter that is awake as asleep again, and returns it.
    pub(super) fn retreat<E>(&mut self, slab: &Slab<E>) -> Option<WaitKey> {
        let key = self.last_awake(slab)?;
        self.cursor = Some(key);
        self.census.0 += Census::ASLEEP;
        Some(key)
    }
}

#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests {
    use super::*;

    #[test]
    fn random_calls_agree_with_a_vector() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut slab, mut queue) = (Slab::<usize>::default(), WaitQueue::default());
        slab.storage().reserve_exact(7);
        let (mut keys, mut awake) = (Vec::new(), 0);
        for step in 0..if cfg!(miri) { 200 } else { 10_000 } {
            match rng.u8(..4) {
                0 if !slab.is_full() => {
                    let key = slab.occupy();
                    slab[key] = step;
                    queue.push_back(&mut slab, key);
                    keys.push((key, step));
                }
                1 if !keys.is_empty() => {
                    let place = rng.usize(..keys.len());
                    let (key, entry) = keys.remove(place);
                    queue.unlink(&mut slab, key, place < awake);
                    awake -= usize::from(place < awake);
                    assert_eq!(slab[key], entry);
                    slab.vacate(key);
                }
                2 => {
                    assert_eq!(queue.advance(&slab), keys.get(awake).map(|it| it.0));
                    awake = keys.len().min(awake + 1);
                }
                _ => {
                    assert_eq!(queue.retreat(&slab), keys[..awake].last().map(|it| it.0));
                    awake = awake.saturating_sub(1);
                }
            }
            assert_eq!(
                (queue.census().queued(), queue.census().awake()),
                (keys.len(), awake)
            );
            assert!(
                queue
                    .sleepers(&slab)
                    .eq(keys[awake..].iter().map(|it| it.0))
            );
            assert_eq!(slab.capacity(), 8);
        }
    }
}
