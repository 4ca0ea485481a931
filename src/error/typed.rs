//! The errors of `Sender` and `Receiver`, which match crossbeam-channel's.

use std::fmt;

use thiserror::Error;

/// The channel is closed. Holds the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq, Error)]
#[error("sending on a disconnected channel")]
pub struct SendError<T>(pub T);

/// Why `try_send` failed, with the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq, Error)]
pub enum TrySendError<T> {
    /// The buffer is full or, on an unbuffered channel, no thread is waiting to receive.
    #[error("sending on a full channel")]
    Full(T),
    /// The channel is closed.
    #[error("sending on a disconnected channel")]
    Disconnected(T),
}

/// Why a timed send failed, with the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq, Error)]
pub enum SendTimeoutError<T> {
    /// The time ran out.
    #[error("timed out waiting on send operation")]
    Timeout(T),
    /// The channel is closed.
    #[error("sending on a disconnected channel")]
    Disconnected(T),
}

/// The channel is closed and drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("receiving on an empty and disconnected channel")]
pub struct RecvError;

/// Why `try_recv` failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
pub enum TryRecvError {
    /// There is no value or, on an unbuffered channel, no sender is waiting.
    #[error("receiving on an empty channel")]
    Empty,
    /// The channel is closed and drained.
    #[error("receiving on an empty and disconnected channel")]
    Disconnected,
}

/// Why a timed receive failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
pub enum RecvTimeoutError {
    /// The time ran out.
    #[error("timed out waiting on receive operation")]
    Timeout,
    /// The channel is closed and drained.
    #[error("channel is empty and disconnected")]
    Disconnected,
}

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

/// Gives an error with a `Disconnected` variant and one other its tests and its conversion.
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
