//! Sending in two steps: wait for a slot first, and make the value afterwards.

use std::fmt;
use std::future::poll_fn;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::task::{Context, Poll, ready};

use sync_wrapper::SyncWrapper;

use super::Sender;
use crate::channel::{Channel, Reserving, SendHalf, Shared};
use crate::error::{ChannelError, SendError};
use crate::wait::{Direction, Kind, Operation, Polled, Wait, block_on};

/// A slot that is reserved for one value. Made by [`Sender::reserve`].
///
/// It counts as a sender, and its slot counts against the capacity. Dropping it frees the slot.
#[must_use = "dropping a permit gives its slot back"]
pub struct Permit<T> {
    sender: SendHalf<Channel<T>>,
    is_used: bool,
}

impl<T> Permit<T> {
    /// Sends a value without waiting, even if the capacity has shrunk since.
    ///
    /// # Errors
    /// If the channel has closed since. Closing does not wait for permits.
    #[inline]
    pub fn send(mut self, value: T) -> Result<(), SendError<T>> {
        self.is_used = true;
        self.sender.send_reserved(value).map_err(SendError)
    }
}

impl<T> Drop for Permit<T> {
    #[inline]
    fn drop(&mut self) {
        if !self.is_used {
            self.sender.unreserve();
        }
    }
}

impl<T> fmt::Debug for Permit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Permit { .. }")
    }
}

/// The place in line of a sender's `poll_reserve`.
pub(super) struct PendingReserve<T>(SyncWrapper<Polled<Reserving<Shared<Channel<T>>, T>>>);

impl<T> UnwindSafe for PendingReserve<T> {}
impl<T> RefUnwindSafe for PendingReserve<T> {}

/// Reserving. Each call fails with [`Closed`](crate::ErrorKind::Closed) if the channel is closed,
/// and with [`Unsupported`](crate::ErrorKind::Unsupported) if it is unbuffered or bounded by weight.
impl<T> Sender<T> {
    /// Waits for a slot, in line with other senders, and reserves it.
    ///
    /// ```
    /// let (tx, rx) = anychan::bounded(1);
    /// let permit = tx.reserve()?;
    /// assert!(tx.try_send("no room").is_err());
    /// permit.send("made once there was room")?;
    /// assert_eq!(rx.recv()?, "made once there was room");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn reserve(&self) -> Result<Permit<T>, ChannelError> {
        self.reserve_within(Wait::Forever)
    }

    /// Reserves a slot if there is one, and otherwise fails with [`Full`](crate::ErrorKind::Full).
    #[inline]
    pub fn try_reserve(&self) -> Result<Permit<T>, ChannelError> {
        self.reserve_within(Wait::No)
    }

    /// Like [`reserve`](Self::reserve), for async code on any runtime.
    ///
    /// # Cancel safety
    /// A dropped future has reserved nothing.
    #[inline]
    pub fn reserve_async(&self) -> impl Future<Output = Result<Permit<T>, ChannelError>> + Unpin {
        let mut polled = SyncWrapper::new(Polled::new(Reserving::new(&*self.0), Kind::Notify));
        poll_fn(move |cx| poll_permit(&self.0, polled.get_mut(), cx))
    }

    /// Like [`reserve_async`](Self::reserve_async), for a hand-written future or a service's
    /// `poll_ready`.
    ///
    /// After it returns `Pending`, this handle keeps its place among the waiting senders until it
    /// is polled to completion or dropped. Once its turn comes, a slot is kept for it.
    ///
    /// The place belongs to this call alone: a clone starts without one, and a `send` on the same
    /// handle waits behind it.
    pub fn poll_reserve(&mut self, cx: &mut Context<'_>) -> Poll<Result<Permit<T>, ChannelError>> {
        let pending = self.1.get_or_insert_with(|| {
            let polled = Polled::new(Reserving::new(self.0.share()), Kind::Notify);
            Box::new(PendingReserve(SyncWrapper::new(polled)))
        });
        poll_permit(&self.0, pending.0.get_mut(), cx)
    }

    #[inline]
    fn reserve_within(&self, wait: Wait) -> Result<Permit<T>, ChannelError> {
        self.0.check_reservable()?;
        let mut reserving = Reserving::new(&*self.0);
        let _ = reserving.try_complete(wait.turn()) || block_on(&mut reserving, wait);
        permit(&self.0, &reserving, &wait)
    }
}

#[inline]
fn poll_permit<T>(
    sender: &SendHalf<Channel<T>>,
    polled: &mut Polled<Reserving<impl Deref<Target = Channel<T>>, T>>,
    cx: &mut Context<'_>,
) -> Poll<Result<Permit<T>, ChannelError>> {
    sender.check_reservable()?;
    ready!(polled.poll(cx));
    Poll::Ready(permit(sender, &polled.operation, &Wait::Forever))
}

#[inline]
fn permit<T, H>(
    sender: &SendHalf<Channel<T>>,
    reserving: &Reserving<H, T>,
    wait: &Wait,
) -> Result<Permit<T>, ChannelError> {
    match reserving.call.outcome() {
        Ok(()) => Ok(Permit {
            sender: sender.clone(),
            is_used: false,
        }),
        Err(error) => Err(sender.explain(error, Direction::Send, wait)),
    }
}
