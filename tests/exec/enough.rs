//! A consumer that has had enough.

use std::sync::mpsc;

use anychan::Receiver;
use anychan::exec::{self, BoxError, Group, Op, Registry, Stopped};

use crate::support::{Boom, Runner, assert_boom, blamed, registry_of, setups, wait_until};

/// Passes on up to `limit` values, and then has had enough of `name`.
async fn take(
    runner: Runner,
    (name, rx): (&str, Receiver<u32>),
    limit: usize,
    taken: mpsc::Sender<u32>,
) -> Result<(), BoxError> {
    for _ in 0..limit {
        let Some(n) = runner.next(&rx).await else {
            return Ok(());
        };
        taken.send(n)?;
    }
    Ok(exec::enough(name)?)
}

#[test]
fn producers_stop_through_several_stages() {
    for (runner, link, capacity) in setups() {
        let (registry, (taken, first)) = (Registry::new(), mpsc::channel());
        let ops = [
            Op::new("count").writes("a"),
            Op::new("relay").reads("a").writes("b"),
            Op::new("relay").reads("b").writes("c"),
            Op::new("take").reads("c"),
        ];
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let [a, b, c] =
                ["a", "b", "c"].map(|name| link.open((&registry, scope), name, capacity));
            scope.declare(&ops)?;
            runner.start(scope, &ops[0], runner.count(a.0));
            runner.start(scope, &ops[1], runner.relay(a.1, vec![b.0]));
            runner.start(scope, &ops[2], runner.relay(b.1, vec![c.0]));
            runner.start(scope, &ops[3], take(runner, ("c", c.1), 3, taken));
            Ok(())
        });
        outcome.unwrap();
        assert_eq!(first.iter().collect::<Vec<_>>(), [0, 1, 2]);
    }
}

#[test]
fn a_tee_goes_on_until_its_other_branch_has_had_enough_too() {
    for (runner, link, capacity) in setups() {
        let (registry, few, many) = (Registry::new(), mpsc::channel(), mpsc::channel());
        let ops = [
            Op::new("count").writes("a"),
            Op::new("tee").reads("a").writes("b").writes("c"),
            Op::new("few").reads("b"),
            Op::new("many").reads("c"),
        ];
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let [a, b, c] =
                ["a", "b", "c"].map(|name| link.open((&registry, scope), name, capacity));
            scope.declare(&ops)?;
            runner.start(scope, &ops[0], runner.count(a.0));
            runner.start(scope, &ops[1], runner.relay(a.1, vec![b.0, c.0]));
            runner.start(scope, &ops[2], take(runner, ("b", b.1), 2, few.0));
            runner.start(scope, &ops[3], take(runner, ("c", c.1), 500, many.0));
            Ok(())
        });
        outcome.unwrap();
        assert!(few.1.iter().eq(0..2) && many.1.iter().eq(0..500));
    }
}

#[test]
fn a_competing_consumer_gets_all_the_rest() {
    for (runner, link, capacity) in setups() {
        let (registry, (taken, all)) = (Registry::new(), mpsc::channel());
        let (source, consumer) = (Op::new("range").writes("a"), Op::new("take").reads("a"));
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "a", capacity);
            scope.declare([&source, &consumer, &consumer])?;
            runner.start(scope, &source, async move {
                for n in 0..200 {
                    runner.send(&tx, n).await?;
                }
                Ok(())
            });
            runner.start(
                scope,
                &consumer,
                take(runner, ("a", rx.clone()), 2, taken.clone()),
            );
            runner.start(scope, &consumer, take(runner, ("a", rx), usize::MAX, taken));
            Ok(())
        });
        outcome.unwrap();
        let mut all: Vec<_> = all.iter().collect();
        all.sort();
        assert!(all.into_iter().eq(0..200));
    }
}

#[test]
fn a_send_that_is_refused_for_any_other_reason_fails_the_run() {
    for ((runner, link, capacity), closes) in setups().flat_map(|it| [(it, false), (it, true)]) {
        let registry = Registry::new();
        let (source, consumer) = (Op::new("count").writes("a"), Op::new("leave").reads("a"));
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "a", capacity);
            scope.declare([&source, &consumer])?;
            runner.start(scope, &source, runner.count(tx));
            runner.start(scope, &consumer, async move {
                runner.next(&rx).await;
                if closes {
                    rx.close();
                }
                Ok(())
            });
            Ok(())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "count");
    }
}

