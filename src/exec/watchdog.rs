//! The thread that looks for a deadlock in a sealed group, and that frees blocked daemons at the end.
//!
//! Only a task that goes to sleep or ends can complete a deadlock, so it checks only after that.
//! One such check is called a *look*.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::GroupError;
use super::blame::Failure;
use super::supervisor::Supervisor;
use super::threads::NoThread;

/// The least time between two looks. A large group waits longer, to spend at most a tenth of a core.
const PAUSE: Duration = Duration::from_millis(20);

/// A group that has gone quiet gets one more look after this long, because two events do not poke
/// the watchdog: the drop of a clone of a task's waker, and an async task that falls asleep just as
/// a look begins.
const LAST_LOOK: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Watchdog {
    /// Whether the thread has begun a look, and nothing has happened since.
    is_up_to_date: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    thread: Option<JoinHandle<()>>,
    is_sealed: bool,
    is_over: bool,
}

impl Watchdog {
    /// Starts the thread, unless it is running.
    pub(super) fn start(group: &Arc<Supervisor>, is_sealed: bool) {
        let mut state = group.watchdog.state.lock();
        state.is_sealed |= is_sealed;
        if state.thread.is_some() || state.is_over {
            return;
        }
        let watched = group.clone();
        let builder = thread::Builder::new().name("anychan-watchdog".into());
        match builder.spawn(move || watched.watchdog.run(&watched)) {
            Ok(thread) => state.thread = Some(thread),
            Err(error) => {
                drop(state);
                group.fail(Failure::outright(GroupError::new(NoThread(error))));
            }
        }
    }

    /// Asks for a look. The caller has just gone to sleep or left the group.
    #[inline]
    pub(super) fn poke(&self) {
        // Relaxed, throughout: for a thread, its parker's lock makes sure that a look finds it asleep
        // or has set the flag. An async task has no such lock, and the last look covers it.
        if self.is_up_to_date.load(Ordering::Relaxed) {
            self.alert();
        }
    }

    #[cold]
    pub(super) fn alert(&self) {
        let _state = self.state.lock();
        self.is_up_to_date.store(false, Ordering::Relaxed);
        self.changed.notify_one();
    }

    pub(super) fn stop(&self) {
        let mut state = self.state.lock();
        state.is_over = true;
        self.changed.notify_one();
        let thread = state.thread.take();
        drop(state);
        // Aborting may drop a value that owns the group's future, and so come here on that thread.
        if let Some(thread) = thread.filter(|it| it.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }

    fn run(&self, group: &Supervisor) {
        let is_quiet =
            |state: &mut State| !state.is_over && self.is_up_to_date.load(Ordering::Relaxed);
        let (mut pause, mut is_last_look) = (PAUSE, false);
        let mut state = self.state.lock();
        loop {
            let may_rest = |state: &mut State| !state.is_over && !group.tasks.is_ending();
            self.changed.wait_while_for(&mut state, may_rest, pause);
            if state.is_over {
                return;
            }
            is_last_look &= self.is_up_to_date.swap(true, Ordering::Relaxed);
            let (is_sealed, start) = (state.is_sealed, Instant::now());
            parking_lot::MutexGuard::unlocked(&mut state, || look(group, is_sealed));
            pause = PAUSE.max(10 * start.elapsed());
            if is_last_look {
                self.changed.wait_while(&mut state, is_quiet);
            }
            is_last_look = self
                .changed
                .wait_while_for(&mut state, is_quiet, LAST_LOOK)
                .timed_out();
        }
    }
}

fn look(group: &Supervisor, is_sealed: bool) {
    if group.has_failed() {
        return;
    }
    if group.tasks.is_ending() {
        group.release_daemons();
    }
    if is_sealed {
        // An aborted channel can strand tasks that never use it. Its cause is then the better error.
        let deadlock = group.find_deadlock();
        if let Some(deadlock) = deadlock.filter(|_| group.check_channels().is_ok()) {
            group.fail(Failure::outright(GroupError::new(deadlock)));
        }
    }
}
