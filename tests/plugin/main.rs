//! A host and a plugin, each with its own copy of the crate.
//!
//! `fixture` holds both, so that they come from one build. The host runs one scenario and exits,
//! which turns a crash into an ordinary failure here.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The directory of the host and the plugin.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let fixture = root.join("tests/plugin/fixture");
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin");
    // nextest gives each test a process, and they must not rewrite the lock file at once.
    fs::create_dir_all(&target).unwrap();
    let turn = File::create(target.join("turn")).unwrap();
    #[allow(
        clippy::incompatible_msrv,
        reason = "only the library has to build on it"
    )]
    turn.lock().unwrap();
    fs::copy(root.join("Cargo.lock"), fixture.join("Cargo.lock")).unwrap();
    let output = Command::new(env!("CARGO"))
        .current_dir(fixture)
        .args(["build", "--quiet", "--target-dir"])
        .arg(&target)
        .output()
        .expect("cargo can be started");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    target.join("debug")
});

#[track_caller]
fn assert_passes(scenario: &str) {
    let output = Command::new(BUILT.join("host"))
        .arg(BUILT.join(format!("{DLL_PREFIX}plugin{DLL_SUFFIX}")))
        .arg(scenario)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}\n{errors}", output.status);
}

#[test]
fn every_value_arrives_when_both_sides_send_on_one_channel() {
    assert_passes("both-send");
}

#[test]
fn every_value_arrives_when_both_sides_block_on_a_small_or_unbuffered_channel() {
    assert_passes("both-block");
}

#[test]
fn a_close_from_either_side_releases_the_other_and_shows_its_cause() {
    assert_passes("close");
}

#[test]
#[cfg_attr(
    not(all(target_os = "linux", target_env = "gnu")),
    ignore = "needs a `dlclose` that unloads, and reads /proc"
)]
fn a_plugin_that_has_used_a_private_channel_unloads() {
    assert_passes("unload");
}
