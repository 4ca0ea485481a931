//! The errors of `Sender` and `Receiver`, which match crossbeam-channel's.

use std::fmt;

use super::impl_error;

/// A send failed because the channel is closed. The error holds the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

/// Why `try_send` failed, with the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    /// The buffer is full or, on an unbuffered channel, no thread is waiting to receive.
    Full(T),
    /// The channel is closed.
    Disconnected(T),
}

/// Why a timed send failed, with the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendTimeoutError<T> {
    /// The time ran out.
    Timeout(T),
    /// The channel is closed.
    Disconnected(T),
}

/// The channel is closed and drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecvError;

/// Why `try_recv` failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// There is no value or, on an unbuffered channel, no sender is waiting.
    Empty,
    /// The channel is closed and drained.
    Disconnected,
}

/// Why a timed receive failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvTimeoutError {
    /// The time ran out.
    Timeout,
    /// The channel is closed and drained.
    Disconnected,
}

impl_error!(SendError<T> { _ => "sending on a disconnected channel" });
impl_error!(TrySendError<T> {
    Self::Full(_) => "sending on a full channel",
    Self::Disconnected(_) => "sending on a disconnected channel",
});
impl_error!(SendTimeoutError<T> {
    Self::Timeout(_) => "timed out waiting on send operation",
    Self::Disconnected(_) => "sending on a disconnected channel",
});
impl_error!(RecvError { _ => "receiving on an empty and disconnected channel" });
impl_error!(TryRecvError {
    Self::Empty => "receiving on an empty channel",
    Self::Disconnected => "receiving on an empty and disconnected channel",
});
impl_error!(RecvTimeoutError {
    Self::Timeout => "timed out waiting on receive operation",
    Self::Disconnected => "channel is empty and disconnected",
});

impl<T> SendError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SendError(..)")
    }
}

/// For an error with a `Disconnected` variant and one other, implements the `is_` methods,
/// `into_inner` if it holds a value, and `From` the error of the plain send or receive.
macro_rules! disconnected_or {
    ($error:ident $(<$value:ident>)?, $other:ident, $is_other:ident, from $plain:ident) => {
        impl$(<$value>)? $error$(<$value>)? {
            #[doc = concat!("Whether this is [`Self::", stringify!($other), "`].")]
            pub fn $is_other(&self) -> bool {
                matches!(self, Self::$other { .. })
            }

            /// Whether this is [`Self::Disconnected`].
            pub fn is_disconnected(&self) -> bool {
                matches!(self, Self::Disconnected { .. })
            }

            $(
                /// The value that was not sent.
                pub fn into_inner(self) -> $value {
                    let (Self::$other(value) | Self::Disconnected(value)) = self;
                    value
                }
            )?
        }

        impl$(<$value>)? From<$plain$(<$value>)?> for $error$(<$value>)? {
            fn from(_error: $plain$(<$value>)?) -> Self {
                Self::Disconnected$((SendError::<$value>::into_inner(_error)))?
            }
        }
    };
}

disconnected_or!(TrySendError<T>, Full, is_full, from SendError);
disconnected_or!(SendTimeoutError<T>, Timeout, is_timeout, from SendError);
disconnected_or!(TryRecvError, Empty, is_empty, from RecvError);
disconnected_or!(RecvTimeoutError, Timeout, is_timeout, from RecvError);

impl<T> fmt::Debug for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_full() {
            "Full(..)"
        } else {
            "Disconnected(..)"
        })
    }
}

impl<T> fmt::Debug for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SendTimeoutError(..)")
    }
}
