//! `ChannelHolder`: its life cycle, its checks and its errors.

use std::cell::Cell;
use std::error::Error;

use anychan::{AnyValue, ChannelError, ChannelHolder, ElementType, ErrorKind, Select, select};

use crate::support::*;

/// Tries to move a `T` through `holder` by every call that names a type, and expects `kind`.
fn assert_all_refuse<T: Copy + PartialEq + std::fmt::Debug + Send + 'static>(
    holder: &ChannelHolder,
    value: T,
    kind: ErrorKind,
) {
    let before = (
        holder.stats().sent,
        holder.stats().received,
        holder.len(),
        holder.is_closed(),
    );
    let deadline = std::time::Instant::now() + AGES;
    let refusals = [
        holder.send(value).unwrap_err(),
        holder.try_send(value).unwrap_err(),
        holder.send_timeout(value, AGES).unwrap_err(),
        holder.send_deadline(value, deadline).unwrap_err(),
        holder.force_send(value).unwrap_err(),
        block_on(holder.send_async(value)).unwrap_err(),
        Select::<T>::new().send(holder, value).unwrap_err(),
    ];
    for refusal in refusals {
        assert_eq!((refusal.kind(), refusal.into_inner()), (kind, value));
    }

    let any = || AnyValue::new(value);
    let refusals = [
        holder.send_any(any()).unwrap_err(),
        holder.try_send_any(any()).unwrap_err(),
        holder.send_any_timeout(any(), AGES).unwrap_err(),
        holder.send_any_deadline(any(), deadline).unwrap_err(),
        holder.force_send_any(any()).unwrap_err(),
        block_on(holder.send_any_async(any())).unwrap_err(),
        Select::new().send_any(holder, any()).unwrap_err(),
    ];
    for refusal in refusals {
        assert_eq!(
            (refusal.kind(), refusal.into_inner().downcast().ok()),
            (kind, Some(value))
        );
    }

    let (mut values, mut erased, mut slot) = (vec![value], vec![any()], Some(any()));
    let errors = [
        holder.send_many(&mut values).unwrap_err(),
        block_on(holder.send_many_async(&mut values)).unwrap_err(),
        holder.send_any_many(&mut erased).unwrap_err(),
        block_on(holder.send_any_many_async(&mut erased)).unwrap_err(),
        select! { send(holder, &mut slot) -> sent => sent.unwrap_err() },
        holder.recv::<T>().unwrap_err(),
        holder.try_recv::<T>().unwrap_err(),
        holder.recv_timeout::<T>(AGES).unwrap_err(),
        holder.recv_deadline::<T>(deadline).unwrap_err(),
        holder.recv_many(&mut values, 1).unwrap_err(),
        holder.recv_many(&mut values, 0).unwrap_err(),
        block_on(holder.recv_async::<T>()).unwrap_err(),
        block_on(holder.recv_many_async(&mut values, 1)).unwrap_err(),
        holder.sender::<T>().unwrap_err(),
        holder.receiver::<T>().unwrap_err(),
        Select::<T>::new().recv(holder).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [kind; 16]);
    assert_eq!(
        (values, erased.len(), slot.is_some()),
        (vec![value], 1, true)
    );
    assert_eq!(
        (
            holder.stats().sent,
            holder.stats().received,
            holder.len(),
            holder.is_closed()
        ),
        before
    );
}

#[test]
fn a_new_holder_refuses_everything() {
    for holder in [ChannelHolder::new(), ChannelHolder::default()] {
        assert_all_refuse(&holder, 1_i32, Uninitialized);
        let errors = [
            holder.recv_any().unwrap_err(),
            holder.try_recv_any().unwrap_err(),
            holder.recv_any_timeout(AGES).unwrap_err(),
            holder.recv_any_many(&mut Vec::new(), 1).unwrap_err(),
            block_on(holder.recv_any_async()).unwrap_err(),
            select! { recv(holder) -> got => got.unwrap_err() },
            Select::new().recv_any(&holder).unwrap_err(),
            holder.set_capacity(1).unwrap_err(),
            holder.split().unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.kind()), [Uninitialized; 9]);
    }
}

#[test]
fn a_new_holder_reads_as_empty_open_and_of_capacity_zero() {
    let holder = ChannelHolder::new();
    assert!(!holder.close() && !holder.close_with("why") && !holder.abort("why"));
    assert!(!holder.is_initialized() && !holder.is::<i32>() && holder.element_type().is_none());
    assert_eq!(
        (holder.len(), holder.is_empty(), holder.capacity()),
        (0, true, Some(0))
    );
    assert!(!holder.is_closed() && holder.cause().is_none());
    assert!(!holder.can_send() && !holder.can_recv());
    assert_eq!(
        (holder.stats().sent, holder.downgrade().is_closed()),
        (0, false)
    );
}

