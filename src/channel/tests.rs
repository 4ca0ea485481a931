//! What the drivers and select rely on in every flavour.

use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use futures::FutureExt;

use super::{Channel, Control};
use crate::wait::Direction::{self, Recv, Send};
use crate::{after, bounded, tick};

const AGES: Duration = Duration::from_secs(3600);

/// The channel is idle before and after `blink`, and ready at some time between.
#[track_caller]
fn assert_stamp_grows<T>(channel: &Channel<T>, direction: Direction, blink: impl FnOnce()) {
    let stamp = || channel.gauge().idle_stamp(direction).expect("it is idle");
    let before = stamp();
    assert_eq!(stamp(), before);
    blink();
    assert!(stamp() > before);
}

#[test]
fn a_buffers_stamps_show_that_it_was_ready() {
    let (tx, rx) = bounded(1);
    assert_stamp_grows(&rx.0, Recv, || {
        tx.send(1).unwrap();
        rx.recv().unwrap();
    });
    tx.send(2).unwrap();
    assert_stamp_grows(&tx.0, Send, || {
        rx.recv().unwrap();
        tx.send(3).unwrap();
    });
    let (tx, _rx) = bounded(1);
    tx.send(1).unwrap();
    assert_stamp_grows(&tx.0, Send, || {
        tx.set_capacity(2).unwrap();
        tx.set_capacity(1).unwrap();
    });
}

#[test]
fn an_unbuffered_channels_stamps_show_that_a_partner_came() {
    let (tx, rx) = bounded(0);
    let mut cx = Context::from_waker(Waker::noop());
    for is_taken in [false, true, false, true] {
        assert_stamp_grows(&rx.0, Recv, || {
            let mut send = tx.send_async(1);
            assert!(send.poll_unpin(&mut cx).is_pending());
            assert!(rx.0.looks_ready(Recv) && rx.0.gauge().idle_stamp(Recv).is_none());
            assert!(!is_taken || rx.try_recv().is_ok());
        });
        assert!(!rx.0.looks_ready(Recv) && !tx.0.looks_ready(Send));
    }
    assert_stamp_grows(&tx.0, Send, || {
        thread::scope(|threads| {
            threads.spawn(|| rx.recv());
            while rx.stats().waiting_receivers == 0 {
                thread::yield_now();
            }
            assert!(tx.0.looks_ready(Send));
            tx.send(1).unwrap();
        });
    });
}

#[test]
fn an_unbuffered_channels_stamps_count_values_and_not_who_is_waiting() {
    let (tx, rx) = bounded(0);
    let stamp = || tx.0.gauge().idle_stamp(Send);
    let mut send = tx.send_async(1);
    assert!(
        send.poll_unpin(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
    assert_eq!(stamp(), Some(0));
    assert_eq!((rx.try_recv(), stamp()), (Ok(1), Some(1)));
}

#[test]
fn a_timers_stamp_shows_that_it_fired() {
    let spent = after(Duration::ZERO);
    assert!(spent.0.looks_ready(Recv) && spent.0.gauge().idle_stamp(Recv).is_none());
    spent.recv().unwrap();
    let waiting = tick(AGES);
    assert!(!waiting.0.looks_ready(Recv));
    assert_eq!(waiting.0.gauge().idle_stamp(Recv), Some(0));
    assert_eq!(spent.0.gauge().idle_stamp(Recv), Some(1));
}

#[test]
fn a_closed_channel_looks_ready_to_both_sides() {
    for capacity in [0, 1] {
        let (tx, rx) = bounded::<u8>(capacity);
        assert_eq!(tx.0.is_rendezvous(), capacity == 0);
        assert!(!rx.0.looks_ready(Recv));
        tx.close();
        assert!(tx.0.looks_ready(Send) && rx.0.looks_ready(Recv));
    }
}
