//! What a group allocates. Each test stays on one thread, which counts for itself.

use allocation_counter::measure;
use anychan::exec::{self, Group, Op};
use futures::FutureExt;
use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;

use crate::support::{Boom, Runner, registry_of};

/// Runs endless producers until their consumer has had enough, or fails.
fn run(producers: usize, fails: bool) {
    let (registry, mut pool) = (registry_of(&["a"], 0), LocalPool::new());
    let (count, take) = (Op::new("count").writes("a"), Op::new("take").reads("a"));
    let spawner = pool.spawner();
    let main = async |scope: exec::Scope<'static, 'static>| {
        scope.declare((0..producers).map(|_| &count).chain([&take]))?;
        for _ in 0..producers {
            let task = scope.task(&count, Runner::Tokio.count(registry.sender("a")?));
            spawner.spawn_local(task.map(drop))?;
        }
        let end = async move {
            if fails {
                Err(Boom.into())
            } else {
                Ok(exec::enough("a")?)
            }
        };
        Ok(spawner.spawn_local(scope.task(&take, end).map(drop))?)
    };
    assert_eq!(
        pool.run_until(Group::new(&registry).run_async(main))
            .is_err(),
        fails
    );
}

#[test]
fn memory_grows_in_step_with_the_tasks() {
    for fails in [false, true] {
        let [few, many] =
            [500, 16_000].map(|tasks| measure(|| run(tasks, fails)).bytes_total / tasks as u64);
        assert!(
            many <= 2 * few && many < 8192,
            "{few} and {many} bytes for each task"
        );
    }
}

#[test]
fn a_group_leaves_nothing_behind() {
    for fails in [false, true] {
        // The table of running groups is shared with other tests, whose threads may free its nodes.
        let leaks = |_| measure(|| run(10, fails)).bytes_current != 0;
        assert!(!(0..20).all(leaks));
    }
}

#[test]
fn a_reset_keeps_a_channel_preallocated() {
    let registry = registry_of(&["a"], 1000);
    registry.sender::<u32>("a").unwrap().preallocate().unwrap();
    let tx = registry.reset("a").unwrap().sender::<u32>().unwrap();
    let heap = measure(|| (0..1000).for_each(|n| tx.try_send(n).unwrap()));
    assert_eq!((heap.bytes_total, heap.bytes_current), (0, 0));
}
