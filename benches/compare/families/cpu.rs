//! The CPU time that threads burn in waiting for each other.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

use super::blocking::{consumer, stream};
use crate::channels::{Channel, Shape, contenders};
use crate::harness::{Cell, Family, Sample, Tally, Target, threads};

/// How long the sender of a `receiver-cpu` cell keeps up its rate.
const PACED_MICROSECONDS: u64 = 15_000;

pub fn receiver() -> Family {
    let cell = |microseconds| {
        let setup = (Shape::pair(Some(1024)), Duration::from_micros(microseconds));
        let contenders =
            contenders!(receiver_cpu, setup, u64: Ours, Crossbeam, Kanal, Crossfire, Flume);
        Cell::new(format!("{microseconds}us"), contenders)
            .with_count(PACED_MICROSECONDS / microseconds)
            .with_every_peer()
    };
    Family {
        name: "receiver-cpu",
        title: "A receiver's CPU time at moderate rates",
        legend: "Nanoseconds of the receiver's CPU time per message, by the gap between messages.",
        targets: vec![Target::BEST_PEER.mean(1.0)],
        cells: [25, 200].map(cell).into(),
    }
}

pub fn crowd() -> Family {
    let shape = Shape::new(500, 500, Some(1024));
    let contenders = contenders!(crowd_cpu, shape, u64: Ours, Crossbeam, Kanal, Crossfire, Flume);
    let cell = Cell::new(shape, contenders)
        .with_count(2000 * shape.senders as u64)
        .with_most_rounds(3)
        .with_every_peer();
    Family {
        name: "crowd-cpu",
        title: "CPU time with 1,000 threads",
        legend: "Nanoseconds of the whole process's CPU time per message.",
        targets: vec![Target::BEST_PEER.mean(1.0)],
        cells: vec![cell],
    }
}

/// What a receiver burns in waiting for messages that come at a moderate rate.
fn receiver_cpu<C: Channel<Item = u64>>((shape, gap): (Shape, Duration), count: u64) -> Sample {
    let (tx, rx) = C::open(shape.capacity);
    let sender = Box::new(move || {
        for id in 0..count {
            // A sleep would overshoot gaps as short as these.
            let due = Instant::now() + gap;
            while Instant::now() < due {
                spin_loop();
            }
            C::send(&tx, id);
        }
        Tally::sent(0..count)
    });
    let mut cpu = Duration::ZERO;
    let receiver = Box::new(|| {
        let start = ThreadTime::now();
        let tally = consumer::<C>(rx)();
        cpu = start.elapsed();
        tally
    });
    let span = threads::run(vec![sender, receiver]);
    Sample::new(cpu.as_nanos() as f64 / count as f64, span.wall)
}

/// What a stream burns when its threads far outnumber the cores.
fn crowd_cpu<C: Channel<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let sample = stream::<C>(shape, count);
    Sample::new(sample.cpu.expect("a stream reports CPU time"), sample.wall)
}
