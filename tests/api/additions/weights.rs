//! Channels that are bounded by the total weight of their values.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anychan::{ChannelHolder, Select, SelectError, Selected, bounded_by};

use crate::support::*;

/// A channel in which each value is its own weight.
fn holder(limit: usize) -> ChannelHolder {
    bounded_by(limit, |weight: &usize| *weight).1.into()
}

fn channel(interface: Interface, limit: usize) -> (Tx<usize>, Rx<usize>) {
    interface.ends_of(&holder(limit))
}

#[test]
fn the_capacity_is_a_weight_and_the_length_a_count() {
    for interface in interfaces() {
        let (tx, rx) = channel(interface, 10);
        tx.send_all([6, 3]);
        assert_eq!(
            (tx.len(), tx.capacity(), tx.is_full()),
            (2, Some(10), false)
        );
        assert_eq!(tx.try_send(2), Err((Full, 2)));
        assert_eq!(tx.send_timeout(2, BRIEF), Err((Timeout, 2)));
        // A weight of zero counts as one.
        assert_eq!((tx.try_send(0), tx.try_send(0)), (Ok(()), Err((Full, 0))));
        assert!(tx.is_full());
        assert_eq!(rx.recv_many(2), Ok(vec![6, 3]));
        assert_eq!((tx.try_send(10), tx.try_send(9)), (Err((Full, 10)), Ok(())));
    }
}

#[test]
fn a_value_over_the_limit_passes_alone() {
    let sizes = [(10, 11), (10, usize::MAX), (usize::MAX, usize::MAX)];
    for (interface, (limit, heavy)) in interfaces().with(sizes) {
        let (tx, rx) = channel(interface, limit);
        tx.send_all([1]);
        let senders = [1, 2].map(|count| (tx.spawn_send(heavy), tx.await_senders(count)).0);
        assert_eq!(rx.recv(), Ok(1));
        wait_until("one is in", || tx.len() == 1);
        assert_eq!((tx.try_send(1), tx.len()), (Err((Full, 1)), 1));
        assert_eq!(rx.take(2), [heavy; 2]);
        assert_eq!(join_all(senders), [Ok(()); 2]);
        assert_eq!((tx.try_send(limit - 1), tx.try_send(1)), (Ok(()), Ok(())));
    }
}

#[test]
fn light_values_cannot_starve_a_heavy_one() {
    for (heavy, light) in typed_interfaces().with(typed_interfaces()) {
        let holder = holder(10);
        let ((heavy, rx), (light, _)) = (heavy.ends_of(&holder), light.ends_of(&holder));
        light.send_all([1_usize; 2]);
        let sender = heavy.spawn_send(10_usize);
        heavy.await_senders(1);
        let others = spawn(move || light.send_all([1; 3 * MAX_OVERTAKES]));
        wait_until("the light sender waits", || rx.waiting().0 == 2);
        let values = rx.take(3 + 3 * MAX_OVERTAKES);
        let place = values.iter().position(|&value| value == 10).unwrap();
        assert!(place <= 2 + MAX_OVERTAKES, "{values:?}");
        assert_eq!((sender.join(), others.join()), (Ok(()), ()));
    }
}

#[test]
fn a_cancelled_heavy_send_lets_the_light_ones_through() {
    for interface in async_interfaces() {
        let (tx, rx) = channel(interface, 100);
        tx.send_all([1]);
        let (mut heavy, mut light) = (Some(100), vec![1; 3 * MAX_OVERTAKES]);
        let cancelled = Task::waiting(tx.sending(&mut heavy));
        let batch = Task::waiting(tx.sending_many(&mut light));
        drop(cancelled);
        assert_eq!((batch.finish(), heavy), (Ok(()), Some(100)));
        assert_eq!(rx.len(), 1 + 3 * MAX_OVERTAKES);
    }
}

#[test]
fn set_capacity_changes_the_limit() {
    for interface in interfaces() {
        let (tx, rx) = channel(interface, 10);
        tx.send_all([4, 4]);
        let sender = tx.spawn_send(5);
        tx.await_senders(1);
        rx.set_capacity(13).unwrap();
        assert_eq!(sender.join(), Ok(()));
        rx.set_capacity(6).unwrap();
        assert_eq!((rx.recv(), tx.try_send(1)), (Ok(4), Err((Full, 1))));
        assert_eq!((rx.recv(), tx.try_send(1)), (Ok(4), Ok(())));
    }
}

#[test]
fn force_send_evicts_as_many_as_it_must_and_returns_the_oldest() {
    for interface in handle_kinds() {
        let (tx, rx) = channel(interface, 10);
        let evicted = [1, 2, 3, 4, 5].map(|value| tx.force_send(value).unwrap());
        assert_eq!(evicted, [None, None, None, None, Some(1)]);
        assert_eq!((tx.counts(), tx.try_send(2)), ((5, 0, 3), Err((Full, 2))));
        assert_eq!(tx.force_send(usize::MAX), Ok(Some(4)));
        assert_eq!(tx.force_send(usize::MAX), Ok(Some(usize::MAX)));
        assert_eq!(rx.recv_many(9), Ok(vec![usize::MAX]));
        assert!(!tx.is_full() && tx.close());
        assert_eq!(tx.force_send(1), Err((Closed, 1)));
    }
}

#[test]
fn force_send_makes_room_under_a_smaller_limit() {
    for queued in cases(1..20) {
        let (tx, rx) = bounded_by(20, |_| 1);
        tx.send_many(&mut Vec::from_iter(0..queued)).unwrap();
        tx.set_capacity(1).unwrap();
        assert_eq!(spawn(move || tx.force_send(99)).join(), Ok(Some(0)));
        assert!(rx.iter().eq([99]));
    }
}

