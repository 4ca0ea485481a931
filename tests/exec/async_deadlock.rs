//! Deadlock reports for async tasks.

use std::future::pending;
use std::thread;

use anychan::exec::{BoxError, Group};
use anychan::{Receiver, Select, Sender, after, bounded, select_async};
use futures::join;

use crate::support::{A_WHILE, Runner, op, registry_of, report, run_async, spawn};

/// Gives the task a receiver of `a` and a sender of `b`, which nobody else uses.
#[track_caller]
fn assert_reported<F>(wait: impl Fn(Receiver<u32>, Sender<u32>) -> F, expected: &str)
where
    F: Future<Output = Result<(), BoxError>> + Send + 'static,
{
    for capacity in [0, 1] {
        let registry = registry_of(&["a", "b"], capacity);
        let (a, b) = (
            registry.receiver("a").unwrap(),
            registry.sender("b").unwrap(),
        );
        let _ = b.try_send(0);
        let outcome = Group::new(&registry).sealed().run(|scope| {
            spawn(scope, op("stuck"), wait(a, b));
            Ok(())
        });
        assert_eq!(
            report(outcome),
            [
                "the main block waits for task 1 `stuck` to end",
                &format!("task 1 `stuck` waits {expected}")
            ]
        );
    }
}

const RECEIVE: &str = "to receive from channel `a`";
const SEND: &str = "to send to channel `b`";
const BOTH: &str = "to receive from channel `a` or to send to channel `b`";

#[test]
fn single_calls_are_reported() {
    assert_reported(async |a, _| Ok(a.recv_async().await.map(drop)?), RECEIVE);
    assert_reported(async |_, b| Ok(b.send_async(1).await?), SEND);
    assert_reported(
        async |a, _| Ok(a.recv_many_async(&mut vec![], 2).await.map(drop)?),
        RECEIVE,
    );
    assert_reported(
        async |_, b| Ok(b.send_many_async(&mut vec![1, 2]).await?),
        SEND,
    );
    assert_reported(
        async |mut a, _| Ok(std::future::poll_fn(|cx| a.poll_recv(cx)).await.map(drop)?),
        RECEIVE,
    );
    assert_reported(async |_, _| pending().await, "for ever");
    assert_reported(
        async |_, b| {
            b.closed_async().await;
            Ok(())
        },
        "for channel `b` to close",
    );
}

#[test]
fn selects_and_joins_are_reported() {
    assert_reported(
        async |a, b| {
            select_async! {
                recv(a) -> _ => Ok(()),
                send(b, &mut Some(1)) -> _ => Ok(()),
            }
        },
        BOTH,
    );
    assert_reported(
        async |a, b| Ok(join!(a.recv_async(), b.send_async(1)).1?),
        BOTH,
    );
}

#[test]
fn short_and_long_lists_of_arms_are_reported() {
    for arms in [1, 40] {
        let expected = [vec![RECEIVE; arms], vec![SEND]].concat().join(" or ");
        let wait = |a, b| async move {
            let mut select = Select::<u32>::new();
            (0..arms).try_for_each(|_| select.recv(&a).map(drop))?;
            select.send(&b, 1)?;
            // A list that is used again keeps its arms registered.
            for _ in 0..3 {
                assert!(futures::poll!(std::pin::pin!(select.select_async())).is_pending());
            }
            Ok(select.select_async().await.map(drop)?)
        };
        assert_reported(wait, &expected);
    }
}

#[test]
fn streams_and_sinks_are_reported() {
    use futures::{SinkExt, StreamExt};

    assert_reported(
        async |a, _| Err(a.into_stream().count().await.to_string().into()),
        RECEIVE,
    );
    assert_reported(async |_, b| Ok(b.into_sink().send(1).await?), SEND);
}

