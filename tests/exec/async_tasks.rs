//! Futures as tasks, and as the main block.

use std::cell::Cell;
use std::future::pending;
use std::sync::{Arc, mpsc};

use anychan::bounded;
use anychan::exec::{BoxError, Group, Op, Panicked, Registry};
use futures::executor::block_on;
use futures::{FutureExt, join};

use crate::support::{
    Boom, Link, Runner, TOKIO, assert_boom, blamed, panic_quietly, registry_of, run_async, spawn,
    wait_until,
};

#[test]
fn a_group_can_be_spawned_on_tokio_with_either_form_of_closure() {
    let with_block = Group::new(&Registry::new())
        .sealed()
        .run_async(
            |scope| async move { Ok(tokio::spawn(scope.task("one", async { Ok(1) })).await??) },
        );
    let with_closure = Group::new(&Registry::new())
        .sealed()
        .run_async(async |scope| Ok(scope.go("two", || Ok(2)).join_async().await?));
    let (one, two) = (TOKIO.spawn(with_block), TOKIO.spawn(with_closure));
    assert_eq!(
        block_on(one).unwrap().unwrap() + block_on(two).unwrap().unwrap(),
        3
    );
}

#[test]
fn tasks_that_are_awaited_in_place_may_borrow_and_need_no_runtime() {
    let (sum, (tx, rx)) = (Cell::new(0), bounded(0));
    let outcome = run_async(&Registry::new(), |scope| {
        scope.watch("numbers", rx.clone());
        let range = scope.task("range", Runner::Tokio.send(&tx, 7));
        let add = scope.task("add", async { Ok(sum.replace(rx.recv_async().await?)) });
        async {
            let (sent, added) = join!(range, add);
            Ok(sent.and(added)?)
        }
    });
    assert_eq!((outcome.unwrap(), sum.get()), (0, 7));
}

#[test]
fn threads_and_tasks_mix_and_the_group_waits_for_both() {
    let (registry, (done, results)) = (Registry::new(), mpsc::channel());
    let outcome = run_async(&Registry::new(), |scope| {
        let [a, b] = ["a", "b"].map(|name| Link::Watched.open((&registry, scope), name, 0));
        scope.go("range", move || Ok((0..100).try_for_each(|n| a.0.send(n))?));
        spawn(scope, "relay", Runner::Tokio.relay(a.1, vec![b.0]));
        scope.go("sum", move || Ok(done.send(b.1.iter().sum::<u32>())?));
        async { Ok(()) }
    });
    outcome.unwrap();
    assert_eq!(results.try_recv(), Ok(4950));
}

#[test]
fn an_error_or_a_panic_fails_the_group_and_is_the_result_of_the_future() {
    for panics in [false, true] {
        let mut result = None;
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let fail = async move {
                if panics {
                    panic_quietly("crash")
                } else {
                    Err::<(), _>(Boom.into())
                }
            };
            result = Some(block_on(TOKIO.spawn(scope.task("fail", fail)))?);
            Ok(())
        });
        for error in [outcome.unwrap_err(), result.unwrap().unwrap_err()] {
            assert_eq!(blamed(&error), "fail");
            assert_eq!(error.downcast_ref::<Panicked>().is_some(), panics);
        }
    }
}

#[test]
fn a_failure_drops_the_futures_before_the_group_returns_whatever_they_wait_for() {
    let witness = Arc::new(());
    let wait = || {
        let witness = witness.clone();
        async move {
            let _held = witness;
            pending::<Result<(), BoxError>>().await
        }
    };
    let run = Group::new(&Registry::new()).run_async(async |scope| {
        spawn(scope, "wait", wait());
        scope.go::<()>("fail", || Err(Boom.into()));
        wait().await
    });
    assert_boom(block_on(run), "fail");
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn a_dropped_future_fails_the_group_only_if_a_channel_depends_on_it() {
    let declared = Op::new("dropped").writes("a");
    for (has_edge, has_sender) in [(false, false), (true, false), (false, true)] {
        let registry = registry_of(&["a"], 0);
        let mut committed = false;
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = Link::Watched.open((&registry, scope), "b", 0);
            scope.declare(has_edge.then_some(&declared))?;
            let (op, tx) = (
                if has_edge {
                    declared.clone()
                } else {
                    "dropped".into()
                },
                has_sender.then_some(tx),
            );
            let wait = async move {
                let _held = tx;
                pending::<Result<(), BoxError>>().await
            };
            assert!(scope.task(op, wait).now_or_never().is_none());
            committed = rx.iter().count() == 0 && has_sender;
            Ok(())
        });
        assert!(!committed);
        let dropped = "its future was dropped before it finished\n[operator < dropped > error]";
        assert_eq!(
            outcome.is_err_and(|it| it.to_string().ends_with(dropped)),
            has_edge || has_sender
        );
    }
}

#[test]
fn the_error_that_made_the_main_block_drop_a_future_is_the_one_returned() {
    let registry = registry_of(&["a"], 0);
    let outcome = run_async(&registry, async |scope| {
        let _unspawned = scope.task("count", Runner::Tokio.count(registry.sender("a")?));
        Err::<(), _>(Boom.into())
    });
    assert_eq!(outcome.unwrap_err().to_string(), "boom");
}

#[test]
fn dropping_the_group_midway_cancels_its_threads_and_tasks() {
    for runner in Runner::BOTH {
        let (registry, (commit, committed)) = (registry_of(&["a"], 0), mpsc::channel());
        let rx = registry.receiver::<u32>("a").unwrap();
        let (resume, paused) = mpsc::channel::<()>();
        let run = Group::new(&registry)
            .sealed()
            .run_async(async move |scope| {
                runner.start(scope, "write", async move {
                    let _ = paused.recv();
                    while runner.next(&rx).await.is_some() {}
                    Ok(commit.send(())?)
                });
                Ok(())
            });
        assert!(run.now_or_never().is_none());
        drop(resume);
        assert!(committed.recv().is_err());
        assert!(
            registry
                .get("a")
                .unwrap()
                .cause()
                .unwrap()
                .to_string()
                .contains("dropped")
        );
    }
}

#[test]
fn a_scope_that_has_outlived_its_group_has_failed() {
    let scope = run_async(&Registry::new(), async |scope| Ok(scope)).unwrap();
    let late = block_on(scope.task("late", async { Ok(()) }));
    assert_eq!(
        late.unwrap_err().to_string(),
        "the group of this scope has ended"
    );
}

#[test]
fn a_hundred_thousand_tasks_wait_at_once_and_complete_or_are_cancelled() {
    const TASKS: u32 = 100_000;
    for fails in [false, true] {
        let (registry, producer) = (registry_of(&["a"], 0), Op::new("produce").writes("a"));
        // Its own, so that the other tests' tasks do not queue behind these.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .build()
            .unwrap();
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = (registry.sender("a")?, registry.receiver::<u32>("a")?);
            scope.declare((0..TASKS).map(|_| &producer))?;
            for n in 0..TASKS {
                let tx = tx.clone();
                runtime.spawn(scope.task(&producer, async move { Ok(tx.send_async(n).await?) }));
            }
            wait_until(|| rx.stats().waiting_senders == TASKS as usize);
            if fails {
                Err(Boom.into())
            } else {
                Ok(rx.iter().count())
            }
        });
        assert_eq!(outcome.ok(), (!fails).then_some(TASKS as usize));
    }
}
