//! Declaring operators and ending their edges. The rules are in [`graph`](super::graph).

use std::panic;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::channel_set::{ChannelSet, NamedChannel};
use super::drain::discard_until_closed;
use super::graph::{Effect, Graph, NodeKey};
use super::names::suggest;
use super::task_state::TaskState;
use super::{BoxError, Op, Stopped};
use crate::ChannelId;
use crate::error::impl_error;
use crate::wait::{ActorId, act_as};

/// Tells the group that the calling task needs no more values from its input `channel`.
///
/// Call it in an operator that ends early on purpose, such as one that takes the first ten rows. If
/// it just returned, the producer's next send would fail, and the group with it.
///
/// Once no consumer needs a channel, the group stops its producers, except those that have another
/// output that is still needed. A stopped producer no longer needs its own inputs, so the stop
/// travels up the graph, and the group can succeed. [`Stopped`] describes what a stopped task sees.
///
/// # Errors
///
/// If the caller is not a task whose [declared](super::Scope::declare) operator reads `channel`.
///
/// # Examples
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
    let is_input = (task.group.edges).change(task.id, |graph| graph.have_enough(node, channel));
    is_input.then_some(()).ok_or_else(not_an_input)
}

/// An error in how operators are connected to channels.
///
/// [`Scope::declare`](super::Scope::declare) and [`enough`] return it. A group also fails with it
/// if an operator that uses channels is started without being declared, or if a producer fails
/// because all its consumers have returned without calling `enough`.
#[derive(Debug)]
pub struct EdgeError(Problem);

#[derive(Debug)]
enum Problem {
    UnknownChannel {
        op: String,
        name: String,
        hint: String,
    },
    Ended {
        op: String,
        name: String,
    },
    Undeclared,
    NotAnInput(String),
    Deserted {
        name: Arc<str>,
        error: BoxError,
    },
}

impl_error!(EdgeError {
    Self(Problem::UnknownChannel { op, name, hint }) =>
        "operator `{op}` uses channel `{name}`, which the group does not have; {hint}",
    Self(Problem::Ended { op, name }) =>
        "operator `{op}` uses channel `{name}`, which has ended: declare all its producers and consumers together",
    Self(Problem::Undeclared) =>
        "an operator that reads or writes channels must be given to `scope.declare`, once for each of its tasks",
    Self(Problem::NotAnInput(name)) =>
        "`enough` must be called by a task whose operator is declared to read channel `{name}`",
    Self(Problem::Deserted { name, error }) =>
        "{error} (the consumers of channel `{name}` have ended without calling `exec::enough`)",
} source: Self(Problem::Deserted { error, .. }) => &**error);

#[derive(Default)]
pub(super) struct Edges(Mutex<Graph>);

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
                    .map(|(name, side)| Ok((find(graph, op, name, channels)?, side)))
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

    /// Gives a task the place of its operator in the graph. One without edges need not have any.
    pub(super) fn start(&self, op: &Op, task: &Arc<TaskState>) -> Result<(), EdgeError> {
        match self.graph().start(op, task) || op.edges().next().is_none() {
            true => Ok(()),
            false => Err(EdgeError(Problem::Undeclared)),
        }
    }

    pub(super) fn finish(&self, node: NodeKey, task: ActorId) {
        self.change(task, |graph| graph.retire(node, false));
    }

    pub(super) fn stop_sources(&self, actor: ActorId) {
        self.change(actor, Graph::stop_sources);
    }

    /// Lets go of the channels, for a group that has returned.
    pub(super) fn release(&self, actor: ActorId) {
        self.change(actor, Graph::release);
    }

    /// Adds the reason to the error of a task that found `channel` closed, if the graph knows it.
    pub(super) fn explain(&self, channel: ChannelId, error: BoxError) -> BoxError {
        match self.graph().name_if_deserted(channel) {
            Some(name) => EdgeError(Problem::Deserted { name, error }).into(),
            None => error,
        }
    }

    pub(super) fn graph(&self) -> MutexGuard<'_, Graph> {
        self.0.lock()
    }

    /// Changes the graph, and carries out the effects in the name of `actor`.
    fn change<R>(&self, actor: ActorId, change: impl FnOnce(&mut Graph) -> R) -> R {
        let mut graph = self.graph();
        let result = change(&mut graph);
        let effects = graph.apply_rules();
        drop(graph);
        act_as(actor, &mut None, || effects.into_iter().for_each(carry_out));
        result
    }
}

fn find(
    graph: &Graph,
    op: &Op,
    name: &str,
    channels: &ChannelSet,
) -> Result<Arc<NamedChannel>, Problem> {
    let names = || (op.kind().to_owned(), name.to_owned());
    let Some(channel) = channels.named(name) else {
        let mut known = Vec::from_iter(channels.all().iter().map(|it| it.name.to_string()));
        known.sort();
        let hint = suggest("channels", name, &known);
        let (op, name) = names();
        return Err(Problem::UnknownChannel { op, name, hint });
    };
    if graph.has_ended(channel.id()) {
        let (op, name) = names();
        return Err(Problem::Ended { op, name });
    }
    Ok(channel)
}

fn carry_out(effect: Effect) {
    match effect {
        Effect::Close(channel) => channel.close(),
        Effect::Stop(channel) => channel.abort(Stopped),
        Effect::Drain(named) => discard_until_closed(named.channel.clone()),
        Effect::Wake(task) => task.wake(),
        Effect::Release(sender, receiver) => {
            // A destructor that panics in this backlog must not keep the other edges open.
            let _ = panic::catch_unwind(|| drop((sender, receiver)));
        }
    }
}
