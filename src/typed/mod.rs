//! Handles whose element type is known at compile time.

mod future;
mod iter;
mod permit;
mod receiver;
mod sender;
mod timer;

pub use future::{OwnedRecvFuture, OwnedSendFuture, RecvFuture, SendFuture};
pub use iter::{IntoIter, Iter, Results, TryIter};
pub use permit::Permit;
pub use receiver::Receiver;
pub use sender::Sender;
pub use timer::{after, at, never, tick};

use crate::channel::Channel;

/// Creates a channel that buffers up to `capacity` values.
///
/// With a capacity of zero it is unbuffered: a send completes only when a receiver has the value.
/// The capacity is a limit, not an allocation.
///
/// ```
/// let (tx, rx) = anychan::bounded(0);
/// std::thread::spawn(move || tx.send("hello"));
/// assert_eq!(rx.recv(), Ok("hello"));
/// ```
#[inline]
pub fn bounded<T>(capacity: usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = Channel::open(Some(capacity));
    (Sender::new(sender), Receiver::new(receiver))
}

/// Creates a channel whose sends never wait.
///
/// ```
/// let (tx, rx) = anychan::unbounded();
/// (0..1000).for_each(|n| tx.send(n).unwrap());
/// assert_eq!(rx.len(), 1000);
/// ```
#[inline]
pub fn unbounded<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = Channel::open(None);
    (Sender::new(sender), Receiver::new(receiver))
}

/// Creates a channel that is bounded by the total weight of its values, such as their size in bytes.
///
/// - `weigh` runs on the sender's thread, under no lock, and once for each value that a call sends,
///   however long it waits. A select weighs for each arm that it tries. A weight of 0 counts as 1.
/// - A value that is heavier than `limit` passes alone: it waits until the channel is empty.
/// - Senders wait in order of arrival, so light values cannot starve a heavy one. As on any channel,
///   calls that cannot wait, such as `try_send`, may overtake.
/// - `capacity` and `set_capacity` speak of weight, and `len` of values.
/// - `force_send` evicts as many of the oldest values as it must. It returns the oldest of them and
///   drops the others.
/// - A `limit` of 0 makes an ordinary unbuffered channel, which weighs nothing.
///
/// ```
/// let (tx, rx) = anychan::bounded_by(1000, Vec::<u8>::len);
/// tx.send(vec![0; 600]).unwrap();
/// assert!(tx.try_send(vec![0; 600]).unwrap_err().is_full());
/// tx.send(vec![0; 400]).unwrap();
/// assert_eq!((rx.len(), rx.capacity()), (2, Some(1000)));
/// ```
pub fn bounded_by<T>(limit: usize, weigh: fn(&T) -> usize) -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = Channel::open_with(Some(limit), Some(weigh), None);
    (Sender::new(sender), Receiver::new(receiver))
}

/// What `Sender` and `Receiver` have in common.
macro_rules! typed_handle {
    ($handle:ident, $half:ident) => {
        impl<T> $handle<T> {
            #[inline(always)]
            pub(crate) fn new(half: $half<Channel<T>>) -> Self {
                Self(half, None)
            }

            #[inline(always)]
            fn control(&self) -> Option<&Channel<T>> {
                Some(&self.0)
            }
        }

        impl<T> $crate::Handle for $handle<T> {}

        #[diagnostic::do_not_recommend]
        impl<T> $crate::handle::ChannelRef for $handle<T> {
            type Channel = Channel<T>;

            fn share(&self) -> Option<$crate::channel::Shared<Channel<T>>> {
                Some(self.0.share())
            }

            fn revive(channel: &$crate::channel::Shared<Channel<T>>) -> Option<Self> {
                $half::revive(channel).map(Self::new)
            }
        }

        impl<T> Clone for $handle<T> {
            #[inline]
            fn clone(&self) -> Self {
                Self::new(self.0.clone())
            }
        }

        impl<T> std::fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(concat!(stringify!($handle), " { .. }"))
            }
        }

        $crate::handle::common_methods!($handle<T>);
    };
}

use typed_handle;
