//! `Stream` and `Sink` adapters.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::{FusedStream, Stream};
use futures_sink::Sink;

use crate::channel::{Receiving, Sending, Shared};
use crate::handle::Handle;
use crate::wait::{Kind, LoopEnd};
use crate::{AnyReceiver, AnySender, AnyValue, Cause, Receiver, Refused, SendError, Sender};

/// A receiver of type `R` as a [`Stream`], which ends when the channel is closed and drained.
///
/// # Cancel safety
/// Dropping a `next()` future loses no value, and a stream that is no longer polled holds up no
/// other receiver.
///
/// To make that possible, no value is ever set aside for a stream. Every pending stream of a
/// channel is woken for each value, and a stream gets the value ahead of later waiters only if it
/// is polled before they run.
#[must_use = "streams do nothing unless polled"]
pub struct RecvStream<R: Handle> {
    receiving: Receiving<Shared<R::Channel>>,
    has_ended: bool,
    receiver: R,
}

/// A [`RecvStream`] of results: the values, and then one error if the channel has a cause.
#[must_use = "streams do nothing unless polled"]
pub struct ResultStream<R: Handle>(RecvStream<R>);

/// A sender of type `S` as a [`Sink`]. It holds at most one value until flushed, and closing it
/// drops that sender only.
///
/// # Cancel safety
/// If a flush is dropped, its value goes on waiting. It is delivered when its turn comes, whether
/// or not the sink is polled again, so an abandoned sink holds nobody up. Dropping the sink before
/// then drops the value.
#[must_use = "sinks do nothing unless polled"]
pub struct SendSink<S: Handle> {
    sending: Option<Sending<Shared<S::Channel>>>,
    channel: Shared<S::Channel>,
    /// `None` once closed.
    sender: Option<S>,
}

macro_rules! stream {
    ($receiver:ident $(<$param:ident>)? yields $item:ty, keeps $kept:expr) => {
        impl$(<$param>)? $receiver$(<$param>)? {
            /// Converts this receiver into a [`Stream`].
            pub fn into_stream(self) -> RecvStream<Self> {
                RecvStream {
                    receiving: Receiving::new(self.0.share(), Kind::Observer),
                    has_ended: false,
                    receiver: $kept(self.0),
                }
            }
        }

        impl$(<$param>)? Stream for RecvStream<$receiver$(<$param>)?> {
            type Item = $item;

            fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<$item>> {
                let item = ready!(self.receiving.poll(cx)).ok();
                if item.is_none() && self.receiving.channel().end_loop(true) == LoopEnd::Cancel {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                self.has_ended = item.is_none();
                Poll::Ready(item)
            }
        }

        impl$(<$param>)? FusedStream for RecvStream<$receiver$(<$param>)?> {
            fn is_terminated(&self) -> bool {
                self.has_ended
            }
        }

        impl$(<$param>)? RecvStream<$receiver$(<$param>)?> {
            /// Why the channel was closed, as [`Receiver::cause`] tells.
            pub fn cause(&self) -> Option<Cause> {
                self.receiver.cause()
            }

            /// Ends with the channel's cause as an error, as [`Receiver::results`] does.
            pub fn results(self) -> ResultStream<$receiver$(<$param>)?> {
                ResultStream(self)
            }
        }

        impl$(<$param>)? Stream for ResultStream<$receiver$(<$param>)?> {
            type Item = Result<$item, Cause>;

            fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
                let stream = &mut self.0;
                if stream.has_ended {
                    return Poll::Ready(None);
                }
                let item = ready!(stream.receiving.poll(cx)).ok();
                stream.has_ended = item.is_none();
                Poll::Ready(item.map(Ok).or_else(|| stream.cause().map(Err)))
            }
        }

        impl$(<$param>)? FusedStream for ResultStream<$receiver$(<$param>)?> {
            fn is_terminated(&self) -> bool {
                self.0.has_ended
            }
        }
    };
}

// A new handle, because the old one may have a registration from `poll_recv`.
stream!(Receiver<T> yields T, keeps Receiver::new);
stream!(AnyReceiver yields AnyValue, keeps AnyReceiver);

macro_rules! sink {
    ($sender:ident $(<$param:ident>)? takes $item:ty, fails with $error:ty, keeps $kept:expr) => {
        impl$(<$param>)? $sender$(<$param>)? {
            /// Converts this sender into a [`Sink`].
            pub fn into_sink(self) -> SendSink<Self> {
                SendSink {
                    sending: None,
                    channel: self.0.share(),
                    sender: Some($kept(self.0)),
                }
            }
        }

        impl$(<$param>)? Sink<$item> for SendSink<$sender$(<$param>)?> {
            type Error = $error;

            fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), $error>> {
                self.poll_flush(cx)
            }

            fn start_send(mut self: Pin<&mut Self>, item: $item) -> Result<(), $error> {
                assert!(self.sending.is_none(), "`start_send` needs a `poll_ready` first");
                let item = self.admit(item)?;
                self.sending = Some(Sending::new(self.channel.clone(), item, Kind::HandOff));
                Ok(())
            }

            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), $error>> {
                let sent = ready!(self.sending.as_mut().map_or(Poll::Ready(Ok(())), |sending| sending.poll(cx)));
                self.sending = None;
                Poll::Ready(sent.map_err(|item| self.closed(item)))
            }

            fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), $error>> {
                let flushed = ready!(self.as_mut().poll_flush(cx));
                self.sender = None;
                Poll::Ready(flushed)
            }
        }
    };
}

// A new handle, because the old one may have a place in line from `poll_reserve`.
sink!(Sender<T> takes T, fails with SendError<T>, keeps Sender::new);
sink!(AnySender takes AnyValue, fails with Refused<AnyValue>, keeps AnySender);

impl<T> SendSink<Sender<T>> {
    fn admit(&self, item: T) -> Result<T, SendError<T>> {
        if self.sender.is_some() {
            Ok(item)
        } else {
            Err(self.closed(item))
        }
    }

    fn closed(&self, item: T) -> SendError<T> {
        SendError(item)
    }
}

impl SendSink<AnySender> {
    fn admit(&self, item: AnyValue) -> Result<AnyValue, Refused<AnyValue>> {
        match self.channel.admit(&item) {
            Err(error) => Err(Refused::new(error, item)),
            Ok(()) if self.sender.is_none() => Err(self.closed(item)),
            Ok(()) => Ok(item),
        }
    }

    fn closed(&self, item: AnyValue) -> Refused<AnyValue> {
        Refused::new(self.channel.closed_error(), item)
    }
}

impl<R: Handle> fmt::Debug for RecvStream<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("RecvStream { .. }")
    }
}

impl<R: Handle> fmt::Debug for ResultStream<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("ResultStream { .. }")
    }
}

impl<S: Handle> fmt::Debug for SendSink<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("SendSink { .. }")
    }
}
