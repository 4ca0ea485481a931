//! `poll_recv`, and the futures that own their handle.

use std::future::poll_fn;
use std::mem::replace;
use std::task::{Context, Waker};

use anychan::{RecvError, SendError, bounded};

use crate::support::*;

#[test]
fn poll_recv_wakes_its_latest_waker_for_each_value_and_for_the_end() {
    for capacity in cases(CAPACITIES) {
        let (tx, mut rx) = typed_channel(capacity);
        for value in 0..10 {
            Task::waiting(poll_fn(|cx| rx.poll_recv(cx)));
            let latest = Task::waiting(poll_fn(|cx| rx.poll_recv(cx)));
            let mut send = Task::new(tx.send_async(value));
            let _ = send.poll();
            assert_eq!(latest.finish(), Ok(value));
        }
        let end = Task::waiting(poll_fn(|cx| rx.poll_recv(cx)));
        drop(tx);
        assert_eq!(end.finish(), Err(RecvError));
    }
}

#[test]
fn an_abandoned_poll_recv_strands_nobody() {
    for (interface, capacity) in typed_interfaces().with(CAPACITIES) {
        let holder = holder_of::<u32>(capacity);
        let ((tx, rx), mut idle) = (
            interface.ends_of::<u32>(&holder),
            holder.receiver::<u32>().unwrap(),
        );
        let poll = idle.poll_recv(&mut Context::from_waker(Waker::noop()));
        assert!(poll.is_pending());
        let receiver = spawn(move || rx.take(3 * MAX_OVERTAKES));
        tx.await_receivers(2);
        let sender = spawn(move || tx.send_all(0..3 * MAX_OVERTAKES as u32));
        assert!(receiver.join().into_iter().eq(0..3 * MAX_OVERTAKES as u32));
        sender.join();
    }
}

#[test]
fn a_handle_that_becomes_something_else_leaves_its_place_in_line() {
    let cx = &mut Context::from_waker(Waker::noop());
    let ((mut tx, _rx), (_tx, mut rx)) = (bounded::<u32>(1), bounded::<u32>(1));
    let (full, empty, _permit) = (tx.downgrade(), rx.downgrade(), tx.reserve());
    let waiting = || {
        (
            full.stats().waiting_senders,
            empty.stats().waiting_receivers,
        )
    };
    let mut polled = || {
        assert!(tx.poll_reserve(cx).is_pending() && rx.poll_recv(cx).is_pending());
        assert_eq!(waiting(), (1, 1));
        let (next_tx, next_rx) = (tx.clone(), rx.clone());
        (replace(&mut tx, next_tx), replace(&mut rx, next_rx))
    };
    let (tx, rx) = polled();
    let _futures = (tx.into_send_async(1), rx.into_recv_async());
    assert_eq!(waiting(), (0, 0));
    let (tx, rx) = polled();
    let _adapters = (tx.into_sink(), rx.into_stream());
    assert_eq!(waiting(), (0, 0));
}

#[test]
fn owned_futures_keep_their_side_open_until_they_are_dropped() {
    for capacity in cases(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        let (weak, receive) = (tx.downgrade(), Task::waiting(rx.into_recv_async()));
        let send = tx.into_send_async(1);
        assert!(!weak.is_closed());
        let sender = spawn(|| block_on(send));
        wait_until("the receiver is woken", || receive.is_woken());
        assert_eq!((receive.finish(), sender.join()), (Ok(1), Ok(())));
    }
}

#[test]
fn an_owned_send_gives_its_value_back() {
    for capacity in cases([0, 1]) {
        let (tx, rx) = bounded(capacity);
        tx.force_send(0).unwrap();
        let mut cancelled = tx.clone().into_send_async(1);
        Task::waiting(&mut cancelled);
        assert_eq!((cancelled.cancel(), rx.stats().senders), (Some(1), 1));
        let refused = Task::waiting(tx.into_send_async(2));
        drop(rx.into_recv_async());
        assert_eq!(refused.finish(), Err(SendError(2)));
    }
}

#[test]
fn a_future_is_terminated_once_it_has_given_its_output() {
    fn check(mut future: impl futures::future::FusedFuture + Unpin, make_ready: impl FnOnce()) {
        Task::waiting(&mut future);
        make_ready();
        assert!(!future.is_terminated());
        block_on(&mut future);
        assert!(future.is_terminated());
    }
    let (tx, rx) = bounded(1);
    let (fill, free) = (|| tx.send(0).unwrap(), || assert_eq!(rx.recv(), Ok(0)));
    check(rx.recv_async(), fill);
    check(rx.clone().into_recv_async(), fill);
    fill();
    check(tx.send_async(0), free);
    check(anychan::AnySender::from(tx.clone()).send_async(0), free);
    check(tx.clone().into_send_async(0), || assert!(rx.close()));
}
