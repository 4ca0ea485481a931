//! The receiving side of a typed channel.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::{Iter, TryIter};
use crate::channel::{self, Channel, Receiving, RecvHalf, TryError};
use crate::error::{RecvError, RecvTimeoutError, TryRecvError};
use crate::wait::{Kind, Wait};

/// The receiving side of a channel. Clone it for more receivers; each value reaches one of them.
///
/// Dropping the last closes the channel and drops the values in it.
pub struct Receiver<T>(pub(crate) RecvHalf<Channel<T>>);

impl<T> Receiver<T> {
    /// Waits for a value. Fails once the channel is closed and drained.
    ///
    /// ```
    /// let (tx, rx) = anychan::unbounded();
    /// tx.send(1).unwrap();
    /// drop(tx);
    /// assert_eq!(rx.recv(), Ok(1));
    /// assert_eq!(rx.recv(), Err(anychan::RecvError));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.0.recv(&Wait::Forever).map_err(|_| RecvError)
    }

    /// Takes a value if there is one.
    ///
    /// ```
    /// let (tx, rx) = anychan::unbounded();
    /// assert_eq!(rx.try_recv(), Err(anychan::TryRecvError::Empty));
    /// tx.send(1).unwrap();
    /// assert_eq!(rx.try_recv(), Ok(1));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.0.recv(&Wait::No).map_err(|error| match error {
            TryError::NotReady => TryRecvError::Empty,
            TryError::Closed => TryRecvError::Disconnected,
        })
    }

    /// As [`recv`](Self::recv), waiting no longer than `timeout`.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let (_tx, rx) = anychan::unbounded::<u8>();
    /// assert!(rx.recv_timeout(Duration::from_millis(1)).unwrap_err().is_timeout());
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.0.recv(&Wait::For(timeout)).map_err(timeout_error)
    }

    /// As [`recv`](Self::recv), waiting no later than `deadline`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recv_deadline(&self, deadline: Instant) -> Result<T, RecvTimeoutError> {
        self.0.recv(&Wait::Until(deadline)).map_err(timeout_error)
    }

    /// Waits for a value, then appends up to `limit` to `values` and returns how many. A limit of
    /// zero returns at once, and an unbuffered channel gives one value a call.
    ///
    /// ```
    /// let (tx, rx) = anychan::unbounded();
    /// tx.send_many(&mut vec![1, 2, 3]).unwrap();
    /// let mut batch = Vec::new();
    /// assert_eq!(rx.recv_many(&mut batch, 2), Ok(2));
    /// assert_eq!(batch, [1, 2]);
    /// ```
    pub fn recv_many(&self, values: &mut Vec<T>, limit: usize) -> Result<usize, RecvError> {
        channel::recv_many(&*self.0, values, limit).map_err(|_| RecvError)
    }

    /// The async twin of [`recv`](Self::recv), for any runtime.
    ///
    /// In a tokio task it spends the cooperative budget, so a busy channel cannot starve other
    /// tasks. Anywhere else, a receive that is ready is ready at its first poll.
    ///
    /// # Cancel safety
    /// A dropped future has taken nothing, at any capacity. One that is kept, but never polled
    /// again, holds back one value from other waiters.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let (tx, rx) = anychan::bounded(0);
    /// std::thread::spawn(move || tx.send(1));
    /// assert_eq!(rx.recv_async().await, Ok(1));
    /// # });
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recv_async(&self) -> RecvFuture<'_, T> {
        RecvFuture(Receiving::new(&*self.0, Kind::Notify))
    }

    /// The async twin of [`recv_many`](Self::recv_many).
    ///
    /// # Cancel safety
    /// A dropped future has taken nothing.
    pub fn recv_many_async(
        &self,
        values: &mut Vec<T>,
        limit: usize,
    ) -> impl Future<Output = Result<usize, RecvError>> + Unpin {
        channel::recv_many_async(&*self.0, values, limit, |count| {
            count.map_err(|_| RecvError)
        })
    }

    /// Receives until the channel is closed and drained.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    /// Receives for as long as that needs no waiting.
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self)
    }
}

super::typed_handle!(Receiver, RecvHalf);

fn timeout_error(error: TryError) -> RecvTimeoutError {
    match error {
        TryError::NotReady => RecvTimeoutError::Timeout,
        TryError::Closed => RecvTimeoutError::Disconnected,
    }
}

/// The future of [`Receiver::recv_async`].
#[must_use = "futures do nothing unless polled"]
pub struct RecvFuture<'a, T>(Receiving<&'a Channel<T>>);

impl<T> Future for RecvFuture<'_, T> {
    type Output = Result<T, RecvError>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll(cx, |_| RecvError)
    }
}

impl<T> fmt::Debug for RecvFuture<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("RecvFuture { .. }")
    }
}
