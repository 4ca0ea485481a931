//! Who waits for what, and when that is a deadlock.
//!
//! The tests against false alarms let real time pass, since time is what would raise one.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anychan::exec::{BoxError, Group, Op, Registry, Scope};
use anychan::{ChannelHolder, Direction, Select, after, bounded, never, select, tick};

use crate::support::{A_WHILE, OnDrop, op, report, wait_until};

fn two_channels() -> (Registry, ChannelHolder, ChannelHolder) {
    let registry = Registry::new();
    let [a, b] = ["a", "b"].map(|name| registry.create(name, "u8", 0).unwrap());
    (registry, a, b)
}

#[test]
fn a_running_group_says_who_waits_for_what() {
    let (registry, a, b) = two_channels();
    let (outside, foreign) = bounded::<u8>(0);
    let outcome = Group::new(&registry).run(|scope| {
        scope.go(Op::new("put").with_call_stack(["x:1", "y:2"]), || {
            Ok(a.send(1_u8)?)
        });
        scope.go(op("get"), || {
            Ok(b.recv_timeout::<u8>(Duration::from_secs(600))?)
        });
        scope.go(op("stray"), || Ok(foreign.recv()?));
        wait_until(|| scope.waits().len() == 3);
        let waits = scope.waits();
        a.recv::<u8>()?;
        b.send(1_u8)?;
        outside.send(1)?;
        Ok(waits)
    });
    let waits = outcome.unwrap();
    assert_eq!(
        waits.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "task 1 `put` (y:2) waits to send to channel `a`",
            "task 2 `get` waits to receive from channel `b`, with a time limit",
            "task 3 `stray` waits to receive from a channel outside the group",
        ]
    );
    assert_eq!(waits[0].op().unwrap().kind(), "put");
    assert_eq!(
        waits[0].channels().collect::<Vec<_>>(),
        [("a", Direction::Send)]
    );
    assert_eq!([waits[0].is_timed(), waits[1].is_timed()], [false, true]);
}

#[test]
fn a_cycle_is_reported() {
    let (registry, a, b) = two_channels();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.go(op("left"), || Ok(a.send(b.recv::<u8>()?)?));
        scope.go(op("right"), || Ok(b.send(a.recv::<u8>()?)?));
        Ok(())
    });
    assert_eq!(
        report(outcome),
        [
            "the main block waits for task 1 `left` to end",
            "task 1 `left` waits to receive from channel `b`",
            "task 2 `right` waits to receive from channel `a`",
        ]
    );
    assert!(a.cause().unwrap().to_string().starts_with("deadlock"));
}

#[test]
fn a_producer_that_forgets_to_close_is_reported() {
    let (registry, a, _) = two_channels();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.go("forgetful", || Ok(a.send(1_u8)?));
        Ok(a.receiver::<u8>()?.iter().count())
    });
    assert_eq!(
        report(outcome),
        ["the main block waits to receive from channel `a`"]
    );
}

#[test]
fn every_arm_of_a_select_is_reported() {
    let (registry, a, b) = two_channels();
    let (a_rx, b_tx) = (a.receiver::<u8>().unwrap(), b.sender::<u8>().unwrap());
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.go(op("list"), || {
            let mut select = Select::<u8>::new();
            select.recv(&a)?;
            select.send(&b, 1)?;
            Ok(select.select().map(drop)?)
        });
        select! {
            recv(a_rx) -> _ => Ok(()),
            send(b_tx, &mut Some(1)) -> _ => Ok(()),
        }
    });
    let arms = "waits to receive from channel `a` or to send to channel `b`";
    assert_eq!(
        report(outcome),
        [
            format!("the main block {arms}"),
            format!("task 1 `list` {arms}")
        ]
    );
}

#[test]
fn an_arm_that_is_switched_off_hides_no_deadlock() {
    let (registry, a, _) = two_channels();
    let no_timeout = never::<u8>();
    let group = Group::new(&registry).sealed();
    let monitor = group.monitor();
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(30));
        monitor.abort("the deadlock was not reported");
    });
    let outcome = group.run(|_| {
        select! {
            recv(a) -> _ => Ok(()),
            recv(no_timeout) -> _ => Ok(()),
        }
    });
    assert_eq!(
        report(outcome),
        ["the main block waits to receive from channel `a`"]
    );
}

#[test]
fn joins_and_tasks_of_tasks_are_part_of_the_report() {
    let (registry, a, _) = two_channels();
    let a = &a;
    let outcome = Group::new(&registry).sealed().run(|scope| {
        let parent = move || Ok(scope.go(op("child"), || Ok(a.recv::<u8>()?)).join()?);
        Ok(scope.go(op("parent"), parent).join()?)
    });
    assert_eq!(
        report(outcome),
        [
            "the main block waits for task 1 `parent` to end",
            "task 1 `parent` waits for task 2 `child` to end",
            "task 2 `child` waits to receive from channel `a`",
        ]
    );
}

#[test]
fn a_task_that_joins_itself_is_reported_and_woken() {
    let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
        let (tx, rx) = mpsc::channel::<anychan::exec::Task<()>>();
        let task = scope.go(op("ouroboros"), move || Ok(rx.recv()?.join()?));
        tx.send(task).unwrap();
        Ok(())
    });
    assert_eq!(
        report(outcome)[1],
        "task 1 `ouroboros` waits for task 1 `ouroboros` to end"
    );
}

