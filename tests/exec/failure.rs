//! Which error a group returns, and who learns of it.

use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use anychan::exec::{BoxError, Group, GroupError, Panicked, Registry};
use anychan::{
    AnyReceiver, AnySender, ChannelHolder, Receiver, RecvError, Sender, bounded, select,
};
use anyhow::Context;

use crate::support::{Boom, OnDrop, blamed, panic_quietly, wait_until};

#[track_caller]
fn assert_boom<T: Debug>(outcome: Result<T, GroupError>, operator: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&Boom), "{error}");
    assert_eq!(blamed(&error), operator);
}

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
fn the_first_of_two_real_errors_wins() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("second", move || {
            wait_until(|| scope.check().is_err());
            Err("later".into())
        });
        scope.go::<()>("first", || Err(Boom.into()));
        Ok(())
    });
    assert_boom(outcome, "first");
}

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

type Partner = fn(Sender<Vec<u8>>, Receiver<Vec<u8>>) -> Result<(), BoxError>;

/// The worst order: the culprit drops its handles, and reports only after its partner's error has
/// been announced.
fn assert_outranked(partner: Partner) {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let ((to_culprit, input), (output, from_culprit)) = (bounded(0), bounded(0));
        scope.go("partner", move || partner(to_culprit, from_culprit));
        scope.go::<()>("culprit", move || {
            drop((input, output));
            wait_until(|| scope.check().is_err());
            Err(Boom.into())
        });
        Ok(())
    });
    assert_boom(outcome, "culprit");
}

/// What `expect` does, without printing.
fn expect<T>(result: Result<T, impl Debug>) -> Result<(), BoxError> {
    match result {
        Ok(_) => Ok(()),
        Err(error) => panic_quietly(format!("the partner is there: {error:?}")),
    }
}

const LONG: Duration = Duration::from_secs(600);

#[test]
fn a_late_real_error_outranks_typed_closed_errors() {
    assert_outranked(|tx, _| Ok(tx.send(vec![1])?));
    assert_outranked(|tx, _| Ok(tx.send_timeout(vec![1], LONG)?));
    assert_outranked(|tx, _| Ok(tx.send_many(&mut vec![vec![1]])?));
    assert_outranked(|_, rx| Ok(rx.recv().map(drop)?));
    assert_outranked(|_, rx| Ok(rx.recv_timeout(LONG).map(drop)?));
    assert_outranked(|tx, rx| {
        wait_until(|| rx.is_closed() && tx.is_closed());
        Ok(rx.try_recv().map(drop)?)
    });
    assert_outranked(|tx, _| {
        wait_until(|| tx.is_closed());
        Ok(tx.try_send(vec![1])?)
    });
}

#[test]
fn a_late_real_error_outranks_erased_closed_errors() {
    assert_outranked(|tx, _| Ok(AnySender::from(tx).send(vec![1_u8])?));
    assert_outranked(|_, rx| Ok(AnyReceiver::from(rx).recv_any().map(drop)?));
}

#[test]
fn a_late_real_error_outranks_wrapped_closed_errors() {
    assert_outranked(|tx, _| Ok(tx.send(vec![1]).map_err(anyhow::Error::from)?));
    assert_outranked(|tx, _| {
        Ok(AnySender::from(tx)
            .send(vec![1_u8])
            .map_err(anyhow::Error::from)?)
    });
    assert_outranked(|_, rx| Ok(rx.recv().map(drop).context("no batch")?));
    assert_outranked(|_, rx| {
        Ok(rx
            .recv()
            .map(drop)
            .map_err(|error| format!("no batch: {error}"))?)
    });
}

#[test]
fn a_late_real_error_outranks_unwrapped_closed_errors() {
    assert_outranked(|tx, _| expect(tx.send(vec![1])));
    assert_outranked(|tx, _| expect(tx.send_timeout(vec![1], LONG)));
    assert_outranked(|_, rx| expect(rx.recv()));
    assert_outranked(|_, rx| expect(rx.recv_timeout(LONG)));
    assert_outranked(|tx, _| expect(AnySender::from(tx).send(vec![1_u8])));
    assert_outranked(|_, rx| expect(AnyReceiver::from(rx).recv_any()));
}

