//! `Select`: building, changing and running a list of arms.

use std::time::{Duration, Instant};

use anychan::ErrorKind::UnknownArm;
use anychan::Selected::{self, Received, Sent};
use anychan::{AnyValue, ChannelHolder, Select, SelectError, bounded};

use super::PADDINGS;
use crate::support::*;

#[test]
fn arms_are_numbered_in_order_and_numbers_are_never_reused() {
    let (tx, rx) = bounded::<u32>(1);
    let mut select = Select::<u32>::new();
    assert!(select.is_empty());
    let arms = [
        select.recv(&rx).unwrap(),
        select.send(&tx, 7).unwrap(),
        select.recv(&rx).unwrap(),
    ];
    assert_eq!((arms, select.len()), ([0, 1, 2], 3));
    assert_eq!(
        [0, 1, 1, 99].map(|arm| select.remove(arm)),
        [None, Some(7), None, None]
    );
    assert_eq!((select.len(), select.send(&tx, 8).unwrap()), (1, 3));
    assert_eq!(
        (select.select(), select.select()),
        (Ok(Sent(3)), Ok(Received(2, 8)))
    );
}

#[test]
fn a_removed_arm_is_never_chosen() {
    for padding in cases(PADDINGS) {
        let [gone, kept] = [2, 2].map(bounded::<u32>);
        let mut select = Select::<u32>::new();
        let arms = [&gone.1, &kept.1].map(|rx| select.recv(rx).unwrap());
        let _idle = pad(&mut select, padding);
        assert_eq!(select.select_timeout(BRIEF), Err(SelectError::Timeout));
        gone.0.send(1).unwrap();
        select.remove(arms[0]);
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        kept.0.send(2).unwrap();
        assert_eq!(
            (select.select(), gone.1.try_recv()),
            (Ok(Received(arms[1], 2)), Ok(1))
        );
    }
}

#[test]
fn each_way_of_giving_up_has_its_error() {
    for (padding, capacity) in cases(PADDINGS).with([0, 1]) {
        let (_tx, rx) = bounded::<u32>(capacity);
        let mut select = Select::<u32>::new();
        select.recv(&rx).unwrap();
        let _idle = pad(&mut select, padding);
        let start = Instant::now();
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        assert_eq!(
            select.select_timeout(Duration::ZERO),
            Err(SelectError::Timeout)
        );
        assert_eq!(
            select.select_deadline(start + BRIEF),
            Err(SelectError::Timeout)
        );
        assert!(start.elapsed() >= BRIEF);
        assert_eq!(
            rx.stats().waiting_receivers,
            0,
            "a select that is not running does not wait"
        );
    }
}

#[test]
fn a_closed_arm_is_ready_once_drained_and_stays_so() {
    for padding in cases(PADDINGS) {
        let (tx, rx) = bounded::<u32>(1);
        let mut select = Select::<u32>::new();
        let arm = select.recv(&rx).unwrap();
        let _idle = pad(&mut select, padding);
        assert!(select.try_select().is_err());
        tx.send(1).unwrap();
        drop(tx);
        assert_eq!(select.select(), Ok(Received(arm, 1)));
        for _ in 0..3 {
            assert_eq!(select.try_select(), Ok(Selected::Closed(arm)));
        }
    }
}

#[test]
fn a_send_arm_is_off_until_it_is_refilled() {
    for padding in cases(PADDINGS) {
        let (tx, rx) = bounded::<u32>(4);
        let mut select = Select::<u32>::new();
        let (arm, _idle) = (select.send(&tx, 1).unwrap(), pad(&mut select, padding + 1));
        assert_eq!(select.select(), Ok(Sent(arm)));
        assert_eq!(
            (select.try_select(), select.take(arm)),
            (Err(SelectError::NotReady), None)
        );

        assert_eq!(
            [2, 3].map(|n| select.refill(arm, n).unwrap()),
            [None, Some(2)]
        );
        assert_eq!(
            (select.take(arm), select.try_select()),
            (Some(3), Err(SelectError::NotReady))
        );
        select.refill(arm, 4).unwrap();
        assert_eq!(select.select(), Ok(Sent(arm)));
        assert_eq!(Vec::from_iter(rx.try_iter()), [1, 4]);

        rx.close();
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        select.refill(arm, 5).unwrap();
        assert_eq!(
            (select.select(), select.take(arm)),
            (Ok(Selected::Closed(arm)), Some(5))
        );
    }
}

