//! loom explores small schedules exhaustively, with the stale reads that weak orderings allow.
//!
//! It runs all the threads of a model on one real thread, so `std`'s thread-locals are per model.

#[path = "loom_atomic.rs"]
mod atomic;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use atomic::*;
pub(crate) use loom as engine;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{AtomicPtr, Ordering, fence};

/// A thread that yields more often than this, with no write in between, is only repeating itself.
const USEFUL_YIELDS: u32 = 2;

thread_local! {
    static HAS_BARRIER: Cell<bool> = const { Cell::new(false) };
    static GRANTS: Cell<u64> = const { Cell::new(0) };
    /// A cell for each slot that has been used, by address.
    static SLOTS: RefCell<BTreeMap<usize, UnsafeCell<()>>> = const { RefCell::new(BTreeMap::new()) };
}

loom::thread_local!(static YIELDS: Cell<u32> = Cell::new(0));

/// Forgets the previous execution, and starts without a barrier.
pub(crate) fn begin_execution() {
    HAS_BARRIER.set(false);
    SLOTS.take();
    forget_threads();
}

pub(crate) fn provide_barrier() {
    HAS_BARRIER.set(true);
}

pub(crate) fn barrier_is_available() -> bool {
    GRANTS.set(GRANTS.get() + u64::from(HAS_BARRIER.get()));
    HAS_BARRIER.get()
}

/// How many biases have been granted since the last call.
pub(crate) fn take_grants() -> u64 {
    GRANTS.take()
}

/// Executions must repeat exactly, so a model that needs another order spells it out.
pub(crate) fn random(range: Range<usize>) -> usize {
    range.start
}

pub(crate) fn yield_now() {
    // Or loom would let two waiters take turns for ever, while the holder of their lock stands still.
    if YIELDS.with(|yields| yields.replace(yields.get() + 1)) >= USEFUL_YIELDS {
        loom::skip_branch();
    }
    loom::thread::yield_now();
}

fn addresses<T>(first: *mut T, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| first.wrapping_add(index).addr())
}

pub(crate) fn note_access<T>(first: *mut T, count: usize) {
    SLOTS.with_borrow_mut(|slots| {
        for address in addresses(first, count) {
            slots.entry(address).or_default().with_mut(|_| ());
        }
    });
}

pub(crate) fn note_free<T>(first: *mut T, count: usize) {
    SLOTS.with_borrow_mut(|slots| {
        for cell in addresses(first, count).filter_map(|address| slots.remove(&address)) {
            cell.with_mut(|_| ());
        }
    });
}

fn note_progress() {
    let _ = YIELDS.try_with(|yields| yields.set(0));
}
