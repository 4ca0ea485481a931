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

/// One thing that a task waits for.
#[derive(Clone, Debug)]
pub(super) enum Target {
    /// One of the group's channels. Without a direction, the task waits for it to close.
    Channel(Arc<str>, Option<Direction>),
    Task(TaskName),
    /// The main block of a group that an async task runs.
    OwnGroup,
    Foreign(Direction),
    /// Whatever else holds an async task's waker.
    Unknown,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = |direction: &Direction| match direction {
            Direction::Send => "to send to",
            Direction::Recv => "to receive from",
        };
        match self {
            Self::Channel(name, Some(direction)) => {
                write!(f, "{} channel `{name}`", verb(direction))
            }
            Self::Channel(name, None) => write!(f, "for channel `{name}` to close"),
            Self::Task(task) => write!(f, "for {task} to end"),
            Self::OwnGroup => f.write_str("for a group of its own"),
            Self::Foreign(direction) => {
                write!(f, "{} a channel outside the group", verb(direction))
            }
            Self::Unknown => f.write_str("for something outside the group"),
        }
    }
}

/// One blocked task, or the blocked main block, and what it waits for.
///
/// It displays as one line, such as
/// ``task 2 `sum` (train.py:14) waits to receive from channel `squares` ``.
#[derive(Clone, Debug)]
pub struct Wait {
    task: Option<TaskName>,
    targets: Vec<Target>,
    timed: bool,
}

impl Wait {
    pub(super) fn new(task: Option<TaskName>, mut targets: Vec<Target>, timed: bool) -> Self {
        // A select shuffles its arms, and a report should read the same on every run.
        targets.sort_by_key(|target| match target {
            Target::Channel(name, direction) => {
                (0, Some(name.clone()), direction.map_or(2, |it| it as usize))
            }
            Target::Task(task) => (1, None, task.number),
            Target::OwnGroup => (2, None, 0),
            Target::Foreign(direction) => (3, None, *direction as usize),
            Target::Unknown => (4, None, 0),
        });
        Self {
            task,
            targets,
            timed,
        }
    }

    /// The operator of the task that waits, or `None` for the main block.
    pub fn op(&self) -> Option<&Op> {
        self.task.as_ref().map(|task| &task.op)
    }

    /// The group's channels that the task waits to send to or receive from. There can be several in
    /// a select, and there are none while it joins a task.
    pub fn channels(&self) -> impl Iterator<Item = (&str, Direction)> {
        self.targets.iter().filter_map(|target| match target {
            Target::Channel(name, direction) => Some((&**name, (*direction)?)),
            _ => None,
        })
    }

    /// Whether a timeout, a deadline or a timer will end the wait.
    ///
    /// It is always false for an async task, because the group cannot tell that task's timers from
    /// anything else that might wake it.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// Whether nothing but another task of the group can end the wait, which must not be timed.
    pub(super) fn depends_on_group(&self) -> bool {
        let is_outside = |target: &Target| matches!(target, Target::Foreign(_) | Target::Unknown);
        !self.targets.iter().any(is_outside)
    }

    /// False for an async task that is in no channel call, like a thread that reads a socket.
    pub(super) fn says_anything(&self) -> bool {
        !matches!(self.targets[..], [Target::Unknown])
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
        for (index, target) in self.targets.iter().enumerate() {
            write!(f, "{} {target}", if index == 0 { "" } else { " or" })?;
        }
        if self.timed {
            f.write_str(", with a time limit")?;
        } else if self.targets.is_empty() {
            f.write_str(" for ever")?;
        }
        Ok(())
    }
}

/// The error of a [sealed](super::Group::sealed) group in which the main block and every task are
/// blocked, so that none can wake another.
///
/// It prints one line for each [`Wait`].
#[derive(Clone, Debug)]
pub struct Deadlock {
    pub(super) waits: Vec<Wait>,
}

impl Deadlock {
    /// What the main block waited for, followed by the tasks in the order in which they were
    /// started. The main block is left out if the tasks were started after the daemons were told
    /// to end.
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
