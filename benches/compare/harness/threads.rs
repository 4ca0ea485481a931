//! Starts the threads of a run together and times them.
//!
//! Jobs are boxed, so only their loops are compiled once per library.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::{Sample, Tally};

/// What one thread does in a run.
pub type Job<'a> = Box<dyn FnOnce() -> Tally + Send + 'a>;

#[derive(Clone, Copy)]
pub struct Span {
    pub wall: Duration,
    /// Of the whole process.
    pub cpu: Duration,
}

impl Span {
    pub fn per_message(self, count: u64) -> Sample {
        let each = |time: Duration| time.as_nanos() as f64 / count as f64;
        Sample {
            figure: each(self.wall),
            cpu: Some(each(self.cpu)),
            wall: self.wall,
        }
    }

    pub fn busy_cores(self) -> f64 {
        self.cpu.div_duration_f64(self.wall)
    }

    /// A part of this span, during which as many cores are taken to have been busy.
    pub fn part(self, wall: Duration) -> Self {
        let cpu = wall.mul_f64(self.busy_cores());
        Self { wall, cpu }
    }
}

/// Runs each job on a thread of its own, and checks that their tallies balance.
///
/// The clock runs from when all threads are up until the last job returns.
pub fn run(jobs: Vec<Job<'_>>) -> Span {
    let absent = AtomicUsize::new(jobs.len());
    let start = OnceLock::new();
    let attend = |job: Job<'_>| {
        if absent.fetch_sub(1, Ordering::Relaxed) == 1 {
            start.get_or_init(|| (ProcessTime::now(), Instant::now()));
        }
        // Sleeping on a barrier would time the wake-ups, and tends to stack threads on one core.
        while start.get().is_none() {
            thread::yield_now();
        }
        (job(), Instant::now())
    };
    let (tallies, ends): (Vec<Tally>, Vec<Instant>) = thread::scope(|scope| {
        let threads: Vec<_> = (jobs.into_iter())
            .map(|job| scope.spawn(|| attend(job)))
            .collect();
        (threads.into_iter())
            .map(|thread| thread.join().expect("a panic ends the process"))
            .unzip()
    });

    let (cpu_start, wall_start) = start.into_inner().expect("a run has a job");
    let cpu = cpu_start.elapsed();
    let wall = ends.into_iter().fold(wall_start, Instant::max) - wall_start;
    tallies.into_iter().sum::<Tally>().assert_balanced();
    Span { wall, cpu }
}
