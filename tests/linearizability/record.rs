//! Runs a random program on a few threads, and records its history.
//!
//! The threads' calls may well leave some of them asleep for good. A supervisor then records that
//! standstill, which the model allows only if no wake-up was lost, and closes a channel.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use anychan::{Blocked, Direction, Receiver, Sender, ThreadProbe};
use fastrand::Rng;

use crate::calls::Caller;
use crate::checker::Event;
use crate::model::{Extra, Setup, Step, Want, weigh};
use crate::thread;

const CALLS_PER_THREAD: usize = 6;
/// More values than a channel keeps inline.
const BEYOND_INLINE: usize = if cfg!(anychan_shuttle) { 2 } else { 5 };

/// These are `std`'s locks and atomics under shuttle too, so that recording adds no schedules.
pub struct Stage {
    pub channels: [(Sender<u32>, Receiver<u32>); 2],
    pub extra: Extra,
    clock: AtomicU64,
    absent: AtomicUsize,
    statuses: Vec<Mutex<Status>>,
}

#[derive(Clone, Default)]
struct Status {
    probe: Option<ThreadProbe>,
    wants: Vec<Want>,
    is_finished: bool,
}

/// Reports a thread as finished even if it panics, or the supervisor would wait for ever.
struct Finish<'a>(&'a Mutex<Status>);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.lock().unwrap().is_finished = true;
    }
}

impl Stage {
    fn record(&self, events: &mut Vec<Event>, call: impl FnOnce() -> Vec<Step>) {
        let start = self.clock.fetch_add(1, SeqCst);
        let steps = call();
        let end = self.clock.fetch_add(1, SeqCst);
        events.extend(steps.into_iter().map(|step| Event { start, end, step }));
    }

    fn play(&self, index: usize, rng: Rng) -> Vec<Event> {
        let status = &self.statuses[index];
        let _finish = Finish(status);
        let probe = ThreadProbe::current();
        status.lock().unwrap().probe = Some(probe);
        self.absent.fetch_sub(1, SeqCst);
        while self.absent.load(SeqCst) > 0 {
            thread::yield_now();
        }

        let announce = |wants: &[Want]| status.lock().unwrap().wants = wants.to_vec();
        let mut caller = Caller::new(self, rng, 100 * (index as u32 + 1), &announce);
        let mut events = Vec::new();
        (0..CALLS_PER_THREAD).for_each(|_| self.record(&mut events, || caller.call()));
        self.record(&mut events, || caller.release_permits());
        events
    }

    /// The sleeps and wants of the unfinished threads, unless one of them will go on by itself.
    fn sleepers(&self) -> Option<Vec<(Blocked, Vec<Want>)>> {
        let statuses = self.statuses.iter();
        let statuses = statuses.map(|status| status.lock().unwrap().clone());
        let sleeper = |status: Status| {
            let sleep = status.probe?.blocked().filter(|sleep| !sleep.is_timed())?;
            Some((sleep, status.wants))
        };
        let unfinished = statuses.filter(|status| !status.is_finished);
        unfinished.map(sleeper).collect()
    }

    /// Two equal looks prove that all the threads slept at once, between the looks.
    fn await_standstill(&self) -> Vec<Vec<Want>> {
        loop {
            if let Some(sleepers) = self.sleepers()
                && self.sleepers().as_ref() == Some(&sleepers)
            {
                return sleepers.into_iter().map(|(_, wants)| wants).collect();
            }
            thread::yield_now();
        }
    }

    /// Ends with every channel drained, so that a lost value shows in the history.
    fn supervise(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for (index, (tx, _)) in self.channels.iter().enumerate() {
            let sleepers = self.await_standstill();
            self.record(&mut events, || vec![Step::Standstill(sleepers)]);
            self.record(&mut events, || vec![Step::Closed(index, tx.close())]);
        }
        assert_eq!(self.await_standstill(), [[]; 0], "asleep though closed");
        for (index, (_, rx)) in self.channels.iter().enumerate() {
            self.record(&mut events, || {
                let backlog = rx.iter().map(|value| Step::Received(index, vec![value]));
                let drained = Step::Disconnected((index, Direction::Recv));
                backlog.chain([drained]).collect()
            });
        }
        events
    }
}

/// An empty channel. Half of the buffered ones have already moved from inline slots to a queue.
fn open(capacity: Option<usize>, extra: Extra, rng: &mut Rng) -> (Sender<u32>, Receiver<u32>) {
    let (tx, rx) = match capacity {
        Some(limit) if extra == Extra::Weights => anychan::bounded_by(limit, weigh),
        _ => capacity.map_or_else(anychan::unbounded, anychan::bounded),
    };
    if capacity != Some(0) && rng.bool() {
        let resize = |to| capacity.inspect(|_| tx.set_capacity(to).unwrap());
        resize(BEYOND_INLINE);
        tx.send_many(&mut vec![0; BEYOND_INLINE]).unwrap();
        assert_eq!(rx.try_iter().count(), BEYOND_INLINE);
        capacity.map(resize);
    }
    (tx, rx)
}

pub fn run(Setup { capacities, extra }: Setup, seed: u64) -> Vec<Vec<Event>> {
    let mut rng = Rng::with_seed(seed);
    let threads = rng.usize(2..=4);
    let stage = Arc::new(Stage {
        channels: capacities.map(|capacity| open(capacity, extra, &mut rng)),
        extra,
        clock: AtomicU64::new(0),
        absent: AtomicUsize::new(threads),
        statuses: (0..threads).map(|_| Mutex::default()).collect(),
    });
    let spawn = |index| {
        let (stage, rng) = (stage.clone(), rng.fork());
        thread::spawn(move || stage.play(index, rng))
    };
    let players: Vec<_> = (0..threads).map(spawn).collect();
    let supervised = stage.supervise();
    let played = players.into_iter().map(|player| player.join().unwrap());
    played.chain([supervised]).collect()
}
