//! The receives of holders and erased receivers, which check the type of each call.

use std::time::{Duration, Instant};

use super::{AnyChannel, AnyReceiver, AnyValue, ChannelHolder, Checked, future};
use crate::channel::{self, Channel, Endpoint};
use crate::error::ChannelError;
use crate::wait::{Direction, Wait};

#[cfg_attr(not(debug_assertions), inline(always))]
fn recv<T>(channel: Checked<'_, Channel<T>>, wait: &Wait) -> Result<T, ChannelError> {
    let channel = channel?;
    (channel.recv(wait)).map_err(|error| channel.explain(error, Direction::Recv, wait))
}

fn recv_many<E: Endpoint + ?Sized>(
    channel: Checked<'_, E>,
    values: &mut Vec<E::Value>,
    limit: usize,
) -> Result<usize, ChannelError> {
    let channel = channel?;
    channel::recv_many(channel, values, limit).map_err(|_| channel.closed_error())
}

fn recv_many_async<E: Endpoint + ?Sized>(
    channel: Checked<'_, E>,
    values: &mut Vec<E::Value>,
    limit: usize,
) -> impl Future<Output = Result<usize, ChannelError>> + Unpin {
    future::checked(channel.map(|channel| {
        channel::recv_many_async(channel, values, limit, |count| {
            count.map_err(|_| channel.closed_error())
        })
    }))
}

/// Needs `self.receiving() -> Result<&Erased<false>, ChannelError>`.
macro_rules! receiving_methods {
    ($handle:ty) => {
        /// Receiving. Each call checks, before it waits, that there is a channel and that the type
        /// is exactly its element type. `Closed` is reported only once the channel is drained.
        impl $handle {
            /// Like [`Receiver::recv`](crate::Receiver::recv), after checking the type.
            ///
            /// ```
            /// use anychan::{ChannelHolder, ErrorKind};
            ///
            /// let holder = ChannelHolder::bounded::<i32>(1);
            /// holder.send(7_i32).unwrap();
            /// assert_eq!(holder.recv::<f32>().unwrap_err().kind(), ErrorKind::TypeMismatch);
            /// assert_eq!(holder.recv::<i32>().unwrap(), 7);
            /// ```
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn recv<T: Send + 'static>(&self) -> Result<T, ChannelError> {
                recv(self.receiving_as(), &Wait::Forever)
            }

            /// Like [`Receiver::try_recv`](crate::Receiver::try_recv), after checking the type.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn try_recv<T: Send + 'static>(&self) -> Result<T, ChannelError> {
                recv(self.receiving_as(), &Wait::No)
            }

            /// Like [`recv`](Self::recv), but gives up after `timeout`.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn recv_timeout<T: Send + 'static>(
                &self,
                timeout: Duration,
            ) -> Result<T, ChannelError> {
                recv(self.receiving_as(), &Wait::For(timeout))
            }

            /// Like [`recv`](Self::recv), but gives up at `deadline`.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn recv_deadline<T: Send + 'static>(
                &self,
                deadline: Instant,
            ) -> Result<T, ChannelError> {
                recv(self.receiving_as(), &Wait::Until(deadline))
            }

            /// Like [`Receiver::recv_many`](crate::Receiver::recv_many), after checking the type.
            pub fn recv_many<T: Send + 'static>(
                &self,
                values: &mut Vec<T>,
                limit: usize,
            ) -> Result<usize, ChannelError> {
                recv_many(self.receiving_as(), values, limit)
            }

            /// The async version of [`recv`](Self::recv).
            ///
            /// # Cancel safety
            /// A dropped future has taken nothing, at any capacity.
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn recv_async<T: Send + 'static>(
                &self,
            ) -> impl Future<Output = Result<T, ChannelError>> + Unpin {
                future::recv(self.receiving_as())
            }

            /// The async version of [`recv_many`](Self::recv_many).
            ///
            /// # Cancel safety
            /// A dropped future has taken nothing.
            pub fn recv_many_async<T: Send + 'static>(
                &self,
                values: &mut Vec<T>,
                limit: usize,
            ) -> impl Future<Output = Result<usize, ChannelError>> + Unpin {
                recv_many_async(self.receiving_as(), values, limit)
            }

            /// Like [`recv`](Self::recv), for code that does not know the type.
            #[inline]
            pub fn recv_any(&self) -> Result<AnyValue, ChannelError> {
                self.source()?.recv_any(&Wait::Forever)
            }

            /// Like [`try_recv`](Self::try_recv), for code that does not know the type.
            #[inline]
            pub fn try_recv_any(&self) -> Result<AnyValue, ChannelError> {
                self.source()?.recv_any(&Wait::No)
            }

            /// Like [`recv_any`](Self::recv_any), but gives up after `timeout`.
            pub fn recv_any_timeout(&self, timeout: Duration) -> Result<AnyValue, ChannelError> {
                self.source()?.recv_any(&Wait::For(timeout))
            }

            /// Like [`recv_any`](Self::recv_any), but gives up at `deadline`.
            pub fn recv_any_deadline(&self, deadline: Instant) -> Result<AnyValue, ChannelError> {
                self.source()?.recv_any(&Wait::Until(deadline))
            }

            /// Like [`recv_many`](Self::recv_many), for code that does not know the type.
            pub fn recv_any_many(
                &self,
                values: &mut Vec<AnyValue>,
                limit: usize,
            ) -> Result<usize, ChannelError> {
                recv_many(self.source(), values, limit)
            }

            /// The async version of [`recv_any`](Self::recv_any).
            ///
            /// # Cancel safety
            /// A dropped future has taken nothing, at any capacity.
            pub fn recv_any_async(
                &self,
            ) -> impl Future<Output = Result<AnyValue, ChannelError>> + Unpin {
                future::recv(self.source())
            }

            /// The async version of [`recv_any_many`](Self::recv_any_many).
            ///
            /// # Cancel safety
            /// A dropped future has taken nothing.
            pub fn recv_any_many_async(
                &self,
                values: &mut Vec<AnyValue>,
                limit: usize,
            ) -> impl Future<Output = Result<usize, ChannelError>> + Unpin {
                recv_many_async(self.source(), values, limit)
            }

            /// Whether a `try_recv` of the right type would succeed now.
            pub fn can_recv(&self) -> bool {
                self.source()
                    .is_ok_and(|channel| match channel.status().is_rendezvous() {
                        true => channel.is_ready_and_open(Direction::Recv),
                        false => channel.snapshot().len() > 0,
                    })
            }

            #[inline(always)]
            fn receiving_as<T: 'static>(&self) -> Checked<'_, Channel<T>> {
                self.receiving()?.typed()
            }

            #[inline(always)]
            pub(crate) fn source(&self) -> Result<&(dyn AnyChannel + 'static), ChannelError> {
                Ok(&***self.receiving()?)
            }
        }
    };
}

receiving_methods!(ChannelHolder);
receiving_methods!(AnyReceiver);
