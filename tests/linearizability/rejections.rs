//! The checker can fail: each history here has one fault, and passes once that is mended.

use anychan::Direction::{Recv, Send};

use crate::checker::{Event, describe, is_linearizable};
use crate::model::Step::{self, *};

/// A start, an end and a step. Each has a thread of its own.
type Call = (u64, u64, Step);

/// After `common`, the history is allowed with `good` but not with `bad`.
#[track_caller]
fn tells_apart(capacity: usize, common: &[Call], good: Call, bad: Call) {
    for (last, is_allowed) in [(good, true), (bad, false)] {
        let calls = common.iter().cloned().chain([last]);
        let thread = |(start, end, step)| vec![Event { start, end, step }];
        let history: Vec<_> = calls.map(thread).collect();
        let verdict = is_linearizable([Some(capacity); 2], &history).unwrap();
        assert_eq!(verdict, is_allowed, "\n{}", describe(&history));
    }
}

fn received(value: u32) -> Step {
    Received(0, vec![value])
}

#[test]
fn values_out_of_order() {
    let common = [(0, 2, Sent(0, 1)), (5, 6, Received(0, vec![2, 1]))];
    tells_apart(2, &common, (1, 4, Sent(0, 2)), (3, 4, Sent(0, 2)));
}

#[test]
fn a_value_received_twice() {
    let common = [(0, 1, Sent(0, 1)), (2, 3, Sent(0, 2)), (4, 7, received(1))];
    tells_apart(2, &common, (5, 6, received(2)), (5, 6, received(1)));
}

#[test]
fn a_value_lost_at_the_close() {
    let common = [(0, 1, Sent(0, 1)), (4, 5, Disconnected((0, Recv)))];
    tells_apart(
        1,
        &common,
        (2, 3, Aborted(0, true)),
        (2, 3, Closed(0, true)),
    );
}

#[test]
fn empty_after_a_send_has_returned() {
    let empty = |start| (start, 4, NotReady(vec![(0, Recv)]));
    tells_apart(1, &[(0, 2, Sent(0, 1))], empty(1), empty(3));
}

#[test]
fn full_after_growing() {
    let common = [(0, 1, Sent(0, 1)), (2, 4, Resized(0, 2))];
    let full = |start| (start, 6, NotReady(vec![(0, Send)]));
    tells_apart(1, &common, full(3), full(5));
}

#[test]
fn more_values_than_the_capacity() {
    let common = [(0, 1, Sent(0, 1)), (2, 4, Sent(0, 2))];
    tells_apart(1, &common, (3, 6, received(1)), (5, 6, received(1)));
}

#[test]
fn a_send_after_the_close() {
    let send = |start| (start, 4, Sent(0, 1));
    tells_apart(1, &[(0, 2, Closed(0, true))], send(1), send(3));
}

#[test]
fn two_calls_that_both_closed() {
    let close = |was_open| (1, 2, Closed(0, was_open));
    tells_apart(1, &[(0, 3, Closed(0, true))], close(false), close(true));
}

#[test]
fn open_after_the_close() {
    let open = |start| (start, 4, IsClosed(0, false));
    tells_apart(1, &[(0, 2, Closed(0, true))], open(1), open(3));
}

#[test]
fn an_eviction_of_the_wrong_value() {
    let common = [(0, 1, Sent(0, 1)), (2, 3, Sent(0, 2))];
    let evicting = |value| (4, 5, Forced(0, 3, Some(value)));
    tells_apart(2, &common, evicting(1), evicting(2));
}

#[test]
fn a_gap_in_the_middle_of_an_eviction() {
    let common = [(0, 1, Sent(0, 1)), (2, 5, Forced(0, 2, Some(1)))];
    tells_apart(1, &common, (3, 4, Len(0, 1)), (3, 4, Len(0, 0)));
}

#[test]
fn a_hand_off_between_calls_that_never_met() {
    let common = [(0, 2, Sent(0, 1))];
    tells_apart(0, &common, (1, 4, received(1)), (3, 4, received(1)));
}

#[test]
fn default_although_the_arms_were_idle_only_in_turn() {
    let default = NotReady(vec![(0, Recv), (1, Recv)]);
    let common = [(0, 1, Sent(0, 1)), (2, 9, default), (5, 6, received(1))];
    tells_apart(1, &common, (7, 8, Sent(1, 2)), (3, 4, Sent(1, 2)));
}

#[test]
fn a_receiver_asleep_beside_a_value() {
    let asleep_on = |channel| (2, 3, Standstill(vec![vec![(channel, Recv)]]));
    tells_apart(1, &[(0, 1, Sent(0, 1))], asleep_on(1), asleep_on(0));
}

#[test]
fn partners_asleep_beside_each_other() {
    let one_select = Standstill(vec![vec![(0, Send), (0, Recv)]]);
    let two_threads = Standstill(vec![vec![(0, Send)], vec![(0, Recv)]]);
    tells_apart(0, &[], (0, 1, one_select), (0, 1, two_threads));
}
