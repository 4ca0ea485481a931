//! Selects: exactly one arm completes, and the losers leave no trace.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, TIMEOUT, block_on, check, check_race, pending, poll_once, spawn};
use crate::sync::{AtomicBool, Ordering, honour_seq_cst};
use crate::{
    Receiver, Select, Selected, Sender, bounded, select, select_biased, select_biased_async,
};

fn two_channels(capacity: usize) -> Arc<[Ends; 2]> {
    Arc::new([bounded(capacity), bounded(capacity)])
}

/// Sends `value` or receives another. Returns the one that it is left with, if any.
fn trade(is_task: bool, tx: &Sender<u8>, value: u8, rx: &Receiver<u8>) -> Option<u8> {
    let mut unsent = Some(value);
    let received = if is_task {
        block_on(async {
            select_biased_async! {
                send(tx, &mut unsent) -> _ => None,
                recv(rx) -> received => received.ok(),
            }
        })
    } else {
        select_biased! {
            send(tx, &mut unsent) -> _ => None,
            recv(rx) -> received => received.ok(),
        }
    };
    assert_eq!(unsent.is_some(), received.is_some());
    received
}

/// Each of two selects could send to the other, over channels `0` and `back`.
fn exactly_one_value_is_traded(back: usize) {
    for (is_task, other_is_task) in [(false, false), (false, true), (true, true)] {
        check_race(Pruned(2), move || {
            let channels = two_channels(0);
            let other = spawn(&channels, move |channels| {
                trade(other_is_task, &channels[back].0, 2, &channels[0].1)
            });
            let received = trade(is_task, &channels[0].0, 1, &channels[back].1);
            let fates = (received, other.join());
            assert!(matches!(fates, (Some(2), None) | (None, Some(1))));
            received.is_some()
        });
    }
}

#[test]
fn crossed_selects_agree_on_one_channel() {
    exactly_one_value_is_traded(1);
}

#[test]
fn selects_on_one_channel_pair_with_each_other_not_themselves() {
    exactly_one_value_is_traded(0);
}

#[test]
fn only_one_of_two_senders_completes_a_select() {
    check_race(Pruned(2), || {
        let channels = two_channels(0);
        let [(_, first), (_, second)] = &*channels;
        let senders = [0, 1].map(|index| {
            spawn(&channels, move |channels| {
                channels[index].0.send(index as u8).is_ok()
            })
        });
        let received = select! {
            recv(first) -> received => received.unwrap(),
            recv(second) -> received => received.unwrap(),
        };
        assert!(first.close() && second.close());
        let sent = senders.map(|sender| sender.join());
        assert_eq!(sent, [received == 0, received == 1]);
        received == 0
    });
}

#[test]
fn a_shared_value_reaches_only_one_of_two_receivers() {
    check_race(Pruned(2), || {
        let channels = two_channels(0);
        let [(first, _), (second, _)] = &*channels;
        let mut select = Select::new();
        let arm = select.send(first, 7).unwrap();
        select.also_send(second, arm).unwrap();
        let receivers =
            [0, 1].map(|index| spawn(&channels, move |channels| channels[index].1.recv().ok()));
        let selected = select.select().unwrap();
        assert!(first.close() && second.close());
        let expected = [0, 1].map(|arm| (selected == Selected::Sent(arm)).then_some(7));
        assert_eq!(receivers.map(|receiver| receiver.join()), expected);
        assert_eq!(select.take(arm), None);
        selected == Selected::Sent(arm)
    });
}

#[test]
fn a_select_that_times_out_has_moved_nothing() {
    check_race(Pruned(3), || {
        let channel = Arc::new(bounded(0));
        let sender = spawn(&channel, |(tx, _)| tx.send_timeout(1, TIMEOUT).is_ok());
        let received = select! {
            recv(channel.1) -> received => received.ok(),
            default(TIMEOUT) => None,
        };
        assert_eq!(received, sender.join().then_some(1));
        received.is_some()
    });
}

#[test]
fn a_dropped_select_keeps_its_value_unless_it_was_received() {
    check_race(Pruned(3), || {
        let channels = two_channels(0);
        let [(tx, _), (_, idle)] = &*channels;
        let receiver = spawn(&channels, |[(_, rx), _]| rx.recv().ok());
        let mut unsent = Some(1);
        let _ = poll_once(&mut Box::pin(async {
            select_biased_async! {
                send(tx, &mut unsent) -> _ => {}
                recv(idle) -> _ => unreachable!(),
            }
        }));
        tx.close();
        assert_eq!(receiver.join().xor(unsent), Some(1));
        unsent.is_some()
    });
}