#[test]
fn a_bad_arm_number_is_refused() {
    let (tx, rx) = bounded::<u32>(1);
    let mut select = Select::<u32>::new();
    let (receiving, removed) = (select.recv(&rx).unwrap(), select.send(&tx, 1).unwrap());
    select.remove(removed);
    for arm in cases([receiving, removed, usize::MAX]) {
        let refusal = select.refill(arm, 2).unwrap_err();
        assert_eq!((refusal.kind(), refusal.into_inner()), (UnknownArm, 2));
        assert_eq!(select.also_send(&tx, arm).unwrap_err().kind(), UnknownArm);
        assert_eq!((select.take(arm), select.len()), (None, 1));
    }
}

#[test]
fn types_are_checked_as_an_arm_is_added_or_refilled() {
    let ((numbers, _rx), flags) = (bounded::<u32>(1), ChannelHolder::bounded::<bool>(1));
    let mut select = Select::new();
    assert_eq!(
        select
            .send_any(&numbers, AnyValue::new(true))
            .unwrap_err()
            .kind(),
        TypeMismatch
    );
    let arm = select.send_any(&numbers, AnyValue::new(1_u32)).unwrap();
    assert_eq!(
        select.also_send_any(&flags, arm).unwrap_err().kind(),
        TypeMismatch
    );
    let refusal = select.refill(arm, AnyValue::new(true)).unwrap_err();
    assert!(refusal.kind() == TypeMismatch && refusal.into_inner().is::<bool>());
    assert_eq!((arm, select.len()), (0, 1));
    assert_eq!(select.remove(arm).unwrap().downcast::<u32>().unwrap(), 1);
}

#[test]
fn handles_of_every_kind_and_element_type_mix() {
    let (tx, rx) = bounded::<u8>(1);
    let holder = ChannelHolder::unbounded::<String>();
    let (any_tx, any_rx) = ChannelHolder::bounded::<bool>(1).split().unwrap();
    let mut select = Select::new();
    select.send_any(&tx, AnyValue::new(1_u8)).unwrap();
    select
        .send_any(&holder, AnyValue::new(String::new()))
        .unwrap();
    select.send_any(&any_tx, AnyValue::new(true)).unwrap();
    select.recv_any(&rx).unwrap();
    select.recv_any(&holder).unwrap();
    select.recv_any(&any_rx).unwrap();

    let mut events = [(); 6].map(|()| match select.select().unwrap() {
        Sent(arm) => (arm, "sent"),
        Received(arm, value) => (arm, value.type_name().unwrap()),
        Selected::Closed(arm) => panic!("arm {arm} is closed"),
    });
    events.sort();
    let string = std::any::type_name::<String>();
    assert_eq!(
        events,
        [
            (0, "sent"),
            (1, "sent"),
            (2, "sent"),
            (3, "u8"),
            (4, string),
            (5, "bool")
        ]
    );
}

#[test]
fn an_arm_keeps_its_half_of_the_channel_until_it_is_removed() {
    for interface in handle_kinds() {
        let (tx, rx) = interface.channel::<u32>(1);
        let (weak, mut select) = (tx.downgrade(), Select::new());
        let (sending, _receiving) = (tx.add_arm(&mut select, 1), rx.add_arm(&mut select));
        drop((tx, rx));
        assert_eq!(
            (
                weak.stats().senders,
                weak.stats().receivers,
                weak.is_closed()
            ),
            (1, 1, false)
        );
        select.remove(sending);
        assert!(weak.is_closed());
    }
}

