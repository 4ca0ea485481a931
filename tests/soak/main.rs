//! A soak test: random mixes of every kind of call, worker and ending, accounting for every value.
//!
//! ```sh
//! cargo test --release --test soak -- --seconds 60
//! ```
//!
//! The run is a series of episodes, each on new channels: many short chaotic ones, and some streams
//! that last long enough for rings to grow and both ends to pace themselves. A seed fixes each
//! episode's plan, but not how its threads are scheduled, so `--episode` repeats one until the time
//! is up.

mod call;
mod episode;
mod ledger;
mod meddler;
mod plan;
mod receiving;
mod sending;
mod watchdog;
mod worker;

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use fastrand::Rng;

use plan::Plan;

const USAGE: &str = "usage: soak [--seconds N] [--seed N] [--episode N]";
const REPORT_EVERY: Duration = Duration::from_secs(10);

struct Options {
    time_limit: Duration,
    seed: u64,
    episode: Option<u64>,
}

impl Options {
    fn parse() -> anyhow::Result<Self> {
        let mut arguments = pico_args::Arguments::from_env();
        let mut number = |name| arguments.opt_value_from_str::<_, u64>(name).context(name);
        let options = Self {
            time_limit: Duration::from_secs(number("--seconds")?.unwrap_or(10)),
            seed: number("--seed")?.unwrap_or_else(|| fastrand::u64(..)),
            episode: number("--episode")?,
        };
        let unknown = arguments.finish();
        ensure!(unknown.is_empty(), "unknown arguments {unknown:?}");
        Ok(options)
    }
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse().context(USAGE)?;
    let cores = std::thread::available_parallelism()?;
    println!("soak: seed {}, cores {cores}", options.seed);

    watchdog::start();
    let runtime = tokio::runtime::Builder::new_multi_thread().build()?;
    let mut seeds = Rng::with_seed(options.seed);
    let (start, mut next_report) = (Instant::now(), REPORT_EVERY);
    let (mut episodes, mut streams, mut received, mut discarded) = (0_u64, 0, 0, 0);
    loop {
        let plan = Plan::draw(options.episode.unwrap_or_else(|| seeds.u64(..)));
        episodes += 1;
        streams += u64::from(plan.is_stream);
        let account = episode::run(plan, &runtime);
        received += account.received.count;
        discarded += account.accepted() - account.received.count;

        let elapsed = start.elapsed();
        if elapsed >= next_report.min(options.time_limit) {
            next_report += REPORT_EVERY;
            println!(
                "{:>5} s: {episodes} episodes ({streams} streams), {received} messages received, \
                 {discarded} evicted or discarded",
                elapsed.as_secs()
            );
        }
        if elapsed >= options.time_limit {
            println!("soak: every value is accounted for");
            return Ok(());
        }
    }
}
