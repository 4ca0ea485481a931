//! Channels whose handles do not name the element type.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use anychan::{AnyValue, ChannelHolder, ElementType};

use super::{Capacity, Channel, Shape};
use crate::harness::Role;

pub type AnyBox = Box<dyn Any + Send>;

/// A holder of `T`, used through `send` and `recv`, or with `ANY` through their `AnyValue` twins.
pub struct Holder<T, const ANY: bool>(PhantomData<T>);

/// A holder is a sender and a receiver, so dropping the sending ones would not end the stream.
#[derive(Clone)]
pub struct SendingHolder {
    holder: ChannelHolder,
    _last_one_closes: Arc<CloseOnDrop>,
}

struct CloseOnDrop(ChannelHolder);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<T: Send + 'static, const ANY: bool> Channel for Holder<T, ANY> {
    const NAME: &str = "holder";
    const ROLE: Role = Role::Ours;
    type Item = T;
    type Tx = SendingHolder;
    type Rx = ChannelHolder;

    fn supports(_: Shape) -> bool {
        true
    }

    fn open(capacity: Capacity) -> (SendingHolder, ChannelHolder) {
        let element = ElementType::of::<T>();
        let holder = capacity.map_or_else(|| element.unbounded(), |n| element.bounded(n));
        let tx = SendingHolder {
            holder: holder.clone(),
            _last_one_closes: Arc::new(CloseOnDrop(holder.clone())),
        };
        (tx, holder)
    }

    fn clone_receiver(rx: &ChannelHolder) -> Option<ChannelHolder> {
        Some(rx.clone())
    }

    #[inline(always)]
    fn send(tx: &SendingHolder, value: T) {
        let sent = if ANY {
            tx.holder.send_any(AnyValue::new(value)).is_ok()
        } else {
            tx.holder.send(value).is_ok()
        };
        assert!(sent, "refused a message");
    }

    #[inline(always)]
    fn recv(rx: &mut ChannelHolder) -> Option<T> {
        if ANY {
            rx.recv_any().ok()?.downcast().ok()
        } else {
            rx.recv().ok()
        }
    }

    #[inline(always)]
    fn try_recv(rx: &mut ChannelHolder) -> Option<T> {
        if ANY {
            rx.try_recv_any().ok()?.downcast().ok()
        } else {
            rx.try_recv().ok()
        }
    }
}

/// What a peer's user does instead: sends each `T` through the channel `C` as a `Box<dyn Any>`.
pub struct Boxed<C, T>(PhantomData<(C, T)>);

impl<C: Channel<Item = AnyBox>, T: Send + 'static> Channel for Boxed<C, T> {
    const NAME: &str = C::NAME;
    const ROLE: Role = C::ROLE;
    type Item = T;
    type Tx = C::Tx;
    type Rx = C::Rx;

    fn supports(shape: Shape) -> bool {
        C::supports(shape)
    }

    fn open(capacity: Capacity) -> (C::Tx, C::Rx) {
        C::open(capacity)
    }

    fn clone_receiver(rx: &C::Rx) -> Option<C::Rx> {
        C::clone_receiver(rx)
    }

    #[inline(always)]
    fn send(tx: &C::Tx, value: T) {
        C::send(tx, Box::new(value));
    }

    #[inline(always)]
    fn recv(rx: &mut C::Rx) -> Option<T> {
        Some(*C::recv(rx)?.downcast().ok()?)
    }

    #[inline(always)]
    fn try_recv(rx: &mut C::Rx) -> Option<T> {
        Some(*C::try_recv(rx)?.downcast().ok()?)
    }
}
