//! Calls behave as if one mutex guarded the channel, also beside the user's own atomics.

use std::hint::spin_loop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anychan::{Select, Selected, bounded, select, unbounded};

use crate::support::*;

/// Waits for the other thread, closely enough that what follows overlaps with its next step.
fn reach(counter: &AtomicU32, round: u32) {
    for spins in 0_u32.. {
        match counter.load(SeqCst) >= round {
            true => return,
            false if spins < 2000 => spin_loop(),
            false => thread::sleep(Duration::from_micros(1)),
        }
    }
}

#[derive(Default)]
struct Executor {
    idle: AtomicBool,
    saw_idle: AtomicBool,
    started: AtomicU32,
    finished: AtomicU32,
}

#[test]
fn a_sender_sees_the_idle_flag_or_the_worker_sees_the_value() {
    const ROUNDS: u32 = 500;
    type Look = fn(&Rx<u32>) -> Option<usize>;
    // Each says how many values are left to take if it saw the value.
    let looks: [Look; 2] = [
        |rx| rx.try_recv().ok().map(|_| 0),
        |rx| (!rx.is_empty()).then_some(1),
    ];
    let interfaces = interfaces_where(|i| {
        i.kind == Kind::Typed && !i.is_async && matches!(i.call, Call::Plain | Call::Macro)
    });
    for (interface, look) in interfaces.with(looks) {
        let (tx, rx) = interface.channel::<u32>(None);
        let shared = Arc::new(Executor::default());
        let executor = shared.clone();
        let sender = spawn(move || {
            // A long run on one thread is what earns the cheapest form of the send lock.
            tx.send_all(0..5000);
            for round in 1..=ROUNDS {
                reach(&executor.started, round);
                tx.send_all([round]);
                executor.saw_idle.store(executor.idle.load(SeqCst), SeqCst);
                executor.finished.store(round, SeqCst);
            }
        });
        rx.take(5000);
        for round in 1..=ROUNDS {
            shared.idle.store(false, SeqCst);
            shared.started.store(round, SeqCst);
            (0..round % 64).for_each(|_| spin_loop());
            shared.idle.store(true, SeqCst);
            let seen = look(&rx);
            reach(&shared.finished, round);
            assert!(
                seen.is_some() || shared.saw_idle.load(SeqCst),
                "both missed in round {round}"
            );
            rx.take(seen.unwrap_or(1));
        }
        sender.join();
    }
}

#[test]
fn force_send_never_shows_a_gap_between_evicting_and_inserting() {
    let (tx, rx) = bounded(1);
    tx.send(0).unwrap();
    let sender = spawn(move || (1..10_000).all(|n| tx.force_send(n) == Ok(Some(n - 1))));
    for _ in 0..10_000 {
        assert_eq!(rx.len(), 1);
    }
    assert!(sender.join());
}

#[test]
fn each_forced_value_is_received_or_evicted() {
    let (tx, rx) = bounded(2);
    let sender =
        spawn(move || Vec::from_iter((0..10_000).filter_map(|n| tx.force_send(n).unwrap())));
    let mut seen = Vec::from_iter(rx);
    assert!(seen.is_sorted());
    seen.extend(sender.join());
    seen.sort();
    assert_eq!(seen, Vec::from_iter(0..10_000));
}

#[test]
fn an_observer_never_sees_an_impossible_fill() {
    let (tx, rx) = bounded(3);
    let observer = rx.clone();
    let sender = spawn(move || (0..3000).for_each(|n| tx.send(n).unwrap()));
    let receiver = spawn(move || rx.iter().count());
    for _ in 0..3000 {
        let stats = observer.stats();
        assert!(stats.received <= stats.sent, "{stats:?}");
        assert!(observer.len() <= 3);
    }
    sender.join();
    assert_eq!(receiver.join(), 3000);
}

/// A rival adds a value to one channel before it takes one from the other, so one of the two is
/// ready at every instant, except while the selecting thread itself holds the value.
#[test]
fn default_needs_an_instant_with_no_arm_ready() {
    for idle_arms in cases([None, Some(0), Some(20)]) {
        let channels = [unbounded::<()>(), unbounded()];
        let (_keep_open, idle) = unbounded::<()>();
        let mut list = Select::<()>::new();
        for rx in channels
            .iter()
            .map(|(_, rx)| rx)
            .chain(vec![&idle; idle_arms.unwrap_or(0)])
        {
            list.recv(rx).unwrap();
        }
        channels[0].0.send(()).unwrap();

        let (ends, done) = (channels.clone(), Arc::new(AtomicBool::new(false)));
        let stop = done.clone();
        let rival = spawn(move || {
            for (to, from) in [(1, 0), (0, 1)]
                .into_iter()
                .cycle()
                .take_while(|_| !stop.load(SeqCst))
            {
                ends[to].0.send(()).unwrap();
                while ends[from]
                    .1
                    .try_recv()
                    .or_else(|_| ends[to].1.try_recv())
                    .is_err()
                {}
            }
        });
        let always_ready = (0..30_000).all(|_| {
            let taken = match idle_arms {
                None => select! {
                    recv(channels[0].1) -> _ => Some(0),
                    recv(channels[1].1) -> _ => Some(1),
                    default => None,
                },
                Some(_) => match list.try_select() {
                    Ok(Selected::Received(arm, ())) => Some(arm),
                    _ => None,
                },
            };
            taken.is_some_and(|arm| channels[arm].0.send(()).is_ok())
        });
        done.store(true, SeqCst);
        rival.join();
        assert!(always_ready);
    }
}
