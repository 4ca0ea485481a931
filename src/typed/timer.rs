//! Receivers that the clock feeds.
//!
//! A timer costs nothing until somebody waits on it. A thread then sleeps with a timeout; tasks
//! share one timer thread, which runs only while they wait.

use std::time::{Duration, Instant};

use super::Receiver;
use crate::channel::Channel;

/// Delivers one message, its due time, once `delay` has passed. It does not close afterwards.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// let start = Instant::now();
/// let due = anychan::after(Duration::from_millis(2)).recv().unwrap();
/// assert!(due - start >= Duration::from_millis(2));
/// ```
pub fn after(delay: Duration) -> Receiver<Instant> {
    timer(Instant::now().checked_add(delay), None)
}

/// Delivers one message, `due`, at that time. It does not close afterwards.
pub fn at(due: Instant) -> Receiver<Instant> {
    timer(Some(due), None)
}

/// Delivers a message, its due time, every `period`.
///
/// At most one is buffered: if it is received late, the next is due a whole period after that.
///
/// ```
/// let ticks = anychan::tick(std::time::Duration::from_millis(1));
/// assert!(ticks.recv().unwrap() < ticks.recv().unwrap());
/// ```
pub fn tick(period: Duration) -> Receiver<Instant> {
    timer(Instant::now().checked_add(period), Some(period))
}

/// Never delivers. It switches off a receive arm of a select.
///
/// ```
/// let deadline: Option<anychan::Receiver<std::time::Instant>> = None;
/// anychan::select! {
///     recv(deadline.unwrap_or_else(anychan::never)) -> _ => unreachable!(),
///     default => {}
/// }
/// ```
pub fn never<T>() -> Receiver<T> {
    Receiver::new(Channel::never())
}

fn timer(due: Option<Instant>, period: Option<Duration>) -> Receiver<Instant> {
    Receiver::new(Channel::timer(due, period))
}
