//! One pipeline, run through a registry and a group, and on bare handles and threads.
//!
//! Both run the same compiled stages. Creating the channels and the threads is timed in both.

use std::thread;
use std::time::Duration;

use anychan::exec::{BoxError, Group, Op, Registry};

use super::pipelines::{Pipeline, stages};
use crate::channels::typed::Ours;
use crate::harness::{Cell, Contender, Family, Role, Sample, Tally, Target, threads};

pub fn family() -> Family {
    let mut cells = Vec::new();
    for sealed in [false, true] {
        let setups = [(2, 0, 0), (2, 1024, 0), (4, 128, 0), (4, 128, 1000)];
        cells.extend(setups.map(|(stages, capacity, nanoseconds)| {
            let work = Duration::from_nanos(nanoseconds);
            cell(Pipeline { stages, work }, capacity, sealed)
        }));
    }
    Family {
        name: "exec",
        legend: "Nanoseconds per `u64` through a pipeline (CPU time in brackets), by stages, \
                 capacity and work. A `sealed` group also watches for deadlock.",
        targets: vec![Target::within_percent_of("bare", 10.0)],
        cells,
    }
}

fn cell(plan: Pipeline, capacity: usize, sealed: bool) -> Cell {
    let contenders = vec![
        Contender::new("group", Role::Ours, move |count| {
            timed(count, || {
                in_group(plan, capacity, sealed, count).expect("the group failed")
            })
        }),
        Contender::new("bare", Role::Baseline, move |count| {
            timed(count, || bare(plan, capacity, count))
        }),
    ];
    let name = format!("{}/{capacity}/{}ns", plan.stages, plan.work.as_nanos());
    Cell::new(name, contenders).under(if sealed { "sealed" } else { "open" })
}

fn timed(count: u64, program: impl FnOnce() -> Tally + Send) -> Sample {
    threads::run(vec![Box::new(program)]).per_message(count)
}

fn bare(plan: Pipeline, capacity: usize, count: u64) -> Tally {
    let links = (1..plan.stages).map(|_| anychan::bounded(capacity));
    let stages = stages::<Ours<u64>>(links.collect(), plan.work, count);
    let threads: Vec<_> = stages.into_iter().map(thread::spawn).collect();
    (threads.into_iter())
        .map(|thread| thread.join().expect("a panic ends the process"))
        .sum()
}

fn in_group(plan: Pipeline, capacity: usize, sealed: bool, count: u64) -> Result<Tally, BoxError> {
    let registry = &Registry::new();
    let names: Vec<_> = (1..plan.stages).map(|n| format!("link{n}")).collect();
    let mut links = Vec::new();
    for name in &names {
        registry.create(name, "u64", capacity)?;
        links.push((registry.sender(name)?, registry.receiver(name)?));
    }
    let stages = stages::<Ours<u64>>(links, plan.work, count);

    let group = Group::new(registry);
    let group = if sealed { group.sealed() } else { group };
    Ok(group.run(|scope| {
        let mut tasks = Vec::new();
        for (place, stage) in stages.into_iter().enumerate() {
            let output = names.get(place);
            tasks.push(scope.go(Op::new("stage"), move || {
                let tally = stage();
                // The registry keeps the channel open after the stage has dropped its sender.
                if let Some(name) = output {
                    registry.get(name)?.close();
                }
                Ok(tally)
            }));
        }
        tasks.into_iter().map(|task| Ok(task.join()?)).sum()
    })?)
}
