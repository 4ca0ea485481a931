//! A sleeping thread's value moves without it. However its wait ends, it learns whether that happened.

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, Storage, TIMEOUT, check, check_race, spawn};
use crate::SendError;

/// Runs `interfere`, which returns the values that it took out, against a timed send of 2 to a
/// channel that is full with 1. That value must turn up once if the send succeeded, and else never.
fn accounts_for_the_senders_value(interfere: fn(&Ends) -> Vec<u8>) {
    for storage in Storage::BOTH {
        check_race(Pruned(3), move || {
            let channel = storage.holding(1, &[]);
            let sent_before = channel.1.stats().sent;
            channel.0.send(1).unwrap();
            let sender = spawn(&channel, |(tx, _)| tx.send_timeout(2, TIMEOUT).is_ok());
            let mut values = interfere(&channel);
            let is_sent = sender.join();
            values.extend(channel.1.try_iter());
            assert_eq!(channel.1.stats().sent - sent_before, values.len() as u64);
            values.retain(|&value| value <= 2);
            assert_eq!(values, [1, 2][..=usize::from(is_sent)]);
            is_sent
        });
    }
}

#[test]
fn a_timed_send_against_a_receive_and_a_close() {
    accounts_for_the_senders_value(|(_, rx)| {
        let first = rx.recv().unwrap();
        rx.close();
        [first].into_iter().chain(rx).collect()
    });
}

#[test]
fn a_timed_send_against_an_eviction_and_a_receive() {
    accounts_for_the_senders_value(|(tx, rx)| {
        vec![tx.force_send(3).unwrap().unwrap(), rx.recv().unwrap()]
    });
}

/// The inline slot is taken, so the sender may leave while storage is made for its value.
#[test]
fn a_timed_send_against_growing_and_shrinking() {
    accounts_for_the_senders_value(|(_, rx)| {
        rx.set_capacity(2).unwrap();
        rx.set_capacity(1).unwrap();
        Vec::new()
    });
}

#[test]
fn a_timed_send_against_a_batch() {
    accounts_for_the_senders_value(|(_, rx)| {
        let mut values = Vec::new();
        assert_eq!(rx.recv_many(&mut values, 2), Ok(1));
        values
    });
}

/// Dropping the backlog makes room, as the receive that the sender waits for would.
#[test]
fn an_abort_returns_the_value_of_a_sleeping_sender() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(1, &[1]);
            let sender = spawn(&channel, |(tx, _)| tx.send(2));
            channel.1.abort("stop");
            assert_eq!(sender.join(), Err(SendError(2)));
        });
    }
}

#[test]
fn the_value_of_a_sleeping_sender_is_not_counted() {
    check(Pruned(3), || {
        let channel = Storage::Inline.holding(1, &[1]);
        let sender = spawn(&channel, |(tx, _)| tx.send_timeout(2, TIMEOUT));
        assert_eq!((channel.1.len(), channel.1.stats().sent), (1, 1));
        assert!(sender.join().is_err());
    });
}

#[test]
fn two_timed_senders_each_learn_the_fate_of_their_own_value() {
    check_race(Pruned(2), || {
        let channel = Storage::Inline.holding(1, &[1]);
        let senders = [2, 3].map(|value| {
            spawn(&channel, move |(tx, _)| {
                tx.send_timeout(value, TIMEOUT).ok().map(|()| value)
            })
        });
        assert_eq!(channel.1.recv(), Ok(1));
        let sent = senders.map(|sender| sender.join());
        assert!(channel.1.try_iter().eq(sent.into_iter().flatten()));
        sent[0].is_some()
    });
}

#[test]
fn a_timed_receive_returns_the_value_or_leaves_it() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(1, &[]);
            let receiver = spawn(&channel, |(_, rx)| rx.recv_timeout(TIMEOUT).ok());
            channel.0.send(1).unwrap();
            let received = receiver.join();
            assert_eq!(received.xor(channel.1.try_recv().ok()), Some(1));
            received.is_some()
        });
    }
}

#[test]
fn an_abort_does_not_take_back_a_value_that_was_handed_over() {
    for storage in Storage::BOTH {
        check_race(Pruned(3), move || {
            let channel = storage.holding(1, &[]);
            let receiver = spawn(&channel, |(_, rx)| rx.recv().ok());
            channel.0.send(1).unwrap();
            channel.0.abort("stop");
            let received = receiver.join();
            assert_eq!(received, (channel.0.stats().discarded == 0).then_some(1));
            received.is_some()
        });
    }
}

#[test]
fn force_send_does_not_evict_a_value_that_was_handed_over() {
    for storage in Storage::BOTH {
        check_race(Pruned(3), move || {
            let channel = storage.holding(1, &[]);
            let (tx, rx) = &*channel;
            let receiver = spawn(&channel, |(_, rx)| rx.recv().unwrap());
            assert_eq!(tx.force_send(1), Ok(None));
            let evicted = tx.force_send(2).unwrap();
            let fates = (evicted, receiver.join(), rx.try_recv().ok());
            assert!(fates == (Some(1), 2, None) || fates == (None, 1, Some(2)));
            evicted.is_some()
        });
    }
}
