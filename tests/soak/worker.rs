//! What senders and receivers have in common: a role, played until a quota or a close.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;

use anychan::{Direction, Select, Selected};
use fastrand::Rng;
use futures::FutureExt;

use crate::call::{Call, Verb};
use crate::episode::Episode;
use crate::ledger::{Account, Message};
use crate::plan::{Role, pick};

/// A worker's state, apart from its handles.
pub struct Worker {
    pub episode: Arc<Episode>,
    pub index: usize,
    pub rng: Rng,
    pub account: Account,
}

/// A worker's handles, and what it does with them.
pub trait Side: Send + 'static {
    /// Makes `call` a number of times. False once the home channel has no more to give or take.
    fn run(
        &mut self,
        worker: &mut Worker,
        call: Call,
        times: u32,
    ) -> impl Future<Output = bool> + Send;
}

pub async fn play(episode: Arc<Episode>, index: usize, side: impl Side) -> Account {
    let mut worker = Worker {
        rng: Rng::with_seed(episode.plan.roles[index].seed),
        account: Account::default(),
        episode,
        index,
    };
    // Only a planned panic gets here: any other ends the process.
    let outcome = AssertUnwindSafe(worker.work(side)).catch_unwind().await;
    worker.account.sender_panics += u32::from(outcome.is_err() && worker.sends());
    worker.episode.show(index, None);
    worker.account
}

impl Worker {
    pub fn role(&self) -> &Role {
        &self.episode.plan.roles[self.index]
    }

    pub fn batch_size(&mut self) -> usize {
        self.rng.usize(1..=self.episode.plan.largest_batch)
    }

    /// The channel for a select's second arm, which may be the home channel again.
    pub fn neighbour(&mut self) -> usize {
        self.rng.usize(..self.episode.channels.len())
    }

    /// `None` if it timed out or was cancelled.
    pub async fn select(
        &mut self,
        call: Call,
        select: &mut Select<'_, Message>,
    ) -> Option<Selected<Message>> {
        let outcome = if call.verb == Verb::AsyncKeptSelect {
            call.attempt(&mut self.rng, select.select_async()).await?
        } else if let Some(timeout) = call.timeout(&mut self.rng) {
            return select.select_timeout(timeout).ok();
        } else {
            select.select()
        };
        Some(outcome.expect("the home channel's arm is live"))
    }

    fn sends(&self) -> bool {
        self.role().direction == Direction::Send
    }

    fn is_done(&self) -> bool {
        let moved = self.account.accepted() + self.account.received.count;
        self.role().quota.is_some_and(|quota| moved >= quota)
            || self.sends() && self.episode.is_overdue()
    }

    async fn work(&mut self, mut side: impl Side) {
        while !self.is_done() {
            let plan = &self.episode.plan;
            let call = pick(&mut self.rng, &plan.roles[self.index].calls);
            let times = self.rng.u32(1..=plan.longest_run);
            self.episode.show(self.index, Some(call));
            if !side.run(self, call, times).await {
                break;
            }
        }
        if self.role().leaves_by_panic {
            // Skips the panic hook, and drops the handles while unwinding.
            resume_unwind(Box::new(()));
        }
    }
}
