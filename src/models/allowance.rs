//! An end of a queue that moves values within its allowance must not leave a waiter asleep.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, Storage, block_on, check, check_race, pending, spawn};

/// Full with 2 and 3. Its consumer may take the 2 without a look.
fn full_with_an_allowance() -> Arc<Ends> {
    let channel = Storage::Queue.holding(2, &[1, 2]);
    assert_eq!(channel.1.recv(), Ok(1));
    channel.0.send(3).unwrap();
    channel
}

#[test]
fn a_sender_that_goes_to_sleep_stops_the_consumer() {
    for is_task in [false, true] {
        check(Full(4), move || {
            let channel = full_with_an_allowance();
            let sender = spawn(&channel, move |(tx, _)| match is_task {
                true => block_on(tx.send_async(4)),
                false => tx.send(4),
            });
            assert_eq!((channel.1.recv(), sender.join()), (Ok(2), Ok(())));
            assert!(channel.1.try_iter().eq([3, 4]));
        });
    }
}

/// The consumer takes a new allowance once the first sender has left.
#[test]
fn the_next_sender_stops_the_consumer_again() {
    check(Full(3), || {
        let channel = Storage::Queue.holding(2, &[1, 2]);
        let (tx, rx) = &*channel;
        assert_eq!(pending(tx.send_async(0)).cancel(), Some(0));
        assert_eq!((rx.recv(), tx.send(3)), (Ok(1), Ok(())));
        let sender = spawn(&channel, |(tx, _)| tx.send(4));
        assert_eq!((rx.recv(), sender.join()), (Ok(2), Ok(())));
    });
}

#[test]
fn a_receiver_that_goes_to_sleep_stops_the_producer() {
    check(Full(4), || {
        let channel = Storage::Queue.holding(2, &[1]);
        assert_eq!(channel.1.recv(), Ok(1));
        let receiver = spawn(&channel, |(_, rx)| rx.recv());
        channel.0.send(2).unwrap();
        assert_eq!(receiver.join(), Ok(2));
    });
}

/// The values may arrive, and the consumer claim them all, just before the waiter registers.
#[test]
fn a_waiter_whose_value_goes_to_an_allowance_gets_the_next() {
    for is_task in [false, true] {
        check_race(Pruned(2), move || {
            let channel = Storage::Queue.holding(4, &[]);
            let (tx, rx) = &*channel;
            let waiter = spawn(&channel, move |(_, rx)| match is_task {
                true => block_on(rx.recv_async()),
                false => rx.recv(),
            });
            tx.send_many(&mut vec![1, 2]).unwrap();
            let mut values = Vec::from_iter(rx.try_iter().take(2));
            tx.send(3).unwrap();
            let waited_for = waiter.join().unwrap();
            values.extend(rx.try_iter().chain([waited_for]));
            values.sort_unstable();
            assert_eq!(values, [1, 2, 3]);
            waited_for == 3
        });
    }
}

/// One value is set aside, so only one of two receives may be served without the channel's lock.
#[test]
fn the_consumer_leaves_what_is_set_aside() {
    check(Pruned(3), || {
        let channel = Storage::Queue.holding(2, &[]);
        let (tx, rx) = &*channel;
        let waiter = pending(rx.recv_async());
        let rival = spawn(&channel, |(_, rx)| {
            let mut values = Vec::new();
            rx.recv_many(&mut values, 2).unwrap();
            values
        });
        tx.send_many(&mut vec![1, 2]).unwrap();
        let (own, rivals) = (block_on(waiter).unwrap(), rival.join());
        assert_eq!(rivals, [3 - own]);
    });
}
