//! `ElementType`, `AnyValue`, and what is special to the erased halves.

use std::any::Any;
use std::collections::HashSet;

use anychan::{AnyReceiver, AnySender, AnyValue, ChannelHolder, ElementType, bounded};

use crate::support::*;

#[test]
fn an_element_type_is_a_key_with_a_name() {
    let types = [
        ElementType::of::<i32>(),
        ElementType::of::<u32>(),
        ElementType::of::<i32>(),
    ];
    assert_eq!(HashSet::from(types).len(), 2);
    assert_eq!(
        (types[0].name(), types[1].to_string().as_str()),
        ("i32", "u32")
    );
}

#[test]
fn an_element_type_makes_holders() {
    let element = ElementType::of::<String>();
    let holders = [element.bounded(0), element.bounded(10), element.unbounded()];
    assert_eq!(
        holders.each_ref().map(ChannelHolder::capacity),
        [Some(0), Some(10), None]
    );
    assert!(
        holders
            .iter()
            .all(|holder| holder.element_type() == Some(element))
    );
    holders[1].send(String::from("text")).unwrap();
    assert_eq!(
        holders[1].recv_any().unwrap().downcast::<String>().unwrap(),
        "text"
    );
}

#[test]
fn a_value_downcasts_to_its_own_type_only() {
    let mut value = AnyValue::new(7_i32);
    assert!(value.is::<i32>() && !value.is::<u32>());
    assert!(value.downcast_ref::<u32>().is_none() && value.downcast_mut::<u32>().is_none());
    *value.downcast_mut::<i32>().unwrap() += 1;
    assert_eq!(value.downcast_ref(), Some(&8_i32));
    let value = value.downcast::<u32>().unwrap_err();
    assert_eq!(value.type_name(), Some("i32"));
    assert!(format!("{value:?}").contains("i32"));
    assert_eq!(value.downcast::<i32>().unwrap(), 8);
}

#[test]
fn a_value_from_a_box_has_its_type_but_no_name() {
    let boxed = || AnyValue::from(Box::new(7_i32) as Box<dyn Any + Send>);
    assert_eq!((boxed().is::<i32>(), boxed().type_name()), (true, None));
    let error = ChannelHolder::bounded::<bool>(1)
        .send_any(boxed())
        .unwrap_err();
    assert!(error.kind() == TypeMismatch && error.to_string().contains("bool"));

    let holder = ChannelHolder::bounded::<i32>(1);
    holder.send_any(boxed()).unwrap();
    assert_eq!(holder.recv_any().unwrap().type_name(), Some("i32"));
}

#[test]
fn small_and_large_values_are_dropped_once_on_every_route() {
    fn check<T: Send + 'static>(make: impl Fn() -> T) {
        drop(AnyValue::new(make()));
        assert!(AnyValue::new(make()).downcast::<()>().is_err());
        let boxed: Box<dyn Any + Send> = AnyValue::new(make()).into();
        assert!(boxed.is::<T>());
        assert!(AnyValue::from(boxed).downcast::<T>().is_ok());
    }
    let ledger = Ledger::default();
    check(|| Box::new(ledger.item()));
    check(|| (ledger.item(), [0_u64; 64]));
    ledger.assert_all_dropped();
}

#[test]
fn a_channel_can_carry_erased_values_as_its_element_type() {
    let holder = ChannelHolder::bounded::<AnyValue>(2);
    holder.send(AnyValue::new(1_u8)).unwrap();
    holder.send_any(AnyValue::new(AnyValue::new(2_u8))).unwrap();
    let outer = holder.recv_any().unwrap();
    assert_eq!(
        outer
            .downcast::<AnyValue>()
            .unwrap()
            .downcast::<u8>()
            .unwrap(),
        1
    );
    assert_eq!(
        holder.recv::<AnyValue>().unwrap().downcast::<u8>().unwrap(),
        2
    );
}

#[test]
fn halves_downcast_to_typed_handles_without_disconnecting() {
    let (tx, rx) = bounded::<i32>(1);
    let (tx, rx) = (AnySender::from(tx), AnyReceiver::from(rx));
    assert_eq!(
        [tx.element_type(), rx.element_type()],
        [ElementType::of::<i32>(); 2]
    );
    assert!(tx.is::<i32>() && rx.is::<i32>() && !tx.is::<u32>() && !rx.is::<u32>());

    let (tx, rx) = (
        tx.downcast::<u32>().unwrap_err(),
        rx.downcast::<u32>().unwrap_err(),
    );
    let (tx, rx) = (tx.downcast::<i32>().unwrap(), rx.downcast::<i32>().unwrap());
    assert_eq!((tx.stats().senders, tx.stats().receivers), (1, 1));
    assert_eq!((tx.send(1), rx.recv()), (Ok(()), Ok(1)));
}

#[test]
fn every_erased_interface_checks_the_type_before_it_waits() {
    let (tx, rx) = ChannelHolder::bounded::<i32>(0).split().unwrap();
    let refusals = [
        tx.send(true).unwrap_err(),
        block_on(tx.send_async(true)).unwrap_err(),
    ];
    assert_eq!(
        refusals.map(|refusal| (refusal.kind(), refusal.into_inner())),
        [(TypeMismatch, true); 2]
    );
    let errors = [
        tx.send_any(AnyValue::new(true)).unwrap_err().into(),
        tx.send_many(&mut vec![true]).unwrap_err(),
        anychan::select! { send(tx, &mut Some(AnyValue::new(true))) -> sent => sent.unwrap_err() },
        rx.recv::<bool>().unwrap_err(),
        rx.recv_many(&mut vec![true], 1).unwrap_err(),
        block_on(rx.recv_async::<bool>()).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [TypeMismatch; 6]);
    assert_eq!(tx.send_async(true).cancel(), Some(true));
}

#[test]
fn element_types_hash_apart() {
    use std::hash::{BuildHasher, RandomState};

    let state = RandomState::new();
    let hash = |element_type: anychan::ElementType| state.hash_one(element_type);
    assert_ne!(
        hash(anychan::ElementType::of::<u8>()),
        hash(anychan::ElementType::of::<i8>())
    );
}
