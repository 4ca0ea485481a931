//! Channels bounded by weight: a heavy sender holds up the light ones behind it, and no longer.

use std::sync::Arc;

use super::harness::Search::Full;
use super::harness::{Ends, block_on, check, check_race, pending, spawn};
use crate::bounded_by;

/// A channel that holds `values`, each of which weighs what it says.
fn holding(limit: usize, values: &[u8]) -> Arc<Ends> {
    let (tx, rx) = bounded_by(limit, |&value: &u8| value.into());
    values.iter().for_each(|&value| tx.try_send(value).unwrap());
    Arc::new((tx, rx))
}

#[test]
fn a_heavy_sender_is_woken_once_enough_has_left() {
    for is_task in [false, true] {
        check(Full(3), move || {
            let channel = holding(3, &[1, 2]);
            let sender = spawn(&channel, move |(tx, _)| match is_task {
                true => block_on(tx.send_async(5)),
                false => tx.send(5),
            });
            assert_eq!([(); 2].map(|()| channel.1.try_recv()), [Ok(1), Ok(2)]);
            assert_eq!((sender.join(), channel.1.try_recv()), (Ok(()), Ok(5)));
        });
    }
}

#[test]
fn a_cancelled_heavy_send_lets_a_light_one_through() {
    check(Full(3), || {
        let channel = holding(3, &[3]);
        let heavy = pending(channel.0.send_async(3));
        let sender = spawn(&channel, |(tx, _)| tx.send(1));
        // The room is set aside for the heavy value, or there is none.
        assert_eq!(channel.1.try_recv(), Ok(3));
        assert_eq!(heavy.cancel(), Some(3));
        assert_eq!((sender.join(), channel.1.try_recv()), (Ok(()), Ok(1)));
    });
}

#[test]
fn a_heavy_send_is_cancelled_while_its_turn_comes() {
    check(Full(3), || {
        let channel = holding(3, &[2]);
        let heavy = pending(channel.0.send_async(4));
        let light = pending(channel.0.send_async(3));
        let receiver = spawn(&channel, |(_, rx)| rx.try_recv());
        assert_eq!((heavy.cancel(), receiver.join()), (Some(4), Ok(2)));
        assert_eq!(channel.0.stats().waiting_senders, 0, "it was not woken");
        assert_eq!((block_on(light), channel.1.try_recv()), (Ok(()), Ok(3)));
    });
}

#[test]
fn a_heavy_sender_that_loses_its_room_gets_it_back() {
    check_race(Full(3), || {
        let channel = holding(3, &[2]);
        let heavy = pending(channel.0.send_async(3));
        assert_eq!(channel.1.try_recv(), Ok(2));
        let thief = spawn(&channel, |(tx, rx)| {
            let has_stolen = tx.try_send(1).is_ok();
            assert!(!has_stolen || rx.try_recv() == Ok(1));
            has_stolen
        });
        assert_eq!(block_on(heavy), Ok(()));
        thief.join()
    });
}

#[test]
fn a_forced_send_evicts_several_values_in_one_step() {
    check_race(Full(3), || {
        let channel = holding(3, &[1, 2]);
        let sender = spawn(&channel, |(tx, _)| tx.force_send(3).unwrap());
        let outcome = (channel.1.try_recv().unwrap(), sender.join());
        assert!(matches!(outcome, (1, Some(2)) | (3, Some(1))));
        outcome.0 == 1
    });
}

#[test]
fn a_forced_value_has_no_weight_before_it_is_in() {
    check_race(Full(3), || {
        let channel = holding(3, &[]);
        let sender = spawn(&channel, |(tx, _)| tx.force_send(3));
        let is_full = channel.1.is_full();
        assert!(!is_full || !channel.1.is_empty());
        assert_eq!(sender.join(), Ok(None));
        is_full
    });
}
