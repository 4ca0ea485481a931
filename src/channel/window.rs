//! Receiving until a number of values has come, or a deadline has passed.

use std::future::poll_fn;
use std::mem;
use std::task::{Context, Waker};
use std::time::Instant;

use sync_wrapper::SyncWrapper;

use super::batch::kind_for_batch;
use super::call::wait_as;
use super::{Channel, Endpoint, RecvCall, TryError};
use crate::sync::now;
use crate::wait::{
    Direction, Kind, Operation, Polled, Turn, Wait, block_on, poll_budget, spend_budget,
};

/// Completes when it is full, its deadline has passed, or the channel has ended. After each batch
/// it goes to the back of the line.
struct Window<'c, 'v, T> {
    /// Holds the place in line, and a value that a sender has handed over at a rendezvous.
    next: RecvCall<&'c Channel<T>>,
    values: &'v mut Vec<T>,
    len_before: usize,
    limit: usize,
    deadline: Instant,
    /// A task pays for each batch, or a fast producer would keep it from ever yielding.
    is_task: bool,
}

impl<'c, 'v, T> Window<'c, 'v, T> {
    fn new(
        channel: &'c Channel<T>,
        values: &'v mut Vec<T>,
        limit: usize,
        deadline: Instant,
    ) -> Self {
        let (next, len_before) = (RecvCall::new(channel, None), values.len());
        Self {
            next,
            values,
            len_before,
            limit,
            deadline,
            is_task: false,
        }
    }

    fn count(&self) -> usize {
        self.values.len() - self.len_before
    }

    fn attempt(&mut self, mut turn: Turn) -> bool {
        let channel = self.next.channel;
        // The caller looks at the clock if one batch was all there is.
        let mut is_first_batch = true;
        while self.count() < self.limit {
            if turn == Turn::Overtake {
                // The time is up. Values that come from now on must not keep the window open.
                let is_unbuffered = channel.status.is_rendezvous();
                let offers = usize::from(is_unbuffered) * channel.status.asleep(Direction::Send);
                let ready = (channel.snapshot().len() + offers).max(1);
                self.limit = self.limit.min(self.count().saturating_add(ready));
            }
            let (left, key) = (self.limit - self.count(), &mut self.next.place.key);
            if let Err(error) = channel.try_recv_many(self.values, left, key, turn) {
                return self.next.conclude(Err(error));
            } else if self.count() == self.limit {
                break;
            } else if !mem::take(&mut is_first_batch) && now() >= self.deadline {
                turn = Turn::Overtake;
            } else if self.is_task && !pay_for_batch() {
                // Registering wakes the task at once if there are more values.
                return false;
            }
        }
        true
    }

    fn kind(&self, asked: Kind) -> Kind {
        kind_for_batch(&self.next, asked)
    }

    fn finish(&mut self) -> Result<usize, TryError> {
        self.values.extend(self.next.slot.take());
        match (self.count(), self.next.outcome()) {
            (0, Err(TryError::Closed)) => Err(TryError::Closed),
            (count, _) => Ok(count),
        }
    }
}

/// Spends a unit of the task's cooperative budget, and returns whether any is left.
fn pay_for_batch() -> bool {
    let cx = &mut Context::from_waker(Waker::noop());
    spend_budget(cx);
    poll_budget(cx).is_ready()
}

wait_as!(next, impl[T] Window<'_, '_, T>);

pub(crate) fn fill<T>(
    channel: &Channel<T>,
    values: &mut Vec<T>,
    limit: usize,
    deadline: Instant,
) -> Result<usize, TryError> {
    let mut window = Window::new(channel, values, limit, deadline);
    let _ = window.try_complete(Turn::InOrder) || block_on(&mut window, Wait::Until(deadline));
    window.finish()
}

/// Receives, and gives `finish` the result.
pub(crate) fn fill_async<T, R>(
    channel: &Channel<T>,
    values: &mut Vec<T>,
    limit: usize,
    deadline: Instant,
    finish: impl Fn(Result<usize, TryError>) -> R + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut window = Window::new(channel, values, limit, deadline);
    window.is_task = true;
    let mut polled = SyncWrapper::new(Polled::new(window, Kind::Notify));
    poll_fn(move |cx| {
        let polled = polled.get_mut();
        let done = polled.poll_within(cx, &mut Wait::Until(deadline));
        done.map(|()| finish(polled.operation.finish()))
    })
}
