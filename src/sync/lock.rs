//! Two locks for critical sections of a few instructions. Unlocking either is one plain store.
//!
//! A lock's word is `FREE`, `HELD`, or, in a [`SideLock`], the number of the
//! [`Mark`] of the thread that it is biased to.
//!
//! 1. A thread is inside if it changed the word to `HELD`, or if it raised its own mark and then
//!    found that mark in the word.
//! 2. Only a thread that is inside by the first way writes a mark into the word, and only its own.
//! 3. Whoever replaces a mark with `HELD` issues the heavy barrier and waits until that mark is
//!    lowered. The barrier pairs with the light one in `enter_biased`, so either the owner sees
//!    `HELD` or the revoker sees the raised mark.
//!
//! Under a guard there must be no user code and no waiting. Only a guard from
//! [`SideLock::lock_nestable`] may be held while another side lock is taken: with any other, the
//! thread might wait for its own mark.

use std::hint::cold_path;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::backoff::Backoff;
use super::bias::Streak;
use super::mark::{Mark, RAISED, thread_tag};
use super::{AtomicU16, Ordering, UnsafeCell, barrier, peek};

const FREE: u16 = 0;
const HELD: u16 = 1;

/// A lock that costs one atomic exchange.
pub(crate) struct SpinLock<T> {
    word: AtomicU16,
    data: UnsafeCell<T>,
}

/// A lock that costs no atomic exchange at all for a thread that keeps taking it.
pub(crate) struct SideLock<T> {
    word: AtomicU16,
    streak: UnsafeCell<Streak>,
    data: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the cell, through a guard, so `T` is only ever sent.
unsafe impl<T: Send> Sync for SpinLock<T> {}
// SAFETY: as above; `streak` is touched only by the thread that changed the word to `HELD`.
unsafe impl<T: Send> Sync for SideLock<T> {}

/// Exclusive access to a lock's data.
pub(crate) struct Guard<'a, T> {
    data: &'a UnsafeCell<T>,
    /// The lock's word or the thread's mark, whichever lets the next thread in.
    latch: &'a AtomicU16,
    unlatched: u16,
    /// A mark must be lowered by its own thread.
    not_send: PhantomData<*mut T>,
}

impl<T> SpinLock<T> {
    pub(crate) fn new(data: T) -> Self {
        Self {
            word: AtomicU16::new(FREE),
            data: UnsafeCell::new(data),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        // Acquire pairs with the Release in `Guard::drop`.
        if self.word.swap(HELD, Ordering::Acquire) == HELD {
            seize(&self.word, Backoff::eager());
        }
        Guard::new(&self.data, &self.word, FREE)
    }
}

impl<T> SideLock<T> {
    pub(crate) fn new(data: T) -> Self {
        Self {
            word: AtomicU16::new(FREE),
            streak: UnsafeCell::new(Streak::new()),
            data: UnsafeCell::new(data),
        }
    }

    /// Locks for the side's own work, which earns the bias.
    #[inline(always)]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        self.enter_biased()
            .unwrap_or_else(|| Guard::new(&self.data, &self.word, self.enter_plainly(true)))
    }

