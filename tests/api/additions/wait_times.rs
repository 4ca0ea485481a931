//! How long each side of a channel has waited.

use std::time::{Duration, Instant};

use anychan::{ChannelHolder, Stats};

use crate::support::*;

/// A few ticks of the coarse clock on Linux.
const A_WHILE: Duration = Duration::from_millis(8);

fn waits(stats: Stats) -> [Duration; 2] {
    [stats.send_wait, stats.recv_wait]
}

/// Waits until senders on `full` and receivers on `empty` have waited.
fn await_waits(full: &ChannelHolder, empty: &ChannelHolder) {
    let read = || [full.stats().send_wait, empty.stats().recv_wait];
    wait_until("both have waited", || {
        read().iter().all(|&it| it >= A_WHILE)
    });
    assert_eq!(
        [full.stats().recv_wait, empty.stats().send_wait],
        [Duration::ZERO; 2]
    );
}

fn full_and_empty(capacity: usize) -> (ChannelHolder, ChannelHolder) {
    let [full, empty] = [(); 2].map(|()| holder_of::<u32>(Some(capacity)));
    full.force_send(0_u32).unwrap();
    (full, empty)
}

#[test]
fn calls_that_do_not_wait_add_nothing() {
    for interface in interfaces() {
        let (tx, rx) = interface.full_channel(50);
        assert_eq!((tx.try_send(0), rx.take(50).len()), (Err((Full, 0)), 50));
        assert_eq!(rx.try_recv(), Err(Empty));
        assert_eq!(waits(tx.stats()), [Duration::ZERO; 2]);
    }
}

#[test]
fn a_wait_counts_while_it_lasts_and_stays_counted() {
    let short_lists = typed_interfaces().filter(|it| it.call != Call::WideSelect);
    for (interface, capacity) in cases(short_lists).with([0, 1]) {
        let (full, empty) = full_and_empty(capacity);
        let sender = interface.ends_of(&full).0.spawn_send(1_u32);
        let receiver = interface.ends_of::<u32>(&empty).1.spawn_recv();
        await_waits(&full, &empty);
        assert!(full.recv::<u32>().is_ok() && empty.send(2_u32).is_ok());
        assert_eq!((sender.join(), receiver.join()), (Ok(()), Ok(2)));
        assert_stopped(&full, &empty);
    }
}

#[test]
fn the_waits_of_tasks_streams_and_sinks_count_until_they_are_dropped() {
    let is_wide = |route: &Route| matches!(route, Route::Call(it) if it.call == Call::WideSelect);
    for route in cases(routes().filter(|route| !is_wide(route))) {
        let (full, empty) = full_and_empty(1);
        let (mut tx, mut rx) = (route.ends_of(&full).0, route.ends_of(&empty).1);
        let send = Task::waiting(async move { tx.send(1).await });
        let receive = Task::waiting(async move { rx.recv().await });
        await_waits(&full, &empty);
        drop((send, receive));
        assert_stopped(&full, &empty);
    }
}

#[test]
fn the_waits_of_several_receivers_add_up() {
    let (_tx, rx) = anychan::bounded::<u32>(1);
    let _crowd = Vec::from_iter((0..100).map(|_| Task::waiting(rx.recv_async())));
    let start = Instant::now();
    let outruns_the_clock = || rx.stats().recv_wait > 50 * start.elapsed().max(A_WHILE);
    wait_until("a hundred waits add up", outruns_the_clock);
}

/// Nobody waits on these channels any more, so their totals stand while a third channel's grows.
fn assert_stopped(full: &ChannelHolder, empty: &ChannelHolder) {
    let totals = [full.stats(), empty.stats()].map(waits);
    assert!(!totals[0][0].is_zero() && !totals[1][1].is_zero());
    let (_tx, clock) = anychan::bounded::<u32>(1);
    let _task = Task::waiting(clock.recv_async());
    wait_until("the clock ticks", || clock.stats().recv_wait > BRIEF);
    assert_eq!([full.stats(), empty.stats()].map(waits), totals);
}
