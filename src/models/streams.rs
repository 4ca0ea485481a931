//! Nothing is set aside for a stream. It must neither keep a value from a waiter nor sleep through
//! one that no waiter wants.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures_core::Stream;

use super::harness::Search::{Full, Pruned};
use super::harness::{SMALL_CHANNELS, block_on, check, check_race, pending, poll_once, spawn};
use crate::{Receiver, unbounded};

/// The first item of a new stream.
fn next(receiver: &Receiver<u8>) -> impl Future<Output = Option<u8>> + Unpin + use<> {
    let mut stream = receiver.clone().into_stream();
    poll_fn(move |cx| Pin::new(&mut stream).poll_next(cx))
}

#[test]
fn a_stream_wakes_for_a_value_or_the_close() {
    for (open, item) in SMALL_CHANNELS
        .into_iter()
        .flat_map(|it| [(it, Some(1)), (it, None)])
    {
        check(Pruned(3), move || {
            let channel = open();
            let streamer = spawn(&channel, |(_, rx)| block_on(next(rx)));
            match item {
                Some(value) => channel.0.send(value).unwrap(),
                None => assert!(channel.0.close()),
            }
            assert_eq!(streamer.join(), item);
        });
    }
}

#[test]
fn an_abandoned_stream_swallows_no_wake_up() {
    type Receive = fn(&Receiver<u8>) -> Option<u8>;
    let ways: [Receive; 3] = [
        |rx| rx.recv().ok(),
        |rx| block_on(rx.recv_async()).ok(),
        |rx| block_on(next(rx)),
    ];
    for (open, receive) in SMALL_CHANNELS
        .into_iter()
        .flat_map(|it| ways.map(|way| (it, way)))
    {
        check(Pruned(2), move || {
            let channel = open();
            let _abandoned = pending(next(&channel.1));
            let receiver = spawn(&channel, move |(_, rx)| receive(rx));
            channel.0.send(1).unwrap();
            assert_eq!(receiver.join(), Some(1));
        });
    }
}

#[test]
fn a_stream_takes_the_value_that_a_dropped_receive_leaves() {
    for open in SMALL_CHANNELS {
        check(Pruned(3), move || {
            let channel = open();
            let first_in_line = pending(channel.1.recv_async());
            let stream = pending(next(&channel.1));
            let streamer = spawn(&channel, |_| block_on(stream));
            let mut send = channel.0.send_async(1);
            let _ = poll_once(&mut send);
            drop(first_in_line);
            assert_eq!(streamer.join(), Some(1));
        });
    }
}

#[test]
fn an_earlier_stream_and_a_later_future_each_get_a_value() {
    for open in SMALL_CHANNELS {
        check_race(Full(2), move || {
            let channel = open();
            let stream = pending(next(&channel.1));
            let mut future = pending(channel.1.recv_async());
            let streamer = spawn(&channel, |_| block_on(stream).unwrap());
            let mut sends = [1, 2].map(|value| channel.0.send_async(value));
            sends.iter_mut().for_each(|send| _ = poll_once(send));
            let early = poll_once(&mut future);
            let [_first, second] = sends;
            assert_eq!(block_on(second), Ok(()));
            let own = match early {
                Poll::Ready(own) => own,
                Poll::Pending => block_on(future),
            };
            assert_eq!(own, Ok(3 - streamer.join()));
            own == Ok(1)
        });
    }
}

/// Drops a future when it is woken, which saves a model a thread.
struct DropOnWake<F>(Mutex<Option<F>>);

impl<F> Wake for DropOnWake<F> {
    fn wake(self: Arc<Self>) {
        let future = self.0.lock().unwrap().take();
        drop(future);
    }
}

/// Five futures get five values, in three batches of wake-ups. The last future is dropped after the
/// second batch, when its value is spoken for but it has not been woken yet.
#[test]
fn a_stream_takes_the_value_of_a_receive_that_is_dropped_between_batches() {
    check(Pruned(2), || {
        let channel = Arc::new(unbounded());
        let (tx, rx) = &*channel;
        // Leaves a ring that takes all five values at once.
        tx.send_many(&mut vec![0; 7]).unwrap();
        assert_eq!(rx.try_iter().count(), 7);

        let dropper = Arc::new(DropOnWake(Mutex::new(None)));
        let mut crowd = [(); 4].map(|()| pending(rx.recv_async()));
        let waker = Waker::from(dropper.clone());
        let polled = Pin::new(&mut crowd[3]).poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        let owned = rx.clone();
        let last = pending(Box::pin(async move { owned.recv_async().await }));
        *dropper.0.lock().unwrap() = Some(last);

        let streamer = spawn(&channel, |(_, rx)| block_on(next(rx)));
        tx.send_many(&mut vec![1; 5]).unwrap();
        assert_eq!(streamer.join(), Some(1));
    });
}
