//! The errors of calls that are checked at run time.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::Cause;

/// What went wrong in a [`ChannelError`] or a [`Refused`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The holder has no channel yet.
    Uninitialized,
    /// The channel's element type is not the type that the call used.
    TypeMismatch,
    /// The channel is closed. A receive reports this only once the buffer is empty too.
    Closed,
    /// A `try_` send would have had to wait.
    Full,
    /// A `try_` receive would have had to wait.
    Empty,
    /// The time ran out.
    Timeout,
    /// `set_capacity` was given zero or was called on a channel whose capacity cannot change, or
    /// there is not enough memory to preallocate the buffer.
    InvalidCapacity,
    /// A [`Select`](crate::Select) has no send arm of that number.
    UnknownArm,
    /// This kind of channel or value does not support the call. The message says why.
    Unsupported,
}

/// The error of a call that has more ways to fail than a plain send or receive.
///
/// The calls of a [`ChannelHolder`](crate::ChannelHolder), an [`AnySender`](crate::AnySender) and
/// an [`AnyReceiver`](crate::AnyReceiver) return it, because they check the element type at run
/// time. So do adding an arm to a [`Select`](crate::Select), reserving a slot and changing a
/// capacity. A call that has a value to give back wraps it in a [`Refused`]. Match on
/// [`kind`](Self::kind) to tell the cases apart.
///
/// If the kind is [`ErrorKind::Closed`] and the channel has a [`Cause`], [`source`](Error::source)
/// returns the error that it was closed with.
#[derive(Clone, Debug)]
pub struct ChannelError(Reason);

#[derive(Clone, Debug)]
enum Reason {
    Uninitialized,
    /// Boxed to keep every `Result` small.
    TypeMismatch(Box<Mismatch>),
    Closed(Option<Box<Cause>>),
    Full,
    Empty,
    Timeout,
    ZeroCapacity,
    FixedCapacity(&'static &'static str),
    TooLarge(usize),
    UnknownArm(usize),
    Unsupported(&'static &'static str),
    NotCloneable(Box<Option<&'static str>>),
}

/// The names that a registry knows a channel and its element type by.
#[derive(Debug)]
pub(crate) struct Label {
    pub(crate) channel: String,
    pub(crate) type_name: String,
}

#[derive(Clone, Debug)]
struct Mismatch {
    carried: &'static str,
    /// `None` for a value that came from a `Box<dyn Any>`, whose type has no known name.
    used: Option<&'static str>,
    label: Option<Arc<Label>>,
}

impl ChannelError {
    pub(crate) const UNINITIALIZED: Self = Self(Reason::Uninitialized);
    pub(crate) const FULL: Self = Self(Reason::Full);
    pub(crate) const EMPTY: Self = Self(Reason::Empty);
    pub(crate) const TIMEOUT: Self = Self(Reason::Timeout);

    #[cold]
    pub(crate) fn mismatch(
        carried: &'static str,
        used: Option<&'static str>,
        label: Option<Arc<Label>>,
    ) -> Self {
        Self(Reason::TypeMismatch(Box::new(Mismatch {
            carried,
            used,
            label,
        })))
    }

    pub(crate) fn too_large(capacity: usize) -> Self {
        Self(Reason::TooLarge(capacity))
    }

    pub(crate) fn unsupported(reason: &'static &'static str) -> Self {
        Self(Reason::Unsupported(reason))
    }

    pub(crate) fn not_cloneable(type_name: Option<&'static str>) -> Self {
        Self(Reason::NotCloneable(Box::new(type_name)))
    }

    pub(crate) fn closed(cause: Option<Cause>) -> Self {
        Self(Reason::Closed(cause.map(Box::new)))
    }

    pub(crate) fn zero_capacity() -> Self {
        Self(Reason::ZeroCapacity)
    }

    pub(crate) fn fixed_capacity(channel: &'static &'static str) -> Self {
        Self(Reason::FixedCapacity(channel))
    }

    pub(crate) fn unknown_arm(arm: usize) -> Self {
        Self(Reason::UnknownArm(arm))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            Reason::Uninitialized => ErrorKind::Uninitialized,
            Reason::TypeMismatch(_) => ErrorKind::TypeMismatch,
            Reason::Closed(_) => ErrorKind::Closed,
            Reason::Full => ErrorKind::Full,
            Reason::Empty => ErrorKind::Empty,
            Reason::Timeout => ErrorKind::Timeout,
            Reason::ZeroCapacity | Reason::FixedCapacity(_) | Reason::TooLarge(_) => {
                ErrorKind::InvalidCapacity
            }
            Reason::Unsupported(_) | Reason::NotCloneable(_) => ErrorKind::Unsupported,
            Reason::UnknownArm(_) => ErrorKind::UnknownArm,
        }
    }
}

impl fmt::Display for ChannelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Reason::Uninitialized => {
                f.write_str("the holder is uninitialised: call `reset` to give it a channel")
            }
            Reason::TypeMismatch(mismatch) => mismatch.fmt(f),
            Reason::Closed(_) => f.write_str("no value can pass: the channel is closed"),
            Reason::Full => f.write_str("the channel is full"),
            Reason::Empty => f.write_str("the channel is empty"),
            Reason::Timeout => f.write_str("timed out waiting on the channel"),
            Reason::ZeroCapacity => {
                f.write_str("a buffered channel needs a capacity of at least 1")
            }
            Reason::FixedCapacity(channel) => write!(f, "the capacity of {channel} cannot change"),
            Reason::TooLarge(capacity) => {
                write!(f, "there is not enough memory for {capacity} values")
            }
            Reason::Unsupported(reason) => f.write_str(reason),
            Reason::NotCloneable(type_name) => write!(
                f,
                "cannot clone this `{}`: it was not received from a channel of an `ElementType::cloneable` type",
                type_name.unwrap_or("Box<dyn Any>")
            ),
            Reason::UnknownArm(arm) => write!(f, "the select has no send arm {arm}"),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let carried = self.carried;
        match self.label.as_deref() {
            None => write!(f, "type mismatch: the channel carries `{carried}`")?,
            Some(Label { channel, type_name }) => {
                write!(
                    f,
                    "type mismatch: channel `{channel}` carries `{type_name}`"
                )?;
                if type_name != carried {
                    write!(f, " (`{carried}`)")?;
                }
            }
        }
        f.write_str(", not ")?;
        match self.used {
            None => f.write_str("the type of this boxed value"),
            Some(used) if used == self.carried => write!(
                f,
                "this other type named `{used}` (from another version or build of its crate?)"
            ),
            Some(used) => write!(f, "`{used}`"),
        }
    }
}

impl Error for ChannelError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0 {
            Reason::Closed(Some(cause)) => Some(cause.original()),
            _ => None,
        }
    }
}

/// A [`ChannelError`] together with the value that was not sent.
///
/// It is `Send + Sync` for every `T: Send`, so `?` can convert it into a
/// `Box<dyn Error + Send + Sync>` even if the value is not `Sync`. `?` can also convert it into a
/// `ChannelError`, which drops the value.
pub struct Refused<T> {
    error: ChannelError,
    /// Never locked: the mutex only makes a `T` that is not `Sync` shareable.
    value: Mutex<T>,
}

impl<T> Refused<T> {
    pub(crate) fn new(error: ChannelError, value: T) -> Self {
        let value = Mutex::new(value);
        Self { error, value }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.error.kind()
    }

    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        self.value
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> From<Refused<T>> for ChannelError {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refused")
            .field(&self.error.0)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> Error for Refused<T> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error.source()
    }
}
