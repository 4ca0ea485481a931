//! Closing, causes and disconnection.

use std::error::Error;
use std::io;

use anychan::{SenderPanicked, bounded};

use crate::support::*;

#[test]
fn only_the_call_that_closed_the_channel_returns_true() {
    type Close = fn(&dyn Control) -> bool;
    let ways: [Close; 3] = [
        |handle| handle.close(),
        |handle| handle.close_with(Failure(1).into()),
        |handle| handle.abort(Failure(1).into()),
    ];
    for (((interface, capacity), first), closer) in
        handle_kinds().with(CAPACITIES).with(0..3).with(0..4)
    {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let handles: [&dyn Control; 4] = [&*tx, &*rx, &*tx.downgrade(), &*rx.downgrade()];
        assert!(
            handles
                .iter()
                .all(|handle| !handle.is_closed() && handle.cause().is_none())
        );
        assert!(ways[first](handles[closer]));
        for handle in handles {
            assert!(handle.is_closed());
            assert_eq!(failure_of(handle.cause()), (first > 0).then_some(1));
        }
        for handle in handles {
            assert!(ways.iter().all(|close| !close(handle)));
        }
    }
}

#[test]
fn close_with_keeps_the_backlog() {
    for interface in interfaces() {
        let (tx, rx) = interface.full_channel(3);
        tx.close_with(Failure(1).into());
        assert_eq!((rx.is_closed(), rx.len()), (true, 3));
        assert_eq!(rx.drain(), [0, 1, 2]);
    }
}

#[test]
fn abort_drops_the_backlog_of_an_open_or_a_closed_channel() {
    for (interface, closed_first) in handle_kinds().with([false, true]) {
        let ledger = Ledger::default();
        let (tx, rx) = interface.channel(None);
        tx.send_all(ledger.items(300));
        drop(rx.take(100));
        if closed_first {
            tx.close();
        }
        assert_eq!(rx.abort(Failure(1).into()), !closed_first);
        ledger.assert_all_dropped();
        assert_eq!((rx.len(), rx.counts()), (0, (300, 100, 200)));
        assert_eq!(
            (rx.recv().err(), failure_of(tx.cause())),
            (Some(Closed), Some(1))
        );
    }
}

#[test]
fn abort_returns_the_values_of_blocked_senders() {
    for (interface, capacity) in interfaces().with([0, 2]) {
        let (tx, rx) = interface.full_channel(capacity);
        let sender = tx.spawn_send(9);
        rx.await_senders(1);
        rx.abort(Failure(1).into());
        assert_eq!((sender.join(), rx.recv()), (Err((Closed, 9)), Err(Closed)));
    }
}

#[test]
fn the_first_cause_stays() {
    for (interface, capacity) in handle_kinds().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        tx.close();
        assert!(rx.cause().is_none());
        tx.close_with(Failure(1).into());
        rx.abort(Failure(2).into());
        rx.close_with(Failure(3).into());
        assert_eq!(failure_of(rx.cause()), Some(1));
    }
}

#[test]
fn a_cause_downcasts_to_the_original_after_passing_through_other_channels() {
    let [first, second, third] = [0, 1, 2].map(bounded::<u32>);
    first.0.close_with(io::Error::from(io::ErrorKind::NotFound));
    second.1.abort(first.1.cause().unwrap());
    third.0.close_with(second.0.cause().unwrap().clone());

    let cause = third.1.cause().unwrap();
    assert!(cause.is::<io::Error>() && !cause.is::<Failure>());
    assert_eq!(
        cause.downcast_ref::<io::Error>().unwrap().kind(),
        io::ErrorKind::NotFound
    );
    assert_eq!(
        cause.to_string(),
        io::Error::from(io::ErrorKind::NotFound).to_string()
    );
}

#[test]
fn a_cause_can_be_text_or_an_anyhow_error() {
    let [text, chained] = [1, 1].map(bounded::<u32>);
    text.0.abort("disk full");
    assert_eq!(text.1.cause().unwrap().to_string(), "disk full");

    chained
        .0
        .abort(anyhow::Error::new(Failure(4)).context("loading"));
    let cause = chained.1.cause().unwrap();
    assert_eq!(cause.to_string(), "loading");
    assert_eq!(cause.source().unwrap().to_string(), "failure 4");
}

#[test]
fn the_last_sender_closes_the_channel_and_leaves_the_backlog() {
    for interface in one_sided_interfaces() {
        let (tx, rx) = interface.full_channel(2);
        let other = tx.duplicate();
        drop(tx);
        assert!(!rx.is_closed());
        drop(other);
        assert!(rx.is_closed() && !rx.close() && rx.cause().is_none());
        assert_eq!(rx.drain(), [0, 1]);
    }
}

#[test]
fn the_last_receiver_closes_the_channel() {
    for (interface, capacity) in one_sided_interfaces().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let other = rx.duplicate();
        drop(rx);
        assert!(!tx.is_closed());
        drop(other);
        assert!(tx.is_closed());
        assert_eq!(tx.send(1), Err((Closed, 1)));
    }
}

fn die_holding(handle: impl Sized) {
    let message = panic_message(move || {
        let _held = handle;
        unwind("a worker fails")
    });
    assert_eq!(message, "a worker fails");
}

#[test]
fn a_sender_dropped_by_a_panic_leaves_a_cause_until_an_explicit_one() {
    for (interface, capacity) in handle_kinds().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        die_holding(tx.duplicate());
        let cause = rx.cause().unwrap();
        assert!(cause.is::<SenderPanicked>() && cause.to_string().contains("panic"));
        assert!(!rx.is_closed());

        rx.close_with(Failure(1).into());
        die_holding(tx);
        assert_eq!(failure_of(rx.cause()), Some(1));
    }
}

#[test]
fn a_receiver_woken_by_a_dying_sender_finds_the_cause() {
    for (interface, capacity) in one_sided_interfaces().with([0, 1]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let receiver = spawn(move || (rx.recv(), rx.cause()));
        tx.await_receivers(1);
        die_holding(tx);
        let (outcome, cause) = receiver.join();
        assert_eq!(outcome, Err(Closed));
        assert!(cause.unwrap().is::<SenderPanicked>());
    }
}

#[test]
fn a_receiver_dropped_by_a_panic_leaves_no_cause() {
    let (tx, rx) = bounded::<u32>(1);
    die_holding(rx);
    assert!(tx.is_closed() && tx.cause().is_none());
}

#[test]
fn closed_async_waits_for_the_close_and_nothing_else() {
    for (interface, capacity) in handle_kinds().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let mut watchers = [tx.closed_async(), rx.closed_async()].map(Task::waiting);
        tx.force_send(1).unwrap();
        assert!(
            watchers
                .iter_mut()
                .all(|watcher| watcher.poll().is_pending())
        );
        assert_eq!(tx.waiting(), (0, 0));
        tx.close();
        watchers.into_iter().for_each(Task::finish);
        assert!(Task::new(rx.closed_async()).poll_once().is_ready());
    }
}

#[test]
fn closed_async_sees_the_other_side_go() {
    for (interface, capacity) in handle_kinds()
        .with(CAPACITIES)
        .filter(|(i, _)| !i.is_holder())
    {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let watcher = Task::waiting(tx.closed_async());
        drop(rx);
        watcher.finish();

        let (tx, rx) = interface.channel::<u32>(capacity);
        let watcher = Task::waiting(rx.closed_async());
        drop(tx);
        watcher.finish();
    }
}
