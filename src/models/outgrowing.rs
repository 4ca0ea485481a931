//! A second value moves the first from its inline slot to a queue. Nobody can tell.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, Storage, Thread, block_on, check, check_race, pending, spawn};
use crate::bounded;

/// A channel that holds 1, and a thread that sends 2 and says whether it could.
fn outgrowing() -> (Arc<Ends>, Thread<bool>) {
    let channel = Storage::Inline.holding(3, &[1]);
    let sender = spawn(&channel, |(tx, _)| tx.try_send(2).is_ok());
    (channel, sender)
}

#[test]
fn the_move_against_receives() {
    check(Pruned(3), || {
        let (channel, sender) = outgrowing();
        assert_eq!((channel.1.try_recv(), channel.1.recv()), (Ok(1), Ok(2)));
        assert!(sender.join());
        let stats = channel.1.stats();
        assert_eq!((stats.sent, stats.received), (2, 2));
    });
}

#[test]
fn the_move_against_len() {
    check_race(Pruned(3), || {
        let (channel, sender) = outgrowing();
        let len = channel.1.len();
        assert!(sender.join() && matches!(len, 1 | 2));
        len == 2
    });
}

#[test]
fn the_move_against_a_close() {
    check_race(Full(3), || {
        let (channel, sender) = outgrowing();
        channel.1.close();
        let values = Vec::from_iter(&channel.1);
        let is_sent = sender.join();
        assert_eq!(values, [1, 2][..=usize::from(is_sent)]);
        is_sent
    });
}

#[test]
fn the_move_against_an_abort() {
    check_race(Full(3), || {
        let (channel, value) = (Arc::new(bounded(2)), Arc::new(()));
        channel.0.send(value.clone()).unwrap();
        let second = value.clone();
        let sender = spawn(&channel, |(tx, _)| tx.send(second).is_ok());
        channel.1.abort("stop");
        assert!(channel.1.try_recv().is_err());
        let (is_sent, stats) = (sender.join(), channel.1.stats());
        assert_eq!([stats.sent, stats.discarded], [1 + u64::from(is_sent); 2]);
        assert_eq!(Arc::strong_count(&value), 1);
        is_sent
    });
}

#[test]
fn two_senders_bring_a_queue_at_once() {
    check_race(Full(3), || {
        let (channel, sender) = outgrowing();
        channel.0.try_send(3).unwrap();
        assert!(sender.join());
        let values = Vec::from_iter(channel.1.try_iter());
        assert!(values == [1, 2, 3] || values == [1, 3, 2]);
        values[1] == 2
    });
}

/// The new queue's consumer has never been stopped, and must still find the waiting sender.
#[test]
fn the_move_keeps_a_waiting_sender_in_view() {
    check(Pruned(3), || {
        let channel = Storage::Inline.holding(1, &[1]);
        let (tx, rx) = &*channel;
        let (first, second) = (pending(tx.send_async(2)), pending(tx.send_async(3)));
        rx.set_capacity(2).unwrap();
        let receiver = spawn(&channel, |(_, rx)| rx.recv());
        assert_eq!([first, second].map(block_on), [Ok(()); 2]);
        assert_eq!(receiver.join(), Ok(1));
        assert!(rx.try_iter().eq([2, 3]));
    });
}
