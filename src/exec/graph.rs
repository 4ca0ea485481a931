//! The graph of declared operators, and how its edges end.
//!
//! An operator is *active* from its declaration until it succeeds or is stopped.
//!
//! 1. An edge closes when it has no active writer left.
//! 2. An edge is *unneeded* when no reader is left, and one of them has had enough.
//! 3. An operator with an unneeded output and no open one is stopped, and has had enough of its
//!    inputs.
//! 4. A graceful stop stops the operators that have no inputs.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::sync::{Arc, Weak};

use super::Op;
use super::channel_set::NamedChannel;
use super::task_state::TaskState;
use crate::{AnyReceiver, AnySender, ChannelId, Direction};

#[derive(Clone, Copy)]
pub(super) struct NodeKey(usize);

#[derive(Default)]
pub(super) struct Graph {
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
    open_outputs: usize,
    has_unneeded_output: bool,
    is_active: bool,
    task: Weak<TaskState>,
}

struct Edge {
    channel: Arc<NamedChannel>,
    writers: Vec<NodeKey>,
    active_writers: usize,
    active_readers: usize,
    has_had_enough: bool,
    /// Whether it closed while it was still written, because its readers had left without calling `enough`.
    was_deserted: bool,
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

pub(super) enum Effect {
    Close(Arc<NamedChannel>),
    Stop(Arc<NamedChannel>),
    Drain(Arc<NamedChannel>),
    Wake(Arc<TaskState>),
    Release(Option<AnySender>, Option<AnyReceiver>),
}

impl Graph {
    /// Gives a task the place of its operator. False if none is left.
    pub(super) fn start(&mut self, op: &Op, task: &Arc<TaskState>) -> bool {
        let Some(key) = self.unstarted.get_mut(op).and_then(VecDeque::pop_front) else {
            return false;
        };
        task.node.get_or_init(|| key);
        let node = &mut self.nodes[key.0];
        node.task = Arc::downgrade(task);
        if !node.is_active {
            task.mark_stopped();
        }
        true
    }

    /// False unless the operator reads a channel of that name.
    pub(super) fn have_enough(&mut self, key: NodeKey, channel: &str) -> bool {
        let Some(edge) = self.nodes[key.0].input_named(channel) else {
            return false;
        };
        self.stop_reading(key, Some(edge), true);
        true
    }

    pub(super) fn stop_sources(&mut self) {
        self.is_stopping = true;
        (0..self.nodes.len()).for_each(|node| self.stop_if_source(NodeKey(node)));
    }

    pub(super) fn release(&mut self) {
        for edge in &mut self.edges {
            if mem::replace(&mut edge.state, State::Ended) == State::Unneeded {
                self.effects.push(Effect::Stop(edge.channel.clone()));
            }
            self.effects
                .push(Effect::Release(edge.sender.take(), edge.receiver.take()));
        }
    }

    /// Must follow every change. Returns what is to be done to the channels and the tasks.
    pub(super) fn apply_rules(&mut self) -> Vec<Effect> {
        while let Some(edge) = self.changed.pop() {
            self.settle(edge);
        }
        mem::take(&mut self.effects)
    }

    pub(super) fn add(&mut self, op: Op, ports: Vec<(Arc<NamedChannel>, Direction)>) {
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
        // An output has ended already if a graceful stop came between two declarations.
        let is_too_late = outputs
            .iter()
            .any(|&it| self.edges[it].state == State::Ended);
        let (reading, open_outputs) = (inputs.clone(), outputs.len());
        self.nodes.push(Node {
            op,
            inputs,
            outputs,
            reading,
            open_outputs,
            has_unneeded_output: false,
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
    pub(super) fn retire(&mut self, key: NodeKey, is_stopped: bool) {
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
            self.set_state(index, State::Unneeded);
        }
        let edge = &mut self.edges[index];
        let (channel, is_written) = (edge.channel.clone(), edge.active_writers > 0);
        let is_fed_from_outside = edge.writers.is_empty();
        let ending = match edge.state {
            State::Ended => return,
            State::Unneeded if is_written => {
                if becomes_unneeded {
                    self.effects.push(Effect::Drain(channel));
                }
                return;
            }
            State::Unneeded => Effect::Stop(channel),
            State::Open if is_fed_from_outside => {
                if is_deserted {
                    self.effects
                        .push(Effect::Release(None, edge.receiver.take()));
                }
                return;
            }
            State::Open if is_written && !is_deserted => return,
            // If its readers left without calling `enough`, the next send is refused and fails the group.
            State::Open => Effect::Close(channel),
        };
        edge.was_deserted = is_written;
        self.effects.extend([
            ending,
            Effect::Release(edge.sender.take(), edge.receiver.take()),
        ]);
        self.set_state(index, State::Ended);
    }

    /// Moves an edge on from its state, and stops the writers that this leaves with no purpose.
    fn set_state(&mut self, index: usize, state: State) {
        let edge = &mut self.edges[index];
        if mem::replace(&mut edge.state, state) != State::Open {
            return;
        }
        for writer in edge.writers.clone() {
            let node = &mut self.nodes[writer.0];
            node.open_outputs -= 1;
            node.has_unneeded_output |= state == State::Unneeded;
            if node.open_outputs == 0 && node.has_unneeded_output {
                self.retire(writer, true);
            }
        }
    }
}

/// Queries, which change nothing.
impl Graph {
    fn edge(&self, channel: ChannelId) -> Option<&Edge> {
        Some(&self.edges[*self.by_channel.get(&channel)?])
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping
    }

    /// Whether it is too late to declare an operator on the channel. A stop can come between two
    /// declarations, and must not fail the second.
    pub(super) fn has_ended(&self, channel: ChannelId) -> bool {
        let state = self.edge(channel).map(|edge| edge.state);
        state == Some(State::Unneeded) || state == Some(State::Ended) && !self.is_stopping
    }

    pub(super) fn is_unneeded(&self, channel: ChannelId) -> bool {
        (self.edge(channel)).is_some_and(|edge| edge.has_had_enough && edge.active_readers == 0)
    }

    pub(super) fn name_if_deserted(&self, channel: ChannelId) -> Option<Arc<str>> {
        let edge = self.edge(channel).filter(|edge| edge.was_deserted)?;
        Some(edge.channel.name.clone())
    }

    /// Whether the operator reads or writes the channel.
    pub(super) fn joins(&self, key: NodeKey, channel: ChannelId) -> bool {
        let node = &self.nodes[key.0];
        (node.inputs.iter().chain(&node.outputs))
            .any(|&edge| self.edges[edge].channel.id() == channel)
    }

    /// Each declared operator, with the channels that it reads and those that it writes.
    pub(super) fn wiring(&self) -> impl Iterator<Item = (&Op, Vec<ChannelId>, Vec<ChannelId>)> {
        let ids = |edges: &[usize]| {
            edges
                .iter()
                .map(|&edge| self.edges[edge].channel.id())
                .collect()
        };
        (self.nodes.iter()).map(move |node| (&node.op, ids(&node.inputs), ids(&node.outputs)))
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
            was_deserted: false,
            state: State::Open,
            sender: None,
            receiver: None,
        }
    }
}
