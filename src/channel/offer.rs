//! The value that a `Select` offers on several channels at once.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::call::Keeper;
use crate::sync::Lock;

/// A value that several channels are offered, and that the first to claim its select takes.
pub(crate) struct SharedValue<T> {
    value: Lock<Option<T>>,
    /// Apart from the value, so that a probe can hold it without knowing `T`.
    pub(crate) is_present: Arc<AtomicBool>,
    /// Tells an arm that has weighed the value that there is another.
    refills: AtomicUsize,
}

impl<T> SharedValue<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            value: Lock::new(Some(value)),
            is_present: Arc::new(AtomicBool::new(true)),
            refills: AtomicUsize::new(0),
        }
    }

    #[inline]
    pub(crate) fn is_present(&self) -> bool {
        // Relaxed, here and below: a partner writes it under its channel's lock, which the select
        // takes before it looks again.
        self.is_present.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn replace(&self, value: Option<T>) -> Option<T> {
        self.is_present.store(value.is_some(), Ordering::Relaxed);
        mem::replace(&mut self.value.lock(), value)
    }

    /// Returns the value that it replaces.
    pub(crate) fn refill(&self, value: T) -> Option<T> {
        // Relaxed, here and below: only the select's own thread uses the count.
        self.refills
            .store(self.refills().wrapping_add(1), Ordering::Relaxed);
        self.replace(Some(value))
    }

    #[inline]
    fn refills(&self) -> usize {
        self.refills.load(Ordering::Relaxed)
    }

    /// Lends the value, if there is one, to `action`, which may take it.
    pub(crate) fn with_value<R>(&self, action: impl FnOnce(&mut Option<T>) -> R) -> R {
        // The guard puts the value back even if a `weigh` function panics.
        action(&mut scopeguard::guard(self.replace(None), |left| {
            if left.is_some() {
                self.replace(left);
            }
        }))
    }
}

/// One arm's share in a value that other arms may offer too.
pub(crate) struct Share<V> {
    pub(crate) value: Arc<SharedValue<V>>,
    refills: usize,
}

impl<V> Share<V> {
    pub(crate) fn of(value: &Arc<SharedValue<V>>) -> Self {
        Self {
            value: value.clone(),
            refills: 0,
        }
    }
}

impl<V> Keeper<V> for Share<V> {
    fn has_value(&self) -> bool {
        self.value.is_present()
    }

    fn with_value<R>(&mut self, action: impl FnOnce(&mut Option<V>) -> R) -> R {
        self.value.with_value(action)
    }

    fn is_new(&mut self) -> bool {
        mem::replace(&mut self.refills, self.value.refills()) != self.refills
    }

    fn shared(&self) -> Option<&Arc<SharedValue<V>>> {
        Some(&self.value)
    }
}
