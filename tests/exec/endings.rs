//! Runs in which stops, failures, daemons and nested groups meet.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake, Waker};
use std::thread;

use anychan::exec::{self, BoxError, Group, GroupError, Op, Registry};
use anychan::{ChannelHolder, Receiver, bounded};

use crate::support::{
    A_WHILE, Boom, OnDrop, assert_boom, blamed, expect, op, registry_of, report, run_async,
    wait_until,
};

#[test]
fn a_stop_that_reaches_a_doubly_nested_group_spares_the_outermost() {
    let registry = Registry::new();
    registry.create("out", "u8", 0).unwrap();
    let shared = registry.create("shared", "u8", 1).unwrap();
    let source = Op::new("source").writes("out");
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let outcome = group.run(|scope| {
        scope.declare([&source])?;
        scope.go(&source, || {
            Ok(Group::new(&Registry::new()).run(|middle| {
                let (started_tx, started) = anychan::bounded(1);
                let registry = &registry;
                middle.go("host", move || {
                    Ok(Group::new(registry).run(|inner| {
                        let (_tx, idle) = anychan::bounded::<()>(0);
                        inner.watch("idle", idle.clone());
                        started_tx.send(())?;
                        Ok(idle.recv()?)
                    })?)
                });
                started.recv()?;
                monitor.stop();
                Ok(())
            })?)
        });
        Ok(())
    });
    outcome.unwrap();
    assert!(shared.cause().is_none());
}

#[test]
fn a_task_that_a_daemon_starts_at_the_end_gets_all_its_input() {
    let registry = registry_of(&["rows"], 0);
    let (rows, committed) = (&registry.get("rows").unwrap(), &OnceLock::new());
    let outcome = Group::new(&registry).run(|scope| {
        scope.daemon("flush", move || {
            wait_until(|| scope.check().is_err());
            scope.go("write", move || {
                Ok(committed.set(rows.receiver::<u32>()?.iter().count()))
            });
            for row in 0..50_u32 {
                wait_until(|| rows.stats().waiting_receivers == 1 || rows.is_closed());
                rows.send(row)?;
            }
            rows.close();
            Ok(())
        });
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(committed.get(), Some(&50));
}

#[test]
fn a_task_that_a_daemon_starts_at_the_end_can_deadlock() {
    let registry = registry_of(&["rows"], 0);
    let rows = registry.receiver::<u32>("rows").unwrap();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.daemon("flush", move || {
            wait_until(|| scope.check().is_err());
            scope.go(op("write"), move || Ok(rows.iter().count()));
            Ok(())
        });
        Ok(())
    });
    assert_eq!(
        report(outcome),
        ["task 2 `write` waits to receive from channel `rows`"]
    );
}

