//! Futures, polled by hand.

use std::task::Poll::{Pending, Ready};

use anychan::bounded;

use crate::support::*;

#[test]
fn a_future_does_nothing_until_it_is_polled() {
    for interface in async_interfaces() {
        let (tx, rx) = interface.channel::<u32>(2);
        tx.send_all([1]);
        let mut slot = Some(2);
        drop((tx.sending(&mut slot), rx.receiving()));
        assert_eq!((slot, rx.counts()), (Some(2), (1, 0, 0)));
    }
}

#[test]
fn a_finished_send_that_is_polled_again_takes_no_turn() {
    for capacity in cases([0, 1, 32]) {
        let (tx, rx) = bounded(capacity);
        (0..capacity).for_each(|value| tx.send(value).unwrap());
        let mut finished = Task::waiting(tx.send_async(capacity));
        assert_eq!((rx.recv(), finished.poll()), (Ok(0), Ready(Ok(()))));

        assert_eq!(finished.poll(), Ready(Ok(())));
        let next = Task::waiting(tx.send_async(capacity + 1));
        assert_eq!((rx.recv(), next.finish()), (Ok(1), Ok(())));
    }
}

#[test]
fn a_failed_send_that_is_polled_again_does_not_claim_success() {
    let (tx, _) = bounded(1);
    let mut failed = Task::new(tx.send_async(1));
    assert_eq!(failed.poll(), Ready(Err(anychan::SendError(1))));
    assert_eq!(panic_message(|| failed.poll()), "polled after it failed");
}

#[test]
fn a_send_wakes_a_waiting_receive() {
    for (interface, capacity) in async_interfaces().with([Some(1), None]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let mut receive = Task::waiting(rx.receiving());
        assert!(receive.poll().is_pending() && !receive.is_woken());
        assert_eq!(rx.waiting(), (0, 1));
        tx.send_all([1]);
        assert_eq!(receive.finish(), Ok(1));
    }
}

#[test]
fn a_receive_wakes_a_waiting_send() {
    for (interface, capacity) in async_interfaces().with([0, 1, 2]) {
        let (tx, rx) = interface.full_channel(capacity);
        let mut slot = Some(capacity as u32);
        let mut send = Task::waiting(tx.sending(&mut slot));
        assert!(send.poll().is_pending() && !send.is_woken());
        assert_eq!(rx.waiting(), (1, 0));
        assert_eq!((rx.try_recv(), send.finish()), (Ok(0), Ok(())));
        assert_eq!(rx.take(capacity), Vec::from_iter(1..=capacity as u32));
    }
}

#[test]
fn a_future_whose_turn_was_taken_waits_again() {
    for interface in async_interfaces() {
        let (tx, rx) = interface.channel::<u32>(1);
        let mut receive = Task::waiting(rx.receiving());
        tx.send_all([1]);
        assert_eq!((rx.try_recv(), receive.poll()), (Ok(1), Pending));
        tx.send_all([2]);
        assert_eq!(receive.finish(), Ok(2));

        tx.send_all([3]);
        let mut slot = Some(5);
        let mut send = Task::waiting(tx.sending(&mut slot));
        assert_eq!(
            (rx.try_recv(), tx.try_send(4), send.poll()),
            (Ok(3), Ok(()), Pending)
        );
        assert_eq!((rx.try_recv(), send.finish()), (Ok(4), Ok(())));
    }
}

#[test]
fn dropping_a_send_drops_its_undelivered_value() {
    for polled in cases([false, true]) {
        let ledger = Ledger::default();
        let holder = holder_of::<Item>(Some(0));
        let tx = holder.sender().unwrap();
        let mut sends = (
            Task::new(tx.send_async(ledger.item())),
            Task::new(holder.send_async(ledger.item())),
            Task::new(holder.send_any_async(anychan::AnyValue::new(ledger.item()))),
        );
        assert!(
            !polled
                || (sends.0.poll().is_pending()
                    && sends.1.poll().is_pending()
                    && sends.2.poll().is_pending())
        );
        assert_eq!(ledger.live(), [0, 1, 2]);
        drop(sends);
        ledger.assert_all_dropped();
        assert!(!holder.can_recv());
    }
}

#[test]
fn a_dropped_batch_leaves_exactly_the_undelivered_values() {
    for ((interface, capacity), taken) in handle_kinds().with([0, 1, 3]).with([0, 1, 2]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let mut values = Vec::from_iter(0..10);
        let mut send = Task::new(tx.sending_many(&mut values));
        let mut seen = Vec::new();
        for _ in 0..taken {
            assert!(send.poll().is_pending());
            seen.push(rx.try_recv().unwrap());
        }
        drop(send);
        tx.close();
        seen.extend(rx.drain());
        seen.extend(values);
        assert_eq!(seen, Vec::from_iter(0..10));
    }
}

#[test]
fn outside_tokio_a_ready_call_is_ready_at_its_first_poll() {
    for route in routes() {
        let holder = holder_of::<u32>(None);
        let (mut tx, mut rx) = route.ends_of(&holder);
        for n in 0..1100 {
            assert_eq!(Task::new(tx.send(n)).poll_once(), Ready(true));
            assert_eq!(Task::new(rx.recv()).poll_once(), Ready(Some(n)));
        }
        holder.close();
        for n in 0..1100 {
            assert_eq!(Task::new(tx.send(n)).poll_once(), Ready(false));
            assert_eq!(Task::new(rx.recv()).poll_once(), Ready(None));
        }
    }
}

#[test]
fn a_future_may_move_between_polls() {
    let (tx, rx) = bounded(0);
    let mut send = tx.send_async(String::from("moved"));
    drop(Task::waiting(&mut send));
    let mut moved = Box::new(send);
    let send = Task::waiting(&mut moved);
    assert_eq!(
        (rx.try_recv().as_deref(), send.finish()),
        (Ok("moved"), Ok(()))
    );
}

#[test]
fn a_value_wakes_only_one_of_the_waiting_receives() {
    let (tx, rx) = bounded(4);
    let receives = [(); 3].map(|()| Task::waiting(rx.recv_async()));
    tx.send(1).unwrap();
    assert_eq!(
        receives.each_ref().map(Task::is_woken),
        [true, false, false]
    );
}

#[test]
fn a_pending_poll_is_woken_for_a_value_that_evicts_another() {
    let (tx, rx) = anychan::bounded(1);
    let mut polled = rx.clone();
    let first_in_line = Task::waiting(rx.recv_async());
    let mut poll = Task::waiting(std::future::poll_fn(|cx| polled.poll_recv(cx)));
    tx.send(1).unwrap();
    // The value is set aside, so the poll goes back to sleep.
    assert!(poll.poll().is_pending() && !poll.is_woken());
    assert_eq!(tx.force_send(2), Ok(Some(1)));
    assert!(poll.is_woken());
    assert_eq!(first_in_line.finish(), Ok(2));
}
