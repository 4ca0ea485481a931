//! Programs on tokio, written as applications use channels. Only spawned tasks send and receive.

mod workloads;

use super::tasks::Scheduler;
use crate::channels::{Shape, contenders};
use crate::harness::{Cell, Family, Target};
use workloads::{Chain, actor, chain, occasional_senders, ring, select_with_shutdown};

/// The cell of a workload, with every library that tasks can use.
macro_rules! cell {
    ($name:expr, $workload:ident, $setup:expr) => {
        Cell::new($name, contenders!($workload, $setup, u64:
            Ours, Tokio, Crossfire, Flume, AsyncChannel, Kanal))
    };
}

pub fn family() -> Family {
    let schedulers = [Scheduler::CurrentThread, Scheduler::TwoWorkers];
    Family {
        name: "task-programs",
        legend: "Nanoseconds per message (CPU time in brackets), on tokio's `current`-thread \
                 scheduler and on `two-workers`. An `actor` answers that many clients, on a \
                 channel made for each request. One value at a time goes round a `ring` of that \
                 many tasks, and values stream down a `chain`, by tasks and capacity; both count \
                 each hop as a message. `occasional` senders yield after each send. `shutdown` is \
                 `tokio::select!` over data and an idle channel. kanal is never the best peer, \
                 because it loses values when a task is cancelled.",
        targets: vec![Target::AHEAD],
        cells: schedulers.into_iter().flat_map(cells).collect(),
    }
}

fn cells(scheduler: Scheduler) -> [Cell; 7] {
    let fan_in = |senders, capacity| (Shape::new(senders, 1, Some(capacity)), scheduler);
    let linked = |tasks, capacity| (Shape::pair(Some(capacity)), Chain { tasks, scheduler });
    let cells = [
        cell!("actor/1", actor, fan_in(1, 64)),
        cell!("actor/48", actor, fan_in(48, 64)),
        cell!("ring/300", ring, linked(300, 1)),
        cell!("chain/48/1", chain, linked(48, 1)),
        cell!("chain/4/10", chain, linked(4, 10)),
        cell!("occasional/300", occasional_senders, fan_in(300, 1024)),
        cell!("shutdown", select_with_shutdown, fan_in(1, 64)),
    ];
    cells.map(|cell| {
        cell.with_unranked("kanal")
            .with_every_peer()
            .under(scheduler)
    })
}
