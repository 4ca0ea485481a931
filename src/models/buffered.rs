//! Threads on a buffered channel: nobody sleeps through a value or a free slot.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Storage, TIMEOUT, check, check_race, spawn};
use crate::{bounded, unbounded};

#[test]
fn a_send_wakes_the_receiver() {
    for storage in Storage::BOTH {
        check(Full(4), move || {
            let channel = storage.holding(2, &[]);
            let receiver = spawn(&channel, |(_, rx)| rx.recv());
            channel.0.send(1).unwrap();
            assert_eq!(receiver.join(), Ok(1));
        });
    }
}

#[test]
fn a_receive_wakes_the_sender() {
    for storage in Storage::BOTH {
        check(Full(4), move || {
            let channel = storage.holding(1, &[1]);
            let rx = &channel.1;
            let sender = spawn(&channel, |(tx, _)| tx.send(2));
            assert_eq!(rx.recv(), Ok(1));
            assert_eq!((sender.join(), rx.try_recv()), (Ok(()), Ok(2)));
        });
    }
}

#[test]
fn a_batch_wakes_a_receiver_for_each_value() {
    check(Pruned(2), || {
        let channel = Arc::new(unbounded());
        let receivers = [(); 2].map(|()| spawn(&channel, |(_, rx)| rx.recv().unwrap()));
        channel.0.send_many(&mut vec![1, 2]).unwrap();
        let [first, second] = receivers.map(|receiver| receiver.join());
        assert_eq!(first + second, 3);
    });
}

#[test]
fn a_batch_wakes_a_sender_for_each_slot() {
    check(Pruned(2), || {
        let channel = Arc::new(bounded(2));
        let (tx, rx) = &*channel;
        tx.send_many(&mut vec![0, 0]).unwrap();
        let senders = [1, 2].map(|value| spawn(&channel, move |(tx, _)| tx.send(value)));
        assert_eq!(rx.recv_many(&mut Vec::new(), 2), Ok(2));
        assert_eq!(senders.map(|sender| sender.join()), [Ok(()), Ok(())]);
        assert_eq!(rx.try_iter().sum::<u8>(), 3);
    });
}

#[test]
fn an_overtaken_receiver_is_woken_again() {
    check_race(Full(3), || {
        let channel = Arc::new(unbounded());
        let (tx, rx) = &*channel;
        let sleeper = spawn(&channel, |(_, rx)| rx.recv().unwrap());
        tx.send(1).unwrap();
        let overtook = rx.try_recv().is_ok();
        tx.send(2).unwrap();
        assert_eq!(sleeper.join(), if overtook { 2 } else { 1 });
        overtook
    });
}

#[test]
fn a_receiver_that_times_out_swallows_no_wake_up() {
    check_race(Pruned(2), || {
        let channel = Arc::new(unbounded());
        let hasty = spawn(&channel, |(tx, rx)| {
            let received = rx.recv_timeout(TIMEOUT);
            received.map(|value| tx.send(value).unwrap()).is_ok()
        });
        let patient = spawn(&channel, |(_, rx)| rx.recv());
        channel.0.send(1).unwrap();
        assert_eq!(patient.join(), Ok(1));
        hasty.join()
    });
}

#[test]
fn a_send_that_times_out_has_sent_nothing() {
    check_race(Full(3), || {
        let channel = Arc::new(bounded(1));
        let (tx, rx) = &*channel;
        tx.send(1).unwrap();
        let sender = spawn(&channel, |(tx, _)| tx.send_timeout(2, TIMEOUT).is_ok());
        assert_eq!(rx.recv(), Ok(1));
        let sent = sender.join();
        assert_eq!(rx.try_recv().ok(), sent.then_some(2));
        sent
    });
}

/// The queue is empty when the receiver registers, and full when `force_send` first looks.
#[test]
fn force_send_wakes_the_receiver() {
    check(Full(2), || {
        let channel = Arc::new(bounded(1));
        let (tx, rx) = &*channel;
        tx.send(1).unwrap();
        let forcer = spawn(&channel, |(tx, _)| tx.force_send(2).unwrap());
        if rx.recv() == Ok(1) {
            assert_eq!(rx.recv(), Ok(2));
        }
        forcer.join();
    });
}

#[test]
fn growing_wakes_a_sender_for_each_slot() {
    check(Full(2), || {
        let channel = Arc::new(bounded(1));
        let (tx, rx) = &*channel;
        tx.send(0).unwrap();
        let senders = [1, 2].map(|value| spawn(&channel, move |(tx, _)| tx.send(value)));
        rx.set_capacity(3).unwrap();
        assert_eq!(senders.map(|sender| sender.join()), [Ok(()), Ok(())]);
    });
}

#[test]
fn shrinking_takes_back_the_room_that_a_sender_knew_of() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(2, &[1]);
            let (tx, rx) = &*channel;
            let shrinker = spawn(&channel, |(_, rx)| {
                rx.set_capacity(1).unwrap();
                rx.len()
            });
            let sent = tx.try_send(2).is_ok();
            assert_eq!([shrinker.join(), rx.len()], [1 + usize::from(sent); 2]);
            sent
        });
    }
}
