//! Several waiters to wake, or more than there is storage for. Both make a call unlock midway.
//! The storage grows for the second waiter and the fifth.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use super::harness::Search::{Full, Pruned};
use super::harness::{Storage, block_on, check, check_race, pending, poll_once, spawn};
use crate::{RecvError, bounded};

/// A future that has been polled once, and notes its wake-up out of loom's sight.
struct Sleeper<F>(F, Arc<WakeFlag>);

#[derive(Default)]
struct WakeFlag(AtomicBool);

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl<F: Future + Unpin> Sleeper<F> {
    fn new(mut future: F) -> Self {
        let flag = Arc::<WakeFlag>::default();
        let waker = Waker::from(flag.clone());
        let polled = Pin::new(&mut future).poll(&mut Context::from_waker(&waker));
        assert!(polled.is_pending());
        Self(future, flag)
    }

    /// It must have been woken, and be ready.
    fn finish(mut self) -> F::Output {
        assert!(self.1.0.load(Relaxed), "it was not woken");
        let Poll::Ready(output) = poll_once(&mut self.0) else {
            panic!("it was woken for nothing");
        };
        output
    }
}

#[test]
fn closing_wakes_everybody_while_a_waiter_leaves() {
    for leaver in [0, 2, 4] {
        check(Full(3), move || {
            let channel = Storage::Inline.holding(1, &[]);
            let mut crowd = Vec::from_iter((0..5).map(|_| Sleeper::new(channel.1.recv_async())));
            let closer = spawn(&channel, |(tx, _)| tx.close());
            crowd.remove(leaver);
            assert!(closer.join());
            (crowd.into_iter()).for_each(|it| assert_eq!(it.finish(), Err(RecvError)));
        });
    }
}

#[test]
fn a_batch_of_values_wakes_everybody_while_a_waiter_leaves() {
    for leaver in [0, 2] {
        check(Full(3), move || {
            let channel = Storage::Queue.holding(4, &[]);
            let mut crowd = Vec::from_iter((0..5).map(|_| Sleeper::new(channel.1.recv_async())));
            let sender = spawn(&channel, |(tx, _)| tx.send_many(&mut vec![1, 2, 3, 4]));
            crowd.remove(leaver);
            assert_eq!(sender.join(), Ok(()));
            assert!(crowd.into_iter().map(Sleeper::finish).eq((1..=4).map(Ok)));
        });
    }
}

#[test]
fn growing_wakes_every_sender_while_one_joins() {
    check(Full(3), || {
        let channel = Storage::Inline.holding(1, &[0]);
        let crowd = [1, 2, 3].map(|value| Sleeper::new(channel.0.send_async(value)));
        let latecomer = spawn(&channel, |(tx, _)| tx.send(4));
        channel.1.set_capacity(5).unwrap();
        assert_eq!(latecomer.join(), Ok(()));
        assert_eq!(crowd.map(Sleeper::finish), [Ok(()); 3]);
        assert_eq!(channel.1.try_iter().sum::<u8>(), 10);
    });
}

#[test]
fn two_waiters_grow_the_storage_at_once() {
    check_race(Pruned(3), || {
        let channel = Arc::new(bounded(0));
        let (tx, rx) = &*channel;
        let first = pending(tx.send_async(1));
        let other = spawn(&channel, |(tx, _)| tx.send(2));
        let own = pending(tx.send_async(3));
        let values = [(); 3].map(|()| rx.recv().unwrap());
        assert!(values == [1, 2, 3] || values == [1, 3, 2]);
        assert_eq!([block_on(first), other.join(), block_on(own)], [Ok(()); 3]);
        values[1] == 2
    });
}

#[test]
fn an_offer_is_taken_while_its_storage_grows() {
    check(Full(3), || {
        let channel = Arc::new(bounded(0));
        let first = pending(channel.0.send_async(1));
        let second = spawn(&channel, |(tx, _)| tx.send(2));
        assert_eq!((channel.1.try_recv(), first.cancel()), (Ok(1), None));
        assert_eq!((channel.1.recv(), second.join()), (Ok(2), Ok(())));
    });
}
