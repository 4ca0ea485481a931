//! Programs on threads, written as applications use channels.

mod workloads;

use std::time::Duration;

use crate::channels::{Capacity, Shape, contenders};
use crate::harness::{Cell, Family, Target};
use workloads::{
    clone_per_send, crowd_cpu, frame_loop, len_per_send, log_lines, once, receiver_cpu, worker,
};

/// How long the sender of a `receiver-cpu` cell keeps up its rate.
const PACED_MICROSECONDS: u64 = 15_000;

/// The cell of a workload, with every library that is made for threads.
macro_rules! cell {
    ($name:expr, $workload:ident<$item:ty>, $setup:expr) => {
        Cell::new($name, contenders!($workload, $setup, $item:
            Ours, Crossbeam, Kanal, Crossfire, Flume))
    };
}

pub fn family() -> Family {
    let fan_in = |senders| Shape::new(senders, 1, Some(1024));
    let mut cells = Vec::from([Some(1), Some(128), None].map(once_cell));
    cells.extend([1, 4].map(|n| cell!(n, worker<u64>, fan_in(n)).under("worker")));
    cells.extend([
        cell!("frames/300", frame_loop<u64>, (Shape::pair(Some(64)), 300)).with_count(100),
        cell!("len", len_per_send<u64>, fan_in(1)),
    ]);
    cells.extend([1, 4].map(|n| cell!(n, clone_per_send<u64>, fan_in(n)).under("clone")));
    cells.push(cell!("log/4", log_lines<String>, fan_in(4)));
    cells.extend([25, 200].map(receiver_cpu_cell));
    cells.push(crowd_cpu_cell());
    Family {
        name: "thread-programs",
        legend: "Nanoseconds per message (CPU time in brackets). `once` creates a channel of that \
                 capacity, passes one message and drops it. A `worker` answers that many clients, \
                 on a channel made for each request. `frames` polls that many nearly empty \
                 channels, and counts each poll as a message. `len` reads the length after each \
                 send. In `clone` that many threads clone the sender for each send, and in `log` \
                 they format lines for one writer. `receiver-cpu` is the receiver's CPU time at \
                 that gap between messages, and `crowd-cpu` is that of the whole process.",
        targets: vec![Target::AHEAD],
        cells: cells.into_iter().map(Cell::with_every_peer).collect(),
    }
}

pub fn once_cell(capacity: Capacity) -> Cell {
    let shape = Shape::pair(capacity);
    let contenders =
        contenders!(once, shape, u64: Ours, Crossbeam, Kanal, Crossfire, CrossfireList, Flume);
    Cell::new(shape.capacity_name(), contenders).under("once")
}

fn receiver_cpu_cell(microseconds: u64) -> Cell {
    let setup = (Shape::pair(Some(1024)), Duration::from_micros(microseconds));
    cell!(format!("{microseconds}us"), receiver_cpu<u64>, setup)
        .with_count(PACED_MICROSECONDS / microseconds)
        .under("receiver-cpu")
}

fn crowd_cpu_cell() -> Cell {
    let shape = Shape::new(500, 500, Some(1024));
    cell!(shape, crowd_cpu<u64>, shape)
        .with_count(2000 * shape.senders as u64)
        .with_most_rounds(3)
        .under("crowd-cpu")
}
