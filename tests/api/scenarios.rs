//! The behaviour of the channels of PaddlePaddle's Fluid, where `ChannelHolder` comes from.
//! The scenarios that only a holder can play are in [`crate::holder`].

use std::sync::{Arc, Barrier};

use anychan::ChannelHolder;

use crate::support::*;

#[test]
fn capacity_is_reported_back() {
    for (interface, capacity) in handle_kinds().with([Some(10), Some(0), None]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        assert_eq!((tx.capacity(), rx.capacity()), (capacity, capacity));
    }
}

#[test]
fn sends_within_the_capacity_do_not_block() {
    for interface in interfaces() {
        let (_tx, rx) = interface.full_channel(10);
        assert_eq!((rx.len(), rx.is_full()), (10, true));
        assert_eq!(rx.take(10), Vec::from_iter(0..10));
    }
}

#[test]
fn a_closed_channel_refuses_sends_and_receives() {
    for (interface, capacity) in interfaces().with([10, 0]) {
        let (tx, rx) = interface.channel(capacity);
        assert!(tx.close());
        assert_eq!(tx.send(5_u32), Err((Closed, 5)));
        assert_eq!(tx.try_send(6), Err((Closed, 6)));
        assert_eq!(tx.force_send(7), Err((Closed, 7)));
        assert_eq!((rx.recv(), rx.try_recv()), (Err(Closed), Err(Closed)));
    }
}

#[test]
fn values_left_at_the_close_arrive_in_order() {
    for interface in interfaces() {
        let (tx, rx) = interface.full_channel(10);
        assert_eq!(rx.take(5), [0, 1, 2, 3, 4]);
        tx.close();
        assert_eq!(rx.take(5), [5, 6, 7, 8, 9]);
        for _ in 0..10 {
            assert_eq!(rx.recv(), Err(Closed));
        }
    }
}

#[test]
fn sends_past_the_capacity_fail_at_the_close() {
    for interface in interfaces() {
        let (tx, rx) = interface.channel::<u32>(10);
        let sender = spawn(move || Vec::from_iter((0..20).map(|n| tx.send(n))));
        wait_until("the buffer is full", || rx.is_full());
        rx.await_senders(1);
        rx.close();
        let expected = (0..20).map(|n| if n < 10 { Ok(()) } else { Err((Closed, n)) });
        assert_eq!(sender.join(), Vec::from_iter(expected));
        assert_eq!(rx.drain(), Vec::from_iter(0..10));
    }
}

#[test]
fn order_holds_with_a_late_receiver() {
    for (interface, (capacity, count)) in interfaces().with([(0, 20), (10, 5), (10, 10), (10, 20)])
    {
        let (tx, rx) = interface.channel(capacity);
        let sender = spawn(move || tx.send_all(0..count as u32));
        wait_until("the buffer has filled", || rx.len() == capacity.min(count));
        rx.await_senders(usize::from(count > capacity));
        assert_eq!(rx.take(count), Vec::from_iter(0..count as u32));
        sender.join();
    }
}

/// Blocks five receivers, and checks that `release` fails them all.
fn five_receivers(rx: Rx<u32>, release: impl FnOnce()) {
    let receivers = Vec::from_iter((0..5).map(|_| rx.spawn_recv()));
    rx.await_receivers(5);
    release();
    assert_eq!(join_all(receivers), [Err(Closed); 5]);
}

/// Starts five senders, and checks that `release` fails those that did not fit.
fn five_senders(tx: Tx<u32>, release: impl FnOnce()) {
    let capacity = tx.capacity().unwrap();
    let senders = Vec::from_iter((0..5).map(|n| tx.spawn_send(n)));
    wait_until("the buffer is full", || tx.is_full());
    tx.await_senders(5 - capacity);
    release();
    let outcomes = join_all(senders);
    assert_eq!(
        outcomes.iter().filter(|outcome| outcome.is_ok()).count(),
        capacity
    );
    for (n, outcome) in (0..).zip(outcomes) {
        assert!(
            outcome.is_ok() || outcome == Err((Closed, n)),
            "{outcome:?}"
        );
    }
}

#[test]
fn close_releases_blocked_receivers() {
    for (interface, capacity) in interfaces().with([1, 0]) {
        let (tx, rx) = interface.channel(capacity);
        five_receivers(rx, || assert!(tx.close()));
    }
}

#[test]
fn close_releases_blocked_senders() {
    for (interface, capacity) in interfaces().with([1, 0]) {
        let (tx, rx) = interface.channel(capacity);
        five_senders(tx, || assert!(rx.close()));
    }
}

#[test]
fn dropping_the_holder_releases_handles_made_from_it() {
    for (interface, capacity) in one_sided_interfaces().with([1, 0]) {
        let holder = ChannelHolder::bounded::<u32>(capacity);
        let (_, rx) = interface.ends_of(&holder);
        five_receivers(rx, || drop(holder));

        let holder = ChannelHolder::bounded::<u32>(capacity);
        let (tx, _) = interface.ends_of(&holder);
        five_senders(tx, || drop(holder));
    }
}

#[test]
fn unbuffered_sends_complete_only_as_they_are_received() {
    for interface in interfaces() {
        let (tx, rx) = interface.channel::<u32>(0);
        let senders = Vec::from_iter((0..4).map(|n| tx.spawn_send(n)));
        rx.await_senders(4);
        let received = rx.take(3);
        rx.await_senders(1);
        rx.close();
        let expected = (0..4).map(|n| {
            if received.contains(&n) {
                Ok(())
            } else {
                Err((Closed, n))
            }
        });
        assert_eq!(join_all(senders), Vec::from_iter(expected));
        assert_eq!(rx.counts(), (3, 3, 0));
    }
}

#[test]
fn an_unbuffered_receiver_keeps_step_with_its_sender() {
    for interface in interfaces() {
        let (tx, rx) = interface.channel::<u32>(0);
        let (report, sums) = std::sync::mpsc::channel();
        let receiver = spawn(move || {
            let mut sum = 0;
            for _ in 0..8 {
                sum += rx.recv().unwrap();
                report.send(sum).unwrap();
            }
        });
        tx.send_all(0..5);
        assert_eq!((tx.counts(), sums.iter().nth(4)), ((5, 5, 0), Some(10)));
        tx.await_receivers(1);
        tx.send_all(5..8);
        receiver.join();
        assert_eq!(sums.iter().last(), Some(28));
    }
}

#[test]
fn exactly_one_of_five_racing_closers_wins() {
    for interface in interfaces() {
        let (tx, rx) = interface.channel::<u32>(10);
        let start = Arc::new(Barrier::new(15));
        let senders = spawn_each(5, |n| {
            let (tx, start) = (tx.duplicate(), start.clone());
            move || {
                start.wait();
                tx.send(n).ok().map(|()| n)
            }
        });
        let receivers = spawn_each(5, |_| {
            let (rx, start) = (rx.duplicate(), start.clone());
            move || {
                start.wait();
                rx.recv().ok()
            }
        });
        let closers = spawn_each(5, |_| {
            let (tx, start) = (tx.duplicate(), start.clone());
            move || {
                start.wait();
                tx.close()
            }
        });

        assert_eq!(join_all(closers).into_iter().filter(|&won| won).count(), 1);
        let mut received = Vec::from_iter(join_all(receivers).into_iter().flatten());
        received.sort();
        assert_eq!(
            received,
            Vec::from_iter(join_all(senders).into_iter().flatten())
        );
    }
}
