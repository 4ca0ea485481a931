//! Limits, resizing, `force_send`, and calls that give up.

use std::time::{Duration, Instant};

use anychan::ErrorKind::InvalidCapacity;

use crate::support::*;

#[test]
fn capacity_is_exact() {
    for (interface, capacity) in handle_kinds().with([0, 1, 2, 3, 7, 31, 32, 33, 100, 1000, 1025]) {
        let (tx, rx) = interface.channel(capacity as usize);
        // The later laps start part of the way through the storage.
        for _lap in 0..3 {
            let accepted = (0..capacity + 5)
                .take_while(|&n| tx.try_send(n).is_ok())
                .count();
            assert_eq!((accepted, tx.len()), (capacity as usize, capacity as usize));
            assert!(tx.is_full() && rx.is_full());
            assert_eq!(rx.take(accepted), Vec::<u32>::from_iter(0..capacity));
            assert!(tx.is_empty() && rx.is_empty());
        }
    }
}

#[test]
fn calls_that_give_up_change_nothing() {
    for (interface, capacity) in interfaces_where(|i| !i.is_async).with([0, 2]) {
        let (tx, rx) = interface.full_channel(capacity);
        assert_eq!(tx.try_send(7), Err((Full, 7)));
        assert_eq!(tx.send_timeout(8, Duration::ZERO), Err((Timeout, 8)));
        let start = Instant::now();
        assert_eq!(tx.send_timeout(9, BRIEF), Err((Timeout, 9)));
        assert!(start.elapsed() >= BRIEF);

        assert_eq!(rx.take(capacity), Vec::from_iter(0..capacity as u32));
        assert_eq!(rx.try_recv(), Err(Empty));
        assert_eq!(rx.recv_timeout(Duration::ZERO), Err(Timeout));
        let start = Instant::now();
        assert_eq!(rx.recv_timeout(BRIEF), Err(Timeout));
        assert!(start.elapsed() >= BRIEF);
        assert_eq!(
            (tx.waiting(), tx.counts()),
            ((0, 0), (capacity as u64, capacity as u64, 0))
        );
    }
}

#[test]
fn a_call_that_is_ready_ignores_a_timeout_of_zero() {
    for interface in interfaces() {
        let (tx, rx) = interface.channel::<u32>(1);
        assert_eq!(tx.send_timeout(1, Duration::ZERO), Ok(()));
        tx.close();
        assert_eq!(tx.send_timeout(2, Duration::ZERO), Err((Closed, 2)));
        assert_eq!(rx.recv_timeout(Duration::ZERO), Ok(1));
        assert_eq!(rx.recv_timeout(Duration::ZERO), Err(Closed));
    }
}

#[test]
fn try_calls_meet_a_thread_blocked_on_an_unbuffered_channel() {
    for interface in interfaces_where(|i| !i.is_async) {
        let (tx, rx) = interface.channel::<u32>(0);
        let receiver = rx.spawn_recv();
        tx.await_receivers(1);
        assert_eq!((tx.try_send(1), tx.len()), (Ok(()), 0));
        assert_eq!(receiver.join(), Ok(1));

        let sender = tx.spawn_send(2);
        rx.await_senders(1);
        assert_eq!((rx.len(), rx.try_recv()), (0, Ok(2)));
        assert_eq!(sender.join(), Ok(()));
    }
}

#[test]
fn only_a_bounded_buffer_can_be_resized_and_never_to_zero() {
    for (interface, (from, to)) in handle_kinds().with([(Some(0), 1), (None, 1), (Some(4), 0)]) {
        let (tx, rx) = interface.channel::<u32>(from);
        assert_eq!(tx.set_capacity(to), Err(InvalidCapacity));
        assert_eq!(rx.set_capacity(to), Err(InvalidCapacity));
        assert_eq!(tx.capacity(), from);
    }
}

#[test]
fn shrinking_drops_nothing() {
    for interface in handle_kinds() {
        let (tx, rx) = interface.full_channel(5);
        rx.set_capacity(2).unwrap();
        assert_eq!((tx.capacity(), tx.len(), tx.is_full()), (Some(2), 5, true));
        for n in 0..4 {
            assert_eq!(tx.try_send(9), Err((Full, 9)));
            assert_eq!(rx.recv(), Ok(n));
        }
        assert_eq!((tx.try_send(5), tx.try_send(6)), (Ok(()), Err((Full, 6))));
        assert_eq!(rx.take(2), [4, 5]);
    }
}

#[test]
fn shrinking_takes_back_room_that_a_sender_has_already_seen() {
    for interface in handle_kinds() {
        let (tx, rx) = interface.channel::<u32>(100);
        tx.send_all(0..2);
        rx.set_capacity(2).unwrap();
        assert_eq!(tx.try_send(2), Err((Full, 2)));
    }
}

#[test]
fn growing_wakes_senders_for_the_new_room() {
    for interface in interfaces() {
        let (tx, rx) = interface.full_channel(1);
        let senders = Vec::from_iter((1..4).map(|n| tx.spawn_send(n)));
        rx.await_senders(3);
        rx.set_capacity(3).unwrap();
        wait_until("two more values are in", || rx.len() == 3);
        rx.await_senders(1);
        tx.set_capacity(usize::MAX).unwrap();
        assert_eq!(join_all(senders), [Ok(()); 3]);
    }
}

#[test]
fn force_send_evicts_the_oldest_value_of_a_full_buffer() {
    for interface in handle_kinds() {
        let (tx, rx) = interface.channel::<u32>(2);
        let evicted = [0, 1, 2, 3].map(|n| tx.force_send(n).unwrap());
        assert_eq!(evicted, [None, None, Some(0), Some(1)]);
        // Over the limit it still trades one value for one.
        tx.set_capacity(1).unwrap();
        assert_eq!(tx.force_send(4), Ok(Some(2)));
        tx.close();
        assert_eq!(tx.force_send(5), Err((Closed, 5)));
        assert_eq!((rx.drain(), rx.counts()), (vec![3, 4], (5, 2, 3)));
    }
}

#[test]
fn unbuffered_force_send_needs_a_taker() {
    for interface in interfaces_where(|i| !i.is_async) {
        let (tx, rx) = interface.channel::<u32>(0);
        assert_eq!(tx.force_send(1), Ok(Some(1)));
        let receiver = rx.spawn_recv();
        tx.await_receivers(1);
        assert_eq!((tx.force_send(2), receiver.join()), (Ok(None), Ok(2)));
    }
}

#[test]
fn force_send_wakes_a_receiver() {
    for (interface, capacity) in async_interfaces().with([Some(1), None]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let receive = Task::waiting(rx.receiving());
        assert_eq!((tx.force_send(1), receive.finish()), (Ok(None), Ok(1)));
    }
}
