//! The graph of declared operators, and how its edges end.
//!
//! An operator is *active* from its declaration until it succeeds or is stopped.
//!
//! 1. An edge closes when it has no active writer left.
//! 2. An edge is *unneeded* when no reader is left, and one of them has had enough.
//! 3. An operator whose outputs are all unneeded is stopped, and has had enough of its inputs.
//! 4. A graceful stop stops the operators that have no inputs.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::{mem, panic};

use parking_lot::Mutex;

use super::channel_set::{ChannelSet, NamedChannel};
use super::drain::discard_until_closed;
use super::names::suggest;
use super::task_state::TaskState;
use super::{Op, Stopped};
use crate::wait::{ActorId, act_as};
use crate::{AnyReceiver, AnySender, ChannelId, Direction};

/// Says that the calling task needs nothing more from its input `channel`, as `take 10` would.
///
/// Once no consumer needs a channel, its producers are stopped, and so are theirs, unless they also
/// feed a consumer that still does. The group can then succeed. See [`Stopped`] for what a stopped
/// operator sees.
///
/// # Errors
///
/// Unless the caller is a task whose [declared](super::Scope::declare) operator reads `channel`.
///
/// ```
/// use anychan::exec::{self, Group, Op, Registry};
///
/// let registry = Registry::new();
/// let numbers = registry.create("numbers", "u64", 4)?;
/// let (count, take) = (Op::new("count").writes("numbers"), Op::new("take").reads("numbers"));
/// let first = Group::new(&registry).run(|scope| {
///     scope.declare([&count, &take])?;
///     scope.go(&count, || Ok((0_u64..).try_for_each(|n| numbers.send(n))?));
///     let first = scope.go(&take, || {
///         let first: Vec<u64> = numbers.receiver()?.iter().take(3).collect();
///         exec::enough("numbers")?;
///         Ok(first)
///     });
///     Ok(first.join()?)
/// })?;
/// assert_eq!(first, [0, 1, 2]);
/// # Ok::<(), anychan::exec::BoxError>(())
/// ```
pub fn enough(channel: &str) -> Result<(), EdgeError> {
    let not_an_input = || EdgeError(Problem::NotAnInput(channel.to_owned()));
    let task = TaskState::current().ok_or_else(not_an_input)?;
    let node = *task.node.get().ok_or_else(not_an_input)?;
    task.group.edges.change(task.id, |graph| {
        let edge = graph.nodes[node.0]
            .input_named(channel)
            .ok_or_else(not_an_input)?;
        graph.stop_reading(node, Some(edge), true);
        Ok(())
    })
}

/// Why operators could not be declared or started, or why [`enough`] was refused.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct EdgeError(Problem);

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("operator `{op}` uses channel `{name}`, which the group does not have; {hint}")]
    UnknownChannel {
        op: String,
        name: String,
        hint: String,
    },
    #[error(
        "operator `{op}` uses channel `{name}`, which has ended: declare all its producers and consumers together"
    )]
    Ended { op: String, name: String },
    #[error(
        "an operator that reads or writes channels must be given to `scope.declare`, once for each of its tasks"
    )]
    Undeclared,
    #[error("`enough` must be called by a task whose operator is declared to read channel `{0}`")]
    NotAnInput(String),
}

#[derive(Clone, Copy)]
pub(super) struct NodeKey(usize);

#[derive(Default)]
pub(super) struct Edges(Mutex<Graph>);

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    by_channel: HashMap<ChannelId, usize>,
    unstarted: HashMap<Op, VecDeque<NodeKey>>,
    is_stopping: bool,
    /// The edges to which the rules must be applied again.
    changed: Vec<usize>,
    /// These run the user's destructors and wakers, so they wait until the lock is free.
    effects: Vec<Effect>,
}

struct Node {
    op: Op,
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    /// The inputs that it has not had enough of.
    reading: Vec<usize>,
    needed_outputs: usize,
    is_active: bool,
    task: Weak<TaskState>,
}

struct Edge {
    channel: Arc<NamedChannel>,
    writers: Vec<NodeKey>,
    active_writers: usize,
    active_readers: usize,
    has_had_enough: bool,
    state: State,
    /// These keep a watched channel from closing when an operator drops its own handle.
    sender: Option<AnySender>,
    receiver: Option<AnyReceiver>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Unneeded,
    Ended,
}

enum Effect {
    Close(Arc<NamedChannel>),
    Stop(Arc<NamedChannel>),
    Drain(Arc<NamedChannel>),
    Wake(Arc<TaskState>),
    Release(Option<AnySender>, Option<AnyReceiver>),
}

/// A declared operator with the channels that it reads and writes.
pub(super) type Wiring = (Op, Vec<ChannelId>, Vec<ChannelId>);

