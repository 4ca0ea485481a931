//! The receiving side of a typed channel.

use std::panic::AssertUnwindSafe;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::{Iter, OwnedRecvFuture, RecvFuture, Results, TryIter};
use crate::channel::{self, Channel, Receiving, RecvHalf, Shared, TryError};
use crate::error::{RecvError, RecvTimeoutError, TryRecvError};
use crate::wait::{Kind, Wait};

/// The receiving side of a channel. Clone it for more receivers; each value reaches one of them.
///
/// Dropping the last closes the channel and drops the values in it.
pub struct Receiver<T>(pub(crate) RecvHalf<Channel<T>>, Option<Box<PendingRecv<T>>>);

/// The registration of a receiver's `poll_recv`.
type PendingRecv<T> = AssertUnwindSafe<Receiving<Shared<Channel<T>>>>;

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

    /// Receives a value if one is ready, without waiting.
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

    /// Like [`recv`](Self::recv), but gives up after `timeout`.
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

    /// Like [`recv`](Self::recv), but gives up at `deadline`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recv_deadline(&self, deadline: Instant) -> Result<T, RecvTimeoutError> {
        self.0.recv(&Wait::Until(deadline)).map_err(timeout_error)
    }

    /// Waits until there is a value, appends up to `limit` values to `values`, and returns how
    /// many. With a limit of zero it returns at once. An unbuffered channel gives one value for
    /// each call.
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

    /// The async version of [`recv`](Self::recv), for any runtime.
    ///
    /// In a tokio task it spends the cooperative budget, so a busy channel cannot starve other
    /// tasks. Anywhere else, a receive that is ready is ready at its first poll.
    ///
    /// # Cancel safety
    /// Dropping the future loses no value, even on an unbuffered channel.
    ///
    /// Drop a waiting future that you no longer poll. While it lives, the value that it was woken
    /// for is kept from other waiters.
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

    /// Like [`recv_async`](Self::recv_async), with a future that owns this receiver and borrows nothing.
    #[inline]
    pub fn into_recv_async(self) -> OwnedRecvFuture<T> {
        OwnedRecvFuture(Receiving::new(self.0, Kind::Notify))
    }

    /// Like [`recv_async`](Self::recv_async), for a hand-written future, stream or service.
    ///
    /// After `Pending`, the waker of the latest call is woken for the next value. As with a stream,
    /// no value is set aside for this handle, so not polling it again holds up no other receiver.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let (tx, mut rx) = anychan::bounded(0);
    /// std::thread::spawn(move || tx.send(1));
    /// assert_eq!(std::future::poll_fn(|cx| rx.poll_recv(cx)).await, Ok(1));
    /// # });
    /// ```
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Result<T, RecvError>> {
        let start = || {
            Box::new(AssertUnwindSafe(Receiving::new(
                self.0.share(),
                Kind::Observer,
            )))
        };
        self.1
            .get_or_insert_with(start)
            .0
            .poll(cx)
            .map_err(|()| RecvError)
    }

    /// Collects a batch that is limited by both size and time.
    ///
    /// It appends to `values` until it has appended `limit` of them, the deadline passes, or the
    /// channel is closed and drained. It returns how many it appended, which may be zero. If the
    /// deadline is in the past, it takes only the values that are already there.
    ///
    /// # Errors
    /// Only if the channel has ended and nothing was appended.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let (tx, rx) = anychan::unbounded();
    /// tx.send_many(&mut vec![1, 2, 3]).unwrap();
    /// let (mut window, deadline) = (Vec::new(), Instant::now() + Duration::from_millis(5));
    /// assert_eq!(rx.fill_deadline(&mut window, 2, deadline), Ok(2)); // Ends by count.
    /// assert_eq!(rx.fill_deadline(&mut window, 2, deadline), Ok(1)); // Ends by time.
    /// ```
    pub fn fill_deadline(
        &self,
        values: &mut Vec<T>,
        limit: usize,
        deadline: Instant,
    ) -> Result<usize, RecvError> {
        channel::fill(&self.0, values, limit, deadline).map_err(|_| RecvError)
    }

    /// The async version of [`fill_deadline`](Self::fill_deadline).
    ///
    /// # Cancel safety
    /// Whatever a dropped future has received is in `values`.
    pub fn fill_deadline_async(
        &self,
        values: &mut Vec<T>,
        limit: usize,
        deadline: Instant,
    ) -> impl Future<Output = Result<usize, RecvError>> + Unpin {
        channel::fill_async(&self.0, values, limit, deadline, |count| {
            count.map_err(|_| RecvError)
        })
    }

    /// The async version of [`recv_many`](Self::recv_many).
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

    /// Returns an iterator that waits for each value, and ends when the channel is closed and
    /// drained.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self)
    }

    /// Like [`iter`](Self::iter), but a channel that has a [cause](Self::cause) ends with it as an
    /// error, so that `?` tells a failure from the end of the input.
    ///
    /// ```
    /// let (tx, rx) = anychan::unbounded();
    /// tx.send(1).unwrap();
    /// tx.close_with("the disk is gone");
    /// let total: Result<i32, _> = rx.results().sum();
    /// assert_eq!(total.unwrap_err().to_string(), "the disk is gone");
    /// ```
    pub fn results(&self) -> Results<'_, T> {
        Results(Some(self))
    }

    /// Returns an iterator over the values that are ready. It never waits.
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
