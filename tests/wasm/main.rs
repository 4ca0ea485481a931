//! The calls that need neither a thread nor a clock, which is all that wasm32-unknown-unknown has.
//!
//! `scripts/cross wasm32` runs these under Node, where there are no dev-dependencies and a panic
//! cannot be caught. Asking for the time, sleeping or starting a thread panics there.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Poll::{self, Pending, Ready};
use std::task::{Context, Wake, Waker};

use anychan::{
    AnyValue, ChannelHolder, ErrorKind, RecvError, Select, Selected, TryRecvError, TrySendError,
    bounded, bounded_by, never, select, select_async, unbounded,
};

/// Counts the wake-ups of the futures that it polls.
#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Wakes {
    fn poll<F: Future>(self: &Arc<Self>, future: Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&self.clone().into()))
    }

    fn take(&self) -> usize {
        self.0.swap(0, SeqCst)
    }
}

#[test]
fn values_come_out_in_order_as_the_storage_grows_and_shrinks() {
    const COUNT: usize = 100_000;
    for (tx, rx) in [bounded(COUNT), unbounded()] {
        (0..COUNT).for_each(|n| tx.send(n).unwrap());
        assert_eq!(rx.len(), COUNT);
        assert!(rx.iter().take(COUNT).eq(0..COUNT));
        assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    }
}

/// Short runs are what makes a channel between threads slow its two ends down on purpose.
#[test]
fn short_runs_of_values_need_no_clock() {
    for (tx, rx) in [bounded(64), unbounded()] {
        for run in (2..10).cycle().take(10_000) {
            (0..run).for_each(|n| tx.send(n).unwrap());
            assert!(rx.iter().take(run).eq(0..run));
        }
    }
}

#[test]
fn a_full_channel_refuses_evicts_and_resizes() {
    let (tx, rx) = bounded(1);
    assert_eq!(tx.try_send(1), Ok(()));
    assert_eq!(tx.try_send(2), Err(TrySendError::Full(2)));
    assert_eq!(tx.force_send(3), Ok(Some(1)));
    tx.set_capacity(2).unwrap();
    tx.preallocate().unwrap();
    tx.reserve().unwrap().send(4).unwrap();
    assert_eq!(Vec::from_iter(rx.try_iter()), [3, 4]);
}

#[test]
fn a_channel_is_bounded_by_weight() {
    let (tx, rx) = bounded_by(5, |text: &&str| text.len());
    assert_eq!(tx.try_send("four"), Ok(()));
    assert_eq!(tx.try_send("two"), Err(TrySendError::Full("two")));
    assert_eq!((rx.recv(), tx.try_send("two")), (Ok("four"), Ok(())));
}

#[test]
fn a_large_batch_arrives_whole() {
    let (tx, rx) = unbounded();
    tx.send_many(&mut Vec::from_iter(0..100_000)).unwrap();
    let mut values = Vec::new();
    assert_eq!(rx.recv_many(&mut values, usize::MAX), Ok(100_000));
    assert!(values.into_iter().eq(0..100_000));
}

#[test]
fn closing_keeps_the_backlog_and_aborting_drops_it() {
    let (tx, rx) = unbounded();
    tx.send_many(&mut vec![1, 2]).unwrap();
    assert!(tx.close());
    assert_eq!(rx.recv(), Ok(1));
    rx.abort("stop");
    assert_eq!((rx.recv(), rx.stats().discarded), (Err(RecvError), 1));
    assert_eq!(tx.cause().unwrap().to_string(), "stop");
}

#[test]
fn a_holder_enforces_its_element_type() {
    let holder = ChannelHolder::bounded::<u64>(2);
    let refusal = holder.send(true).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::TypeMismatch);
    holder.send_any(AnyValue::new(u64::MAX)).unwrap();
    assert_eq!(holder.recv::<u64>().unwrap(), u64::MAX);
}

#[test]
fn tasks_wake_each_other_for_every_value() {
    for capacity in [0, 1, 64] {
        let ((tx, rx), wakes) = (bounded(capacity), Arc::new(Wakes::default()));
        for n in 0..5000 {
            let mut receive = pin!(rx.recv_async());
            assert_eq!(wakes.poll(receive.as_mut()), Pending);
            wakes.take();
            let mut send = pin!(tx.send_async(n));
            let sent = wakes.poll(send.as_mut());
            assert!(wakes.take() > 0);
            assert_eq!(wakes.poll(receive), Ready(Ok(n)));
            assert!(sent == Ready(Ok(())) || wakes.poll(send) == Ready(Ok(())));
        }
    }
}

#[test]
fn a_waiting_send_goes_on_when_there_is_room() {
    let ((tx, rx), wakes) = (bounded(1), Arc::new(Wakes::default()));
    tx.send(1).unwrap();
    let mut send = pin!(tx.send_async(2));
    assert_eq!(wakes.poll(send.as_mut()), Pending);
    assert_eq!((rx.recv(), wakes.take()), (Ok(1), 1));
    assert_eq!((wakes.poll(send), rx.recv()), (Ready(Ok(())), Ok(2)));
}

#[test]
fn dropping_the_sender_wakes_a_waiting_receive() {
    let ((tx, rx), wakes) = (bounded::<u8>(1), Arc::new(Wakes::default()));
    let mut receive = pin!(rx.recv_async());
    assert_eq!(wakes.poll(receive.as_mut()), Pending);
    drop(tx);
    assert_eq!(wakes.take(), 1);
    assert_eq!(wakes.poll(receive), Ready(Err(RecvError)));
}

#[test]
fn the_select_macros_take_the_ready_arm() {
    let ((tx, rx), idle, wakes) = (bounded(1), never::<u8>(), Arc::new(Wakes::default()));
    let try_both = || {
        select! {
            recv(idle) -> got => got.ok(),
            recv(rx) -> got => got.ok(),
            default => None,
        }
    };
    assert_eq!(try_both(), None);
    tx.send(1).unwrap();
    assert_eq!(try_both(), Some(1));

    let mut select = pin!(async {
        select_async! {
            recv(idle) -> got => got,
            recv(rx) -> got => got,
        }
    });
    assert_eq!(wakes.poll(select.as_mut()), Pending);
    tx.send(2).unwrap();
    assert_eq!((wakes.take(), wakes.poll(select)), (1, Ready(Ok(2))));
}

#[test]
fn a_select_over_a_list_is_woken_by_any_arm() {
    for width in [2, 100] {
        let channels = Vec::from_iter((0..width).map(|_| bounded(1)));
        let (mut select, wakes) = (Select::<usize>::new(), Arc::new(Wakes::default()));
        for (_, rx) in &channels {
            select.recv(rx).unwrap();
        }
        for (arm, (tx, _)) in channels.iter().enumerate() {
            let mut waiting = pin!(select.select_async());
            assert_eq!(wakes.poll(waiting.as_mut()), Pending);
            tx.send(7).unwrap();
            assert_eq!(wakes.take(), 1);
            assert_eq!(wakes.poll(waiting), Ready(Ok(Selected::Received(arm, 7))));
        }
    }
}

#[test]
#[cfg(feature = "futures")]
fn a_stream_ends_with_its_channel() {
    use futures_core::Stream;

    let (tx, rx) = bounded(1);
    let mut stream = pin!(rx.into_stream());
    let mut next = || (stream.as_mut()).poll_next(&mut Context::from_waker(Waker::noop()));
    assert_eq!(next(), Pending);
    tx.send(1).unwrap();
    drop(tx);
    assert_eq!([next(), next()], [Ready(Some(1)), Ready(None)]);
}
