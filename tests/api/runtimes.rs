//! Real traffic between threads and tasks, on several executors.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all as all_of};
use tokio::runtime::Builder;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Executor {
    TokioCurrentThread,
    TokioMultiThread,
    /// The `futures` crate's, on the calling thread.
    Minimal,
}

const EXECUTORS: [Executor; 3] = [
    Executor::TokioCurrentThread,
    Executor::TokioMultiThread,
    Executor::Minimal,
];

type Job = BoxFuture<'static, Vec<u32>>;

impl Executor {
    fn run(self, jobs: Vec<Job>) -> Vec<Vec<u32>> {
        let runtime = match self {
            Self::TokioCurrentThread => Builder::new_current_thread().build(),
            Self::TokioMultiThread => Builder::new_multi_thread().worker_threads(2).build(),
            Self::Minimal => {
                let mut pool = futures::executor::LocalPool::new();
                let spawn =
                    |job| futures::task::SpawnExt::spawn_with_handle(&pool.spawner(), job).unwrap();
                let tasks = all_of(jobs.into_iter().map(spawn));
                return pool.run_until(tasks);
            }
        };
        let runtime = runtime.unwrap();
        let tasks = all_of(jobs.into_iter().map(|job| runtime.spawn(job)));
        runtime
            .block_on(tasks)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    }
}

/// How many of one side's callers are threads, and how many are tasks.
#[derive(Clone, Copy, Debug)]
struct Callers {
    threads: u32,
    tasks: u32,
}

const THREADS: Callers = Callers {
    threads: 2,
    tasks: 0,
};
const TASKS: Callers = Callers {
    threads: 0,
    tasks: 2,
};
const BOTH: Callers = Callers {
    threads: 2,
    tasks: 2,
};

/// Checks that each value reaches exactly one receiver, in its sender's order.
fn exchange(
    executor: Executor,
    (tx, rx): (Tx<u32>, Rx<u32>),
    senders: Callers,
    receivers: Callers,
    each: u32,
) {
    // Threads and tasks share the very same handles. The last sender to finish closes.
    let (tx, rx) = (
        Arc::new(scopeguard::guard(tx, |tx| assert!(tx.close()))),
        Arc::new(rx),
    );
    let (mut threads, mut jobs) = (Vec::new(), Vec::<Job>::new());
    for sender in 0..senders.threads + senders.tasks {
        let (tx, values) = (tx.clone(), sender * each..(sender + 1) * each);
        if sender < senders.threads {
            threads.push(spawn(move || {
                tx.send_all(values);
                Vec::new()
            }));
        } else {
            jobs.push(Box::pin(async move {
                for value in values {
                    tx.sending(&mut Some(value)).await.unwrap();
                }
                Vec::new()
            }));
        }
    }
    drop(tx);
    for receiver in 0..receivers.threads + receivers.tasks {
        let rx = rx.clone();
        if receiver < receivers.threads {
            threads.push(spawn(move || rx.drain()));
        } else {
            jobs.push(Box::pin(async move {
                let mut received = Vec::new();
                while let Ok(value) = rx.receiving().await {
                    received.push(value);
                }
                received
            }));
        }
    }

    let mut logs = spawn(move || executor.run(jobs)).join();
    logs.extend(join_all(threads));
    for log in &mut logs {
        log.sort_by_key(|value| value / each);
        assert!(
            log.is_sorted(),
            "one sender's values were reordered: {log:?}"
        );
    }
    let mut all = logs.concat();
    all.sort();
    assert_eq!(
        all,
        Vec::from_iter(0..(senders.threads + senders.tasks) * each)
    );
}

fn plain() -> Interface {
    Interface {
        kind: Kind::Typed,
        call: Call::Plain,
        is_async: false,
    }
}

#[test]
fn threads_and_tasks_meet_in_every_pairing() {
    let sides = [THREADS, TASKS, BOTH];
    for (((executor, capacity), senders), receivers) in
        cases(EXECUTORS).with(CAPACITIES).with(sides).with(sides)
    {
        exchange(executor, plain().channel(capacity), senders, receivers, 50);
    }
}

#[test]
fn every_interface_carries_mixed_traffic() {
    for (interface, capacity) in interfaces_where(|i| !i.is_async).with(CAPACITIES) {
        exchange(
            Executor::TokioMultiThread,
            interface.channel(capacity),
            BOTH,
            BOTH,
            25,
        );
    }
}

#[test]
fn every_call_meets_every_other() {
    let calls = || interfaces_where(|i| i.kind == Kind::Typed && !i.is_async);
    for ((sending, receiving), capacity) in calls().with(calls()).with([0, 1]) {
        let holder = holder_of::<u32>(Some(capacity));
        let ends = (sending.ends_of(&holder).0, receiving.ends_of(&holder).1);
        exchange(Executor::Minimal, ends, BOTH, BOTH, 15);
    }
}

#[test]
fn a_hundred_tasks_feed_a_hundred_tasks() {
    let crowd = Callers {
        threads: 0,
        tasks: 100,
    };
    for (executor, capacity) in cases(EXECUTORS).with(CAPACITIES) {
        exchange(executor, plain().channel(capacity), crowd, crowd, 10);
    }
}

/// Long enough for a side to stay with one thread, and for another thread to take it over.
#[test]
fn long_streams_between_threads_lose_nothing() {
    for (capacity, threads) in cases([Some(128), Some(1024), None]).with([1, 3]) {
        let callers = Callers { threads, tasks: 0 };
        exchange(
            Executor::Minimal,
            plain().channel(capacity),
            callers,
            callers,
            20_000,
        );
    }
}
