//! The ways in which a group fails.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::{fmt, iter};

use super::{BoxError, OpError};
use crate::Cause;

/// Why a [`Group`](super::Group) failed. Its channels are aborted with this as their cause.
///
/// It prints as the error inside it, which [`downcast_ref`](Self::downcast_ref) reaches:
///
/// | What happened | Downcasts to |
/// |---|---|
/// | A task returned an error | [`OpError`], and that error |
/// | A task panicked | [`OpError`], and [`Panicked`] |
/// | The main block returned an error | that error |
/// | A sealed group came to a deadlock | [`Deadlock`](super::Deadlock) |
/// | One of the channels, or the [`Monitor`](super::Monitor), was given a cause | that cause |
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

    /// The same for all clones of one error.
    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.error).addr()
    }

    /// Its own address, and those of the group errors that it wraps.
    pub(super) fn addresses(&self) -> impl Iterator<Item = usize> {
        chain(self).filter_map(downcast::<Self>).map(Self::address)
    }

    /// The group's other failures, in the order of their reports. Most are consequences of this one,
    /// such as a send that was refused. Only the error that the group returns has any.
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

/// An error and its sources, with what each `GroupError` wraps, which `source` skips.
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

/// Tells an operator that it is no longer needed: its consumers have had [`enough`](super::enough),
/// it is a source and the group was asked to [stop](super::Monitor::stop), or it is a daemon and all
/// other tasks have ended.
///
/// A stopped async task is dropped. A thread finds its channels closed, or gets this error from
/// [`Scope::check`](super::Scope::check), and an error or a panic after that is no failure.
/// Joining a task that was stopped before it had a value gives this error too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("stopped, because nothing more is needed")]
#[non_exhaustive]
pub struct Stopped;

/// A panic in a task, as an error.
#[derive(Clone, Debug, thiserror::Error)]
#[error("panicked: {message}")]
pub struct Panicked {
    message: String,
}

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
