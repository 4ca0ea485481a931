//! What few channels need. It is allocated on first use, which keeps the others small.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::RawChannel;
use super::weights::Weights;
use crate::error::{Cause, Label};
use crate::queue::Weigher;
use crate::sync::Lock;
use crate::value::Origin;

pub(super) struct Extras {
    pub(super) weights: Option<Weights>,
    pub(super) notes: Notes,
}

/// The extras that any channel may have.
pub(crate) struct Notes {
    /// Set only under the channel's lock, so that it appears together with the close.
    pub(super) cause: Lock<Option<Cause>>,
    /// Relaxed throughout: the channel's lock orders it with a resize.
    pub(super) is_preallocated: AtomicBool,
    /// For a cloneable element type: what its values are wrapped with when they are erased.
    pub(crate) origin: Option<&'static Origin>,
    label: Lock<Option<Arc<Label>>>,
    /// How many groups watch the channel.
    watchers: AtomicUsize,
}

impl Extras {
    pub(super) fn new(weigher: Option<Weigher>, origin: Option<&'static Origin>) -> Box<Self> {
        Box::new(Self {
            weights: weigher.map(Weights::new),
            notes: Notes {
                cause: Lock::new(None),
                is_preallocated: AtomicBool::new(false),
                origin,
                label: Lock::new(None),
                watchers: AtomicUsize::new(0),
            },
        })
    }
}

impl Notes {
    pub(crate) fn label(&self) -> Option<Arc<Label>> {
        self.label.lock().clone()
    }

    #[cfg(feature = "exec")]
    pub(crate) fn set_label(&self, label: Label) {
        let label = Arc::new(label);
        let _previous = self.label.lock().replace(label);
    }

    #[inline]
    pub(crate) fn is_watched(&self) -> bool {
        // Relaxed, here and below: a group watches a channel before it hands it to its tasks.
        self.watchers.load(Ordering::Relaxed) > 0
    }

    #[cfg(feature = "exec")]
    pub(crate) fn watch(&self) {
        self.watchers.fetch_add(1, Ordering::Relaxed);
    }

    #[cfg(feature = "exec")]
    pub(crate) fn unwatch(&self) {
        self.watchers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl RawChannel {
    #[inline]
    pub(crate) fn notes(&self) -> Option<&Notes> {
        Some(&self.extras.get()?.notes)
    }

    /// For a channel that has just been created.
    pub(super) fn set_extras(&self, extras: Box<Extras>) {
        self.extras.get_or_init(|| extras);
    }

    /// May allocate, so no lock may be held.
    #[cold]
    pub(crate) fn make_notes(&self) -> &Notes {
        &self.extras.get_or_init(|| Extras::new(None, None)).notes
    }
}
