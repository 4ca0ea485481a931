//! A `OnceLock` whose Release and Acquire loom can see.

use super::{AtomicBool, Ordering};

pub(crate) struct OnceLock<T> {
    is_set: AtomicBool,
    value: std::sync::OnceLock<T>,
}

impl<T> OnceLock<T> {
    pub(crate) fn new() -> Self {
        Self {
            is_set: AtomicBool::new(false),
            value: std::sync::OnceLock::new(),
        }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        let is_set = self.is_set.load(Ordering::Acquire);
        self.value.get().filter(|_| is_set)
    }

    /// Callers must exclude each other, because loom cannot see one wait for another.
    pub(crate) fn get_or_init(&self, init: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            assert!(self.value.get().is_none(), "two threads raced to set it");
            let value = self.value.get_or_init(init);
            self.is_set.store(true, Ordering::Release);
            value
        })
    }
}
