//! The channel that each library's users would make for a single reply.
//!
//! That is its oneshot if it has one, and otherwise a channel of capacity 1.

use crossfire::oneshot::{RxOneshot, TxOneshot};
use tokio::sync::oneshot as tokio_oneshot;

use super::Channel;
use super::tasks::Asynchronous;
use super::typed::{AsyncChannel, Crossbeam, Crossfire, Flume, Kanal, Ours, Tokio};

/// A message number, and where to send it back.
pub type Request<ReplyTx> = (u64, ReplyTx);

/// Replies between threads.
pub trait Replying: Channel {
    type ReplyTx: Send;
    type ReplyRx;
    /// The same library's channel, carrying requests.
    type Requests: Channel<Item = Request<Self::ReplyTx>>;

    fn open_reply() -> (Self::ReplyTx, Self::ReplyRx);
    /// Panics if the reply is refused.
    fn send_reply(tx: Self::ReplyTx, id: u64);
    fn recv_reply(rx: Self::ReplyRx) -> Option<u64>;
}

/// Replies between tasks.
pub trait AsyncReplying: Channel {
    type ReplyTx: Send;
    type ReplyRx: Send;
    /// The same library's channel, carrying requests.
    type Requests: Asynchronous<Item = Request<Self::ReplyTx>>;

    fn open_reply() -> (Self::ReplyTx, Self::ReplyRx);
    /// False if the reply is refused.
    fn send_reply(tx: Self::ReplyTx, id: u64) -> impl Future<Output = bool> + Send;
    fn recv_reply(rx: Self::ReplyRx) -> impl Future<Output = Option<u64>> + Send;
}

macro_rules! replying_at_capacity_one {
    ($($adapter:ident),+) => {$(
        impl Replying for $adapter<u64> {
            type ReplyTx = Self::Tx;
            type ReplyRx = Self::Rx;
            type Requests = $adapter<Request<Self::Tx>>;

            #[inline(always)]
            fn open_reply() -> (Self::Tx, Self::Rx) {
                Self::open(Some(1))
            }

            #[inline(always)]
            fn send_reply(tx: Self::Tx, id: u64) {
                Self::send(&tx, id);
            }

            #[inline(always)]
            fn recv_reply(mut rx: Self::Rx) -> Option<u64> {
                Self::recv(&mut rx)
            }
        }
    )+};
}

replying_at_capacity_one!(Ours, Crossbeam, Kanal, Flume);

impl Replying for Crossfire<u64> {
    type ReplyTx = TxOneshot<u64>;
    type ReplyRx = RxOneshot<u64>;
    type Requests = Crossfire<Request<Self::ReplyTx>>;

    #[inline(always)]
    fn open_reply() -> (Self::ReplyTx, Self::ReplyRx) {
        crossfire::oneshot::oneshot()
    }

    #[inline(always)]
    fn send_reply(tx: Self::ReplyTx, id: u64) {
        tx.send(id);
    }

    #[inline(always)]
    fn recv_reply(rx: Self::ReplyRx) -> Option<u64> {
        rx.recv().ok()
    }
}

macro_rules! async_replying_at_capacity_one {
    ($($adapter:ident),+) => {$(
        impl AsyncReplying for $adapter<u64> {
            type ReplyTx = <Self as Asynchronous>::TaskTx;
            type ReplyRx = <Self as Asynchronous>::TaskRx;
            type Requests = $adapter<Request<Self::ReplyTx>>;

            #[inline(always)]
            fn open_reply() -> (Self::ReplyTx, Self::ReplyRx) {
                let (tx, rx) = Self::open(Some(1));
                (Self::task_sender(tx), Self::task_receiver(rx))
            }

            #[inline(always)]
            async fn send_reply(tx: Self::ReplyTx, id: u64) -> bool {
                Self::send_async(&tx, id).await
            }

            #[inline(always)]
            async fn recv_reply(mut rx: Self::ReplyRx) -> Option<u64> {
                Self::recv_async(&mut rx).await
            }
        }
    )+};
}

async_replying_at_capacity_one!(Ours, Kanal, Flume, AsyncChannel);

impl AsyncReplying for Crossfire<u64> {
    type ReplyTx = TxOneshot<u64>;
    type ReplyRx = RxOneshot<u64>;
    type Requests = Crossfire<Request<Self::ReplyTx>>;

    #[inline(always)]
    fn open_reply() -> (Self::ReplyTx, Self::ReplyRx) {
        crossfire::oneshot::oneshot()
    }

    #[inline(always)]
    async fn send_reply(tx: Self::ReplyTx, id: u64) -> bool {
        tx.send(id);
        true
    }

    #[inline(always)]
    async fn recv_reply(rx: Self::ReplyRx) -> Option<u64> {
        rx.await.ok()
    }
}

impl AsyncReplying for Tokio<u64> {
    type ReplyTx = tokio_oneshot::Sender<u64>;
    type ReplyRx = tokio_oneshot::Receiver<u64>;
    type Requests = Tokio<Request<Self::ReplyTx>>;

    #[inline(always)]
    fn open_reply() -> (Self::ReplyTx, Self::ReplyRx) {
        tokio_oneshot::channel()
    }

    #[inline(always)]
    async fn send_reply(tx: Self::ReplyTx, id: u64) -> bool {
        tx.send(id).is_ok()
    }

    #[inline(always)]
    async fn recv_reply(rx: Self::ReplyRx) -> Option<u64> {
        rx.await.ok()
    }
}
