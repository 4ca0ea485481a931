//! The barrier does what loom has to assume, and channels stay linearizable with it.

use std::hint::spin_loop;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use super::{BARRIERS, STREAK, await_barrier};
use crate::sync::barrier::{heavy, light};

/// Each side counts up, and after each step reads the other's count. Without the system call, the
/// light side's stores wait in its processor while it reads, and both sides read too little.
#[test]
fn no_two_steps_miss_each_other() {
    const STEPS: usize = 2_000_000;
    if !await_barrier() {
        return;
    }
    let (light_steps, heavy_steps) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let mut seen_by_heavy = Vec::new();
    let seen_by_light: Vec<_> = thread::scope(|scope| {
        scope.spawn(|| {
            while seen_by_heavy.last() != Some(&STEPS) {
                heavy_steps.store(seen_by_heavy.len() + 1, Relaxed);
                heavy();
                seen_by_heavy.push(light_steps.load(Relaxed));
            }
        });
        let step = |step| {
            light_steps.store(step, Relaxed);
            light();
            heavy_steps.load(Relaxed)
        };
        (1..=STEPS).map(step).collect()
    });
    for (heavy_step, seen) in (1..).zip(seen_by_heavy) {
        // What the light side read at the first of its steps that this heavy step missed.
        let reply = seen_by_light.get(seen);
        assert!(reply.is_none_or(|&reply| reply >= heavy_step));
    }
}

/// Lets two threads leave at nearly the same instant, which a sleeping barrier would not.
fn meet(arrivals: &AtomicUsize, meeting: usize) {
    arrivals.fetch_add(1, SeqCst);
    let mut spins = 0..1000;
    while arrivals.load(SeqCst) < 2 * (meeting + 1) {
        spins.next().map_or_else(thread::yield_now, |_| spin_loop());
    }
}

/// One thread sends and reads an idle flag; the other sets the flag and calls `try_recv`.
#[test]
fn a_biased_send_and_an_idle_flag_never_miss_each_other() {
    const ROUNDS: usize = if cfg!(miri) { 2 } else { 1000 };
    let has_barrier = await_barrier();
    let new_round = |_| (crate::unbounded(), AtomicBool::new(false));
    let rounds: Vec<_> = (0..ROUNDS).map(new_round).collect();
    for ((tx, _), _) in &rounds {
        (0..STREAK).for_each(|_| tx.send(0_u8).unwrap());
    }
    let arrivals = AtomicUsize::new(0);

    let receive = || {
        for ((_, rx), _) in &rounds {
            (0..STREAK).for_each(|_| _ = rx.recv().unwrap());
        }
        let barriers_before = BARRIERS.get();
        let saw_value = rounds.iter().enumerate().map(|(round, ((_, rx), idle))| {
            meet(&arrivals, round);
            idle.store(true, SeqCst);
            rx.try_recv().is_ok()
        });
        let saw_value: Vec<_> = saw_value.collect();
        // Ends the biases that `try_recv` had no need to.
        rounds.iter().for_each(|((_, rx), _)| _ = rx.len());
        (saw_value, BARRIERS.get() - barriers_before)
    };
    let (saw_flag, (saw_value, revoked)) = thread::scope(|scope| {
        let receiver = scope.spawn(receive);
        let saw_flag = rounds.iter().enumerate().map(|(round, ((tx, _), idle))| {
            meet(&arrivals, round);
            (0..round % 16).for_each(|_| spin_loop());
            tx.send(1).unwrap();
            idle.load(SeqCst)
        });
        (saw_flag.collect::<Vec<_>>(), receiver.join().unwrap())
    });

    let missed = (0..ROUNDS).filter(|&round| !saw_flag[round] && !saw_value[round]);
    assert_eq!(missed.count(), 0);
    // The sender had the bias at the start of every round.
    assert_eq!(revoked, if has_barrier { ROUNDS as u64 } else { 0 });
}
