//! What every handle has in common, so that the same word means the same on each.

mod weak;

pub use weak::WeakHandle;

use crate::channel::{Endpoint, Shared};

/// A sender, a receiver or a holder, typed or erased.
///
/// It is sealed: only this crate's handles implement it.
#[expect(private_bounds, reason = "this seals the trait")]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an anychan sender, receiver or holder")]
pub trait Handle: ChannelRef + Unpin {}

/// How a [`Handle`] reaches its channel.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an anychan sender, receiver or holder")]
pub(crate) trait ChannelRef: Sized {
    type Channel: Endpoint + ?Sized;

    /// `None` for an uninitialised holder.
    fn share(&self) -> Option<Shared<Self::Channel>>;

    /// Another handle, unless the side or sides that it would count as are gone.
    fn revive(channel: &Shared<Self::Channel>) -> Option<Self>;
}

/// The calls of strong and weak handles alike. They need `self.control() -> Option<&impl Control>`.
macro_rules! closing_methods {
    () => {
        /// Closes the channel. Returns `true` if this call closed it, and `false` if it was closed
        /// already.
        ///
        /// Waiting sends and later ones fail, and get their values back. Receivers can still take
        /// the buffered values, and fail after that.
        ///
        /// ```
        /// let (tx, rx) = anychan::bounded(2);
        /// tx.send(1).unwrap();
        /// assert!(rx.close());
        /// assert_eq!(tx.send(2).unwrap_err().into_inner(), 2);
        /// assert_eq!(rx.iter().collect::<Vec<_>>(), [1]);
        /// ```
        pub fn close(&self) -> bool {
            let closing = Closing::quietly(Leftovers::Keep);
            self.control().is_some_and(|channel| channel.close(closing))
        }

        /// Like [`close`](Self::close), and records why. Other handles can read that with
        /// [`cause`](Self::cause). A channel that is already closed can still be given a cause, but
        /// only the first cause is kept.
        ///
        /// ```
        /// let (tx, rx) = anychan::bounded::<u8>(2);
        /// tx.close_with("the disk is gone");
        /// tx.close_with("too late");
        /// assert_eq!(rx.cause().unwrap().to_string(), "the disk is gone");
        /// ```
        pub fn close_with(&self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> bool {
            let closing = Closing::because(cause.into(), Leftovers::Keep);
            self.control().is_some_and(|channel| channel.close(closing))
        }

        /// Like [`close_with`](Self::close_with), and drops the buffered values.
        ///
        /// # Panics
        /// If a value's `Drop` panics. By then every waiter has been woken, and every other value
        /// dropped. If several panic, only the first panic reaches the caller.
        ///
        /// ```
        /// let (tx, rx) = anychan::bounded(2);
        /// tx.send(1).unwrap();
        /// tx.abort("bad input");
        /// assert!(rx.recv().is_err());
        /// assert_eq!(rx.stats().discarded, 1);
        /// ```
        pub fn abort(&self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> bool {
            let closing = Closing::because(cause.into(), Leftovers::Discard);
            self.control().is_some_and(|channel| channel.close(closing))
        }

        /// Returns the first cause that was given to `close_with` or `abort`.
        ///
        /// If there is none, but a sender was dropped by a panic, it returns
        /// [`SenderPanicked`](crate::SenderPanicked), even while other senders keep the channel
        /// open.
        pub fn cause(&self) -> Option<Cause> {
            self.control()?.cause()
        }

        /// Whether the channel is closed, so that sends fail. Values may remain to be received.
        /// A holder of a timer refuses sends even while it is open.
        pub fn is_closed(&self) -> bool {
            self.control().is_some_and(|channel| channel.is_closed())
        }

        /// Counts of values, handles and waiters. Reading them locks the channel only if it is a
        /// timer, or if a stream or a long [`Select`](crate::Select) is waiting on it.
        pub fn stats(&self) -> Stats {
            self.control()
                .map(|channel| channel.stats())
                .unwrap_or_default()
        }

        /// Returns an id that no other live channel has. All holders without a channel share one.
        pub fn id(&self) -> ChannelId {
            self.control()
                .map_or(ChannelId(0), |channel| channel.status().id())
        }
    };
}

/// The calls of every strong handle.
macro_rules! common_methods {
    ($handle:ident $(<$value:ident>)?) => {
        const _: () = {
            use std::error::Error;

            use $crate::channel::{Closing, Control, Flavour, Leftovers, closed_async};
            use $crate::{Cause, ChannelError, ChannelId, Stats, WeakHandle};

            impl$(<$value>)? $handle$(<$value>)? {
                $crate::handle::closing_methods!();

                /// Waits until the channel is closed.
                ///
                /// # Cancel safety
                /// Dropping the future has no effect.
                pub fn closed_async(&self) -> impl Future<Output = ()> + Unpin {
                    closed_async(self.control())
                }

                /// A handle that does not keep the channel open.
                pub fn downgrade(&self) -> WeakHandle<Self> {
                    WeakHandle::new(self)
                }

                /// How many values are buffered.
                ///
                /// "Empty" and "full" are always exact. While other threads both send and receive,
                /// a length that is far from either may be an estimate. The call takes no lock,
                /// except on a timer.
                pub fn len(&self) -> usize {
                    self.control().map_or(0, |channel| channel.snapshot().len())
                }

                /// Whether no value is buffered. Always true of an unbuffered channel.
                pub fn is_empty(&self) -> bool {
                    self.len() == 0
                }

                /// Whether the buffer has no room, counting the slots of permits as taken. Always true
                /// of an unbuffered channel.
                pub fn is_full(&self) -> bool {
                    self.control().is_some_and(|channel| channel.snapshot().is_full())
                }

                /// How many values may be buffered, or how much weight for a channel
                /// [`bounded_by`](crate::bounded_by) it. `None` if there is no limit.
                pub fn capacity(&self) -> Option<usize> {
                    self.control().map_or(Some(0), |channel| channel.limit())
                }

                /// Changes the capacity of a bounded channel. Growing wakes senders. Shrinking
                /// drops nothing, so [`len`](Self::len) may exceed it for a while.
                ///
                /// # Errors
                /// If `capacity` is zero, or the channel is unbuffered, unbounded or a timer. Also if the
                /// channel is preallocated, and there is not enough memory.
                ///
                /// ```
                /// let (tx, _rx) = anychan::bounded(1);
                /// tx.send(1).unwrap();
                /// tx.set_capacity(2).unwrap();
                /// assert!(tx.try_send(2).is_ok());
                /// ```
                pub fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
                    let channel = self.control().ok_or(ChannelError::UNINITIALIZED)?;
                    channel.set_capacity(capacity)
                }

                /// Whether both handles belong to one channel. All receivers made by
                /// [`never`](crate::never) count as the same channel.
                pub fn same_channel(&self, other: &Self) -> bool {
                    let both = self.control().zip(other.control());
                    both.map(|(a, b)| (a.status(), b.status())).is_some_and(|(a, b)| {
                        a.id() == b.id() || [a.flavour, b.flavour] == [Flavour::Never; 2]
                    })
                }
            }
        };
    };
}

pub(crate) use {closing_methods, common_methods};
