//! Reserving a slot, and filling it later.

use std::future::poll_fn;
use std::task::{Context, Poll::Ready, Waker};

use anychan::{ChannelError, ErrorKind, Permit, SendError, Sender, bounded, bounded_by, unbounded};

use crate::support::*;

type Reserve = fn(&Sender<u32>) -> Result<Permit<u32>, ChannelError>;

/// The ways to reserve that wait.
const WAITING: [Reserve; 3] = [
    Sender::reserve,
    |tx| block_on(tx.reserve_async()),
    |tx| {
        let mut tx = tx.clone();
        block_on(poll_fn(|cx| tx.poll_reserve(cx)))
    },
];

fn every_way() -> Cases<Reserve> {
    cases(WAITING.into_iter().chain([Sender::try_reserve as Reserve]))
}

#[test]
fn a_permit_holds_a_slot_until_it_is_used_or_dropped() {
    for (reserve, capacity) in every_way().with([1, 3, 100]) {
        let (tx, rx) = bounded(capacity);
        for _ in 0..3 {
            let mut permits = Vec::from_iter((0..capacity).map(|_| reserve(&tx).unwrap()));
            assert!(tx.is_full() && tx.is_empty());
            assert_eq!(tx.try_reserve().unwrap_err().kind(), Full);
            permits.pop();
            tx.try_send(0).unwrap();
            for (permit, value) in permits.into_iter().rev().zip(1..) {
                assert!(tx.try_send(999).unwrap_err().is_full());
                permit.send(value).unwrap();
            }
            assert!(rx.try_iter().eq(0..capacity as u32));
        }
    }
}

#[test]
fn a_permit_counts_as_a_sender() {
    let (tx, rx) = unbounded();
    let (used, unused) = (tx.reserve().unwrap(), tx.reserve().unwrap());
    drop(tx);
    assert_eq!(rx.stats().senders, 2);
    used.send(1).unwrap();
    assert_eq!(rx.recv(), Ok(1));
    let task = Task::waiting(rx.recv_async());
    drop(unused);
    assert!(task.finish().is_err());
}

#[test]
fn a_waiting_reservation_ends_with_a_slot_or_with_the_channel() {
    for (reserve, event) in cases(WAITING).with(["receive", "drop", "resize", "close"]) {
        let (tx, rx) = bounded(2);
        tx.send(0).unwrap();
        let permit = tx.reserve().unwrap();
        let waiter = spawn(move || reserve(&tx));
        wait_until("it waits", || rx.stats().waiting_senders == 1);
        match event {
            "receive" => assert_eq!(rx.recv(), Ok(0)),
            "drop" => drop(permit),
            "resize" => rx.set_capacity(3).unwrap(),
            _ => assert!(rx.close_with(Failure(1))),
        }
        match waiter.join() {
            Ok(_permit) => assert!(event != "close" && rx.is_full()),
            Err(error) => assert_eq!((event, error.kind()), ("close", Closed)),
        }
    }
}

#[test]
fn every_kind_of_call_waits_for_a_permit() {
    for (interface, capacity) in interfaces().with([1, 20]) {
        let holder = holder_of::<u32>(Some(capacity));
        let ((tx, rx), typed) = (interface.ends_of::<u32>(&holder), holder.sender().unwrap());
        let (permit, receiver) = (typed.reserve().unwrap(), rx.spawn_recv());
        rx.await_receivers(1);
        permit.send(7_u32).unwrap();
        assert_eq!(receiver.join(), Ok(7));

        let permit = typed.reserve().unwrap();
        tx.send_many(&mut vec![0; capacity - 1]).unwrap();
        assert_eq!(tx.try_send(1), Err((Full, 1)));
        let sender = tx.spawn_send(1);
        tx.await_senders(1);
        drop(permit);
        assert_eq!((sender.join(), tx.len()), (Ok(()), capacity));
    }
}

