//! Searches for an order of a history's steps that the model and the clock both allow.

use std::collections::HashSet;

use crate::model::{Model, Setup, Step};

/// A step, and the times between which it was taken. The steps of one batch share them.
#[derive(Debug)]
pub struct Event {
    pub start: u64,
    pub end: u64,
    pub step: Step,
}

/// The events of each thread, in its own order.
pub type History = [Vec<Event>];

/// Overlapping sends into a long queue can have more orders than there is time to try.
const MOST_STATES: usize = 100_000;

/// `None` if the search is too large.
pub fn is_linearizable(setup: Setup, history: &History) -> Option<bool> {
    // A state is how many of each thread's events have been placed, and what they led to.
    let mut unexplored = vec![(vec![0; history.len()], Model::new(setup))];
    let mut known = HashSet::new();
    while let Some(state) = unexplored.pop() {
        if !known.insert(state.clone()) {
            continue;
        } else if known.len() > MOST_STATES {
            return None;
        }
        let (placed, model) = state;
        let next_event = |thread: usize| Some((thread, history[thread].get(placed[thread])?));
        let mut candidates: Vec<_> = (0..history.len()).filter_map(next_event).collect();
        let Some(first_end) = candidates.iter().map(|(_, event)| event.end).min() else {
            return Some(true);
        };
        candidates.retain(|(_, event)| event.start < first_end);

        let placing = |threads: &[usize]| {
            let mut placed = placed.clone();
            threads.iter().for_each(|&thread| placed[thread] += 1);
            placed
        };
        for &(thread, event) in &candidates {
            unexplored.extend(
                model
                    .after(&event.step)
                    .map(|next| (placing(&[thread]), next)),
            );
            for &(partner, reply) in &candidates {
                if model.allows_meeting(&event.step, &reply.step) {
                    unexplored.push((placing(&[thread, partner]), model.clone()));
                }
            }
        }
    }
    Some(false)
}

pub fn describe(history: &History) -> String {
    let mut text = String::new();
    for (thread, events) in history.iter().enumerate() {
        for Event { start, end, step } in events {
            text += &format!("thread {thread}, {start:3} to {end:3}: {step:?}\n");
        }
    }
    text
}
