//! Closing and teardown: every sleeper wakes, and every value ends up in exactly one place.

use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{
    Plain, SMALL_CHANNELS, Storage, block_on, check, check_race, spawn, spawn_owning,
};
use crate::{RecvError, SendError, TryRecvError, bounded};

#[test]
fn a_send_is_either_received_or_refused() {
    for open in SMALL_CHANNELS {
        check_race(Pruned(2), move || {
            let channel = open();
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            let receiver = spawn(&channel, |(_, rx)| rx.recv());
            assert!(channel.0.close());
            let fates = (sender.join(), receiver.join());
            assert!(fates == (Ok(()), Ok(1)) || fates == (Err(SendError(1)), Err(RecvError)));
            fates.0.is_ok()
        });
    }
}

/// In a queue the sender has an allowance, so it does not look at the flag again.
#[test]
fn no_value_arrives_after_the_channel_read_as_drained() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(4, &[1]);
            let closer = spawn(&channel, |(_, rx)| {
                rx.close();
                rx.iter().count()
            });
            let sent = channel.0.send(2).is_ok();
            assert_eq!(closer.join(), 1 + usize::from(sent));
            sent
        });
    }
}

#[test]
fn the_last_value_is_read_before_the_close() {
    check(Full(3), || {
        let (tx, rx) = bounded(1);
        let sender = spawn_owning(move || tx.send(1).unwrap());
        assert_eq!((rx.recv(), rx.recv()), (Ok(1), Err(RecvError)));
        sender.join();
    });
}

#[test]
fn closing_releases_a_blocked_sender() {
    for open in SMALL_CHANNELS {
        check(Full(3), move || {
            let channel = open();
            let _ = channel.0.try_send(0);
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            channel.1.close();
            assert_eq!(sender.join(), Err(SendError(1)));
        });
    }
}

#[test]
fn closing_releases_a_receiving_thread_or_task() {
    for (capacity, is_task) in [(0, false), (0, true), (1, false), (1, true)] {
        check(Full(3), move || {
            let channel = Arc::new(bounded::<u8>(capacity));
            let receiver = spawn(&channel, move |(_, rx)| match is_task {
                true => block_on(rx.recv_async()),
                false => rx.recv(),
            });
            channel.0.close_with("done");
            assert_eq!(receiver.join(), Err(RecvError));
        });
    }
}

#[test]
fn a_watcher_wakes_to_find_the_cause() {
    check(Full(3), || {
        let channel = Arc::new(bounded::<u8>(1));
        let watcher = spawn(&channel, |(tx, _)| {
            block_on(tx.closed_async());
            tx.cause().map(|cause| cause.to_string())
        });
        channel.1.close_with("done");
        assert_eq!(watcher.join().as_deref(), Some("done"));
    });
}

#[test]
fn abort_drops_what_was_not_received() {
    for len in [1, 2] {
        check_race(Full(3), move || {
            let (channel, value) = (Arc::new(bounded(2)), Arc::new(()));
            let (tx, rx) = &*channel;
            tx.send_many(&mut vec![value.clone(); len]).unwrap();
            let aborter = spawn(&channel, |(tx, _)| tx.abort("stop"));
            let received = rx.try_recv();
            assert!(aborter.join());
            assert_ne!(received, Err(TryRecvError::Empty));
            let taken = usize::from(received.is_ok());
            assert_eq!(Arc::strong_count(&value), 1 + taken);
            assert_eq!(rx.stats().discarded, (len - taken) as u64);
            received.is_ok()
        });
    }
}

#[test]
fn the_last_receiver_leaves_no_value_behind() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let ((tx, rx), value) = (storage.bounded(1), Arc::new(()));
            let receiver = spawn_owning(move || drop(rx));
            let sent = tx.send(value.clone()).is_ok();
            assert!(tx.send(value.clone()).is_err());
            receiver.join();
            assert_eq!(Arc::strong_count(&value), 1);
            sent
        });
    }
}

#[test]
fn both_sides_leave_at_once() {
    for capacity in [0, 1] {
        check(Full(3), move || {
            let ((tx, rx), value) = (bounded(capacity), Arc::new(()));
            let sent = value.clone();
            let sender = spawn_owning(move || drop(tx.try_send(sent)));
            drop(rx);
            sender.join();
            assert_eq!(Arc::strong_count(&value), 1);
        });
    }
}

/// A channel that nobody sends on is a common way to wait for a group of workers.
#[test]
fn disconnection_comes_after_the_work_of_every_sender() {
    check(Full(2), || {
        let ((tx, rx), work) = (bounded::<u8>(1), Arc::new(Plain::default()));
        let other_tx = tx.clone();
        let worker = spawn(&work, move |work| {
            work.touch();
            drop(other_tx);
        });
        let idler = spawn_owning(move || drop(tx));
        assert_eq!(rx.recv(), Err(RecvError));
        work.touch();
        worker.join();
        idler.join();
    });
}

#[test]
fn an_upgrade_never_reopens() {
    check_race(Full(3), || {
        let (tx, rx) = bounded::<u8>(1);
        let weak = tx.downgrade();
        let last_sender = spawn_owning(move || drop(tx));
        let upgraded = weak.upgrade();
        last_sender.join();
        assert_eq!(rx.is_closed(), upgraded.is_none());
        upgraded.is_some()
    });
}
