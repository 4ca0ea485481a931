//! What a tee needs: erased halves of a holder, and values that can be cloned without their type.

use std::time::Instant;

use anychan::{
    AnyReceiver, AnyValue, ChannelHolder, ElementType, ErrorKind, Select, Selected, select,
    select_async,
};

use crate::support::*;

const TEXT: ElementType = ElementType::cloneable::<String>();

fn selected(rx: AnyReceiver, idle_arms: usize) -> AnyValue {
    let mut select = Select::new();
    let _idle = pad(&mut select, idle_arms);
    select.recv_any(&rx).unwrap();
    match select.select() {
        Ok(Selected::Received(_, value)) => value,
        other => panic!("{other:?}"),
    }
}

fn batch(receive: impl FnOnce(&mut Vec<AnyValue>) -> bool) -> AnyValue {
    let mut values = Vec::new();
    assert!(receive(&mut values));
    values.remove(0)
}

const RECEIVES: &[fn(AnyReceiver) -> AnyValue] = &[
    |rx| rx.recv_any().unwrap(),
    |rx| rx.recv_any_deadline(Instant::now() + AGES).unwrap(),
    |rx| block_on(rx.recv_any_async()).unwrap(),
    |rx| batch(|values| rx.recv_any_many(values, 9).is_ok()),
    |rx| batch(|values| block_on(rx.recv_any_many_async(values, 9)).is_ok()),
    |rx| select! { recv(rx) -> value => value.unwrap() },
    |rx| {
        block_on(async {
            select_async! { recv(rx) -> value => value.unwrap() }
        })
    },
    |rx| selected(rx, 0),
    |rx| selected(rx, 2 * SHORT_LIST),
    |rx| {
        ChannelHolder::from(rx.downcast::<String>().unwrap())
            .recv_any()
            .unwrap()
    },
    |rx| block_on(futures::StreamExt::next(&mut rx.into_stream())).unwrap(),
];

#[track_caller]
fn assert_clones(value: AnyValue) {
    let copy = value.try_clone().unwrap().try_clone().unwrap();
    assert_eq!(
        [value, copy].map(|it| it.downcast::<String>().unwrap()),
        ["row"; 2]
    );
}

#[test]
fn a_value_can_be_cloned_however_it_was_received() {
    for ((way, capacity), is_sender_first) in
        cases(0..RECEIVES.len()).with([0, 1]).with([false, true])
    {
        let holder = TEXT.bounded(capacity);
        let (tx, rx) = (holder.any_sender().unwrap(), holder.any_receiver().unwrap());
        let mut send = Task::new(tx.send_any_async(AnyValue::new("row".to_owned())));
        if is_sender_first {
            let _ = send.poll();
        }
        let receiver = spawn(move || RECEIVES[way](rx));
        if !is_sender_first {
            wait_until("it waits", || tx.stats().waiting_receivers == 1);
            tx.send("row".to_owned()).unwrap();
        }
        assert_clones(receiver.join());
    }
}

#[test]
fn evicted_refused_and_cancelled_values_can_be_cloned() {
    let (holder, plain) = (TEXT.bounded(1), ChannelHolder::bounded::<String>(0));
    holder.send("row".to_owned()).unwrap();
    let boxed: Box<dyn std::any::Any + Send> = Box::new("row".to_owned());
    assert_clones(holder.force_send_any(boxed.into()).unwrap().unwrap());
    let refused = plain.try_send_any(holder.try_recv_any().unwrap());
    assert_clones(refused.unwrap_err().into_inner());
    let unbuffered = TEXT.bounded(0);
    let mut send = unbuffered.send_any_async(AnyValue::new("row".to_owned()));
    Task::waiting(&mut send);
    assert_clones(send.cancel().unwrap());
}

#[test]
fn a_cloneable_type_equals_the_plain_one_whose_values_cannot_be_cloned() {
    let plain = ElementType::of::<String>();
    assert_eq!((TEXT, TEXT.name()), (plain, plain.name()));
    let is_cloneable = |it: ElementType| it.unbounded().element_type().unwrap().is_cloneable();
    assert_eq!([TEXT, plain].map(is_cloneable), [true, false]);
    let holder = plain.unbounded();
    holder.send(String::new()).unwrap();
    let error = holder.recv_any().unwrap().try_clone().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("String"), "{error}");
}

#[test]
fn erased_halves_of_a_holder_count_as_one_side_each() {
    let holder = ChannelHolder::unbounded::<u32>();
    let (tx, rx) = (holder.any_sender().unwrap(), holder.any_receiver().unwrap());
    assert_eq!((holder.stats().senders, holder.stats().receivers), (2, 2));
    tx.send(1_u32).unwrap();
    drop(holder);
    assert!(!rx.is_closed());
    drop(tx);
    assert_eq!(rx.recv::<u32>().unwrap(), 1);
    assert_eq!(rx.try_recv_any().unwrap_err().kind(), Closed);

    let empty = ChannelHolder::new();
    assert_eq!(empty.any_sender().unwrap_err().kind(), Uninitialized);
    assert_eq!(empty.any_receiver().unwrap_err().kind(), Uninitialized);
}
