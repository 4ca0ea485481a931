//! A crowd of pending sinks or streams is woken too often, or not often enough.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use anychan::bounded;
use futures::{SinkExt, StreamExt};

use crate::support::*;

const SINKS: u32 = 1000;

/// The tasks that have been woken, and how many wake-ups there have been.
#[derive(Default)]
struct RunQueue {
    woken: Mutex<VecDeque<usize>>,
    wakes: AtomicUsize,
}

struct Entry(usize, Arc<RunQueue>);

impl Wake for Entry {
    fn wake(self: Arc<Self>) {
        self.1.wakes.fetch_add(1, SeqCst);
        self.1.woken.lock().unwrap().push_back(self.0);
    }
}

#[test]
fn a_freed_slot_wakes_only_a_few_of_the_pending_sinks() {
    const VALUES: usize = 3 * SINKS as usize;
    for (erased, capacity) in cases(ERASED).with([0, 1, 64]) {
        let (tx, rx) = bounded(capacity);
        let queue = Arc::new(RunQueue::default());
        let mut tasks = Vec::from_iter((0..SINKS).map(|n| {
            let mut sink = sink_of(tx.clone(), erased);
            let task = Task::new(async move { while sink.send(n).await.is_ok() {} });
            let waker = Waker::from(Arc::new(Entry(n as usize, queue.clone())));
            (task, waker)
        }));
        queue.woken.lock().unwrap().extend(0..tasks.len());
        let next_woken = || queue.woken.lock().unwrap().pop_front();
        for received in 0..VALUES {
            while let Some(n) = next_woken() {
                let (task, waker) = &mut tasks[n];
                assert!(task.poll_with(waker).is_pending());
            }
            rx.try_recv().unwrap();
            // The allowance is for a design that now and then wakes them all.
            let (wakes, allowed) = (queue.wakes.load(SeqCst), 4 * received + 2 * tasks.len());
            assert!(wakes <= allowed, "{wakes} wake-ups for {received} values");
        }
    }
}

#[test]
fn abandoned_sinks_hold_up_no_task() {
    for ((route, erased), capacity) in routes().with(ERASED).with([0, 1]) {
        let holder = holder_of::<u32>(Some(capacity));
        let (tx, rx) = (holder.sender().unwrap(), holder.receiver::<u32>().unwrap());
        tx.force_send(0).unwrap();
        let _abandoned = abandon(&tx, erased, 50);
        let (mut live, _) = route.ends_of(&holder);
        let mut send = Task::waiting(live.send(u32::MAX));
        // The values of abandoned sinks may arrive, but there is never a gap before the live one.
        let mut is_done = false;
        while rx.try_recv().expect("the live sender is held up") != u32::MAX {
            is_done = is_done || send.is_woken() && send.poll().is_ready();
        }
        assert!(is_done || send.finish());
    }
}

#[test]
fn abandoned_sinks_hold_up_no_thread() {
    for ((interface, erased), capacity) in typed_interfaces().with(ERASED).with([0, 1]) {
        let holder = holder_of::<u32>(Some(capacity));
        let (tx, rx) = interface.ends_of::<u32>(&holder);
        tx.force_send(0).unwrap();
        let _abandoned = abandon(&holder.sender().unwrap(), erased, 50);
        let before = tx.waiting().0;
        let sender = tx.spawn_send(u32::MAX);
        tx.await_senders(before + 1);
        let receiver = spawn(move || while rx.recv().unwrap() != u32::MAX {});
        assert_eq!((sender.join(), receiver.join()), (Ok(()), ()));
    }
}

#[test]
fn abandoned_sinks_that_are_flushed_later_deliver_each_value_once() {
    for (erased, capacity) in cases(ERASED).with([0, 1, 64]) {
        let (tx, rx) = bounded(capacity);
        (0..capacity).for_each(|_| tx.send(0).unwrap());
        let sinks = abandon(&tx, erased, SINKS);
        let mut received = Vec::from_iter(rx.try_iter().take(SINKS as usize / 2));
        for mut sink in sinks {
            let mut flush = Task::new(sink.flush());
            while flush.poll().is_pending() {
                received.push(rx.try_recv().unwrap());
            }
        }
        received.extend(rx.try_iter());
        received.sort();
        assert_eq!(received[capacity..], Vec::from_iter(1..=SINKS));
    }
}

/// Sinks that hold `1..=count`, and that nobody is polling any more.
fn abandon(tx: &anychan::Sender<u32>, erased: bool, count: u32) -> Vec<BoxSink> {
    Vec::from_iter((1..=count).map(|n| {
        let mut sink = sink_of(tx.clone(), erased);
        drop(Task::waiting(sink.send(n)));
        sink
    }))
}

#[test]
fn each_value_wakes_every_pending_stream() {
    for (erased, capacity) in cases(ERASED).with(CAPACITIES) {
        let (tx, rx) = typed_channel(capacity);
        let mut streams = [(); 20].map(|()| stream_of(rx.clone(), erased));
        for n in 0..3 {
            let nexts = streams.each_mut().map(|s| Task::waiting(s.next()));
            let mut send = Task::new(tx.send_async(n));
            assert_eq!(send.poll().is_ready(), capacity != Some(0));
            assert!(nexts.iter().all(Task::is_woken));
            assert_eq!(nexts.into_iter().next_back().unwrap().finish(), Some(n));
        }
    }
}
