//! Written for crossbeam-channel. The parent module decides which crate `channel` is.

use std::error::Error;
use std::iter::FusedIterator;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::channel::{
    IntoIter, Iter, Receiver, RecvError, RecvTimeoutError, SendError, SendTimeoutError, Sender,
    TryIter, TryRecvError, TrySendError, after, at, bounded, never, select, select_biased, tick,
    unbounded,
};
use crate::support::{AGES, BRIEF, spawn};

fn holding(values: &[u32]) -> (Sender<u32>, Receiver<u32>) {
    let (tx, rx) = unbounded();
    values.iter().for_each(|&value| tx.send(value).unwrap());
    (tx, rx)
}

#[test]
fn handles() {
    let ((tx, rx), (other_tx, other_rx)) = (bounded::<u32>(0), bounded(0));
    assert!(tx.same_channel(&tx.clone()) && !tx.same_channel(&other_tx));
    assert!(rx.same_channel(&rx.clone()) && !rx.same_channel(&other_rx));
    assert!(tx.is_empty() && tx.is_full() && rx.is_empty() && rx.is_full());
    assert!(format!("{tx:?}").starts_with("Sender") && format!("{rx:?}").starts_with("Receiver"));

    let sender = spawn(move || {
        (
            tx.send(1),
            tx.send_deadline(2, Instant::now() + AGES),
            tx.send(3),
        )
    });
    assert_eq!(
        (
            rx.recv_deadline(Instant::now() + AGES),
            rx.recv_timeout(AGES)
        ),
        (Ok(1), Ok(2))
    );
    drop(rx);
    assert_eq!(sender.join(), (Ok(()), Ok(()), Err(SendError(3))));
}

#[test]
fn iterators() {
    fn fused(_: &impl FusedIterator) {}
    let (tx, rx) = holding(&[1, 2, 3]);
    let mut waiting: Iter<'_, u32> = rx.iter();
    let mut trying: TryIter<'_, u32> = rx.try_iter();
    assert_eq!(
        (waiting.next(), (&rx).into_iter().next()),
        (Some(1), Some(2))
    );
    assert_eq!((trying.next(), trying.next()), (Some(3), None));
    tx.send(4).unwrap();
    assert_eq!(trying.next(), Some(4));

    tx.send(5).unwrap();
    drop(tx);
    let mut owning: IntoIter<u32> = rx.clone().into_iter();
    assert_eq!(
        (owning.next(), owning.next(), waiting.next()),
        (Some(5), None, None)
    );
    fused(&waiting);
    fused(&owning);
    let debug = format!("{waiting:?} {trying:?} {owning:?}");
    assert!(
        ["Iter", "TryIter", "IntoIter"]
            .iter()
            .all(|name| debug.contains(name))
    );
}

#[test]
fn errors_convert_and_return_their_values() {
    assert_eq!(
        TrySendError::from(SendError(1)),
        TrySendError::Disconnected(1)
    );
    assert_eq!(
        SendTimeoutError::from(SendError(1)),
        SendTimeoutError::Disconnected(1)
    );
    assert_eq!(TryRecvError::from(RecvError), TryRecvError::Disconnected);
    assert_eq!(
        RecvTimeoutError::from(RecvError),
        RecvTimeoutError::Disconnected
    );
    assert_eq!(SendError(1).into_inner(), 1);

    let errors = [TrySendError::Full(1), TrySendError::Disconnected(2)];
    assert_eq!(
        errors.map(|e| (e.is_full(), e.is_disconnected(), e.into_inner())),
        [(true, false, 1), (false, true, 2)]
    );
    let errors = [
        SendTimeoutError::Timeout(1),
        SendTimeoutError::Disconnected(2),
    ];
    assert_eq!(
        errors.map(|e| (e.is_timeout(), e.is_disconnected(), e.into_inner())),
        [(true, false, 1), (false, true, 2)]
    );
    let errors = [TryRecvError::Empty, TryRecvError::Disconnected];
    assert_eq!(
        errors.map(|e| (e.is_empty(), e.is_disconnected())),
        [(true, false), (false, true)]
    );
    let errors = [RecvTimeoutError::Timeout, RecvTimeoutError::Disconnected];
    assert_eq!(
        errors.map(|e| (e.is_timeout(), e.is_disconnected())),
        [(true, false), (false, true)]
    );
}

