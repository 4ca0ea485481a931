//! One thread changes the channel and reads a flag, while another sets the flag and looks at the
//! channel. As with a mutex around the channel, at least one must see the other.

use std::sync::Arc;

// loom's own, which bring no fence, so that only the channel's orderings can make a model pass.
use loom::sync::atomic::{AtomicBool, Ordering};

use super::harness::Search::Full;
use super::harness::{Ends, Plain, Storage, TIMEOUT, check_race, outcomes, spawn};
use crate::sync::honour_seq_cst;
use crate::{bounded, select};

/// The channel has room for one value, and holds `len`.
fn one_sees_the_other(len: usize, change: fn(&Ends), sees_change: fn(&Ends) -> bool) {
    for storage in Storage::BOTH {
        let seen = outcomes(Full(3), move || {
            honour_seq_cst();
            let shared = Arc::new((storage.bounded(1), AtomicBool::new(false)));
            let (ends @ (tx, _), idle) = &*shared;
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

/// For a change that is read without a lock.
fn comes_after_earlier_work(capacity: usize, change: fn(&Ends), sees_change: fn(&Ends) -> bool) {
    check_race(Full(3), move || {
        let shared = Arc::new((bounded(capacity), Plain::default()));
        let changer = spawn(&shared, move |(ends, work)| {
            work.touch();
            change(ends);
        });
        let is_seen = sees_change(&shared.0);
        if is_seen {
            shared.1.touch();
        }
        changer.join();
        is_seen
    });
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
    let close = |(tx, _): &Ends| assert!(tx.close());
    let is_closed = |(_, rx): &Ends| rx.is_closed();
    one_sees_the_other(0, close, is_closed);
    comes_after_earlier_work(0, close, is_closed);
    comes_after_earlier_work(1, close, is_closed);
}

#[test]
fn set_capacity_against_capacity() {
    let grow = |(tx, _): &Ends| tx.set_capacity(2).unwrap();
    let has_grown = |(_, rx): &Ends| rx.capacity() == Some(2);
    one_sees_the_other(0, grow, has_grown);
    comes_after_earlier_work(1, grow, has_grown);
}
