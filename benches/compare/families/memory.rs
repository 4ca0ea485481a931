//! What a channel allocates while it is busy, when it is idle, and after a burst.

use std::time::Duration;

use super::blocking::{self, fill_and_drain};
use super::select::{self, Arms};
use super::tasks::{self, Scheduler};
use crate::channels::{Channel, Shape, contenders};
use crate::harness::{Cell, Contender, Family, Rival, Role, Sample, Target, allocator};

const BURST: usize = 1_000_000;

pub fn allocations() -> Family {
    let threads = [
        Shape::seq(None),
        Shape::pair(Some(0)),
        Shape::pair(Some(1)),
        Shape::pair(Some(1024)),
        Shape::new(4, 4, Some(16)),
    ];
    let tasks = [Shape::pair(Some(0)), Shape::new(4, 4, Some(16))];
    let (count, busy) = (4, true);
    let arms = (Shape::pair(Some(128)), Arms { count, busy });

    let mut cells = Vec::from(threads.map(|shape| blocking::cell(shape).under("threads")));
    cells.extend(tasks.map(|shape| tasks::cell(shape, Scheduler::MultiThread).under("tasks")));
    cells.extend([select::macro_recv_cell(arms), select::list_recv_cell(arms)]);
    let count_allocations = |cell: Cell| {
        let contenders = cell
            .contenders
            .into_iter()
            .filter(|c| c.role != Role::Floor);
        Cell::new(cell.name, contenders.map(counted).collect()).with_limit(1.0)
    };
    Family {
        name: "memory-allocations",
        title: "Allocations per 1,000 messages",
        legend: "Allocations per 1,000 messages, beyond those of a run that is half as long.",
        targets: Vec::new(),
        cells: cells.into_iter().map(count_allocations).collect(),
    }
}

/// The difference of two runs leaves out threads, runtimes and storage that grows once.
fn counted(contender: Contender) -> Contender {
    let run = contender.run;
    Contender::new(contender.name, contender.role, move |count| {
        let (_, short) = allocator::watch(|| run(count / 2));
        let (sample, long) = allocator::watch(|| run(count));
        let extra = (long.allocations - short.allocations).max(0.0);
        Sample::new(1000.0 * extra / (count - count / 2) as f64, sample.wall)
    })
}

pub fn idle() -> Family {
    let cell = |state: &str, messages: u64, capacity| {
        let shape = Shape::pair(capacity);
        let contenders = contenders!(footprint, (shape, messages), blocking<u64>);
        (Cell::new(shape.capacity_name(), contenders).under(state)).with_count(1000)
    };
    let new = [Some(0), Some(1), Some(1024), None].map(|capacity| cell("new", 0, capacity));
    let used = [Some(1), Some(1024), None].map(|capacity| cell("used", 1, capacity));
    Family {
        name: "memory-idle",
        title: "Size of an idle channel",
        legend: "Bytes of an empty `u64` channel and its two handles, by capacity: `new`, and \
                 `used` for one message.",
        targets: vec![Target::against(Rival::Named("crossbeam")).worst(1.0)],
        cells: new.into_iter().chain(used).collect(),
    }
}

pub fn kept() -> Family {
    let cell = |capacity| {
        let shape = Shape::pair(capacity);
        let contenders = contenders!(footprint, (shape, BURST as u64), blocking<u64>);
        (Cell::new(shape.capacity_name(), contenders).with_count(1)).with_limit(64.0 * 1024.0)
    };
    Family {
        name: "memory-kept",
        title: "Bytes kept after a burst",
        legend: "Bytes still held after a million `u64` were queued and drained, by capacity.",
        targets: Vec::new(),
        cells: [Some(BURST), None].map(cell).into(),
    }
}

fn footprint<C: Channel<Item = u64>>(setup: (Shape, u64), channels: u64) -> Sample {
    let (_, usage) = allocator::watch(|| used_channels::<C>(setup, channels));
    Sample::new(usage.live / channels as f64, Duration::ZERO)
}

/// Opens channels, and queues and drains this many messages in each.
pub fn used_channels<C: Channel<Item = u64>>(
    (shape, messages): (Shape, u64),
    channels: u64,
) -> Vec<(C::Tx, C::Rx)> {
    let open_and_use = |_| {
        let mut channel = C::open(shape.capacity);
        fill_and_drain::<C>(&mut channel, messages, messages).assert_balanced();
        channel
    };
    (0..channels).map(open_and_use).collect()
}
