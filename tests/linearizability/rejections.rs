//! The checker can fail: each history here has one fault, and passes once that is mended.

use anychan::Direction::Recv;

use crate::checker::{Event, describe, is_linearizable};
use crate::model::Need::{Room, Value};
use crate::model::Step::{self, *};
use crate::model::{Extra, Setup};

/// A start, an end and a step. Each has a thread of its own.
type Call = (u64, u64, Step);

/// After `common`, the history is allowed with `good` but not with `bad`.
#[track_caller]
fn tells_apart(capacity: usize, common: &[Call], good: Call, bad: Call) {
    judge(capacity, Extra::Permits, common, [good, bad]);
}

#[track_caller]
fn judge(capacity: usize, extra: Extra, common: &[Call], [good, bad]: [Call; 2]) {
    let capacities = [Some(capacity); 2];
    for (last, is_allowed) in [(good, true), (bad, false)] {
        let calls = common.iter().cloned().chain([last]);
        let thread = |(start, end, step)| vec![Event { start, end, step }];
        let history: Vec<_> = calls.map(thread).collect();
        let verdict = is_linearizable(Setup { capacities, extra }, &history).unwrap();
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
    let empty = |start| (start, 4, NotReady(vec![(0, Value)]));
    tells_apart(1, &[(0, 2, Sent(0, 1))], empty(1), empty(3));
}

#[test]
fn full_after_growing() {
    let common = [(0, 1, Sent(0, 1)), (2, 4, Resized(0, 2))];
    let full = |start| (start, 6, NotReady(vec![(0, Room(0))]));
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
    let default = NotReady(vec![(0, Value), (1, Value)]);
    let common = [(0, 1, Sent(0, 1)), (2, 9, default), (5, 6, received(1))];
    tells_apart(1, &common, (7, 8, Sent(1, 2)), (3, 4, Sent(1, 2)));
}

#[test]
fn a_receiver_asleep_beside_a_value() {
    let asleep_on = |channel| (2, 3, Standstill(vec![vec![(channel, Value)]]));
    tells_apart(1, &[(0, 1, Sent(0, 1))], asleep_on(1), asleep_on(0));
}

#[test]
fn partners_asleep_beside_each_other() {
    let one_select = Standstill(vec![vec![(0, Room(0)), (0, Value)]]);
    let two_threads = Standstill(vec![vec![(0, Room(0))], vec![(0, Value)]]);
    tells_apart(0, &[], (0, 1, one_select), (0, 1, two_threads));
}

#[test]
fn a_send_into_a_reserved_slot() {
    let common = [(0, 1, Reserved(0)), (2, 4, Sent(0, 1))];
    tells_apart(1, &common, (3, 6, Released(0)), (5, 6, Released(0)));
}

#[test]
fn two_permits_for_one_slot() {
    let full = (1, 2, NotReady(vec![(0, Room(0))]));
    tells_apart(1, &[(0, 3, Reserved(0))], full, (1, 2, Reserved(0)));
}

#[test]
fn a_permit_used_after_the_close() {
    let send = |start| (start, 6, SentReserved(0, 1));
    let common = [(0, 1, Reserved(0)), (2, 4, Closed(0, true))];
    tells_apart(1, &common, send(3), send(5));
}

#[test]
fn a_gap_while_a_permit_becomes_a_value() {
    let common = [(0, 1, Reserved(0)), (2, 5, SentReserved(0, 1))];
    let full = |is_full| (3, 4, IsFull(0, is_full));
    tells_apart(1, &common, full(true), full(false));
}

#[test]
fn a_forced_value_in_a_reserved_slot() {
    let forced = |evicted| (2, 3, Forced(0, 1, evicted));
    tells_apart(1, &[(0, 1, Reserved(0))], forced(Some(1)), forced(None));
}

#[test]
fn a_sender_asleep_beside_a_released_slot() {
    let asleep = Standstill(vec![vec![(0, Room(0))], vec![(0, Value)]]);
    let released = |start| (start, start + 1, Released(0));
    let common = [(0, 1, Reserved(0)), (4, 5, asleep)];
    tells_apart(1, &common, released(6), released(2));
}

/// In these histories the values 1, 2 and 3 weigh as much.
#[track_caller]
fn tells_apart_by_weight(limit: usize, common: &[Call], good: Call, bad: Call) {
    judge(limit, Extra::Weights, common, [good, bad]);
}

#[test]
fn more_weight_than_the_limit() {
    let send = |value| (2, 3, Sent(0, value));
    tells_apart_by_weight(4, &[(0, 1, Sent(0, 3))], send(1), send(2));
}

#[test]
fn a_value_over_the_limit_that_is_not_alone() {
    let common = [(0, 1, Sent(0, 1)), (2, 4, Sent(0, 3))];
    tells_apart_by_weight(2, &common, (3, 6, received(1)), (5, 6, received(1)));
}

#[test]
fn full_although_a_light_value_fits() {
    let full = |value| (2, 3, NotReady(vec![(0, Room(value))]));
    tells_apart_by_weight(4, &[(0, 1, Sent(0, 3))], full(2), full(1));
}

#[test]
fn a_gap_between_two_evictions() {
    let forced = (4, 7, Forced(0, 3, Some(1)));
    let common = [(0, 1, Sent(0, 1)), (2, 3, Sent(0, 2)), forced];
    tells_apart_by_weight(3, &common, (5, 6, received(3)), (5, 6, received(2)));
}

#[test]
fn a_light_sender_asleep_behind_nobody() {
    let beside = |value| {
        (
            2,
            3,
            Standstill(vec![vec![(0, Room(1))], vec![(0, Room(value))]]),
        )
    };
    tells_apart_by_weight(4, &[(0, 1, Sent(0, 2))], beside(3), beside(2));
}
