//! Who learns of a failure.

use std::thread;

use anychan::exec::{Group, GroupError, Registry};
use anychan::{ChannelHolder, select};

use crate::support::{Boom, assert_boom, wait_until};

#[test]
fn a_failure_wakes_every_blocked_task_and_becomes_the_cause() {
    let registry = Registry::new();
    let full = registry.create("full", "u8", 1).unwrap();
    let empty = registry.create("empty", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        scope.go("send", || Ok(full.send_many(&mut vec![1_u8, 2])?));
        scope.go("select", || select! { recv(empty) -> value => Ok(value?) });
        let receive = scope.go("receive", || Ok(empty.recv::<u8>()?));
        scope.go("join", || Ok(receive.join()?));
        scope.go::<()>("fail", move || {
            wait_until(|| scope.waits().len() == 5);
            Err(Boom.into())
        });
        Ok(empty.recv::<u8>()?)
    });
    assert_boom(outcome, "fail");
    for channel in [full, empty] {
        assert!(channel.is_empty());
        let cause = channel.cause().unwrap();
        assert_boom::<()>(
            Err(cause.downcast_ref::<GroupError>().unwrap().clone()),
            "fail",
        );
    }
}

#[test]
fn a_task_that_ends_quietly_after_a_failure_is_not_a_success() {
    let registry = Registry::new();
    let numbers = registry.create("numbers", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        let sum = scope.go("sum", || Ok(numbers.receiver::<u8>()?.iter().sum::<u8>()));
        scope.go::<()>("read", || {
            numbers.send(1_u8)?;
            Err(Boom.into())
        });
        assert_boom(sum.join(), "read");
        Ok("the main block ignores it")
    });
    assert_boom(outcome, "read");
}

#[test]
fn channels_and_tasks_that_come_after_the_failure_do_not_block() {
    let registry = Registry::new();
    registry.create("old", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        let failed = scope.go::<()>("fail", || Err(Boom.into()));
        assert_boom(failed.join(), "fail");

        let (watched, inserted) = (
            ChannelHolder::bounded::<u8>(0),
            ChannelHolder::bounded::<u8>(0),
        );
        scope.watch("watched", watched.clone());
        registry.insert("inserted", &inserted)?;
        for late in [
            registry.create("new", "u8", 0)?,
            registry.reset("old")?,
            watched,
            inserted,
        ] {
            assert!(late.recv::<u8>().is_err());
            assert!(late.cause().unwrap().to_string().contains("boom"));
        }
        assert_boom(scope.go("late", || Ok(())).join(), "fail");
        Ok(())
    });
    assert_boom(outcome, "fail");
}

#[test]
fn a_channel_created_while_the_group_fails_is_never_missed() {
    for _ in 0..200 {
        let registry = Registry::new();
        let outcome = Group::new(&registry).run(|scope| {
            scope.go::<()>("fail", || Err(Boom.into()));
            scope.go("create", || {
                Ok(registry.create("a", "u8", 0)?.recv::<u8>()?)
            });
            registry.create("b", "u8", 0)?;
            Ok(registry.reset("b")?.recv::<u8>()?)
        });
        assert_boom(outcome, "fail");
    }
}

#[test]
fn a_monitor_cancels_before_and_during_the_run() {
    let group = Group::new(&Registry::new());
    group.monitor().abort(Boom);
    let outcome = group.run::<()>(|_| unreachable!("cancelled"));
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&Boom));

    let registry = Registry::new();
    let channel = registry.create("a", "u8", 0).unwrap();
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let running =
        thread::spawn(move || group.run(|_| Ok(channel.receiver::<u8>()?.iter().count())));
    wait_until(|| monitor.waits().len() == 1);
    monitor.abort(Boom);
    assert_eq!(
        running.join().unwrap().unwrap_err().downcast_ref(),
        Some(&Boom)
    );
}

#[test]
fn a_group_error_prints_as_its_report_and_has_its_source() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("fail", || Err(Boom.into()));
        Ok(())
    });
    let error = outcome.unwrap_err();
    assert!(format!("{error:?}").ends_with(&error.to_string()));
    assert_eq!(
        std::error::Error::source(&error).unwrap().downcast_ref(),
        Some(&Boom)
    );
}
