//! Runs the contenders of one cell in interleaved rounds and pairs their figures.

use std::time::Duration;

use anyhow::Result;

use super::worker::{self, Worker};
use super::{Cell, Contender, Family, Rival, Role, Sample, Target};
use crate::options::Options;

/// Where calibration starts, and the least that a run sends.
const LEAST_COUNT: u64 = 200;
/// A ratio within this factor of its target is in doubt.
const CLOSE: f64 = 1.2;
/// A peer within this factor of the best one stays in for the extra rounds.
const IN_CONTENTION: f64 = 1.5;

/// One contender's part in a race.
pub struct Lane<'a> {
    pub contender: &'a Contender,
    pub failure: Option<String>,
    /// The contender's place in its cell, by which the worker knows it.
    index: usize,
    count: u64,
    /// One per round, from the first round on.
    samples: Vec<Sample>,
}

impl Lane<'_> {
    pub fn figure(&self) -> Option<f64> {
        quantile(self.samples.iter().map(|sample| sample.figure), 0.5)
    }

    pub fn cpu(&self) -> Option<f64> {
        quantile(self.samples.iter().filter_map(|sample| sample.cpu), 0.5)
    }

    pub fn rounds(&self) -> usize {
        self.samples.len()
    }

    /// Does one run. If it was far from taking `goal`, the next one gets another count.
    fn run(&mut self, worker: &mut Worker, goal: Option<Duration>) -> Result<Sample, Failed> {
        let sample = worker.run(self.index, self.count).map_err(|failure| {
            self.failure = Some(failure);
            Failed
        })?;
        if let Some(goal) = goal.filter(|_| self.contender.role != Role::Floor) {
            let factor = goal.div_duration_f64(sample.wall);
            if !(0.7..1.4).contains(&factor) {
                self.count = ((self.count as f64 * factor.min(8.0)) as u64).max(LEAST_COUNT);
            }
        }
        Ok(sample)
    }

    /// Warms up, raising the count until a run is long enough.
    fn calibrate(&mut self, worker: &mut Worker, goal: Option<Duration>) -> Result<(), Failed> {
        // The first run pays for one-time set-up, so its time says little.
        self.run(worker, None)?;
        let mut previous = 0;
        while goal.is_some() && self.count > 2 * previous {
            previous = self.count;
            self.run(worker, goal)?;
        }
        Ok(())
    }
}

/// A contender failed and took the worker with it.
struct Failed;

pub struct Race<'a> {
    pub cell: &'a Cell,
    pub lanes: Vec<Lane<'a>>,
    pub skipped: Option<&'static str>,
}

pub fn run<'a>(family: &Family, cell: &'a Cell, options: &Options) -> Result<Race<'a>> {
    let lanes = (cell.contenders.iter().enumerate())
        .filter(|(_, c)| !c.role.is_peer() || options.admits_peer(cell, c.name))
        .map(|(index, contender)| Lane {
            contender,
            failure: None,
            index,
            count: cell.fixed_count.unwrap_or(LEAST_COUNT),
            samples: Vec::new(),
        });
    let mut race = Race {
        cell,
        lanes: lanes.collect(),
        skipped: worker::obstacle(cell),
    };
    // Each failure takes one contender out, and the others start again in a new process.
    while race.skipped.is_none() {
        let mut worker = Worker::spawn(family, cell, options.seed)?;
        match race.attempt(&mut worker, &family.targets, options) {
            Ok(()) => break,
            Err(Failed) => race.lanes.iter_mut().for_each(|lane| lane.samples.clear()),
        }
    }
    Ok(race)
}

impl<'a> Race<'a> {
    pub fn ours(&self) -> &Lane<'a> {
        let ours = self.lanes.iter().find(|l| l.contender.role == Role::Ours);
        ours.expect("anychan enters every cell")
    }

    pub fn ours_failed(&self) -> bool {
        (self.lanes.iter()).any(|lane| lane.failure.is_some() && !lane.contender.role.is_peer())
    }

    pub fn rounds(&self) -> usize {
        self.ours().rounds()
    }

    /// The best peer is the one with the best median, of those that ran every round.
    pub fn rival(&self, rival: Rival) -> Option<&Lane<'a>> {
        match rival {
            Rival::Named(name) => self.lanes.iter().find(|lane| lane.contender.name == name),
            Rival::BestPeer => (self.lanes.iter())
                .filter(|l| l.contender.role == Role::Peer && l.rounds() >= self.rounds())
                .filter_map(|lane| Some((lane, lane.figure()?)))
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(lane, _)| lane),
        }
    }

    /// The median over the rounds of the rival's figure divided by ours.
    pub fn ratio(&self, rival: Rival) -> Option<f64> {
        self.ratio_quantile(rival, 0.5)
    }

    fn ratio_quantile(&self, rival: Rival, share: f64) -> Option<f64> {
        let pairs = self.rival(rival)?.samples.iter().zip(&self.ours().samples);
        quantile(pairs.map(|(its, ours)| its.figure / ours.figure), share)
    }

    fn attempt(
        &mut self,
        worker: &mut Worker,
        targets: &[Target],
        options: &Options,
    ) -> Result<(), Failed> {
        let mut field: Vec<usize> = (0..self.lanes.len())
            .filter(|&lane| self.lanes[lane].failure.is_none())
            .collect();
        let goal = self.cell.fixed_count.is_none().then_some(options.run_time);
        for &lane in &field {
            self.lanes[lane].calibrate(worker, goal)?;
        }
        for round in 0..options.close_rounds.min(self.cell.most_rounds) {
            if round == options.rounds {
                if !targets.iter().any(|target| self.is_close(target)) {
                    break;
                }
                field.retain(|&lane| self.is_in_contention(&self.lanes[lane]));
            }
            for turn in 0..field.len() {
                // Odd rounds run backwards, so that nobody always follows the same contender.
                let step = [turn, field.len() - 1 - turn][round % 2];
                let lane = field[(round / 2 + step) % field.len()];
                let sample = self.lanes[lane].run(worker, goal)?;
                self.lanes[lane].samples.push(sample);
            }
        }
        Ok(())
    }

    /// Whether the cell is near its target, or the middle half of its rounds lies on both sides.
    fn is_close(&self, target: &Target) -> bool {
        let at = |share| self.ratio_quantile(target.rival, share);
        match (target.worst, at(0.25), at(0.5), at(0.75)) {
            (Some(bar), Some(low), Some(median), Some(high)) => {
                (low.min(median / CLOSE)..=high.max(median * CLOSE)).contains(&bar)
            }
            _ => false,
        }
    }

    fn is_in_contention(&self, lane: &Lane) -> bool {
        let best = self.rival(Rival::BestPeer).and_then(Lane::figure);
        !lane.contender.role.is_peer() || lane.figure() <= best.map(|best| best * IN_CONTENTION)
    }
}

/// The value with this share of the others below it.
pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}
