//! The async calls of each library.

use crossfire::mpmc::{Array, List};
use crossfire::{MAsyncRx, MAsyncTx};

use super::Channel;
use super::typed::{AsyncChannel, Crossfire, CrossfireList, Flume, Kanal, Ours, Tokio, TokioList};

/// Turns a [`Channel`]'s handles into those that a task uses, so threads and tasks can mix.
pub trait Asynchronous: Channel {
    type TaskTx: Send + 'static;
    type TaskRx: Send + 'static;

    fn task_sender(tx: Self::Tx) -> Self::TaskTx;
    fn task_receiver(rx: Self::Rx) -> Self::TaskRx;
    /// False if the value is refused.
    fn send_async(tx: &Self::TaskTx, value: Self::Item) -> impl Future<Output = bool> + Send;
    fn recv_async(rx: &mut Self::TaskRx) -> impl Future<Output = Option<Self::Item>> + Send;
}

macro_rules! asynchronous {
    (
        $adapter:ident, ($task_tx:ty, $task_rx:ty), ($to_tx:expr, $to_rx:expr),
        |$tx:ident, $value:ident| $send:expr, |$rx:ident| $recv:expr
    ) => {
        impl<T: Send + Unpin + 'static> Asynchronous for $adapter<T> {
            type TaskTx = $task_tx;
            type TaskRx = $task_rx;

            fn task_sender(tx: Self::Tx) -> $task_tx {
                $to_tx(tx)
            }

            fn task_receiver(rx: Self::Rx) -> $task_rx {
                $to_rx(rx)
            }

            #[inline(always)]
            async fn send_async($tx: &$task_tx, $value: T) -> bool {
                $send.is_ok()
            }

            #[inline(always)]
            async fn recv_async($rx: &mut $task_rx) -> Option<T> {
                $recv
            }
        }
    };
    // A library whose handles serve threads and tasks alike.
    ($adapter:ident, $($calls:tt)+) => {
        asynchronous!($adapter, (Self::Tx, Self::Rx), (From::from, From::from), $($calls)+);
    };
}

asynchronous! {
    Ours,
    |tx, value| tx.send_async(value).await, |rx| rx.recv_async().await.ok()
}

asynchronous! {
    Flume,
    |tx, value| tx.send_async(value).await, |rx| rx.recv_async().await.ok()
}

asynchronous! {
    AsyncChannel,
    |tx, value| tx.send(value).await, |rx| rx.recv().await.ok()
}

asynchronous! {
    Tokio,
    |tx, value| tx.send(value).await, |rx| rx.recv().await
}

asynchronous! {
    TokioList,
    |tx, value| tx.send(value), |rx| rx.recv().await
}

asynchronous! {
    Kanal, (kanal::AsyncSender<T>, kanal::AsyncReceiver<T>),
    (kanal::Sender::to_async, kanal::Receiver::to_async),
    |tx, value| tx.send(value).await, |rx| rx.recv().await.ok()
}

asynchronous! {
    Crossfire, (MAsyncTx<Array<T>>, MAsyncRx<Array<T>>), (From::from, From::from),
    |tx, value| tx.send(value).await, |rx| rx.recv().await.ok()
}

// Its unbounded sender never waits, so tasks use the blocking one.
asynchronous! {
    CrossfireList, (Self::Tx, MAsyncRx<List<T>>), (From::from, From::from),
    |tx, value| tx.send(value), |rx| rx.recv().await.ok()
}
