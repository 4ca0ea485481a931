//! Select against select on unbuffered channels, where neither side has a buffer to wait in.

use anychan::{Receiver, Select, Selected, Sender, bounded, select, select_async};
use futures::future::join;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Selector {
    Macro,
    AsyncMacro,
    List { padding: usize, is_async: bool },
}

const SELECTORS: [Selector; 6] = [
    Selector::Macro,
    Selector::AsyncMacro,
    Selector::List {
        padding: 0,
        is_async: false,
    },
    Selector::List {
        padding: 0,
        is_async: true,
    },
    Selector::List {
        padding: 20,
        is_async: false,
    },
    Selector::List {
        padding: 20,
        is_async: true,
    },
];

#[derive(Debug, Default)]
struct Log {
    sent: Vec<u32>,
    received: Vec<u32>,
}

impl Selector {
    /// Offers to send or receive, `turns` times or until a channel closes.
    async fn trade(self, tx: Sender<u32>, rx: Receiver<u32>, turns: std::ops::Range<u32>) -> Log {
        let mut list = Select::<u32>::new();
        let arm = list.send(&tx, 0).unwrap();
        list.recv(&rx).unwrap();
        let _idle = pad(
            &mut list,
            if let Self::List { padding, .. } = self {
                padding
            } else {
                0
            },
        );
        let mut log = Log::default();
        for n in turns {
            list.refill(arm, n).unwrap();
            // `None` for a close, `Some(None)` for a send.
            let outcome = match self {
                Self::Macro => select! {
                    send(tx, &mut Some(n)) -> sent => sent.ok().map(|()| None),
                    recv(rx) -> received => received.ok().map(Some),
                },
                Self::AsyncMacro => select_async! {
                    send(tx, &mut Some(n)) -> sent => sent.ok().map(|()| None),
                    recv(rx) -> received => received.ok().map(Some),
                },
                Self::List { is_async, .. } => {
                    match if is_async {
                        list.select_async().await
                    } else {
                        list.select()
                    }
                    .unwrap()
                    {
                        Selected::Sent(_) => Some(None),
                        Selected::Received(_, value) => Some(Some(value)),
                        Selected::Closed(_) => None,
                    }
                }
            };
            match outcome {
                Some(Some(value)) => log.received.push(value),
                Some(None) => log.sent.push(n),
                None => break,
            }
        }
        log
    }
}

fn assert_in_step(left: Log, right: Log) {
    assert_eq!(left.sent.len() + left.received.len(), 100);
    assert_eq!((left.sent, left.received), (right.received, right.sent));
}

#[test]
fn two_selects_agree_on_each_exchange() {
    for ((left, right), one_channel) in cases(SELECTORS).with(SELECTORS).with([false, true]) {
        let there = bounded(0);
        let back = if one_channel {
            there.clone()
        } else {
            bounded(0)
        };
        let left = spawn(move || block_on(left.trade(there.0, back.1, 0..100)));
        let right = spawn(move || block_on(right.trade(back.0, there.1, 100..200)));
        assert_in_step(left.join(), right.join());
    }
}

#[test]
fn two_selects_in_one_task_meet() {
    let tasks = [SELECTORS[1], SELECTORS[3], SELECTORS[5]];
    for (left, right) in cases(tasks).with(tasks) {
        let (tx, rx) = bounded(0);
        let both = join(
            left.trade(tx.clone(), rx.clone(), 0..100),
            right.trade(tx, rx, 100..200),
        );
        let (left, right) = spawn(move || block_on(both)).join();
        assert_in_step(left, right);
    }
}

#[test]
fn a_crowd_of_selects_on_one_channel_loses_nothing() {
    let (tx, rx) = bounded(0);
    let selectors = spawn_each(6, |n| {
        let (tx, rx) = (tx.clone(), rx.clone());
        move || block_on(SELECTORS[n as usize].trade(tx, rx, n << 24..(n + 1) << 24))
    });
    wait_until("many values have changed hands", || {
        tx.stats().received >= 2000
    });
    tx.close();
    let (mut sent, mut received) = (Vec::new(), Vec::new());
    for (n, log) in (0..).zip(join_all(selectors)) {
        assert!(
            log.received.iter().all(|value| value >> 24 != n),
            "a select paired with itself"
        );
        sent.extend(log.sent);
        received.extend(log.received);
    }
    received.sort();
    assert_eq!(received, sent);
}
