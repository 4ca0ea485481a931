//! Starts the parties of a run together and times them.
//!
//! Parties are boxed, so only their loops are compiled once per library.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::{Sample, Tally};

pub type Party<'a> = Box<dyn FnOnce() -> Tally + Send + 'a>;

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

/// Runs each party on a thread of its own, and checks that their tallies balance.
///
/// The clock runs from when all threads are up until the last party returns.
pub fn run(parties: Vec<Party<'_>>) -> Span {
    let absent = AtomicUsize::new(parties.len());
    let start = OnceLock::new();
    let attend = |party: Party<'_>| {
        if absent.fetch_sub(1, Ordering::Relaxed) == 1 {
            start.get_or_init(|| (ProcessTime::now(), Instant::now()));
        }
        // Sleeping on a barrier would time the wake-ups, and tends to stack threads on one core.
        while start.get().is_none() {
            thread::yield_now();
        }
        (party(), Instant::now())
    };
    let (tallies, ends): (Vec<Tally>, Vec<Instant>) = thread::scope(|scope| {
        let threads: Vec<_> = (parties.into_iter())
            .map(|party| scope.spawn(|| attend(party)))
            .collect();
        (threads.into_iter())
            .map(|thread| thread.join().expect("a panic ends the process"))
            .unzip()
    });

    let (cpu_start, wall_start) = start.into_inner().expect("a run has a party");
    let cpu = cpu_start.elapsed();
    let wall = ends.into_iter().fold(wall_start, Instant::max) - wall_start;
    tallies.into_iter().sum::<Tally>().assert_balanced();
    Span { wall, cpu }
}
