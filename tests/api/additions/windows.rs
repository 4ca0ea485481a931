//! Receiving until a count is reached or a deadline passes.

use std::task::Poll::Ready;
use std::time::{Duration, Instant};

use anychan::{Receiver, RecvError, Sender, after, bounded, bounded_by, never, tick, unbounded};

use crate::support::*;

fn fill<T>(
    is_async: bool,
    rx: &Receiver<T>,
    values: &mut Vec<T>,
    limit: usize,
    within: Duration,
) -> Result<usize, RecvError> {
    let deadline = Instant::now() + within;
    let outcome = match is_async {
        false => rx.fill_deadline(values, limit, deadline),
        true => block_on(rx.fill_deadline_async(values, limit, deadline)),
    };
    let is_early = outcome != Ok(limit) && Instant::now() < deadline;
    assert!(!is_early || rx.is_closed(), "the window closed early");
    outcome
}

/// A new channel of every flavour, for blocking and for async windows.
fn flavours() -> impl Iterator<Item = (bool, Sender<u32>, Receiver<u32>)> {
    let names = ["unbuffered", "one slot", "bounded", "unbounded", "weighted"];
    cases([false, true]).with(names).map(|(is_async, name)| {
        let (tx, rx) = match name {
            "unbuffered" => bounded(0),
            "one slot" => bounded(1),
            "bounded" => bounded(16),
            "unbounded" => unbounded(),
            _ => bounded_by(16, |value| *value as usize % 5),
        };
        (is_async, tx, rx)
    })
}

#[test]
fn a_window_ends_by_count_or_with_the_channel() {
    for (is_async, tx, rx) in flavours() {
        let reader = spawn(move || {
            let mut values = vec![0];
            let counts = [60, 0, usize::MAX, 1].map(|n| fill(is_async, &rx, &mut values, n, AGES));
            (counts, values)
        });
        wait_until("it waits", || tx.stats().waiting_receivers == 1);
        (1..=100).for_each(|value| tx.send(value).unwrap());
        drop(tx);
        let counts = [Ok(60), Ok(0), Ok(40), Err(RecvError)];
        assert_eq!(reader.join(), (counts, Vec::from_iter(0..=100)));
    }
}

#[test]
fn windows_that_end_by_time_lose_nothing() {
    for (is_async, tx, rx) in flavours() {
        let mut values = Vec::new();
        assert_eq!(fill(is_async, &rx, &mut values, 5, BRIEF), Ok(0));
        assert_eq!(rx.stats().waiting_receivers, 0);
        let sender = spawn(move || (0..2000).for_each(|value| tx.send(value).unwrap()));
        let (mut total, mut spans) = (0, (0..100).map(Duration::from_micros).cycle());
        while let Ok(count) = fill(is_async, &rx, &mut values, 50, spans.next().unwrap()) {
            total += count;
            assert!(count <= 50 && total == values.len());
        }
        assert_eq!(values, Vec::from_iter(0..2000));
        sender.join();
    }
}

#[test]
fn what_is_there_is_taken_at_once() {
    for (capacity, within) in cases([Some(0), Some(300), None]).with([Duration::ZERO, AGES]) {
        let ((tx, rx), mut values) = (typed_channel(capacity), Vec::new());
        let mut sends = Vec::from_iter((0..300).map(|value| Task::new(tx.send_async(value))));
        sends.iter_mut().for_each(|send| _ = send.poll());
        let window = rx.fill_deadline_async(&mut values, 200, Instant::now() + within);
        assert_eq!(Task::new(window).poll_once(), Ready(Ok(200)));
        assert_eq!(fill(false, &rx, &mut values, 200, Duration::ZERO), Ok(100));
        assert_eq!(values, Vec::from_iter(0..300));
    }
}

#[test]
fn a_producer_that_never_stops_cannot_keep_a_window_open() {
    for (is_async, tx, rx) in flavours() {
        let producer = spawn(move || (0..).find(|&value| tx.send(value).is_err()));
        let reader = spawn(move || {
            let mut values = Vec::new();
            while values.len() < 20 {
                for within in [Duration::ZERO, BRIEF] {
                    fill(is_async, &rx, &mut values, usize::MAX, within).unwrap();
                }
            }
            values
        });
        assert!(reader.join().into_iter().zip(0..).all(|(a, b)| a == b));
        producer.join();
    }
}

#[test]
fn a_window_collects_from_timers() {
    for is_async in cases([false, true]) {
        let fill = |rx, limit, within| fill(is_async, &rx, &mut Vec::new(), limit, within);
        assert_eq!(fill(tick(BRIEF), 3, AGES), Ok(3));
        assert_eq!(fill(after(Duration::ZERO), 3, BRIEF), Ok(1));
        assert_eq!(fill(after(AGES), 3, BRIEF), Ok(0));
        assert_eq!(fill(never(), 3, BRIEF), Ok(0));
        assert!(fill(tick(Duration::ZERO), usize::MAX, BRIEF).unwrap() > 0);
    }
}

#[test]
fn a_cancelled_window_keeps_what_it_has_and_passes_its_turn_on() {
    for (_, tx, rx) in flavours() {
        let mut values = Vec::new();
        let mut window =
            Task::waiting(rx.fill_deadline_async(&mut values, 9, Instant::now() + AGES));
        let mut sends = [1, 2].map(|value| Task::new(tx.send_async(value)));
        let _ = sends[0].poll();
        assert!(window.is_woken() && window.poll().is_pending());
        let next = Task::waiting(rx.recv_async());
        let _ = sends[1].poll();
        drop(window);
        assert_eq!((values, next.finish()), (vec![1], Ok(2)));
    }
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn a_window_that_never_has_to_wait_still_yields_to_tokio() {
    let (always_ready, mut values) = (tick(Duration::ZERO), Vec::new());
    let other_task = tokio::spawn(async {});
    let window = always_ready.fill_deadline_async(&mut values, 2000, Instant::now() + AGES);
    assert_eq!((window.await, other_task.is_finished()), (Ok(2000), true));
}
