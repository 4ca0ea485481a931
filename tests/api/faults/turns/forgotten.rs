//! A future that is never polled or dropped again keeps more than one value or slot, or for good.

use std::task::Poll::Ready;

use super::*;

/// Puts a future in line that is never heard of again. The test holds it, so that nothing leaks.
fn forget_one(turnstile: &Turnstile, interface: Interface) -> Task<'static, ()> {
    let mut task = turnstile.task(Route::Call(interface), 1, || unreachable!());
    poll(&mut task);
    task
}

#[test]
fn it_keeps_one_value_or_slot_from_later_calls() {
    for (interface, direction) in in_line(true).with(DIRECTIONS) {
        let (turnstile, log) = (Turnstile::new(direction, 2), Log::default());
        let _forgotten = forget_one(&turnstile, interface);
        turnstile.open();
        for turns in 1..=3 * MAX_OVERTAKES {
            let mut later = turnstile.task(PLAIN, 1, log.writer(0));
            poll(&mut later);
            // The first few overtake it. The others wait, but only for one more value or slot.
            assert_eq!(log.len() == turns, turns <= MAX_OVERTAKES);
            turnstile.open();
            run_woken(std::slice::from_mut(&mut later));
            assert_eq!((log.len(), turnstile.rx.len()), (turns, 1));
        }
    }
}

#[test]
fn calls_that_cannot_wait_always_get_at_what_it_keeps() {
    for ((interface, direction), capacity) in in_line(true).with(DIRECTIONS).with([0, 1]) {
        // An unbuffered channel has no slot to keep.
        if (direction, capacity) == (Sending, 0) {
            continue;
        }
        let turnstile = Turnstile::new(direction, capacity);
        let _forgotten = forget_one(&turnstile, interface);
        let (tx, rx) = interface.ends_of::<u32>(&turnstile.holder);
        let calls: [&dyn Fn() -> bool; 3] = match direction {
            Sending => [
                &|| tx.try_send(0).is_ok(),
                &|| tx.send_timeout(0, BRIEF / 100).is_ok(),
                &|| tx.force_send(0) == Ok(None),
            ],
            Recv => [
                &|| rx.try_recv().is_ok(),
                &|| rx.recv_timeout(BRIEF / 100).is_ok(),
                &|| turnstile.try_call(),
            ],
        };
        for call in calls.repeat(2 * MAX_OVERTAKES) {
            let _partner = turnstile.open();
            assert!(call());
        }
    }
}

#[test]
fn closing_frees_the_value_that_it_keeps() {
    for (interface, capacity) in in_line(true).with([1, 64]) {
        let turnstile = Turnstile::new(Recv, capacity);
        let _forgotten = forget_one(&turnstile, interface);
        let (tx, rx) = interface.ends_of::<u32>(&turnstile.holder);
        for _ in 0..MAX_OVERTAKES {
            tx.send(0).unwrap();
            assert_eq!(Task::new(rx.receiving()).poll(), Ready(Ok(0)));
        }
        tx.send(1).unwrap();
        let held_back = Task::waiting(rx.receiving());
        tx.close();
        assert_eq!(held_back.finish(), Ok(1));
        assert_eq!(rx.recv(), Err(Closed));
    }
}

#[test]
fn a_batch_drains_a_closed_channel_whatever_it_keeps() {
    // A few values are stored in the channel itself, and more in a queue with a path of its own.
    for count in cases([2, 100]) {
        let turnstile = Turnstile::new(Recv, count);
        let _forgotten = forget_one(&turnstile, in_line(true).next().unwrap());
        (0..count).for_each(|_| turnstile.tx.send(0).unwrap());
        turnstile.tx.close();
        assert_eq!(turnstile.rx.recv_many(&mut Vec::new(), count), Ok(count));
    }
}
