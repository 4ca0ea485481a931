//! loom's atomics, with three of their faults mended.
//!
//! 1. loom leaves a store unordered with a concurrent exchange, which no processor does, and a
//!    waiter may then never see a lock released. So here a store first looks at the latest value.
//! 2. loom tries a write ahead of only the latest read, which is often the writer's own, and so
//!    misses schedules. So here each thread also reads a shadow of its own, which writers touch.
//! 3. loom takes `SeqCst` for `AcqRel`. So here, for a model that asks, a fence follows each `SeqCst`
//!    write and precedes each `SeqCst` load.

use std::cell::Cell;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

use loom::MAX_THREADS;
use loom::sync::atomic as raw;

std::thread_local! {
    static THREADS: Cell<usize> = const { Cell::new(0) };
    static STALE_READS_LEFT: Cell<u32> = const { Cell::new(0) };
    static HAS_TOTAL_ORDER: Cell<bool> = const { Cell::new(false) };
}
loom::thread_local!(static THREAD: usize = THREADS.replace(THREADS.get() + 1));

/// Restarts the numbering of threads, because executions must repeat exactly.
pub(super) fn reset_atomics() {
    THREADS.set(0);
    HAS_TOTAL_ORDER.set(false);
    STALE_READS_LEFT.set(u32::MAX);
}

/// Stops exploring this execution at the stale read that follows the next `count`.
pub(super) fn limit_stale_reads(count: u32) {
    STALE_READS_LEFT.set(count);
}

fn note_stale_read() {
    match STALE_READS_LEFT.get().checked_sub(1) {
        Some(left) => STALE_READS_LEFT.set(left),
        None => loom::skip_branch(),
    }
}

/// Gives `SeqCst` its meaning for the rest of this execution. It is not the default, because loom
/// lets the fences order everything, which would hide a missing Acquire or Release.
pub(crate) fn honour_seq_cst() {
    HAS_TOTAL_ORDER.set(true);
}

fn fence(ordering: Ordering) {
    if ordering == SeqCst && HAS_TOTAL_ORDER.get() {
        raw::fence(SeqCst);
    }
}

#[derive(Default)]
struct Shadow {
    /// Whether the thread has read the atomic since it was last written. Hidden from loom.
    has_read: std::sync::atomic::AtomicBool,
    visible: raw::AtomicBool,
}

#[derive(Default)]
struct Shadows([Shadow; MAX_THREADS]);

impl Shadows {
    /// `read` returns the value, and whether it is stale.
    fn read<R>(&self, ordering: Ordering, read: impl FnOnce() -> (R, bool)) -> R {
        fence(ordering);
        let Ok(shadow) = THREAD.try_with(|&thread| &self.0[thread]) else {
            return read().0;
        };
        shadow.visible.load(Relaxed);
        let (value, is_stale) = read();
        let is_repeat = shadow.has_read.swap(true, Relaxed);
        if is_stale && !is_repeat {
            note_stale_read();
        }
        value
    }

    fn write<R>(&self, ordering: Ordering, write: impl FnOnce() -> R) -> R {
        let writer = THREAD.try_with(|&thread| thread).ok();
        for (thread, shadow) in self.0.iter().enumerate() {
            if shadow.has_read.swap(false, Relaxed) && Some(thread) != writer {
                // Fails, so it leaves no stale value to explore, but still counts as a write.
                let _ = shadow
                    .visible
                    .compare_exchange(true, true, Relaxed, Relaxed);
            }
        }
        let result = write();
        fence(ordering);
        result
    }
}

macro_rules! atomics {
    ($($name:ident($value:ty, has_one_writer: $has_one_writer:literal): $($update:ident)*;)*) => {$(
        /// The last field is the latest value, hidden from loom.
        #[derive(Default)]
        pub(crate) struct $name(raw::$name, Box<Shadows>, std::sync::atomic::$name);

        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                Self(raw::$name::new(value), Box::default(), value.into())
            }

            pub(crate) fn load(&self, ordering: Ordering) -> $value {
                self.1.read(ordering, || {
                    let value = self.0.load(ordering);
                    (value, value != self.2.load(Relaxed))
                })
            }

            pub(crate) fn store(&self, value: $value, ordering: Ordering) {
                // Repeating a value would only give each later load two equal choices to explore.
                if $has_one_writer && self.2.load(Relaxed) == value {
                    return;
                }
                super::note_progress();
                // Changes nothing, whether or not it fails. No thread may run between the two.
                let _ = self.compare_exchange(!value, !value, Relaxed, Relaxed);
                loom::stop_exploring();
                self.0.store(value, ordering);
                self.2.store(value, Relaxed);
                loom::explore();
                fence(ordering);
            }

            pub(crate) fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let exchange = || self.0.compare_exchange(old, new, success, failure);
                self.1.write(success, exchange).inspect(|_| self.2.store(new, Relaxed))
            }

            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                mut update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let exchange = || self.0.fetch_update(success, failure, &mut update);
                let outcome = self.1.write(success, exchange);
                outcome.inspect(|_| _ = self.2.fetch_update(Relaxed, Relaxed, update))
            }

            $(pub(crate) fn $update(&self, value: $value, ordering: Ordering) -> $value {
                let old = self.1.write(ordering, || self.0.$update(value, ordering));
                self.2.$update(value, Relaxed);
                old
            })*
        }
    )*};
}

// The core changes a 64-bit atomic only by stores, and only under a lock.
atomics! {
    AtomicBool(bool, has_one_writer: false): swap fetch_or fetch_and;
    AtomicU32(u32, has_one_writer: false): swap fetch_or fetch_and fetch_add fetch_sub;
    AtomicU64(u64, has_one_writer: true):;
    AtomicUsize(usize, has_one_writer: false): swap fetch_or fetch_and fetch_add fetch_sub;
}

/// Reads the latest value. Each stale one would multiply the schedules, only to be tried again.
pub(crate) fn peek(word: &AtomicU32) -> u32 {
    let exchanged = word.compare_exchange(u32::MAX, u32::MAX, Relaxed, Relaxed);
    exchanged.unwrap_or_else(|latest| latest)
}
