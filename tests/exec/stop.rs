//! A graceful stop.

use std::thread;

use anychan::exec::{Group, Op, Registry};

use crate::support::{Boom, assert_boom, registry_of, setups, spawn, wait_until};

#[test]
fn the_sources_stop_and_what_is_in_flight_drains() {
    for ((runner, link, capacity), is_early) in setups().flat_map(|it| [(it, false), (it, true)]) {
        let registry = Registry::new();
        let (source, relay) = (
            Op::new("count").writes("a"),
            Op::new("relay").reads("a").writes("b"),
        );
        let group = Group::new(&registry).sealed();
        let monitor = group.monitor();
        if is_early {
            monitor.stop();
        }
        let outcome = group.run(|scope| {
            let [a, b] = ["a", "b"].map(|name| link.open((&registry, scope), name, capacity));
            scope.declare([&source, &relay])?;
            runner.start(scope, &source, runner.count(a.0));
            runner.start(scope, &relay, runner.relay(a.1, vec![b.0]));
            if !is_early {
                // Every channel is full, and the relay holds one more.
                wait_until(|| b.1.stats().waiting_senders == 1 && scope.waits().len() == 2);
                thread::scope(|outsiders| drop(outsiders.spawn(|| monitor.stop())));
            }
            Ok(b.1.iter().collect::<Vec<_>>())
        });
        let (rows, sent) = (outcome.unwrap(), monitor.report().channels()[0].stats.sent);
        assert_eq!(rows, Vec::from_iter(0..sent as u32));
        assert_eq!(rows.is_empty(), is_early);
    }
}

#[test]
fn a_stop_between_two_declarations_fails_nothing() {
    for order in [[0, 1, 2], [2, 1, 0]] {
        let registry = registry_of(&["a", "b"], 0);
        let ops = [
            Op::new("source").writes("a"),
            Op::new("relay").reads("a").writes("b"),
            Op::new("sink").reads("b"),
        ];
        let group = Group::new(&registry).sealed();
        group.monitor().stop();
        let outcome = group.run(|scope| {
            order.iter().try_for_each(|&it| scope.declare([&ops[it]]))?;
            let (a, b) = (registry.get("a")?, registry.get("b")?);
            scope.go(&ops[0], move || Ok(a.send(1_u32)?));
            scope.go(&ops[1], || {
                Ok(registry.receiver::<u32>("a")?.iter().count())
            });
            Ok(scope
                .go(&ops[2], move || Ok(b.receiver::<u32>()?.iter().count()))
                .join()?)
        });
        assert_eq!(outcome.unwrap(), 0);
    }
}

#[test]
fn an_undeclared_source_of_a_declared_consumer_loses_nothing() {
    let (registry, sink) = (registry_of(&["a"], 0), Op::new("count").reads("a"));
    let (group, a) = (Group::new(&registry), &registry.get("a").unwrap());
    let monitor = &group.monitor();
    let outcome = group.run(|scope| {
        scope.declare([&sink])?;
        scope.go("feed", || {
            while !monitor.is_stopping() {
                a.send(1_u32)?;
            }
            Ok(a.close())
        });
        wait_until(|| a.stats().waiting_senders == 1);
        monitor.stop();
        let count = scope.go(&sink, || Ok(a.receiver::<u32>()?.iter().count()));
        Ok(count.join()?)
    });
    assert_eq!(outcome.unwrap(), 1);
}

#[test]
fn a_source_that_closes_by_hand_can_ask() {
    let registry = registry_of(&["a"], 0);
    let (group, a) = (Group::new(&registry).sealed(), &registry.get("a").unwrap());
    let monitor = group.monitor();
    let outcome = group.run(|scope| {
        scope.go("count", move || {
            while !scope.is_stopping() {
                a.send(1_u32)?;
            }
            Ok(a.close())
        });
        a.recv::<u32>()?;
        monitor.stop();
        Ok(a.receiver::<u32>()?.iter().count())
    });
    assert!(outcome.unwrap() <= 1);
}

#[test]
fn a_consumer_that_fails_while_it_drains_fails_the_run() {
    let registry = registry_of(&["a"], 0);
    let (source, sink) = (Op::new("source").writes("a"), Op::new("sink").reads("a"));
    let group = Group::new(&registry);
    group.monitor().stop();
    let outcome = group.run(|scope| {
        scope.declare([&source, &sink])?;
        scope.go(&source, || Ok(registry.get("a")?.send(1_u32)?));
        scope.go::<()>(&sink, || {
            registry.receiver::<u32>("a")?.iter().count();
            Err(Boom.into())
        });
        Ok(())
    });
    assert_boom(outcome, "sink");
}

#[test]
fn an_async_source_that_waits_for_something_else_is_dropped() {
    let (registry, source) = (registry_of(&["a"], 0), Op::new("listen").writes("a"));
    let group = Group::new(&registry);
    let monitor = group.monitor();
    let outcome = group.run(|scope| {
        scope.declare([&source])?;
        let (_socket, incoming) = anychan::bounded::<u32>(0);
        let listener = incoming.downgrade();
        spawn(
            scope,
            &source,
            async move { Ok(incoming.recv_async().await?) },
        );
        wait_until(|| listener.stats().waiting_receivers == 1);
        monitor.stop();
        wait_until(|| listener.is_closed());
        Ok(listener.stats().receivers)
    });
    assert_eq!(outcome.unwrap(), 0);
}