#[test]
fn reset_initialises_a_holder_for_good() {
    let mut holder = ChannelHolder::new();
    holder.reset::<i32>(10);
    assert_eq!(
        (holder.is_initialized(), holder.capacity()),
        (true, Some(10))
    );
    assert!(holder.is::<i32>() && !holder.is::<u32>());
    assert!(holder.close());
    assert!(holder.is_initialized());
    assert_eq!(holder.element_type(), Some(ElementType::of::<i32>()));

    holder.reset_unbounded::<String>();
    assert_eq!(
        (holder.is::<String>(), holder.capacity(), holder.is_closed()),
        (true, None, false)
    );
}

#[test]
fn a_wrong_type_is_refused_at_once_in_every_state() {
    assert_all_refuse(&ChannelHolder::bounded::<i32>(0), true, TypeMismatch);
    let holder = ChannelHolder::bounded::<f32>(10);
    assert_all_refuse(&holder, 1_i32, TypeMismatch);
    holder.send_many(&mut vec![0.5_f32; 10]).unwrap();
    assert_all_refuse(&holder, 1_i32, TypeMismatch);
    // The type is checked before the close.
    holder.close();
    assert_all_refuse(&holder, 1_i32, TypeMismatch);
    assert_eq!(holder.recv::<f32>().unwrap(), 0.5);
}

#[test]
fn the_type_must_be_exact() {
    let holder = ChannelHolder::bounded::<String>(1);
    assert_eq!(holder.send("text").unwrap_err().kind(), TypeMismatch);
    assert_eq!(
        holder.send(Box::new(String::new())).unwrap_err().kind(),
        TypeMismatch
    );
    assert_eq!(
        holder
            .send(AnyValue::new(String::new()))
            .unwrap_err()
            .kind(),
        TypeMismatch
    );
}

#[test]
fn one_stray_value_refuses_a_whole_erased_batch() {
    let holder = ChannelHolder::bounded::<i32>(8);
    let mut values = vec![
        AnyValue::new(1_i32),
        AnyValue::new(true),
        AnyValue::new(3_i32),
    ];
    assert_eq!(
        holder.send_any_many(&mut values).unwrap_err().kind(),
        TypeMismatch
    );
    assert_eq!(
        block_on(holder.send_any_many_async(&mut values))
            .unwrap_err()
            .kind(),
        TypeMismatch
    );
    assert_eq!(
        Vec::from_iter(values.iter().map(AnyValue::is::<i32>)),
        [true, false, true]
    );
    assert!(holder.is_empty());
}

#[test]
fn a_mismatch_names_both_types() {
    let holder = ChannelHolder::bounded::<i32>(1);
    let messages = [
        holder.send(true).unwrap_err().to_string(),
        holder
            .send_any(AnyValue::new(true))
            .unwrap_err()
            .to_string(),
        holder.recv::<bool>().unwrap_err().to_string(),
        holder.sender::<bool>().unwrap_err().to_string(),
        ChannelError::from(holder.try_send(true).unwrap_err()).to_string(),
    ];
    for message in messages {
        assert!(
            message.contains("i32") && message.contains("bool"),
            "{message}"
        );
    }
}

#[test]
fn a_closed_error_has_the_cause_as_its_source() {
    let holder = ChannelHolder::bounded::<i32>(1);
    holder.close();
    assert!(holder.recv::<i32>().unwrap_err().source().is_none());

    holder.abort(Failure(7));
    let (tx, rx) = holder.clone().split().unwrap();
    let errors: [Box<dyn Error>; 9] = [
        holder.send(1_i32).unwrap_err().into(),
        holder
            .try_send_any(AnyValue::new(1_i32))
            .unwrap_err()
            .into(),
        holder.send_many(&mut vec![1_i32]).unwrap_err().into(),
        holder.recv::<i32>().unwrap_err().into(),
        block_on(holder.recv_any_async()).unwrap_err().into(),
        block_on(tx.send_async(1_i32)).unwrap_err().into(),
        rx.recv_any_timeout(AGES).unwrap_err().into(),
        select! { recv(rx) -> got => got.unwrap_err().into() },
        select! { send(tx, &mut Some(AnyValue::new(1_i32))) -> sent => sent.unwrap_err().into() },
    ];
    for error in errors {
        assert_eq!(
            error.source().and_then(|source| source.downcast_ref()),
            Some(&Failure(7))
        );
    }
}

#[test]
fn errors_go_into_anyhow_even_when_the_value_is_not_sync() {
    fn send(holder: &ChannelHolder) -> anyhow::Result<()> {
        Ok(holder.send(Cell::new(1_u8))?)
    }
    let holder = ChannelHolder::bounded::<Cell<u8>>(1);
    send(&holder).unwrap();
    holder.close_with(Failure(2));
    assert_eq!(
        send(&holder).unwrap_err().root_cause().downcast_ref(),
        Some(&Failure(2))
    );
}

