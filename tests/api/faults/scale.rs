//! Costs that grow faster than the number of arms, waiters or threads.

use crate::support::*;

/// Each step looks at every arm or waiter.
///
/// Nothing counts those looks. So the sizes are such that linear work takes about a second in a
/// debug build, and quadratic work so many minutes that `Worker::join` gives up on it.
mod quadratic_cost {
    use anychan::{Select, SelectError, Selected, bounded, unbounded};

    use super::*;

    const ARMS: usize = 200_000;

    fn in_linear_time(work: impl FnOnce() + Send + 'static) {
        spawn(work).join();
    }

    #[test]
    fn a_select_of_ready_sends_is_drained_in_linear_time() {
        const SENDS: usize = ARMS / 2;
        in_linear_time(|| {
            for is_async in cases([false, true]) {
                let (tx, rx) = unbounded();
                let mut select = Select::<usize>::new();
                (0..SENDS).for_each(|n| _ = select.send(&tx, n).unwrap());
                // In order, so that a search for an arm with a value passes all the spent ones.
                for arm in 0..SENDS / 2 {
                    assert_eq!(select.take(arm), Some(arm));
                }
                for _ in SENDS / 2..SENDS {
                    let selected = match is_async {
                        true => block_on(select.select_async()),
                        false => select.select(),
                    };
                    assert_eq!(selected, Ok(Selected::Sent(rx.try_recv().unwrap())));
                }
                assert_eq!(select.select(), Err(SelectError::NoArms));
            }
        });
    }

    #[test]
    fn a_select_of_waiting_sends_is_drained_in_linear_time() {
        in_linear_time(|| {
            let mut select = Select::<usize>::new();
            let receivers = Vec::from_iter((0..ARMS / 2).map(|arm| {
                let (tx, rx) = bounded(1);
                tx.send(arm).unwrap();
                select.send(&tx, arm).unwrap();
                rx
            }));
            for (arm, rx) in receivers.iter().enumerate() {
                let waiting = Task::waiting(select.select_async());
                assert_eq!(rx.try_recv(), Ok(arm));
                assert_eq!(waiting.finish(), Ok(Selected::Sent(arm)));
            }
            assert_eq!(select.select(), Err(SelectError::NoArms));
        });
    }

    #[test]
    fn arms_are_removed_in_linear_time() {
        in_linear_time(|| {
            for has_been_used in cases([false, true]) {
                let mut select = Select::<usize>::new();
                let _idle = pad(&mut select, ARMS);
                if has_been_used {
                    assert_eq!(select.try_select(), Err(SelectError::NotReady));
                }
                // The stride is a prime, so it visits every arm, and in no helpful order.
                (0..ARMS).for_each(|n| _ = select.remove((n as u64 * 7919 % ARMS as u64) as usize));
                assert!(select.is_empty());
            }
        });
    }

    #[test]
    #[cfg(feature = "exec")]
    fn a_kept_select_in_a_group_pays_nothing_for_its_idle_arms() {
        use anychan::exec::{Group, Registry};

        const CALLS: usize = 6000;
        in_linear_time(|| {
            let (tx, rx) = bounded(1);
            let mut select = Select::<usize>::new();
            let (arm, _idle) = (select.recv(&rx).unwrap(), pad(&mut select, ARMS));
            let outcome = Group::new(&Registry::new()).run(|scope| {
                scope.go("feed", || {
                    for n in 0..CALLS {
                        // The cost was in going to sleep.
                        wait_until("the select waits", || {
                            let stats = tx.stats();
                            (stats.received, stats.waiting_receivers) == (n as u64, 1)
                        });
                        tx.send(n)?;
                    }
                    Ok(())
                });
                for n in 0..CALLS {
                    assert_eq!(select.select(), Ok(Selected::Received(arm, n)));
                }
                Ok(())
            });
            outcome.unwrap();
        });
    }

    #[test]
    fn the_woken_receivers_of_a_closed_channel_are_dropped_in_linear_time() {
        const WAITERS: usize = 80_000;
        in_linear_time(|| {
            let calls = [Call::Plain, Call::Batch, Call::Macro];
            let interfaces = interfaces_where(|i| {
                i.is_async && i.kind == Kind::Typed && calls.contains(&i.call)
            });
            for interface in interfaces {
                let (tx, rx) = interface.channel::<u32>(0);
                let receives = Vec::from_iter((0..WAITERS).map(|_| Task::waiting(rx.receiving())));
                // Each receiver that leaves must not search through these offers.
                let mut slots = vec![Some(0); WAITERS];
                let _offers =
                    Vec::from_iter(slots.iter_mut().map(|slot| Task::waiting(tx.sending(slot))));
                tx.close();
                assert!(receives.iter().all(Task::is_woken));
                drop(receives);
                assert_eq!(rx.waiting().1, 0);
            }
        });
    }
}

/// Far more threads than cores get in each other's way.
mod many_threads {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn many_single_sends_all_pass_a_huge_batch() {
        // The stacks of 2000 threads do not fit in a 32-bit address space.
        const THREADS: u32 = if usize::BITS == 32 { 500 } else { 2000 };
        // 128 MiB.
        const BATCH: u32 = 1 << 20;
        let (tx, rx) = anychan::unbounded::<[u32; 32]>();
        let senders = {
            let start = Arc::new(Barrier::new(THREADS as usize + 1));
            let mut batch = Vec::from_iter((0..BATCH).map(|n| [n; 32]));
            let senders = spawn_each(THREADS, |n| {
                let (tx, start) = (tx.clone(), start.clone());
                move || (start.wait(), tx.send([BATCH + n; 32]).unwrap())
            });
            let batch = spawn(move || (start.wait(), tx.send_many(&mut batch).unwrap()));
            senders.into_iter().chain([batch])
        };
        join_all(senders);
        let (batch, mut singles): (Vec<_>, Vec<_>) =
            rx.iter().map(|value| value[0]).partition(|&n| n < BATCH);
        singles.sort();
        assert!(batch.into_iter().eq(0..BATCH));
        assert!(singles.into_iter().eq(BATCH..BATCH + THREADS));
    }

    #[test]
    fn five_hundred_senders_reach_five_hundred_receivers() {
        const THREADS: u32 = 500;
        const EACH: u32 = 2000;
        let (tx, rx) = anychan::bounded(1024);
        let receivers = spawn_each(THREADS, |_| {
            let rx = rx.clone();
            move || Vec::from_iter(rx)
        });
        join_all(spawn_each(THREADS, |n| {
            let tx = tx.clone();
            move || (n * EACH..(n + 1) * EACH).for_each(|value| tx.send(value).unwrap())
        }));
        drop(tx);
        let mut is_seen = vec![false; (THREADS * EACH) as usize];
        for value in join_all(receivers).concat() {
            assert!(!std::mem::replace(&mut is_seen[value as usize], true));
        }
        assert!(!is_seen.contains(&false));
    }
}
