//! The graph file, and how it becomes channels and operators that are ready to start.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anychan::exec::{Op, Registry};
use anychan::{AnyReceiver, AnySender};
use futures::future::BoxFuture;
use serde::Deserialize;

use crate::Result;
use crate::operators::{self, Batch};
use crate::output::Output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Graph {
    channels: Vec<Channel>,
    operators: Vec<Operator>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Channel {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    /// Without one the channel is unbounded.
    limit: Option<Limit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Limit {
    Values(usize),
    Bytes(usize),
}

/// `from` and `to` name channels. Each variant runs the function of its name in `operators.rs`.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[rustfmt::skip]
enum Operator {
    Read { to: String },
    Tee { from: String, to: Vec<String> },
    Take { from: String, to: String, count: usize },
    Delay { from: String, to: String, millis: u32 },
    Split { from: String, to: String },
    Window { from: String, to: String, count: NonZeroUsize, millis: u32 },
    Partition { from: String, to: Vec<String> },
    Count { from: String, to: String },
    Write { from: String, file: PathBuf },
}

/// An operator that holds its channels, and has not started.
pub struct Node {
    pub op: Op,
    pub body: Body,
}

pub enum Body {
    Blocking(Box<dyn FnOnce() -> Result<()> + Send>),
    Async(BoxFuture<'static, Result<()>>),
}

impl Graph {
    pub fn load(path: &Path) -> Result<Self> {
        let parse = || -> Result<Self> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
        let mut graph = parse().map_err(|error| format!("{}: {error}", path.display()))?;
        graph.path = path.to_owned();
        Ok(graph)
    }

    pub fn create_channels(&self) -> Result<Registry> {
        let registry = Registry::new();
        registry.register_cloneable::<Batch>("Batch")?;
        registry.register_weight(String::len);
        registry.register_weight::<Batch>(|batch| batch.iter().map(String::len).sum());
        for channel in &self.channels {
            let (name, type_name) = (&channel.name, &channel.type_name);
            match channel.limit {
                None => registry.create(name, type_name, None)?,
                Some(Limit::Values(limit)) => registry.create(name, type_name, limit)?,
                Some(Limit::Bytes(limit)) => registry.create_weighted(name, type_name, limit)?,
            };
        }
        Ok(registry)
    }

    /// Finds every wrong channel name and port type, while nothing runs yet.
    pub fn connect(
        &self,
        registry: &Registry,
        inputs: &[PathBuf],
        output: &mut Output,
    ) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        for (number, operator) in (1..).zip(&self.operators) {
            // Errors point into the graph file, not into this program.
            let place = format!("{}, operator {number}", self.path.display());
            let op = operator.describe().with_call_stack([place]);
            let body = operator.connect(registry, inputs, output);
            let body = body.map_err(|error| op.annotate(error))?;
            nodes.push(Node { op, body });
        }
        Ok(nodes)
    }
}

impl Operator {
    /// What the group needs to know to end the edges, and to draw them.
    fn describe(&self) -> Op {
        match self {
            Self::Read { to } => Op::new("read").writes(to),
            Self::Tee { from, to } => to.iter().fold(Op::new("tee").reads(from), Op::writes),
            Self::Take { from, to, .. } => Op::new("take").reads(from).writes(to),
            Self::Delay { from, to, .. } => Op::new("delay").reads(from).writes(to),
            Self::Split { from, to } => Op::new("split").reads(from).writes(to),
            Self::Window { from, to, .. } => Op::new("window").reads(from).writes(to),
            Self::Partition { from, to } => {
                to.iter().fold(Op::new("partition").reads(from), Op::writes)
            }
            Self::Count { from, to } => Op::new("count").reads(from).writes(to),
            Self::Write { from, .. } => Op::new("write").reads(from),
        }
    }

    /// Asking the registry for a typed handle is the type check. The compiler infers which type to
    /// ask for from the operator's signature, so no table of port types can go out of date.
    fn connect(&self, registry: &Registry, files: &[PathBuf], output: &mut Output) -> Result<Body> {
        Ok(match self {
            Self::Tee { to, .. } | Self::Partition { to, .. } if to.is_empty() => {
                return Err("`to` must name at least one channel".into());
            }
            Self::Read { to } => {
                let future = operators::read(files.to_vec(), registry.sender(to)?);
                Body::Async(Box::pin(future))
            }
            Self::Tee { from, to } => {
                let rx = any_receiver(registry, from)?;
                let txs = to.iter().map(|to| sender_like(registry, from, to));
                let txs = txs.collect::<Result<_>>()?;
                Body::Blocking(Box::new(|| operators::tee(rx, txs)))
            }
            Self::Take { from, to, count } => {
                let rx = any_receiver(registry, from)?;
                let tx = sender_like(registry, from, to)?;
                let (from, count) = (from.clone(), *count);
                Body::Blocking(Box::new(move || operators::take(&from, rx, tx, count)))
            }
            Self::Delay { from, to, millis } => {
                let rx = any_receiver(registry, from)?;
                let tx = sender_like(registry, from, to)?;
                let pause = Duration::from_millis((*millis).into());
                Body::Async(Box::pin(operators::delay(rx, tx, pause)))
            }
            Self::Split { from, to } => {
                let (rx, tx) = (registry.receiver(from)?, registry.sender(to)?);
                Body::Blocking(Box::new(|| operators::split(rx, tx)))
            }
            Self::Window {
                from,
                to,
                count,
                millis,
            } => {
                let (rx, tx) = (registry.receiver(from)?, registry.sender(to)?);
                let patience = Duration::from_millis((*millis).into());
                Body::Async(Box::pin(operators::window(rx, tx, *count, patience)))
            }
            Self::Partition { from, to } => {
                let rx = registry.receiver(from)?;
                let txs = to.iter().map(|to| Ok(registry.sender(to)?));
                let txs = txs.collect::<Result<_>>()?;
                Body::Blocking(Box::new(|| operators::partition(rx, txs)))
            }
            Self::Count { from, to } => {
                let (rx, tx) = (registry.receiver(from)?, registry.sender(to)?);
                Body::Blocking(Box::new(|| operators::count(rx, tx)))
            }
            Self::Write { from, file } => {
                let (rx, file) = (registry.receiver(from)?, output.create(file)?);
                Body::Blocking(Box::new(|| operators::write(rx, file)))
            }
        })
    }
}

fn any_receiver(registry: &Registry, name: &str) -> Result<AnyReceiver> {
    Ok(registry.get(name)?.any_receiver()?)
}

/// The output of an operator that passes on values of any type, which must be that of its input.
fn sender_like(registry: &Registry, from: &str, to: &str) -> Result<AnySender> {
    let sender = registry.get(to)?.any_sender()?;
    let given = any_receiver(registry, from)?.element_type();
    let taken = sender.element_type();
    if given != taken {
        return Err(format!("channel `{from}` carries {given}, but `{to}` carries {taken}").into());
    }
    Ok(sender)
}
