//! The ways in which a group fails.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::{fmt, iter};

use super::{BoxError, OpError};
use crate::Cause;
use crate::error::impl_error;

/// Why a [`Group`](super::Group) failed. The group aborts its channels with this error as their
/// cause.
///
/// It prints as the error inside it. Use [`downcast_ref`](Self::downcast_ref) to get at that error:
///
/// | What happened | Downcasts to |
/// |---|---|
/// | A task returned an error | [`OpError`], and the task's error |
/// | A task panicked | [`OpError`], and [`Panicked`] |
/// | The main block returned an error | That error |
/// | A sealed group deadlocked | [`Deadlock`](super::Deadlock) |
/// | One of the channels was closed with a cause, or [`Monitor::abort`](super::Monitor::abort) was called | That cause |
#[derive(Clone)]
pub struct GroupError {
    error: Arc<dyn Error + Send + Sync>,
    others: Option<Arc<[GroupError]>>,
}

impl GroupError {
    pub(super) fn new(error: impl Into<BoxError>) -> Self {
        match error.into().downcast::<Self>() {
            Ok(error) => *error,
            Err(error) => Self {
                error: error.into(),
                others: None,
            },
        }
    }

    pub(super) fn with_others(&self, mut others: Vec<Self>) -> Self {
        // The error of a nested group brings its own.
        others.extend_from_slice(self.others());
        Self {
            error: self.error.clone(),
            others: Some(others.into()),
        }
    }

    /// Identifies the error: it is the same for all of its clones.
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.error).addr()
    }

    /// Its own address, and those of the group errors that it wraps.
    pub(super) fn addresses(&self) -> impl Iterator<Item = usize> {
        chain(self).filter_map(downcast::<Self>).map(Self::address)
    }

    /// The group's other failures, in the order in which they were reported.
    ///
    /// Most are consequences of this one, such as a send that found its channel aborted. The list
    /// is filled in only when the group returns, so it is empty in the error that a task sees.
    pub fn others(&self) -> &[GroupError] {
        self.others.as_deref().unwrap_or_default()
    }

    /// Finds an `E` in the error or anywhere among its sources.
    ///
    /// ```
    /// use anychan::exec::{Group, OpError, Registry};
    /// use std::num::ParseIntError;
    ///
    /// let outcome = Group::new(&Registry::new()).run(|scope| {
    ///     scope.go("parse", || Ok("ten".parse::<u8>()?));
    ///     Ok(())
    /// });
    /// let error = outcome.unwrap_err();
    /// assert_eq!(error.downcast_ref::<OpError>().unwrap().op().kind(), "parse");
    /// assert!(error.downcast_ref::<ParseIntError>().is_some());
    /// ```
    pub fn downcast_ref<E: Error + Send + Sync + 'static>(&self) -> Option<&E> {
        chain(self).find_map(downcast)
    }
}

/// An error and its sources. This includes the error inside each `GroupError`, which `source`
/// skips.
pub(super) fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&link| match downcast(link) {
        Some(GroupError { error, .. }) => Some(&**error),
        None => link.source(),
    })
}

pub(super) fn downcast<'a, E: Error + Send + Sync + 'static>(
    link: &'a (dyn Error + 'static),
) -> Option<&'a E> {
    link.downcast_ref()
        .or_else(|| link.downcast_ref::<Cause>()?.downcast_ref())
}

impl fmt::Display for GroupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl fmt::Debug for GroupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `unwrap` and `main` print this form, so it reads as a report too.
        match self.error.downcast_ref::<OpError>() {
            Some(report) => fmt::Debug::fmt(report, f),
            None => fmt::Display::fmt(self, f),
        }
    }
}

impl Error for GroupError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error.source()
    }
}

/// The error that tells a task that it is no longer needed.
///
/// A task is stopped when:
///
/// - none of its outputs has a consumer left, and one of those consumers has called
///   [`enough`](super::enough) or has been stopped;
/// - it reads no channel, and [`Monitor::stop`](super::Monitor::stop) was called; or
/// - it is a [daemon](super::Scope::daemon), and all other tasks have ended.
///
/// A stopped async task is dropped. A thread cannot be interrupted, so it learns of the stop when
/// it finds one of its channels closed, or gets this error from
/// [`Scope::check`](super::Scope::check). Once it has, it can return an error or panic without
/// failing the group. (A daemon's panic still fails it.) A loop over a stopped input does not end
/// normally: the thread unwinds without a panic message, so the code after the loop does not run.
///
/// Joining a task that was stopped before it had a result also gives this error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stopped;

impl_error!(Stopped { Self => "stopped, because nothing more is needed" });

/// A panic in a task, as an error.
#[derive(Clone, Debug)]
pub struct Panicked {
    message: String,
}

impl_error!(Panicked { Self { message } => "panicked: {message}" });

impl Panicked {
    pub(super) fn new(payload: &(dyn Any + Send)) -> Self {
        let message = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("(the payload is not a string)");
        Self {
            message: message.to_owned(),
        }
    }

    /// The panic's message.
    pub fn message(&self) -> &str {
        &self.message
    }
}
