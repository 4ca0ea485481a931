//! What the machine, the runtime and the allocator cost when there is no channel.

use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};
use std::thread;

use super::tasks::{self, Scheduler, Task};
use crate::harness::threads::{self, Job};
use crate::harness::{Contender, Role, Sample, Tally, cores};
use crate::payload::Payload;

pub const TASK_SWITCHES: &str = "task switches";
pub const ALLOCATOR: &str = "allocator";

/// A count of turns, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Turn(AtomicU64);

impl Turn {
    fn is(&self, turn: u64) -> bool {
        self.0.load(Ordering::Acquire) == turn
    }

    fn set(&self, turn: u64) {
        self.0.store(turn, Ordering::Release);
    }

    fn spin_until(&self, turn: u64) {
        /// Only reached when the other thread has lost its core, or has much to do.
        const LOADS_PER_YIELD: u32 = 4096;

        while !(0..LOADS_PER_YIELD).any(|_| self.is(turn)) {
            thread::yield_now();
        }
    }
}

/// Two threads bouncing one cache line there and back, if there are two cores to do it.
pub fn cache_line() -> Option<Contender> {
    const TRIPS: u64 = 2000;

    let bounce = |_| {
        let line = &Turn::default();
        let job = |parity| -> Job {
            Box::new(move || {
                for turn in (0..TRIPS).map(|trip| 2 * trip + parity) {
                    line.spin_until(turn);
                    line.set(turn + 1);
                }
                Tally::default()
            })
        };
        let sample = threads::run(vec![job(0), job(1)]).per_message(TRIPS);
        Sample::new(sample.figure, sample.wall)
    };
    (cores() > 1).then(|| Contender::new("cache line", Role::Floor, bounce))
}

/// Two tasks that wake each other in turn: the pair of switches that a hand-off needs.
pub fn task_switches(scheduler: Scheduler) -> Contender {
    const TRIPS: u64 = 40_000;

    Contender::new(TASK_SWITCHES, Role::Floor, move |_| {
        let shared = Arc::new((Turn::default(), [const { OnceLock::<Waker>::new() }; 2]));
        let task = |parity: usize| -> Task {
            let shared = shared.clone();
            Box::pin(async move {
                let (line, wakers) = &*shared;
                // A tokio task keeps one waker for life, so no turn pays for registering it.
                let own = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
                wakers[parity].get_or_init(|| own);
                let other = loop {
                    match wakers[1 - parity].get() {
                        Some(waker) => break waker,
                        None => tokio::task::yield_now().await,
                    }
                };
                for turn in (0..TRIPS).map(|trip| 2 * trip + parity as u64) {
                    poll_fn(|_| {
                        if line.is(turn) {
                            Poll::Ready(())
                        } else {
                            Poll::Pending
                        }
                    })
                    .await;
                    line.set(turn + 1);
                    other.wake_by_ref();
                }
                Tally::default()
            })
        };
        tasks::run(scheduler, vec![task(0), task(1)], Vec::new()).per_message(TRIPS)
    })
}

/// Strings made on one thread and freed on another, with next to nothing spent on moving them.
///
/// Some allocators are faster when the two threads take turns, and others when they overlap, so
/// this tries both and reports the better.
pub fn allocator() -> Contender {
    Contender::new(ALLOCATOR, Role::Floor, |_| {
        let [in_turn, overlapping] = [1, 4].map(pass_strings);
        Sample::new(
            in_turn.figure.min(overlapping.figure),
            in_turn.wall + overlapping.wall,
        )
    })
}

/// Passes whole batches through a ring of this many slots.
fn pass_strings(slots: usize) -> Sample {
    const UNDER_WAY: usize = 1024;
    const LAPS: u64 = 100;

    let size = UNDER_WAY / slots;
    let slot = |_| {
        (
            Turn::default(),
            Mutex::new(Vec::<String>::with_capacity(size)),
        )
    };
    let ring: Vec<_> = (0..slots).map(slot).collect();
    let take_turns = |parity, visit: &mut dyn FnMut(&mut Vec<String>)| {
        for turn in (0..LAPS).map(|lap| 2 * lap + parity) {
            for (line, batch) in &ring {
                line.spin_until(turn);
                visit(&mut batch.lock().expect("a panic ends the process"));
                line.set(turn + 1);
            }
        }
    };
    let producer = Box::new(|| {
        let mut sent = 0;
        take_turns(0, &mut |batch| {
            batch.extend((sent..sent + size as u64).map(<String as Payload>::new));
            sent += size as u64;
        });
        Tally::sent(0..sent)
    });
    let consumer = Box::new(|| {
        let mut tally = Tally::default();
        take_turns(1, &mut |batch| {
            batch.drain(..).for_each(|value| tally.receive(value.id()));
        });
        tally
    });
    threads::run(vec![producer, consumer]).per_message(LAPS * UNDER_WAY as u64)
}
