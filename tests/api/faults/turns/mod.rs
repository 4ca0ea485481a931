//! Waiters that lose their place, or are overtaken for ever.

use std::sync::{Arc, Mutex};

use anychan::Direction::{self, Recv, Send as Sending};
use anychan::{ChannelHolder, Receiver, Sender};

use crate::probe::watch;
use crate::support::*;

mod forgotten;
mod long_selects;
mod streams;
mod timers;

/// A channel on which calls in one direction have to wait, until the test gives them a turn.
#[derive(Clone)]
struct Turnstile {
    holder: ChannelHolder,
    tx: Sender<u32>,
    rx: Receiver<u32>,
    direction: Direction,
}

impl Turnstile {
    fn new(direction: Direction, capacity: usize) -> Self {
        let holder = holder_of::<u32>(Some(capacity));
        let (tx, rx) = (holder.sender().unwrap(), holder.receiver().unwrap());
        if direction == Sending {
            (0..capacity).for_each(|_| tx.send(0).unwrap());
        }
        Self {
            holder,
            tx,
            rx,
            direction,
        }
    }

    /// Makes room or offers a value. On an unbuffered channel the offer lasts as long as the task.
    fn open(&self) -> Task<'_, ()> {
        let mut partner = Task::new(async {
            match self.direction {
                Sending => _ = self.rx.try_recv().unwrap(),
                Recv => self.tx.send_async(0).await.unwrap(),
            }
        });
        let _ = partner.poll();
        partner
    }

    /// A call that cannot wait, and whether it got through.
    fn try_call(&self) -> bool {
        match self.direction {
            Sending => self.tx.try_send(0).is_ok(),
            Recv => self.rx.try_recv().is_ok(),
        }
    }

    /// A waiting call that says whether it got its turn.
    fn blocking_call(&self, interface: Interface) -> impl Fn() -> bool + Send + use<> {
        let ((tx, rx), direction) = (interface.ends_of::<u32>(&self.holder), self.direction);
        move || match direction {
            Sending => tx.send(0).is_ok(),
            Recv => rx.recv().is_ok(),
        }
    }

    /// A task that calls `on_turn` after each of `turns` calls.
    fn task<'a>(&self, route: Route, turns: usize, on_turn: impl Fn() + 'a) -> Task<'a, ()> {
        let ((mut tx, mut rx), direction) = (route.ends_of(&self.holder), self.direction);
        Task::new(async move {
            for _ in 0..turns {
                match direction {
                    Sending => assert!(tx.send(0).await),
                    Recv => assert!(rx.recv().await.is_some()),
                }
                on_turn();
            }
            // The test may go on polling it.
            std::future::pending().await
        })
    }

    /// An unbuffered channel has no slot that a newcomer could take from a waiting sender.
    fn overtakes_allowed(&self) -> usize {
        match (self.direction, self.tx.capacity()) {
            (Sending, Some(0)) => 0,
            _ => MAX_OVERTAKES,
        }
    }

    fn waiting(&self) -> usize {
        let stats = self.holder.stats();
        stats.waiting_senders + stats.waiting_receivers
    }
}

/// Who has had a turn, in order.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<usize>>>);

impl Log {
    fn writer(&self, waiter: usize) -> impl Fn() + Send + use<> {
        let log = self.clone();
        move || log.0.lock().unwrap().push(waiter)
    }

