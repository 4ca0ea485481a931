//! One pipeline, run through a registry and a group, and on bare handles, with threads or tasks.
//!
//! Both run the same compiled stages. Creating the channels and the threads is timed in both.

use std::thread;
use std::time::Duration;

use anychan::exec::{BoxError, Group, Op, Registry};
use anychan::{Receiver, bounded};

use super::pipelines::{Pipeline, stages};
use super::tasks::{self, Scheduler, Task};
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
    for scheduler in [Scheduler::CurrentThread, Scheduler::TwoWorkers] {
        cells.extend([1, 16, 1024].map(|capacity| task_cell(capacity, scheduler)));
    }
    Family {
        name: "exec",
        title: "Task groups",
        legend: "Nanoseconds per `u64` through a pipeline (CPU time in brackets), by stages, \
                 capacity and work. A `sealed` group also watches for deadlock. `tasks` is 4 async \
                 stages in a sealed group on tokio, by scheduler and capacity.",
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
    let links = (1..plan.stages).map(|_| bounded(capacity));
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

fn task_cell(capacity: usize, scheduler: Scheduler) -> Cell {
    let contenders = vec![
        Contender::new("group", Role::Ours, move |count| {
            let program = Box::pin(async move {
                tasks_in_group(capacity, count)
                    .await
                    .expect("the group failed")
            });
            tasks::run(scheduler, vec![program], Vec::new()).per_message(count)
        }),
        Contender::new("bare", Role::Baseline, move |count| {
            let stages = async_stages(capacity, count, |_| {});
            tasks::run(scheduler, stages, Vec::new()).per_message(count)
        }),
    ];
    Cell::new(format!("tasks/{scheduler}/{capacity}"), contenders)
}

async fn tasks_in_group(capacity: usize, count: u64) -> Result<Tally, BoxError> {
    let run = Group::new(&Registry::new())
        .sealed()
        .run_async(async move |scope| {
            let stages = async_stages(capacity, count, |link| scope.watch("link", link.clone()));
            let spawn = |stage: Task| tokio::spawn(scope.task("stage", async { Ok(stage.await) }));
            let mut tally = Tally::default();
            for task in Vec::from_iter(stages.into_iter().map(spawn)) {
                tally = [tally, task.await??].into_iter().sum();
            }
            Ok(tally)
        });
    Ok(run.await?)
}

/// A producer, two relays and a consumer.
fn async_stages(capacity: usize, count: u64, watch: impl Fn(&Receiver<u64>)) -> Vec<Task> {
    let (first, mut last) = bounded(capacity);
    let mut stages = vec![tasks::producer::<Ours<u64>>(first, 0..count)];
    for _ in 0..2 {
        let (output, next) = bounded(capacity);
        let input = std::mem::replace(&mut last, next);
        watch(&input);
        stages.push(Box::pin(async move {
            while let Ok(id) = input.recv_async().await {
                output.send_async(id).await.expect("refused a message");
            }
            Tally::default()
        }));
    }
    watch(&last);
    stages.push(tasks::consumer::<Ours<u64>>(last));
    stages
}
