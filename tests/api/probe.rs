//! `ThreadProbe`: watching a thread sleep in a channel call.

use std::sync::mpsc;

use anychan::Direction::{Recv, Send as Sending};
use anychan::{Blocked, ThreadProbe, after, bounded, select};

use crate::support::*;

/// Starts `work` on a thread that is being watched.
pub fn watch<R: Send + 'static>(
    work: impl FnOnce() -> R + Send + 'static,
) -> (ThreadProbe, Worker<R>) {
    let (publish, probe) = mpsc::channel();
    let worker = spawn(move || {
        publish.send(ThreadProbe::current()).unwrap();
        work()
    });
    (probe.recv().unwrap(), worker)
}

#[track_caller]
pub fn next_sleep(probe: &ThreadProbe) -> Blocked {
    let mut sleep = None;
    wait_until("the thread sleeps", || {
        sleep = probe.blocked();
        sleep.is_some()
    });
    sleep.unwrap()
}

#[test]
fn a_running_thread_is_not_blocked() {
    let (_tx, rx) = bounded::<u32>(0);
    let probe = ThreadProbe::current();
    assert!(probe.blocked().is_none());
    assert!(rx.recv_timeout(BRIEF).is_err());
    assert!(probe.clone().blocked().is_none());
}

#[test]
fn a_sleep_names_its_channel_and_direction_and_ends_with_the_wake_up() {
    for ((interface, capacity), direction) in interfaces_where(|i| !i.is_async)
        .with([0, 1])
        .with([Sending, Recv])
    {
        let (tx, rx) = if direction == Recv {
            interface.channel(capacity)
        } else {
            interface.full_channel(capacity)
        };
        let channel = tx.duplicate();
        let (probe, worker) = watch(move || {
            if direction == Recv {
                rx.recv().is_ok()
            } else {
                tx.send(1).is_ok()
            }
        });
        let sleep = next_sleep(&probe);
        assert!(sleep.operations().contains(&(channel.id(), direction)));
        assert_eq!(
            sleep.is_timed(),
            matches!(interface.call, Call::Timed | Call::Deadline)
        );
        channel.close();
        assert!(
            probe.blocked().is_none(),
            "a woken thread is not blocked, even before it runs"
        );
        assert!(!worker.join());
    }
}

#[test]
fn only_the_very_same_sleep_compares_equal() {
    for capacity in cases(CAPACITIES) {
        let (tx, rx) = typed_channel::<u32>(capacity);
        let (probe, worker) = watch(move || rx.iter().count());
        let first = next_sleep(&probe);
        assert_eq!(probe.blocked(), Some(first.clone()));
        tx.send(1).unwrap();
        let second = next_sleep(&probe);
        assert_eq!(first.operations(), second.operations());
        assert_ne!(first, second);
        drop(tx);
        assert_eq!(worker.join(), 1);
    }
}

#[test]
fn two_threads_never_share_a_sleep() {
    let (tx, rx) = bounded::<u32>(1);
    let [first, second] = [rx.clone(), rx].map(|rx| watch(move || rx.recv()));
    assert_ne!(next_sleep(&first.0), next_sleep(&second.0));
    drop(tx);
    assert!(first.1.join().is_err() && second.1.join().is_err());
}

#[test]
fn a_select_lists_its_live_arms() {
    let [(input, rx), (tx, output), (off, _unused)] = [1, 0, 0].map(bounded::<u32>);
    let (probe, worker) = watch(move || {
        select! {
            recv(rx) -> received => received.ok(),
            send(tx, &mut Some(1)) -> _ => None,
            send(off, &mut None) -> _ => None,
        }
    });
    let sleep = next_sleep(&probe);
    let expected = [(input.id(), Recv), (output.id(), Sending)];
    assert!(
        sleep.operations().len() == 2
            && expected.iter().all(|arm| sleep.operations().contains(arm))
    );
    input.send(2).unwrap();
    assert_eq!(worker.join(), Some(2));
}

#[test]
fn a_pending_timer_makes_a_sleep_timed_and_a_spent_one_does_not() {
    let spent = after(BRIEF);
    spent.recv().unwrap();
    for (timer, is_timed) in [
        (after(AGES), true),
        (spent, false),
        (anychan::never(), false),
    ] {
        let (tx, rx) = bounded::<u32>(1);
        let (probe, worker) = watch(move || {
            select! {
                recv(rx) -> received => received.ok(),
                recv(timer) -> _ => None,
            }
        });
        assert_eq!(next_sleep(&probe).is_timed(), is_timed);
        tx.send(1).unwrap();
        assert_eq!(worker.join(), Some(1));
    }
}