#[test]
fn a_late_real_error_outranks_closed_errors_that_carry_a_cause() {
    fn failed() -> ChannelHolder {
        let holder = ChannelHolder::bounded::<u8>(0);
        holder.abort("some cause");
        holder
    }
    assert_outranked(|_, _| Ok(failed().send(1_u8)?));
    assert_outranked(|_, _| {
        Ok(failed()
            .recv::<u8>()
            .map(drop)
            .map_err(anyhow::Error::from)?)
    });
    assert_outranked(|_, _| expect(failed().send(1_u8)));
    assert_outranked(|_, _| expect(failed().recv::<u8>()));
}

#[test]
fn other_channel_errors_are_real() {
    type Misuse = fn(&ChannelHolder) -> Result<(), BoxError>;
    let misuses: [Misuse; 4] = [
        |holder| Ok(holder.send(true)?),
        |holder| Ok(holder.try_send(1_u8)?),
        |holder| {
            Ok(holder
                .receiver::<u8>()?
                .recv_timeout(Duration::ZERO)
                .map(drop)?)
        },
        |holder| expect(holder.try_recv::<u8>()),
    ];
    for misuse in misuses {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let first = scope.go("misuse", || misuse(&ChannelHolder::bounded::<u8>(0)));
            assert!(first.join().is_err());
            Err::<(), _>(Boom.into())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "misuse");
    }
}

#[test]
fn the_real_error_wins_every_race_down_a_chain() {
    for round in 0..200 {
        let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
            let (head, mut input) = bounded::<u32>(round % 2);
            for stage in 0..4 {
                let (output, next) = bounded(round % 2);
                scope.watch("link", next.clone());
                let fails = stage == round % 4;
                scope.go::<()>(if fails { "culprit" } else { "relay" }, move || {
                    loop {
                        match input.recv()? {
                            3 if fails => return Err(Boom.into()),
                            n => output.send(n)?,
                        }
                    }
                });
                input = next;
            }
            scope.go("source", move || Ok((0..).try_for_each(|n| head.send(n))?));
            Ok(input.iter().count())
        });
        assert_boom(outcome, "culprit");
    }
}

