//! Progress, Markdown tables, and the results that are kept in `docs/`.

mod chart;
mod conditions;
mod data;
mod markdown;
pub mod summary;
mod table;

use std::fs;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result};

pub use conditions::conditions;
pub use table::Table;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const START: &str = "<!-- results:start -->";
const END: &str = "<!-- results:end -->";

/// On a terminal each line replaces the last, and an empty one clears it.
pub fn progress(line: &str) {
    if io::stderr().is_terminal() {
        eprint!("\r{line:70}\r");
    } else if !line.is_empty() {
        eprintln!("{line}");
    }
}

/// Replaces the summary in `docs/performance.md`, and the chart and the data file beside it.
pub fn save(conditions: &str, tables: &[Table]) -> Result<()> {
    let path = Path::new(ROOT).join("docs/performance.md");
    let write = |extension, text: String| {
        let path = path.with_extension(extension);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    // These come first, so that a damaged page does not cost the run's figures.
    write("csv", data::csv(conditions, tables))?;
    write("svg", chart::draw(tables))?;

    let cannot = |verb: &str| format!("cannot {verb} {}", path.display());
    let page = fs::read_to_string(&path).with_context(|| cannot("read"))?;
    let (before, after) = (page.split_once(START))
        .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
        .with_context(|| cannot(&format!("find `{START}` and then `{END}` in")))?;
    let summary = summary::of(tables);
    let chart = "![Each cell's ratio, by workload](performance.svg)";
    let results = format!("{summary}\n{chart}\n\n{conditions}");
    write("md", format!("{before}{START}\n\n{results}\n{END}{after}"))
}
