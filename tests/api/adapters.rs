//! `into_stream` and `into_sink`, on typed handles and on erased halves.

use std::task::Poll::Ready;

use anychan::{AnySender, AnyValue, bounded};
use futures::future::{join, poll_fn};
use futures::{SinkExt, StreamExt, stream};

use crate::support::*;

#[test]
fn a_sink_feeds_a_stream() {
    for (erased, capacity) in cases(ERASED).with(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        let sending = stream::iter(0..300).map(Ok).forward(sink_of(tx, erased));
        let outcome = block_on(join(sending, stream_of(rx, erased).collect::<Vec<_>>()));
        assert_eq!(outcome, (Ok(()), Vec::from_iter(0..300)));
    }
}

#[test]
fn a_stream_drains_a_closed_channel_and_stays_ended() {
    for erased in cases(ERASED) {
        let (tx, rx) = bounded(1);
        let mut stream = stream_of(rx, erased);
        tx.send(1).unwrap();
        tx.close();
        assert_eq!(
            [(); 3].map(|()| block_on(stream.next())),
            [Some(1), None, None]
        );
    }
}

#[test]
fn a_stream_whose_next_was_dropped_swallows_no_wake_up() {
    for (erased, capacity) in cases(ERASED).with(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        let mut stream = stream_of(rx.clone(), erased);
        drop(Task::waiting(stream.next()));
        for n in 0..3 {
            let receive = Task::waiting(rx.recv_async());
            let mut send = Task::new(tx.send_async(n));
            assert_eq!(send.poll().is_ready(), capacity != Some(0));
            assert_eq!(receive.finish(), Ok(n));
        }
        drop(tx);
        assert_eq!(block_on(stream.next()), None);
    }
}

#[test]
fn an_idle_stream_does_not_hold_up_a_thread_or_another_stream() {
    for (erased, capacity) in cases(ERASED).with(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        let [mut idle, mut busy] = [(); 2].map(|()| stream_of(rx.clone(), erased));
        drop(Task::waiting(idle.next()));
        let next = Task::waiting(busy.next());
        let mut send = Task::new(tx.send_async(1));
        assert_eq!(send.poll().is_ready(), capacity != Some(0));
        assert_eq!(next.finish(), Some(1));

        drop(Task::waiting(idle.next()));
        let before = rx.stats().waiting_receivers;
        let receiver = spawn(move || rx.recv());
        wait_until("the thread waits", || tx.stats().waiting_receivers > before);
        tx.send(2).unwrap();
        assert_eq!(receiver.join(), Ok(2));
    }
}

#[test]
fn a_sink_holds_at_most_one_value() {
    for (erased, capacity) in cases(ERASED).with([0, 2]) {
        let (tx, rx) = bounded(capacity);
        let mut sink = sink_of(tx, erased);
        let accepted = (0..10)
            .take_while(|&n| Task::new(sink.feed(n)).poll().is_ready())
            .count();
        assert!(
            (capacity..=capacity + 1).contains(&accepted),
            "{accepted} values were accepted"
        );
        let outcome = block_on(join(sink.close(), rx.into_stream().collect::<Vec<_>>()));
        assert_eq!(outcome, (Ok(()), Vec::from_iter(0..accepted as u32)));
    }
}

#[test]
fn an_unbuffered_sink_is_flushed_once_a_receiver_has_the_value() {
    for erased in cases(ERASED) {
        let (tx, rx) = bounded(0);
        let mut sink = sink_of(tx, erased);
        let send = Task::waiting(sink.send(1));
        assert_eq!((rx.try_recv(), send.finish()), (Ok(1), Ok(())));
    }
}

#[test]
fn closing_a_sink_drops_that_sender_only() {
    for erased in cases(ERASED) {
        let (tx, rx) = bounded(2);
        let mut sink = sink_of(tx.clone(), erased);
        for _ in 0..2 {
            assert_eq!(
                Task::new(poll_fn(|cx| sink.as_mut().poll_close(cx))).poll(),
                Ready(Ok(()))
            );
        }
        assert_eq!((rx.stats().senders, tx.send(1)), (1, Ok(())));
        assert_eq!(block_on(sink.send(2)), Err(2));
    }
}

#[test]
fn a_sink_returns_the_value_that_a_close_stranded() {
    for (erased, capacity) in cases(ERASED).with([0, 1]) {
        let (tx, rx) = bounded(capacity);
        tx.force_send(0).unwrap();
        let mut sink = sink_of(tx, erased);
        let send = Task::waiting(sink.send(1));
        drop(rx);
        assert_eq!(send.finish(), Err(1));
    }
}

#[test]
fn an_erased_sink_refuses_a_wrong_type_and_goes_on() {
    let (tx, rx) = bounded::<u32>(1);
    let mut sink = AnySender::from(tx).into_sink();
    assert!(
        block_on(sink.send(AnyValue::new(true)))
            .unwrap_err()
            .into_inner()
            .is::<bool>()
    );
    block_on(sink.send(AnyValue::new(1_u32))).unwrap();
    assert_eq!(rx.try_recv(), Ok(1));
}
