//! The command line.

use std::time::Duration;

use anyhow::{Result, bail};

use crate::harness::Cell;

pub const USAGE: &str = "\
Usage: cargo bench -- [OPTION...] [FILTER...]

Runs the cells whose `family/cell/` contains a FILTER, or all of them.

  --quick      3 short rounds, against the strongest peers only
  --peers A,B  against these peers only, or against `none`
  --rounds N   exactly N rounds
  --seed N     draws the same random and held-out cells as an earlier run
  --save       also writes docs/performance.{md,svg,csv}
  --list       names the cells and runs nothing
";

/// The peers that `--quick` keeps.
const STRONGEST: [&str; 3] = ["crossbeam", "crossfire", "kanal"];

pub enum Mode {
    Compare,
    List,
    Help,
    /// Started by the benchmark itself, to run the named cell.
    Worker(String),
    /// Started by `cargo test`, which has nothing to do here.
    Test,
}

pub struct Options {
    pub mode: Mode,
    pub filters: Vec<String>,
    /// The peers that `--peers` named.
    pub peers: Option<Vec<String>>,
    pub quick: bool,
    pub save: bool,
    pub seed: u64,
    /// How long one contender's run should take.
    pub run_time: Duration,
    pub rounds: usize,
    /// The rounds of a cell whose verdict is in doubt.
    pub close_rounds: usize,
}

impl Options {
    pub fn from_env() -> Result<Self> {
        let mut args = pico_args::Arguments::from_env();
        let mode = if let Some(cell) = args.opt_value_from_str("--worker")? {
            Mode::Worker(cell)
        } else if !args.contains("--bench") {
            // The other arguments are meant for a test harness.
            args = pico_args::Arguments::from_vec(Vec::new());
            Mode::Test
        } else if args.contains(["-h", "--help"]) {
            Mode::Help
        } else if args.contains("--list") {
            Mode::List
        } else {
            Mode::Compare
        };

        let quick = args.contains("--quick");
        let (rounds, close_rounds) = match args.opt_value_from_str("--rounds")? {
            Some(0) => bail!("`--rounds` must be at least 1"),
            Some(rounds) => (rounds, rounds),
            None if quick => (3, 3),
            None => (7, 21),
        };
        let peers = args.opt_value_from_str("--peers")?;
        let peers = peers.map(|names: String| names.split(',').map(String::from).collect());
        let save = args.contains("--save");
        let seed = args.opt_value_from_str("--seed")?;

        let filters: Vec<String> = (args.finish().iter())
            .map(|filter| filter.to_string_lossy().into_owned())
            .collect();
        if let Some(unknown) = filters.iter().find(|filter| filter.starts_with('-')) {
            bail!("unknown option `{unknown}`\n\n{USAGE}");
        }
        Ok(Self {
            mode,
            filters,
            peers,
            quick,
            save,
            seed: seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            run_time: Duration::from_millis(if quick { 8 } else { 15 }),
            rounds,
            close_rounds,
        })
    }

    /// A final slash lets `1x1/1/` pick one cell, where `1x1/1` also picks `1x1/16`.
    pub fn selects(&self, path: &str) -> bool {
        let path = format!("{path}/");
        self.filters.is_empty() || self.filters.iter().any(|filter| path.contains(filter))
    }

    pub fn admits_peer(&self, cell: &Cell, name: &str) -> bool {
        match &self.peers {
            Some(peers) => peers.iter().any(|peer| peer == name),
            None => !self.quick || cell.needs_every_peer || STRONGEST.contains(&name),
        }
    }
}
