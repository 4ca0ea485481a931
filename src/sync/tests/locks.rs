//! Exclusion, and when a bias is granted and revoked.

use std::thread;

use super::{BARRIERS, STREAK, await_barrier, run_streak};
use crate::sync::{SideLock, SpinLock};

fn on_another_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn on_four_threads(work: impl Fn() + Sync) {
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(&work)));
}

#[test]
fn a_spin_lock_loses_no_update() {
    const UPDATES: u64 = if cfg!(miri) { 50 } else { 50_000 };
    let lock = SpinLock::new(0);
    on_four_threads(|| (0..UPDATES).for_each(|_| *lock.lock() += 1));
    assert_eq!(*lock.lock(), 4 * UPDATES);
}

/// Many locks, because each revocation makes the next bias of a lock dearer.
#[test]
fn side_locks_lose_no_update_as_their_bias_changes_hands() {
    await_barrier();
    let count = if cfg!(miri) { 1 } else { 200 };
    let locks: Vec<_> = (0..count).map(|_| SideLock::new(0)).collect();
    on_four_threads(|| {
        for lock in &locks {
            run_streak(lock);
            *lock.visit() += 1;
            *lock.lock_nestable() += 1;
        }
    });
    for lock in &locks {
        assert_eq!(*lock.lock(), 4 * (STREAK + 2));
    }
}

#[test]
fn a_streak_earns_the_bias_if_there_is_a_barrier() {
    let has_barrier = await_barrier();
    assert_eq!(run_streak(&SideLock::new(0)), has_barrier);
}

#[test]
fn visits_earn_no_bias() {
    await_barrier();
    let lock = SideLock::new(0);
    (0..STREAK).for_each(|_| *lock.visit() += 1);
    assert!(lock.enter_biased().is_none());
}

#[test]
fn only_another_thread_revokes_a_bias_and_only_once() {
    if !await_barrier() {
        return;
    }
    let lock = SideLock::new(0);
    assert!(run_streak(&lock));
    drop(lock.visit());
    drop(lock.lock_nestable());
    assert!(lock.enter_biased().is_some());

    let barriers = on_another_thread(|| {
        (0..3).for_each(|_| drop(lock.visit()));
        BARRIERS.get()
    });
    assert_eq!(barriers, 1);
    assert!(lock.enter_biased().is_none());
}

#[test]
fn more_threads_than_there_are_marks_earn_a_bias_in_turn() {
    if await_barrier() {
        assert!((0..1100).all(|_| on_another_thread(|| run_streak(&SideLock::new(0)))));
    }
}

#[test]
fn a_lock_works_in_the_destructors_of_an_exiting_thread() {
    struct LastWords(&'static SideLock<u64>);

    impl Drop for LastWords {
        fn drop(&mut self) {
            run_streak(self.0);
        }
    }

    static LOCK: std::sync::LazyLock<SideLock<u64>> = std::sync::LazyLock::new(|| SideLock::new(0));
    thread_local! {
        // One is set up before the mark's lease and one after, so one of them outlives it.
        static EARLY: LastWords = LastWords(&LOCK);
        static LATE: LastWords = LastWords(&LOCK);
    }

    await_barrier();
    on_another_thread(|| {
        EARLY.with(|_| run_streak(&LOCK));
        LATE.with(|_| ());
    });
    assert_eq!(*LOCK.lock(), 3 * STREAK);
}
