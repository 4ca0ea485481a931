//! How time and memory grow with ten times the messages, threads, tasks or channels.

use std::time::Instant;

use super::blocking;
use super::memory::used_channels;
use super::tasks::{self, Scheduler};
use crate::channels::{Channel, Shape, contenders};
use crate::harness::{Cell, Contender, Family, Sample, allocator};

const SCALE: usize = 10;
/// Linear growth, with room for noise and for storage that doubles.
const LIMIT: f64 = 1.5 * SCALE as f64;

/// The contenders at a scale of 1 or of [`SCALE`].
type Scaled = fn(usize) -> Vec<Contender>;
/// The cost of a run of this many messages.
type Cost = fn(&Contender, u64) -> f64;

pub fn family() -> Family {
    let dimensions: [(&str, u64, Scaled); 5] = [
        ("messages", 50_000, |_| {
            blocking::cell(Shape::pair(Some(1024))).contenders
        }),
        ("backlog", 50_000, |_| {
            contenders!(backlog, Shape::pair(None), blocking<u64>)
        }),
        ("threads", 20_000, |scale| {
            blocking::cell(Shape::new(2 * scale, 2 * scale, Some(128))).contenders
        }),
        ("tasks", 20_000, |scale| {
            let shape = Shape::new(100 * scale, 100 * scale, Some(128));
            tasks::cell(shape, Scheduler::MultiThread).contenders
        }),
        ("channels", 5000, |_| {
            contenders!(many_channels, Shape::pair(Some(16)), blocking<u64>)
        }),
    ];
    let costs: [(&str, Cost); 2] = [
        ("time", |contender, count| {
            (contender.run)(count).wall.as_secs_f64()
        }),
        ("peak-bytes", |contender, count| {
            allocator::watch(|| (contender.run)(count)).1.peak
        }),
    ];

    let mut cells = Vec::new();
    for (dimension, count, scaled) in dimensions {
        for (cost_name, cost) in costs {
            let pairs = scaled(1).into_iter().zip(scaled(SCALE));
            let contenders = pairs.map(|(small, large)| growth(small, large, cost));
            let cell = Cell::new(cost_name, contenders.collect()).under(dimension);
            cells.push(cell.with_count(count).with_limit(LIMIT));
        }
    }
    Family {
        name: "growth",
        title: "Cost of ten times the work",
        legend: "The cost of ten times the work, divided by the cost of the work: 10 is linear. \
                 Threads go from 4 to 40 and tasks from 200 to 2,000, with ten times the messages.",
        targets: Vec::new(),
        cells,
    }
}

fn growth(small: Contender, large: Contender, cost: Cost) -> Contender {
    Contender::new(small.name, small.role, move |count| {
        let start = Instant::now();
        let factor = cost(&large, count * SCALE as u64) / cost(&small, count);
        Sample::new(factor, start.elapsed())
    })
}

fn backlog<C: Channel<Item = u64>>(shape: Shape, messages: u64) -> Sample {
    timed(&|| drop(used_channels::<C>((shape, messages), 1)))
}

fn many_channels<C: Channel<Item = u64>>(shape: Shape, channels: u64) -> Sample {
    timed(&|| drop(used_channels::<C>((shape, 1), channels)))
}

fn timed(work: &dyn Fn()) -> Sample {
    let start = Instant::now();
    work();
    let wall = start.elapsed();
    Sample::new(wall.as_secs_f64(), wall)
}