#[test]
fn dropping_a_select_drops_each_value_once() {
    let ledger = Ledger::default();
    let [first, second] = [0, 0].map(bounded::<Item>);
    let mut select = Select::<Item>::new();
    let arm = select.send(&first.0, ledger.item()).unwrap();
    select.also_send(&second.0, arm).unwrap();
    select.send(&second.0, ledger.item()).unwrap();
    drop(Task::waiting(select.select_async()));
    assert_eq!(ledger.live(), [0, 1]);
    drop(select);
    ledger.assert_all_dropped();
}

#[test]
fn a_shared_value_stays_until_its_last_arm_is_removed() {
    let [first, second] = [0, 1].map(bounded::<u32>);
    let mut select = Select::<u32>::new();
    let arm = select.send(&first.0, 1).unwrap();
    let other = select.also_send(&second.0, arm).unwrap();
    assert_eq!(
        (select.remove(arm), select.select()),
        (None, Ok(Sent(other)))
    );
    assert_eq!(select.refill(other, 2).unwrap(), None);
    assert_eq!(
        (select.remove(other), second.1.try_recv()),
        (Some(2), Ok(1))
    );
}

#[test]
fn a_value_offered_to_several_senders_reaches_exactly_one() {
    for ((capacity, workers), is_async) in cases([0, 1]).with([3, 12]).with([false, true]) {
        let channels = Vec::from_iter((0..workers).map(|_| bounded::<u32>(capacity)));
        let mut select = Select::<u32>::new();
        let first = select.send(&channels[0].0, 0).unwrap();
        for (tx, _) in &channels[1..] {
            select.also_send(tx, first).unwrap();
        }
        let receivers = Vec::from_iter(
            channels
                .into_iter()
                .map(|(_, rx)| spawn(move || Vec::from_iter(rx))),
        );

        let mut expected = vec![Vec::new(); workers];
        for n in 0..200 {
            let selected = if is_async {
                block_on(select.select_async())
            } else {
                select.select()
            };
            let Ok(Sent(arm)) = selected else {
                panic!("{selected:?}")
            };
            expected[arm].push(n);
            assert_eq!(select.refill(arm, n + 1).unwrap(), None);
        }
        drop(select);
        assert_eq!(join_all(receivers), expected);
    }
}

#[test]
fn a_list_whose_last_receive_arm_was_removed_has_no_arms() {
    let (_tx, rx) = bounded::<u32>(1);
    let mut select = Select::<u32>::new();
    let arms = [(); 2].map(|()| select.recv(&rx).unwrap());
    assert_eq!(arms.map(|arm| select.remove(arm)), [None, None]);
    let outcome = Task::new(select.select_async()).poll();
    assert_eq!(outcome, std::task::Poll::Ready(Err(SelectError::NoArms)));
}

#[test]
fn an_arm_takes_whatever_dereferences_to_a_handle() {
    use std::sync::{Arc, Mutex};

    let (tx, rx) = bounded::<u32>(2);
    let (tx, rx) = (Arc::new(tx), Mutex::new(rx));
    let mut select = Select::new();
    let send = select.send(&tx, 7).unwrap();
    assert_eq!(select.try_select(), Ok(Sent(send)));
    let recv = select.recv(&rx.lock().unwrap()).unwrap();
    assert_eq!(select.try_select(), Ok(Received(recv, 7)));

    let holder = Box::new(ChannelHolder::bounded::<u32>(1));
    let mut select = Select::new();
    let send = select.send_any(&holder, AnyValue::new(8_u32)).unwrap();
    let recv = select.recv_any(&&&holder).unwrap();
    assert!(matches!(select.try_select(), Ok(Sent(arm)) if arm == send));
    assert!(matches!(select.try_select(), Ok(Received(arm, _)) if arm == recv));
}
