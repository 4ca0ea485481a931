//! Streams whose threads do more than send and receive: they work on each message, or poll for it.

use std::hint::spin_loop;
use std::thread;
use std::time::Duration;

use super::blocking::producer;
use super::work::Work;
use crate::channels::{Capacity, Channel, Shape, contenders};
use crate::harness::threads::{self, Job};
use crate::harness::{Cell, Family, Sample, Tally, Target};

/// A polling consumer gives up its core this often, or on one core it would only burn time slices.
const MISSES_PER_YIELD: u32 = 64;

#[derive(Clone, Copy)]
pub struct Pipeline {
    /// The source and the sink included.
    pub stages: usize,
    /// What each stage does for each message.
    pub work: Duration,
}

pub fn family() -> Family {
    let mut cells = Vec::new();
    for stages in [2, 4] {
        cells.extend([100, 1000, 10_000].map(|nanoseconds| pipeline_cell(stages, nanoseconds)));
    }
    cells.extend([Some(1), Some(16), Some(1024), None].map(polling_cell));
    Family {
        name: "pipelines",
        title: "Pipelines and polling threads",
        legend: "Nanoseconds per message (CPU time in brackets). `stages/4/1000ns` is a pipeline of \
                 4 threads that each work that long on a message; `polling` spins on `try_recv`.",
        targets: vec![Target::AHEAD],
        cells,
    }
}

pub fn pipeline_cell(stages: usize, nanoseconds: u64) -> Cell {
    let work = Duration::from_nanos(nanoseconds);
    let setup = (Shape::pair(Some(128)), Pipeline { stages, work });
    let contenders =
        contenders!(pipeline, setup, u64: Ours, Crossbeam, Kanal, Crossfire, Flume, Std);
    Cell::new(format!("stages/{stages}/{nanoseconds}ns"), contenders)
}

pub fn polling_cell(capacity: Capacity) -> Cell {
    let shape = Shape::pair(capacity);
    Cell::new(
        shape.capacity_name(),
        contenders!(polling, shape, blocking<u64>),
    )
    .under("polling")
}

fn pipeline<C: Channel<Item = u64>>((shape, plan): (Shape, Pipeline), count: u64) -> Sample {
    let links = (1..plan.stages).map(|_| C::open(shape.capacity)).collect();
    threads::run(stages::<C>(links, plan.work, count)).per_message(count)
}

/// A source, a relay between each link and the next, and a sink, in that order.
pub fn stages<C: Channel<Item = u64>>(
    links: Vec<(C::Tx, C::Rx)>,
    work: Duration,
    count: u64,
) -> Vec<Job<'static>> {
    let work = Work::lasting(work);
    let mut links = links.into_iter();
    let (source, mut input) = links.next().expect("a pipeline has a link");
    let mut jobs: Vec<Job> = vec![Box::new(move || {
        (0..count).for_each(|id| C::send(&source, work.on(id)));
        Tally::sent(0..count)
    })];
    for (output, next) in links {
        let mut input = std::mem::replace(&mut input, next);
        jobs.push(Box::new(move || {
            while let Some(id) = C::recv(&mut input) {
                C::send(&output, work.on(id));
            }
            Tally::default()
        }));
    }
    jobs.push(Box::new(move || {
        let mut tally = Tally::default();
        while let Some(id) = C::recv(&mut input) {
            tally.receive(work.on(id));
        }
        tally
    }));
    jobs
}

fn polling<C: Channel<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let (tx, mut rx) = C::open(shape.capacity);
    let poller = Box::new(move || {
        let mut tally = Tally::default();
        for _ in 0..count {
            let mut misses = 0_u32;
            tally.receive(loop {
                if let Some(id) = C::try_recv(&mut rx) {
                    break id;
                }
                misses = (misses + 1) % MISSES_PER_YIELD;
                if misses == 0 {
                    thread::yield_now();
                } else {
                    spin_loop();
                }
            });
        }
        tally
    });
    threads::run(vec![producer::<C>(tx, 0..count), poller]).per_message(count)
}
