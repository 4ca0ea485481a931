//! Identity, statistics and weak handles.

use std::collections::HashSet;
use std::thread;

use anychan::{AnyReceiver, AnySender, ChannelHolder, Stats, bounded};

use crate::support::*;

fn sides(stats: Stats) -> (usize, usize) {
    (stats.senders, stats.receivers)
}

#[test]
fn all_handles_of_a_channel_share_an_id_that_no_other_has() {
    let holders = CAPACITIES.map(holder_of::<u32>);
    for (interface, holder) in handle_kinds().with(&holders) {
        let (tx, rx) = interface.ends_of::<u32>(holder);
        assert_eq!(
            [tx.id(), rx.id(), tx.downgrade().id(), rx.downgrade().id()],
            [holder.id(); 4]
        );
    }
    assert_eq!(
        HashSet::<_>::from_iter(holders.iter().map(|holder| holder.id())).len(),
        holders.len()
    );
}

#[test]
fn same_channel_tells_clones_from_strangers() {
    let [holder, stranger] = [1, 1].map(ChannelHolder::bounded::<u32>);
    assert!(holder.same_channel(&holder.clone()) && !holder.same_channel(&stranger));
    let (tx, rx) = (
        holder.sender::<u32>().unwrap(),
        holder.receiver::<u32>().unwrap(),
    );
    let (any_tx, any_rx) = holder.split().unwrap();
    let (other_tx, other_rx) = stranger.split().unwrap();
    assert!(any_tx.same_channel(&AnySender::from(tx)) && !any_tx.same_channel(&other_tx));
    assert!(any_rx.same_channel(&AnyReceiver::from(rx)) && !any_rx.same_channel(&other_rx));
}

#[test]
fn stats_count_handles() {
    for capacity in cases(CAPACITIES) {
        let (tx, rx) = typed_channel::<u32>(capacity);
        let weak = tx.downgrade();
        assert_eq!(sides(weak.stats()), (1, 1));
        let erased = AnySender::from(tx.clone());
        assert_eq!(sides(weak.stats()), (2, 1));
        let holder = ChannelHolder::from(rx.clone());
        assert_eq!(sides(weak.stats()), (3, 2));
        let halves = holder.clone().split().unwrap();
        assert_eq!(sides(weak.stats()), (4, 3));
        drop((tx, erased, holder, halves));
        assert_eq!(sides(weak.stats()), (0, 1));
        drop(rx);
        assert_eq!(sides(weak.stats()), (0, 0));
    }
}

#[test]
fn stats_count_values() {
    for interface in interfaces() {
        let (tx, rx) = interface.full_channel(5);
        rx.take(2);
        assert_eq!((tx.counts(), rx.counts()), ((5, 2, 0), (5, 2, 0)));
        let weak = tx.downgrade();
        drop((tx, rx));
        assert_eq!(weak.counts(), (5, 2, 3));
    }
}

#[test]
fn stats_count_waiting_threads_and_tasks() {
    for (interface, capacity) in async_interfaces().with([0, 1]) {
        let (tx, rx) = interface.channel::<u32>(capacity);
        let (task, thread) = (Task::waiting(rx.receiving()), rx.spawn_recv());
        wait_until("both wait", || rx.waiting() == (0, 2));
        drop(task);
        assert_eq!(rx.waiting(), (0, 1));
        tx.send_all([1]);
        assert_eq!((thread.join(), rx.waiting()), (Ok(1), (0, 0)));
    }
}

#[test]
fn a_weak_handle_upgrades_while_its_side_lives() {
    for interface in handle_kinds() {
        let (tx, rx) = interface.channel::<u32>(1);
        let (weak_tx, weak_rx) = (tx.downgrade(), rx.downgrade());
        weak_tx.upgrade().unwrap().send_all([1]);
        assert_eq!(weak_rx.upgrade().unwrap().recv(), Ok(1));
        assert!(!tx.is_closed());

        tx.close();
        assert_eq!(weak_tx.upgrade().unwrap().send(2), Err((Closed, 2)));
        drop(tx);
        assert_eq!(weak_tx.upgrade().is_some(), interface.is_holder());
        assert!(weak_rx.upgrade().is_some());
        drop(rx);
        assert!(weak_tx.upgrade().is_none() && weak_rx.upgrade().is_none());
    }
}

#[test]
fn a_weak_handle_keeps_neither_the_channel_open_nor_its_values_alive() {
    for interface in handle_kinds() {
        let ledger = Ledger::default();
        let (tx, rx) = interface.channel(4);
        tx.send_all(ledger.items(3));
        let weak = (tx.downgrade(), rx.downgrade());
        drop((tx, rx));
        ledger.assert_all_dropped();
        assert!(weak.0.is_closed() && !weak.1.abort(Failure(1).into()));
        assert_eq!(failure_of(weak.0.cause()), Some(1));
    }
}

#[test]
fn an_upgrade_that_races_the_last_drop_never_reopens_the_channel() {
    for _ in 0..200 {
        let (tx, rx) = bounded::<u32>(1);
        let weak = tx.downgrade().clone();
        let upgrader = spawn(move || {
            (0..50)
                .map_while(|_| weak.upgrade())
                .all(|tx| !tx.is_closed())
        });
        drop(tx);
        assert!(
            upgrader.join(),
            "a sender was alive on a disconnected channel"
        );
        assert!(rx.is_closed());
    }
}

#[test]
fn values_may_borrow() {
    let text = String::from("borrowed words");
    for capacity in cases(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        thread::scope(|scope| {
            let words = text.split(' ');
            scope.spawn(move || words.for_each(|word| tx.send(word).unwrap()));
            let first = anychan::select! { recv(rx) -> word => word };
            assert_eq!(
                (first, block_on(rx.recv_async())),
                (Ok("borrowed"), Ok("words"))
            );
        });
    }
}

#[test]
fn values_need_not_be_send_on_one_thread() {
    let (tx, rx) = bounded(1);
    tx.send(std::rc::Rc::new(1)).unwrap();
    assert_eq!(*rx.recv().unwrap(), 1);
}
