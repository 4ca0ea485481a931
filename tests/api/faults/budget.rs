//! A task on a channel that is always ready never lets the other tasks of its thread run.
//!
//! Within a tokio task every async call spends tokio's cooperative budget. `block_on` would hang
//! once that is spent, so these tests fill their channels with blocking calls on a holder.

use std::task::Poll::Ready;

use anychan::{ChannelHolder, select_async};
use futures::FutureExt;
use tokio::task::coop::{consume_budget, has_budget_remaining, unconstrained};
use tokio::task::yield_now;

use crate::support::*;

/// Far more calls than one budget pays for.
const MANY: u32 = 2000;

fn backlog(count: u32) -> ChannelHolder {
    let holder = holder_of::<u32>(None);
    holder.send_many(&mut Vec::from_iter(0..count)).unwrap();
    holder
}

/// How many calls in a row are ready at once, starting from a whole budget.
async fn calls_in_a_turn<R>(mut call: impl AsyncFnMut() -> R) -> usize {
    yield_now().await;
    (0..MANY)
        .take_while(|_| call().now_or_never().is_some())
        .count()
}

async fn calls_in_a_turn_of_tokio() -> usize {
    let (tx, _rx) = tokio::sync::mpsc::channel(MANY as usize);
    let calls = calls_in_a_turn(async || tx.send(()).await).await;
    assert!((2..MANY as usize / 4).contains(&calls));
    calls
}

fn spend_the_budget() {
    while consume_budget().now_or_never().is_some() {}
    assert!(!has_budget_remaining());
}

#[tokio::test]
async fn a_turn_has_as_many_receives_as_with_a_tokio_channel() {
    let expected = calls_in_a_turn_of_tokio().await;
    for (route, has_ended) in routes().with([false, true]) {
        let holder = backlog(if has_ended { 0 } else { MANY });
        let (_tx, mut rx) = route.ends_of(&holder);
        holder.close();
        let calls = calls_in_a_turn(async || assert_eq!(rx.recv().await.is_none(), has_ended));
        assert_eq!(calls.await, expected);
    }
}

#[tokio::test]
async fn a_turn_has_as_many_sends_as_with_a_tokio_channel() {
    let expected = calls_in_a_turn_of_tokio().await;
    for (route, is_closed) in routes().with([false, true]) {
        let holder = backlog(0);
        let (mut tx, _rx) = route.ends_of(&holder);
        assert!(!is_closed || holder.close());
        let calls = calls_in_a_turn(async || assert_eq!(tx.send(0).await, !is_closed)).await;
        // A sink takes several polls for a value, and may pay for two of them.
        let least = match route {
            Route::Call(_) => expected,
            Route::Adapter { .. } => expected / 2,
        };
        assert!((least..=expected).contains(&calls), "{calls} sends");
    }
}

#[tokio::test]
async fn unbuffered_calls_spend_the_budget_too() {
    let expected = calls_in_a_turn_of_tokio().await;
    for route in routes() {
        let holder = holder_of::<u32>(Some(0));
        let (_tx, mut rx) = route.ends_of(&holder);
        let offers = (0..=expected).map(|_| Task::waiting(unconstrained(holder.send_async(0_u32))));
        let _offers = Vec::from_iter(offers);
        assert_eq!(calls_in_a_turn(async || rx.recv().await).await, expected);
        assert_eq!(holder.stats().received, expected as u64);
    }
}

#[tokio::test]
async fn a_call_that_has_to_wait_spends_nothing() {
    let expected = calls_in_a_turn_of_tokio().await;
    for (interface, capacity) in async_interfaces().with([0, 1]) {
        let (full, _rx) = interface.channel::<u32>(capacity);
        let (_tx, empty) = interface.channel::<u32>(capacity);
        full.force_send(0).unwrap();
        yield_now().await;
        for _ in 0..expected {
            drop(Task::waiting(full.sending(&mut Some(1))));
            drop(Task::waiting(empty.receiving()));
        }
        assert!(has_budget_remaining());
    }
}

#[tokio::test]
async fn a_call_dropped_for_want_of_budget_has_moved_nothing() {
    for interface in async_interfaces() {
        let (tx, rx) = interface.ends_of::<u32>(&backlog(1));
        let mut slot = Some(1);
        spend_the_budget();
        assert_eq!(rx.receiving().now_or_never(), None);
        assert_eq!(tx.sending(&mut slot).now_or_never(), None);
        assert_eq!((slot, rx.counts()), (Some(1), (1, 0, 0)));
        yield_now().await;
    }
}

