//! Progress, Markdown tables, and the copy of them in `docs/`.

mod chart;
mod table;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::options::Options;
pub use table::{Table, summary};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const START: &str = "<!-- results:start -->";
const END: &str = "<!-- results:end -->";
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

/// On a terminal each line replaces the last, and an empty one clears it.
pub fn progress(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r{line:70}\r");
    } else if !line.is_empty() {
        eprintln!("{line}");
    }
}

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

/// Replaces the results in `docs/performance.md` and redraws `docs/performance.svg`.
pub fn save(conditions: &str, tables: &[Table]) -> Result<()> {
    let path = Path::new(ROOT).join("docs/performance.md");
    let cannot = |verb: &str| format!("cannot {verb} {}", path.display());
    let page = fs::read_to_string(&path).with_context(|| cannot("read"))?;
    let (before, after) = (page.split_once(START))
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
        .with_context(|| cannot(&format!("find `{START}` and then `{END}` in")))?;

    let mut results = format!(
        "{conditions}\n![Each cell's ratio, by family](performance.svg)\n\n{}\n",
        summary(tables)
    );
    results.extend(tables.iter().map(|table| format!("{table}\n")));
    fs::write(&path, format!("{before}{START}\n\n{results}{END}{after}"))
        .with_context(|| cannot("write"))?;
    fs::write(path.with_extension("svg"), chart::draw(tables)).context("cannot write the chart")
}
