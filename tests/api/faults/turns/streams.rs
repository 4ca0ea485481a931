//! A stream has nothing set aside, and so is starved by waiters or holds them up.

use std::task::Poll::{self, Pending, Ready};
use std::task::{Context, Wake, Waker};

use futures::StreamExt;
use futures::stream::BoxStream;

use super::*;

#[test]
fn polled_first_it_is_served_before_a_later_future() {
    for ((interface, erased), capacity) in in_line(true).with(ERASED).with([0, 1, 64]) {
        let (turnstile, log) = (Turnstile::new(Recv, capacity), Log::default());
        let routes = [(0, Route::Adapter { erased }), (1, Route::Call(interface))];
        let mut tasks = routes.map(|(n, route)| turnstile.task(route, usize::MAX, log.writer(n)));
        tasks.iter_mut().for_each(poll);
        for _ in 0..2 * MAX_OVERTAKES {
            let _partner = turnstile.open();
            assert!(tasks.iter().all(Task::is_woken));
            tasks.iter_mut().for_each(poll);
        }
        // Once served, the stream is the later of the two, and being polled first is of no use.
        assert_eq!(log.turns(), [0, 1].repeat(MAX_OVERTAKES));
    }
}

#[test]
fn never_polled_again_it_keeps_nothing_from_a_later_future() {
    for (erased, capacity) in cases(ERASED).with([0, 1, 64]) {
        let (turnstile, log) = (Turnstile::new(Recv, capacity), Log::default());
        let mut stream = turnstile.task(Route::Adapter { erased }, 1, log.writer(0));
        let mut later = [turnstile.task(PLAIN, 1, log.writer(1))];
        poll(&mut stream);
        poll(&mut later[0]);
        let _partner = turnstile.open();
        run_woken(&mut later);
        assert_eq!(log.turns(), [1]);
    }
}

/// A stream that is polled from its waker, the only way to be sure of running before a thread.
struct Prompt {
    stream: Mutex<BoxStream<'static, u32>>,
    outcome: Mutex<Poll<Option<u32>>>,
}

impl Wake for Prompt {
    fn wake(self: Arc<Self>) {
        let waker = Waker::from(self.clone());
        let mut stream = self.stream.lock().unwrap();
        *self.outcome.lock().unwrap() = stream.poll_next_unpin(&mut Context::from_waker(&waker));
    }
}

#[test]
fn polled_first_it_is_served_before_a_later_thread() {
    for ((interface, erased), capacity) in in_line(false).with(ERASED).with([0, 1, 64]) {
        let turnstile = Turnstile::new(Recv, capacity);
        let prompt = Arc::new(Prompt {
            stream: Mutex::new(stream_of(turnstile.rx.clone(), erased)),
            outcome: Mutex::new(Pending),
        });
        prompt.clone().wake();
        let (probe, thread) = watch(turnstile.blocking_call(interface));
        wait_until("the thread sleeps", || probe.blocked().is_some());

        let _partner = turnstile.open();
        let outcome = *prompt.outcome.lock().unwrap();
        assert_eq!(outcome, Ready(Some(0)));
        let _partner = turnstile.open();
        assert!(thread.join());
    }
}