#[test]
fn a_stop_that_is_still_closing_channels_is_no_deadlock() {
    /// Holds up the stop until the main block has given up, or the watchdog has had time to look.
    struct Delay(Receiver<()>);

    impl Wake for Delay {
        fn wake(self: Arc<Self>) {
            let _ = self.0.recv_timeout(A_WHILE);
        }
    }

    for (delayed, awaited) in [("a", "b"), ("b", "a")] {
        let registry = registry_of(&["a", "b"], 0);
        let source = Op::new("source").writes("a").writes("b");
        let group = Group::new(&registry).sealed();
        let monitor = group.monitor();
        let (in_main, main_has_ended) = bounded(0);
        let waker = Waker::from(Arc::new(Delay(main_has_ended)));
        let delayed = registry.sender::<u32>(delayed).unwrap();
        let mut closed = pin!(delayed.closed_async());
        assert!(
            closed
                .as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        let awaited = registry.receiver::<u32>(awaited).unwrap();
        let outcome = thread::scope(|outsiders| {
            outsiders.spawn(|| {
                wait_until(|| awaited.stats().waiting_receivers == 1);
                monitor.stop();
            });
            group.run(|scope| {
                let _in_main = in_main;
                scope.declare([&source])?;
                scope.go(&source, move || {
                    wait_until(|| scope.check().is_err());
                    Ok(())
                });
                Ok(awaited.iter().count())
            })
        });
        assert_eq!(outcome.unwrap(), 0);
    }
}

#[test]
fn a_producer_stops_when_one_output_has_ended_and_the_other_is_not_needed() {
    for is_header_first in [true, false] {
        let registry = registry_of(&["header", "rows"], 0);
        let [header, rows] = &["header", "rows"].map(|name| registry.get(name).unwrap());
        let source = Op::new("source").writes("header").writes("rows");
        let (title, take) = (
            Op::new("title").reads("header"),
            Op::new("take").reads("rows"),
        );
        let outcome = Group::new(&registry).run(|scope| {
            scope.declare([&source, &title, &take])?;
            scope.go(&source, || {
                header.close();
                Ok((0_u32..).try_for_each(|row| rows.send(row))?)
            });
            for is_header in [is_header_first, !is_header_first] {
                match is_header {
                    true => scope.go(&title, || Ok(header.recv::<u32>().is_err())),
                    false => scope.go(&take, || Ok(exec::enough("rows").is_ok())),
                }
                .join()?;
            }
            assert!(rows.is_closed(), "the source was not stopped");
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn every_group_knows_a_channel_as_soon_as_the_registry_does() {
    let (registry, declared) = (Registry::new(), Arc::new(OnceLock::new()));
    let second_group = || {
        run_async(&registry, async |scope| {
            // The failed group aborts the new channel, which runs this in the middle of `insert`.
            let declared = declared.clone();
            let declare = OnDrop(move || {
                declared.get_or_init(|| scope.declare([&Op::new("read").reads("late")]));
            });
            let late = ChannelHolder::bounded::<Box<dyn Send>>(1);
            late.send::<Box<dyn Send>>(Box::new(declare))?;
            Ok(registry.insert("late", &late)?)
        })
    };
    let failed = Group::new(&registry);
    let monitor = failed.monitor();
    let _aborted = failed.run(|_| {
        monitor.abort(Boom);
        Ok(thread::scope(|outsiders| {
            outsiders.spawn(second_group).join().unwrap()
        }))
    });
    declared.get().unwrap().as_ref().unwrap();
}

#[test]
fn a_handled_failure_is_not_blamed_for_a_new_channel_at_the_same_address() {
    let outcome = Group::new(&Registry::new()).run(|outer| {
        let mut senders = Vec::new();
        let handled = Group::new(&Registry::new()).run::<()>(|inner| {
            for _ in 0..200 {
                let (tx, rx) = bounded::<u8>(0);
                inner.watch("private", rx.clone());
                senders.push(tx);
            }
            Err("handled".into())
        });
        drop(handled);
        let old = Vec::from_iter(senders.into_iter().map(|tx| tx.id()));
        // A channel's id is its address, and the allocator soon hands out an old one again.
        let mut channels = Vec::from_iter((0..1000).map(|_| bounded::<u8>(0)));
        let reused = channels.iter().position(|(_, rx)| old.contains(&rx.id()));
        let (tx, rx) = channels.swap_remove(reused.unwrap_or(0));
        outer.watch("new", rx.clone());
        rx.close();
        let _failed = outer
            .go("send", move || Ok(tx.send(1).map_err(|_| Boom)?))
            .join();
        Ok(())
    });
    assert_boom(outcome, "send");
}

#[test]
fn a_retry_loop_does_not_keep_the_failures_that_it_has_handled() {
    fn attempt(depth: usize, error: &Arc<Boom>) -> Result<(), BoxError> {
        if depth == 0 {
            return Err(error.clone().into());
        }
        Ok(Group::new(&Registry::new()).run(|scope| {
            scope.go("attempt", move || attempt(depth - 1, error));
            Ok(())
        })?)
    }

    let error = &Arc::new(Boom);
    for (depth, has_own_task) in [(1, false), (1, true), (2, false), (2, true)] {
        let outcome = Group::new(&Registry::new()).run(|_| {
            Ok(Group::new(&Registry::new()).run(|scope| {
                let fails = move || Ok(attempt(depth, error).is_err());
                for _ in 0..20 {
                    assert!(match has_own_task {
                        true => scope.go("try", fails).join()?,
                        false => fails()?,
                    });
                }
                Ok(Arc::strong_count(error) - 1)
            })?)
        });
        let kept = outcome.unwrap();
        assert!(kept <= 2, "{kept} errors are kept");
    }
}

#[test]
fn a_stopped_nested_group_spares_the_new_channels_of_the_enclosing_group() {
    let registry = &registry_of(&["out", "old"], 0);
    let source = Op::new("source").writes("out");
    let group = Group::new(registry);
    let monitor = &group.monitor();
    let outcome = group.run(|outer| {
        let ((stopped_tx, stopped), (created_tx, created)) = (bounded(1), bounded::<()>(0));
        outer.declare([&source])?;
        outer.go(&source, move || {
            Ok(Group::new(registry).run(|inner| {
                monitor.stop();
                // The end of a task makes the group follow the stop.
                assert!(inner.go("end", || Ok(())).join().is_err());
                let (_tx, private) = bounded::<()>(0);
                inner.watch("private", private.clone());
                stopped_tx.send(private.is_closed())?;
                Ok(created.recv()?)
            })?)
        });
        assert!(stopped.recv()?, "its own channels are still aborted");
        let channels = [registry.create("new", "u32", 0)?, registry.reset("old")?];
        drop(created_tx);
        Ok(channels.map(|it| it.is_closed()))
    });
    assert_eq!(outcome.unwrap(), [false, false]);
}

#[test]
fn a_stop_reaches_a_declared_operator_without_channels() {
    let (group, poll) = (Group::new(&Registry::new()), Op::new("poll"));
    let monitor = &group.monitor();
    let outcome = group.run(|scope| {
        scope.declare([&poll, &poll])?;
        // It has no channels, so nobody can take its unfinished work for complete.
        drop(scope.task(&poll, async { Ok(()) }));
        let is_stopped = move || {
            monitor.stop();
            Ok(scope.check().is_err())
        };
        let declared = scope.go(&poll, is_stopped).join()?;
        Ok((declared, scope.go("undeclared", is_stopped).join()?))
    });
    assert_eq!(outcome.unwrap(), (true, false));
}

#[test]
fn a_main_block_that_unwraps_a_check_or_a_join_returns_the_failure() {
    for joins in [false, true] {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let task = scope.go::<()>("fail", || Err(Boom.into()));
            if joins {
                return expect(task.join());
            }
            wait_until(|| scope.check().is_err());
            expect(scope.check())
        });
        assert_boom(outcome, "fail");
    }
}

#[test]
fn a_first_cause_that_is_reported_second_has_a_backtrace() {
    let registry = registry_of(&["idle"], 0);
    let idle = &registry.get("idle").unwrap();
    let outcome = Group::new(&registry).run(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.watch("rows", rx.clone());
        scope.go("partner", move || Ok(tx.send(1)?));
        scope.go("echo", || Ok(idle.recv::<u32>().map_err(|_| "no input")?));
        scope.go::<()>("culprit", move || {
            drop(rx);
            // From another thread, so that the task itself learns nothing of the failure.
            thread::scope(|it| drop(it.spawn(|| wait_until(|| idle.is_closed()))));
            Err(Boom.into())
        });
        Ok(())
    });
    let is_traced = |error: &GroupError| format!("{error:?}").contains("native backtrace");
    let error = outcome.unwrap_err();
    assert_eq!(blamed(&error), "culprit");
    assert_eq!(
        is_traced(&error),
        Backtrace::capture().status() == BacktraceStatus::Captured
    );
    assert!(!is_traced(
        error
            .others()
            .iter()
            .find(|it| blamed(it) == "echo")
            .unwrap()
    ));
}

#[test]
fn a_channel_that_is_created_after_a_failure_is_known_by_name() {
    let (registry, mut declared) = (Registry::new(), None);
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let _aborted = group.run(|scope| {
        monitor.abort(Boom);
        registry.create("late", "u32", 0)?;
        declared = Some(scope.declare([&Op::new("read").reads("late")]));
        Ok(())
    });
    declared.unwrap().unwrap();
}

#[test]
fn an_abort_after_a_failure_has_no_effect() {
    let group = Group::new(&Registry::new());
    let monitor = group.monitor();
    let outcome = group.run(|_| {
        monitor.abort(Boom);
        monitor.abort("again");
        Ok(())
    });
    let error = outcome.unwrap_err();
    assert!(error.downcast_ref::<Boom>().is_some() && error.others().is_empty());
}
