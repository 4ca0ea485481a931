//! Sending and receiving many values in one call.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, Waker, ready};
use std::time::Instant;

use super::{Endpoint, RecvCall, SendCall, TryError};
use crate::wait::{Description, Kind, Operation, Polled, Turn, Wait, block_on};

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

    fn try_complete(&mut self, turn: Turn) -> bool {
        let next = &mut self.next;
        if next.slot.is_none() && next.key.is_none() {
            if self.rest.is_empty() {
                let is_closed = next.channel.snapshot().is_closed;
                return next.conclude((!is_closed).then_some(()).ok_or(TryError::Closed));
            }
            next.channel.send_some(&mut self.rest);
            next.slot = self.rest.pop_front();
        }
        if next.slot.is_none() && next.key.is_none() {
            next.conclude(Ok(()))
        } else {
            next.try_complete(turn)
        }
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

    fn try_complete(&mut self, turn: Turn) -> bool {
        let next = &mut self.next;
        let outcome = match self.limit {
            0 => Ok(()),
            limit => (next.channel).try_recv_many(self.values, limit, &mut next.key, turn),
        };
        next.conclude(outcome)
    }
}

/// A batch waits as the call for its next value does.
macro_rules! wait_as_next {
    ($batch:ident, $kind:expr) => {
        impl<E: Endpoint + ?Sized> Operation for $batch<'_, '_, E> {
            fn try_complete(&mut self, turn: Turn) -> bool {
                self.try_complete(turn)
            }

            fn looks_ready(&self) -> bool {
                self.next.looks_ready()
            }

            fn is_idle(&self) -> bool {
                self.next.is_idle()
            }

            fn is_rendezvous(&self) -> bool {
                self.next.is_rendezvous()
            }

            fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant> {
                self.next.register(waker, $kind(kind, self.is_rendezvous()))
            }

            fn cancel(&mut self) -> bool {
                self.next.cancel()
            }

            fn describe(&self, description: &mut Description) {
                self.next.describe(description);
            }
        }
    };
}

wait_as_next!(SendMany, |kind, _| kind);
// From a buffer it takes its values by itself, because one that was handed over would be alone.
wait_as_next!(RecvMany, |kind, is_rendezvous| match is_rendezvous {
    true => kind,
    false => Kind::Notify,
});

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
    let mut polled = Polled::new(SendMany::new(channel, values), Kind::Notify);
    poll_fn(move |cx| {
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
    let mut polled = Polled::new(RecvMany::new(channel, values, limit), Kind::Notify);
    poll_fn(move |cx| polled.poll(cx).map(|()| finish(polled.operation.outcome())))
}
