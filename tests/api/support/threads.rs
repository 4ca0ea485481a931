//! Waiting on other threads, with a limit that turns a hang into a failure.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const NAP: Duration = Duration::from_micros(100);
/// Patience is counted in naps, not by the clock, so it stretches on a busy or suspended machine.
const PATIENCE: u32 = 300_000;

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    for _ in 0..PATIENCE {
        if condition() {
            return;
        }
        thread::sleep(NAP);
    }
    panic!("gave up waiting until {what}");
}

/// A thread that is not scoped, so that a failing test does not wait for it.
pub struct Worker<R> {
    thread: JoinHandle<R>,
    /// Disconnects when the work is over.
    running: mpsc::Receiver<()>,
}

pub fn spawn<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> Worker<R> {
    // Boxed, so that the thread machinery is not compiled anew for each closure.
    spawn_boxed(Box::new(work))
}

fn spawn_boxed<R: Send + 'static>(work: Box<dyn FnOnce() -> R + Send>) -> Worker<R> {
    let (alive, running) = mpsc::channel();
    let thread = thread::spawn(move || {
        let _alive = alive;
        work()
    });
    Worker { thread, running }
}

/// Starts `count` threads; `prepare` makes the work of each from its number.
pub fn spawn_each<R: Send + 'static, W: FnOnce() -> R + Send + 'static>(
    count: u32,
    prepare: impl FnMut(u32) -> W,
) -> Vec<Worker<R>> {
    (0..count).map(prepare).map(spawn).collect()
}

impl<R> Worker<R> {
    #[track_caller]
    pub fn join(self) -> R {
        let is_over = |_| self.running.recv_timeout(NAP * 1000) != Err(RecvTimeoutError::Timeout);
        assert!((0..PATIENCE / 500).any(is_over), "a thread hangs");
        self.thread
            .join()
            .unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[track_caller]
pub fn join_all<R>(workers: impl IntoIterator<Item = Worker<R>>) -> Vec<R> {
    // All are started before the first is joined.
    let mut results = Vec::new();
    for worker in Vec::from_iter(workers) {
        results.push(worker.join());
    }
    results
}
