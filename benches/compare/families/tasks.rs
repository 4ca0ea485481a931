//! Tasks on tokio that send and receive as fast as they can, among themselves or with a thread.

use std::fmt::{self, Display};
use std::ops::Range;
use std::pin::Pin;

use tokio::runtime::Builder;

use super::{blocking, floors, shares};
use crate::channels::tasks::Asynchronous;
use crate::channels::{Capacity, Shape, contenders};
use crate::harness::threads::{self, Job, Span};
use crate::harness::{Cell, Family, Rival, Sample, Tally, Target};
use crate::payload::Payload;

pub type Task = Pin<Box<dyn Future<Output = Tally> + Send>>;

#[derive(Clone, Copy)]
pub enum Scheduler {
    /// As many workers as cores.
    MultiThread,
    TwoWorkers,
    CurrentThread,
}

impl Scheduler {
    pub fn builder(self) -> Builder {
        match self {
            Self::MultiThread => Builder::new_multi_thread(),
            Self::TwoWorkers => {
                let mut builder = Builder::new_multi_thread();
                builder.worker_threads(2);
                builder
            }
            Self::CurrentThread => Builder::new_current_thread(),
        }
    }
}

impl Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MultiThread => "multi",
            Self::TwoWorkers => "two-workers",
            Self::CurrentThread => "current",
        })
    }
}

pub fn buffered() -> Family {
    let cells = grid(&[Some(16), Some(128), Some(1024), None]);
    Family {
        name: "tasks",
        title: "Streaming tasks, capacity 16 and up",
        legend: "Nanoseconds per `u64` (CPU time in brackets), on tokio's `multi`-thread and \
                 `current`-thread schedulers. Every peer is ranked, kanal included.",
        targets: vec![Target::BEST_PEER.mean(1.5)],
        cells: cells
            .map(|(shape, scheduler)| cell(shape, scheduler))
            .collect(),
    }
}

pub fn hand_offs() -> Family {
    let cell = |(shape, scheduler): (Shape, Scheduler)| {
        let mut cell = cell(shape, scheduler).with_every_peer();
        cell.contenders.push(floors::task_switches(scheduler));
        // Without flume, no peer would be left to rank at capacity 0.
        if shape.capacity != Some(0) {
            cell = cell.with_unranked("flume");
        }
        cell.with_unranked("kanal")
    };
    Family {
        name: "task-hand-offs",
        title: "Streaming tasks, capacity 0 and 1",
        legend: "As `tasks`, but the best peer is one whose cancelled receive has taken nothing \
                 and whose cancelled send has sent nothing, or flume at capacity 0. `task \
                 switches` is two tasks that wake each other once, with no channel.",
        targets: vec![
            Target::BEST_PEER.mean(1.3),
            Target::against(Rival::Named("kanal")),
            Target::against(Rival::Named(floors::TASK_SWITCHES)),
        ],
        cells: grid(&[Some(0), Some(1)]).map(cell).collect(),
    }
}

pub fn with_threads() -> Family {
    let pairs = blocking::CAPACITIES.map(Shape::pair);
    let to_task = pairs.map(|shape| {
        Cell::new(shape, contenders!(thread_to_task, shape, asynchronous<u64>)).under("to-task")
    });
    let to_thread = pairs.map(|shape| {
        Cell::new(shape, contenders!(task_to_thread, shape, asynchronous<u64>)).under("to-thread")
    });
    Family {
        name: "thread-and-task",
        title: "Streaming between a thread and a task",
        legend: "Nanoseconds per `u64` (CPU time in brackets), on tokio's multi-thread scheduler.",
        targets: vec![Target::TWICE_THE_BEST],
        cells: to_task.into_iter().chain(to_thread).collect(),
    }
}

fn grid(capacities: &[Capacity]) -> impl Iterator<Item = (Shape, Scheduler)> {
    let mut setups = Vec::new();
    for scheduler in [Scheduler::MultiThread, Scheduler::CurrentThread] {
        for (tx, rx) in [(1, 1), (4, 1), (4, 4), (100, 100)] {
            setups.extend(
                capacities
                    .iter()
                    .map(|&n| (Shape::new(tx, rx, n), scheduler)),
            );
        }
    }
    setups.into_iter()
}

pub fn cell(shape: Shape, scheduler: Scheduler) -> Cell {
    let contenders = contenders!(task_stream, (shape, scheduler), asynchronous<u64>);
    Cell::new(shape, contenders).under(scheduler)
}

pub fn task_stream<C: Asynchronous<Item: Payload>>(
    (shape, scheduler): (Shape, Scheduler),
    count: u64,
) -> Sample {
    let (senders, receivers) = C::handles(shape);
    let mut tasks = Vec::new();
    for rx in receivers {
        tasks.push(consumer::<C>(rx));
    }
    for (tx, ids) in senders.into_iter().zip(shares(count, shape.senders)) {
        tasks.push(producer::<C>(tx, ids));
    }
    run(scheduler, tasks, Vec::new()).per_message(count)
}

fn thread_to_task<C: Asynchronous<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    let (task, thread) = (consumer::<C>(rx), blocking::producer::<C>(tx, 0..count));
    run(Scheduler::MultiThread, vec![task], vec![thread]).per_message(count)
}

fn task_to_thread<C: Asynchronous<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    let (task, thread) = (producer::<C>(tx, 0..count), blocking::consumer::<C>(rx));
    run(Scheduler::MultiThread, vec![task], vec![thread]).per_message(count)
}

pub fn producer<C: Asynchronous<Item: Payload>>(tx: C::Tx, ids: Range<u64>) -> Task {
    let tx = C::task_sender(tx);
    Box::pin(async move {
        for id in ids.clone() {
            let sent = C::send_async(&tx, Payload::new(id));
            assert!(sent.await, "refused a message");
        }
        Tally::sent(ids)
    })
}

pub fn consumer<C: Asynchronous<Item: Payload>>(rx: C::Rx) -> Task {
    let mut rx = C::task_receiver(rx);
    Box::pin(async move {
        let mut tally = Tally::default();
        while let Some(value) = C::recv_async(&mut rx).await {
            tally.receive(value.id());
        }
        tally
    })
}

/// Runs the tasks beside the threads. Starting and stopping the runtime is not timed.
pub fn run(scheduler: Scheduler, tasks: Vec<Task>, threads: Vec<Job<'static>>) -> Span {
    run_on(scheduler.builder(), tasks, threads)
}

pub fn run_on(mut builder: Builder, tasks: Vec<Task>, threads: Vec<Job<'static>>) -> Span {
    let runtime = builder.build().expect("cannot start tokio");
    let all_tasks = async {
        let handles: Vec<_> = tasks.into_iter().map(tokio::spawn).collect();
        let mut tally = Tally::default();
        for handle in handles {
            tally = tally + handle.await.expect("a panic ends the process");
        }
        tally
    };
    let mut jobs = threads;
    jobs.push(Box::new(|| runtime.block_on(all_tasks)));
    threads::run(jobs)
}
