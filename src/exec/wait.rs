//! Reports of who waits for what.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use super::Op;
use crate::Direction;

#[derive(Clone, Debug)]
pub(super) struct TaskName {
    pub(super) number: usize,
    pub(super) op: Op,
}

impl fmt::Display for TaskName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "task {} `{}`", self.number, self.op.kind())
    }
}

/// What a channel stands for in a report.
#[derive(Clone, Debug)]
pub(super) enum Target {
    Channel(Arc<str>),
    /// The channel closes when this task ends.
    Task(TaskName),
    Foreign,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(name) => write!(f, "channel `{name}`"),
            Self::Task(task) => task.fmt(f),
            Self::Foreign => f.write_str("a channel outside the group"),
        }
    }
}

/// One blocked task, or the blocked main block, and what it waits for.
///
/// It displays as one line, such as
/// ``task 2 `sum` (train.py:14) waits to receive from channel `squares` ``.
#[derive(Clone, Debug)]
pub struct Wait {
    pub(super) task: Option<TaskName>,
    pub(super) operations: Vec<(Target, Direction)>,
    pub(super) timed: bool,
}

impl Wait {
    /// The operator of the task that waits, or `None` for the main block.
    pub fn op(&self) -> Option<&Op> {
        self.task.as_ref().map(|task| &task.op)
    }

    /// The named channels that it waits on: several in a select, none while it joins a task.
    pub fn channels(&self) -> impl Iterator<Item = (&str, Direction)> {
        (self.operations.iter()).filter_map(|(target, direction)| match target {
            Target::Channel(name) => Some((&**name, *direction)),
            Target::Task(_) | Target::Foreign => None,
        })
    }

    /// Whether a timeout, a deadline or a timer will end the wait.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// Whether nothing but another party of the group can end the wait.
    pub(super) fn depends_on_group(&self) -> bool {
        let foreign = |(target, _): &(Target, Direction)| matches!(target, Target::Foreign);
        !self.timed && !self.operations.iter().any(foreign)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.task {
            Some(task) => task.fmt(f)?,
            None => f.write_str("the main block")?,
        }
        if let Some(frame) = self.op().and_then(|op| op.call_stack().last()) {
            write!(f, " ({frame})")?;
        }
        f.write_str(" waits")?;
        for (index, (target, direction)) in self.operations.iter().enumerate() {
            f.write_str(if index == 0 { " " } else { " or " })?;
            match (target, direction) {
                (Target::Task(_), _) => write!(f, "for {target} to end")?,
                (_, Direction::Send) => write!(f, "to send to {target}")?,
                (_, Direction::Recv) => write!(f, "to receive from {target}")?,
            }
        }
        if self.timed {
            f.write_str(", with a time limit")?;
        } else if self.operations.is_empty() {
            f.write_str(" for ever")?;
        }
        Ok(())
    }
}

/// The error of a [sealed](super::Group::sealed) group in which everyone waits for someone else.
///
/// It prints one line for each [`Wait`].
#[derive(Clone, Debug)]
pub struct Deadlock {
    pub(super) waits: Vec<Wait>,
}

impl Deadlock {
    /// What each party waited for: the main block, then the tasks in the order of their start.
    pub fn waits(&self) -> &[Wait] {
        &self.waits
    }
}

impl fmt::Display for Deadlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("deadlock: no task can go on")?;
        self.waits
            .iter()
            .try_for_each(|wait| write!(f, "\n  {wait}"))
    }
}

impl Error for Deadlock {}
