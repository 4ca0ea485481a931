//! Other ways to use a bounded channel from a thread: without waiting, through permits, by weight.

use std::marker::PhantomData;
use std::thread;

use super::{Capacity, Channel, Shape};
use crate::harness::Role;

/// Declares an adapter for a buffered channel of a library with crossbeam's type names.
macro_rules! mode {
    (
        $adapter:ident, $name:literal, $role:ident, $library:ident,
        open: |$capacity:ident| $open:expr,
        send: |$tx:ident, $value:ident| $send:expr,
        recv: |$rx:ident| $recv:expr,
    ) => {
        pub struct $adapter<T>(PhantomData<T>);

        impl<T: Send + 'static> Channel for $adapter<T> {
            const NAME: &str = $name;
            const ROLE: Role = Role::$role;
            type Item = T;
            type Tx = $library::Sender<T>;
            type Rx = $library::Receiver<T>;

            fn supports(shape: Shape) -> bool {
                shape.capacity > Some(0)
            }

            fn open(capacity: Capacity) -> (Self::Tx, Self::Rx) {
                let $capacity = capacity.expect("the shape is supported");
                $open
            }

            fn clone_receiver(rx: &Self::Rx) -> Option<Self::Rx> {
                Some(rx.clone())
            }

            #[inline(always)]
            fn send($tx: &Self::Tx, $value: T) {
                assert!($send, "refused a message");
            }

            #[inline(always)]
            fn recv($rx: &mut Self::Rx) -> Option<T> {
                $recv
            }

            fn try_recv(rx: &mut Self::Rx) -> Option<T> {
                rx.try_recv().ok()
            }
        }
    };
}

/// Declares an adapter that repeats `try_send` and `try_recv`, and yields its core in between.
macro_rules! trying {
    ($adapter:ident, $name:literal, $role:ident, $library:ident, |$capacity:ident| $open:expr) => {
        mode! {
            $adapter, $name, $role, $library,
            open: |$capacity| $open,
            send: |tx, value| {
                let mut value = value;
                loop {
                    match tx.try_send(value) {
                        Err($library::TrySendError::Full(unsent)) => value = unsent,
                        sent => break sent.is_ok(),
                    }
                    thread::yield_now();
                }
            },
            recv: |rx| loop {
                match rx.try_recv() {
                    Err($library::TryRecvError::Empty) => thread::yield_now(),
                    received => break received.ok(),
                }
            },
        }
    };
}

trying! {
    Preallocated, "anychan", Ours, anychan,
    |capacity| {
        let (tx, rx) = anychan::bounded(capacity);
        tx.preallocate().expect("the buffer fits in memory");
        (tx, rx)
    }
}

trying! {
    TryingCrossbeam, "crossbeam", Peer, crossbeam_channel,
    |capacity| crossbeam_channel::bounded(capacity)
}

mode! {
    ThroughPermit, "anychan", Ours, anychan,
    open: |capacity| anychan::bounded(capacity),
    send: |tx, value| tx.reserve().is_ok_and(|permit| permit.send(value).is_ok()),
    recv: |rx| rx.recv().ok(),
}

mode! {
    AfterPermit, "anychan", Ours, anychan,
    open: |capacity| {
        let (tx, rx) = anychan::bounded(capacity);
        drop(tx.reserve().expect("a new channel has room"));
        (tx, rx)
    },
    send: |tx, value| tx.send(value).is_ok(),
    recv: |rx| rx.recv().ok(),
}

// Each value weighs 1, so it holds as many as a plain channel does.
mode! {
    Weighted, "anychan", Ours, anychan,
    open: |capacity| anychan::bounded_by(capacity, |_| 1),
    send: |tx, value| tx.send(value).is_ok(),
    recv: |rx| rx.recv().ok(),
}
