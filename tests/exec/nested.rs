//! Groups inside the tasks of other groups.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use anychan::bounded;
use anychan::exec::{self, Group, Op, Registry};

use crate::support::{A_WHILE, Boom, OnDrop, assert_boom, registry_of, spawn, wait_until};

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

#[test]
fn an_inner_failure_never_ends_the_loop_of_an_outer_consumer() {
    for is_async in [false, true] {
        let committed = AtomicBool::new(false);
        let outcome = Group::new(&Registry::new()).run(|outer| {
            let (tx, rx) = bounded::<u8>(0);
            outer.watch("rows", rx.clone());
            let start = |inner: exec::Scope| {
                // Keeps the inner group from returning for a while after its failure.
                let (guard, failed) = bounded::<()>(0);
                inner.watch("guard", failed.clone());
                inner.go("linger", move || {
                    let _ = (failed.recv(), guard);
                    thread::sleep(A_WHILE);
                    Ok(())
                });
                inner.go::<()>("read", move || {
                    tx.send(1)?;
                    Err(Boom.into())
                });
                Ok(())
            };
            let inner = Group::new(&Registry::new());
            match is_async {
                true => spawn(outer, "host", async {
                    Ok(inner.run_async(|scope| async move { start(scope) }).await?)
                }),
                false => drop(outer.go("host", || Ok(inner.run(start)?))),
            }
            rx.iter().count();
            committed.store(true, SeqCst);
            Ok(())
        });
        assert_boom(outcome, "read");
        assert!(!committed.into_inner());
    }
}

#[test]
fn an_inner_task_is_blamed_for_its_outer_partner_though_it_reports_last() {
    for is_async in [false, true] {
        let outcome = Group::new(&Registry::new()).run(|outer| {
            let (tx, rx) = bounded::<u8>(0);
            outer.watch("rows", rx.clone());
            spawn(outer, "partner", async move { Ok(tx.send_async(1).await?) });
            let start = |inner: exec::Scope| {
                let (guard, failed) = bounded::<()>(0);
                inner.watch("guard", failed.clone());
                inner.go::<()>("culprit", move || {
                    let _guard = guard;
                    drop(rx);
                    wait_until(|| failed.cause().is_some());
                    Err(Boom.into())
                });
                Ok(())
            };
            let inner = Group::new(&Registry::new());
            match is_async {
                true => spawn(outer, "host", async {
                    Ok(inner.run_async(|scope| async move { start(scope) }).await?)
                }),
                false => drop(outer.go("host", || Ok(inner.run(start)?))),
            }
            Ok(())
        });
        assert_boom(outcome, "culprit");
    }
}

#[test]
fn an_operator_with_a_group_of_its_own_can_be_stopped() {
    for (is_async, is_shared) in [(false, false), (false, true), (true, false), (true, true)] {
        let registry = registry_of(&["numbers", "bystander"], 0);
        let (source, take) = (
            Op::new("source").writes("numbers"),
            Op::new("take").reads("numbers"),
        );
        let (committed, ended) = (
            Arc::new(AtomicBool::new(false)),
            Arc::new(AtomicBool::new(false)),
        );
        let outcome = Group::new(&registry).run(|outer| {
            outer.declare([&source, &take])?;
            let (tx, committed, ended) = (
                registry.sender("numbers")?,
                committed.clone(),
                ended.clone(),
            );
            let start = |inner: exec::Scope| {
                let (private_tx, private) = bounded::<()>(0);
                inner.watch("private", private.clone());
                inner.go("idle", move || {
                    let _slow_to_end = OnDrop(|| {
                        thread::sleep(A_WHILE / 3);
                        ended.store(true, SeqCst);
                    });
                    let _keeps_it_open = private_tx;
                    private.iter().count();
                    committed.store(true, SeqCst);
                    Ok(())
                });
                inner.go("count", move || Ok((0_u32..).try_for_each(|n| tx.send(n))?));
                Ok(())
            };
            let inner = Group::new(&if is_shared {
                registry.clone()
            } else {
                Registry::new()
            });
            match is_async {
                true => spawn(outer, &source, async {
                    Ok(inner.run_async(|scope| async move { start(scope) }).await?)
                }),
                false => drop(outer.go(&source, || Ok(inner.run(start)?))),
            }
            let first = outer.go(&take, || {
                let first = registry.get("numbers")?.recv::<u32>()?;
                exec::enough("numbers")?;
                Ok(first)
            });
            Ok(first.join()?)
        });
        assert_eq!(outcome.unwrap(), 0);
        assert!(ended.load(SeqCst) && !committed.load(SeqCst));
        assert!(!registry.get("bystander").unwrap().is_closed());
    }
}
