//! The two ends of the queue share slots and rings through the head, the tail and the links alone.

use std::sync::Arc;

use super::harness::{Bias, check, check_race, spawn};
use crate::{bounded, unbounded};

/// So wide that the first ring has one slot, and the second up to four.
type Wide = [u64; 8];

fn wide(number: u64) -> Wide {
    [number; 8]
}

#[test]
fn a_slot_is_reused() {
    check(Bias::Off, 2, || {
        let channel = Arc::new(bounded(1));
        let sender = spawn(&channel, |(tx, _)| {
            (0..2).for_each(|number| tx.send(wide(number)).unwrap());
        });
        (0..2).for_each(|number| assert_eq!(channel.1.recv(), Ok(wide(number))));
        sender.join();
    });
}

/// Two to a cache line, so a run of four is warmed up. The second ring has that many slots.
#[test]
fn warming_up_touches_only_its_own_slots() {
    check(Bias::Off, 2, || {
        let channel = Arc::new(bounded(4));
        (0..6).for_each(|number| {
            channel.0.force_send([number; 4]).unwrap();
        });
        let sender = spawn(&channel, |(tx, _)| tx.send([6_u64; 4]).unwrap());
        (2..7).for_each(|number| assert_eq!(channel.1.recv(), Ok([number; 4])));
        sender.join();
    });
}

#[test]
fn a_ring_is_linked_while_the_last_is_read() {
    check(Bias::Off, 2, || {
        let channel = Arc::new(unbounded());
        let sender = spawn(&channel, |(tx, _)| {
            (0..2).for_each(|number| tx.send(wide(number)).unwrap());
        });
        (0..2).for_each(|number| assert_eq!(channel.1.recv(), Ok(wide(number))));
        sender.join();
    });
}

#[test]
fn batches_cross_three_rings() {
    check(Bias::Off, 2, || {
        let values = || (0..6).map(wide).collect::<Vec<_>>();
        let channel = Arc::new(unbounded());
        let sender = spawn(&channel, move |(tx, _)| tx.send_many(&mut values()));
        let mut received = Vec::new();
        while received.len() < 6 {
            channel.1.recv_many(&mut received, 6).unwrap();
        }
        assert_eq!((sender.join(), received), (Ok(()), values()));
    });
}

#[test]
fn batches_reuse_slots() {
    check(Bias::Off, 2, || {
        let channel = Arc::new(bounded(2));
        let sender = spawn(&channel, |(tx, _)| {
            tx.send_many(&mut (0..3).map(wide).collect())
        });
        let mut received = Vec::new();
        while received.len() < 3 {
            channel.1.recv_many(&mut received, 2).unwrap();
        }
        assert_eq!(sender.join(), Ok(()));
        assert_eq!(received, [0, 1, 2].map(wide));
    });
}

#[test]
fn force_send_evicts_only_what_nobody_received() {
    for bias in [Bias::Off, Bias::On] {
        check_race(bias, 3, || {
            let channel = Arc::new(bounded(1));
            let (tx, rx) = &*channel;
            tx.send(wide(1)).unwrap();
            let forcer = spawn(&channel, |(tx, _)| tx.force_send(wide(2)).unwrap());
            // The buffer is never empty before this call, not even in the middle of an eviction.
            let received = rx.try_recv().unwrap();
            let evicted = forcer.join();
            let fates = (evicted, received, rx.try_recv().ok());
            assert!(
                fates == (Some(wide(1)), wide(2), None) || fates == (None, wide(1), Some(wide(2)))
            );
            evicted.is_some()
        });
    }
}

#[test]
fn stats_never_count_more_out_than_in() {
    check(Bias::Off, 2, || {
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
