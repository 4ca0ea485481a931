//! Async calls that are checked before they start.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::{AnyChannel, AnyValue};
use crate::channel::{Channel, Endpoint, Receiving, Sending};
use crate::error::{ChannelError, Refused};
use crate::wait::Kind;

/// The future that was `started`, or else the error that kept it from starting.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn checked<R>(
    mut started: Result<impl Future<Output = Result<R, ChannelError>> + Unpin, ChannelError>,
) -> impl Future<Output = Result<R, ChannelError>> + Unpin {
    poll_fn(move |cx| match &mut started {
        Ok(future) => Pin::new(future).poll(cx),
        Err(error) => Poll::Ready(Err(error.clone())),
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn recv<E: Endpoint + ?Sized>(
    channel: Result<&E, ChannelError>,
) -> impl Future<Output = Result<E::Value, ChannelError>> + Unpin {
    CheckedRecv(channel.map(|channel| Receiving::new(channel, Kind::Notify)))
}

/// Named, unlike the batch futures, so that its fast path is always inlined.
struct CheckedRecv<'a, E: Endpoint + ?Sized>(Result<Receiving<&'a E>, ChannelError>);

impl<E: Endpoint + ?Sized> Future for CheckedRecv<'_, E> {
    type Output = Result<E::Value, ChannelError>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let receiving = self.0.as_mut().map_err(|error| error.clone())?;
        receiving
            .poll(cx)
            .map_err(|()| receiving.channel().closed_error())
    }
}

type DynChannel = dyn AnyChannel;

enum CheckedSend<'a, E: Endpoint + ?Sized> {
    Started(Sending<&'a E>),
    /// `None` once reported.
    Refused(Option<Refused<E::Value>>),
}

/// The value is never pinned.
impl<E: Endpoint + ?Sized> Unpin for CheckedSend<'_, E> {}

macro_rules! send_future {
    ($(#[$doc:meta])* $future:ident<'a $(, $param:ident)?> sends $value:ty, on $channel:ty) => {
        $(#[$doc])*
        #[must_use = "futures do nothing unless polled"]
        pub struct $future<'a $(, $param)?>(CheckedSend<'a, $channel>);

        impl<'a $(, $param)?> $future<'a $(, $param)?> {
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub(super) fn new(channel: Result<&'a $channel, ChannelError>, value: $value) -> Self {
                Self(match channel {
                    Ok(channel) => CheckedSend::Started(Sending::new(channel, value, Kind::Notify)),
                    Err(error) => CheckedSend::Refused(Some(Refused::new(error, value))),
                })
            }

            /// Gives up, and returns the value unless it has been delivered.
            pub fn cancel(mut self) -> Option<$value> {
                match &mut self.0 {
                    CheckedSend::Started(sending) => sending.cancel(),
                    CheckedSend::Refused(refused) => refused.take().map(Refused::into_inner),
                }
            }
        }

        impl$(<$param>)? Future for $future<'_ $(, $param)?> {
            type Output = Result<(), Refused<$value>>;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
                match &mut self.0 {
                    CheckedSend::Started(sending) => sending
                        .poll(cx)
                        .map_err(|value| Refused::new(sending.channel().closed_error(), value)),
                    CheckedSend::Refused(refused) => {
                        Poll::Ready(Err(refused.take().expect("polled after it completed")))
                    }
                }
            }
        }

        #[cfg(feature = "futures")]
        impl$(<$param>)? futures_core::FusedFuture for $future<'_ $(, $param)?> {
            fn is_terminated(&self) -> bool {
                match &self.0 {
                    CheckedSend::Started(sending) => sending.has_finished(),
                    CheckedSend::Refused(refused) => refused.is_none(),
                }
            }
        }

        impl$(<$param>)? fmt::Debug for $future<'_ $(, $param)?> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(concat!(stringify!($future), " { .. }"))
            }
        }
    };
}

send_future! {
    /// The future of `send_async` on a holder or an erased sender.
    CheckedSendFuture<'a, T> sends T, on Channel<T>
}

send_future! {
    /// The future of `send_any_async`.
    AnySendFuture<'a> sends AnyValue, on DynChannel
}
