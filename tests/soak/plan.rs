//! What an episode will do, drawn from its seed.
//!
//! No plan can deadlock a correct channel. Each worker has a home channel, which every one of its
//! calls waits on, and holds any other only during a select. Each channel is home to a sender and a
//! receiver, and each worker has a call that waits for a partner.

use std::time::Duration;

use anychan::Direction;
use fastrand::Rng;

use crate::call::{Call, Form, Verb};

#[derive(Debug)]
pub struct Plan {
    pub seed: u64,
    pub is_stream: bool,
    /// `None` is unbounded.
    pub capacities: Vec<Option<usize>>,
    pub roles: Vec<Role>,
    pub meddling: Option<Meddling>,
    /// After this long, senders start no more calls.
    pub duration: Duration,
    /// The most times that a worker repeats a call before it draws another.
    pub longest_run: u32,
    pub largest_batch: usize,
    pub messages_allocate: bool,
}

#[derive(Debug)]
pub struct Role {
    pub direction: Direction,
    pub home: usize,
    pub host: Host,
    pub calls: Vec<Call>,
    /// How many messages it moves before it leaves. `None` is until the channel closes.
    pub quota: Option<u64>,
    pub leaves_by_panic: bool,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Thread,
    Tokio,
    /// A minimal executor, which runs all its tasks on one thread.
    LocalPool,
}

#[derive(Debug)]
pub struct Meddling {
    pub steps: u32,
    pub longest_pause: Duration,
    pub ending: Option<Ending>,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Close,
    CloseWith,
    Abort,
}

impl Plan {
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let is_stream = one_in(rng, 40);
        let channels = pick(rng, &[1, 1, 2, 3]);
        let mut roles = Vec::new();
        for home in 0..channels {
            for direction in [Direction::Send, Direction::Recv] {
                for _ in 0..pick(rng, &[1, 1, 1, 2, 2, 4]) {
                    roles.push(Role::draw(rng, is_stream, direction, home));
                }
            }
        }
        rng.shuffle(&mut roles);
        Self {
            seed,
            is_stream,
            capacities: Vec::from_iter((0..channels).map(|_| draw_capacity(rng, is_stream))),
            roles,
            meddling: rng.bool().then(|| Meddling::draw(rng, is_stream)),
            duration: Duration::from_millis(if is_stream { 200 } else { 20 }),
            longest_run: if is_stream { 256 } else { 4 },
            largest_batch: if is_stream { 300 } else { pick(rng, &[2, 40]) },
            messages_allocate: one_in(rng, if is_stream { 8 } else { 2 }),
        }
    }

    pub fn ending(&self) -> Option<Ending> {
        self.meddling.as_ref()?.ending
    }

    /// Whether a channel may be aborted, or lose its last receiver while it holds values.
    pub fn may_discard(&self) -> bool {
        let leaves_early = |role: &Role| role.direction == Direction::Recv && role.quota.is_some();
        self.ending() == Some(Ending::Abort) || self.roles.iter().any(leaves_early)
    }
}

impl Role {
    fn draw(rng: &mut Rng, is_stream: bool, direction: Direction, home: usize) -> Self {
        use Host::*;
        let host = pick(rng, &[Thread, Thread, Thread, Tokio, Tokio, LocalPool]);
        let (mut verbs, mut patient_verbs) = (Verb::FOR_TASKS.to_vec(), &Verb::PATIENT[..2]);
        if host == Thread {
            verbs.extend(Verb::BLOCKING);
            patient_verbs = &Verb::PATIENT;
        }
        if direction == Direction::Send {
            verbs.extend(Verb::FOR_SENDERS);
        }

        let mut calls = vec![draw_call(rng, patient_verbs, false)];
        for _ in 0..pick(rng, if is_stream { &[0, 0, 1] } else { &[0, 2, 6] }) {
            let gives_up = rng.bool();
            calls.push(draw_call(rng, &verbs, gives_up));
        }

        let most = if is_stream { 20_000_000 } else { 400 };
        let has_quota = direction == Direction::Send || one_in(rng, 6);
        Self {
            direction,
            home,
            host,
            calls,
            quota: has_quota.then(|| rng.u64(..most) >> rng.u32(..5)),
            leaves_by_panic: one_in(rng, 8),
            seed: rng.u64(..),
        }
    }
}

impl Meddling {
    fn draw(rng: &mut Rng, is_stream: bool) -> Self {
        let ending = pick(rng, &[Ending::Close, Ending::CloseWith, Ending::Abort]);
        Self {
            steps: rng.u32(..if is_stream { 400 } else { 40 }),
            longest_pause: Duration::from_micros(if is_stream { 2000 } else { 20 }),
            ending: rng.bool().then_some(ending),
            seed: rng.u64(..),
        }
    }
}

fn draw_call(rng: &mut Rng, verbs: &[Verb], gives_up: bool) -> Call {
    use Form::*;
    Call {
        verb: pick(rng, verbs),
        form: pick(rng, &[Typed, Typed, Checked, Erased]),
        gives_up,
    }
}

fn draw_capacity(rng: &mut Rng, is_stream: bool) -> Option<usize> {
    let (small, large) = (Some(rng.usize(3..64)), Some(rng.usize(64..10_000)));
    if is_stream && rng.bool() {
        return large;
    }
    pick(rng, &[Some(0), Some(1), Some(2), small, large, None])
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}
