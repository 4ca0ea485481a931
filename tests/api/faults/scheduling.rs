//! Callers that take more than their share of a core or a select.

// A thread's CPU time, unlike the wall clock, is not inflated by load from elsewhere.
use cpu_time::ThreadTime;

use crate::support::*;

/// A thread that waits on a quiet channel keeps its core busy.
mod busy_wait {
    use super::*;
    use crate::probe::{next_sleep, watch};

    #[test]
    fn a_waiting_thread_goes_to_sleep_and_stays_asleep() {
        let watched = Vec::from_iter(interfaces_where(|i| !i.is_async).with([0, 1]).map(
            |(interface, capacity)| {
                let (tx, rx) = interface.channel::<u32>(capacity);
                let (probe, receiver) = watch(move || rx.recv());
                (next_sleep(&probe), probe, tx, receiver)
            },
        ));
        std::thread::sleep(BRIEF * 50);
        for (sleep, probe, tx, receiver) in watched {
            assert_eq!(probe.blocked(), Some(sleep));
            assert_eq!((tx.send(1), receiver.join()), (Ok(()), Ok(1)));
        }
    }

    #[test]
    fn timed_waits_use_next_to_no_cpu() {
        join_all(
            interfaces_where(|i| !i.is_async)
                .with([0, 1])
                .map(|(interface, capacity)| {
                    spawn(move || {
                        let wait = BRIEF * 150;
                        let (tx, rx) = interface.full_channel(capacity);
                        let start = ThreadTime::now();
                        assert_eq!(tx.send_timeout(9, wait), Err((Timeout, 9)));
                        rx.take(capacity);
                        assert_eq!(rx.recv_timeout(wait), Err(Timeout));
                        let used = start.elapsed();
                        assert!(used < wait / 4, "{interface:?} used {used:?}");
                    })
                }),
        );
    }
}

/// A caller spins for a partner that cannot run until the spinning stops.
mod one_core {
    #[test]
    #[cfg_attr(
        not(target_os = "linux"),
        ignore = "sets thread affinity through a Linux call"
    )]
    fn a_hand_over_costs_far_less_than_a_time_slice() {
        #[cfg(target_os = "linux")]
        {
            use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

            use super::*;

            for (interface, capacity) in typed_interfaces().with([0, 1]) {
                let pinned = spawn(move || {
                    let mut core = CpuSet::new();
                    core.set(sched_getcpu());
                    sched_setaffinity(None, &core).unwrap();
                    let (tx, rx) = interface.channel::<u32>(capacity);
                    // The sender inherits the core.
                    let sender = spawn(move || tx.send_all(0..100));
                    let start = ThreadTime::now();
                    assert_eq!(rx.drain(), Vec::from_iter(0..100));
                    sender.join();
                    start.elapsed() / 100
                });
                let each = pinned.join();
                assert!(each < BRIEF * 3 / 4, "{each:?} of CPU time for each value");
            }
        }
    }
}

/// Some ready arms are chosen more often than others, such as the one after a run of idle arms.
mod biased_select {
    use anychan::{Receiver, Select, Selected, Sender, bounded, select, select_async};

    use super::*;

    const ROUNDS: usize = 1800;

    /// Three arms are always ready: 0, 1, and 2 after a gap of idle arms. A fair select picks each
    /// 600 times, give or take 20, so the margin is seven standard deviations. One that scans
    /// from a random start picks the arm after the gap at least 1,200 times.
    fn assert_uniform(
        capacities: [usize; 3],
        mut choose: impl FnMut(&[Receiver<u32>; 3]) -> usize,
    ) {
        let channels = capacities.map(bounded::<u32>);
        let receivers = channels.each_ref().map(|(_, rx)| rx.clone());
        fn offer(tx: &Sender<u32>) -> Task<'_, ()> {
            let mut send = Task::new(async { tx.send_async(0).await.unwrap() });
            let _ = send.poll();
            send
        }
        let mut offers = channels.each_ref().map(|(tx, _)| offer(tx));
        let (mut counts, mut repeats, mut last) = ([0; 3], 0, 0);
        for _ in 0..ROUNDS {
            let arm = choose(&receivers);
            offers[arm] = offer(&channels[arm].0);
            counts[arm] += 1;
            repeats += usize::from(std::mem::replace(&mut last, arm) == arm);
        }
        assert!(
            counts.iter().all(|count| (460..=740).contains(count)),
            "{counts:?}"
        );
        assert!(
            (460..=740).contains(&repeats),
            "an arm followed itself {repeats} times"
        );
    }

    const MIXES: [[usize; 3]; 4] = [[1, 1, 1], [0, 0, 0], [0, 1, 1], [1, 1, 0]];

    #[test]
    fn the_macros_are_uniform() {
        let (_keep_open, idle) = bounded::<u32>(1);
        macro_rules! choose {
            ($select:ident, $ready:ident) => {
                $select! {
                    recv($ready[0]) -> _ => 0,
                    recv($ready[1]) -> _ => 1,
                    recv(idle) -> _ => unreachable!(),
                    recv(idle) -> _ => unreachable!(),
                    recv(idle) -> _ => unreachable!(),
                    recv($ready[2]) -> _ => 2,
                }
            };
        }
        for capacities in cases(MIXES) {
            assert_uniform(capacities, |ready| choose!(select, ready));
            assert_uniform(capacities, |ready| {
                block_on(async { choose!(select_async, ready) })
            });
        }
    }

    #[test]
    fn a_list_is_uniform() {
        let (_keep_open, idle) = bounded::<u32>(1);
        for (capacities, gap) in cases(MIXES).with([3, 30]) {
            let mut select = Select::<u32>::new();
            assert_uniform(capacities, |ready| {
                if select.is_empty() {
                    for rx in ready[..2].iter().chain(vec![&idle; gap]).chain(&ready[2..]) {
                        select.recv(rx).unwrap();
                    }
                }
                let Ok(Selected::Received(arm, _)) = select.select() else {
                    unreachable!()
                };
                arm.min(2)
            });
        }
    }

    #[test]
    fn sends_receives_and_closed_arms_have_equal_chances() {
        let ((tx, _rx), (_, closed)) = (anychan::unbounded(), bounded::<u32>(0));
        assert_uniform([1, ROUNDS, ROUNDS], |ready| {
            select! {
                recv(ready[0]) -> _ => 0,
                send(tx, &mut Some(0)) -> _ => 1,
                recv(closed) -> _ => 2,
            }
        });
    }
}
