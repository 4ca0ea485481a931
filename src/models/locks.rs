//! Each lock lets one thread in at a time, and shows it what the last one did.

use std::sync::Arc;

use super::harness::{Bias, Plain, Thread, check, spawn};
use crate::sync::{SideLock, SpinLock};

#[test]
fn spin_lock_excludes() {
    check(Bias::Off, 3, || {
        let lock = Arc::new(SpinLock::new(0));
        let others = [(); 2].map(|()| spawn(&lock, |lock| *lock.lock() += 1));
        *lock.lock() += 1;
        others.into_iter().for_each(Thread::join);
        assert_eq!(*lock.lock(), 3);
    });
}

#[test]
fn side_lock_excludes_without_a_bias() {
    check(Bias::Off, 3, || {
        let lock = Arc::new(SideLock::new(0));
        let worker = spawn(&lock, |lock| *lock.lock() += 1);
        let visitor = spawn(&lock, |lock| *lock.visit() += 1);
        *lock.lock_nestable() += 1;
        worker.join();
        visitor.join();
        assert_eq!(*lock.lock(), 3);
    });
}

#[test]
fn a_visitor_revokes_the_bias() {
    check(Bias::On, 4, || {
        let lock = Arc::new(SideLock::new(0));
        *lock.lock() += 1;
        let visitor = spawn(&lock, |lock| *lock.visit() += 1);
        *lock.lock() += 1;
        *lock.visit() += 1;
        visitor.join();
        assert_eq!(*lock.lock(), 4);
    });
}

#[test]
fn the_bias_goes_back_and_forth() {
    check(Bias::On, 3, || {
        let add_three = |lock: &SideLock<u8>| (0..3).for_each(|_| *lock.lock() += 1);
        let lock = Arc::new(SideLock::new(0));
        let rival = spawn(&lock, add_three);
        add_three(&lock);
        rival.join();
        assert_eq!(*lock.lock(), 6);
    });
}

#[test]
fn two_rivals_revoke_at_once() {
    check(Bias::On, 2, || {
        let lock = Arc::new(SideLock::new(0));
        *lock.lock() += 1;
        let rivals = [(); 2].map(|()| spawn(&lock, |lock| *lock.lock() += 1));
        *lock.lock() += 1;
        rivals.into_iter().for_each(Thread::join);
        assert_eq!(*lock.lock(), 4);
    });
}

/// Each thread has the bias of one lock, uses it, and then needs both.
#[test]
fn nested_locks_revoke_each_other_without_deadlock() {
    fn work(own: &SideLock<u8>, (outer, inner): &(SideLock<u8>, SideLock<u8>)) {
        *own.lock() += 1;
        *own.lock() += 1;
        let mut outer = outer.lock_nestable();
        *inner.lock_nestable() += 1;
        *outer += 1;
    }

    check(Bias::On, 3, || {
        let locks = Arc::new((SideLock::new(0), SideLock::new(0)));
        let other = spawn(&locks, |locks| work(&locks.1, locks));
        work(&locks.0, &locks);
        other.join();
        assert_eq!([&locks.0, &locks.1].map(|lock| *lock.lock()), [4, 4]);
    });
}

/// One mark serves all of a thread's locks, so a revoker may find it raised for another.
#[test]
fn a_mark_is_shared_between_locks() {
    check(Bias::On, 3, || {
        let locks = Arc::new([SideLock::new(0), SideLock::new(0)]);
        let add_to_each = || locks.iter().for_each(|lock| *lock.lock() += 1);
        add_to_each();
        let rival = spawn(&locks, |[first, _]| *first.lock() += 1);
        add_to_each();
        add_to_each();
        rival.join();
        assert_eq!(locks.each_ref().map(|lock| *lock.lock()), [4, 3]);
    });
}

fn earn_and_use_the_bias(lock: &SideLock<u8>) {
    *lock.lock() += 1;
    *lock.lock() += 1;
}

/// Takes a mark by way of another lock: the mark of an exited thread, if there is one.
fn inherit_and_use_the_bias(lock: &SideLock<u8>) {
    drop(SideLock::new(()).lock());
    *lock.lock() += 1;
}

#[test]
fn an_heir_sees_the_work_done_under_its_mark() {
    check(Bias::On, 3, || {
        let lock = Arc::new(SideLock::new(0));
        let first = spawn(&lock, earn_and_use_the_bias);
        let heir = spawn(&lock, inherit_and_use_the_bias);
        first.join();
        heir.join();
        assert_eq!(*lock.visit(), 3);
    });
}

/// The heir uses no bias here, because loom's fence in doing so would order everything.
#[test]
fn a_lease_alone_passes_the_work_on_to_the_heir_and_a_revoker() {
    // With no preemption, each thread runs from start to exit in turn.
    check(Bias::On, 0, || {
        let shared = Arc::new((SideLock::new(0), Plain::default()));
        let first = spawn(&shared, |(lock, work)| {
            earn_and_use_the_bias(lock);
            work.touch();
        });
        let heir = spawn(&shared, |(_, work)| {
            drop(SideLock::new(()).lock());
            work.touch();
        });
        loom::thread::yield_now();
        assert_eq!(*shared.0.visit(), 2);
        first.join();
        heir.join();
    });
}

#[test]
fn an_inherited_bias_is_revoked() {
    check(Bias::On, 3, || {
        let lock = Arc::new(SideLock::new(0));
        spawn(&lock, earn_and_use_the_bias).join();
        let heir = spawn(&lock, inherit_and_use_the_bias);
        *lock.visit() += 1;
        heir.join();
        assert_eq!(*lock.visit(), 4);
    });
}