#[test]
fn a_closed_error_is_returned_when_there_is_no_other() {
    let registry = Registry::new();
    let (closed, open) = (
        registry.create("a", "u8", 0).unwrap(),
        registry.create("b", "u8", 0).unwrap(),
    );
    closed.close();
    let outcome = Group::new(&registry).run(|scope| {
        scope.go("too eager", || Ok(closed.receiver::<u8>()?.recv()?));
        Ok(open.recv::<u8>()?)
    });
    let error = outcome.unwrap_err();
    assert_eq!(blamed(&error), "too eager");
    assert_eq!(error.downcast_ref(), Some(&RecvError));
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
fn a_channel_given_a_cause_fails_the_group_though_no_task_does() {
    type Spoil = fn(&Registry);
    let ways: [Spoil; 4] = [
        |registry| assert!(registry.get("a").unwrap().abort(Boom)),
        |registry| assert!(registry.get("a").unwrap().close_with(Boom)),
        |registry| assert!(registry.remove("a").unwrap().abort(Boom)),
        |registry| {
            registry.get("a").unwrap().abort(Boom);
            (0..100).for_each(|_| registry.reset_all());
        },
    ];
    for spoil in ways {
        let registry = Registry::new();
        registry.create("a", "u8", 0).unwrap();
        let outcome = Group::new(&registry).run(|scope| {
            let input = registry.receiver::<u8>("a")?;
            let count = scope.go("count", move || Ok(input.iter().count()));
            thread::scope(|outsiders| drop(outsiders.spawn(|| spoil(&registry))));
            Ok(count.join()?)
        });
        let error = outcome.unwrap_err();
        assert_eq!(error.to_string(), "channel `a` was aborted: boom");
        assert_eq!(error.downcast_ref(), Some(&Boom));
    }
}

#[test]
fn a_cause_outranks_the_closed_error_and_the_deadlock_that_it_leads_to() {
    for next in ["aborted", "never fed"] {
        let registry = Registry::new();
        let aborted = registry.create("aborted", "u8", 0).unwrap();
        registry.create("never fed", "u8", 0).unwrap();
        let outcome = Group::new(&registry).sealed().run(|_| {
            aborted.abort(Boom);
            Ok(registry.receiver::<u8>(next)?.recv()?)
        });
        assert_eq!(
            outcome.unwrap_err().to_string(),
            "channel `aborted` was aborted: boom"
        );
    }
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
fn the_epoch_after_a_failure_needs_a_reset_and_then_is_clean() {
    let registry = Registry::new();
    registry.create("a", "u8", 1).unwrap();
    let failed = Group::new(&registry);
    let _outlives_the_group = failed.monitor();
    assert!(failed.run::<()>(|_| Err(Boom.into())).is_err());

    let stale = Group::new(&registry).run::<()>(|_| unreachable!("the channel is still aborted"));
    assert_eq!(
        stale.unwrap_err().to_string(),
        "channel `a` was aborted before the group started, and not reset: boom"
    );
    registry.reset_all();
    Group::new(&registry)
        .run(|_| Ok(registry.get("a")?.send(1_u8)?))
        .unwrap();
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
fn a_failure_in_a_nested_group_comes_out_unchanged() {
    let registry = Registry::new();
    let channel = registry.create("a", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|outer| {
        outer.go("block", || {
            Ok(Group::new(&registry).run(|inner| {
                inner.go::<()>("fail", || Err(Boom.into()));
                Ok(())
            })?)
        });
        Ok(channel.recv::<u8>()?)
    });
    assert!(!outcome.as_ref().unwrap_err().to_string().contains("block"));
    assert_boom(outcome, "fail");
}

#[test]
fn a_failure_outside_wakes_a_nested_group_with_channels_of_its_own() {
    let private = Registry::new();
    let channel = private.create("private", "u8", 0).unwrap();
    let outcome = Group::new(&Registry::new()).run(|outer| {
        outer.go("block", || {
            Ok(Group::new(&private).run(|inner| {
                inner.go("wait", || Ok(channel.recv::<u8>()?));
                Ok(channel.recv::<u8>()?)
            })?)
        });
        wait_until(|| channel.stats().waiting_receivers == 2);
        outer.go::<()>("fail", || Err(Boom.into()));
        Ok(())
    });
    assert_boom(outcome, "fail");
}

#[test]
fn a_group_started_inside_a_failed_one_does_not_run() {
    let outcome = Group::new(&Registry::new()).run(|outer| {
        assert!(outer.go::<()>("fail", || Err(Boom.into())).join().is_err());
        let inner = Group::new(&Registry::new()).run::<()>(|_| unreachable!("it has failed"));
        assert_boom(inner, "fail");
        Ok(())
    });
    assert_boom(outcome, "fail");
}

#[test]
fn a_task_that_passes_on_the_groups_error_is_not_blamed_for_it() {
    let registry = Registry::new();
    let channel = registry.create("a", "u8", 0).unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        channel.abort(Boom);
        let reader = scope.go("read", || Ok(channel.recv::<u8>()?));
        scope.close_after([reader], channel.clone());
        Ok(())
    });
    assert_eq!(
        outcome.unwrap_err().to_string(),
        "channel `a` was aborted: boom"
    );
}

#[test]
fn a_panic_outranks_the_cause_that_its_dropped_sender_leaves() {
    let outcome = Group::new(&Registry::new()).run::<()>(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.go::<()>("crash", move || {
            let _dropped_last = OnDrop(|| wait_until(|| scope.check().is_err()));
            let _dropped_first = tx;
            panic_quietly("index out of range")
        });
        assert_eq!(rx.iter().count(), 0);
        Err(rx.cause().unwrap().into())
    });
    assert_eq!(blamed(&outcome.unwrap_err()), "crash");
}

