//! A sample of the other families, on one core.

use super::pipelines::{pipeline_cell, polling_cell};
use super::select::{self, Arms};
use super::tasks::{self, Scheduler};
use super::{blocking, latency, once};
use crate::channels::Shape;
use crate::harness::{Family, Role, Target};

pub fn family() -> Family {
    let mut cells = Vec::new();
    for (tx, rx) in [(1, 1), (4, 4)] {
        let shapes = [Some(0), Some(1), Some(128), None].map(|n| Shape::new(tx, rx, n));
        cells.extend(shapes.map(|shape| blocking::cell(shape).under("threads")));
    }
    let (count, busy) = (4, true);
    cells.extend([
        tasks::cell(Shape::new(4, 4, Some(128)), Scheduler::MultiThread).under("tasks"),
        select::macro_recv_cell((Shape::pair(Some(128)), Arms { count, busy })),
        latency::trip_cell(Some(0), 50).under("trip"),
        latency::trip_cell(Some(1), 50).under("trip"),
        pipeline_cell(4, 100),
        pipeline_cell(4, 1000),
        polling_cell(Some(1024)),
        once::cell(Some(1)).under("once"),
    ]);
    for cell in &mut cells {
        cell.pinned = true;
        cell.contenders
            .retain(|contender| contender.role != Role::Floor);
    }
    Family {
        name: "pinned",
        title: "One core",
        legend: "Cells of the other families, with the whole process on one core. Nanoseconds per \
                 message (CPU time in brackets).",
        targets: vec![Target::BEST_PEER.mean(1.0)],
        cells,
    }
}
