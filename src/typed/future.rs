//! The futures of single sends and receives. All are `Send`, `Sync` and `Unpin` for any `T: Send`.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::channel::{Channel, Receiving, RecvHalf, SendHalf, Sending};
use crate::error::{RecvError, SendError};

/// The future of [`Sender::send_async`](super::Sender::send_async).
#[must_use = "futures do nothing unless polled"]
pub struct SendFuture<'a, T>(pub(super) Sending<&'a Channel<T>>);

/// The future of [`Sender::into_send_async`](super::Sender::into_send_async). It counts as a sender
/// until it is dropped.
#[must_use = "futures do nothing unless polled"]
pub struct OwnedSendFuture<T>(pub(super) Sending<SendHalf<Channel<T>>>);

/// The future of [`Receiver::recv_async`](super::Receiver::recv_async).
#[must_use = "futures do nothing unless polled"]
pub struct RecvFuture<'a, T>(pub(super) Receiving<&'a Channel<T>>);

/// The future of [`Receiver::into_recv_async`](super::Receiver::into_recv_async). It counts as a
/// receiver until it is dropped.
#[must_use = "futures do nothing unless polled"]
pub struct OwnedRecvFuture<T>(pub(super) Receiving<RecvHalf<Channel<T>>>);

impl<T> SendFuture<'_, T> {
    /// Gives up, and returns the value unless it has been delivered.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// use std::time::Duration;
    ///
    /// let (tx, _rx) = anychan::bounded(0);
    /// let mut send = tx.send_async("job");
    /// assert!(tokio::time::timeout(Duration::from_millis(1), &mut send).await.is_err());
    /// assert_eq!(send.cancel(), Some("job"));
    /// # }
    /// ```
    pub fn cancel(mut self) -> Option<T> {
        self.0.cancel()
    }
}

impl<T> OwnedSendFuture<T> {
    /// Gives up, and returns the value unless it has been delivered.
    pub fn cancel(mut self) -> Option<T> {
        self.0.cancel()
    }
}

macro_rules! futures {
    ($($future:ident<$($borrow:lifetime,)? T>),* give $output:ty, failing with $error:expr) => {$(
        impl<T> Future for $future<$($borrow,)? T> {
            type Output = $output;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<$output> {
                self.0.poll(cx).map_err($error)
            }
        }

        #[cfg(feature = "futures")]
        impl<T> futures_core::FusedFuture for $future<$($borrow,)? T> {
            fn is_terminated(&self) -> bool {
                self.0.has_finished()
            }
        }

        impl<T> fmt::Debug for $future<$($borrow,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(concat!(stringify!($future), " { .. }"))
            }
        }
    )*};
}

futures!(SendFuture<'_, T>, OwnedSendFuture<T> give Result<(), SendError<T>>, failing with SendError);
futures!(RecvFuture<'_, T>, OwnedRecvFuture<T> give Result<T, RecvError>, failing with |()| RecvError);
