//! `len`, `stats` and their kin take no lock, yet never show half of a call.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, Storage, check, check_race, pending, spawn, spawn_owning};
use super::persistent::persistent_send;
use crate::channel::{Arm, Channel, Closing, Control, Leftovers, RecvCall};
use crate::wait::{ArmRef, Direction, Kind, Operation, Selector, Waiter};
use crate::{Selected, bounded};

#[test]
fn a_channel_stays_full_during_an_eviction() {
    for storage in Storage::BOTH {
        check(Pruned(3), move || {
            let channel = storage.holding(1, &[1]);
            let forcer = spawn(&channel, |(tx, _)| tx.force_send(2));
            assert_eq!(channel.1.len(), 1);
            assert_eq!(forcer.join(), Ok(Some(1)));
        });
    }
}

#[test]
fn an_evicted_or_discarded_value_never_counts_as_received() {
    let ways: [fn(&Ends); 2] = [
        |(tx, _)| assert_eq!(tx.force_send(2), Ok(Some(1))),
        |(tx, _)| assert!(tx.abort("stop")),
    ];
    for (storage, discard) in Storage::BOTH
        .into_iter()
        .flat_map(|it| ways.map(|way| (it, way)))
    {
        check_race(Pruned(3), move || {
            let channel = storage.holding(1, &[1]);
            let received = channel.1.stats().received;
            let discarder = spawn(&channel, discard);
            let stats = channel.1.stats();
            assert_eq!(stats.received, received);
            discarder.join();
            stats.discarded == 1
        });
    }
}

#[test]
fn stats_never_count_more_out_than_in() {
    check(Full(2), || {
        let channel = Arc::new(bounded(1));
        let worker = spawn(&channel, |(tx, rx)| {
            tx.send(1).unwrap();
            tx.force_send(2).unwrap();
            rx.recv().unwrap();
        });
        let stats = channel.0.stats();
        assert!(stats.sent >= stats.received + stats.discarded && stats.received <= 1);
        worker.join();
    });
}

/// The length is one or two throughout, but an early tail with a late head would make it zero.
#[test]
fn len_does_not_mix_two_instants() {
    check_race(Pruned(3), || {
        let channel = Storage::Queue.holding(2, &[1]);
        let worker = spawn(&channel, |(tx, rx)| (tx.send(2), rx.recv()));
        let len = channel.1.len();
        assert!(matches!(len, 1 | 2));
        assert_eq!(worker.join(), (Ok(()), Ok(1)));
        len == 2
    });
}

#[test]
fn a_shrink_leaves_every_value_counted_as_sent() {
    check_race(Full(2), || {
        let channel = Arc::new(bounded(2));
        channel.0.send_many(&mut vec![1, 2]).unwrap();
        let shrinker = spawn(&channel, |(tx, _)| tx.set_capacity(1).unwrap());
        assert_eq!(channel.1.stats().sent, 2);
        let has_shrunk = channel.1.capacity() == Some(1);
        shrinker.join();
        has_shrunk
    });
}

/// So many values that a snapshot settles for an estimate of the length.
const LONG: usize = 20;

#[test]
fn a_channel_that_reads_as_aborted_has_no_value_left() {
    for len in [1, 2, LONG] {
        check_race(Pruned(3), move || {
            let channel = Arc::new(bounded(100));
            channel.0.send_many(&mut vec![0_u8; len]).unwrap();
            let aborter = spawn(&channel, |(tx, _)| tx.abort("stop"));
            let is_closed = channel.1.is_closed();
            assert!(!is_closed || channel.1.try_recv().is_err());
            assert!(aborter.join());
            is_closed
        });
    }
}

#[test]
fn a_persistent_arm_knows_of_room_that_a_snapshot_has_shown() {
    for len in [2, LONG] {
        check_race(Pruned(3), move || {
            let channel = Arc::new(bounded(len));
            channel.0.send_many(&mut vec![0; len]).unwrap();
            let mut select = persistent_send(&channel.0, 1);
            let grower = spawn(&channel, |(_, rx)| rx.set_capacity(100).unwrap());
            let has_room = !channel.0.is_full();
            assert!(!has_room || select.try_select() == Ok(Selected::Sent(0)));
            grower.join();
            has_room
        });
    }
}

#[test]
fn a_channel_that_shows_the_cause_of_an_abort_has_no_value_left() {
    check_race(Pruned(3), || {
        let channel = Storage::Queue.holding(2, &[1]);
        let aborter = spawn(&channel, |(tx, _)| tx.abort("stop"));
        let has_cause = channel.1.cause().is_some();
        assert!(!has_cause || channel.1.try_recv().is_err());
        assert!(aborter.join());
        has_cause
    });
}

/// A balance and a count of sleepers from two instants would be off by the clock's whole reading.
#[test]
fn a_wait_time_does_not_mix_two_instants() {
    for is_stream in [false, true] {
        check_race(Full(1), move || {
            let (tx, mut rx) = bounded::<u8>(1);
            let sleeper = spawn_owning(move || {
                pending(Box::pin(async move {
                    match is_stream {
                        true => poll_fn(|cx| rx.poll_recv(cx)).await,
                        false => rx.recv_async().await,
                    }
                }))
            });
            let stats = tx.stats();
            assert!(stats.recv_wait < Duration::from_secs(3600));
            drop(sleeper.join());
            stats.waiting_receivers == 1
        });
    }
}

/// A send could complete throughout: first with a thread that sleeps in a long select, and then by
/// failing.
#[test]
fn a_rendezvous_never_looks_idle_while_a_close_wakes_its_observer() {
    check(Full(2), || {
        let channel = Arc::new(Channel::<u8>::open(Some(0)));
        let (selector, waker) = (Selector::obtain(), Waker::noop());
        selector.open(waker, true);
        let mut receive = RecvCall::new(&*channel.1, None);
        receive.register_waiter(Waiter {
            waker,
            kind: Kind::Persistent,
            arm: Some(&ArmRef { selector, index: 0 }),
        });
        let closer = spawn(&channel, |(tx, _)| {
            tx.close(Closing::quietly(Leftovers::Keep))
        });
        assert_eq!(channel.0.version(Direction::Send, 0), None);
        assert!(closer.join());
        receive.cancel();
    });
}
