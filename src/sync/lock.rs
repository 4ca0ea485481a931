//! A lock for critical sections of a few instructions. Unlocking it is one plain store.
//!
//! All its state is in itself, so it works between two copies of this crate, and after a `fork`
//! if no other thread held it or waited for it then.
//!
//! The word is `HELD`, or else an even number that grows with each unlock. That lets an observer
//! read atomics that are written under the lock without taking it, as with a seqlock.
//!
//! Unlocking wakes nobody. So a holder must not run user code, allocate, free or wait.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{AtomicU32, Contention, Ordering, UnsafeCell, peek};

const HELD: u32 = 1;

#[repr(C)]
pub(crate) struct Lock<T> {
    word: AtomicU32,
    contention: Contention,
    data: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the data, through a guard, so `T` is only ever sent.
unsafe impl<T: Send> Sync for Lock<T> {}

/// Exclusive access to a lock's data.
pub(crate) struct Guard<'a, T> {
    lock: &'a Lock<T>,
    /// What the word was before.
    sequence: u32,
    /// Sharing a guard shares the data, so the guard is `Sync` only if `T` is.
    data: PhantomData<&'a mut T>,
}

/// A time when a lock was free.
#[derive(Clone, Copy)]
pub(crate) struct Sequence(u32);

impl<T> Lock<T> {
    #[inline]
    pub(crate) fn new(data: T) -> Self {
        Self {
            word: AtomicU32::new(0),
            contention: Contention::default(),
            data: UnsafeCell::new(data),
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        Guard {
            lock: self,
            sequence: try_acquire(&self.word)
                .unwrap_or_else(|| acquire_contended(&self.word, &self.contention)),
            data: PhantomData,
        }
    }

    /// Says that a holder will usually be back at once. It then gets more done if those who find
    /// the lock held leave its cache line alone for a while.
    pub(crate) fn expect_streams(&self) {
        self.contention.expect_streams();
    }

    /// For one who takes the lock many times in a row, in between. Those who have waited long look at
    /// it only now and then, and would hardly ever find it free.
    #[inline]
    pub(crate) fn let_waiters_in(&self) {
        self.contention.wait_for_stalled();
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        // SAFETY: `&mut self` excludes every guard.
        self.data.with_mut(|data| unsafe { &mut *data })
    }

    /// `None` if the lock is held. Otherwise the caller sees all that earlier holders wrote, and the
    /// `SeqCst` loads of later holders see its earlier `SeqCst` stores.
    #[inline]
    pub(crate) fn sequence(&self) -> Option<Sequence> {
        // SeqCst acquires the Release in `Guard::drop`, and pairs with the SeqCst in `try_acquire`.
        let word = self.word.load(Ordering::SeqCst);
        (word != HELD).then_some(Sequence(word))
    }

    /// As `sequence`, after waiting for the current holder, if there is one.
    #[inline]
    pub(crate) fn wait_until_free(&self) -> Sequence {
        (self.sequence()).unwrap_or_else(|| self.contention.retry(false, || self.sequence()))
    }

    /// Whether the lock has stayed free. If so, the atomics that the caller has loaded since, with
    /// Acquire, show no part of a later holder's Release stores.
    #[inline]
    pub(crate) fn is_free_since(&self, sequence: Sequence) -> bool {
        // Relaxed: a load that saw a later holder's store has also made its locking visible.
        self.word.load(Ordering::Relaxed) == sequence.0
    }
}

#[inline]
fn try_acquire(word: &AtomicU32) -> Option<u32> {
    // SeqCst acquires the Release in `Guard::drop`, and pairs with the SeqCst in `sequence`: either
    // that sees this holder, or this thread's later SeqCst loads see the SeqCst stores before that.
    Some(word.swap(HELD, Ordering::SeqCst)).filter(|&before| before != HELD)
}

#[cold]
fn acquire_contended(word: &AtomicU32, contention: &Contention) -> u32 {
    contention.retry(true, || (peek(word) != HELD).then(|| try_acquire(word))?)
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: only the swap that sets `HELD` makes a guard, and only that guard's drop clears it.
        self.lock.data.with_mut(|data| unsafe { &*data })
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as in `deref`, and `&mut self` excludes other borrows through this guard.
        self.lock.data.with_mut(|data| unsafe { &mut *data })
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release pairs with the SeqCst in `try_acquire` and in `sequence`.
        (self.lock.word).store(self.sequence.wrapping_add(2), Ordering::Release);
    }
}
