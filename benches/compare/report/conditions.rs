//! The command, the machine and the peers' versions.

use std::path::Path;
use std::{env, fs};

use super::ROOT;
use crate::options::Options;

const PEER_CRATES: [&str; 8] = [
    "async-channel",
    "crossbeam-channel",
    "crossfire",
    "flume",
    "kanal",
    "tokio",
    "tokio-stream",
    "tokio-util",
];

/// What a reader needs to repeat the run.
pub fn conditions(options: &Options) -> String {
    let mut command = format!("cargo bench -- --seed {}", options.seed);
    if options.quick {
        command += " --quick";
    } else if options.rounds == options.close_rounds {
        command += &format!(" --rounds {}", options.rounds);
    }
    if let Some(peers) = &options.peers {
        command += &format!(" --peers {}", peers.join(","));
    }
    for filter in &options.filters {
        command += &format!(" {filter}");
    }
    format!(
        "`{command}` on {} cores of {} ({}, {}).\nPeers: {}.\n",
        crate::harness::cores(),
        processor().unwrap_or_else(|| "an unnamed processor".into()),
        env::consts::OS,
        env::consts::ARCH,
        peer_versions().join(", "),
    )
}

fn processor() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}

fn peer_versions() -> [String; PEER_CRATES.len()] {
    let lock = fs::read_to_string(Path::new(ROOT).join("Cargo.lock")).unwrap_or_default();
    PEER_CRATES.map(|name| {
        let heading = format!("name = \"{name}\"");
        let line = lock.lines().skip_while(|line| *line != heading).nth(1);
        let version = line.and_then(|line| line.split('"').nth(1));
        format!("{name} {}", version.unwrap_or("(version unknown)"))
    })
}
