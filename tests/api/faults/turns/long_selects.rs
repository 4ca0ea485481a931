//! An idle arm of a long `Select` has no place in line, and loses more than one round for that.

use super::*;

#[test]
fn an_arm_that_finds_its_turn_gone_joins_the_back_of_the_line() {
    const RIVALS: usize = 3;
    let wide = interfaces_where(|it| it.is_async && it.call == Call::WideSelect);
    for ((interface, direction), capacity) in wide.with(DIRECTIONS).with([0, 1, 64]) {
        let (turnstile, log) = (Turnstile::new(direction, capacity), Log::default());
        // The rivals come back for more, and always run before the select does.
        let mut tasks = vec![turnstile.task(Route::Call(interface), 1, log.writer(0))];
        tasks.extend((1..=RIVALS).map(|n| turnstile.task(PLAIN, usize::MAX, log.writer(n))));
        tasks.iter_mut().for_each(poll);
        for _ in 0..RIVALS + 2 {
            let _partner = turnstile.open();
            run_woken(&mut tasks);
        }
        // An unbuffered send has to offer its value, and so is in line from the start.
        let expected = match (direction, capacity) {
            (Sending, 0) => [0, 1, 2, 3, 1],
            _ => [1, 2, 3, 1, 0],
        };
        assert_eq!(log.turns(), expected);
    }
}

#[test]
fn newcomers_overtake_it_once_more_than_a_waiter() {
    let wide = interfaces_where(|it| it.is_async && it.call == Call::WideSelect);
    for ((interface, direction), capacity) in wide.with(DIRECTIONS).with([1, 64]) {
        let (turnstile, log) = (Turnstile::new(direction, capacity), Log::default());
        let mut select = turnstile.task(Route::Call(interface), 1, log.writer(0));
        poll(&mut select);
        for _ in 0..MAX_OVERTAKES + 2 {
            turnstile.open();
            poll(&mut turnstile.task(PLAIN, 1, log.writer(1)));
            assert!(select.is_woken());
            poll(&mut select);
        }
        assert_eq!(log.turns(), [vec![1; MAX_OVERTAKES + 1], vec![0]].concat());
    }
}

/// If it slept on, it would never take a place in line, and threads could starve it for ever.
#[test]
fn an_arm_is_woken_for_a_value_that_a_sleeping_thread_gets() {
    let wide = interfaces_where(|it| it.is_async && it.call == Call::WideSelect);
    for (interface, capacity) in wide.with([0, 1, 64]) {
        let turnstile = Turnstile::new(Recv, capacity);
        let mut select = turnstile.task(Route::Call(interface), 1, || ());
        poll(&mut select);
        let thread = spawn(turnstile.blocking_call(Interface::all()[0]));
        wait_until("both wait", || turnstile.waiting() == 2);
        let _partner = turnstile.open();
        assert!(thread.join() && select.is_woken());
    }
}

/// `try_send` leaves no offer on an unbuffered channel, but hands its value straight to the thread.
#[test]
fn an_arm_is_woken_by_the_call_that_hands_a_thread_its_value() {
    let wide = interfaces_where(|it| it.is_async && it.call == Call::WideSelect);
    // The thread would wake the select too, if it ran before the check. So there are several rounds.
    for (interface, _round) in wide.with(0..10) {
        let turnstile = Turnstile::new(Recv, 0);
        let mut select = turnstile.task(Route::Call(interface), 1, || ());
        poll(&mut select);
        let thread = spawn(turnstile.blocking_call(Interface::all()[0]));
        wait_until("both wait", || turnstile.waiting() == 2);
        turnstile.tx.try_send(0).unwrap();
        assert!(select.is_woken());
        assert!(thread.join());
    }
}
