//! The two ends of the queue share slots and rings through the head, the tail and the links alone.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Storage, check, check_race, spawn};
use crate::{bounded, unbounded};

/// Too wide for an inline slot. The first ring has up to two slots, and each later one twice as many.
type Wide = [u64; 8];

fn wide(number: u64) -> Wide {
    [number; 8]
}

#[test]
fn a_slot_is_reused() {
    check(Pruned(2), || {
        let channel = Arc::new(bounded(1));
        let sender = spawn(&channel, |(tx, _)| {
            (0..2).for_each(|number| tx.send(wide(number)).unwrap());
        });
        (0..2).for_each(|number| assert_eq!(channel.1.recv(), Ok(wide(number))));
        sender.join();
    });
}

#[test]
fn a_full_ring_wraps_around() {
    check(Pruned(2), || {
        let channel = Arc::new(bounded(4));
        (0..6).for_each(|number| _ = channel.0.force_send(wide(number)).unwrap());
        let sender = spawn(&channel, |(tx, _)| tx.send(wide(6)).unwrap());
        (2..7).for_each(|number| assert_eq!(channel.1.recv(), Ok(wide(number))));
        sender.join();
    });
}

#[test]
fn a_ring_is_linked_while_the_last_is_read() {
    check(Full(2), || {
        let channel = Arc::new(unbounded());
        channel.0.send(wide(0)).unwrap();
        let sender = spawn(&channel, |(tx, _)| {
            (1..3).for_each(|number| tx.send(wide(number)).unwrap());
        });
        (0..3).for_each(|number| assert_eq!(channel.1.recv(), Ok(wide(number))));
        sender.join();
    });
}

#[test]
fn batches_cross_three_rings() {
    check(Pruned(2), || {
        let values = || (0..7).map(wide).collect::<Vec<_>>();
        let channel = Arc::new(unbounded());
        // The sender's batch fills the second ring and starts the third.
        let mut early = values();
        let mut late = early.split_off(5);
        channel.0.send_many(&mut early).unwrap();
        let sender = spawn(&channel, move |(tx, _)| tx.send_many(&mut late));
        let mut received = Vec::new();
        while received.len() < 7 {
            channel.1.recv_many(&mut received, 7).unwrap();
        }
        assert_eq!((sender.join(), received), (Ok(()), values()));
    });
}

#[test]
fn batches_reuse_slots() {
    check(Pruned(2), || {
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
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(1, &[1]);
            let rx = &channel.1;
            let forcer = spawn(&channel, |(tx, _)| tx.force_send(2).unwrap());
            // The buffer is never empty before this call, not even in the middle of an eviction.
            let received = rx.try_recv().unwrap();
            let evicted = forcer.join();
            let fates = (evicted, received, rx.try_recv().ok());
            assert!(fates == (Some(1), 2, None) || fates == (None, 1, Some(2)));
            evicted.is_some()
        });
    }
}

/// Each receiver may leave the first ring, and free it while the other is still in a call.
#[test]
fn two_receivers_free_a_spent_ring_once() {
    check_race(Full(3), || {
        let channel = Arc::new(unbounded());
        channel
            .0
            .send_many(&mut (0..4).map(wide).collect())
            .unwrap();
        assert_eq!(channel.1.recv(), Ok(wide(0)));
        let other = spawn(&channel, |(_, rx)| rx.recv().unwrap()[0]);
        let own = [(); 2].map(|()| channel.1.recv().unwrap()[0]);
        let other = other.join();
        assert!(own[0] < own[1] && own[0] + own[1] + other == 6);
        other == 1
    });
}

#[test]
fn a_spent_ring_is_freed_while_an_abort_takes_the_chain() {
    check_race(Full(3), || {
        let channel = Arc::new(unbounded());
        channel
            .0
            .send_many(&mut (0..4).map(wide).collect())
            .unwrap();
        assert_eq!(channel.1.recv_many(&mut Vec::new(), 2), Ok(2));
        let aborter = spawn(&channel, |(tx, _)| tx.abort("stop"));
        let received = channel.1.recv().ok();
        assert!(aborter.join() && received.is_none_or(|value| value == wide(2)));
        assert_eq!(
            channel.1.stats().discarded,
            2 - u64::from(received.is_some())
        );
        received.is_some()
    });
}

/// Both senders find the ring full, and each brings a new one.
#[test]
fn two_senders_link_rings_at_once() {
    check_race(Full(3), || {
        let channel = Storage::Queue.holding(8, &[1, 2]);
        let other = spawn(&channel, |(tx, _)| tx.send(3).unwrap());
        channel.0.send(4).unwrap();
        other.join();
        let values = Vec::from_iter(channel.1.try_iter());
        assert!(values == [1, 2, 3, 4] || values == [1, 2, 4, 3]);
        values[2] == 3
    });
}

/// The oldest value is in the first ring and the second is full, so an eviction needs a third.
#[test]
fn force_send_links_a_ring_while_the_oldest_is_received() {
    check_race(Full(3), || {
        let channel = Storage::Queue.holding(6, &[1, 2, 3, 4, 5, 6]);
        let forcer = spawn(&channel, |(tx, _)| tx.force_send(7).unwrap());
        let received = channel.1.recv().unwrap();
        let evicted = forcer.join();
        let values = evicted.into_iter().chain([received]);
        assert!(values.chain(channel.1.try_iter()).eq(1..=7));
        evicted.is_some()
    });
}
