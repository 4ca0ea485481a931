//! Programs on threads, written as applications use channels.

mod workloads;

use std::time::Duration;

use fastrand::Rng;

use super::draw;
use crate::channels::{Shape, contenders};
use crate::harness::{Cell, Family, Target};
use workloads::{Plan, clone_per_send, frame_loop, len_per_send, log_lines, worker};

const TARGET: Target = Target::AHEAD.mean(1.5);
/// A frame loop runs until this many messages have come.
const FRAME_EVENTS: u64 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Worker,
    Frames,
    Len,
    Clone,
    Log,
}

pub fn family() -> Family {
    let programs = [
        (Program::Worker, 1, 1024),
        (Program::Worker, 4, 1024),
        (Program::Frames, 300, 64),
        (Program::Len, 1, 1024),
        (Program::Clone, 1, 1024),
        (Program::Clone, 4, 1024),
        (Program::Log, 4, 1024),
    ];
    let work = Duration::ZERO;
    let cells =
        programs.map(|(program, size, capacity)| cell(program, capacity, Plan { size, work }));
    Family {
        name: "thread-programs",
        title: "Programs on threads",
        legend: "Nanoseconds per message (CPU time in brackets), by program, size, capacity and \
                 work per message. A `worker` answers that many clients, on a channel made for \
                 each request. `frames` polls that many nearly empty channels, and counts each \
                 poll as a message. In the others that many threads send: `len` reads the length \
                 after each send, `clone` clones the sender for each, and `log` formats lines for \
                 one writer.",
        targets: vec![TARGET],
        cells: cells.into(),
    }
}

/// A gain that comes from fitting the library to the cells of [`family`] does not show here.
pub fn held_out(seed: u64) -> Family {
    let programs = [
        (Program::Worker, 1..=12, 4..=512),
        (Program::Frames, 30..=2000, 4..=512),
        (Program::Len, 1..=4, 32..=8192),
        (Program::Clone, 1..=8, 32..=8192),
        (Program::Log, 2..=12, 32..=8192),
    ];
    let rng = &mut Rng::with_seed(seed);
    let cells = programs.map(|(program, size, capacity)| {
        let (size, work) = (draw::size(rng, size), draw::work(rng));
        cell(program, draw::size(rng, capacity), Plan { size, work })
    });
    Family {
        name: "held-out-threads",
        title: "Programs on threads, held out",
        legend: "As `thread-programs`, with size, capacity and work drawn from the seed.",
        targets: vec![TARGET],
        cells: cells.into(),
    }
}

fn cell(program: Program, capacity: usize, plan: Plan) -> Cell {
    let shape = Shape::pair(Some(capacity));
    macro_rules! every_library {
        ($workload:ident<$item:ty>) => {
            contenders!($workload, (shape, plan), $item: Ours, Crossbeam, Kanal, Crossfire, Flume)
        };
    }
    let (name, contenders) = match program {
        Program::Worker => ("worker", every_library!(worker<u64>)),
        Program::Frames => ("frames", every_library!(frame_loop<u64>)),
        Program::Len => ("len", every_library!(len_per_send<u64>)),
        Program::Clone => ("clone", every_library!(clone_per_send<u64>)),
        Program::Log => ("log", every_library!(log_lines<String>)),
    };
    let (size, work) = (plan.size, plan.work.as_nanos());
    let mut cell = Cell::new(format!("{name}/{size}/{capacity}/{work}ns"), contenders);
    cell.fixed_count = (program == Program::Frames).then_some(FRAME_EVENTS);
    cell.with_every_peer()
}
