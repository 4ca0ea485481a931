//! Groups that succeed.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anychan::exec::{Group, GroupError, Monitor, Op, OpError, Registry, RegistryError, Scope};

use crate::support::wait_until;

#[test]
fn tasks_borrow_and_return_results() {
    let mut halves = [vec![1, 2], vec![3]];
    let lengths = Group::new(&Registry::new()).run(|scope| {
        let tasks = halves.each_mut().map(|half| {
            scope.go("push", || {
                half.push(0);
                Ok(half.len())
            })
        });
        Ok(tasks.map(|task| task.join().unwrap()))
    });
    assert_eq!(lengths.unwrap(), [3, 2]);
    assert_eq!(halves, [vec![1, 2, 0], vec![3, 0]]);
}

#[test]
fn run_waits_for_tasks_that_nobody_joins_and_for_theirs() {
    fn tree<'env>(scope: Scope<'_, 'env>, depth: u32, leaves: &'env AtomicUsize) {
        scope.go("node", move || {
            match depth {
                0 => drop(leaves.fetch_add(1, SeqCst)),
                _ => (0..2).for_each(|_| tree(scope, depth - 1, leaves)),
            }
            Ok(())
        });
    }
    let leaves = AtomicUsize::new(0);
    let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
        tree(scope, 5, &leaves);
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(leaves.into_inner(), 32);
}

#[test]
fn success_leaves_the_channels_as_they_are() {
    let registry = Registry::new();
    let channel = registry.create("a", "u8", 1).unwrap();
    let group = Group::new(&registry);
    let monitor = group.monitor();
    group.run(|_| Ok(channel.send(7_u8)?)).unwrap();
    monitor.abort("too late");
    assert!(!channel.is_closed());
    assert_eq!(channel.recv::<u8>().unwrap(), 7);
}

#[test]
fn a_watched_channel_still_closes_with_its_last_sender() {
    let sum = Group::new(&Registry::new()).sealed().run(|scope| {
        let (tx, rx) = anychan::bounded(1);
        scope.watch("numbers", rx.clone());
        for n in 1..=4 {
            let tx = tx.clone();
            scope.go("one", move || Ok(tx.send(n)?));
        }
        drop(tx);
        Ok(rx.iter().sum::<i32>())
    });
    assert_eq!(sum.unwrap(), 10);
}

#[test]
fn a_result_that_nobody_waits_for_is_dropped_when_its_task_ends() {
    let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
        let (tx, rx) = anychan::bounded::<u8>(0);
        scope.watch("a", rx.clone());
        let weak = rx.downgrade();
        scope.go("keep", move || {
            wait_until(|| weak.stats().waiting_receivers == 1);
            Ok(tx)
        });
        Ok(rx.iter().count())
    });
    assert_eq!(outcome.unwrap(), 0);
}

#[test]
fn any_operator_type_will_do_for_a_task() {
    for kind in [
        "",
        "with\0nul",
        "größer als die fünfzehn Bytes eines Threadnamens",
    ] {
        let outcome =
            Group::new(&Registry::new()).run(|scope| Ok(scope.go(kind, || Ok(1)).join()?));
        assert_eq!(outcome.unwrap(), 1);
    }
}

#[test]
fn the_kit_crosses_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(
        Registry,
        RegistryError,
        Group,
        GroupError,
        Monitor,
        Op,
        OpError,
        Scope,
    )>();
}

#[test]
fn the_parts_of_a_group_print() {
    let group = Group::new(&Registry::new());
    assert_eq!(
        format!("{group:?} {:?}", group.monitor()),
        "Group { registry: Registry { channels: [], .. }, sealed: false, .. } Monitor { .. }"
    );
    let printed = group.run(|scope| Ok(format!("{scope:?} {:?}", scope.go("idle", || Ok(())))));
    let printed = printed.unwrap();
    assert!(
        printed.starts_with("Scope { .. } Task {") && printed.contains("idle"),
        "{printed}"
    );
}
