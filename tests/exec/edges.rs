//! Declared edges, which end by themselves.

use anychan::exec::{EdgeError, Group, Op, Registry};

use crate::support::{Boom, Link, assert_boom, blamed, registry_of, setups, wait_until};

#[test]
fn an_output_closes_when_its_last_producer_has_succeeded() {
    for (runner, link, capacity) in setups() {
        let (registry, producer) = (Registry::new(), Op::new("produce").writes("rows"));
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "rows", capacity);
            scope.declare([&producer; 3])?;
            let mut rows = Vec::new();
            // One at a time, so that each could seem the last.
            for n in 0..3 {
                let tx = tx.clone();
                runner.start(scope, &producer, async move { runner.send(&tx, n).await });
                rows.push(rx.recv()?);
            }
            // The main block still holds a sender.
            rows.extend(&rx);
            Ok((rows, rx.cause().is_none()))
        });
        assert_eq!(outcome.unwrap(), (vec![0, 1, 2], true));
    }
}

#[test]
fn an_output_does_not_end_well_if_one_producer_fails() {
    for (runner, link, capacity) in setups() {
        let (registry, mut committed) = (Registry::new(), false);
        let [good, bad] = ["good", "bad"].map(|kind| Op::new(kind).writes("rows"));
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "rows", capacity);
            scope.declare([&good, &bad])?;
            runner.start(scope, &good, async move { runner.send(&tx, 1).await });
            rx.recv()?;
            runner.start(scope, &bad, async { Err(Boom.into()) });
            rx.iter().count();
            committed = true;
            Ok(())
        });
        assert_boom(outcome, "bad");
        assert!(!committed);
    }
}

#[test]
fn a_declared_producer_may_still_close_by_hand() {
    let (registry, producer) = (registry_of(&["rows"], 0), Op::new("produce").writes("rows"));
    let rows = registry.get("rows").unwrap();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        scope.declare([&producer])?;
        scope.go(&producer, || Ok(rows.send(1_u32).map(|()| rows.close())?));
        Ok(rows.receiver::<u32>()?.iter().count())
    });
    assert_eq!(outcome.unwrap(), 1);
}

#[test]
fn an_operator_with_edges_must_be_declared_once_for_each_task() {
    for declarations in [0, 1] {
        let producer = Op::new("produce").writes("rows");
        let outcome = Group::new(&registry_of(&["rows"], 0)).run(|scope| {
            scope.declare(vec![&producer; declarations])?;
            for _ in 0..=declarations {
                scope.go(&producer, || Ok(()));
            }
            Ok(())
        });
        let error = outcome.unwrap_err();
        assert_eq!(blamed(&error), "produce");
        assert!(
            error
                .downcast_ref::<EdgeError>()
                .unwrap()
                .to_string()
                .contains("scope.declare")
        );
    }
}

#[test]
fn an_unknown_name_is_refused_and_nothing_is_declared() {
    let (good, bad) = (Op::new("good").writes("rows"), Op::new("bad").reads("rowz"));
    let outcome = Group::new(&registry_of(&["rows"], 0)).run(|scope| {
        Ok((
            scope.declare([&good, &bad]).unwrap_err(),
            scope.report().to_dot(),
        ))
    });
    let (error, drawing) = outcome.unwrap();
    assert_eq!(
        error.to_string(),
        "operator `bad` uses channel `rowz`, which the group does not have; channels: `rows`"
    );
    assert!(!drawing.contains("good"));
}

#[test]
fn an_edge_that_has_ended_takes_no_more_operators() {
    let (registry, producer) = (Registry::new(), Op::new("produce").writes("rows"));
    let outcome = Group::new(&registry).run(|scope| {
        let (_tx, rx) = Link::Registered.open((&registry, scope), "rows", 0);
        scope.declare([&producer])?;
        scope.go(&producer, || Ok(()));
        wait_until(|| rx.is_closed());
        Ok(scope.declare([&producer])?)
    });
    assert!(outcome.unwrap_err().to_string().contains("which has ended"));
}

#[test]
fn a_group_lets_go_of_a_watched_edge_when_it_returns() {
    let (tx, rx) = anychan::bounded::<u8>(0);
    let group = Group::new(&Registry::new());
    let _outlives_the_group = group.monitor();
    let outcome = group.run(|scope| {
        scope.watch("rows", rx.clone());
        Ok(scope.declare([&Op::new("never started").writes("rows").reads("rows")])?)
    });
    outcome.unwrap();
    assert_eq!((tx.stats().senders, rx.stats().receivers), (1, 1));
}
