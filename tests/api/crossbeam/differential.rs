//! Random call sequences give the same answers from both crates.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::select;

use crate::model::config;
use crate::support::CAPACITIES;

#[derive(Clone, Copy, Debug)]
enum Step {
    Send,
    TrySend,
    SendTimeout,
    SendDeadline,
    Recv,
    TryRecv,
    RecvTimeout,
    RecvDeadline,
    TryIter,
    Select,
    CloneSender,
    CloneReceiver,
    DropSender,
    DropReceiver,
}

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    prop_oneof![
        8 => select(&[Send, TrySend, SendTimeout, SendDeadline][..]),
        6 => select(&[Recv, TryRecv, RecvTimeout, RecvDeadline, TryIter, Select][..]),
        1 => select(&[CloneSender, CloneReceiver, DropSender, DropReceiver][..]),
    ]
}

/// Plays the steps on one crate and writes down all that can be seen after each.
macro_rules! transcript {
    ($channel:ident, $capacity:expr, $steps:expr) => {{
        let (tx, rx) = $capacity.map_or_else($channel::unbounded::<usize>, $channel::bounded);
        let (mut senders, mut receivers) = (vec![tx], vec![rx]);
        let mut lines = Vec::new();
        for (n, &step) in $steps.iter().enumerate() {
            let (tx, rx) = (senders.last(), receivers.last());
            let timed =
                |error: $channel::SendTimeoutError<_>| (error.is_timeout(), error.into_inner());
            let tried = |error: $channel::TrySendError<_>| (error.is_full(), error.into_inner());
            let answer = match (step, tx, rx) {
                (Step::Send, Some(tx), _) if rx.is_none() || !tx.is_full() => {
                    format!("{:?}", tx.send(n).map_err(|error| error.0))
                }
                (Step::TrySend, Some(tx), _) => format!("{:?}", tx.try_send(n).map_err(tried)),
                (Step::SendTimeout, Some(tx), _) => {
                    format!("{:?}", tx.send_timeout(n, Duration::ZERO).map_err(timed))
                }
                (Step::SendDeadline, Some(tx), _) => {
                    format!("{:?}", tx.send_deadline(n, Instant::now()).map_err(timed))
                }
                (Step::Recv, _, Some(rx)) if tx.is_none() || !rx.is_empty() => {
                    format!("{:?}", rx.recv())
                }
                (Step::TryRecv, _, Some(rx)) => format!("{:?}", rx.try_recv()),
                (Step::RecvTimeout, _, Some(rx)) => {
                    format!("{:?}", rx.recv_timeout(Duration::ZERO))
                }
                (Step::RecvDeadline, _, Some(rx)) => {
                    format!("{:?}", rx.recv_deadline(Instant::now()))
                }
                (Step::TryIter, _, Some(rx)) => {
                    format!("{:?}", Vec::from_iter(rx.try_iter().take(3)))
                }
                (Step::Select, _, Some(rx)) => $channel::select! {
                    recv(rx) -> received => format!("{received:?}"),
                    recv($channel::never::<()>()) -> _ => unreachable!(),
                    default => String::from("default"),
                },
                (Step::CloneSender, Some(tx), _) => format!("{:?}", senders.push(tx.clone())),
                (Step::CloneReceiver, _, Some(rx)) => format!("{:?}", receivers.push(rx.clone())),
                (Step::DropSender, ..) => format!("{}", senders.pop().is_some()),
                (Step::DropReceiver, ..) => format!("{}", receivers.pop().is_some()),
                _ => continue,
            };
            // Without a receiver the lengths differ by design: this crate drops the backlog then.
            let fill = receivers.last().map(|rx| {
                let tx = senders
                    .last()
                    .map(|tx| (tx.len(), tx.is_empty(), tx.is_full(), tx.capacity()));
                (rx.len(), rx.is_empty(), rx.is_full(), rx.capacity(), tx)
            });
            lines.push(format!("{step:?}: {answer}, then {fill:?}"));
        }
        lines
    }};
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn shared_calls_agree(
        capacity in select(&CAPACITIES[..]),
        steps in prop::collection::vec(step(), 0..80),
    ) {
        let ours = transcript!(anychan, capacity, steps);
        prop_assert_eq!(ours, transcript!(crossbeam_channel, capacity, steps));
    }
}
