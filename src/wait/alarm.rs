//! Wakes tasks at given instants, from one thread that starts on first use.

use std::collections::BTreeMap;
use std::sync::Once;
use std::task::Waker;
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::wakeups::wake;

type Key = (Instant, u64);

struct Schedule {
    alarms: BTreeMap<Key, Waker>,
    issued: u64,
    /// When the thread will look again by itself.
    next_look: Option<Instant>,
}

static SCHEDULE: Mutex<Schedule> = Mutex::new(Schedule {
    alarms: BTreeMap::new(),
    issued: 0,
    next_look: None,
});
static SOONER: Condvar = Condvar::new();
static THREAD: Once = Once::new();

/// Dropping it cancels it.
pub(super) struct Alarm(Key);

impl Alarm {
    pub(super) fn set(at: Instant, waker: Waker) -> Self {
        THREAD.call_once_force(|_| {
            let thread = thread::Builder::new().name("anychan-timer".into());
            thread
                .spawn(ring_alarms)
                .expect("async timers need a thread");
        });
        let mut schedule = SCHEDULE.lock();
        schedule.issued += 1;
        let key = (at, schedule.issued);
        schedule.alarms.insert(key, waker);
        if schedule.next_look.is_none_or(|next_look| at < next_look) {
            schedule.next_look = Some(at);
            SOONER.notify_one();
        }
        Self(key)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // Named, so that the waker is dropped after the lock is released.
        let _waker = SCHEDULE.lock().alarms.remove(&self.0);
    }
}

fn ring_alarms() {
    let mut schedule = SCHEDULE.lock();
    loop {
        let now = Instant::now();
        if let Some(due) = schedule
            .alarms
            .first_entry()
            .filter(|first| first.key().0 <= now)
        {
            let waker = due.remove();
            MutexGuard::unlocked(&mut schedule, || wake(waker));
            continue;
        }
        // A look that is already planned stays, so timeouts that are set and cancelled in a loop
        // do not wake this thread each time.
        let first = schedule.alarms.first_key_value().map(|(key, _)| key.0);
        schedule.next_look = super::earlier(first, schedule.next_look.filter(|&at| at > now));
        match schedule.next_look {
            Some(at) => drop(SOONER.wait_until(&mut schedule, at)),
            None => SOONER.wait(&mut schedule),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_thread_plans_no_look_in_the_past() {
        let at = Instant::now();
        let _alarm = Alarm::set(at, Waker::noop().clone());
        while SCHEDULE.lock().next_look.is_some_and(|next| next <= at) {
            thread::yield_now();
        }
        assert!(SCHEDULE.lock().alarms.keys().all(|key| key.0 > at));
    }
}