impl Edges {
    /// Declares all of `ops`, or none.
    pub(super) fn declare(
        &self,
        ops: Vec<Op>,
        channels: &ChannelSet,
        actor: ActorId,
    ) -> Result<(), EdgeError> {
        self.change(actor, |graph| {
            let ports = |op: &Op| {
                op.edges()
                    .map(|(name, side)| Ok((graph.find(op, name, channels)?, side)))
                    .collect()
            };
            let ports: Vec<Vec<_>> = ops
                .iter()
                .map(ports)
                .collect::<Result<_, _>>()
                .map_err(EdgeError)?;
            ops.into_iter()
                .zip(ports)
                .for_each(|(op, ports)| graph.add(op, ports));
            Ok(())
        })
    }

    /// Gives a task the place of its operator in the graph, if that has edges.
    pub(super) fn start(&self, op: &Op, task: &Arc<TaskState>) -> Result<(), EdgeError> {
        if op.edges().next().is_none() {
            return Ok(());
        }
        let mut graph = self.0.lock();
        let key = graph
            .unstarted
            .get_mut(op)
            .and_then(VecDeque::pop_front)
            .ok_or(EdgeError(Problem::Undeclared))?;
        task.node.get_or_init(|| key);
        let node = &mut graph.nodes[key.0];
        node.task = Arc::downgrade(task);
        if !node.is_active {
            task.mark_stopped();
        }
        Ok(())
    }

    pub(super) fn finish(&self, node: NodeKey, task: ActorId) {
        self.change(task, |graph| graph.retire(node, false));
    }

    pub(super) fn stop_sources(&self, actor: ActorId) {
        self.change(actor, |graph| {
            graph.is_stopping = true;
            (0..graph.nodes.len()).for_each(|node| graph.stop_if_source(NodeKey(node)));
            graph.changed.extend(0..graph.edges.len());
        });
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.0.lock().is_stopping
    }

    /// Whether the operator reads or writes the channel.
    pub(super) fn joins(&self, node: NodeKey, channel: ChannelId) -> bool {
        let graph = self.0.lock();
        let edges = graph
            .nodes
            .get(node.0)
            .into_iter()
            .flat_map(|node| node.inputs.iter().chain(&node.outputs));
        { edges }.any(|&edge| graph.edges[edge].channel.id() == channel)
    }

    pub(super) fn wiring(&self) -> Vec<Wiring> {
        let graph = self.0.lock();
        let ids = |edges: &[usize]| {
            edges
                .iter()
                .map(|&edge| graph.edges[edge].channel.id())
                .collect()
        };
        (graph.nodes.iter())
            .map(|node| (node.op.clone(), ids(&node.inputs), ids(&node.outputs)))
            .collect()
    }

    /// Lets go of the channels, for a group that has returned.
    pub(super) fn release(&self, actor: ActorId) {
        self.change(actor, |graph| {
            for edge in &mut graph.edges {
                if mem::replace(&mut edge.state, State::Ended) == State::Unneeded {
                    graph.effects.push(Effect::Stop(edge.channel.clone()));
                }
                graph
                    .effects
                    .push(Effect::Release(edge.sender.take(), edge.receiver.take()));
            }
        });
    }

    /// Changes the graph, applies the rules, and carries out the effects in the name of `actor`.
    fn change<R>(&self, actor: ActorId, change: impl FnOnce(&mut Graph) -> R) -> R {
        let mut graph = self.0.lock();
        let result = change(&mut graph);
        while let Some(edge) = graph.changed.pop() {
            graph.settle(edge);
        }
        let effects = mem::take(&mut graph.effects);
        drop(graph);
        act_as(actor, &mut None, || {
            effects.into_iter().for_each(Effect::apply)
        });
        result
    }
}

impl Graph {
    fn find(
        &self,
        op: &Op,
        name: &str,
        channels: &ChannelSet,
    ) -> Result<Arc<NamedChannel>, Problem> {
        let has_ended = |it: &NamedChannel| {
            let state = self
                .by_channel
                .get(&it.id())
                .map(|&edge| self.edges[edge].state);
            // A stop can come between two declarations, and must not fail the second.
            state == Some(State::Unneeded) || state == Some(State::Ended) && !self.is_stopping
        };
        match (channels.named(name), op.kind().to_owned(), name.to_owned()) {
            (Some(channel), op, name) if has_ended(&channel) => Err(Problem::Ended { op, name }),
            (Some(channel), ..) => Ok(channel),
            (None, op, name) => {
                let mut known: Vec<_> = channels
                    .all()
                    .iter()
                    .map(|it| it.name.to_string())
                    .collect();
                known.sort();
                let hint = suggest("channels", &name, &known);
                Err(Problem::UnknownChannel { op, name, hint })
            }
        }
    }

