//! Futures as tasks of a group, on any runtime.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use super::membership::{Membership, Outcome};
use super::task_state::{Runner, TaskState};
use super::{BoxError, GroupError};
use crate::wait::{Member, act_as};

/// An async task of a group, returned by [`Scope::task`](super::Scope::task). Spawn it on any
/// runtime, or await it.
///
/// Its output is the operator's value. If there is none, it is the group's error, or
/// [`Stopped`](super::Stopped) if the operator was no longer needed. You can ignore the output: the
/// group learns of a failure either way.
#[must_use = "the group waits for this future: spawn it or await it"]
pub struct AsyncTask<F>(Option<(Driven<F>, Membership)>);

impl<F> AsyncTask<F> {
    pub(super) fn new(membership: Membership, future: F) -> Self {
        Self(Some((Driven::new(&membership.task, future), membership)))
    }
}

impl<T, F: Future<Output = Result<T, BoxError>>> Future for AsyncTask<F> {
    type Output = Result<T, GroupError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (driven, membership) = self.0.as_mut().expect("polled after it completed");
        let outcome = ready!(Pin::new(driven).poll(cx));
        let result = membership.judge(outcome);
        let result = result.map_err(|_| membership.task.reason_for_no_value());
        if result.is_err() && membership.task.group.has_failed() {
            TaskState::current().inspect(|parent| parent.saw_failed_join());
        }
        self.0 = None;
        Poll::Ready(result)
    }
}

impl<F> fmt::Debug for AsyncTask<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self
            .0
            .as_ref()
            .and_then(|(driven, _)| driven.task.name.as_ref());
        f.debug_struct("AsyncTask")
            .field("name", &name)
            .finish_non_exhaustive()
    }
}

/// Polls a future as a task, with the task's waker, until it ends or the task is cancelled.
pub(super) struct Driven<F> {
    task: Arc<TaskState>,
    /// A second reference to the task, lent to `act_as` so that a poll need not clone the `Arc`.
    member: Option<Arc<dyn Member>>,
    future: Option<Pin<Box<F>>>,
    /// The `identity` of the runtime's waker at the last poll, to notice when it changes. It is not
    /// a clone, because deadlock detection expects only the one that `TaskWaker` holds.
    outer: Option<(usize, usize)>,
}

impl<F> Driven<F> {
    pub(super) fn new(task: &Arc<TaskState>, future: F) -> Self {
        Self {
            task: task.clone(),
            member: Some(task.clone()),
            future: Some(Box::pin(future)),
            outer: None,
        }
    }
}

fn identity(waker: &Waker) -> (usize, usize) {
    (
        waker.data().addr(),
        std::ptr::from_ref(waker.vtable()).addr(),
    )
}

impl<T, F: Future<Output = Result<T, BoxError>>> Future for Driven<F> {
    type Output = Outcome<T>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome<T>> {
        let Self {
            task,
            member,
            future,
            outer,
        } = &mut *self;
        let Runner::Future(waker) = &task.runner else {
            unreachable!("a thread is not polled");
        };
        if outer.replace(identity(cx.waker())) != *outer {
            waker.forward_to(cx.waker());
            // The task that polls this one now waits for it, so it must not hold back its senders.
            TaskState::current().inspect(|parent| parent.escrow.release());
        }
        waker.begin_poll();
        let is_cancelled = || task.group.has_failed() || task.is_stopped();
        let step = AssertUnwindSafe(|| match future.as_mut().filter(|_| !is_cancelled()) {
            Some(future) => future
                .as_mut()
                .poll(&mut Context::from_waker(waker.waker())),
            None => Poll::Pending,
        });
        let outcome = match act_as(task.id, member, || panic::catch_unwind(step)) {
            Ok(Poll::Ready(result)) => Outcome::of(Ok(result)),
            Err(payload) => Outcome::of(Err(payload)),
            Ok(Poll::Pending) if is_cancelled() => Outcome::Cancelled,
            Ok(Poll::Pending) => {
                task.escrow.release();
                waker.end_poll();
                task.poke_watchdogs();
                return Poll::Pending;
            }
        };
        let dropped = act_as(task.id, member, || {
            panic::catch_unwind(AssertUnwindSafe(|| *future = None))
        });
        Poll::Ready(dropped.map_or_else(|payload| Outcome::of(Err(payload)), |()| outcome))
    }
}

impl<F> Drop for Driven<F> {
    fn drop(&mut self) {
        if let Some(future) = self.future.take() {
            // What counts is whether the future still holds a channel.
            self.task.history.lock().has_dropped_handle = false;
            self.task.act(|| drop(future));
        }
    }
}
