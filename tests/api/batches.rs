//! `send_many`, `recv_many` and their async versions.

use anychan::{AnyValue, ChannelHolder, bounded};

use crate::support::*;

fn batch_interfaces() -> Cases<Interface> {
    interfaces_where(|interface| interface.call == Call::Batch)
}

#[test]
fn a_batch_larger_than_the_buffer_arrives_whole_and_in_order() {
    for (interface, capacity) in batch_interfaces().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let sender = spawn(move || {
            let mut values = Vec::from_iter(0..100);
            (tx.send_many(&mut values), values, tx.close())
        });
        let mut received = Vec::new();
        while let Ok(batch) = rx.recv_many(7) {
            assert!((1..=7).contains(&batch.len()));
            received.extend(batch);
        }
        assert_eq!(received, Vec::from_iter(0..100));
        assert_eq!(sender.join(), (Ok(()), vec![], true));
    }
}

#[test]
fn batches_cross_the_seams_of_the_storage() {
    for (sent, limit) in cases([1, 31, 256, 5000]).with([1, 33, 4096, usize::MAX]) {
        let (tx, rx) = anychan::unbounded();
        let expected = Vec::from_iter((0..sent * 3).map(|n| n.to_string()));
        let mut received = Vec::new();
        for chunk in expected.chunks(sent) {
            tx.send_many(&mut chunk.to_vec()).unwrap();
            let available = rx.len();
            assert_eq!(rx.recv_many(&mut received, limit), Ok(limit.min(available)));
        }
        received.extend(rx.try_iter());
        assert_eq!(received, expected);
    }
}

#[test]
fn a_failed_batch_leaves_the_unsent_values() {
    for (interface, capacity) in batch_interfaces().with([0, 1, 4]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let sender = spawn(move || {
            let mut values = Vec::from_iter(0..10);
            (tx.send_many(&mut values), values)
        });
        assert_eq!(rx.take(2), [0, 1]);
        wait_until("the buffer is full", || rx.is_full());
        rx.await_senders(1);
        rx.close();
        let sent = 2 + capacity as u32;
        assert_eq!(sender.join(), (Err(Closed), Vec::from_iter(sent..10)));
        assert_eq!(rx.drain(), Vec::from_iter(2..sent));
    }
}

#[test]
fn empty_batches_return_at_once() {
    for (interface, capacity) in batch_interfaces().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        assert_eq!(
            (tx.send_many(&mut vec![]), rx.recv_many(0)),
            (Ok(()), Ok(vec![]))
        );
        assert_eq!(tx.counts(), (0, 0, 0));
    }
}

#[test]
fn recv_many_waits_for_one_value_only() {
    for (interface, capacity) in batch_interfaces().with(CAPACITIES) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let receiver = spawn(move || rx.recv_many(10));
        tx.await_receivers(1);
        tx.send_all([1]);
        assert_eq!(receiver.join(), Ok(vec![1]));
    }
}

#[test]
fn recv_many_drains_a_closed_channel_before_it_fails() {
    for interface in batch_interfaces() {
        let (tx, rx) = interface.full_channel(5);
        tx.close();
        assert_eq!(rx.recv_many(0), Ok(vec![]));
        assert_eq!(rx.recv_many(3), Ok(vec![0, 1, 2]));
        assert_eq!(rx.recv_many(usize::MAX), Ok(vec![3, 4]));
        assert_eq!(rx.recv_many(3), Err(Closed));
    }
}

#[test]
fn recv_many_appends() {
    let (tx, rx) = bounded(8);
    tx.send_many(&mut Vec::from_iter(1..=6_u32)).unwrap();
    let mut values = vec![0];
    assert_eq!(rx.recv_many(&mut values, 2), Ok(2));
    assert_eq!(block_on(rx.recv_many_async(&mut values, 1)), Ok(1));

    let holder = ChannelHolder::from(rx);
    assert_eq!(holder.recv_many(&mut values, 1).unwrap(), 1);
    assert_eq!(values, [0, 1, 2, 3, 4]);
    let mut erased = vec![AnyValue::new("first")];
    assert_eq!(holder.recv_any_many(&mut erased, 9).unwrap(), 2);
    assert!(erased.len() == 3 && erased[0].is::<&str>());
}

#[test]
fn a_send_after_a_short_batch_wakes_the_next_receiver() {
    let (tx, rx) = anychan::bounded(64);
    // The buffer outgrows its inline slots.
    tx.send_many(&mut vec![0; 32]).unwrap();
    assert_eq!(rx.try_iter().count(), 32);
    let [first, second] = [(); 2].map(|()| Task::waiting(rx.recv_async()));
    tx.send_many(&mut vec![1]).unwrap();
    tx.send(2).unwrap();
    assert!(first.is_woken() && second.is_woken());
    assert_eq!([first.finish(), second.finish()], [Ok(1), Ok(2)]);
}
