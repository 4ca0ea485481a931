//! Receivers that the clock feeds.
//!
//! A timer costs nothing until somebody waits on it. A thread then sleeps with a timeout; tasks
//! share one timer thread, which runs only while they wait.

use std::time::{Duration, Instant};

use super::Receiver;
use crate::channel::Channel;

/// Returns a receiver that gets one message once `delay` has passed. The message is the time at
/// which it was due. The channel stays open afterwards.
///
/// Like every timer here, it follows the real clock, even where tokio's is paused.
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

/// Returns a receiver that gets `due` as its only message, at that time. The channel stays open
/// afterwards.
pub fn at(due: Instant) -> Receiver<Instant> {
    timer(Some(due), None)
}

/// Returns a receiver that gets a message every `period`. Each message is the time at which it was
/// due.
///
/// Ticks do not pile up. If a receiver was waiting for a tick, the next is due one period after
/// that tick was due, unless that time has passed too. Otherwise it is due one period after the
/// tick is received.
///
/// ```
/// let ticks = anychan::tick(std::time::Duration::from_millis(1));
/// assert!(ticks.recv().unwrap() < ticks.recv().unwrap());
/// ```
pub fn tick(period: Duration) -> Receiver<Instant> {
    timer(Instant::now().checked_add(period), Some(period))
}

/// Returns a receiver that never gets a message and never closes by itself. Use it to switch off a
/// receive arm of a select.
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
