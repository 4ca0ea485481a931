//! Sending and receiving many values in one call.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, ready};

use super::{Call, Cargo, Endpoint};
use crate::flavour::Miss;
use crate::wait::{Direction, Polled, Wait, block_on};

/// The values of a batch send. Dropping it puts those that are left back in the caller's vector.
struct Unsent<'a, V> {
    home: &'a mut Vec<V>,
    /// The next value, while the call waits.
    next: Option<V>,
    /// The vector's own storage, from which values now leave at the front at no cost.
    rest: VecDeque<V>,
}

impl<'a, V> Unsent<'a, V> {
    fn new(home: &'a mut Vec<V>) -> Self {
        let rest = mem::take(home).into();
        Self {
            home,
            next: None,
            rest,
        }
    }

    fn is_empty(&self) -> bool {
        self.next.is_none() && self.rest.is_empty()
    }

    fn regroup(&mut self) {
        if let Some(next) = self.next.take() {
            self.rest.push_front(next);
        }
    }
}

impl<V> Drop for Unsent<'_, V> {
    fn drop(&mut self) {
        self.regroup();
        *self.home = mem::take(&mut self.rest).into();
    }
}

impl<E: Endpoint + ?Sized> Cargo<E> for Unsent<'_, E::Value> {
    const DIRECTION: Direction = Direction::Send;
    const IS_BATCH: bool = true;

    fn slot(&mut self) -> &mut Option<E::Value> {
        &mut self.next
    }

    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss> {
        if self.is_empty() {
            return if endpoint.is_closed() {
                Err(Miss::Closed)
            } else {
                Ok(())
            };
        }
        self.regroup();
        let outcome = endpoint.port().give_many(&mut self.rest);
        if outcome == Err(Miss::NotReady) {
            self.next = self.rest.pop_front();
        }
        outcome
    }
}

/// The destination of a batch receive.
struct Collected<'a, V> {
    values: &'a mut Vec<V>,
    len_before: usize,
    limit: usize,
    /// A value that a sender handed over.
    gift: Option<V>,
}

impl<'a, V> Collected<'a, V> {
    fn new(values: &'a mut Vec<V>, limit: usize) -> Self {
        Self {
            len_before: values.len(),
            values,
            limit,
            gift: None,
        }
    }

    fn finish(&mut self) -> usize {
        self.values.extend(self.gift.take());
        self.values.len() - self.len_before
    }
}

impl<E: Endpoint + ?Sized> Cargo<E> for Collected<'_, E::Value> {
    const DIRECTION: Direction = Direction::Recv;
    const IS_BATCH: bool = true;

    fn slot(&mut self) -> &mut Option<E::Value> {
        &mut self.gift
    }

    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss> {
        match self.limit {
            0 => Ok(()),
            limit => endpoint.port().take_many(self.values, limit),
        }
    }
}

pub(crate) fn send_many<E: Endpoint + ?Sized>(
    channel: &E,
    values: &mut Vec<E::Value>,
) -> Result<(), Miss> {
    let mut call = Call::new(channel, Unsent::new(values));
    loop {
        block_on(&mut call, Wait::Forever);
        if call.outcome().is_err() || call.cargo.is_empty() {
            return call.outcome();
        }
    }
}

pub(crate) fn recv_many<E: Endpoint + ?Sized>(
    channel: &E,
    values: &mut Vec<E::Value>,
    limit: usize,
) -> Result<usize, Miss> {
    let mut call = Call::new(channel, Collected::new(values, limit));
    block_on(&mut call, Wait::Forever);
    call.outcome().map(|()| call.cargo.finish())
}

/// Sends, and gives `finish` the result.
pub(crate) fn send_many_async<E: Endpoint + ?Sized, R>(
    channel: &E,
    values: &mut Vec<E::Value>,
    finish: impl Fn(Result<(), Miss>) -> R + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut polled = Polled::new(Call::new(channel, Unsent::new(values)));
    poll_fn(move |cx| {
        loop {
            ready!(polled.poll(cx));
            let call = &polled.operation;
            if call.outcome().is_err() || call.cargo.is_empty() {
                return Poll::Ready(finish(call.outcome()));
            }
        }
    })
}

/// Receives, and gives `finish` the result.
pub(crate) fn recv_many_async<E: Endpoint + ?Sized, R>(
    channel: &E,
    values: &mut Vec<E::Value>,
    limit: usize,
    finish: impl Fn(Result<usize, Miss>) -> R + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut polled = Polled::new(Call::new(channel, Collected::new(values, limit)));
    poll_fn(move |cx| {
        if limit > 0 {
            ready!(polled.poll_fairness(cx));
        }
        ready!(polled.poll(cx));
        let call = &mut polled.operation;
        Poll::Ready(finish(call.outcome().map(|()| call.cargo.finish())))
    })
}
