//! Wakes tasks at given instants, from one thread that runs only while an alarm is set.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};
use std::{process, thread};

use super::parker::ignore_poison;
use super::wake;

/// How long the thread outlasts the last alarm, so that a loop over a select with a timeout does
/// not start one in each round.
const LINGER: Duration = Duration::from_millis(10);

type Key = (Instant, u64);

/// The alarms of one process.
struct Schedule {
    process: u32,
    state: Mutex<State>,
    /// Tells the thread that `next_look` has moved forward.
    sooner: Condvar,
    /// A forked child inherits a schedule without its thread, perhaps locked. It starts its own.
    successor: OnceLock<Box<Schedule>>,
}

#[derive(Default)]
struct State {
    alarms: BTreeMap<Key, Waker>,
    issued: u64,
    /// When the thread will look again by itself. `None` while there is no thread.
    next_look: Option<Instant>,
}

/// Dropping it cancels it.
pub(crate) struct Alarm {
    schedule: &'static Schedule,
    key: Key,
    waker: Waker,
}

impl Alarm {
    pub(crate) fn set(at: Instant, waker: &Waker) -> Box<Self> {
        let (schedule, scheduled, waker) = (Schedule::current(), waker.clone(), waker.clone());
        let mut state = ignore_poison(schedule.state.lock());
        if state.next_look.is_none() {
            let thread = thread::Builder::new().name("anychan-timer".into());
            (thread.spawn(|| schedule.run())).expect("async timers need a thread");
        }
        state.issued += 1;
        let key = (at, state.issued);
        state.alarms.insert(key, scheduled);
        schedule.look_by(&mut state, at);
        Box::new(Self {
            schedule,
            key,
            waker,
        })
    }

    /// Whether setting another would change nothing.
    pub(super) fn is_set_for(&self, at: Instant, waker: &Waker) -> bool {
        self.key.0 == at && self.waker.will_wake(waker) && self.schedule.process == process::id()
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        if self.schedule.process != process::id() {
            return;
        }
        let mut state = ignore_poison(self.schedule.state.lock());
        let waker = state.alarms.remove(&self.key);
        if waker.is_some() && state.alarms.is_empty() {
            self.schedule.look_by(&mut state, Instant::now() + LINGER);
        }
        drop(state);
    }
}

impl Schedule {
    fn current() -> &'static Self {
        static FIRST: OnceLock<Box<Schedule>> = OnceLock::new();
        let process = process::id();
        let mut link = &FIRST;
        loop {
            let schedule = link.get_or_init(|| {
                Box::new(Self {
                    process,
                    state: Mutex::default(),
                    sooner: Condvar::new(),
                    successor: OnceLock::new(),
                })
            });
            link = &schedule.successor;
            // An ancestor's id may have been reused, so only the last schedule counts.
            if schedule.process == process && link.get().is_none() {
                return schedule;
            }
        }
    }

    /// A look that is already planned stays, so alarms that are set and cancelled in a loop do not
    /// wake the thread each time.
    fn look_by(&self, state: &mut State, at: Instant) {
        if state.next_look.is_none_or(|next_look| at < next_look) {
            state.next_look = Some(at);
            self.sooner.notify_one();
        }
    }

    fn run(&self) {
        let mut state = ignore_poison(self.state.lock());
        loop {
            let now = Instant::now();
            if let Some(due) = (state.alarms.first_entry()).filter(|first| first.key().0 <= now) {
                let waker = due.remove();
                if state.alarms.is_empty() {
                    state.next_look = Some(now + LINGER);
                }
                drop(state);
                wake(Some(waker));
                state = ignore_poison(self.state.lock());
                continue;
            }
            let first = state.alarms.first_key_value().map(|(key, _)| key.0);
            state.next_look = super::earlier(first, state.next_look.filter(|&at| at > now));
            let Some(at) = state.next_look else { return };
            state = ignore_poison(self.sooner.wait_timeout(state, at - now)).0;
        }
    }
}
