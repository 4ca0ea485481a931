//! A pending sink's value is delivered in its turn, whether or not the sink is polled again.

use std::future::poll_fn;
use std::pin::Pin;

use futures_sink::Sink;

use super::harness::Search::{Full, Pruned};
use super::harness::{Ends, SMALL_CHANNELS, block_on, check, check_race, pending, spawn};
use crate::{SendError, SendSink, Sender};

type ByteSink = SendSink<Sender<u8>>;

fn flush(sink: &mut ByteSink) -> impl Future<Output = Result<(), SendError<u8>>> + Unpin {
    poll_fn(|cx| Pin::new(&mut *sink).poll_flush(cx))
}

/// Fills the channel with zeros, and leaves a sink waiting to send 1.
fn pending_sink((tx, _): &Ends) -> ByteSink {
    let _ = tx.try_send(0);
    let mut sink = tx.clone().into_sink();
    Pin::new(&mut sink).start_send(1).unwrap();
    drop(pending(flush(&mut sink)));
    sink
}

fn first_after_zeros((_, rx): &Ends) -> Option<u8> {
    rx.iter().find(|&value| value != 0)
}

#[test]
fn a_flush_ends_once_the_value_is_delivered() {
    for open in SMALL_CHANNELS {
        check(Pruned(3), move || {
            let channel = open();
            let mut sink = pending_sink(&channel);
            let receiver = spawn(&channel, first_after_zeros);
            assert_eq!(
                (block_on(flush(&mut sink)), receiver.join()),
                (Ok(()), Some(1))
            );
            assert!(channel.1.is_empty());
        });
    }
}

#[test]
fn an_abandoned_sink_holds_nobody_up() {
    for open in SMALL_CHANNELS {
        check(Pruned(2), move || {
            let channel = open();
            let _abandoned = pending_sink(&channel);
            let sender = spawn(&channel, |(tx, _)| tx.send(2));
            assert_eq!(
                [(); 2].map(|()| first_after_zeros(&channel)),
                [Some(1), Some(2)]
            );
            assert_eq!(sender.join(), Ok(()));
        });
    }
}

#[test]
fn a_dropped_sink_delivers_at_most_once() {
    for open in SMALL_CHANNELS {
        check_race(Pruned(3), move || {
            let channel = open();
            let sink = pending_sink(&channel);
            let receiver = spawn(&channel, |(_, rx)| rx.iter().sum::<u8>());
            drop(sink);
            channel.0.close();
            let deliveries = receiver.join();
            assert!(deliveries <= 1);
            deliveries == 1
        });
    }
}

#[test]
fn a_close_returns_the_value_unless_it_was_delivered() {
    for open in SMALL_CHANNELS {
        check_race(Full(3), move || {
            let channel = open();
            let mut sink = pending_sink(&channel);
            let receiver = spawn(&channel, first_after_zeros);
            channel.0.close();
            let returned = block_on(flush(&mut sink)).err().map(|error| error.0);
            assert_eq!(receiver.join().xor(returned), Some(1));
            returned.is_some()
        });
    }
}
