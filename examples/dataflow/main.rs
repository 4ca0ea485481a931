//! Runs a dataflow graph, read from a JSON file, over text.
//!
//! ```text
//! cargo run --example dataflow -- [--graph FILE] [--out DIRECTORY] [--mermaid | --dot] [FILE...]
//! ```
//!
//! By default, `words.json` counts the words of `LICENSE-APACHE` and copies its first lines, into
//! `target/dataflow`. The run ends with a report of the channels and the bottleneck: a table, or a
//! drawing. Ctrl-C stops the reading and keeps the results for what was read; a second one aborts.
//!
//! - `graph.rs` is the file's format, and turns a file into channels and operators.
//! - `operators.rs` is what the operators do.
//! - `output.rs` keeps the output files out of sight until the whole run has succeeded.

mod graph;
mod operators;
mod output;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anychan::exec::{BoxError, Group, Monitor, Registry, Report};
use tokio::runtime::Runtime;
use tokio::signal;

use graph::{Body, Graph, Node};
use output::Output;

type Result<T> = std::result::Result<T, BoxError>;

const USAGE: &str =
    "usage: dataflow [--graph FILE] [--out DIRECTORY] [--mermaid | --dot] [FILE...]";

struct Options {
    graph: PathBuf,
    out: PathBuf,
    inputs: Vec<PathBuf>,
    show: fn(&Report) -> String,
}

fn main() -> ExitCode {
    match Options::from_command_line().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    let graph = Graph::load(&options.graph)?;
    let registry = graph.create_channels()?;
    let mut output = Output::new(options.out);
    let nodes = graph.connect(&registry, &options.inputs, &mut output)?;

    let runtime = Runtime::new()?;
    let outcome = execute(nodes, &registry, &runtime);
    // Dropping the runtime would wait for an abandoned read, which on a terminal may never return.
    runtime.shutdown_background();
    let report = outcome?;

    output.commit()?;
    println!("{}", (options.show)(&report).trim_end());
    Ok(())
}

fn execute(nodes: Vec<Node>, registry: &Registry, runtime: &Runtime) -> Result<Report> {
    // Sealed, so a graph that cannot finish fails with a deadlock report.
    let group = Group::new(registry).sealed();
    let monitor = group.monitor();
    handle_ctrl_c(runtime, monitor.clone())?;

    group.run(|scope| {
        // From here on each channel closes by itself, when its last producer has succeeded.
        scope.declare(nodes.iter().map(|node| &node.op))?;
        for Node { op, body } in nodes {
            // The group waits for its tasks and collects their errors, so no handle is kept.
            match body {
                Body::Blocking(code) => drop(scope.go(op, code)),
                Body::Async(future) => drop(runtime.spawn(scope.task(op, future))),
            }
        }
        Ok(())
    })?;
    Ok(monitor.report())
}

fn handle_ctrl_c(runtime: &Runtime, monitor: Monitor) -> Result<()> {
    // Unlike `signal::ctrl_c`, these listen at once, before any operator has started.
    let _context = runtime.enter();
    #[cfg(unix)]
    let mut ctrl_c = signal::unix::signal(signal::unix::SignalKind::interrupt())?;
    #[cfg(windows)]
    let mut ctrl_c = signal::windows::ctrl_c()?;

    runtime.spawn(async move {
        ctrl_c.recv().await;
        eprintln!("stopping; press Ctrl-C again to abort");
        monitor.stop();
        ctrl_c.recv().await;
        monitor.abort("aborted by a second Ctrl-C");
    });
    Ok(())
}

impl Options {
    fn from_command_line() -> Result<Self> {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut arguments = pico_args::Arguments::from_env();
        let graph = arguments.opt_value_from_str("--graph")?;
        let out = arguments.opt_value_from_str("--out")?;
        let show = match (arguments.contains("--mermaid"), arguments.contains("--dot")) {
            (false, false) => Report::to_string,
            (true, false) => Report::to_mermaid,
            (false, true) => Report::to_dot,
            (true, true) => return Err(USAGE.into()),
        };
        let mut inputs = Vec::new();
        for argument in arguments.finish() {
            if argument.as_encoded_bytes().starts_with(b"-") {
                return Err(USAGE.into());
            }
            inputs.push(argument.into());
        }
        if inputs.is_empty() {
            inputs.push(repository.join("LICENSE-APACHE"));
        }
        Ok(Self {
            graph: graph.unwrap_or_else(|| repository.join("examples/dataflow/words.json")),
            out: out.unwrap_or_else(|| repository.join("target/dataflow")),
            inputs,
            show,
        })
    }
}
