//! Loops that tell a failure from the end of their input.

use anychan::{Cause, Receiver, SenderPanicked, unbounded};

use crate::support::*;

/// A value, or the number of a `Failure`.
type Numbered = Result<u32, u32>;

/// Receivers of a channel that was sent 1 and 2, each with the results that it must give.
fn endings() -> [(Receiver<u32>, Vec<Numbered>); 3] {
    let ended = |end: fn(&Receiver<u32>) -> bool| {
        let (tx, rx) = unbounded();
        tx.send_many(&mut vec![1, 2]).unwrap();
        assert!(end(&rx));
        rx
    };
    [
        (ended(|rx| rx.close()), vec![Ok(1), Ok(2)]),
        (
            ended(|rx| rx.close_with(Failure(7))),
            vec![Ok(1), Ok(2), Err(7)],
        ),
        (ended(|rx| rx.abort(Failure(7))), vec![Err(7)]),
    ]
}

fn numbered(result: Result<u32, Cause>) -> Numbered {
    result.map_err(|cause| failure_of(Some(cause)).unwrap())
}

#[test]
fn results_are_the_values_and_then_the_cause_once() {
    for (rx, expected) in endings() {
        let mut results = rx.results().map(numbered);
        assert_eq!(Vec::from_iter(results.by_ref().take(9)), expected);
        assert_eq!(results.next(), None);
    }
}

#[test]
fn a_waiting_loop_learns_that_its_sender_panicked() {
    let (tx, rx) = unbounded::<u32>();
    let reader = spawn(move || Result::<Vec<_>, _>::from_iter(rx.results()));
    wait_until("it waits", || tx.stats().waiting_receivers == 1);
    panic_message(move || {
        let _tx = tx;
        unwind("lost")
    });
    assert!(reader.join().unwrap_err().is::<SenderPanicked>());
}

#[test]
fn streams_give_the_same_results() {
    use futures::{StreamExt, stream::FusedStream};

    for (rx, expected) in endings() {
        let mut results = rx.into_stream().results().map(numbered);
        assert!(!results.is_terminated());
        assert_eq!(
            block_on(results.by_ref().take(9).collect::<Vec<_>>()),
            expected
        );
        assert!(results.is_terminated() && block_on(results.next()).is_none());
    }
    for (rx, expected) in endings() {
        let stream = anychan::AnyReceiver::from(rx).into_stream();
        assert_eq!(failure_of(stream.cause()), expected.last().unwrap().err());
        let results = (stream.results()).map(|it| numbered(it.map(|it| it.downcast().unwrap())));
        assert_eq!(block_on(results.take(9).collect::<Vec<_>>()), expected);
    }
}
