//! The global allocator, with counters that are off outside [`watch`].
//!
//! A timed run pays only for loads from a cache line that nobody writes.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

use super::heap::Heap;

#[global_allocator]
static ALLOCATOR: Counting = Counting {
    heap: Heap::new(),
    on: AtomicBool::new(false),
    allocations: AtomicIsize::new(0),
    live: AtomicIsize::new(0),
    peak: AtomicIsize::new(0),
};

/// Aligned so that no busy static shares the flag's cache line.
#[repr(align(128))]
struct Counting {
    heap: Heap,
    on: AtomicBool,
    allocations: AtomicIsize,
    live: AtomicIsize,
    peak: AtomicIsize,
}

impl Counting {
    #[inline]
    fn record(&self, freed: usize, allocated: usize) {
        if self.on.load(Relaxed) {
            let growth = allocated as isize - freed as isize;
            self.allocations.fetch_add((allocated > 0).into(), Relaxed);
            let live = self.live.fetch_add(growth, Relaxed) + growth;
            self.peak.fetch_max(live, Relaxed);
        }
    }
}

// SAFETY: every call goes to the heap unchanged, and counting neither allocates nor unwinds.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.record(0, layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { self.heap.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.record(0, layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { self.heap.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.record(layout.size(), size);
        // SAFETY: the caller upholds the same contract, and `block` came from the heap.
        unsafe { self.heap.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.record(layout.size(), 0);
        // SAFETY: the caller upholds the same contract, and `block` came from the heap.
        unsafe { self.heap.dealloc(block, layout) }
    }
}

pub struct Usage {
    pub allocations: f64,
    /// Bytes still allocated at the end.
    pub live: f64,
    /// The most bytes allocated at one time.
    pub peak: f64,
}

/// Counts what every thread allocates during `work`. What `work` returns is still live.
pub fn watch<R>(work: impl FnOnce() -> R) -> (R, Usage) {
    ALLOCATOR.on.store(true, Relaxed);
    let result = work();
    ALLOCATOR.on.store(false, Relaxed);
    let take = |counter: &AtomicIsize| counter.swap(0, Relaxed) as f64;
    let usage = Usage {
        allocations: take(&ALLOCATOR.allocations),
        live: take(&ALLOCATOR.live),
        peak: take(&ALLOCATOR.peak),
    };
    (result, usage)
}
