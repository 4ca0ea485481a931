//! The blocking calls of each library, through its cloneable many-to-many types if it has them.

use std::marker::PhantomData;
use std::sync::mpsc as std_mpsc;
use std::time::Duration;

use crossfire::mpmc::{Array, List};
use crossfire::{MRx, MTx};
use tokio::sync::mpsc as tokio_mpsc;

use super::{Capacity, Channel, Gauged, Shape, Timed};
use crate::harness::Role;

/// Declares an adapter from the name of its send method and a closure for each other call.
macro_rules! channel {
    (
        $adapter:ident, $name:literal, $role:ident, ($tx:ty, $rx:ty),
        supports: $supports:expr,
        open: $open:expr,
        clone_receiver: $clone_receiver:expr,
        send: $send:ident,
        recv: |$recv_rx:ident| $recv:expr,
        try_recv: |$try_rx:ident| $try_recv:expr,
    ) => {
        pub struct $adapter<T>(PhantomData<T>);

        impl<T: Send + Unpin + 'static> Channel for $adapter<T> {
            const NAME: &str = $name;
            const ROLE: Role = Role::$role;
            type Item = T;
            type Tx = $tx;
            type Rx = $rx;

            fn supports(shape: Shape) -> bool {
                apply(shape, $supports)
            }

            #[inline]
            fn open(capacity: Capacity) -> ($tx, $rx) {
                apply(capacity, $open)
            }

            fn clone_receiver(rx: &$rx) -> Option<$rx> {
                apply(rx, $clone_receiver)
            }

            #[inline(always)]
            fn send(tx: &$tx, value: T) {
                assert!(tx.$send(value).is_ok(), "refused a message");
            }

            #[inline(always)]
            fn recv($recv_rx: &mut $rx) -> Option<T> {
                $recv
            }

            #[inline(always)]
            fn try_recv($try_rx: &mut $rx) -> Option<T> {
                $try_recv
            }
        }
    };
    // A library with crossbeam's type and constructor names.
    ($adapter:ident, $name:literal, $role:ident, $library:ident, $send:ident, $recv:ident,
        supports: $supports:expr, try_recv: $($try_recv:tt)+) => {
        channel! {
            $adapter, $name, $role, ($library::Sender<T>, $library::Receiver<T>),
            supports: $supports,
            open: |capacity| capacity.map_or_else($library::unbounded, $library::bounded),
            clone_receiver: |rx| Some(rx.clone()),
            send: $send,
            recv: |rx| rx.$recv().ok(),
            try_recv: $($try_recv)+,
        }
    };
}

/// Calls a closure, which lets its argument's type be inferred.
#[inline(always)]
fn apply<A, R>(argument: A, function: impl FnOnce(A) -> R) -> R {
    function(argument)
}

fn bound(capacity: Capacity) -> usize {
    capacity.expect("the shape is supported")
}

channel! {
    Ours, "anychan", Ours, anychan, send, recv,
    supports: |_| true,
    try_recv: |rx| rx.try_recv().ok()
}

channel! {
    Crossbeam, "crossbeam", Peer, crossbeam_channel, send, recv,
    supports: |_| true,
    try_recv: |rx| rx.try_recv().ok()
}

channel! {
    Kanal, "kanal", Peer, kanal, send, recv,
    supports: |_| true,
    try_recv: |rx| rx.try_recv().ok().flatten()
}

channel! {
    Flume, "flume", Peer, flume, send, recv,
    supports: |_| true,
    try_recv: |rx| rx.try_recv().ok()
}

channel! {
    AsyncChannel, "async-channel", Peer, async_channel, send_blocking, recv_blocking,
    supports: |shape| shape.capacity != Some(0),
    try_recv: |rx| rx.try_recv().ok()
}

channel! {
    Crossfire, "crossfire", Peer, (MTx<Array<T>>, MRx<Array<T>>),
    // It would turn capacity 0 into 1.
    supports: |shape| shape.capacity > Some(0),
    open: |capacity| crossfire::mpmc::bounded_blocking(bound(capacity)),
    clone_receiver: |rx| Some(rx.clone()),
    send: send,
    recv: |rx| rx.recv().ok(),
    try_recv: |rx| rx.try_recv().ok(),
}

channel! {
    CrossfireList, "crossfire", Peer, (MTx<List<T>>, MRx<List<T>>),
    supports: |shape| shape.capacity.is_none(),
    open: |_| crossfire::mpmc::unbounded_blocking(),
    clone_receiver: |rx| Some(rx.clone()),
    send: send,
    recv: |rx| rx.recv().ok(),
    try_recv: |rx| rx.try_recv().ok(),
}

channel! {
    Std, "std", Peer, (std_mpsc::SyncSender<T>, std_mpsc::Receiver<T>),
    supports: |shape| shape.receivers == 1 && shape.capacity.is_some(),
    open: |capacity| std_mpsc::sync_channel(bound(capacity)),
    clone_receiver: |_| None,
    send: send,
    recv: |rx| rx.recv().ok(),
    try_recv: |rx| rx.try_recv().ok(),
}

channel! {
    StdList, "std", Peer, (std_mpsc::Sender<T>, std_mpsc::Receiver<T>),
    supports: |shape| shape.receivers == 1 && shape.capacity.is_none(),
    open: |_| std_mpsc::channel(),
    clone_receiver: |_| None,
    send: send,
    recv: |rx| rx.recv().ok(),
    try_recv: |rx| rx.try_recv().ok(),
}

channel! {
    Tokio, "tokio", Peer, (tokio_mpsc::Sender<T>, tokio_mpsc::Receiver<T>),
    supports: |shape| shape.receivers == 1 && shape.capacity > Some(0),
    open: |capacity| tokio_mpsc::channel(bound(capacity)),
    clone_receiver: |_| None,
    send: blocking_send,
    recv: |rx| rx.blocking_recv(),
    try_recv: |rx| rx.try_recv().ok(),
}

channel! {
    TokioList, "tokio", Peer, (tokio_mpsc::UnboundedSender<T>, tokio_mpsc::UnboundedReceiver<T>),
    supports: |shape| shape.receivers == 1 && shape.capacity.is_none(),
    open: |_| tokio_mpsc::unbounded_channel(),
    clone_receiver: |_| None,
    send: send,
    recv: |rx| rx.blocking_recv(),
    try_recv: |rx| rx.try_recv().ok(),
}

macro_rules! timed {
    ($($adapter:ident),+) => {$(
        impl Timed for $adapter<u64> {
            fn recv_timeout(rx: &mut Self::Rx, timeout: Duration) -> Option<u64> {
                rx.recv_timeout(timeout).ok()
            }
        }
    )+};
}

timed!(Ours, Crossbeam, Kanal, Crossfire, Flume, Std);

macro_rules! gauged {
    ($($adapter:ident),+) => {$(
        impl Gauged for $adapter<u64> {
            #[inline(always)]
            fn len(tx: &Self::Tx) -> usize {
                tx.len()
            }
        }
    )+};
}

gauged!(Ours, Crossbeam, Kanal, Crossfire, Flume);