#[test]
fn a_task_may_handle_the_failure_of_a_group_of_its_own() {
    let outcome = Group::new(&Registry::new()).sealed().run(|outer| {
        let with_fallback = outer.go("try", || {
            let attempt = Group::new(&Registry::new())
                .run(|inner| Ok(inner.go::<u8>("flaky", || Err(Boom.into())).join()?));
            Ok(attempt.unwrap_or(7))
        });
        Ok(with_fallback.join()?)
    });
    assert_eq!(outcome.unwrap(), 7);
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
fn an_error_that_only_sounds_like_a_closed_channel_keeps_the_blame() {
    #[derive(Debug)]
    enum Database {
        Disconnected,
    }
    let look_alikes: [fn() -> Result<(), BoxError>; 2] = [
        || expect(Err::<(), _>(Database::Disconnected)),
        || Err("ssh failed: the channel is closed".into()),
    ];
    for fail in look_alikes {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let (tx, rx) = bounded::<u8>(0);
            scope.watch("rows", rx.clone());
            scope.go("query", move || {
                let _dropped_last = OnDrop(|| wait_until(|| scope.check().is_err()));
                let _dropped_first = tx;
                fail()
            });
            expect(rx.recv())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "query");
    }
}

#[test]
fn a_given_cause_outranks_a_dropped_sender_and_an_unwrapped_disconnection() {
    let registry = Registry::new();
    let [a, b] = ["a", "b"].map(|name| registry.create(name, "u8", 0).unwrap());
    let outcome = Group::new(&registry).run(|scope| {
        b.abort(Boom);
        scope.go("unwrap", || {
            let _dropped_by_the_panic = a.sender::<u8>()?;
            expect(b.receiver::<u8>()?.try_recv())
        });
        Ok(())
    });
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&Boom));
}

#[test]
fn a_run_that_is_refused_changes_no_channel() {
    let registry = Registry::new();
    let [stale, input] = ["stale", "input"].map(|name| registry.create(name, "u8", 1).unwrap());
    stale.abort(Boom);
    input.send(1_u8).unwrap();
    assert!(Group::new(&registry).run(|_| Ok(())).is_err());
    assert_eq!((input.is_closed(), input.len()), (false, 1));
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

#[test]
fn a_panic_that_only_mentions_a_closed_error_is_real() {
    for message in [
        "after: ChannelError(Closed(None)) came worse",
        "bad: Some(Some(1))",
    ] {
        let run = || Group::new(&Registry::new()).run::<()>(|_| panic_quietly(message));
        assert!(panic::catch_unwind(run).is_err(), "{message}");
    }
}

#[test]
fn a_failure_reaches_each_of_several_nested_groups() {
    let registries = [(); 3].map(|()| Registry::new());
    let outcome = Group::new(&Registry::new()).run(|outer| {
        for registry in &registries {
            let channel = registry.create("private", "u8", 0)?;
            let input = channel.receiver::<u8>()?;
            outer.go("block", move || {
                Ok(Group::new(registry).run(|_| Ok(input.recv()?))?)
            });
            wait_until(|| channel.stats().waiting_receivers == 1);
        }
        outer.go::<()>("fail", || Err(Boom.into()));
        Ok(())
    });
    assert_boom(outcome, "fail");
}

#[test]
fn a_group_gets_new_channels_after_another_on_its_registry_has_ended() {
    let registry = Registry::new();
    let outcome = Group::new(&registry).run::<()>(|_| {
        Group::new(&registry).run(|_| Ok(()))?;
        registry.create("late", "u8", 0)?;
        Err(Boom.into())
    });
    assert!(outcome.is_err() && registry.get("late").unwrap().is_closed());
}
