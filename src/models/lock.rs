//! The lock lets one thread in at a time, and shows it, or an observer, what the last one did.

use std::sync::Arc;

use super::harness::Search::Full;
use super::harness::{Plain, Thread, check, check_race, spawn};
use crate::sync::{AtomicU32, Lock, Ordering};

#[test]
fn it_excludes() {
    check(Full(3), || {
        let lock = Arc::new(Lock::new(0));
        let others = [(); 2].map(|()| spawn(&lock, |lock| *lock.lock() += 1));
        *lock.lock() += 1;
        others.into_iter().for_each(Thread::join);
        assert_eq!(*lock.lock(), 3);
    });
}

#[test]
fn an_observer_waits_for_a_holder_that_it_knows_of() {
    check_race(Full(4), || {
        let shared = Arc::new((Lock::new(()), AtomicU32::new(0), Plain::default()));
        let (lock, entries, work) = &*shared;
        let holder = spawn(&shared, |(lock, entries, work)| {
            let _guard = lock.lock();
            entries.store(1, Ordering::Release);
            work.touch();
        });
        let has_entered = entries.load(Ordering::Acquire) == 1;
        if has_entered {
            lock.wait_until_free();
            work.touch();
        }
        holder.join();
        has_entered
    });
}

#[test]
fn an_observer_notices_a_torn_read() {
    check_race(Full(4), || {
        let shared = Arc::new((Lock::new(()), [0, 0].map(AtomicU32::new)));
        let (lock, pair) = &*shared;
        let writer = spawn(&shared, |(lock, pair)| {
            let _guard = lock.lock();
            pair.iter().for_each(|it| it.store(1, Ordering::Release));
        });
        let sequence = lock.wait_until_free();
        let [first, second] = pair.each_ref().map(|it| it.load(Ordering::Acquire));
        assert!(first == second || !lock.is_free_since(sequence));
        writer.join();
        first == second
    });
}
