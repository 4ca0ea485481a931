//! Runs a model under every schedule, up to a number of preemptions.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use loom::model::Builder;
use loom::thread;

use crate::sync::{SideLock, UnsafeCell, begin_execution, provide_barrier, take_grants};

pub(super) use loom::future::block_on;

pub(super) type Ends = (crate::Sender<u8>, crate::Receiver<u8>);

/// Any length will do: under loom a timed sleep ends at once, and no other step takes time.
pub(super) const TIMEOUT: Duration = Duration::from_secs(1);

/// In words.
const STACK_SIZE: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bias {
    /// The stricter test of orderings, because loom lets the barrier's fences order everything.
    Off,
    /// Every use of a side lock for the side's own work earns its bias.
    On,
}

/// Returns each distinct result of `model`, in order.
///
/// loom tries no other order after the last preemption, so three threads need at least two.
pub(super) fn outcomes<R: Ord + Send + 'static>(
    bias: Bias,
    preemptions: usize,
    model: impl Fn() -> R + Send + Sync + 'static,
) -> Vec<R> {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 10_000;
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let (model, record) = (Arc::new(model), seen.clone());
    builder.check(move || {
        // loom's first thread creates the table of marks and takes it away on returning, so it
        // runs no part of the model, and lets the others give their marks back first.
        begin_execution();
        drop(SideLock::new(()).lock());
        if bias == Bias::On {
            provide_barrier();
        }
        let outcome = spawn(&model, |model| model()).join();
        record.lock().unwrap().insert(outcome);
        loom::skip_branch();
        (0..loom::MAX_THREADS).for_each(|_| thread::yield_now());
    });
    assert_eq!(take_grants() > 0, bias == Bias::On);
    std::mem::take(&mut *seen.lock().unwrap())
        .into_iter()
        .collect()
}

/// For a model that asserts everything itself.
pub(super) fn check(bias: Bias, preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    outcomes(bias, preemptions, model);
}

/// For a model that says which side of a race won: each side must win under some schedule.
pub(super) fn check_race(
    bias: Bias,
    preemptions: usize,
    model: impl Fn() -> bool + Send + Sync + 'static,
) {
    assert_eq!(outcomes(bias, preemptions, model), [false, true]);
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
