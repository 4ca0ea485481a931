//! Threads on an unbuffered channel, where either side may come first and wait for the other.

use std::sync::Arc;

use super::harness::Search::Pruned;
use super::harness::{Plain, TIMEOUT, check, check_race, spawn};
use crate::bounded;

#[test]
fn each_party_sees_what_the_other_did_before_they_met() {
    check(Pruned(4), || {
        let shared = Arc::new((bounded(0), Plain::default(), Plain::default()));
        let ((_, rx), request, reply) = &*shared;
        let sender = spawn(&shared, |((tx, _), request, reply)| {
            request.touch();
            tx.send(1).unwrap();
            reply.touch();
        });
        reply.touch();
        assert_eq!(rx.recv(), Ok(1));
        request.touch();
        sender.join();
    });
}

#[test]
fn two_values_pass_in_order() {
    check(Pruned(3), || {
        let channel = Arc::new(bounded(0));
        let sender = spawn(&channel, |(tx, _)| [tx.send(1), tx.send(2)]);
        assert_eq!([channel.1.recv(), channel.1.recv()], [Ok(1), Ok(2)]);
        assert_eq!(sender.join(), [Ok(()), Ok(())]);
    });
}

#[test]
fn two_senders_meet_one_receiver() {
    check_race(Pruned(2), || {
        let channel = Arc::new(bounded(0));
        let senders = [1, 2].map(|value| spawn(&channel, move |(tx, _)| tx.send(value)));
        let [first, second] = [(); 2].map(|()| channel.1.recv().unwrap());
        assert_eq!(senders.map(|sender| sender.join()), [Ok(()), Ok(())]);
        assert_eq!(first + second, 3);
        first < second
    });
}

#[test]
fn two_receivers_meet_one_sender() {
    check_race(Pruned(2), || {
        let channel = Arc::new(bounded(0));
        let receivers = [(); 2].map(|()| spawn(&channel, |(_, rx)| rx.recv().unwrap()));
        (1..=2).for_each(|value| channel.0.send(value).unwrap());
        let [first, second] = receivers.map(|receiver| receiver.join());
        assert_eq!(first + second, 3);
        first < second
    });
}

#[test]
fn two_timeouts_agree_on_whether_the_value_passed() {
    check_race(Pruned(3), || {
        let channel = Arc::new(bounded(0));
        let sender = spawn(&channel, |(tx, _)| tx.send_timeout(1, TIMEOUT));
        let received = channel.1.recv_timeout(TIMEOUT).ok();
        let returned = sender.join().err().map(|error| error.into_inner());
        assert_eq!(received.xor(returned), Some(1));
        received.is_some()
    });
}

#[test]
fn try_send_then_close_loses_nothing() {
    check_race(Pruned(4), || {
        let channel = Arc::new(bounded(0));
        let receiver = spawn(&channel, |(_, rx)| rx.recv().ok());
        let sent = channel.0.try_send(1).is_ok();
        channel.0.close();
        assert_eq!(receiver.join(), sent.then_some(1));
        sent
    });
}

#[test]
fn try_recv_then_close_duplicates_nothing() {
    check_race(Pruned(4), || {
        let channel = Arc::new(bounded(0));
        let sender = spawn(&channel, |(tx, _)| tx.send(1).err().map(|error| error.0));
        let received = channel.1.try_recv().ok();
        channel.1.close();
        assert_eq!(received.xor(sender.join()), Some(1));
        received.is_some()
    });
}

#[test]
fn a_forced_send_leaves_a_waiting_senders_value_alone() {
    check(Pruned(3), || {
        let channel = Arc::new(bounded(0));
        let sender = spawn(&channel, |(tx, _)| tx.send(1));
        assert_eq!(channel.0.force_send(2), Ok(Some(2)));
        assert_eq!((channel.1.recv(), sender.join()), (Ok(1), Ok(())));
    });
}
