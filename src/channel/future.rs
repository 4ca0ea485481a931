//! What the futures of single sends and receives are made of.
//!
//! Their values are reached only through `&mut`, so they are `Sync` whenever they are `Send`.

use std::ops::Deref;
use std::task::{Context, Poll, ready};

use sync_wrapper::SyncWrapper;

use super::call::ValueOf;
use super::{Call, Endpoint, RecvCall, SendCall};
use crate::wait::{Kind, Polled};

/// The state of an async send.
pub(crate) struct Sending<H: Deref<Target: Endpoint>> {
    polled: SyncWrapper<Polled<SendCall<H, Option<ValueOf<H>>>>>,
    has_finished: bool,
}

/// The state of an async receive.
pub(crate) struct Receiving<H: Deref<Target: Endpoint>> {
    polled: SyncWrapper<Polled<RecvCall<H>>>,
    has_finished: bool,
}

impl<H: Deref<Target: Endpoint>> Sending<H> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(channel: H, value: ValueOf<H>, kind: Kind) -> Self {
        Self {
            polled: SyncWrapper::new(Polled::new(Call::new(channel, Some(value)), kind)),
            has_finished: false,
        }
    }

    #[inline]
    pub(crate) fn channel(&mut self) -> &H::Target {
        &self.polled.get_mut().operation.channel
    }

    #[cfg(feature = "futures")]
    pub(crate) fn has_finished(&self) -> bool {
        self.has_finished
    }

    /// Fails, with the value, if the channel is closed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), ValueOf<H>>> {
        let polled = self.polled.get_mut();
        if self.has_finished {
            assert!(polled.operation.outcome().is_ok(), "polled after it failed");
        } else {
            ready!(polled.poll(cx));
            self.has_finished = true;
        }
        Poll::Ready(polled.operation.slot.take().map_or(Ok(()), Err))
    }

    /// The value, unless it has been delivered.
    pub(crate) fn cancel(&mut self) -> Option<ValueOf<H>> {
        let polled = self.polled.get_mut();
        polled.cancel();
        polled.operation.slot.take()
    }
}

impl<H: Deref<Target: Endpoint>> Receiving<H> {
    #[inline(always)]
    pub(crate) fn new(channel: H, kind: Kind) -> Self {
        Self {
            polled: SyncWrapper::new(Polled::new(Call::new(channel, None), kind)),
            has_finished: false,
        }
    }

    #[inline]
    pub(crate) fn channel(&mut self) -> &H::Target {
        &self.polled.get_mut().operation.channel
    }

    #[cfg(feature = "futures")]
    pub(crate) fn has_finished(&self) -> bool {
        self.has_finished
    }

    /// Fails if the channel is closed and drained. May be polled again for the next value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<ValueOf<H>, ()>> {
        let polled = self.polled.get_mut();
        ready!(polled.poll(cx));
        self.has_finished = true;
        Poll::Ready(polled.operation.slot.take().ok_or(()))
    }
}
