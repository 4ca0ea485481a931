//! loom explores small schedules exhaustively, with the stale reads that weak orderings allow.
//!
//! It runs all the threads of a model on one real thread, so `std`'s thread-locals are per model.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::{Deref, Range};

pub(crate) use loom as engine;
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{AtomicPtr, Ordering, fence};

/// A thread that yields more often than this, with no store in between, is only repeating itself.
const USEFUL_YIELDS: u32 = 2;

thread_local! {
    static HAS_BARRIER: Cell<bool> = const { Cell::new(false) };
    /// A cell for each slot that has been used, by address.
    static SLOTS: RefCell<BTreeMap<usize, UnsafeCell<()>>> = const { RefCell::new(BTreeMap::new()) };
}

loom::thread_local!(static YIELDS: Cell<u32> = Cell::new(0));

/// Forgets the previous execution.
pub(crate) fn begin_execution(has_barrier: bool) {
    HAS_BARRIER.set(has_barrier);
    SLOTS.take();
}

pub(crate) fn barrier_is_available() -> bool {
    HAS_BARRIER.get()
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

/// loom leaves a store unordered with a concurrent exchange, which no processor does, and a waiter
/// may then never see a lock released. So here a store is an exchange whose result is ignored.
macro_rules! atomics {
    ($($name:ident($value:ty)),*) => {$(
        #[derive(Default)]
        pub(crate) struct $name(loom::sync::atomic::$name);

        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            pub(crate) fn store(&self, value: $value, ordering: Ordering) {
                let _ = YIELDS.try_with(|yields| yields.set(0));
                self.0.swap(value, ordering);
            }
        }

        impl Deref for $name {
            type Target = loom::sync::atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )*};
}

atomics!(
    AtomicBool(bool),
    AtomicU8(u8),
    AtomicU16(u16),
    AtomicU32(u32),
    AtomicU64(u64),
    AtomicUsize(usize)
);
