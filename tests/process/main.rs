//! What the library does to its process: the threads that it starts, and what survives a `fork`.
//!
//! Both concern the whole process, so each test runs in one of its own.

#![cfg(target_os = "linux")]

#[allow(dead_code, unused_imports, reason = "the API tests use the rest")]
#[path = "../api/support/mod.rs"]
mod support;

mod fork;
mod threads;
mod timers;

use std::env;
use std::process::Command;

/// Starts this binary again to run only the test called `name`, which then runs `test`.
#[track_caller]
fn alone(name: &str, test: impl FnOnce()) {
    const MARKER: &str = "ANYCHAN_TEST_IS_ALONE";
    if env::var_os(MARKER).is_some() {
        return test();
    }
    let output = Command::new(env::current_exe().unwrap())
        .args([name, "--exact", "--nocapture"])
        .env(MARKER, "1")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(
        output.status.success() && stdout.contains(" 1 passed"),
        "{}\n{stdout}{stderr}",
        output.status
    );
}