#[test]
fn errors_are_errors_whatever_the_value() {
    struct NotDebug;
    let errors: [Box<dyn Error + Send + Sync>; 6] = [
        SendError(NotDebug).into(),
        TrySendError::Disconnected(NotDebug).into(),
        SendTimeoutError::Disconnected(NotDebug).into(),
        RecvError.into(),
        TryRecvError::Disconnected.into(),
        RecvTimeoutError::Disconnected.into(),
    ];
    for error in errors {
        assert!(
            error.to_string().contains("disconnected") && error.source().is_none(),
            "{error}"
        );
    }
}

#[test]
fn one_shot_timers() {
    let start = Instant::now();
    let (soon, past, far) = (after(BRIEF), at(start), after(AGES));
    assert!(soon.recv().unwrap() >= start + BRIEF && start.elapsed() >= BRIEF);
    assert_eq!(
        (past.len(), past.is_full(), past.capacity()),
        (1, true, Some(1))
    );
    assert_eq!(past.clone().try_recv(), Ok(start));
    assert!(far.same_channel(&far.clone()) && !far.same_channel(&soon));
    // A spent timer is empty for ever, not disconnected.
    for timer in [soon, past, far] {
        assert_eq!(
            (timer.len(), timer.is_empty(), timer.is_full()),
            (0, true, false)
        );
        assert_eq!(timer.try_recv(), Err(TryRecvError::Empty));
        assert_eq!(timer.recv_timeout(BRIEF), Err(RecvTimeoutError::Timeout));
    }
}

#[test]
fn a_ticker_keeps_one_tick_and_restarts_from_a_late_receive() {
    let ticker = tick(BRIEF);
    std::thread::sleep(BRIEF * 5);
    assert_eq!((ticker.len(), ticker.capacity()), (1, Some(1)));
    let late = Instant::now();
    assert!(ticker.try_recv().unwrap() <= late - BRIEF * 4);
    assert!(ticker.recv().unwrap() >= late + BRIEF);
    assert_eq!(tick(Duration::ZERO).iter().take(3).count(), 3);
}

#[test]
fn never_delivers() {
    let rx: Receiver<u32> = never();
    assert_eq!((rx.len(), rx.capacity()), (0, Some(0)));
    assert!(rx.is_empty() && rx.is_full() && rx.same_channel(&never()));
    assert_eq!(rx.try_recv(), Err(TryRecvError::Empty));
    assert_eq!(
        rx.clone().recv_timeout(BRIEF),
        Err(RecvTimeoutError::Timeout)
    );
}

#[test]
fn select_punctuation() {
    let ((_tx, rx), (_idle, idle)) = (holding(&[1, 2, 3, 4, 5, 6]), holding(&[]));
    assert_eq!(select!(recv(rx) -> value => value), Ok(1));
    assert_eq!(select! { recv(rx,) -> value => value, }, Ok(2));
    assert_eq!(
        select! { recv(idle) -> _ => { Ok(0) } recv(rx) -> value => { value } },
        Ok(3)
    );
    assert_eq!(
        select! { recv(idle) -> _ => { Ok(0) }, recv(rx) -> value => { value }, },
        Ok(4)
    );
    assert_eq!(
        select! { default => Ok(0), recv(rx) -> value => value },
        Ok(5)
    );
    assert_eq!(
        select! { recv(idle) -> _ => Ok(0), default(AGES) => { Ok(0) } recv(rx) -> value => value },
        Ok(6)
    );
    assert_eq!(select! { recv(rx) -> _ => 0, default() => 7 }, 7);
    assert_eq!(select! { recv(rx) -> _ => 0, default(BRIEF,) => 8, }, 8);
    assert_eq!(
        (select! { default => 9 }, select! { default(BRIEF) => 10 }),
        (9, 10)
    );
}

#[test]
fn select_patterns() {
    let (_tx, rx) = holding(&[1, 2, 3]);
    select! { recv(rx) -> mut value => assert_eq!(value.as_mut().map(std::mem::take), Ok(1)) }
    select! { recv(rx) -> ref value => assert_eq!(value, &Ok(2)) }
    select! { recv(rx) -> whole @ (Ok(_) | Err(RecvError)) => assert_eq!(whole, Ok(3)) }
}

