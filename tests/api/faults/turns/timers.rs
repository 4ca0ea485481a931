//! A timer wakes nobody by itself, so its waiters are served out of order or left asleep.

use std::task::Poll::Ready;
use std::time::{Duration, Instant};

use anychan::{after, tick};

use super::*;

/// Queues `N` tasks on a timer that has not fired yet. A busy machine may need a longer timer.
fn waiting_for<const N: usize>(
    make: fn(Duration) -> Receiver<Instant>,
    interface: Interface,
) -> (Receiver<Instant>, [Task<'static, Instant>; N]) {
    let attempt = |doublings| {
        let timer = make(BRIEF * (2_u32 << doublings));
        let mut tasks = [(); N].map(|()| {
            let (_, rx) = interface.ends_of::<Instant>(&ChannelHolder::from(timer.clone()));
            Task::new(async move { rx.receiving().await.unwrap() })
        });
        let all_wait = tasks.iter_mut().all(|task| task.poll().is_pending());
        (all_wait && timer.stats().sent == 0).then_some((timer, tasks))
    };
    (0..16).find_map(attempt).unwrap()
}

#[test]
fn ticks_go_to_waiters_in_order_of_arrival() {
    for interface in in_line(true) {
        let (ticker, tasks) = waiting_for::<3>(tick, interface);
        let (mut tasks, mut ticks) = (Vec::from(tasks), Vec::new());
        while !tasks.is_empty() {
            wait_until("it ticks", || !ticker.is_empty());
            let mut first = tasks.remove(0);
            assert!(
                tasks
                    .iter_mut()
                    .rev()
                    .all(|later| later.poll().is_pending())
            );
            let Ready(tick) = first.poll() else {
                panic!("the first waiter did not get the tick")
            };
            ticks.push(tick);
        }
        assert!(ticks.is_sorted_by(|a, b| a < b));
    }
}

#[test]
fn the_second_waiter_is_woken_for_the_next_tick() {
    for (interface, is_polled_between) in in_line(true).with([false, true]) {
        let (_ticker, [first, mut second]) = waiting_for(tick, interface);
        wait_until("the first is woken", || first.is_woken());
        if is_polled_between {
            assert!(second.poll().is_pending());
        }
        // From here on nobody else looks at the ticker, which would make it fire.
        let earlier = first.finish();
        wait_until("the second gets a tick", || {
            second.is_woken() && matches!(second.poll(), Ready(later) if later > earlier)
        });
    }
}

#[test]
fn a_firing_passes_to_the_second_waiter_if_the_first_is_dropped() {
    for interface in in_line(true) {
        let (timer, [first, mut second]) = waiting_for(after, interface);
        wait_until("both alarms have rung", || {
            first.is_woken() && second.is_woken()
        });
        assert!(second.poll().is_pending());
        drop(first);
        assert!(second.finish() <= Instant::now());
        assert!(timer.is_empty());
    }
}
