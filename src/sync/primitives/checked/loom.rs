//! loom explores small schedules exhaustively, with the stale reads that weak orderings allow.
//!
//! It runs all the threads of a model on one real thread, so `std`'s thread-locals are per model.

#[path = "loom_atomic.rs"]
mod atomic;
#[path = "loom_once.rs"]
mod once;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::Location;

pub(crate) use atomic::*;
pub(crate) use loom as engine;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{AtomicPtr, Ordering};
pub(crate) use once::OnceLock;

/// A thread that yields more often than this, with no write in between, is only repeating itself.
const USEFUL_YIELDS: u32 = 2;

thread_local! {
    static EXPLORED_YIELDS: Cell<u32> = const { Cell::new(USEFUL_YIELDS) };
    /// A cell for each slot that has been used, by address.
    static SLOTS: RefCell<BTreeMap<usize, UnsafeCell<()>>> = const { RefCell::new(BTreeMap::new()) };
}

loom::thread_local!(static YIELDS: Cell<u32> = Cell::new(0));

/// Forgets the previous execution.
pub(crate) fn begin_execution() {
    SLOTS.take();
    EXPLORED_YIELDS.set(USEFUL_YIELDS);
    reset_atomics();
}

/// Stops exploring this execution at its first wait for a lock, or at its second stale read.
pub(crate) fn prune_search() {
    EXPLORED_YIELDS.set(0);
    limit_stale_reads(1);
}

/// Executions must repeat exactly, so a model that needs another order spells it out.
pub(crate) fn random(range: Range<usize>) -> usize {
    range.start
}

/// A spin is bounded, or repeats only after another thread has made progress. So loom is free to
/// run nobody else, and reports a spin that does wait for somebody as endless.
#[track_caller]
pub(crate) fn spin_loop() {
    // A snapshot that starts again has changed nothing, so what follows is also explored in the
    // schedule where it started later. Only the models' speed depends on recognising it.
    if Location::caller().file().ends_with("observe.rs") {
        loom::skip_branch();
    }
}

pub(crate) fn yield_now() {
    // Or loom would let two waiters take turns for ever, while the holder of their lock stands still.
    if YIELDS.with(|yields| yields.replace(yields.get() + 1)) >= EXPLORED_YIELDS.get() {
        loom::skip_branch();
    }
    loom::thread::yield_now();
}

fn addresses(first: *mut u8, count: usize, size: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| first.addr() + index * size)
}

pub(crate) fn note_access(first: *mut u8, count: usize, size: usize) {
    SLOTS.with_borrow_mut(|slots| {
        for address in addresses(first, count, size) {
            slots.entry(address).or_default().with_mut(|_| ());
        }
    });
}

pub(crate) fn note_free(first: *mut u8, count: usize, size: usize) {
    SLOTS.with_borrow_mut(|slots| {
        for cell in addresses(first, count, size).filter_map(|address| slots.remove(&address)) {
            cell.with_mut(|_| ());
        }
    });
}

fn note_progress() {
    let _ = YIELDS.try_with(|yields| yields.set(0));
}