    /// Locks on behalf of the other side. A poller must not earn a bias that its partner would
    /// then have to revoke.
    #[inline]
    pub(crate) fn visit(&self) -> Guard<'_, T> {
        self.enter_biased().unwrap_or_else(|| self.lock_nestable())
    }

    /// Visits without raising the mark, which a revoker of the next lock might be waiting on.
    #[inline]
    pub(crate) fn lock_nestable(&self) -> Guard<'_, T> {
        Guard::new(&self.data, &self.word, self.enter_plainly(false))
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        // SAFETY: `&mut self` excludes every guard.
        self.data.with_mut(|data| unsafe { &mut *data })
    }

    #[inline(always)]
    pub(super) fn enter_biased(&self) -> Option<Guard<'_, T>> {
        let mark = &Mark::current()?.state;
        // Relaxed: this thread's own value. No word ever matches `RAISED`.
        let number = mark.load(Ordering::Relaxed);
        // Relaxed, this and the next: the barrier orders them (rule 3), and a word that still holds
        // the number has let nobody else in (rule 2).
        mark.store(RAISED, Ordering::Relaxed);
        let guard = Guard::new(&self.data, mark, number);
        barrier::light();
        if self.word.load(Ordering::Relaxed) != number {
            cold_path();
            return None;
        }
        Some(guard)
    }

    /// Takes the word, ending another thread's bias. Returns what to leave in it on unlocking.
    #[inline(never)]
    fn enter_plainly(&self, earns_bias: bool) -> u16 {
        // Acquire pairs with the Release in `Guard::drop`.
        if self
            .word
            .compare_exchange(FREE, HELD, Ordering::Acquire, Ordering::Relaxed)
            .is_ok()
        {
            self.count_use(earns_bias)
        } else {
            self.enter_contended(earns_bias)
        }
    }

    #[inline(never)]
    fn enter_contended(&self, earns_bias: bool) -> u16 {
        let previous = seize(&self.word, Backoff::aloof());
        // Relaxed: this thread's own value.
        if Mark::current().is_some_and(|mark| mark.state.load(Ordering::Relaxed) == previous) {
            return previous;
        }
        if previous != FREE {
            revoke(Mark::numbered(previous));
            self.with_streak(Streak::raise_price);
        }
        self.count_use(earns_bias)
    }

    /// The word must be `HELD` by this thread. Returns what to leave in it.
    #[inline(always)]
    fn count_use(&self, earns_bias: bool) -> u16 {
        if !earns_bias {
            self.with_streak(|streak| streak.interrupt(thread_tag()));
        } else if self.with_streak(|streak| streak.extend(thread_tag())) {
            return grant();
        }
        FREE
    }

    #[inline(always)]
    fn with_streak<R>(&self, action: impl FnOnce(&mut Streak) -> R) -> R {
        // SAFETY: the callers have changed the word to `HELD`, and biased threads never come here.
        self.streak
            .with_mut(|streak| action(unsafe { &mut *streak }))
    }
}

/// Changes `word` to `HELD` and returns what it replaced.
#[inline(never)]
fn seize(word: &AtomicU16, mut backoff: Backoff) -> u16 {
    loop {
        let seen = peek(word);
        // Acquire pairs with the Release in `Guard::drop`.
        if seen != HELD
            && word
                .compare_exchange(seen, HELD, Ordering::Acquire, Ordering::Relaxed)
                .is_ok()
        {
            return seen;
        }
        backoff.snooze();
    }
}

#[cold]
fn grant() -> u16 {
    barrier::is_available()
        .then(Mark::lease)
        .flatten()
        .unwrap_or(FREE)
}

#[cold]
fn revoke(owner: &Mark) {
    barrier::heavy();
    let mut backoff = Backoff::eager();
    // Acquire pairs with the Release in `Guard::drop`, which lowers the mark.
    while owner.state.load(Ordering::Acquire) == RAISED {
        backoff.snooze();
    }
}

impl<'a, T> Guard<'a, T> {
    #[inline(always)]
    fn new(data: &'a UnsafeCell<T>, latch: &'a AtomicU16, unlatched: u16) -> Self {
        Self {
            data,
            latch,
            unlatched,
            not_send: PhantomData,
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a guard leaves this file only once its thread is inside, alone (rules 1 to 3).
        self.data.with_mut(|data| unsafe { &*data })
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and `&mut self` excludes other borrows through this guard.
        self.data.with_mut(|data| unsafe { &mut *data })
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // Release pairs with the Acquire in `SpinLock::lock`, `enter_plainly`, `seize` or `revoke`.
        self.latch.store(self.unlatched, Ordering::Release);
    }
}
