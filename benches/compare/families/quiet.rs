//! What waiting costs when little or nothing is sent.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::blocking::{consumer, producer};
use super::tasks::{self, Scheduler, Task};
use crate::channels::selecting::SelectRecv;
use crate::channels::tasks::Asynchronous;
use crate::channels::{Channel, Shape, Timed, contenders};
use crate::harness::threads::Job;
use crate::harness::{Cell, Family, Sample, Tally};

/// How long each run lasts.
const QUIET: Duration = Duration::from_millis(50);
/// Percent of a core. The observer's own wake-up costs a part of this.
const LIMIT: f64 = 1.0;

pub fn family() -> Family {
    let (unbuffered, buffered) = (Shape::pair(Some(0)), Shape::pair(Some(16)));
    let silent = [
        (
            "recv/0",
            contenders!(waiting_receiver, unbuffered, blocking<u64>),
        ),
        (
            "recv/16",
            contenders!(waiting_receiver, buffered, blocking<u64>),
        ),
        (
            "send/0",
            contenders!(waiting_sender, unbuffered, blocking<u64>),
        ),
        (
            "send/16",
            contenders!(waiting_sender, buffered, blocking<u64>),
        ),
        (
            "timed/16",
            contenders!(timed_receiver, buffered, u64: Ours, Crossbeam, Kanal, Crossfire, Flume, Std),
        ),
        (
            "arms/16",
            contenders!(waiting_select, buffered, u64: Ours, Crossbeam, Crossfire, Flume),
        ),
        (
            "task/16",
            contenders!(waiting_task, buffered, u64: Ours, Kanal, Crossfire, Flume),
        ),
    ];
    let silent = silent.map(|(name, all)| Cell::new(name, all).with_count(1).with_limit(LIMIT));
    let trickle = [unbuffered, buffered].map(|shape| {
        let contenders = contenders!(waiting_receiver, shape, blocking<u64>);
        (Cell::new(shape.capacity_name(), contenders).under("trickle")).with_count(50)
    });
    Family {
        name: "quiet",
        title: "Percent of a core while waiting",
        legend: "Percent of one core used while a thread or task waits 50 ms for one message or \
                 for room. In `trickle` a message comes every millisecond.",
        targets: Vec::new(),
        cells: silent.into_iter().chain(trickle).collect(),
    }
}

/// Reads the CPU time in the middle of the run, where no thread is starting or ending.
fn percent_of_a_core(mut jobs: Vec<Job<'static>>, tasks: Vec<Task>) -> Sample {
    let (report, busy_cores) = mpsc::channel();
    jobs.push(Box::new(move || {
        thread::sleep(QUIET / 10);
        let (cpu, wall) = (ProcessTime::now(), Instant::now());
        thread::sleep(QUIET * 8 / 10);
        let _ = report.send(cpu.elapsed().div_duration_f64(wall.elapsed()));
        Tally::default()
    }));
    let span = tasks::run(Scheduler::CurrentThread, tasks, jobs);
    Sample::new(
        100.0 * busy_cores.recv().expect("the observer ran"),
        span.wall,
    )
}

/// Spreads the messages over the quiet time, with the last one at its end.
fn slow_producer<C: Channel<Item = u64>>(tx: C::Tx, count: u64) -> Job<'static> {
    Box::new(move || {
        for id in 0..count {
            thread::sleep(QUIET / count as u32);
            C::send(&tx, id);
        }
        Tally::sent(0..count)
    })
}

fn waiting_receiver<C: Channel<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    percent_of_a_core(
        vec![slow_producer::<C>(tx, count), consumer::<C>(rx)],
        Vec::new(),
    )
}

fn waiting_sender<C: Channel<Item = u64>>(shape: Shape, excess: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    let count = shape.capacity.expect("the channel can fill") as u64 + excess;
    let late_consumer = Box::new(|| {
        thread::sleep(QUIET);
        consumer::<C>(rx)()
    });
    percent_of_a_core(vec![producer::<C>(tx, 0..count), late_consumer], Vec::new())
}

fn timed_receiver<C: Timed<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, mut rx) = C::open(shape.capacity);
    let receiver = Box::new(move || {
        let mut tally = Tally::default();
        while let Some(id) = C::recv_timeout(&mut rx, Duration::from_secs(60)) {
            tally.receive(id);
        }
        tally
    });
    percent_of_a_core(vec![slow_producer::<C>(tx, count), receiver], Vec::new())
}

fn waiting_select<C: SelectRecv>(shape: Shape, count: u64) -> Sample {
    let (senders, arms): (Vec<_>, Vec<_>) = (0..4).map(|_| C::open(shape.capacity)).unzip();
    let selector = Box::new(move || {
        let mut receive = C::receiver(&arms);
        let mut tally = Tally::default();
        (0..count).for_each(|_| tally.receive(receive()));
        tally
    });
    let sender = slow_producer::<C>(senders[0].clone(), count);
    percent_of_a_core(vec![sender, selector], Vec::new())
}

fn waiting_task<C: Asynchronous<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    let (task, thread) = (tasks::consumer::<C>(rx), slow_producer::<C>(tx, count));
    percent_of_a_core(vec![thread], vec![task])
}
