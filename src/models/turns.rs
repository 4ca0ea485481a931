//! A `try_` call may take what was set aside for a waiter, which then keeps its place in line.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Storage, block_on, check_race, pending, spawn};
use crate::bounded;

#[test]
fn a_receiver_that_loses_its_turn_gets_the_next_value() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(2, &[]);
            let first = pending(channel.1.recv_async());
            let _second = pending(channel.1.recv_async());
            channel.0.send(1).unwrap();
            let thief = spawn(&channel, |(tx, rx)| {
                rx.try_recv().map(|_| tx.send(2).unwrap()).is_ok()
            });
            let (received, has_stolen) = (block_on(first), thief.join());
            assert_eq!(received, Ok(1 + u8::from(has_stolen)));
            has_stolen
        });
    }
}

#[test]
fn a_sender_that_loses_its_turn_gets_the_next_slot() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(1, &[1]);
            let first = pending(channel.0.send_async(2));
            let _second = pending(channel.0.send_async(3));
            assert_eq!(channel.1.recv(), Ok(1));
            let thief = spawn(&channel, |(tx, rx)| {
                let has_stolen = tx.try_send(4).is_ok();
                assert!(!has_stolen || rx.try_recv() == Ok(4));
                has_stolen
            });
            assert_eq!(block_on(first), Ok(()));
            let has_stolen = thief.join();
            assert!(channel.1.try_iter().eq([2]));
            has_stolen
        });
    }
}

#[test]
fn a_receiver_that_loses_an_offer_gets_the_next() {
    check_race(Full(3), || {
        let channel = Arc::new(bounded(0));
        let receive = pending(channel.1.recv_async());
        let _offer = pending(channel.0.send_async(1));
        let thief = spawn(&channel, |(tx, rx)| {
            rx.try_recv().map(|_| tx.send(2).unwrap()).is_ok()
        });
        let (received, has_stolen) = (block_on(receive), thief.join());
        assert_eq!(received, Ok(1 + u8::from(has_stolen)));
        has_stolen
    });
}

#[test]
fn a_sender_whose_slot_is_shrunk_away_gets_the_next() {
    check_race(Pruned(3), || {
        let channel = Storage::Queue.holding(2, &[1, 2]);
        let send = pending(channel.0.send_async(3));
        assert_eq!(channel.1.recv(), Ok(1));
        let shrinker = spawn(&channel, |(_, rx)| {
            rx.set_capacity(1).unwrap();
            (rx.len(), rx.recv())
        });
        assert_eq!(block_on(send), Ok(()));
        let (len, received) = shrinker.join();
        assert_eq!((received, channel.1.try_recv()), (Ok(2), Ok(3)));
        len == 2
    });
}
