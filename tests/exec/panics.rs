//! Panics in tasks, in the main block and in destructors.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;

use anychan::bounded;
use anychan::exec::{BoxError, Group, Panicked, Registry};

use crate::support::{
    Boom, Link, OnDrop, assert_boom, blamed, expect, panic_quietly, run_async, spawn,
};

#[test]
fn a_panic_in_a_task_becomes_its_error() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.watch("a", rx.clone());
        scope.go::<()>("crash", move || {
            let _dropped_by_the_panic = tx;
            panic_quietly("index out of range")
        });
        Ok(rx.recv()?)
    });
    let error = outcome.unwrap_err();
    assert_eq!(blamed(&error), "crash");
    assert_eq!(
        error.downcast_ref::<Panicked>().unwrap().message(),
        "index out of range"
    );
}

#[test]
fn a_panic_without_a_message_is_reported_too() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("crash", || panic::resume_unwind(Box::new(42)));
        Ok(())
    });
    assert!(outcome.unwrap_err().downcast_ref::<Panicked>().is_some());
}

#[test]
fn a_panic_in_the_main_block_goes_on_after_the_tasks_are_joined() {
    let registry = Registry::new();
    let channel = registry.create("a", "u8", 0).unwrap();
    let ended = AtomicBool::new(false);
    let run = || {
        Group::new(&registry).sealed().run::<()>(|scope| {
            scope.go("wait", || {
                ended.store(channel.recv::<u8>().is_err(), SeqCst);
                Ok(())
            });
            panic_quietly("in main")
        })
    };
    let payload = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_err();
    assert_eq!(payload.downcast_ref::<String>().unwrap(), "in main");
    assert!(ended.into_inner());
}

#[test]
fn an_unwrap_in_the_main_block_does_not_hide_the_real_error() {
    let registry = Registry::new();
    let channel = registry.create("a", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        scope.go::<()>("fail", || Err(Boom.into()));
        expect(channel.recv::<u8>())
    });
    assert_boom(outcome, "fail");
}

#[test]
fn destructors_that_panic_in_backlogs_leave_no_task_asleep() {
    let registry = Registry::new();
    registry.register::<Box<dyn Send>>("box").unwrap();
    for n in 0..8 {
        let bomb: Box<dyn Send> = Box::new(OnDrop(|| panic_quietly("in drop")));
        registry
            .create(&format!("backlog {n}"), "box", 1)
            .unwrap()
            .send(bomb)
            .unwrap();
    }
    let idle = registry.create("idle", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        scope.go::<()>("fail", || Err(Boom.into()));
        Ok(idle.recv::<u8>()?)
    });
    assert_boom(outcome, "fail");
    assert!(
        registry
            .names()
            .iter()
            .all(|name| registry.get(name).unwrap().is_closed())
    );
}

#[test]
fn a_caught_panic_that_drops_a_task_fails_nothing() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let task = scope.go("idle", || Ok(()));
        let caught = panic::catch_unwind(AssertUnwindSafe(move || {
            let _dropped_by_the_panic = task;
            panic_quietly("caught")
        }));
        Ok(caught.is_err())
    });
    assert!(outcome.unwrap());
}

#[test]
fn a_destructor_may_reset_the_registry_while_a_panic_unwinds() {
    let registry = Registry::new();
    registry.create("a", "u8", 0).unwrap();
    let crashed = panic::catch_unwind(AssertUnwindSafe(|| {
        let _clean_up = OnDrop(|| registry.reset_all());
        panic_quietly("in the epoch")
    }));
    assert!(crashed.is_err());
    Group::new(&registry).run(|_| Ok(())).unwrap();
}

#[test]
fn a_panic_that_only_mentions_a_closed_error_goes_on() {
    for message in [
        "after: ChannelError(Closed(None)) came worse",
        "bad: Some(Some(1))",
    ] {
        let run = || Group::new(&Registry::new()).run::<()>(|_| panic_quietly(message));
        assert!(panic::catch_unwind(run).is_err(), "{message}");
    }
}

#[test]
fn a_main_block_that_unwraps_the_error_of_another_crate_panics() {
    let unwrap = || expect(Err::<(), _>(mpsc::RecvError));
    let blocking = || Group::new(&Registry::new()).run(|_| unwrap());
    assert!(panic::catch_unwind(blocking).is_err());
    assert!(panic::catch_unwind(|| run_async(&Registry::new(), async |_| unwrap())).is_err());
}

#[test]
fn an_error_that_panics_when_printed_fails_the_group() {
    #[derive(Debug)]
    struct Unprintable;

    impl fmt::Display for Unprintable {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            panic_quietly("in Display")
        }
    }

    impl std::error::Error for Unprintable {}

    for is_async in [false, true] {
        let registry = Registry::new();
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (_tx, rx) = Link::Registered.open((&registry, scope), "a", 0);
            let fail = || Err::<(), BoxError>(Unprintable.into());
            match is_async {
                true => spawn(scope, "fail", async move { fail() }),
                false => drop(scope.go("fail", fail)),
            }
            Ok(rx.recv()?)
        });
        assert!(outcome.is_err_and(|it| it.downcast_ref::<Unprintable>().is_some()));
    }
}

#[test]
fn a_task_that_catches_a_panic_which_dropped_a_sender_succeeds() {
    for (link, is_async) in Link::BOTH
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let registry = Registry::new();
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "a", 1);
            let recover = move || {
                let temporary = tx.clone();
                let crash = move || {
                    let _dropped_by_the_panic = temporary;
                    panic_quietly("caught")
                };
                assert!(panic::catch_unwind(crash).is_err());
                tx.send(7)?;
                Ok(tx.close())
            };
            match is_async {
                true => spawn(scope, "recover", async move { recover() }),
                false => drop(scope.go("recover", recover)),
            }
            Ok(rx.iter().collect::<Vec<_>>())
        });
        assert_eq!(outcome.unwrap(), [7]);
    }
}

#[test]
fn a_destructor_that_waits_for_the_consumer_of_a_panicking_task_is_no_deadlock() {
    let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
        let ((jobs, queue), (done, all_done)) = (bounded::<u8>(0), bounded::<()>(0));
        scope.watch("jobs", jobs.clone());
        scope.watch("done", done.clone());
        scope.go::<()>("crash", move || {
            let _dropped_last = OnDrop(|| _ = all_done.recv());
            let _dropped_first = jobs;
            panic_quietly("index out of range")
        });
        queue.iter().count();
        Ok(done.send(())?)
    });
    assert_eq!(blamed(&outcome.unwrap_err()), "crash");
}
