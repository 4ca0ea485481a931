//! Values that pass between a waiter and its partner.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::sync::Lock;

/// What a waiting sender offers, or what a waiting receiver has been handed.
pub(crate) enum Packet<T> {
    Value(T),
    Shared(Arc<SharedValue<T>>),
    Erased(Arc<dyn ErasedValue<T>>),
}

impl<T> Packet<T> {
    /// Takes the value out of `slot`. A shared packet stays there for its owner to drop.
    #[inline]
    pub(super) fn take(slot: &mut Option<Self>) -> Option<T> {
        match slot.as_ref()? {
            Self::Value(_) => slot.take()?.into_value(),
            Self::Shared(shared) => shared.replace(None),
            Self::Erased(erased) => erased.take(),
        }
    }

    /// A shared value belongs to its select, and stays there.
    #[inline]
    pub(super) fn into_value(self) -> Option<T> {
        match self {
            Self::Value(value) => Some(value),
            Self::Shared(_) | Self::Erased(_) => None,
        }
    }
}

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
    pub(super) fn refills(&self) -> usize {
        self.refills.load(Ordering::Relaxed)
    }

    /// Lends the value, if there is one, to `action`, which may take it.
    pub(crate) fn with_value<R>(&self, action: impl FnOnce(&mut Option<T>) -> R) -> R {
        let mut value = self.replace(None);
        let result = action(&mut value);
        if value.is_some() {
            self.replace(value);
        }
        result
    }
}

/// A [`SharedValue`] of another type that converts to `T`.
pub(crate) trait ErasedValue<T>: Send + Sync {
    fn take(&self) -> Option<T>;
}
