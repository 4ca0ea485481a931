//! Sending and receiving many values in one call.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, ready};

use sync_wrapper::SyncWrapper;

use super::call::wait_as;
use super::{Endpoint, RawChannel, RecvCall, SendCall, TryError};
use crate::sync::pause;
use crate::sync::tuning::BATCH_PAUSE;
use crate::wait::{Kind, Operation, Polled, Turn, Wait, block_on};

impl RawChannel {
    /// Lets other calls have the locks, between the steps of a long batch.
    #[inline(never)]
    pub(super) fn pause_batch(&self) {
        self.state.let_waiters_in();
        self.queue.get().inspect(|queue| queue.let_waiters_in());
        pause(BATCH_PAUSE);
    }
}

/// Completes when at least one value has been sent. When there is no room for a whole run, the next
/// value waits for its turn as a single send does.
///
/// Dropping it puts the values that are left back in the caller's vector.
struct SendMany<'c, 'v, E: Endpoint + ?Sized> {
    next: SendCall<&'c E, Option<E::Value>>,
    /// The vector's own storage, from which values now leave at the front at no cost.
    rest: VecDeque<E::Value>,
    home: &'v mut Vec<E::Value>,
}

impl<'c, 'v, E: Endpoint + ?Sized> SendMany<'c, 'v, E> {
    fn new(channel: &'c E, home: &'v mut Vec<E::Value>) -> Self {
        Self {
            next: SendCall::new(channel, None),
            rest: mem::take(home).into(),
            home,
        }
    }

    /// The result, once an attempt has completed and nothing more can be sent.
    fn outcome(&self) -> Option<Result<(), TryError>> {
        Some(self.next.outcome()).filter(|outcome| outcome.is_err() || self.rest.is_empty())
    }

    fn attempt(&mut self, turn: Turn) -> bool {
        let next = &mut self.next;
        if next.slot.is_none() && next.place.key.is_none() {
            if self.rest.is_empty() {
                let is_closed = next.channel.is_closed();
                return next.conclude((!is_closed).then_some(()).ok_or(TryError::Closed));
            }
            next.channel.send_some(&mut self.rest);
            next.slot = self.rest.pop_front();
        }
        if next.slot.is_none() && next.place.key.is_none() {
            next.conclude(Ok(()))
        } else {
            next.try_complete(turn)
        }
    }

    fn kind(&self, asked: Kind) -> Kind {
        asked
    }
}

impl<E: Endpoint + ?Sized> Drop for SendMany<'_, '_, E> {
    fn drop(&mut self) {
        if let Some(next) = self.next.slot.take() {
            self.rest.push_front(next);
        }
        *self.home = mem::take(&mut self.rest).into();
    }
}

/// Completes when at least one value has been received.
struct RecvMany<'c, 'v, E: Endpoint + ?Sized> {
    /// Holds the place in line, and a value that a sender has handed over at a rendezvous.
    next: RecvCall<&'c E>,
    values: &'v mut Vec<E::Value>,
    len_before: usize,
    limit: usize,
}

impl<'c, 'v, E: Endpoint + ?Sized> RecvMany<'c, 'v, E> {
    fn new(channel: &'c E, values: &'v mut Vec<E::Value>, limit: usize) -> Self {
        Self {
            next: RecvCall::new(channel, None),
            len_before: values.len(),
            values,
            limit,
        }
    }

    fn outcome(&self) -> Result<usize, TryError> {
        (self.next.outcome()).map(|()| self.values.len() - self.len_before)
    }

    fn attempt(&mut self, turn: Turn) -> bool {
        let next = &mut self.next;
        let outcome = match self.limit {
            0 => Ok(()),
            limit => (next.channel).try_recv_many(self.values, limit, &mut next.place.key, turn),
        };
        next.conclude(outcome)
    }

    fn kind(&self, asked: Kind) -> Kind {
        kind_for_batch(&self.next, asked)
    }
}

/// From a buffer a batch takes its values by itself, because one that was handed over would be alone.
pub(super) fn kind_for_batch(next: &impl Operation, asked: Kind) -> Kind {
    if next.is_rendezvous() {
        asked
    } else {
        Kind::Notify
    }
}

wait_as!(next, impl[E: Endpoint + ?Sized] SendMany<'_, '_, E>);
wait_as!(next, impl[E: Endpoint + ?Sized] RecvMany<'_, '_, E>);

pub(crate) fn send_many<E: Endpoint + ?Sized>(
    channel: &E,
    values: &mut Vec<E::Value>,
) -> Result<(), TryError> {
    let mut batch = SendMany::new(channel, values);
    loop {
        let _ = batch.try_complete(Turn::InOrder) || block_on(&mut batch, Wait::Forever);
        if let Some(outcome) = batch.outcome() {
            return outcome;
        }
    }
}

pub(crate) fn recv_many<E: Endpoint + ?Sized>(
    channel: &E,
    values: &mut Vec<E::Value>,
    limit: usize,
) -> Result<usize, TryError> {
    let mut batch = RecvMany::new(channel, values, limit);
    let _ = batch.try_complete(Turn::InOrder) || block_on(&mut batch, Wait::Forever);
    batch.outcome()
}

/// Sends, and gives `finish` the result.
pub(crate) fn send_many_async<E: Endpoint + ?Sized, R>(
    channel: &E,
    values: &mut Vec<E::Value>,
    finish: impl Fn(Result<(), TryError>) -> R + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut polled = SyncWrapper::new(Polled::new(SendMany::new(channel, values), Kind::Notify));
    poll_fn(move |cx| {
        let polled = polled.get_mut();
        loop {
            ready!(polled.poll(cx));
            if let Some(outcome) = polled.operation.outcome() {
                return Poll::Ready(finish(outcome));
            }
        }
    })
}

/// Receives, and gives `finish` the result.
pub(crate) fn recv_many_async<E: Endpoint + ?Sized, R>(
    channel: &E,
    values: &mut Vec<E::Value>,
    limit: usize,
    finish: impl Fn(Result<usize, TryError>) -> R + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut polled = SyncWrapper::new(Polled::new(
        RecvMany::new(channel, values, limit),
        Kind::Notify,
    ));
    poll_fn(move |cx| {
        let polled = polled.get_mut();
        polled.poll(cx).map(|()| finish(polled.operation.outcome()))
    })
}