#[tokio::test]
async fn a_woken_receive_dropped_for_want_of_budget_passes_its_wake_up_on() {
    for interface in async_interfaces() {
        let holder = backlog(0);
        let (_tx, rx) = interface.ends_of::<u32>(&holder);
        let [mut first, second] = [(); 2].map(|()| Task::waiting(rx.receiving()));
        holder.send(1_u32).unwrap();
        spend_the_budget();
        assert!(first.poll_once().is_pending());
        drop(first);
        yield_now().await;
        assert_eq!(second.finish(), Ok(1));
    }
}

#[tokio::test]
async fn an_unconstrained_call_is_ready_at_its_first_poll() {
    for route in routes() {
        let (mut tx, mut rx) = route.ends_of(&backlog(0));
        spend_the_budget();
        let echo = unconstrained(async {
            for n in 0..600 {
                assert_eq!((tx.send(n).await, rx.recv().await), (true, Some(n)));
            }
        });
        assert_eq!(Task::new(echo).poll_once(), Ready(()));
    }
}

#[tokio::test]
async fn a_spent_budget_never_picks_default() {
    let holder = backlog(2);
    let rx = holder.receiver::<u32>().unwrap();
    spend_the_budget();
    let first = select_async! { recv(rx) -> got => got.ok(), default => None };
    spend_the_budget();
    let second = select_async! {
        recv(rx) -> got => got.ok(),
        default(std::time::Duration::ZERO) => None,
    };
    assert_eq!((first, second), (Some(0), Some(1)));
}

#[tokio::test]
async fn a_biased_tokio_select_handles_every_line_before_the_stop() {
    for route in routes() {
        let (_, mut lines) = route.ends_of(&backlog(MANY));
        let (_, mut stop) = route.ends_of(&backlog(1));
        let mut handled = 0;
        loop {
            tokio::select! {
                biased;
                Some(_) = lines.recv() => handled += 1,
                _ = stop.recv() => break,
            }
        }
        assert_eq!(handled, MANY);
    }
}

/// Spawns `busy`, which makes more ready calls than a budget pays for, and expects another task
/// to run and to abort it before it is done.
async fn assert_interrupted(busy: impl Future<Output = ()> + Send + 'static) {
    let (started, has_started) = tokio::sync::oneshot::channel();
    let busy = tokio::spawn(async {
        started.send(()).unwrap();
        busy.await
    });
    has_started.await.unwrap();
    busy.abort();
    assert!(busy.await.expect_err("it never gave way").is_cancelled());
}

#[tokio::test]
async fn a_loop_of_ready_sends_can_be_aborted() {
    for route in routes() {
        let (mut tx, _rx) = route.ends_of(&backlog(0));
        assert_interrupted(async move {
            for n in 0..MANY {
                assert!(tx.send(n).await);
            }
        })
        .await;
    }
}

#[tokio::test]
async fn a_tokio_select_over_two_busy_channels_can_be_aborted() {
    for route in routes() {
        let [mut a, mut b] = [(); 2].map(|()| route.ends_of(&backlog(MANY)).1);
        assert_interrupted(async move {
            for _ in 0..MANY {
                let received = tokio::select! { got = a.recv() => got, got = b.recv() => got };
                assert!(received.is_some());
            }
        })
        .await;
    }
}

#[tokio::test]
async fn a_merge_of_two_busy_streams_can_be_aborted() {
    use futures::{StreamExt, stream};

    for erased in cases(ERASED) {
        let [a, b] = [(); 2].map(|()| stream_of(backlog(MANY).receiver().unwrap(), erased));
        let merged = stream::select(a, b).take(MANY as usize);
        assert_interrupted(merged.for_each(async |_| ())).await;
    }
}

#[tokio::test]
async fn a_timeout_ends_a_loop_of_ready_calls() {
    for route in routes() {
        let (mut tx, mut a) = route.ends_of(&backlog(0));
        let (_, mut b) = route.ends_of(&backlog(MANY));
        // The runtime sees that time is up only when the loop gives way to it.
        let busy = async {
            std::thread::sleep(BRIEF * 3);
            for n in 0..MANY {
                tx.send(n).await;
                tokio::select! { _ = a.recv() => {}, _ = b.recv() => {} }
            }
        };
        assert!(tokio::time::timeout(BRIEF, busy).await.is_err());
    }
}
