//! The sends of holders and erased senders, which check the type of each call.

use std::time::{Duration, Instant};

use super::{
    AnyChannel, AnySendFuture, AnySender, AnyValue, ChannelHolder, Checked, CheckedSendFuture,
    future,
};
use crate::channel::{self, Channel, Endpoint};
use crate::error::{ChannelError, Refused};
use crate::wait::{Direction, Wait};

#[cfg_attr(not(debug_assertions), inline(always))]
fn send<T>(channel: Checked<'_, Channel<T>>, value: T, wait: &Wait) -> Result<(), Refused<T>> {
    match channel {
        Ok(channel) => channel.send(value, wait, move |error, value| {
            Refused::new(channel.explain(error, Direction::Send, wait), value)
        }),
        Err(error) => Err(Refused::new(error, value)),
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn send_any(
    channel: Checked<'_, dyn AnyChannel>,
    value: AnyValue,
    wait: &Wait,
) -> Result<(), Refused<AnyValue>> {
    match channel {
        Ok(channel) => channel.send_any(value, wait),
        Err(error) => Err(Refused::new(error, value)),
    }
}

fn force_send<E: Endpoint + ?Sized>(
    channel: Checked<'_, E>,
    value: E::Value,
) -> Result<Option<E::Value>, Refused<E::Value>> {
    match channel {
        Ok(channel) => channel::force_send(channel, value)
            .map_err(|value| Refused::new(channel.closed_error(), value)),
        Err(error) => Err(Refused::new(error, value)),
    }
}

fn send_many<E: Endpoint + ?Sized>(
    channel: Checked<'_, E>,
    values: &mut Vec<E::Value>,
) -> Result<(), ChannelError> {
    let channel = channel?;
    channel::send_many(channel, values).map_err(|_| channel.closed_error())
}

fn send_many_async<E: Endpoint + ?Sized>(
    channel: Checked<'_, E>,
    values: &mut Vec<E::Value>,
) -> impl Future<Output = Result<(), ChannelError>> + Unpin {
    future::checked(channel.map(|channel| {
        channel::send_many_async(channel, values, |sent| {
            sent.map_err(|_| channel.closed_error())
        })
    }))
}

/// Needs `self.sending() -> Result<&Erased<true>, ChannelError>`.
macro_rules! sending_methods {
    ($handle:ty) => {
        /// Sending. Each call checks, before it waits, that there is a channel, that the type is
        /// exactly its element type, and that it is open. A refused call changes nothing.
        impl $handle {
            /// Like [`Sender::send`](crate::Sender::send), after checking the type.
            ///
            /// ```
            /// use anychan::{ChannelHolder, ErrorKind};
            ///
            /// let holder = ChannelHolder::bounded::<i32>(1);
            /// holder.send(7_i32).unwrap();
            ///
            /// let refused = holder.send(true).unwrap_err();
            /// assert_eq!(refused.kind(), ErrorKind::TypeMismatch);
            /// assert_eq!(refused.to_string(), "type mismatch: the channel carries `i32`, not `bool`");
            /// assert!(refused.into_inner());
            /// ```
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn send<T: Send + 'static>(&self, value: T) -> Result<(), Refused<T>> {
                send(self.sending_as(), value, &Wait::Forever)
            }

            /// Like [`Sender::try_send`](crate::Sender::try_send), after checking the type.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn try_send<T: Send + 'static>(&self, value: T) -> Result<(), Refused<T>> {
                send(self.sending_as(), value, &Wait::No)
            }

            /// Like [`send`](Self::send), but gives up after `timeout`.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn send_timeout<T: Send + 'static>(
                &self,
                value: T,
                timeout: Duration,
            ) -> Result<(), Refused<T>> {
                send(self.sending_as(), value, &Wait::For(timeout))
            }

            /// Like [`send`](Self::send), but gives up at `deadline`.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn send_deadline<T: Send + 'static>(
                &self,
                value: T,
                deadline: Instant,
            ) -> Result<(), Refused<T>> {
                send(self.sending_as(), value, &Wait::Until(deadline))
            }

            /// Like [`Sender::force_send`](crate::Sender::force_send), after checking the type.
            pub fn force_send<T: Send + 'static>(&self, value: T) -> Result<Option<T>, Refused<T>> {
                force_send(self.sending_as(), value)
            }

            /// Like [`Sender::send_many`](crate::Sender::send_many), after checking the type.
            pub fn send_many<T: Send + 'static>(
                &self,
                values: &mut Vec<T>,
            ) -> Result<(), ChannelError> {
                send_many(self.sending_as(), values)
            }

            /// The async version of [`send`](Self::send).
            ///
            /// # Cancel safety
            /// If the future is dropped before its value is delivered, the value is dropped too.
            /// Call the future's `cancel` to get it back instead. On an unbuffered channel, a
            /// receiver may have taken the value since the last poll.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn send_async<T: Send + 'static>(&self, value: T) -> CheckedSendFuture<'_, T> {
                CheckedSendFuture::new(self.sending_as(), value)
            }

            /// The async version of [`send_many`](Self::send_many).
            ///
            /// # Cancel safety
            /// Dropping the future leaves exactly the undelivered values in the vector.
            pub fn send_many_async<T: Send + 'static>(
                &self,
                values: &mut Vec<T>,
            ) -> impl Future<Output = Result<(), ChannelError>> + Unpin {
                send_many_async(self.sending_as(), values)
            }

            /// Like [`send`](Self::send), for code that does not know the type.
            ///
            /// ```
            /// use anychan::{AnyValue, ChannelHolder};
            ///
            /// let holder = ChannelHolder::unbounded::<i32>();
            /// holder.send_any(AnyValue::new(7_i32)).unwrap();
            /// assert_eq!(holder.recv::<i32>().unwrap(), 7);
            /// ```
            #[inline]
            pub fn send_any(&self, value: AnyValue) -> Result<(), Refused<AnyValue>> {
                send_any(self.destination(), value, &Wait::Forever)
            }

            /// Like [`try_send`](Self::try_send), for code that does not know the type.
            #[inline]
            pub fn try_send_any(&self, value: AnyValue) -> Result<(), Refused<AnyValue>> {
                send_any(self.destination(), value, &Wait::No)
            }

            /// Like [`send_any`](Self::send_any), but gives up after `timeout`.
            pub fn send_any_timeout(
                &self,
                value: AnyValue,
                timeout: Duration,
            ) -> Result<(), Refused<AnyValue>> {
                send_any(self.destination(), value, &Wait::For(timeout))
            }

            /// Like [`send_any`](Self::send_any), but gives up at `deadline`.
            pub fn send_any_deadline(
                &self,
                value: AnyValue,
                deadline: Instant,
            ) -> Result<(), Refused<AnyValue>> {
                send_any(self.destination(), value, &Wait::Until(deadline))
            }

            /// Like [`force_send`](Self::force_send), for code that does not know the type.
            pub fn force_send_any(
                &self,
                value: AnyValue,
            ) -> Result<Option<AnyValue>, Refused<AnyValue>> {
                force_send(self.admitting(std::slice::from_ref(&value)), value)
            }

            /// Like [`send_many`](Self::send_many). If any value is of the wrong type, none is sent.
            pub fn send_any_many(&self, values: &mut Vec<AnyValue>) -> Result<(), ChannelError> {
                send_many(self.admitting(values), values)
            }

            /// The async version of [`send_any`](Self::send_any).
            ///
            /// # Cancel safety
            /// As for [`send_async`](Self::send_async).
            pub fn send_any_async(&self, value: AnyValue) -> AnySendFuture<'_> {
                AnySendFuture::new(self.admitting(std::slice::from_ref(&value)), value)
            }

            /// The async version of [`send_any_many`](Self::send_any_many).
            ///
            /// # Cancel safety
            /// Dropping the future leaves exactly the undelivered values in the vector.
            pub fn send_any_many_async(
                &self,
                values: &mut Vec<AnyValue>,
            ) -> impl Future<Output = Result<(), ChannelError>> + Unpin {
                send_many_async(self.admitting(values), values)
            }

            /// Whether a `try_send` of the right type would succeed now.
            pub fn can_send(&self) -> bool {
                self.destination().is_ok_and(|channel| {
                    !channel.status().is_timer() && channel.is_ready_and_open(Direction::Send)
                })
            }

            #[inline(always)]
            fn sending_as<T: 'static>(&self) -> Checked<'_, Channel<T>> {
                self.sending()?.typed()
            }

            #[inline(always)]
            fn destination(&self) -> Checked<'_, dyn AnyChannel> {
                Ok(&***self.sending()?)
            }

            /// The channel, if all of `values` are of its element type.
            #[inline(always)]
            pub(crate) fn admitting(
                &self,
                values: &[AnyValue],
            ) -> Result<&(dyn AnyChannel + 'static), ChannelError> {
                let channel = self.destination()?;
                values.iter().try_for_each(|value| channel.admit(value))?;
                Ok(channel)
            }
        }
    };
}

sending_methods!(ChannelHolder);
sending_methods!(AnySender);
