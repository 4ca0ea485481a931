//! The idle arms of a long `Select` stay registered, and count as idle until they are signalled.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{
    Ends, SMALL_CHANNELS, Storage, TIMEOUT, block_on, check, check_race, pending, poll_once, spawn,
    spawn_owning,
};
use crate::sync::{AtomicBool, Ordering};
use crate::{Receiver, Select, SelectError, Selected, Sender, bounded};

/// A select so long that its idle arms stay registered. Arm 0 receives from `receiver`.
fn persistent(receiver: &Receiver<u8>) -> Select<'static, u8> {
    let mut select = Select::new();
    select.recv(receiver).unwrap();
    lengthened(select)
}

/// The same, with an arm 0 that sends `value` on a channel that is full.
pub(super) fn persistent_send(sender: &Sender<u8>, value: u8) -> Select<'static, u8> {
    let mut select = Select::new();
    select.send(sender, value).unwrap();
    lengthened(select)
}

fn lengthened(mut select: Select<'static, u8>) -> Select<'static, u8> {
    pad(&mut select);
    assert_eq!(select.try_select(), Err(SelectError::NotReady));
    select
}

fn pad(select: &mut Select<'static, u8>) {
    let never = crate::never();
    while select.len() < 10 {
        select.recv(&never).unwrap();
    }
}

#[test]
fn a_persistent_arm_wakes_its_select_each_time() {
    for open in SMALL_CHANNELS {
        check(Pruned(2), move || {
            let channel = open();
            let mut select = persistent(&channel.1);
            let sender = spawn(&channel, |(tx, _)| [tx.send(1), tx.send(2)]);
            for value in [1, 2] {
                assert_eq!(select.select(), Ok(Selected::Received(0, value)));
            }
            assert_eq!(sender.join(), [Ok(()), Ok(())]);
        });
    }
}

#[test]
fn a_persistent_arm_swallows_no_wake_up() {
    for open in SMALL_CHANNELS {
        check(Pruned(3), move || {
            let channel = open();
            let _unused = persistent(&channel.1);
            let receiver = spawn(&channel, |(_, rx)| block_on(rx.recv_async()));
            channel.0.send(1).unwrap();
            assert_eq!(receiver.join(), Ok(1));
        });
    }
}

#[test]
fn try_select_finds_a_value_that_was_seen_on_a_persistent_arm() {
    check_race(Pruned(3), || {
        let channel = Arc::new(bounded(2));
        let mut select = persistent(&channel.1);
        let sender = spawn(&channel, |(tx, _)| tx.send(1).unwrap());
        let was_seen = !channel.1.is_empty();
        assert!(select.try_select().is_ok() || !was_seen);
        sender.join();
        was_seen
    });
}

#[test]
fn a_persistent_arm_knows_of_a_batch_as_soon_as_anybody_does() {
    check_race(Pruned(3), || {
        // The ring has room for the whole batch, which therefore arrives under one lock.
        let channel = Storage::Queue.holding(2, &[]);
        let mut select = persistent(&channel.1);
        let sender = spawn(&channel, |(tx, _)| tx.send_many(&mut vec![1, 2]).unwrap());
        let was_seen = channel.1.try_recv().is_ok();
        assert!(select.try_select().is_ok() || !was_seen);
        sender.join();
        was_seen
    });
}

#[test]
fn a_persistent_send_arm_knows_of_room_as_soon_as_anybody_does() {
    let ways: [fn(&Ends); 2] = [
        |(_, rx)| assert_eq!(rx.recv_many(&mut Vec::new(), 2), Ok(2)),
        |(_, rx)| rx.set_capacity(4).unwrap(),
    ];
    for free_two_slots in ways {
        check_race(Pruned(3), move || {
            let channel = Arc::new(bounded(2));
            channel.0.send_many(&mut vec![1, 2]).unwrap();
            let mut select = persistent_send(&channel.0, 4);
            let receiver = spawn(&channel, free_two_slots);
            let was_seen = channel.0.try_send(3).is_ok();
            assert!(select.try_select().is_ok() || !was_seen);
            receiver.join();
            was_seen
        });
    }
}

#[test]
fn a_persistent_arm_is_ordered_with_the_users_atomics() {
    check_race(Full(3), || {
        let shared = Arc::new((bounded(1), AtomicBool::new(false)));
        let ((_, rx), is_idle) = &*shared;
        let mut select = persistent(rx);
        let sender = spawn(&shared, |((tx, _), is_idle)| {
            tx.send(1).unwrap();
            is_idle.load(Ordering::Relaxed)
        });
        is_idle.store(true, Ordering::Relaxed);
        let has_received = select.try_select().is_ok();
        assert!(sender.join() || has_received);
        has_received
    });
}

#[test]
fn a_receive_wakes_a_persistent_send_arm() {
    for storage in Storage::BOTH {
        check(Pruned(3), move || {
            let channel = storage.holding(1, &[1]);
            let mut select = persistent_send(&channel.0, 2);
            let receiver = spawn(&channel, |(_, rx)| rx.recv());
            assert_eq!(select.select(), Ok(Selected::Sent(0)));
            assert_eq!((receiver.join(), channel.1.try_recv()), (Ok(1), Ok(2)));
        });
    }
}

#[test]
fn closing_wakes_a_persistent_arm() {
    for open in SMALL_CHANNELS {
        check(Pruned(3), move || {
            let channel = open();
            let mut select = persistent(&channel.1);
            let closer = spawn(&channel, |(tx, _)| tx.close());
            assert_eq!(
                (select.select(), closer.join()),
                (Ok(Selected::Closed(0)), true)
            );
        });
    }
}

#[test]
fn an_arm_that_becomes_persistent_misses_no_value() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(1, &[]);
            let mut select = Select::new();
            select.recv(&channel.1).unwrap();
            pad(&mut select);
            let sender = spawn(&channel, |(tx, _)| tx.send(1).unwrap());
            let early = select.try_select();
            let was_early = early.is_ok();
            sender.join();
            let selected = early.or_else(|_| select.try_select());
            assert_eq!(selected, Ok(Selected::Received(0, 1)));
            was_early
        });
    }
}

#[test]
fn a_persistent_arm_that_times_out_was_handed_nothing() {
    check_race(Full(3), || {
        let channel = Arc::new(bounded(0));
        let mut select = persistent(&channel.1);
        let sender = spawn(&channel, |(tx, _)| tx.try_send(1).is_ok());
        let selected = select.select_timeout(TIMEOUT).ok();
        assert_eq!(selected, sender.join().then_some(Selected::Received(0, 1)));
        selected.is_some()
    });
}

#[test]
fn a_persistent_arm_takes_the_value_that_a_dropped_receive_leaves() {
    for open in SMALL_CHANNELS {
        check(Full(2), move || {
            let channel = open();
            let first_in_line = pending(channel.1.recv_async());
            let mut select = persistent(&channel.1);
            let mut send = channel.0.send_async(1);
            let _ = poll_once(&mut send);
            let chooser = spawn_owning(move || select.select());
            drop(first_in_line);
            assert_eq!(chooser.join(), Ok(Selected::Received(0, 1)));
        });
    }
}
