//! Runs in which stops, failures, daemons and nested groups meet.

use anychan::exec::{Group, Op, Registry};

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