#[test]
fn select_operands() {
    struct Inbox(Receiver<u32>);
    let (_tx, mut rx) = holding(&[0, 1, 2, 3, 4, 5, 6]);
    let (shared, inbox, list) = (Arc::new(rx.clone()), Inbox(rx.clone()), [rx.clone()]);
    let (present, absent) = (Some(&rx), None::<Receiver<u32>>);
    let twice = &&rx;
    assert_eq!(
        select! { recv(twice) -> value => value, recv(never::<()>()) -> _ => Ok(9) },
        Ok(0)
    );
    assert_eq!(
        select! { recv(shared) -> value => value, default => Ok(9) },
        Ok(1)
    );
    assert_eq!(select! { recv(inbox.0) -> value => value }, Ok(2));
    assert_eq!(select! { recv(list[0]) -> value => value }, Ok(3));
    assert_eq!(select! { recv(rx.clone()) -> value => value }, Ok(4));
    let value = select! {
        recv(present.unwrap_or(&never())) -> value => value,
        recv(absent.as_ref().unwrap_or(&never())) -> value => value,
    };
    assert_eq!(value, Ok(5));
    let exclusive = &mut rx;
    assert_eq!(select! { recv(exclusive) -> value => value }, Ok(6));
}

#[test]
fn select_infers_an_element_type_from_later_use() {
    let (tx, rx) = unbounded();
    let first = select! { recv(rx) -> value => value.ok(), recv(after(BRIEF)) -> _ => None };
    tx.send(1_u8).unwrap();
    assert_eq!((first, rx.recv()), (None, Ok(1)));
}

#[test]
fn select_bodies() {
    fn first_even(mut rx: Receiver<u32>, other: Receiver<u32>) -> Result<u32, RecvError> {
        let found = 'search: loop {
            select! {
                recv(other) -> _ => return Ok(0),
                recv(rx) -> value => match value? {
                    1 => continue,
                    3 => rx = other.clone(),
                    even => break 'search select! { recv(rx) -> _ => even + 1, default => even },
                },
                default => break 100,
            }
        };
        Ok(found)
    }
    let (_idle, idle) = holding(&[]);
    let (_tx, rx) = holding(&[1, 4]);
    assert_eq!(first_even(rx, idle.clone()), Ok(4));
    let (_, disconnected) = holding(&[1]);
    assert_eq!(first_even(disconnected, idle.clone()), Err(RecvError));
    let (_tx, rx) = holding(&[3, 4]);
    assert_eq!(first_even(rx, idle), Ok(100));
}

#[test]
fn select_leaves_the_callers_names_alone() {
    let (_tx, rx) = holding(&[1]);
    let (arms, index, result, select) = (1, 2, 3, 4);
    #[allow(dead_code)]
    struct Option;
    let sum = select! {
        recv(rx) -> value => value.unwrap() + arms + index + result + select,
        recv(never::<()>()) -> _ => 0,
    };
    assert_eq!(sum, 11);
}

#[test]
fn select_waits_for_a_value_a_disconnection_or_a_timer() {
    let ((tx, rx), (_idle, idle)) = (bounded(0), holding(&[]));
    let sender = spawn(move || tx.send(1));
    for expected in [Ok(1), Err(RecvError)] {
        select! {
            recv(idle) -> _ => panic!("an idle channel delivered"),
            recv(rx) -> value => assert_eq!(value, expected),
            recv(after(AGES)) -> _ => panic!("a timer fired early"),
        }
    }
    assert_eq!(sender.join(), Ok(()));
    assert!(select! { recv(idle) -> _ => false, recv(tick(BRIEF)) -> time => time.is_ok() });
}

#[test]
fn select_biased_prefers_the_earlier_arm() {
    let ((_first, first), (_second, second)) = (holding(&[1; 20]), holding(&[2; 20]));
    let order = [(); 40]
        .map(|()| select_biased! { recv(first) -> value => value, recv(second) -> value => value });
    assert!(order.map(Result::unwrap).is_sorted());
}