    fn add(&mut self, op: Op, ports: Vec<(Arc<NamedChannel>, Direction)>) {
        let key = NodeKey(self.nodes.len());
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for (named, direction) in ports {
            let channel = named.channel.clone();
            let index = *self
                .by_channel
                .entry(named.id())
                .or_insert(self.edges.len());
            if index == self.edges.len() {
                self.edges.push(Edge::new(named));
            }
            let edge = &mut self.edges[index];
            if direction == Direction::Send {
                edge.sender.get_or_insert_with(|| AnySender::join(channel));
                edge.writers.push(key);
                edge.active_writers += 1;
                outputs.push(index);
            } else {
                edge.receiver
                    .get_or_insert_with(|| AnyReceiver::join(channel));
                edge.active_readers += 1;
                inputs.push(index);
            }
            self.changed.push(index);
        }
        self.unstarted.entry(op.clone()).or_default().push_back(key);
        let is_too_late = outputs
            .iter()
            .any(|&it| self.edges[it].state == State::Ended);
        let (reading, needed_outputs) = (inputs.clone(), outputs.len());
        self.nodes.push(Node {
            op,
            inputs,
            outputs,
            reading,
            needed_outputs,
            is_active: true,
            task: Weak::new(),
        });
        if is_too_late {
            self.retire(key, true);
        } else if self.is_stopping {
            self.stop_if_source(key);
        }
    }

    fn stop_if_source(&mut self, key: NodeKey) {
        if self.nodes[key.0].inputs.is_empty() {
            self.retire(key, true);
        }
    }

    /// For an operator that has succeeded, or that is to be stopped.
    fn retire(&mut self, key: NodeKey, is_stopped: bool) {
        let node = &mut self.nodes[key.0];
        if !mem::take(&mut node.is_active) {
            return;
        }
        if let Some(task) = node.task.upgrade().filter(|_| is_stopped) {
            task.mark_stopped();
            self.effects.push(Effect::Wake(task));
        }
        for &edge in &node.outputs {
            self.edges[edge].active_writers -= 1;
            self.changed.push(edge);
        }
        self.stop_reading(key, None, is_stopped);
    }

    /// Ends the operator's claim on one input, or on all.
    fn stop_reading(&mut self, key: NodeKey, only: Option<usize>, has_had_enough: bool) {
        self.nodes[key.0].reading.retain(|&index| {
            let is_meant = only.is_none_or(|only| only == index);
            if is_meant {
                let edge = &mut self.edges[index];
                edge.active_readers -= 1;
                edge.has_had_enough |= has_had_enough;
                self.changed.push(index);
            }
            !is_meant
        });
    }

    fn settle(&mut self, index: usize) {
        let edge = &mut self.edges[index];
        let is_deserted = edge.receiver.is_some() && edge.active_readers == 0;
        let becomes_unneeded = edge.state == State::Open && is_deserted && edge.has_had_enough;
        if becomes_unneeded {
            edge.state = State::Unneeded;
            for writer in edge.writers.clone() {
                self.nodes[writer.0].needed_outputs -= 1;
                if self.nodes[writer.0].needed_outputs == 0 {
                    self.retire(writer, true);
                }
            }
        }
        let edge = &mut self.edges[index];
        let (channel, is_written) = (edge.channel.clone(), edge.active_writers > 0);
        let is_fed_from_outside = edge.writers.is_empty() && !self.is_stopping;
        let ending = match edge.state {
            State::Ended => return,
            State::Unneeded if is_written => {
                return self
                    .effects
                    .extend(becomes_unneeded.then_some(Effect::Drain(channel)));
            }
            State::Unneeded => Effect::Stop(channel),
            State::Open if is_fed_from_outside => {
                return self.effects.push(Effect::Release(
                    None,
                    edge.receiver.take_if(|_| is_deserted),
                ));
            }
            State::Open if is_written && !is_deserted => return,
            // If its readers left without a word, the next send is refused and fails the group.
            State::Open => Effect::Close(channel),
        };
        edge.state = State::Ended;
        self.effects.extend([
            ending,
            Effect::Release(edge.sender.take(), edge.receiver.take()),
        ]);
    }
}

impl Node {
    fn input_named(&self, channel: &str) -> Option<usize> {
        let names = self
            .op
            .edges()
            .filter(|&(_, direction)| direction == Direction::Recv);
        names
            .zip(&self.inputs)
            .find_map(|((name, _), &edge)| (name == channel).then_some(edge))
    }
}

impl Edge {
    fn new(channel: Arc<NamedChannel>) -> Self {
        Self {
            channel,
            writers: Vec::new(),
            active_writers: 0,
            active_readers: 0,
            has_had_enough: false,
            state: State::Open,
            sender: None,
            receiver: None,
        }
    }
}

impl Effect {
    fn apply(self) {
        match self {
            Self::Close(channel) => channel.close(),
            Self::Stop(channel) => channel.abort(Stopped),
            Self::Drain(named) => discard_until_closed(named.channel.clone()),
            Self::Wake(task) => task.wake(),
            Self::Release(sender, receiver) => {
                // A destructor that panics in this backlog must not keep the other edges open.
                let _ = panic::catch_unwind(|| drop((sender, receiver)));
            }
        }
    }
}
