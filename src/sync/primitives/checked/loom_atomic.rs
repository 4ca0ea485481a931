//! loom's atomics, with two of their faults mended.
//!
//! 1. loom leaves a store unordered with a concurrent exchange, which no processor does, and a
//!    waiter may then never see a lock released. So here a store first looks at the latest value.
//! 2. loom tries a write ahead of only the latest read, which is often the writer's own, and so
//!    misses schedules. So here each thread also reads a shadow of its own, which writers touch.

use std::sync::atomic::Ordering::{self, Relaxed};

use loom::MAX_THREADS;
use loom::sync::atomic as raw;

std::thread_local!(static THREADS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
loom::thread_local!(static THREAD: usize = THREADS.replace(THREADS.get() + 1));

/// Restarts the numbering of threads, because executions must repeat exactly.
pub(super) fn forget_threads() {
    THREADS.set(0);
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
    fn read<R>(&self, read: impl FnOnce() -> R) -> R {
        let Ok(shadow) = THREAD.try_with(|&thread| &self.0[thread]) else {
            return read();
        };
        shadow.visible.load(Relaxed);
        let value = read();
        shadow.has_read.store(true, Relaxed);
        value
    }

    fn write<R>(&self, write: impl FnOnce() -> R) -> R {
        let writer = THREAD.try_with(|&thread| thread).ok();
        for (thread, shadow) in self.0.iter().enumerate() {
            if shadow.has_read.swap(false, Relaxed) && Some(thread) != writer {
                // Fails, so it leaves no stale value to explore, but still counts as a write.
                let _ = shadow
                    .visible
                    .compare_exchange(true, true, Relaxed, Relaxed);
            }
        }
        write()
    }
}

macro_rules! atomics {
    ($($name:ident($value:ty): $($update:ident)*;)*) => {$(
        #[derive(Default)]
        pub(crate) struct $name(raw::$name, Box<Shadows>);

        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                Self(raw::$name::new(value), Box::default())
            }

            pub(crate) fn load(&self, ordering: Ordering) -> $value {
                self.1.read(|| self.0.load(ordering))
            }

            pub(crate) fn store(&self, value: $value, ordering: Ordering) {
                super::note_progress();
                // Changes nothing, whether or not it fails. No thread may run between the two.
                let _ = self.compare_exchange(!value, !value, Relaxed, Relaxed);
                loom::stop_exploring();
                self.0.store(value, ordering);
                loom::explore();
            }

            pub(crate) fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                self.1.write(|| self.0.compare_exchange(old, new, success, failure))
            }

            pub(crate) fn fetch_update(
                &self,
                success: Ordering,
                failure: Ordering,
                update: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                self.1.write(|| self.0.fetch_update(success, failure, update))
            }

            $(pub(crate) fn $update(&self, value: $value, ordering: Ordering) -> $value {
                self.1.write(|| self.0.$update(value, ordering))
            })*
        }
    )*};
}

atomics! {
    AtomicBool(bool): swap fetch_or fetch_and;
    AtomicU8(u8): swap fetch_or fetch_and fetch_add fetch_sub;
    AtomicU16(u16): swap fetch_or fetch_and fetch_add fetch_sub;
    AtomicU32(u32): swap fetch_or fetch_and fetch_add fetch_sub;
    AtomicU64(u64): swap fetch_or fetch_and fetch_add fetch_sub;
    AtomicUsize(usize): swap fetch_or fetch_and fetch_add fetch_sub;
}

/// Reads the latest value. Each stale one would multiply the schedules, only to be tried again.
pub(crate) fn peek(word: &AtomicU16) -> u16 {
    let exchanged = word.compare_exchange(u16::MAX, u16::MAX, Relaxed, Relaxed);
    exchanged.unwrap_or_else(|latest| latest)
}
