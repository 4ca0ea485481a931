//! Timers, beyond what [`crate::crossbeam`] compares with crossbeam-channel.

use std::time::{Duration, Instant};

use anychan::{ChannelHolder, ErrorKind, Select, Selected, after, at, never, select_async, tick};

use crate::support::*;

#[test]
fn a_timer_fires_through_every_interface_and_not_early() {
    for interface in interfaces() {
        let due = Instant::now() + BRIEF;
        let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(at(due)));
        assert_eq!(rx.recv(), Ok(due));
        assert!(Instant::now() >= due);
        assert_eq!(rx.try_recv(), Err(Empty));
    }
}

#[test]
fn a_ticker_keeps_its_period_through_every_interface() {
    for interface in interfaces() {
        let start = Instant::now();
        let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(tick(BRIEF)));
        let ticks = [vec![start], rx.take(3)].concat();
        assert!(
            ticks.windows(2).all(|pair| pair[1] - pair[0] >= BRIEF),
            "{ticks:?}"
        );
        assert!(ticks[3] <= Instant::now());
    }
}

#[test]
fn timers_refuse_a_new_capacity() {
    for timer in [after(AGES), tick(AGES), never()] {
        assert_eq!(
            timer.set_capacity(2).unwrap_err().kind(),
            ErrorKind::InvalidCapacity
        );
    }
}

#[test]
fn closing_a_timer_releases_its_receivers() {
    for (interface, make) in typed_interfaces().with([after as fn(_) -> _, tick]) {
        let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(make(AGES)));
        let receiver = rx.spawn_recv();
        rx.await_receivers(1);
        assert!(rx.close());
        assert_eq!(receiver.join(), Err(Closed));
    }
}

#[test]
fn one_firing_reaches_one_of_several_receivers() {
    for interface in typed_interfaces() {
        let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(after(BRIEF)));
        let receivers = [(); 3].map(|()| rx.spawn_recv());
        wait_until("the timer has fired", || rx.stats().received == 1);
        rx.close();
        assert_eq!(join_all(receivers).iter().flatten().count(), 1);
    }
}

#[test]
fn every_receiver_of_a_shared_ticker_gets_a_turn() {
    for interface in typed_interfaces() {
        let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(tick(BRIEF)));
        let mut ticks = Vec::from_iter(
            join_all([(); 3].map(|()| rx.spawn_recv()))
                .into_iter()
                .flatten(),
        );
        ticks.sort();
        ticks.dedup();
        assert_eq!(ticks.len(), 3);
    }
}

#[test]
fn an_earlier_timer_overtakes_a_later_one_that_is_already_awaited() {
    let late = after(AGES);
    let late = Task::waiting(late.recv_async());
    // The timer thread may start only during the first round.
    for _ in 0..10 {
        assert!(spawn(|| block_on(after(BRIEF).recv_async())).join().is_ok());
    }
    assert!(!late.is_woken());
}

#[tokio::test]
async fn timers_and_timeouts_work_on_tokio() {
    let (_tx, rx) = anychan::bounded::<u32>(0);
    let start = Instant::now();
    let fired = select_async! {
        recv(rx) -> _ => None,
        recv(after(BRIEF)) -> fired => fired.ok(),
        default(AGES) => None,
    };
    assert!(fired.unwrap() >= start + BRIEF);
    select_async! {
        recv(never::<u32>()) -> _ => panic!("`never` delivered"),
        default(BRIEF) => assert!(start.elapsed() >= BRIEF * 2),
    }
}

#[test]
fn a_select_takes_its_timers_as_they_fall_due() {
    for idle_timers in cases([0, 50]) {
        let mut select = Select::<Instant>::new();
        let arms =
            [2, 1, 3].map(|millis| select.recv(&after(Duration::from_millis(millis))).unwrap());
        for _ in 0..idle_timers {
            select.recv(&after(AGES)).unwrap();
        }
        let mut fired = arms.map(|_| match select.select() {
            Ok(Selected::Received(arm, due)) if due <= Instant::now() => arm,
            other => panic!("{other:?}"),
        });
        fired.sort();
        assert_eq!(fired, arms);
        assert!(select.select_timeout(BRIEF).is_err());
    }
}

#[test]
fn a_hundred_thousand_awaited_timers_need_no_thread_each() {
    let soon = Instant::now() + Duration::from_millis(50);
    let timers =
        Vec::from_iter((0..100_000).map(|n| at(if n % 100 == 0 { soon } else { soon + AGES })));
    let mut waits = Vec::from_iter(timers.iter().map(|timer| Task::new(timer.recv_async())));
    waits.retain_mut(|wait| wait.poll().is_pending());
    match std::fs::read_dir("/proc/self/task") {
        // The other tests have threads too.
        Ok(threads) => assert!(threads.count() < 5000),
        Err(error) => eprintln!("not counting threads: /proc is unavailable ({error})"),
    }
    wait_until("the near timers have fired", || {
        waits.retain_mut(|wait| !wait.is_woken() || wait.poll().is_pending());
        waits.len() == 99_000
    });
}

#[test]
fn closing_keeps_a_time_that_has_come_and_aborting_discards_it() {
    for (has_fired, is_aborted, counts) in cases([
        (true, false, (1, 1, 0)),
        (true, true, (1, 0, 1)),
        (false, false, (0, 0, 0)),
        (false, true, (0, 0, 0)),
    ]) {
        let timer = tick(if has_fired { Duration::ZERO } else { AGES });
        assert_eq!((timer.is_closed(), timer.stats().sent), (false, counts.0));
        assert!(if is_aborted {
            timer.abort("stop")
        } else {
            timer.close()
        });
        assert!(timer.is_closed() && !timer.close());

        assert_eq!(timer.iter().count() as u64, counts.1);
        let stats = timer.stats();
        assert_eq!((stats.sent, stats.received, stats.discarded), counts);
    }
}

#[test]
fn a_holder_of_a_timer_refuses_sends() {
    for interface in interfaces() {
        let (tx, _) = interface.ends_of::<Instant>(&ChannelHolder::from(tick(AGES)));
        let now = Instant::now();
        assert_eq!(tx.send(now), Err((Closed, now)));
    }
}
