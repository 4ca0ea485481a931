//! Programs on tokio, written as applications use channels. Only spawned tasks send and receive.

mod workloads;

use std::time::Duration;

use fastrand::Rng;

use super::draw;
use super::tasks::Scheduler;
use crate::channels::{Shape, contenders};
use crate::harness::{Cell, Family, Target};
use workloads::{Plan, actor, chain, occasional_senders, ring, select_with_shutdown};

const SCHEDULERS: [Scheduler; 2] = [Scheduler::CurrentThread, Scheduler::TwoWorkers];
const TARGET: Target = Target::AHEAD.mean(1.5);

#[derive(Clone, Copy)]
enum Program {
    Actor,
    Ring,
    Chain,
    Occasional,
    Shutdown,
}

pub fn family() -> Family {
    let programs = [
        (Program::Actor, 1, 64),
        (Program::Actor, 48, 64),
        (Program::Ring, 300, 1),
        (Program::Chain, 48, 1),
        (Program::Chain, 4, 10),
        (Program::Occasional, 300, 1024),
        (Program::Shutdown, 1, 64),
    ];
    let cells = SCHEDULERS.into_iter().flat_map(|scheduler| {
        let work = Duration::ZERO;
        programs.map(|(program, tasks, capacity)| {
            cell(
                program,
                capacity,
                Plan {
                    tasks,
                    scheduler,
                    work,
                },
            )
        })
    });
    Family {
        name: "task-programs",
        title: "Programs on tokio",
        legend: "Nanoseconds per message (CPU time in brackets), on tokio's `current`-thread \
                 scheduler and on `two-workers`, by program, tasks, capacity and work per message. \
                 An `actor` answers that many clients, on a channel made for each request. One \
                 value at a time goes round a `ring`, and values stream down a `chain`; both count \
                 each hop as a message. `occasional` senders yield after each send. `shutdown` is \
                 `tokio::select!` over data and an idle channel. kanal is never the best peer, \
                 because it loses values when a task is cancelled.",
        targets: vec![TARGET],
        cells: cells.collect(),
    }
}

/// A gain that comes from fitting the library to the cells of [`family`] does not show here.
pub fn held_out(seed: u64) -> Family {
    let programs = [
        (Program::Actor, 1..=4, 2..=512),
        (Program::Actor, 8..=200, 2..=512),
        (Program::Ring, 20..=1000, 1..=16),
        (Program::Chain, 12..=100, 1..=4),
        (Program::Chain, 3..=8, 5..=200),
        (Program::Occasional, 50..=1000, 64..=4096),
        (Program::Shutdown, 1..=4, 8..=512),
    ];
    let rng = &mut Rng::with_seed(seed);
    // The schedulers take turns, so that every seed tries both.
    let schedulers = SCHEDULERS.into_iter().cycle().skip(rng.usize(..2));
    let cells =
        (programs.into_iter().zip(schedulers)).map(|((program, tasks, capacity), scheduler)| {
            let (tasks, work) = (draw::size(rng, tasks), draw::work(rng));
            cell(
                program,
                draw::size(rng, capacity),
                Plan {
                    tasks,
                    scheduler,
                    work,
                },
            )
        });
    Family {
        name: "held-out-tasks",
        title: "Programs on tokio, held out",
        legend: "As `task-programs`, with tasks, capacity and work drawn from the seed.",
        targets: vec![TARGET],
        cells: cells.collect(),
    }
}

fn cell(program: Program, capacity: usize, plan: Plan) -> Cell {
    let shape = Shape::pair(Some(capacity));
    macro_rules! every_library {
        ($workload:ident) => {
            contenders!($workload, (shape, plan), u64:
                Ours, Tokio, Crossfire, Flume, AsyncChannel, Kanal)
        };
    }
    let (name, contenders) = match program {
        Program::Actor => ("actor", every_library!(actor)),
        Program::Ring => ("ring", every_library!(ring)),
        Program::Chain => ("chain", every_library!(chain)),
        Program::Occasional => ("occasional", every_library!(occasional_senders)),
        Program::Shutdown => ("shutdown", every_library!(select_with_shutdown)),
    };
    let (tasks, work) = (plan.tasks, plan.work.as_nanos());
    Cell::new(format!("{name}/{tasks}/{capacity}/{work}ns"), contenders)
        .with_unranked("kanal")
        .with_every_peer()
        .under(plan.scheduler)
}
