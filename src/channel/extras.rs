//! What few channels need. It is allocated on first use, which keeps the others small.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Channel;
use super::weights::Weights;
use crate::error::{Cause, Label};
use crate::sync::Lock;
use crate::value::Origin;

type Weighing<T> = (fn(&T) -> usize, Weights);

pub(super) struct Extras<T> {
    pub(super) weighing: Option<Weighing<T>>,
    pub(super) notes: Notes,
}

/// The extras that do not depend on the element type.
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

impl<T> Extras<T> {
    pub(super) fn new(
        weigh: Option<fn(&T) -> usize>,
        origin: Option<&'static Origin>,
    ) -> Box<Self> {
        Box::new(Self {
            weighing: weigh.map(|weigh| (weigh, Weights::new())),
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

    pub(crate) fn set_label(&self, label: Label) {
        let label = Arc::new(label);
        let _previous = self.label.lock().replace(label);
    }

    #[inline]
    pub(crate) fn is_watched(&self) -> bool {
        // Relaxed, here and below: a group watches a channel before it hands it to its tasks.
        self.watchers.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn watch(&self) {
        self.watchers.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn unwatch(&self) {
        self.watchers.fetch_sub(1, Ordering::Relaxed);
    }
}

impl<T> Channel<T> {
    #[inline]
    pub(super) fn notes(&self) -> Option<&Notes> {
        Some(&self.extras.get()?.notes)
    }

    /// May allocate, so no lock may be held.
    #[cold]
    pub(super) fn make_notes(&self) -> &Notes {
        &self.extras.get_or_init(|| Extras::new(None, None)).notes
    }
}
