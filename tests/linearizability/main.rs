//! Random concurrent calls on two channels must look as if one mutex guarded both.
//!
//! `cargo test` records histories from real threads. This records them from shuttle's schedules:
//!
//! ```sh
//! RUSTFLAGS="--cfg anychan_shuttle" cargo test --test linearizability --target-dir target/shuttle
//! ```
//!
//! `ANYCHAN_HISTORIES` sets how many each test checks.

mod calls;
mod checker;
mod model;
mod record;
mod rejections;

#[cfg(anychan_shuttle)]
use shuttle::thread;
#[cfg(not(anychan_shuttle))]
use std::thread;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use model::{Extra, Setup};

fn requested_histories() -> Option<usize> {
    let count = std::env::var("ANYCHAN_HISTORIES").ok()?;
    Some(count.parse().expect("ANYCHAN_HISTORIES is a number"))
}

static DECIDED: AtomicUsize = AtomicUsize::new(0);
static UNDECIDED: AtomicUsize = AtomicUsize::new(0);

/// A rare history is too tangled to judge. Many would mean that the check has stopped checking.
fn note_undecided() {
    let (undecided, decided) = (UNDECIDED.fetch_add(1, Relaxed) + 1, DECIDED.load(Relaxed));
    println!("{undecided} histories left undecided beside {decided} decided");
    assert!(undecided <= 3 + decided / 100, "too many are undecided");
}

fn check_one(setup: Setup, seed: u64) {
    let history = record::run(setup, seed);
    let Some(is_linearizable) = checker::is_linearizable(setup, &history) else {
        return note_undecided();
    };
    DECIDED.fetch_add(1, Relaxed);
    assert!(
        is_linearizable,
        "no order explains this history of seed {seed}, {setup:?}:\n{}",
        checker::describe(&history)
    );
}

/// By default as many as fit into a second, because a busy machine runs them far more slowly.
#[cfg(not(anychan_shuttle))]
fn check_many(setup: Setup) {
    let (start, requested) = (std::time::Instant::now(), requested_histories());
    let has_time = |seed| seed < 10 || start.elapsed().as_secs() < 1;
    let is_wanted = |&seed: &usize| requested.map_or_else(|| has_time(seed), |count| seed < count);
    for seed in (0..).take_while(is_wanted) {
        check_one(setup, seed as u64);
    }
}

/// Half the schedules are uniformly random. The others let threads run long between a few switches.
#[cfg(anychan_shuttle)]
fn check_many(setup: Setup) {
    use shuttle::rand::{Rng, thread_rng};
    use shuttle::scheduler::{PctScheduler, RandomScheduler};

    let mut config = shuttle::Config::new();
    // They say that every ordering is taken as `SeqCst`, and that statics are dropped.
    config.silence_warnings = true;
    config.stack_size = 1 << 18;
    let execution = move || check_one(setup, thread_rng().r#gen());
    let half = requested_histories().unwrap_or(2000).div_ceil(2);
    shuttle::Runner::new(RandomScheduler::new(half), config.clone()).run(execution);
    shuttle::Runner::new(PctScheduler::new(5, half), config).run(execution);
}

fn check(capacities: [Option<usize>; 2], extra: Extra) {
    check_many(Setup { capacities, extra });
}

#[test]
fn unbuffered() {
    check([Some(0), Some(0)], Extra::Nothing);
}

#[test]
fn capacity_one() {
    check([Some(1), Some(1)], Extra::Nothing);
}

#[test]
fn capacity_two() {
    check([Some(2), Some(2)], Extra::Nothing);
}

#[test]
fn unbounded() {
    check([None, None], Extra::Nothing);
}

#[test]
fn unbuffered_beside_buffered() {
    check([Some(0), Some(1)], Extra::Nothing);
}

#[test]
fn permits_for_one_slot() {
    check([Some(1), Some(1)], Extra::Permits);
}

#[test]
fn permits_for_several_slots() {
    check([Some(3), None], Extra::Permits);
}

#[test]
fn weights_over_the_limit() {
    check([Some(2), Some(2)], Extra::Weights);
}

#[test]
fn weights_within_the_limit() {
    check([Some(4), Some(3)], Extra::Weights);
}
