//! Runs a model under every schedule, up to a number of preemptions.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use loom::model::Builder;
use loom::thread;

use crate::sync::{UnsafeCell, begin_execution, prune_search};
use crate::{Receiver, Sender, bounded};

pub(super) use loom::future::block_on;

pub(super) type Ends = (Sender<u8>, Receiver<u8>);

/// Any length will do: under loom a timed sleep ends at once, and no other step takes time.
pub(super) const TIMEOUT: Duration = Duration::from_secs(1);

/// In words.
const STACK_SIZE: usize = 1 << 15;

/// Where a channel keeps its values when the race begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    /// One slot, under the channel's lock. A second value moves both to a queue.
    Inline,
    /// A ring of two slots, whose consumer has a lock of its own.
    Queue,
}

impl Storage {
    pub(super) const BOTH: [Self; 2] = [Self::Inline, Self::Queue];

    /// An empty channel. `capacity` is not zero.
    pub(super) fn bounded<T: Default>(self, capacity: usize) -> (Sender<T>, Receiver<T>) {
        if self == Self::Inline {
            return bounded(capacity);
        }
        let (tx, rx) = bounded(2);
        tx.send_many(&mut vec![T::default(), T::default()]).unwrap();
        assert_eq!(rx.recv_many(&mut Vec::new(), 2), Ok(2));
        tx.set_capacity(capacity).unwrap();
        (tx, rx)
    }

    /// A channel that holds `values`.
    pub(super) fn holding(self, capacity: usize, values: &[u8]) -> Arc<Ends> {
        let (tx, rx) = self.bounded(capacity);
        values.iter().for_each(|&value| tx.try_send(value).unwrap());
        Arc::new((tx, rx))
    }
}

/// Ways to make an empty channel: unbuffered, and for one value in each storage.
pub(super) const SMALL_CHANNELS: [fn() -> Arc<Ends>; 3] = [
    || Arc::new(bounded(0)),
    || Storage::Inline.holding(1, &[]),
    || Storage::Queue.holding(1, &[]),
];

/// Which schedules to explore, with how many preemptions at most.
///
/// loom tries no other order after the last preemption, so three threads need at least two.
#[derive(Clone, Copy)]
pub(super) enum Search {
    Full(usize),
    /// For a model that would take too long. A schedule still runs to its end, but without further
    /// branches, once a thread has had to wait for a lock or a second read has been stale.
    Pruned(usize),
}

/// Returns each distinct result of `model`, in order.
pub(super) fn outcomes<R: Ord + Send + 'static>(
    search: Search,
    model: impl Fn() -> R + Send + Sync + 'static,
) -> Vec<R> {
    let (Search::Full(preemptions) | Search::Pruned(preemptions)) = search;
    let mut builder = Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 10_000;
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let (model, record) = (Arc::new(model), seen.clone());
    builder.check(move || {
        begin_execution();
        if let Search::Pruned(_) = search {
            prune_search();
        }
        // The stack of loom's first thread is too small.
        let outcome = spawn(&model, |model| model()).join();
        record.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *seen.lock().unwrap())
        .into_iter()
        .collect()
}

/// For a model that asserts everything itself.
pub(super) fn check(search: Search, model: impl Fn() + Send + Sync + 'static) {
    outcomes(search, model);
}

/// For a model that says which side of a race won: each side must win under some schedule.
pub(super) fn check_race(search: Search, model: impl Fn() -> bool + Send + Sync + 'static) {
    assert_eq!(outcomes(search, model), [false, true]);
}

pub(super) struct Thread<R>(thread::JoinHandle<R>);

impl<R> Thread<R> {
    pub(super) fn join(self) -> R {
        self.0.join().unwrap()
    }
}

/// Lends `shared` to a new thread. loom does not see this `Arc`, so it orders nothing.
pub(super) fn spawn<S: Send + Sync + 'static, R: Send + 'static>(
    shared: &Arc<S>,
    work: impl FnOnce(&S) -> R + Send + 'static,
) -> Thread<R> {
    let shared = shared.clone();
    spawn_owning(move || work(&shared))
}

pub(super) fn spawn_owning<R: Send + 'static>(
    work: impl FnOnce() -> R + Send + 'static,
) -> Thread<R> {
    let builder = thread::Builder::new().stack_size(STACK_SIZE);
    Thread(builder.spawn(work).unwrap())
}

/// Polls as a task that will ignore its wake-up.
pub(super) fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls a future that must then be waiting, and returns it.
pub(super) fn pending<F: Future + Unpin>(mut future: F) -> F {
    assert!(poll_once(&mut future).is_pending());
    future
}

/// Stands for the user's own data: loom fails the model unless all touches are ordered.
#[derive(Default)]
pub(super) struct Plain(UnsafeCell<()>);

// SAFETY: there is nothing in the cell.
#[allow(unsafe_code)]
unsafe impl Sync for Plain {}

impl Plain {
    pub(super) fn touch(&self) {
        self.0.with_mut(|_| ());
    }
}
