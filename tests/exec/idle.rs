//! An idle sealed group costs nothing.

use std::collections::HashMap;
use std::time::Duration;
use std::{env, fs, process, thread};

use anychan::exec::Group;

use crate::support::{registry_of, spawn, wait_until};

/// How often each watchdog of this process has gone to sleep.
fn watchdog_sleeps() -> HashMap<String, String> {
    let threads = fs::read_dir("/proc/self/task").unwrap();
    let statuses = threads.filter_map(|it| fs::read_to_string(it.ok()?.path().join("status")).ok());
    let field = |status: &str, name| {
        status
            .lines()
            .find(|it| it.starts_with(name))
            .unwrap()
            .to_owned()
    };
    (statuses.filter(|it| field(it, "Name:").contains("anychan-watch")))
        .map(|it| (field(&it, "Pid:"), field(&it, "voluntary_ctxt_switches:")))
        .collect()
}

#[test]
fn the_watchdog_of_an_idle_group_sleeps_for_good() {
    // In a process of its own, where no other test has a watchdog.
    if env::var_os("ANYCHAN_TEST_IS_ALONE").is_none() {
        let mut alone = process::Command::new(env::current_exe().unwrap());
        let output = alone
            .arg("idle::")
            .env("ANYCHAN_TEST_IS_ALONE", "1")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(printed.contains("ok. 1 passed"), "{printed}");
    }
    let registry = registry_of(&["idle", "quiet"], 0);
    let outcome = Group::new(&registry).sealed().run(|scope| {
        let (idle, quiet) = (registry.receiver::<u32>("idle")?, registry.get("quiet")?);
        for _ in 0..4000 {
            let idle = idle.clone();
            spawn(scope, "wait", async move {
                Ok(idle.recv_async().await.is_err())
            });
        }
        scope.daemon("heartbeat", move || {
            loop {
                scope.check()?;
                let _ = quiet.recv_timeout::<u32>(Duration::from_millis(5));
            }
        });
        wait_until(|| idle.stats().waiting_receivers == 4000);
        wait_until(|| {
            let before = watchdog_sleeps();
            thread::sleep(Duration::from_millis(700));
            before.len() == 1 && before == watchdog_sleeps()
        });
        Ok(idle.close())
    });
    outcome.unwrap();
}
