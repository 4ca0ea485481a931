//! Handles whose element type is known at compile time.

mod iter;
mod receiver;
mod sender;
mod timer;

pub use iter::{IntoIter, Iter, TryIter};
pub use receiver::{Receiver, RecvFuture};
pub use sender::{SendFuture, Sender};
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
    (Sender(sender), Receiver(receiver))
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
    (Sender(sender), Receiver(receiver))
}

/// What `Sender` and `Receiver` have in common.
macro_rules! typed_handle {
    ($handle:ident, $half:ident) => {
        impl<T> $handle<T> {
            #[inline(always)]
            fn control(&self) -> Option<&Channel<T>> {
                Some(&self.0)
            }
        }

        impl<T> $crate::handle::Handle for $handle<T> {
            type Channel = Channel<T>;

            fn share(&self) -> Option<std::sync::Arc<Channel<T>>> {
                Some(self.0.share())
            }

            fn revive(channel: std::sync::Arc<Channel<T>>) -> Option<Self> {
                $half::revive(channel).map(Self)
            }
        }

        impl<T> Clone for $handle<T> {
            #[inline]
            fn clone(&self) -> Self {
                Self(self.0.clone())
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
