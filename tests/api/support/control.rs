//! The calls that every handle has, behind traits.

use std::error::Error;

use anychan::{
    AnyReceiver, AnySender, Cause, ChannelHolder, ChannelId, ErrorKind, Receiver, Sender, Stats,
    WeakHandle,
};
use futures::future::BoxFuture;

use super::interface::End;
use super::wait_until;

/// The cause that tests close with.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("failure {0}")]
pub struct Failure(pub u32);

/// The number of the [`Failure`] behind `cause`.
pub fn failure_of(cause: Option<Cause>) -> Option<u32> {
    cause.map(|cause| {
        cause
            .downcast_ref::<Failure>()
            .expect("the cause is a Failure")
            .0
    })
}

/// What strong and weak handles share.
pub trait Control: Send + Sync {
    fn close(&self) -> bool;
    fn close_with(&self, cause: Box<dyn Error + Send + Sync>) -> bool;
    fn abort(&self, cause: Box<dyn Error + Send + Sync>) -> bool;
    fn cause(&self) -> Option<Cause>;
    fn is_closed(&self) -> bool;
    fn stats(&self) -> Stats;
    fn id(&self) -> ChannelId;

    /// The numbers of values sent, received and discarded.
    fn counts(&self) -> (u64, u64, u64) {
        let stats = self.stats();
        (stats.sent, stats.received, stats.discarded)
    }

    /// The numbers of waiting senders and receivers.
    fn waiting(&self) -> (usize, usize) {
        let stats = self.stats();
        (stats.waiting_senders, stats.waiting_receivers)
    }

    #[track_caller]
    fn await_senders(&self, count: usize) {
        wait_until("senders wait", || self.waiting().0 == count);
    }

    #[track_caller]
    fn await_receivers(&self, count: usize) {
        wait_until("receivers wait", || self.waiting().1 == count);
    }
}

pub trait Handle: Control {
    fn closed_async(&self) -> BoxFuture<'_, ()>;
    fn set_capacity(&self, capacity: usize) -> Result<(), ErrorKind>;
    fn capacity(&self) -> Option<usize>;
    fn len(&self) -> usize;
    fn is_empty(&self) -> bool;
    fn is_full(&self) -> bool;
}

pub trait Weak<Strong>: Control {
    fn upgrade(&self) -> Option<Strong>;
}

/// Implements methods by calling the real handle's method of the same name.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty)?) -> $output:ty;)+) => {$(
        fn $name(&self $(, $argument: $type)?) -> $output {
            self.handle.$name($($argument)?)
        }
    )+};
}

macro_rules! control {
    ($handle:ty $(, $t:ident)?) => {
        impl<$($t: Send + 'static,)? const ANY: bool> Control for End<$handle, ANY> {
            forward! {
                close() -> bool;
                close_with(cause: Box<dyn Error + Send + Sync>) -> bool;
                abort(cause: Box<dyn Error + Send + Sync>) -> bool;
                cause() -> Option<Cause>;
                is_closed() -> bool;
                stats() -> Stats;
                id() -> ChannelId;
            }
        }
    };
}

macro_rules! handle {
    ($handle:ty $(, $t:ident)?) => {
        control!($handle $(, $t)?);
        control!(WeakHandle<$handle> $(, $t)?);

        impl<$($t: Send + 'static,)? const ANY: bool> Handle for End<$handle, ANY> {
            forward! {
                capacity() -> Option<usize>;
                len() -> usize;
                is_empty() -> bool;
                is_full() -> bool;
            }

            fn closed_async(&self) -> BoxFuture<'_, ()> {
                Box::pin(self.handle.closed_async())
            }

            fn set_capacity(&self, capacity: usize) -> Result<(), ErrorKind> {
                self.handle.set_capacity(capacity).map_err(|error| error.kind())
            }
        }
    };
}

handle!(Sender<T>, T);
handle!(Receiver<T>, T);
handle!(ChannelHolder);
handle!(AnySender);
handle!(AnyReceiver);