#[test]
fn an_async_main_block_with_a_thread_and_a_task_in_place_is_reported() {
    let registry = registry_of(&["a", "b"], 0);
    let outcome = run_async(&registry, async |scope| {
        let (a, b) = (registry.receiver::<u32>("a")?, registry.sender("b")?);
        let thread = scope.go(op("thread"), move || Ok(a.recv()?));
        let task = scope.task(op("task"), Runner::Tokio.count(b));
        Ok(join!(thread.join_async(), task).0?)
    });
    assert_eq!(
        report(outcome),
        [
            "the main block waits for task 1 `thread` to end or for task 2 `task` to end",
            "task 1 `thread` waits to receive from channel `a`",
            "task 2 `task` waits to send to channel `b`",
        ]
    );
}

/// The task waits for a channel of the group too, but only `delay` ends.
#[track_caller]
fn assert_no_alarm(delay: impl Future<Output: Send> + Send + 'static) {
    let registry = registry_of(&["a", "idle"], 0);
    let outcome = Group::new(&registry).sealed().run(|scope| {
        let (a, idle) = (
            registry.sender::<u32>("a")?,
            registry.receiver::<u32>("idle")?,
        );
        spawn(scope, "late", async move {
            tokio::select! {
                _ = idle.recv_async() => Err("woken".into()),
                _ = delay => Ok(a.send_async(7).await?),
            }
        });
        Ok(registry.get("a")?.recv::<u32>()?)
    });
    assert_eq!(outcome.unwrap(), 7);
}

fn later(action: impl FnOnce() + Send + 'static) {
    thread::spawn(|| {
        thread::sleep(A_WHILE);
        action();
    });
}

#[test]
fn timers_raise_no_alarm() {
    assert_no_alarm(async { tokio::time::sleep(A_WHILE).await });
    assert_no_alarm(after(A_WHILE).into_recv_async());
    assert_no_alarm(async {
        select_async! { recv(after(A_WHILE)) -> _ => {} }
    });
}

#[test]
fn a_watched_timer_raises_no_alarm() {
    let outcome = run_async(&registry_of(&[], 0), async |scope| {
        let ticks = anychan::tick(A_WHILE);
        scope.watch("ticks", ticks.clone());
        ticks.recv_async().await?;
        select_async! { recv(ticks) -> tick => Ok(tick?) }
    });
    outcome.unwrap();
}

#[test]
fn a_wait_that_an_outsider_can_end_raises_no_alarm() {
    let (tx, rx) = tokio::sync::oneshot::channel::<()>();
    later(|| drop(tx));
    assert_no_alarm(rx);
    let (tx, rx) = bounded::<()>(0);
    later(|| drop(tx));
    assert_no_alarm(rx.into_recv_async());
}

#[test]
fn a_task_that_has_yet_to_be_polled_raises_no_alarm() {
    let registry = registry_of(&["a"], 0);
    let outcome = Group::new(&registry).sealed().run(|scope| {
        let a = registry.sender::<u32>("a")?;
        let task = scope.task("late", async move { Ok(a.send_async(7).await?) });
        later(|| drop(futures::executor::block_on(task)));
        Ok(registry.get("a")?.recv::<u32>()?)
    });
    assert_eq!(outcome.unwrap(), 7);
}

#[test]
fn a_standstill_inside_a_nested_group_is_seen_from_outside_and_a_timer_is_none() {
    let registry = registry_of(&["a"], 0);
    let (inner, a) = (
        Group::new(&registry),
        registry.receiver::<u32>("a").unwrap(),
    );
    let mut has_slept = false;
    let outcome = run_async(&registry, async |outer| {
        let host = inner.run_async(async |_| {
            after(A_WHILE).recv_async().await?;
            has_slept = true;
            Ok(a.recv_async().await?)
        });
        Ok(outer.task(op("host"), async { Ok(host.await?) }).await?)
    });
    assert!(has_slept);
    assert_eq!(
        report(outcome),
        [
            "the main block waits for task 1 `host` to end",
            "task 1 `host` waits for a group of its own",
            "task 1 `host` waits to receive from channel `a`",
        ]
    );
}
