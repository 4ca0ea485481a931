//! Lets one thread see what another is blocked on.

use std::fmt;
use std::sync::Arc;

use super::Operation;
use super::parker::Parker;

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

/// Watches one thread for blocked channel calls: the basis of deadlock reports.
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
        Parker::with_current(|parker| {
            parker.start_recording();
            Self(parker.clone())
        })
    }

    /// The channel call or select that the thread is asleep in, unless something has woken it.
    pub fn blocked(&self) -> Option<Blocked> {
        self.0.current_sleep()
    }
}

impl fmt::Debug for ThreadProbe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ThreadProbe").field(&self.blocked()).finish()
    }
}

/// One sleep of one thread. Two are equal only if nothing woke the thread in between.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocked {
    thread: usize,
    serial: u64,
    operations: Vec<(ChannelId, Direction)>,
    is_timed: bool,
}

impl Blocked {
    pub(super) fn new(thread: usize) -> Self {
        Self {
            thread,
            serial: 0,
            operations: Vec::new(),
            is_timed: false,
        }
    }

    pub(super) fn begin(&mut self, operation: &dyn Operation, is_timed: bool) {
        self.serial += 1;
        self.is_timed = is_timed;
        self.operations.clear();
        operation.describe(&mut self.operations);
    }

    /// What the thread waits for: one operation, or the live arms of a select. Timers are left out.
    pub fn operations(&self) -> &[(ChannelId, Direction)] {
        &self.operations
    }

    /// Whether a timeout, a deadline or a timer will end the sleep by itself.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }
}
