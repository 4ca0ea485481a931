//! Channels that somebody gives a cause, and the epochs after a failure.

use std::thread;

use anychan::exec::{Group, Registry};

use crate::support::{Boom, expect, registry_of};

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
fn a_cause_is_blamed_for_the_closed_error_or_the_deadlock_that_follows() {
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
fn a_given_cause_is_blamed_for_the_panic_of_a_task_that_unwraps_it() {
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
fn an_abort_before_the_run_is_not_taken_for_a_stale_channel() {
    let group = Group::new(&registry_of(&["a"], 0));
    group.monitor().abort(Boom);
    assert_eq!(group.run(|_| Ok(())).unwrap_err().to_string(), "boom");
}