#[test]
fn handles_can_be_made_from_a_closed_channel() {
    let holder = ChannelHolder::bounded::<i32>(2);
    holder.send(1_i32).unwrap();
    holder.close();
    assert_eq!(
        holder.sender::<i32>().unwrap().send(2),
        Err(anychan::SendError(2))
    );
    assert_eq!(Vec::from_iter(holder.receiver::<i32>().unwrap()), [1]);
    assert!(holder.split().unwrap().1.is_closed());
}

#[test]
fn a_live_holder_keeps_the_channel_open() {
    let holder = ChannelHolder::bounded::<i32>(2);
    holder.sender::<i32>().unwrap().send(1).unwrap();
    drop((
        holder.receiver::<i32>(),
        holder.clone(),
        holder.clone().split(),
    ));
    assert_eq!(
        (holder.is_closed(), holder.recv::<i32>().unwrap()),
        (false, 1)
    );
    assert_eq!(holder.try_recv::<i32>().unwrap_err().kind(), Empty);
}

#[test]
fn a_holder_made_from_a_receiver_does_not_reopen_its_channel() {
    let (tx, rx) = anychan::bounded(2);
    tx.send(1_i32).unwrap();
    drop(tx);
    let holder = ChannelHolder::from(rx);
    assert!(holder.is_closed());
    assert_eq!(holder.send(2_i32).unwrap_err().kind(), Closed);
    assert!(holder.sender::<i32>().unwrap().send(2).is_err());
    assert_eq!(holder.recv::<i32>().unwrap(), 1);
    assert_eq!(holder.recv::<i32>().unwrap_err().kind(), Closed);
}

#[test]
fn reset_closes_the_old_channel_and_clones_do_not_follow() {
    for (interface, capacity) in interfaces().with([0, 2]) {
        let mut holder = ChannelHolder::bounded::<u32>(capacity);
        let (tx, rx) = interface.ends_of::<u32>(&holder);
        tx.send_all(0..capacity as u32);
        let sender = tx.spawn_send(9);
        tx.await_senders(1);

        holder.reset::<u32>(1);
        holder.send(5_u32).unwrap();
        assert_eq!(sender.join(), Err((Closed, 9)));
        assert_eq!(rx.drain(), Vec::from_iter(0..capacity as u32));
        assert_eq!(holder.recv::<u32>().unwrap(), 5);
    }
}

#[test]
fn a_holder_travels_through_a_holder() {
    let requests = ChannelHolder::bounded::<ChannelHolder>(0);
    let inbox = requests.clone();
    let server = spawn(move || inbox.recv::<ChannelHolder>().unwrap().send("pong").unwrap());
    let reply = ChannelHolder::bounded::<&str>(0);
    requests.send(reply.clone()).unwrap();
    assert_eq!(reply.recv::<&str>().unwrap(), "pong");
    server.join();
}

#[test]
fn abort_frees_a_holder_that_was_sent_through_itself() {
    let holder = ChannelHolder::unbounded::<ChannelHolder>();
    holder.send(holder.clone()).unwrap();
    let weak = holder.downgrade();
    drop(holder);
    assert!(weak.abort("a cycle"));
    assert!(weak.upgrade().is_none());
}

/// `can_send` and `can_recv`, on which the holder and its halves must agree.
fn abilities(holder: &ChannelHolder) -> (bool, bool) {
    let (tx, rx) = holder.clone().split().unwrap();
    assert_eq!(
        (tx.can_send(), rx.can_recv()),
        (holder.can_send(), holder.can_recv())
    );
    (holder.can_send(), holder.can_recv())
}

#[test]
fn can_send_and_can_recv_follow_a_buffer() {
    for capacity in cases([Some(2), None]) {
        let holder = holder_of::<u32>(capacity);
        assert_eq!(abilities(&holder), (true, false));
        holder.send(1_u32).unwrap();
        assert_eq!(abilities(&holder), (true, true));
        holder.send(2_u32).unwrap();
        assert_eq!(abilities(&holder), (capacity.is_none(), true));
        holder.recv_any().unwrap();
        holder.close();
        assert_eq!(abilities(&holder), (false, true));
        holder.recv_any().unwrap();
        assert_eq!(abilities(&holder), (false, false));
    }
}

#[test]
fn can_send_and_can_recv_follow_the_waiters_of_an_unbuffered_channel() {
    for interface in interfaces() {
        let holder = ChannelHolder::bounded::<u32>(0);
        let (tx, rx) = interface.ends_of::<u32>(&holder);
        assert_eq!(abilities(&holder), (false, false));

        let receiver = rx.spawn_recv();
        tx.await_receivers(1);
        // Only a thread is certain to return a value handed to it.
        assert_eq!(abilities(&holder), (!interface.is_async, false));
        tx.send_all([1]);
        assert_eq!(receiver.join(), Ok(1));

        let sender = tx.spawn_send(2);
        tx.await_senders(1);
        assert_eq!(abilities(&holder), (false, true));
        holder.close();
        assert_eq!(
            (abilities(&holder), sender.join()),
            ((false, false), Err((Closed, 2)))
        );
    }
}
