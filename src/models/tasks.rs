//! Futures: a cancelled one takes no value and keeps no wake-up.

use std::sync::Arc;
use std::task::Poll;

use super::harness::Search::{Full, Pruned};
use super::harness::{SMALL_CHANNELS, block_on, check, check_race, poll_once, spawn};
use crate::bounded;

#[test]
fn tasks_and_threads_meet_in_every_pairing() {
    for open in SMALL_CHANNELS {
        for (task_sends, task_receives) in [(true, true), (true, false), (false, true)] {
            check(Pruned(2), move || {
                let channel = open();
                let sender = spawn(&channel, move |(tx, _)| {
                    [1, 2].map(|value| match task_sends {
                        true => block_on(tx.send_async(value)),
                        false => tx.send(value),
                    })
                });
                let received = [(); 2].map(|()| match task_receives {
                    true => block_on(channel.1.recv_async()),
                    false => channel.1.recv(),
                });
                assert_eq!(received, [Ok(1), Ok(2)]);
                assert_eq!(sender.join(), [Ok(()), Ok(())]);
            });
        }
    }
}

#[test]
fn a_cancelled_send_was_either_received_or_is_returned() {
    check_race(Pruned(4), || {
        let channel = Arc::new(bounded(0));
        let receiver = spawn(&channel, |(_, rx)| rx.recv().ok());
        let mut send = channel.0.send_async(1);
        let _ = poll_once(&mut send);
        let returned = send.cancel();
        channel.0.close();
        assert_eq!(receiver.join().xor(returned), Some(1));
        returned.is_some()
    });
}

#[test]
fn a_dropped_receive_has_taken_nothing() {
    for open in SMALL_CHANNELS {
        check_race(Pruned(3), move || {
            let channel = open();
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            let polled = poll_once(&mut channel.1.recv_async());
            match polled {
                Poll::Ready(received) => assert_eq!(received, Ok(1)),
                Poll::Pending => assert_eq!(channel.1.recv(), Ok(1)),
            }
            assert_eq!(sender.join(), Ok(()));
            polled.is_ready()
        });
    }
}

#[test]
fn a_dropped_receive_passes_its_wake_up_on() {
    for open in SMALL_CHANNELS {
        check(Pruned(2), move || {
            let channel = open();
            let mut first_in_line = channel.1.recv_async();
            assert!(poll_once(&mut first_in_line).is_pending());
            let receiver = spawn(&channel, |(_, rx)| block_on(rx.recv_async()));
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            drop(first_in_line);
            assert_eq!((sender.join(), receiver.join()), (Ok(()), Ok(1)));
        });
    }
}

#[test]
fn a_cancelled_send_passes_its_wake_up_on() {
    check(Full(2), || {
        let channel = Arc::new(bounded(1));
        let (tx, rx) = &*channel;
        tx.send(0).unwrap();
        let mut first_in_line = tx.send_async(1);
        assert!(poll_once(&mut first_in_line).is_pending());
        let sender = spawn(&channel, |(tx, _)| tx.send(2));
        let receiver = spawn(&channel, |(_, rx)| rx.recv());
        assert_eq!(first_in_line.cancel(), Some(1));
        assert_eq!((receiver.join(), sender.join()), (Ok(0), Ok(())));
        assert_eq!(rx.try_recv(), Ok(2));
    });
}

#[test]
fn only_the_latest_waker_needs_to_work() {
    for open in SMALL_CHANNELS {
        check(Pruned(3), move || {
            let channel = open();
            let mut receive = channel.1.recv_async();
            assert!(poll_once(&mut receive).is_pending());
            let sender = spawn(&channel, |(tx, _)| tx.send(1));
            assert_eq!((block_on(receive), sender.join()), (Ok(1), Ok(())));
        });
    }
}
