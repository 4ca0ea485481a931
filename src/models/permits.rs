//! A permit holds its slot until it sends or is dropped. Preallocating moves values as a send does.

use super::harness::Search::Full;
use super::harness::{Storage, block_on, check, check_race, pending, spawn, spawn_owning};

#[test]
fn a_permit_sends_before_the_close_or_not_at_all() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(2, &[]);
            let permit = channel.0.reserve().unwrap();
            let sender = spawn_owning(move || permit.send(1).is_ok());
            channel.1.close();
            let received = channel.1.recv().ok();
            assert_eq!(received, sender.join().then_some(1));
            received.is_some()
        });
    }
}

#[test]
fn a_permit_wakes_a_receiver() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(2, &[]);
            let sender = spawn(&channel, |(tx, _)| tx.reserve().unwrap().send(1));
            assert_eq!(block_on(channel.1.recv_async()), Ok(1));
            assert_eq!(sender.join(), Ok(()));
        });
    }
}

#[test]
fn a_permit_outlasts_a_shrink() {
    for storage in Storage::BOTH {
        check_race(Full(3), move || {
            let channel = storage.holding(2, &[1]);
            let sender = spawn(&channel, |(tx, _)| {
                let permit = tx.try_reserve();
                permit.map(|permit| permit.send(2).unwrap()).is_ok()
            });
            channel.1.set_capacity(1).unwrap();
            assert!(channel.0.try_send(3).is_err());
            let has_sent = sender.join();
            assert!(channel.1.try_iter().eq(1..=1 + u8::from(has_sent)));
            has_sent
        });
    }
}

#[test]
fn growing_or_receiving_wakes_a_reservation() {
    for (storage, grows) in Storage::BOTH
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        check(Full(3), move || {
            let channel = storage.holding(1, &[1]);
            let partner = spawn(&channel, move |(_, rx)| match grows {
                true => rx.set_capacity(2).unwrap(),
                false => assert_eq!(rx.recv(), Ok(1)),
            });
            let _permit = channel.0.reserve().unwrap();
            partner.join();
            assert!(channel.0.is_full());
        });
    }
}

#[test]
fn a_channel_stays_full_while_a_permit_becomes_a_value() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(1, &[]);
            let permit = channel.0.reserve().unwrap();
            let sender = spawn_owning(move || permit.send(1));
            assert!(channel.0.is_full());
            assert_eq!(sender.join(), Ok(()));
        });
    }
}

#[test]
fn a_dropped_permit_wakes_a_sender() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(1, &[]);
            let permit = channel.0.reserve().unwrap();
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            drop(permit);
            assert_eq!((sender.join(), channel.1.try_recv()), (Ok(()), Ok(1)));
        });
    }
}

#[test]
fn a_cancelled_reservation_passes_a_released_slot_on() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(1, &[]);
            let permit = channel.0.reserve().unwrap();
            let first = pending(channel.0.reserve_async());
            let second = pending(channel.0.reserve_async());
            let releaser = spawn_owning(move || drop(permit));
            drop(first);
            releaser.join();
            assert_eq!(channel.0.stats().waiting_senders, 0, "it was not woken");
            assert_eq!(block_on(second).unwrap().send(1), Ok(()));
        });
    }
}

#[test]
fn preallocating_keeps_the_values_of_a_send_in_order() {
    for storage in Storage::BOTH {
        check(Full(3), move || {
            let channel = storage.holding(4, &[1]);
            let sender = spawn(&channel, |(tx, _)| [2, 3].map(|value| tx.try_send(value)));
            channel.0.preallocate().unwrap();
            assert_eq!(channel.1.try_recv(), Ok(1));
            assert_eq!(sender.join(), [Ok(()), Ok(())]);
            assert!(channel.1.try_iter().eq([2, 3]));
        });
    }
}
