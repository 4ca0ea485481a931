//! Values that pass between a waiter and its partner.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
}

impl<T> SharedValue<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            value: Lock::new(Some(value)),
            is_present: Arc::new(AtomicBool::new(true)),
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
}

/// A [`SharedValue`] of another type that converts to `T`.
pub(crate) trait ErasedValue<T>: Send + Sync {
    fn take(&self) -> Option<T>;
}
