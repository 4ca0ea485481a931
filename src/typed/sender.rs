//! The sending side of a typed channel.

use std::time::{Duration, Instant};

use super::permit::PendingReserve;
use super::{OwnedSendFuture, SendFuture};
use crate::channel::{self, Channel, SendHalf, Sending, TryError};
use crate::error::{ChannelError, SendError, SendTimeoutError, TrySendError};
use crate::wait::{Kind, Wait};

/// The sending side of a channel. Clone it for more senders; dropping the last closes the channel.
pub struct Sender<T>(
    pub(crate) SendHalf<Channel<T>>,
    pub(super) Option<Box<PendingReserve<T>>>,
);

impl<T> Sender<T> {
    /// Sends a value, waiting for room or, on an unbuffered channel, for a receiver.
    ///
    /// ```
    /// use anychan::SendError;
    ///
    /// let (tx, rx) = anychan::bounded(1);
    /// assert_eq!(tx.send(1), Ok(()));
    /// drop(rx);
    /// assert_eq!(tx.send(2), Err(SendError(2)));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.0
            .send(value, &Wait::Forever, |_, value| SendError(value))
    }

    /// Sends a value if that needs no waiting.
    ///
    /// On an unbuffered channel it succeeds only if a *thread* is waiting to receive. A waiting
    /// task might be dropped, so it cannot be handed a value.
    ///
    /// ```
    /// use anychan::TrySendError;
    ///
    /// let (tx, _rx) = anychan::bounded(1);
    /// assert_eq!(tx.try_send(1), Ok(()));
    /// assert_eq!(tx.try_send(2), Err(TrySendError::Full(2)));
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        self.0.send(value, &Wait::No, |error, value| match error {
            TryError::NotReady => TrySendError::Full(value),
            TryError::Closed => TrySendError::Disconnected(value),
        })
    }

    /// Like [`send`](Self::send), but gives up after `timeout`.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let (tx, _rx) = anychan::bounded(0);
    /// assert!(tx.send_timeout(1, Duration::from_millis(1)).unwrap_err().is_timeout());
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn send_timeout(&self, value: T, timeout: Duration) -> Result<(), SendTimeoutError<T>> {
        self.0.send(value, &Wait::For(timeout), timeout_error)
    }

    /// Like [`send`](Self::send), but gives up at `deadline`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn send_deadline(&self, value: T, deadline: Instant) -> Result<(), SendTimeoutError<T>> {
        self.0.send(value, &Wait::Until(deadline), timeout_error)
    }

    /// Sends without waiting. If the buffer is full, the oldest value makes room for the new one,
    /// in one step, and is returned.
    ///
    /// If there is neither room nor a value to evict, `value` itself is returned. That happens on
    /// an unbuffered channel with no thread waiting, and when permits hold every slot.
    ///
    /// ```
    /// let (tx, rx) = anychan::bounded(1);
    /// assert_eq!(tx.force_send("stale"), Ok(None));
    /// assert_eq!(tx.force_send("fresh"), Ok(Some("stale")));
    /// assert_eq!(rx.recv(), Ok("fresh"));
    /// ```
    pub fn force_send(&self, value: T) -> Result<Option<T>, SendError<T>> {
        channel::force_send(&*self.0, value).map_err(SendError)
    }

    /// Sends all of `values` in order, waiting as needed. Other senders' values may come between.
    ///
    /// # Errors
    /// If the channel is closed. The unsent values are still in the vector.
    ///
    /// ```
    /// let (tx, rx) = anychan::unbounded();
    /// let mut batch = vec![1, 2, 3];
    /// tx.send_many(&mut batch).unwrap();
    /// assert!(batch.is_empty());
    /// assert_eq!(rx.len(), 3);
    /// ```
    pub fn send_many(&self, values: &mut Vec<T>) -> Result<(), SendError<()>> {
        channel::send_many(&*self.0, values).map_err(|_| SendError(()))
    }

    /// The async version of [`send`](Self::send), for any runtime.
    ///
    /// # Cancel safety
    /// If the future is dropped before its value is delivered, the value is dropped too. Call
    /// [`SendFuture::cancel`] to get it back instead. On an unbuffered channel, a receiver may have
    /// taken the value since the last poll.
    ///
    /// Drop a waiting future that you no longer poll. While it lives, the slot that it was woken
    /// for is kept from other waiters.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let (tx, rx) = anychan::bounded(1);
    /// tx.send_async(1).await.unwrap();
    /// assert_eq!(rx.recv(), Ok(1));
    /// # });
    /// ```
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn send_async(&self, value: T) -> SendFuture<'_, T> {
        SendFuture(Sending::new(&*self.0, value, Kind::Notify))
    }

    /// Like [`send_async`](Self::send_async), with a future that owns this sender and borrows nothing.
    ///
    /// ```
    /// # #[tokio::main] async fn main() {
    /// let (tx, rx) = anychan::bounded(0);
    /// tokio::spawn(tx.into_send_async(1));
    /// assert_eq!(tokio::spawn(rx.into_recv_async()).await.unwrap(), Ok(1));
    /// # }
    /// ```
    #[inline]
    pub fn into_send_async(self, value: T) -> OwnedSendFuture<T> {
        OwnedSendFuture(Sending::new(self.0, value, Kind::Notify))
    }

    /// Allocates the whole buffer now. From then on `try_send` and `try_recv` never touch the heap,
    /// as a real-time thread requires, and `set_capacity` allocates whatever it adds.
    ///
    /// Those calls still take the channel's spin lock, and wake a partner that waits.
    ///
    /// # Errors
    /// [`InvalidCapacity`](crate::ErrorKind::InvalidCapacity) if there is not enough memory, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if the channel is unbounded or bounded by weight.
    ///
    /// ```
    /// let (tx, _rx) = anychan::bounded::<[f32; 64]>(256);
    /// assert!(tx.preallocate().is_ok());
    /// assert!(anychan::bounded::<u64>(usize::MAX).0.preallocate().is_err());
    /// ```
    pub fn preallocate(&self) -> Result<(), ChannelError> {
        self.0.preallocate()
    }

    /// The async version of [`send_many`](Self::send_many).
    ///
    /// # Cancel safety
    /// Dropping the future leaves exactly the undelivered values in the vector.
    pub fn send_many_async(
        &self,
        values: &mut Vec<T>,
    ) -> impl Future<Output = Result<(), SendError<()>>> + Unpin {
        channel::send_many_async(&*self.0, values, |sent| sent.map_err(|_| SendError(())))
    }
}

super::typed_handle!(Sender, SendHalf);

fn timeout_error<T>(error: TryError, value: T) -> SendTimeoutError<T> {
    match error {
        TryError::NotReady => SendTimeoutError::Timeout(value),
        TryError::Closed => SendTimeoutError::Disconnected(value),
    }
}
