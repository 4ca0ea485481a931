//! Handles that do not keep a channel open.

use std::error::Error;
use std::fmt;

use super::Handle;
use crate::channel::{Closing, Control, Leftovers, Shared, Stats};
use crate::error::Cause;
use crate::wait::ChannelId;

/// A handle of type `H` that counts as neither sender nor receiver. Made by `downgrade`.
///
/// It can close, abort and inspect the channel, even after every other handle has gone.
///
/// ```
/// let (tx, rx) = anychan::unbounded();
/// let weak = tx.downgrade();
/// weak.upgrade().unwrap().send(1).unwrap();
///
/// drop(tx);
/// assert!(rx.is_closed());
/// assert!(weak.upgrade().is_none());
/// assert_eq!(weak.stats().sent, 1);
/// ```
pub struct WeakHandle<H: Handle>(Option<Shared<H::Channel>>);

impl<H: Handle> WeakHandle<H> {
    pub(crate) fn new(handle: &H) -> Self {
        Self(handle.share())
    }

    /// A full handle, unless the last of its side has gone. A holder needs both sides.
    pub fn upgrade(&self) -> Option<H> {
        H::revive(self.0.as_ref()?)
    }

    super::closing_methods!();

    fn control(&self) -> Option<&H::Channel> {
        self.0.as_deref()
    }
}

impl<H: Handle> Clone for WeakHandle<H> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<H: Handle> fmt::Debug for WeakHandle<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("WeakHandle { .. }")
    }
}