    fn turns(&self) -> Vec<usize> {
        self.0.lock().unwrap().clone()
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// Each waiter may be overtaken as often as is allowed, but no more.
    #[track_caller]
    fn assert_nobody_starved(&self, waiters: usize) {
        let (turns, round) = (self.turns(), waiters * (MAX_OVERTAKES + 1));
        assert!(turns.len() >= round);
        for (window, waiter) in turns
            .windows(round)
            .flat_map(|window| (0..waiters).map(move |waiter| (window, waiter)))
        {
            assert!(window.contains(&waiter), "{waiter} starved in {window:?}");
        }
    }
}

fn poll(task: &mut Task<'_, ()>) {
    assert!(task.poll().is_pending());
}

/// Polls the tasks that are woken, the latest arrival first, until none is.
fn run_woken(tasks: &mut [Task<'_, ()>]) {
    while let Some(task) = tasks.iter_mut().rfind(|task| task.is_woken()) {
        poll(task);
    }
}

/// The calls that wait in line from the start, which the arms of a long `Select` do not.
fn in_line(is_async: bool) -> Cases<Interface> {
    interfaces_where(|it| it.is_async == is_async && it.call != Call::WideSelect)
}

const DIRECTIONS: [Direction; 2] = [Sending, Recv];
const PLAIN: Route = Route::Call(Interface {
    kind: Kind::Typed,
    call: Call::Plain,
    is_async: true,
});

/// A waiter is served after one that came later.
mod order_of_arrival {
    use super::*;

    /// Queues a task for each route, polls those in `polled_again` with new wakers, and expects
    /// turns in the order of `routes`.
    fn assert_in_order(turnstile: &Turnstile, routes: &[Route], polled_again: &[usize]) {
        let log = Log::default();
        let tasks = routes.iter().enumerate();
        let mut tasks = Vec::from_iter(tasks.map(|(n, &r)| turnstile.task(r, 1, log.writer(n))));
        tasks.iter_mut().for_each(poll);
        for _ in routes {
            polled_again.iter().for_each(|&n| poll(&mut tasks[n]));
            let _partner = turnstile.open();
            run_woken(&mut tasks);
        }
        assert_eq!(log.turns(), Vec::from_iter(0..routes.len()));
    }

    #[test]
    fn tasks_are_served_in_it_whatever_their_calls() {
        for (direction, capacity) in cases(DIRECTIONS).with([0, 1, 64]) {
            let mut routes = Vec::from_iter(in_line(true).map(Route::Call));
            for _ in 0..2 {
                assert_in_order(&Turnstile::new(direction, capacity), &routes, &[]);
                routes.reverse();
            }
        }
    }

    #[test]
    fn only_those_are_woken_and_served_for_whom_there_is_enough() {
        for (interface, direction) in in_line(true).with(DIRECTIONS) {
            let (turnstile, log) = (Turnstile::new(direction, 4), Log::default());
            let mut tasks =
                [0, 1, 2, 3].map(|n| turnstile.task(Route::Call(interface), 1, log.writer(n)));
            tasks.iter_mut().for_each(poll);
            let _partners = [turnstile.open(), turnstile.open()];
            assert_eq!(
                tasks.each_ref().map(Task::is_woken),
                [true, true, false, false]
            );
            tasks.iter_mut().rev().for_each(poll);
            assert_eq!(log.turns(), [1, 0]);
        }
    }

    #[test]
    fn a_future_that_is_polled_again_keeps_its_place() {
        for ((interface, direction), capacity) in in_line(true).with(DIRECTIONS).with([0, 1]) {
            for polled_again in cases([&[0][..], &[2], &[3], &[3, 2, 1, 0], &[3; 40]]) {
                let turnstile = Turnstile::new(direction, capacity);
                assert_in_order(&turnstile, &[Route::Call(interface); 4], polled_again);
            }
        }
    }

    #[test]
    fn a_future_whose_turn_a_try_call_took_keeps_its_place() {
        for (interface, direction) in in_line(true).with(DIRECTIONS) {
            let (turnstile, log) = (Turnstile::new(direction, 1), Log::default());
            let mut tasks =
                [0, 1, 2].map(|n| turnstile.task(Route::Call(interface), 1, log.writer(n)));
            tasks.iter_mut().for_each(poll);
            turnstile.open();
            assert!(turnstile.try_call());
            run_woken(&mut tasks);
            for _ in 0..3 {
                turnstile.open();
                run_woken(&mut tasks);
            }
            assert_eq!(log.turns(), [0, 1, 2]);
        }
    }

    #[test]
    fn threads_and_tasks_share_one_line() {
        for ((interface, direction), capacity) in in_line(false).with(DIRECTIONS).with([0, 1]) {
            let (turnstile, log) = (Turnstile::new(direction, capacity), Log::default());
            let (mut tasks, mut threads) = (Vec::new(), Vec::new());
            for (n, is_task) in [false, true, false, false, true].into_iter().enumerate() {
                let (call, on_turn) = (turnstile.blocking_call(interface), log.writer(n));
                if is_task {
                    tasks.push(turnstile.task(PLAIN, 1, on_turn));
                    poll(tasks.last_mut().unwrap());
                } else {
                    threads.push(spawn(move || call().then(on_turn).unwrap()));
                }
                wait_until("it waits", || turnstile.waiting() == n + 1);
            }
            for served in 1..=5 {
                let _partner = turnstile.open();
                wait_until("one more is served", || {
                    run_woken(&mut tasks);
                    log.len() == served
                });
            }
            join_all(threads);
            assert_eq!(log.turns(), [0, 1, 2, 3, 4]);
        }
    }
}

/// A newcomer finds the room or the value that a waiter was woken for, time after time.
mod overtaking {
    use super::*;

    const TRIES: usize = MAX_OVERTAKES * 3 + 3;

    #[test]
    fn by_tasks_is_bounded() {
        let as_newcomer = routes().map(|route| (PLAIN, route));
        let as_waiter = in_line(true).map(|interface| (Route::Call(interface), PLAIN));
        for (((waiter, newcomer), direction), capacity) in cases(as_newcomer.chain(as_waiter))
            .with(DIRECTIONS)
            .with([0, 1, 64])
        {
            // A waiter that its runtime is slow to poll, and one that always comes just too late.
            for is_prompt in cases([false, true]) {
                let (turnstile, log) = (Turnstile::new(direction, capacity), Log::default());
                let mut waiter = turnstile.task(waiter, 1, log.writer(0));
                poll(&mut waiter);
                let mut held_back = None;
                for overtakes in 0..TRIES {
                    let partner = turnstile.open();
                    let mut newcomer = turnstile.task(newcomer, 1, log.writer(1));
                    poll(&mut newcomer);
                    if log.len() == overtakes {
                        held_back = Some((partner, newcomer));
                        break;
                    } else if is_prompt {
                        poll(&mut waiter);
                    }
                }
                let overtakes = log.len();
                assert_eq!(overtakes, turnstile.overtakes_allowed());
                assert!(held_back.is_some() && waiter.is_woken());
                poll(&mut waiter);
                assert_eq!(log.turns()[overtakes..], [0]);
            }
        }
    }

    #[test]
    fn by_a_thread_is_bounded() {
        let blocking = interfaces_where(|interface| !interface.is_async);
        for ((interface, direction), capacity) in blocking.with(DIRECTIONS).with([0, 1, 64]) {
            let (turnstile, log) = (Turnstile::new(direction, capacity), Log::default());
            let mut waiter = turnstile.task(PLAIN, 1, log.writer(0));
            poll(&mut waiter);
            let (probe, newcomer) = watch({
                let (turnstile, on_turn) = (turnstile.clone(), log.writer(1));
                let call = turnstile.blocking_call(interface);
                move || {
                    for _ in 0..TRIES {
                        let _partner = turnstile.open();
                        if call().then(&on_turn).is_none() {
                            break;
                        }
                    }
                }
            });
            wait_until("the newcomer has to wait", || {
                probe.blocked().is_some() || log.len() == TRIES
            });
            let overtakes = log.len();
            assert_eq!(overtakes, turnstile.overtakes_allowed());
            assert!(waiter.is_woken());
            poll(&mut waiter);
            assert_eq!(log.turns()[overtakes..], [0]);
            turnstile.holder.close();
            newcomer.join();
        }
    }

    /// As a limiter, a channel's clients send to enter. As a pool, they receive.
    #[test]
    fn leaves_each_client_of_a_limiter_or_a_pool_its_share() {
        const CLIENTS: usize = 4;
        const TURNS: usize = 2 * CLIENTS * (MAX_OVERTAKES + 1);
        let interfaces = interfaces_where(|i| {
            i.kind == Kind::Typed || (i.kind == Kind::HolderAny && i.call == Call::Plain)
        });
        for (interface, direction) in interfaces.with(DIRECTIONS) {
            let (turnstile, log) = (Turnstile::new(direction, 1), Log::default());
            let clients = spawn_each(CLIENTS as u32, |client| {
                let (turnstile, log) = (turnstile.clone(), log.clone());
                let (enter, on_turn) = (
                    turnstile.blocking_call(interface),
                    log.writer(client as usize),
                );
                move || {
                    while enter() {
                        on_turn();
                        if log.len() == TURNS {
                            assert!(turnstile.holder.close());
                            break;
                        }
                        // The hold is long enough for all the others to be waiting.
                        wait_until("the others wait", || turnstile.waiting() == CLIENTS - 1);
                        turnstile.open();
                    }
                }
            });
            wait_until("all wait", || turnstile.waiting() == CLIENTS);
            turnstile.open();
            join_all(clients);
            log.assert_nobody_starved(CLIENTS);
        }
    }
}

/// A task also polls a heartbeat beside its pinned call, so that the call is polled unwoken.
mod heartbeat {
    use super::*;

    const WAITERS: usize = 10;

    /// Gives out `turns` turns, and polls the tasks in `beating` once for each.
    fn run(
        turnstile: &Turnstile,
        interface: Interface,
        beating: std::ops::Range<usize>,
        beats_come_first: bool,
        turns: usize,
    ) -> Log {
        let log = Log::default();
        let task = |n| turnstile.task(Route::Call(interface), usize::MAX, log.writer(n));
        let mut tasks = Vec::from_iter((0..WAITERS).map(task));
        tasks.iter_mut().for_each(poll);
        for _ in 0..turns {
            let _partner = turnstile.open();
            if !beats_come_first {
                run_woken(&mut tasks);
            }
            tasks[beating.clone()].iter_mut().for_each(poll);
            run_woken(&mut tasks);
        }
        assert_eq!(log.len(), turns);
        log
    }

    #[test]
    fn between_turns_leaves_the_shares_equal() {
        for ((interface, direction), capacity) in in_line(true).with(DIRECTIONS).with([0, 1, 64]) {
            for beating in cases([0..1, 1..WAITERS]) {
                let turnstile = Turnstile::new(direction, capacity);
                let log = run(&turnstile, interface, beating, false, 3 * WAITERS);
                assert_eq!(log.turns(), Vec::from_iter(0..WAITERS).repeat(3));
            }
        }
    }

    #[test]
    fn ahead_of_the_woken_task_starves_nobody() {
        let interfaces = interfaces_where(|i| i.is_async && i.kind == Kind::Typed);
        for ((interface, direction), capacity) in interfaces.with(DIRECTIONS).with([0, 1, 64]) {
            for beating in cases([0..1, 1..WAITERS]) {
                let turnstile = Turnstile::new(direction, capacity);
                let turns = 2 * WAITERS * (MAX_OVERTAKES + 1);
                run(&turnstile, interface, beating, true, turns).assert_nobody_starved(WAITERS);
            }
        }
    }
}
