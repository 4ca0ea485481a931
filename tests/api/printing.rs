//! How handles and errors print. None needs `T: Debug`.

use std::fmt::Debug;

use anychan::{
    AnyValue, ChannelHolder, ElementType, Select, SendError, SendTimeoutError, ThreadProbe,
    TrySendError, bounded,
};

struct Opaque;

#[track_caller]
fn assert_debug(value: impl Debug, expected: &str) {
    assert_eq!(format!("{value:?}"), expected);
}

#[test]
fn typed_handles_and_their_futures() {
    let (tx, rx) = bounded(1);
    assert_debug(&tx, "Sender { .. }");
    assert_debug(tx.downgrade(), "WeakHandle { .. }");
    assert_debug(tx.send_async(Opaque), "SendFuture { .. }");
    assert_debug(rx.recv_async(), "RecvFuture { .. }");
    assert_debug(tx.clone().into_send_async(Opaque), "OwnedSendFuture { .. }");
    assert_debug(rx.clone().into_recv_async(), "OwnedRecvFuture { .. }");
    assert_debug(tx.reserve().unwrap(), "Permit { .. }");
    assert_debug(rx.results(), "Results { .. }");
    assert_debug(Select::<Opaque>::new(), "Select { arms: 0, .. }");
    assert_debug(ThreadProbe::current(), "ThreadProbe(None)");
}

#[test]
fn streams_and_sinks() {
    let (tx, rx) = bounded::<Opaque>(1);
    assert_debug(tx.into_sink(), "SendSink { .. }");
    assert_debug(rx.clone().into_stream(), "RecvStream { .. }");
    assert_debug(rx.into_stream().results(), "ResultStream { .. }");
}

#[test]
fn erased_handles_name_their_type() {
    let holder = ChannelHolder::bounded::<u8>(2);
    assert_debug(
        &holder,
        "ChannelHolder { element_type: u8, capacity: Some(2), closed: false }",
    );
    assert_debug(holder.split().unwrap(), "(AnySender(u8), AnyReceiver(u8))");
    assert_debug(ChannelHolder::new(), "ChannelHolder(uninitialised)");
    assert_debug(AnyValue::new(1_u8), "AnyValue(u8)");
    assert_debug(ElementType::of::<u8>(), "ElementType(u8)");
}

#[test]
fn errors() {
    assert_debug(SendError(Opaque), "SendError(..)");
    assert_debug(TrySendError::Full(Opaque), "Full(..)");
    assert_debug(TrySendError::Disconnected(Opaque), "Disconnected(..)");
    assert_debug(SendTimeoutError::Timeout(Opaque), "SendTimeoutError(..)");

    let holder = ChannelHolder::bounded::<u8>(0);
    assert_debug(holder.try_send(1_u8).unwrap_err(), "Refused(Full, ..)");
    assert_eq!(
        holder.send(true).unwrap_err().to_string(),
        "type mismatch: the channel carries `u8`, not `bool`"
    );
    holder.abort("why");
    assert_debug(holder.cause().unwrap(), "\"why\"");
}
