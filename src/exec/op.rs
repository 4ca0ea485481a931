//! Operators, and errors that say which operator failed and where it came from.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::error::Error;
use std::fmt::{self, Write};
use std::panic::Location;
use std::sync::Arc;

use super::BoxError;
use super::error::{chain, downcast};
use crate::Direction;

/// Describes an operator: its kind, such as `"matmul"`, the channels that it uses, and the call
/// stack that created it. It is cheap to clone.
///
/// An operator fails long after the code that built the graph has returned, so a backtrace of the
/// failure shows only the executor. Errors therefore include the stack at the operator's creation,
/// which points to the user's own code.
///
/// ```
/// use anychan::exec::Op;
///
/// let op = Op::new("matmul").with_call_stack(["train.py:12 in build"]);
/// assert_eq!(
///     op.annotate("shapes differ").to_string(),
///     "operator created at:\n  train.py:12 in build\nshapes differ\n[operator < matmul > error]",
/// );
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    kind: Arc<str>,
    call_stack: Arc<[String]>,
    edges: Arc<Vec<(String, Direction)>>,
}

impl Op {
    /// Describes an operator of the given kind. Its call stack has one frame, the caller's
    /// location.
    #[track_caller]
    pub fn new(kind: impl Into<String>) -> Self {
        Self {
            kind: kind.into().into(),
            call_stack: [Location::caller().to_string()].into(),
            edges: Arc::default(),
        }
    }

    /// Replaces the call stack with `frames`, outermost first. If there are none, an error shows
    /// only its message and the operator's kind.
    #[must_use]
    pub fn with_call_stack(mut self, frames: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.call_stack = frames.into_iter().map(Into::into).collect();
        self
    }

    /// Adds the channel of this name to the operator's inputs; see [`Scope::declare`](super::Scope::declare).
    #[must_use]
    pub fn reads(mut self, channel: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.edges).push((channel.into(), Direction::Recv));
        self
    }

    /// Adds the channel of this name to the operator's outputs; see [`Scope::declare`](super::Scope::declare).
    #[must_use]
    pub fn writes(mut self, channel: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.edges).push((channel.into(), Direction::Send));
        self
    }

    /// The channels that it reads and writes, in the order given.
    pub fn edges(&self) -> impl Iterator<Item = (&str, Direction)> {
        self.edges
            .iter()
            .map(|(name, direction)| (&**name, *direction))
    }

    /// The operator's kind, as given to [`new`](Self::new).
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Where the operator was created, outermost frame first.
    pub fn call_stack(&self) -> &[String] {
        &self.call_stack
    }

    /// Wraps `error` so that it names this operator, unless it already names another.
    ///
    /// So an operator that runs other operators, such as a loop, can annotate every error that
    /// comes out of it. Its own errors get its name, while those of the operators inside it keep
    /// theirs.
    ///
    /// ```
    /// use anychan::exec::Op;
    ///
    /// let inner = Op::new("divide").annotate("division by zero");
    /// let report = inner.to_string();
    /// assert_eq!(Op::new("loop").annotate(inner).to_string(), report);
    /// ```
    pub fn annotate(&self, error: impl Into<BoxError>) -> OpError {
        self.annotate_with(error.into(), Backtrace::capture)
    }

    /// As `annotate`, for an error that thousands of tasks may end with at once. A backtrace would
    /// cost each of them several kilobytes, and nobody would read it.
    pub(super) fn annotate_untraced(&self, error: impl Into<BoxError>) -> OpError {
        self.annotate_with(error.into(), Backtrace::disabled)
    }

    fn annotate_with(&self, error: BoxError, backtrace: fn() -> Backtrace) -> OpError {
        let error = match error.downcast::<OpError>() {
            Ok(inner) => return *inner,
            Err(error) => error,
        };
        let inner = chain(&*error).find_map(downcast::<OpError>);
        OpError(Box::new(Blamed {
            op: inner.map_or(self, OpError::op).clone(),
            error,
            backtrace: backtrace(),
        }))
    }
}

impl From<&str> for Op {
    /// The same as [`Op::new`].
    #[track_caller]
    fn from(kind: &str) -> Self {
        Self::new(kind)
    }
}

impl From<String> for Op {
    /// The same as [`Op::new`].
    #[track_caller]
    fn from(kind: String) -> Self {
        Self::new(kind)
    }
}

impl From<&Op> for Op {
    fn from(op: &Op) -> Self {
        op.clone()
    }
}

/// An error together with the operator that it came from. It is returned by [`Op::annotate`].
///
/// It displays the operator's call stack, the error's message, and then
/// `[operator < KIND > error]`. `Debug` adds the error's sources and, if `RUST_BACKTRACE` asks for
/// one, a native backtrace. The original error is its [`source`](Error::source).
pub struct OpError(Box<Blamed>);

struct Blamed {
    op: Op,
    error: BoxError,
    backtrace: Backtrace,
}

impl OpError {
    /// The operator that failed.
    ///
    /// If an inner operator's `OpError` was converted to an `anyhow::Error` without added context,
    /// `anyhow` hides its type. This then returns the outer operator, although the message names
    /// the inner one.
    pub fn op(&self) -> &Op {
        &self.0.op
    }

    /// Returns the original error.
    pub fn into_inner(self) -> BoxError {
        self.0.error
    }
}

thread_local! {
    /// Set whenever an `OpError` is printed. A wrapper such as `anyhow::Error` hides an inner
    /// `OpError` from downcasts, but still calls its `Display`, so this flag reveals it.
    static HAS_PRINTED_REPORT: Cell<bool> = const { Cell::new(false) };
}

impl fmt::Display for OpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = self.0.print(f);
        HAS_PRINTED_REPORT.set(true);
        result
    }
}

impl Blamed {
    fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { op, error, .. } = self;
        let mut messages = Vec::new();
        for link in chain(&**error) {
            HAS_PRINTED_REPORT.set(false);
            messages.push(link.to_string());
            if HAS_PRINTED_REPORT.get() {
                // Whatever context was added on the way out, then the inner report as it was.
                messages.dedup();
                return f.write_str(&messages.join("\n"));
            }
        }
        if !op.call_stack.is_empty() {
            writeln!(f, "operator created at:")?;
        }
        for frame in op.call_stack() {
            writeln!(f, "  {frame}")?;
        }
        write!(f, "{error}\n[operator < {} > error]", op.kind)
    }
}

impl fmt::Debug for OpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.backtrace.status() == BacktraceStatus::Captured {
            writeln!(f, "native backtrace:\n{}", self.0.backtrace)?;
        }
        let mut report = self.to_string();
        for source in chain(&*self.0.error).map(ToString::to_string) {
            if !report.contains(&source) {
                write!(report, "\ncaused by: {source}")?;
            }
        }
        f.write_str(&report)
    }
}

impl Error for OpError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0.error)
    }
}
