//! Why a channel was closed.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use super::impl_error;

/// The error that a channel was closed or aborted with.
///
/// It displays as the original error, and can be downcast to it. To pass a failure down a pipeline,
/// give it to another channel's `close_with` or `abort`. It becomes that channel's cause without
/// being wrapped again.
///
/// ```
/// use std::io;
///
/// let (tx, rx) = anychan::bounded::<u8>(1);
/// tx.abort(io::Error::from(io::ErrorKind::NotFound));
///
/// let (downstream, _rx) = anychan::bounded::<String>(1);
/// downstream.abort(rx.cause().unwrap());
/// let cause = downstream.cause().unwrap();
/// assert_eq!(cause.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::NotFound);
/// ```
#[derive(Clone)]
pub struct Cause(Arc<dyn Error + Send + Sync>);

impl Cause {
    pub(crate) fn new(error: Box<dyn Error + Send + Sync>) -> Self {
        error
            .downcast()
            .map_or_else(|other| Self(other.into()), |cause| *cause)
    }

    /// Whether the original error is an `E`.
    pub fn is<E: Error + 'static>(&self) -> bool {
        self.0.is::<E>()
    }

    /// The original error, if it is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }

    pub(super) fn original(&self) -> &(dyn Error + 'static) {
        &*self.0
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl Error for Cause {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

/// The [`Cause`] that a channel gets when one of its senders is dropped during a panic.
///
/// It lets a receiver tell that its input may be incomplete. A cause that is given to `close_with`
/// or `abort` replaces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SenderPanicked;

impl_error!(SenderPanicked { _ => "a sender was dropped by a panic" });
