//! Lets one thread see what another is blocked on.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::parker::{Parker, ThreadWaker, ignore_poison};

/// Tells channels apart, whatever their element types.
///
/// All handles of one channel give the same id. It may be reused once the last of them, weak
/// ones included, is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChannelId(pub(crate) usize);

/// Which way an operation moves a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Into the channel.
    Send,
    /// Out of the channel.
    Recv,
}

impl Direction {
    pub(crate) const fn of(sends: bool) -> Self {
        if sends { Self::Send } else { Self::Recv }
    }

    #[inline]
    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Send => Self::Recv,
            Self::Recv => Self::Send,
        }
    }
}

/// Lets one thread see which channel call another is asleep in. Deadlock reports are built on it.
///
/// It costs the thread nothing except when it is about to sleep.
///
/// ```
/// use anychan::{Direction, ThreadProbe};
///
/// let (probe_tx, probe_rx) = anychan::bounded(1);
/// let (tx, rx) = anychan::bounded::<u8>(0);
/// std::thread::spawn(move || {
///     probe_tx.send(ThreadProbe::current()).unwrap();
///     rx.recv()
/// });
///
/// let probe = probe_rx.recv().unwrap();
/// let blocked = std::iter::repeat_with(|| probe.blocked()).flatten().next().unwrap();
/// assert_eq!(blocked.operations(), [(tx.id(), Direction::Recv)]);
/// ```
#[derive(Clone)]
pub struct ThreadProbe(Arc<Parker>);

impl ThreadProbe {
    /// A probe for the calling thread.
    pub fn current() -> Self {
        let parker = ThreadWaker::current().parker().clone();
        parker.start_recording();
        Self(parker)
    }

    /// The channel call or select that the thread is asleep in, unless something has woken it.
    pub fn blocked(&self) -> Option<Blocked> {
        let Sleep {
            serial,
            is_timed,
            mut description,
        } = self.0.inspect(Sleep::clone)?;
        if let Some(directory) = description.directory {
            directory.list_live_arms(&mut description.operations);
            // The thread changes its directory only while it is awake.
            self.0
                .inspect(|sleep| sleep.serial)
                .filter(|&it| it == serial)?;
        }
        Some(Blocked {
            thread: Arc::as_ptr(&self.0).addr(),
            serial,
            operations: description.operations,
            is_timed,
        })
    }
}

impl fmt::Debug for ThreadProbe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ThreadProbe").field(&self.blocked()).finish()
    }
}

/// Describes one sleep of one thread. Two descriptions are equal only if nothing woke the thread
/// between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocked {
    thread: usize,
    serial: u64,
    operations: Vec<(ChannelId, Direction)>,
    is_timed: bool,
}

impl Blocked {
    /// What the thread waits for: one operation, or the live arms of a select. Timers are left out.
    pub fn operations(&self) -> &[(ChannelId, Direction)] {
        &self.operations
    }

    /// Whether a timeout, a deadline or a timer will end the sleep by itself.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }
}

/// What a watched thread notes before it sleeps.
#[derive(Clone, Default)]
pub(super) struct Sleep {
    serial: u64,
    is_timed: bool,
    description: Description,
}

impl Sleep {
    pub(super) fn begin(&mut self, is_timed: bool) -> &mut Description {
        self.serial += 1;
        self.is_timed = is_timed;
        self.description.operations.clear();
        self.description.directory = None;
        &mut self.description
    }
}

/// What an operation waits for.
#[derive(Clone, Default)]
pub(crate) struct Description {
    pub(crate) operations: Vec<(ChannelId, Direction)>,
    pub(crate) directory: Option<Arc<ArmDirectory>>,
}

/// The arms of a `Select`, by number. A probe reads them here, so that going to sleep does not
/// cost the thread a step for each.
#[derive(Default)]
pub(crate) struct ArmDirectory(Mutex<BTreeMap<usize, Listing>>);

/// A send arm comes with a flag that says whether it has a value.
type Listing = (ChannelId, Option<Arc<AtomicBool>>);

impl ArmDirectory {
    /// This and the next are inlined, so that only programs with a `Select` compile them.
    #[inline]
    pub(crate) fn insert(&self, number: usize, listing: Listing) {
        ignore_poison(self.0.lock()).insert(number, listing);
    }

    #[inline]
    pub(crate) fn remove(&self, number: usize) {
        ignore_poison(self.0.lock()).remove(&number);
    }

    fn list_live_arms(&self, operations: &mut Vec<(ChannelId, Direction)>) {
        let arms = ignore_poison(self.0.lock());
        operations.extend(arms.values().filter_map(|(id, has_value)| match has_value {
            None => Some((*id, Direction::Recv)),
            // Relaxed: the parker's mutex orders the sleeping thread's stores before this load.
            Some(has_value) => {
                (has_value.load(Ordering::Relaxed)).then_some((*id, Direction::Send))
            }
        }));
    }
}
