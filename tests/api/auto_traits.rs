//! Traits that the public types must have. These are checked by compiling; `tests/ui` holds the
//! ones that they must lack.

use std::cell::Cell;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Instant;

use anychan::*;

/// `Send`, and nothing else: not `Sync`, `Unpin`, `Clone`, `Debug` or unwind-safe.
type Awkward = (Cell<u8>, PhantomPinned, Box<dyn FnMut() + Send>);

const fn handle<H: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
const fn shared<S: Clone + Debug + Send + Sync>() {}
const fn error<E: Error + Send + Sync + 'static>() {}
const fn key<K: Copy + Eq + Hash + Debug + Send + Sync>() {}
const fn kind<K: Copy + Eq + Debug>() {}
const fn movable<M: Debug + Send>() {}
const fn owned<O: Debug + Send + Sync + Unpin + 'static>() {}
const fn displayed<D: Display>() {}

const _: () = {
    handle::<Sender<Awkward>>();
    handle::<Receiver<Awkward>>();
    handle::<AnySender>();
    handle::<AnyReceiver>();
    handle::<ChannelHolder>();
    shared::<WeakHandle<Sender<Awkward>>>();
    shared::<WeakHandle<ChannelHolder>>();
    shared::<Cause>();
    shared::<Stats>();
    shared::<ThreadProbe>();
    error::<Cause>();
    error::<SenderPanicked>();
    error::<ChannelError>();
    error::<Refused<Awkward>>();
    error::<Refused<AnyValue>>();
    error::<SelectError>();
    key::<ElementType>();
    key::<ChannelId>();
    kind::<ErrorKind>();
    displayed::<ElementType>();
    movable::<AnyValue>();
    movable::<Select>();
    movable::<Select<Awkward>>();
    movable::<Results<Awkward>>();
    owned::<Permit<Awkward>>();
    owned::<OwnedSendFuture<Awkward>>();
    owned::<OwnedRecvFuture<Awkward>>();
};

const _: () = {
    const fn fused<F: futures::future::FusedFuture>() {}
    fused::<SendFuture<Awkward>>();
    fused::<RecvFuture<Awkward>>();
    fused::<OwnedSendFuture<Awkward>>();
    fused::<OwnedRecvFuture<Awkward>>();
    fused::<CheckedSendFuture<Awkward>>();
    fused::<AnySendFuture>();
    owned::<RecvStream<Receiver<Awkward>>>();
    owned::<RecvStream<AnyReceiver>>();
    owned::<ResultStream<Receiver<Awkward>>>();
    owned::<SendSink<Sender<Awkward>>>();
    owned::<SendSink<AnySender>>();
};

fn future(_: impl Future + Send + Sync + Unpin) {}

fn select(_: impl Future + Send + Unpin) {}

fn awkward() -> Awkward {
    (Cell::new(0), PhantomPinned, Box::new(|| ()))
}

macro_rules! check_futures {
    ($tx:ident, $rx:ident $(, $element:ty)?) => {
        future($tx.send_async(awkward()));
        future($tx.send_many_async(&mut vec![awkward()]));
        future($tx.closed_async());
        future($rx.recv_async$(::<$element>)?());
        future($rx.recv_many_async(&mut vec![awkward()], 1));
        future($rx.closed_async());
        $(
            future($tx.send_any_async(AnyValue::new::<$element>(awkward())));
            future($tx.send_any_many_async(&mut Vec::new()));
            future($rx.recv_any_async());
            future($rx.recv_any_many_async(&mut Vec::new(), 1));
        )?
    };
}

const _: fn(Sender<Awkward>, Receiver<Awkward>, AnySender, AnyReceiver, ChannelHolder) =
    |tx, rx, any_tx, any_rx, holder| {
        check_futures!(tx, rx);
        check_futures!(any_tx, any_rx, Awkward);
        check_futures!(holder, holder, Awkward);
        future(tx.reserve_async());
        future(rx.fill_deadline_async(&mut Vec::new(), 1, Instant::now()));
        select(Select::<Awkward>::new().select_async());
        select(Box::pin(async move {
            select_async! {
                recv(rx) -> _ => {}
                recv(holder) -> _ => {}
                send(tx, &mut Some(awkward())) -> _ => {}
            }
        }));
    };