#[test]
fn closing_does_not_wait_for_a_permit() {
    for (event, queued) in cases(["close", "abort", "drop"]).with([0, 20]) {
        let (tx, rx) = bounded(100);
        (0..queued).for_each(|value| tx.send(value).unwrap());
        let (used, _unused) = (tx.reserve().unwrap(), tx.reserve().unwrap());
        match event {
            "close" => assert!(tx.close() && rx.iter().eq(0..queued)),
            "abort" => assert!(tx.abort("stop") && rx.recv().is_err()),
            _ => drop(rx),
        }
        assert_eq!(used.send(7), Err(SendError(7)));
        every_way().for_each(|reserve| assert_eq!(reserve(&tx).unwrap_err().kind(), Closed));
    }
}

#[test]
fn a_permit_outlasts_a_smaller_capacity() {
    let (tx, rx) = bounded(50);
    let permits = Vec::from_iter((0..50).map(|_| tx.reserve().unwrap()));
    tx.set_capacity(1).unwrap();
    (permits.into_iter().zip(0..)).for_each(|(permit, value)| permit.send(value).unwrap());
    assert!(rx.try_iter().take(49).eq(0..49) && tx.is_full());
    assert_eq!((rx.recv(), tx.is_full()), (Ok(49), false));
}

#[test]
fn force_send_evicts_values_but_takes_no_reserved_slot() {
    let (tx, rx) = bounded(2);
    let first = tx.reserve().unwrap();
    assert_eq!([1, 2].map(|n| tx.force_send(n)), [Ok(None), Ok(Some(1))]);
    assert_eq!(rx.recv(), Ok(2));
    let second = tx.reserve().unwrap();
    assert_eq!(tx.force_send(3), Ok(Some(3)));
    assert_eq!((first.send(4), second.send(5)), (Ok(()), Ok(())));
    assert!(rx.try_iter().eq([4, 5]));
}

#[test]
fn reservations_and_sends_share_one_line_and_a_cancelled_one_passes_its_turn_on() {
    let (tx, rx) = bounded(1);
    tx.send(0).unwrap();
    let cancelled = Task::waiting(tx.reserve_async());
    let send = Task::waiting(tx.send_async(1));
    let mut reserve = Task::waiting(tx.reserve_async());
    assert_eq!(rx.recv(), Ok(0));
    assert!(cancelled.is_woken() && !send.is_woken());
    drop(cancelled);
    assert!(reserve.poll().is_pending());
    assert_eq!((send.finish(), rx.recv()), (Ok(()), Ok(1)));
    assert!(reserve.finish().is_ok());
}

#[test]
fn reservations_overtake_a_waiter_only_a_few_times() {
    let (tx, _rx) = bounded(1);
    let permit = tx.reserve().unwrap();
    let waiter = Task::waiting(tx.send_async(1));
    drop(permit);
    let overtakes = |_: &u32| Task::new(tx.reserve_async()).poll().is_ready();
    assert!((0..100).take_while(overtakes).count() <= MAX_OVERTAKES);
    assert_eq!(waiter.finish(), Ok(()));
}

#[test]
fn a_polled_sender_keeps_its_place_until_it_is_dropped() {
    let ((tx, _rx), cx) = (bounded::<u32>(1), &mut Context::from_waker(Waker::noop()));
    let (permit, mut first, mut second) = (tx.reserve().unwrap(), tx.clone(), tx.clone());
    assert!(first.poll_reserve(cx).is_pending() && second.poll_reserve(cx).is_pending());
    let last = Task::waiting(tx.reserve_async());
    assert!(first.poll_reserve(cx).is_pending());
    drop(permit);
    assert!(second.poll_reserve(cx).is_pending());
    assert!(matches!(first.poll_reserve(cx), Ready(Ok(_))));
    assert!(!last.is_woken());
    drop(second);
    assert!(last.finish().is_ok());
    assert!(matches!(first.poll_reserve(cx), Ready(Ok(_))));
}

#[test]
fn a_channel_without_slots_says_why_it_refuses() {
    let channels = [(bounded(0), "unbuffered"), (bounded_by(9, |_| 1), "weight")];
    for (reserve, ((tx, _rx), why)) in every_way().with(channels) {
        let error = reserve(&tx).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(why), "{error}");
    }
}
