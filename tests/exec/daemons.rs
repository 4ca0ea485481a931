//! Helpers that do not keep a group alive.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anychan::exec::{Group, Registry, Stopped};

use crate::support::{Boom, assert_boom, op, registry_of, report, run_async, wait_until};

#[test]
fn check_fails_for_a_daemon_once_all_other_tasks_have_ended() {
    let (has_worked, has_checked, was_told) = (
        &AtomicBool::new(false),
        &AtomicBool::new(false),
        &AtomicBool::new(false),
    );
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go("work", || {
            wait_until(|| has_checked.load(SeqCst));
            has_worked.store(true, SeqCst);
            Ok(())
        });
        scope.daemon("progress", move || {
            wait_until(|| scope.waits().len() == 1);
            has_checked.store(true, SeqCst);
            wait_until(|| scope.check().is_err());
            let error = scope.check().unwrap_err();
            was_told.store(
                has_worked.load(SeqCst) && error.downcast_ref::<Stopped>().is_some(),
                SeqCst,
            );
            Err(error.into())
        });
        Ok(())
    });
    outcome.unwrap();
    assert!(was_told.load(SeqCst));
}

#[test]
fn a_daemon_that_waits_on_a_channel_is_released_at_the_end() {
    let registry = registry_of(&["log", "other"], 0);
    let [log, other] = ["log", "other"].map(|name| registry.get(name).unwrap());
    let outcome = run_async(&registry, async move |scope| {
        let rx = log.receiver::<u32>()?;
        scope.daemon("logger", move || {
            rx.iter().count();
            Ok(other.send(1_u32)?)
        });
        Ok(log.send_async(1_u32).await?)
    });
    outcome.unwrap();
}

#[test]
fn a_daemon_that_fails_early_fails_the_group() {
    let registry = registry_of(&["a"], 0);
    let outcome = Group::new(&registry).run(|scope| {
        scope.daemon("progress", || Err(Boom.into()));
        Ok(registry.get("a")?.recv::<u32>()?)
    });
    assert_boom(outcome, "progress");
}

#[test]
fn a_heartbeat_hides_no_deadlock() {
    let registry = registry_of(&["a"], 0);
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.daemon(op("heartbeat"), move || {
            loop {
                scope.check()?;
                thread::sleep(Duration::from_millis(1));
            }
        });
        Ok(registry.get("a")?.recv::<u32>()?)
    });
    assert_eq!(
        report(outcome),
        ["the main block waits to receive from channel `a`"]
    );
}

#[test]
fn a_daemon_that_fails_after_its_loop_has_ended_fails_the_group() {
    let registry = registry_of(&["a"], 0);
    let outcome = Group::new(&registry).run(|scope| {
        let log = registry.receiver::<u32>("a")?;
        log.close();
        scope.daemon("log", move || {
            log.iter().count();
            Err(Boom.into())
        });
        wait_until(|| scope.check().is_err());
        Ok(())
    });
    assert_boom(outcome, "log");
}

#[test]
fn a_nested_daemon_does_not_end_the_input_of_the_enclosing_group() {
    let registry = registry_of(&["a"], 0);
    let a = registry.get("a").unwrap();
    let outcome = Group::new(&registry).run(|_| {
        Ok(Group::new(&registry).run(|inner| {
            inner.daemon("listen", || Ok(a.recv::<u32>().map(drop)?));
            Ok(())
        })?)
    });
    let error = outcome.unwrap_err().to_string();
    assert!(
        error.contains("channel `a` of an enclosing group"),
        "{error}"
    );
    assert!(a.cause().is_some());
}
