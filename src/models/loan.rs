//! A sender that spins on a full buffer borrows a slot beyond the capacity. Nobody can tell.

use std::sync::Arc;

use super::harness::{Bias, Ends, TIMEOUT, check, check_race, spawn};
use crate::bounded;

/// Holds the value 1, and has room for no other.
fn full_channel() -> Arc<Ends> {
    let channel = Arc::new(bounded(1));
    channel.0.send(1).unwrap();
    channel
}

/// Runs `interfere`, which returns the values that it took out, against a timed send of 2. That
/// value must turn up once if the send succeeded, and otherwise never.
fn accounts_for_the_borrowers_value(interfere: fn(&Ends) -> Vec<u8>) {
    check_race(Bias::Off, 3, move || {
        let channel = full_channel();
        let borrower = spawn(&channel, |(tx, _)| tx.send_timeout(2, TIMEOUT).is_ok());
        let mut values = interfere(&channel);
        let is_sent = borrower.join();
        values.extend(channel.1.try_iter());
        assert_eq!(channel.1.stats().sent, values.len() as u64);
        values.retain(|&value| value <= 2);
        assert_eq!(values, [1, 2][..=usize::from(is_sent)]);
        is_sent
    });
}

#[test]
fn a_loan_against_a_receive_and_a_close() {
    accounts_for_the_borrowers_value(|(_, rx)| {
        let first = rx.recv().unwrap();
        rx.close();
        [first].into_iter().chain(rx).collect()
    });
}

#[test]
fn a_loan_against_an_eviction_and_a_receive() {
    accounts_for_the_borrowers_value(|(tx, rx)| {
        vec![tx.force_send(3).unwrap().unwrap(), rx.recv().unwrap()]
    });
}

#[test]
fn a_loan_against_growing_and_shrinking() {
    accounts_for_the_borrowers_value(|(_, rx)| {
        rx.set_capacity(2).unwrap();
        rx.set_capacity(1).unwrap();
        Vec::new()
    });
}

#[test]
fn a_loan_against_a_batch() {
    accounts_for_the_borrowers_value(|(_, rx)| {
        let mut values = Vec::new();
        assert_eq!(rx.recv_many(&mut values, 2), Ok(1));
        values
    });
}

/// Dropping the backlog moves the head, as the receive that the borrower waits for would.
#[test]
fn an_abort_returns_the_value_on_loan() {
    check(Bias::Off, 3, || {
        let channel = full_channel();
        let borrower = spawn(&channel, |(tx, _)| tx.send(2));
        channel.1.abort("stop");
        assert_eq!(borrower.join(), Err(crate::SendError(2)));
    });
}

#[test]
fn a_value_on_loan_is_not_counted() {
    check(Bias::Off, 3, || {
        let channel = full_channel();
        let borrower = spawn(&channel, |(tx, _)| tx.send_timeout(2, TIMEOUT));
        assert_eq!((channel.1.len(), channel.1.stats().sent), (1, 1));
        assert!(borrower.join().is_err());
    });
}

#[test]
fn two_borrowers_each_learn_the_fate_of_their_own_value() {
    check_race(Bias::Off, 2, || {
        let channel = full_channel();
        let borrowers = [2, 3].map(|value| {
            spawn(&channel, move |(tx, _)| {
                tx.send_timeout(value, TIMEOUT).ok().map(|()| value)
            })
        });
        assert_eq!(channel.1.recv(), Ok(1));
        let sent = borrowers.map(|borrower| borrower.join());
        assert!(channel.1.try_iter().eq(sent.into_iter().flatten()));
        sent[0].is_some()
    });
}

/// Values beyond a shrunk capacity must not be taken for one on loan, even without a lock.
#[test]
fn a_shrink_leaves_every_value_counted_as_sent() {
    check_race(Bias::Off, 2, || {
        let channel = Arc::new(bounded(2));
        channel.0.send_many(&mut vec![1, 2]).unwrap();
        let shrinker = spawn(&channel, |(tx, _)| tx.set_capacity(1).unwrap());
        assert_eq!(channel.1.stats().sent, 2);
        let has_shrunk = channel.1.capacity() == Some(1);
        shrinker.join();
        has_shrunk
    });
}
