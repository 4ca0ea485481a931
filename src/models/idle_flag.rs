//! One thread changes the channel and reads a flag, while another sets the flag and looks at the
//! channel. As with a mutex around the channel, at least one must see the other.

use std::sync::Arc;

use loom::sync::atomic::{AtomicBool, Ordering};

use super::harness::{Bias, TIMEOUT, outcomes, spawn};
use crate::{Receiver, Sender, bounded, select};

type Ends = (Sender<u8>, Receiver<u8>);

/// The channel has room for one value, and holds `len`.
fn one_sees_the_other(len: usize, change: fn(&Ends), sees_change: fn(&Ends) -> bool) {
    for bias in [Bias::Off, Bias::On] {
        let seen = outcomes(bias, 3, move || {
            let shared = Arc::new((bounded(1), AtomicBool::new(false)));
            let (ends @ (tx, rx), idle) = &*shared;
            // Earns the bias of both ends, if there is one to earn.
            tx.send(0).unwrap();
            rx.recv().unwrap();
            (0..len).for_each(|_| tx.send(0).unwrap());
            let idler = spawn(&shared, move |(ends, idle)| {
                idle.store(true, Ordering::SeqCst);
                sees_change(ends)
            });
            change(ends);
            (idle.load(Ordering::SeqCst), idler.join())
        });
        assert!(!seen.contains(&(false, false)), "each missed the other");
        assert!(seen.contains(&(false, true)) && seen.contains(&(true, false)));
    }
}

fn send((tx, _): &Ends) {
    tx.send(1).unwrap();
}

fn recv((_, rx): &Ends) {
    rx.recv().unwrap();
}

#[test]
fn send_against_try_recv() {
    one_sees_the_other(0, send, |(_, rx)| rx.try_recv().is_ok());
}

#[test]
fn send_against_a_timeout() {
    one_sees_the_other(0, send, |(_, rx)| rx.recv_timeout(TIMEOUT).is_ok());
}

#[test]
fn send_against_is_empty() {
    one_sees_the_other(0, send, |(_, rx)| !rx.is_empty());
}

#[test]
fn send_against_default() {
    one_sees_the_other(0, send, |(_, rx)| {
        select! {
            recv(rx) -> _ => true,
            default => false,
        }
    });
}

#[test]
fn recv_against_try_send() {
    one_sees_the_other(1, recv, |(tx, _)| tx.try_send(1).is_ok());
}

#[test]
fn recv_against_is_full() {
    one_sees_the_other(1, recv, |(tx, _)| !tx.is_full());
}

#[test]
fn close_against_is_closed() {
    one_sees_the_other(0, |(tx, _)| assert!(tx.close()), |(_, rx)| rx.is_closed());
}
