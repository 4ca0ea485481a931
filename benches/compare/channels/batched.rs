//! The batch calls of each library. One that has none moves the batch value by value.

use std::iter;

use super::Channel;
use super::typed::{Crossbeam, Crossfire, CrossfireList, Flume, Kanal, Ours, Tokio, TokioList};

pub trait Batched: Channel<Item = u64> {
    /// Sends and removes all the values.
    #[inline]
    fn send_many(tx: &Self::Tx, values: &mut Vec<u64>) {
        values.drain(..).for_each(|value| Self::send(tx, value));
    }

    /// Waits for one value, and appends it and those behind it. Appends nothing at the end.
    #[inline]
    fn recv_many(rx: &mut Self::Rx, values: &mut Vec<u64>, limit: usize) {
        if let Some(first) = Self::recv_out_of_line(rx) {
            values.push(first);
            Self::drain(rx, values, limit - 1);
        }
    }

    /// Appends what is ready. A library whose call has no limit may exceed it.
    #[inline]
    fn drain(rx: &mut Self::Rx, values: &mut Vec<u64>, limit: usize) {
        values.extend(iter::from_fn(|| Self::try_recv(rx)).take(limit));
    }
}

impl Batched for Ours<u64> {
    #[inline]
    fn send_many(tx: &Self::Tx, values: &mut Vec<u64>) {
        assert!(tx.send_many(values).is_ok(), "refused a batch");
    }

    #[inline]
    fn recv_many(rx: &mut Self::Rx, values: &mut Vec<u64>, limit: usize) {
        let _ = rx.recv_many(values, limit);
    }
}

impl Batched for Crossbeam<u64> {}
impl Batched for Crossfire<u64> {}
impl Batched for CrossfireList<u64> {}

impl Batched for Kanal<u64> {
    #[inline]
    fn drain(rx: &mut Self::Rx, values: &mut Vec<u64>, _: usize) {
        let _ = rx.drain_into(values);
    }
}

impl Batched for Flume<u64> {
    #[inline]
    fn drain(rx: &mut Self::Rx, values: &mut Vec<u64>, _: usize) {
        values.extend(rx.drain());
    }
}

impl Batched for Tokio<u64> {
    /// The batch must fit the capacity.
    #[inline]
    fn send_many(tx: &Self::Tx, values: &mut Vec<u64>) {
        let permits = futures::executor::block_on(tx.reserve_many(values.len()));
        for (permit, value) in permits.expect("refused a batch").zip(values.drain(..)) {
            permit.send(value);
        }
    }

    #[inline]
    fn recv_many(rx: &mut Self::Rx, values: &mut Vec<u64>, limit: usize) {
        rx.blocking_recv_many(values, limit);
    }
}

impl Batched for TokioList<u64> {
    #[inline]
    fn recv_many(rx: &mut Self::Rx, values: &mut Vec<u64>, limit: usize) {
        rx.blocking_recv_many(values, limit);
    }
}