#[test]
fn a_standstill_inside_a_nested_group_is_seen_from_outside() {
    let (registry, a, _) = two_channels();
    let outcome = Group::new(&registry).sealed().run(|_| {
        Ok(Group::new(&registry).run(|inner| {
            inner.go(op("inner"), || Ok(a.recv::<u8>()?));
            Ok(())
        })?)
    });
    assert_eq!(
        report(outcome),
        [
            "the main block waits for task 1 `inner` to end",
            "task 1 `inner` waits to receive from channel `a`",
        ]
    );
}

/// The main block waits for a value that a task sends only after `delay`.
#[track_caller]
fn assert_no_alarm(delay: impl FnOnce(Scope, &ChannelHolder) -> Result<(), BoxError> + Send) {
    let (registry, a, idle) = two_channels();
    let (a, idle) = (&a, &idle);
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.go("late", move || {
            delay(scope, idle)?;
            Ok(a.send(7_u8)?)
        });
        Ok(a.recv::<u8>()?)
    });
    assert_eq!(outcome.unwrap(), 7);
}

fn be_slow() -> Result<(), BoxError> {
    thread::sleep(A_WHILE);
    Ok(())
}

#[test]
fn slow_tasks_raise_no_alarm() {
    assert_no_alarm(|_, _| be_slow());
    assert_no_alarm(|scope, _| Ok(scope.go("slow", be_slow).join()?));
}

#[test]
fn timed_waits_raise_no_alarm() {
    assert_no_alarm(|_, idle| {
        assert!(idle.recv_timeout::<u8>(A_WHILE).is_err());
        assert!(idle.send_timeout(1_u8, A_WHILE).is_err());
        select! {
            recv(idle) -> _ => Err("woken".into()),
            default(A_WHILE) => Ok(()),
        }
    });
}

#[test]
fn timers_raise_no_alarm_even_if_they_belong_to_the_group() {
    assert_no_alarm(|scope, idle| {
        let ticks = tick(A_WHILE);
        scope.watch("ticks", ticks.clone());
        ticks.recv()?;
        select! {
            recv(idle) -> _ => Err("woken".into()),
            recv(after(A_WHILE)) -> _ => Ok(()),
        }
    });
}

#[test]
fn a_wait_that_an_outsider_can_end_raises_no_alarm() {
    assert_no_alarm(|_, idle| {
        let (tx, rx) = bounded::<()>(0);
        thread::spawn(move || be_slow().map(|()| drop(tx)));
        select! {
            recv(idle) -> _ => Err("woken".into()),
            recv(rx) -> _ => Ok(()),
        }
    });
}

#[test]
fn a_slow_task_of_a_nested_group_raises_no_alarm() {
    assert_no_alarm(|_, idle| {
        Ok(Group::new(&Registry::new()).run(|inner| {
            inner.go("slow", || be_slow().and_then(|()| Ok(idle.send(1_u8)?)));
            Ok(idle.recv::<u8>().map(drop)?)
        })?)
    });
}

#[test]
fn a_task_is_a_task_until_its_result_is_dropped() {
    let (registry, a, _) = two_channels();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.go("slow to finish", || {
            wait_until(|| a.stats().waiting_receivers == 1);
            Ok(OnDrop(|| {
                thread::sleep(A_WHILE);
                a.close();
            }))
        });
        Ok(a.receiver::<u8>()?.iter().count())
    });
    assert_eq!(outcome.unwrap(), 0);
}

#[test]
fn a_group_that_is_not_sealed_waits_for_outsiders() {
    let (registry, a, _) = two_channels();
    let outsider = a.clone();
    thread::spawn(move || {
        wait_until(|| outsider.stats().waiting_receivers == 1);
        thread::sleep(A_WHILE);
        outsider.send(7_u8).unwrap();
    });
    assert_eq!(
        Group::new(&registry).run(|_| Ok(a.recv::<u8>()?)).unwrap(),
        7
    );
}

/// At most one thread is awake at a time, and it is always waking another or starting or ending.
#[test]
fn a_token_passed_among_sleepers_and_short_tasks_raises_no_alarm() {
    const RING: usize = 64;
    const LAPS: usize = 60;
    let registry = Registry::new();
    let links: Vec<_> = (0..=RING)
        .map(|n| registry.create(&n.to_string(), "usize", 1).unwrap())
        .collect();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        for pair in links.windows(2) {
            scope.go("relay", move || {
                for token in pair[0].receiver::<usize>()? {
                    scope
                        .go("courier", move || Ok(pair[1].send(token + 1)?))
                        .join()?;
                }
                Ok(())
            });
        }
        let mut token = 0_usize;
        for _ in 0..LAPS {
            links[0].send(token)?;
            token = links[RING].recv()?;
        }
        registry.close_all();
        Ok(token)
    });
    assert_eq!(outcome.unwrap(), RING * LAPS);
}

#[test]
fn a_wait_on_a_watched_timer_that_is_spent_is_reported() {
    let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
        let timer = after(Duration::ZERO);
        scope.watch("timer", timer.clone());
        timer.recv()?;
        Ok(timer.recv()?)
    });
    assert_eq!(report(outcome), ["the main block waits for ever"]);
}

#[test]
fn a_deadlock_after_a_long_quiet_is_reported() {
    let (registry, a, _) = two_channels();
    let outcome = Group::new(&registry).sealed().run(|_| {
        // By then the watchdog has had its last look, and sleeps without a time limit.
        thread::sleep(Duration::from_secs(1));
        Ok(a.recv::<u8>()?)
    });
    assert_eq!(
        report(outcome),
        ["the main block waits to receive from channel `a`"]
    );
}