#[test]
fn a_batch_weighs_each_of_its_values() {
    for interface in handle_kinds() {
        let (tx, rx) = channel(interface, 10);
        let mut values = vec![1, 8, 2, 1];
        Task::waiting(tx.sending_many(&mut values));
        assert_eq!((rx.recv_many(9), values), (Ok(vec![1, 8]), vec![2, 1]));
    }
}

#[test]
fn a_refilled_select_weighs_its_new_value() {
    for idle_arms in cases([0, 2 * SHORT_LIST]) {
        let ((tx, rx), mut select) = (bounded_by(10, |weight| *weight), Select::new());
        let _idle = pad(&mut select, idle_arms);
        let arm = select.send(&tx, 3).unwrap();
        assert_eq!(select.try_select(), Ok(Selected::Sent(arm)));
        select.refill(arm, 8).unwrap();
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        assert_eq!(select.refill(arm, 7).unwrap(), Some(8));
        assert_eq!(select.try_select(), Ok(Selected::Sent(arm)));
        select.refill(arm, 9).unwrap();
        let mut waiting = Task::waiting(select.select_async());
        assert!(rx.recv() == Ok(3) && waiting.poll().is_pending() && rx.recv() == Ok(7));
        assert_eq!(waiting.finish(), Ok(Selected::Sent(arm)));
    }
}

#[test]
fn streams_sinks_and_tasks_keep_to_the_limit() {
    for route in routes() {
        let holder = ChannelHolder::from(bounded_by(10, |value: &u32| *value as usize).1);
        let (mut tx, mut rx) = route.ends_of(&holder);
        assert!(block_on(tx.send(2)) && block_on(tx.send(7)));
        let mut send = Task::waiting(tx.send(4));
        assert!(block_on(rx.recv()) == Some(2) && send.poll().is_pending());
        assert!(block_on(rx.recv()) == Some(7) && send.finish());
        assert!(holder.try_send(7_u32).is_err() && holder.try_send(6_u32).is_ok());
    }
}

/// Counts its weighings, each of which uses the channel and so would hang under its lock.
struct Parcel(Arc<AtomicUsize>, anychan::WeakHandle<ChannelHolder>);

fn weigh_parcel(Parcel(weighings, channel): &Parcel) -> usize {
    weighings.fetch_add(1, SeqCst);
    channel.upgrade().unwrap().set_capacity(10).unwrap();
    4
}

#[test]
fn each_value_is_weighed_once_and_under_no_lock() {
    for interface in interfaces() {
        let holder = ChannelHolder::from(bounded_by(10, weigh_parcel).1);
        let ((tx, rx), weighings) = (interface.ends_of(&holder), Arc::new(AtomicUsize::new(0)));
        let (count, weak) = (weighings.clone(), holder.downgrade());
        let parcel = move || Parcel(count.clone(), weak.clone());
        let sender = spawn(move || {
            assert!(tx.force_send(parcel()).is_ok() && tx.try_send(parcel()).is_ok());
            tx.send_all((0..9).map(|_| parcel()));
            tx.send_many(&mut Vec::from_iter((0..9).map(|_| parcel())))
        });
        for _ in 0..18 {
            wait_until("it waits", || rx.len() == 2 && rx.waiting().0 == 1);
            rx.take(1);
        }
        assert_eq!((sender.join(), weighings.load(SeqCst)), (Ok(()), 20));
    }
}

#[test]
fn a_panic_in_weigh_leaves_the_channel_as_it_was() {
    for interface in interfaces() {
        let weigh = |item: &Item| {
            if item.id == 1 || item.id == 2 {
                unwind("no scale")
            } else {
                5
            }
        };
        let (ledger, holder) = (Ledger::default(), bounded_by(10, weigh).1.into());
        let (tx, rx) = interface.ends_of(&holder);
        tx.send_all(ledger.items(1));
        assert_eq!(panic_message(|| tx.send(ledger.item())), "no scale");
        assert_eq!(panic_message(|| tx.force_send(ledger.item())), "no scale");
        assert!(tx.try_send(ledger.item()).is_ok() && tx.is_full());
        assert_eq!((ids(rx.take(2)), tx.waiting()), (vec![0, 3], (0, 0)));
        ledger.assert_all_dropped();
    }
}

#[test]
fn a_limit_of_zero_is_unbuffered() {
    let (tx, rx) = bounded_by(0, |_| unreachable!());
    assert!(tx.try_send(1).unwrap_err().is_full());
    let send = Task::waiting(tx.send_async(1));
    assert_eq!((rx.recv(), send.finish()), (Ok(1), Ok(())));
}

#[test]
fn a_value_stays_with_its_call_when_weigh_panics() {
    thread_local!(static FAILS: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let weigh = |_: &u8| if FAILS.take() { unwind("no scale") } else { 1 };
    let holder: ChannelHolder = bounded_by(2, weigh).0.into();

    let mut send = Task::new(holder.send_any_async(anychan::AnyValue::new(1_u8)));
    FAILS.set(true);
    assert_eq!(panic_message(|| send.poll()), "no scale");
    assert!(matches!(send.poll(), std::task::Poll::Ready(Ok(()))));

    let mut select = Select::new();
    let arm = select.send(&holder, 2_u8).unwrap();
    FAILS.set(true);
    assert_eq!(panic_message(|| select.try_select()), "no scale");
    assert_eq!(select.try_select(), Ok(Selected::Sent(arm)));
    assert_eq!(
        [holder.try_recv::<u8>().ok(), holder.try_recv().ok()],
        [Some(1), Some(2)]
    );
}