#[test]
fn a_consumer_can_still_fail_after_it_has_had_enough() {
    let registry = registry_of(&["a"], 0);
    let (source, consumer) = (Op::new("count").writes("a"), Op::new("take").reads("a"));
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.declare([&source, &consumer])?;
        Runner::Thread.start(scope, &source, Runner::Thread.count(registry.sender("a")?));
        scope.go::<()>(&consumer, || {
            exec::enough("a")?;
            Err(Boom.into())
        });
        Ok(())
    });
    assert_boom(outcome, "take");
}

#[test]
fn a_producer_that_computes_learns_from_check_and_has_no_value() {
    let (source, consumer) = (Op::new("compute").writes("a"), Op::new("take").reads("a"));
    let outcome = Group::new(&registry_of(&["a"], 0)).run(|scope| {
        scope.declare([&source, &consumer])?;
        let computed = scope.go(&source, move || {
            wait_until(|| scope.check().is_err());
            Ok(scope.check()?)
        });
        scope.go(&consumer, || Ok(exec::enough("a")?));
        Ok(computed.join())
    });
    assert!(
        outcome
            .unwrap()
            .unwrap_err()
            .downcast_ref::<Stopped>()
            .is_some()
    );
}

#[test]
fn only_a_declared_reader_can_have_had_enough() {
    assert!(exec::enough("a").is_err());
    let relay = Op::new("relay").reads("a").writes("b");
    let outcome = Group::new(&registry_of(&["a", "b"], 0)).run(|scope| {
        scope.declare([&relay])?;
        let of_relay = scope.go(&relay, || {
            Ok(["a", "a", "b", "c"].map(|it| exec::enough(it).is_ok()))
        });
        Ok((exec::enough("a").is_ok(), of_relay.join()?))
    });
    assert_eq!(outcome.unwrap(), (false, [true, true, false, false]));
}

#[test]
fn a_producer_whose_consumers_left_without_a_word_is_told_why() {
    let registry = registry_of(&["a"], 0);
    let (source, consumer) = (Op::new("source").writes("a"), Op::new("quit").reads("a"));
    let outcome = Group::new(&registry).run(|scope| {
        scope.declare([&source, &consumer])?;
        let output = registry.sender::<u32>("a")?;
        scope.go(&source, move || Ok(output.send(1)?));
        scope.go(&consumer, || Ok(()));
        Ok(())
    });
    let error = outcome.unwrap_err();
    assert!(error.downcast_ref::<anychan::SendError<u32>>().is_some());
    let reason = "the consumers of channel `a` have ended without calling `exec::enough`";
    assert!(error.to_string().contains(reason), "{error}");
}

#[test]
fn a_channel_that_nobody_needs_any_more_is_no_bottleneck() {
    let registry = registry_of(&["a"], 0);
    let (source, consumer) = (Op::new("source").writes("a"), Op::new("take").reads("a"));
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let outcome = group.run(|scope| {
        scope.declare([&source, &consumer])?;
        let output = registry.sender::<u32>("a")?;
        scope.go(&source, move || Ok(output.send(1)?));
        scope.go(&consumer, move || {
            wait_until(|| scope.report().bottleneck().is_some());
            Ok(exec::enough("a")?)
        });
        Ok(())
    });
    outcome.unwrap();
    assert!(monitor.report().bottleneck().is_none());
}

#[test]
fn an_undeclared_producer_may_handle_the_refusal() {
    let (registry, consumer) = (registry_of(&["a"], 0), Op::new("take").reads("a"));
    let outcome = Group::new(&registry).run(|scope| {
        scope.declare([&consumer])?;
        scope.go(&consumer, || Ok(exec::enough("a")?));
        Ok(registry.sender::<u32>("a")?.send(1).is_err())
    });
    assert!(outcome.unwrap());
}
