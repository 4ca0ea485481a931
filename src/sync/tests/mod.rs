//! The locks and the barrier on real threads. The loom models cover their orderings.

mod barrier;
mod locks;
#[cfg(all(target_os = "linux", not(miri)))]
mod sandbox;

use std::cell::Cell;
use std::thread;

use super::SideLock;

/// More uses in a row than the bias of a new lock costs.
const STREAK: u64 = 1024;

thread_local! {
    /// How many heavy barriers this thread has issued: one for each bias that it has revoked.
    static BARRIERS: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn count_barrier() {
    BARRIERS.set(BARRIERS.get() + 1);
}

/// Waits until biases are granted. If they never will be, says why and returns false.
fn await_barrier() -> bool {
    if !super::barrier::os::register() {
        eprintln!("no bias to test: `membarrier` is missing, refused or switched off");
        return false;
    }
    while !super::barrier::is_available() {
        thread::yield_now();
    }
    true
}

/// Adds `STREAK`, one at a time, and returns whether this thread then has the bias.
fn run_streak(lock: &SideLock<u64>) -> bool {
    (0..STREAK).for_each(|_| *lock.lock() += 1);
    lock.enter_biased().is_some()
}
