//! A channel is freed exactly once, after every handle is done with it.

use std::sync::Arc;

use super::harness::Search::Full;
use super::harness::{Plain, check, check_race, spawn, spawn_owning};
use crate::{ChannelHolder, Receiver, Sender, bounded, never};

/// Touches its data when it is dropped, which for a buffered value is when the channel ends.
struct Witness(Arc<Plain>);

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.touch();
    }
}

/// A channel that buffers a witness of the returned data.
fn witnessed() -> (Sender<Witness>, Receiver<Witness>, Arc<Plain>) {
    let ((tx, rx), data) = (bounded(1), Arc::<Plain>::default());
    assert!(tx.send(Witness(data.clone())).is_ok());
    (tx, rx, data)
}

#[test]
fn the_last_sender_and_the_last_receiver_leave_together() {
    check(Full(3), || {
        let (tx, rx, data) = witnessed();
        let sender = spawn_owning(move || drop(tx));
        drop(rx);
        sender.join();
        assert_eq!(Arc::strong_count(&data), 1);
    });
}

#[test]
fn a_weak_handle_upgrades_while_the_last_sender_leaves() {
    check_race(Full(3), || {
        let (tx, rx, data) = witnessed();
        let weak = tx.downgrade();
        let upgrader = spawn_owning(move || weak.upgrade().is_some());
        drop((tx, rx));
        let has_upgraded = upgrader.join();
        assert_eq!(Arc::strong_count(&data), 1);
        has_upgraded
    });
}

/// Each holder may be the one that gives the sending side a reference again.
#[test]
fn two_holders_join_a_side_that_has_gone() {
    check(Full(2), || {
        let (tx, rx, data) = witnessed();
        drop(tx);
        let rx = Arc::new(rx);
        let other = spawn(&rx, |rx| drop(ChannelHolder::from(rx.clone())));
        drop(ChannelHolder::from(Receiver::clone(&rx)));
        other.join();
        assert_eq!((rx.len(), Arc::strong_count(&data)), (1, 2));
        drop(rx);
        assert_eq!(Arc::strong_count(&data), 1);
    });
}

#[test]
fn holders_come_and_go_beside_a_clock() {
    check(Full(2), || {
        let rx = Arc::new(never::<u8>());
        let other = spawn(&rx, |rx| drop(ChannelHolder::from(rx.clone())));
        drop(ChannelHolder::from(Receiver::clone(&rx)));
        other.join();
        assert_eq!((rx.is_closed(), rx.stats().senders), (false, 1));
    });
}

/// For a moment the old sender is the only half, and a moment later its side has the only reference.
#[test]
fn a_weak_handle_upgrades_and_goes_while_the_only_half_leaves() {
    check_race(Full(3), || {
        let (tx, rx) = bounded::<u8>(1);
        let weak = tx.downgrade();
        drop(rx);
        let upgrader = spawn_owning(move || {
            let upgraded = weak.upgrade();
            drop(weak);
            upgraded
        });
        drop(tx);
        let upgraded = upgrader.join();
        upgraded
            .inspect(|tx| assert_eq!(tx.stats().senders, 1))
            .is_some()
    });
}