/// The select is first in line on both channels and is woken by both, but takes from the first.
#[test]
fn a_losing_arm_passes_its_wake_up_on() {
    check(Full(3), || {
        let channels = two_channels(1);
        let [(first_tx, first), (second_tx, second)] = &*channels;
        let mut select = Box::pin(async {
            select_biased_async! {
                recv(first) -> received => received,
                recv(second) -> received => received,
            }
        });
        assert!(poll_once(&mut select).is_pending());
        let receiver = spawn(&channels, |[_, (_, second)]| second.recv());
        second_tx.send(2).unwrap();
        first_tx.send(1).unwrap();
        assert_eq!((block_on(select), receiver.join()), (Ok(1), Ok(2)));
    });
}

#[test]
fn a_dropped_select_passes_its_wake_up_on() {
    check(Full(3), || {
        let channel = Arc::new(bounded(1));
        let mut select = Select::new();
        select.recv(&channel.1).unwrap();
        let mut first_in_line = select.select_async();
        assert!(poll_once(&mut first_in_line).is_pending());
        let receiver = spawn(&channel, |(_, rx)| rx.recv());
        channel.0.send(1).unwrap();
        drop(first_in_line);
        assert_eq!(receiver.join(), Ok(1));
    });
}

#[test]
fn a_leaked_select_passes_its_wake_up_on_at_the_next_call() {
    check(Full(3), || {
        let channel = Arc::new(bounded(1));
        let mut select = Select::new();
        let arm = select.recv(&channel.1).unwrap();
        assert!(poll_once(&mut *ManuallyDrop::new(select.select_async())).is_pending());
        let receiver = spawn(&channel, |(_, rx)| rx.recv());
        channel.0.send(1).unwrap();
        select.remove(arm);
        assert_eq!(receiver.join(), Ok(1));
    });
}

/// A value hops between two channels, one of which holds it at every instant. It can dodge a whole
/// pass of looks that are each exact.
#[test]
fn default_needs_an_instant_with_no_arm_ready() {
    check_race(Full(3), || {
        honour_seq_cst();
        let shared = Arc::new(([bounded(1), bounded(1)], AtomicBool::new(false)));
        let ([first, second], has_begun) = &*shared;
        let chooser = spawn(&shared, |([first, second], has_begun)| {
            // Relaxed, so that the first attempt may overlook the value.
            has_begun.load(Ordering::Relaxed)
                && select_biased! {
                    recv(first.1) -> _ => true,
                    recv(second.1) -> _ => true,
                    default => panic!("no arm was ready"),
                }
        });
        second.0.send(1).unwrap();
        has_begun.store(true, Ordering::Relaxed);
        first.0.send(1).unwrap();
        let _ = second.1.try_recv();
        chooser.join()
    });
}

/// The select's own offer is first in line, and must be neither taken nor set aside for its receive.
#[test]
fn a_select_on_both_sides_of_a_channel_meets_a_plain_call() {
    for is_task in [false, true] {
        check(Pruned(3), move || {
            let channel = Arc::new(bounded(0));
            let sender = spawn(&channel, |(tx, _)| tx.send(2));
            assert_eq!(trade(is_task, &channel.0, 1, &channel.1), Some(2));
            assert_eq!(sender.join(), Ok(()));
        });
        check(Pruned(3), move || {
            let channel = Arc::new(bounded(0));
            let receiver = spawn(&channel, |(_, rx)| rx.recv());
            assert_eq!(trade(is_task, &channel.0, 1, &channel.1), None);
            assert_eq!(receiver.join(), Ok(1));
        });
    }
}

#[test]
fn a_select_on_both_sides_takes_the_offer_that_a_dropped_receive_leaves() {
    check(Full(3), || {
        let channel = Arc::new(bounded(0));
        let (tx, rx) = &*channel;
        let (first_in_line, send) = (pending(rx.recv_async()), pending(tx.send_async(2)));
        let trader = spawn(&channel, |(tx, rx)| trade(false, tx, 1, rx));
        drop(first_in_line);
        assert_eq!((trader.join(), send.cancel()), (Some(2), None));
    });
}
