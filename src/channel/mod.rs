//! A channel as its handles see it: a flavour, a lifecycle, and calls that may wait.

mod batch;
mod call;
mod control;
mod half;
mod single;
#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests;

use std::sync::Arc;

pub(crate) use self::batch::{recv_many, recv_many_async, send_many, send_many_async};
pub(crate) use self::call::{Arm, Call, Cargo, Endpoint, Incoming, Outgoing};
pub(crate) use self::control::{Closing, Control, Lifecycle, closed_async};
pub(crate) use self::half::{Half, RecvHalf, SendHalf};
pub(crate) use self::single::{Receiving, Sending, force_send};
use crate::flavour::{Buffered, Flavour, Gauge, Port, Timer, Unbuffered};
use crate::sync::{Ordering, fence};
use crate::wait::{Direction, Wakeups};

pub(crate) struct Channel<T> {
    kind: Kind<T>,
    lifecycle: Lifecycle,
}

enum Kind<T> {
    Buffered(Box<Buffered<T>>),
    Unbuffered(Box<Unbuffered<T>>),
    Timer(Box<Timer<T>>),
}

impl<T> Channel<T> {
    /// Both halves of a new channel. `None` for no limit.
    #[inline]
    pub(crate) fn open(capacity: Option<usize>) -> (SendHalf<Self>, RecvHalf<Self>) {
        let channel = Self::new(match capacity {
            Some(0) => Kind::Unbuffered(Box::new(Unbuffered::new())),
            _ => Kind::Buffered(Box::new(Buffered::new(capacity))),
        });
        (
            SendHalf::counted(channel.clone()),
            RecvHalf::counted(channel),
        )
    }

    /// The clock is the sender, and never leaves.
    pub(crate) fn timer(timer: Timer<T>) -> RecvHalf<Self> {
        RecvHalf::counted(Self::new(Kind::Timer(Box::new(timer))))
    }

    #[inline]
    fn new(kind: Kind<T>) -> Arc<Self> {
        let lifecycle = Lifecycle::new();
        Arc::new(Self { kind, lifecycle })
    }

    #[inline]
    fn flavour(&self) -> &dyn Flavour<Value = T> {
        match &self.kind {
            Kind::Buffered(flavour) => &**flavour,
            Kind::Unbuffered(flavour) => &**flavour,
            Kind::Timer(flavour) => &**flavour,
        }
    }
}

impl<T> Control for Channel<T> {
    #[inline]
    fn gauge(&self) -> &dyn Gauge {
        self.flavour()
    }

    #[inline]
    fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    #[inline]
    fn is_rendezvous(&self) -> bool {
        matches!(self.kind, Kind::Unbuffered(_))
    }

    fn is_timer(&self) -> bool {
        matches!(self.kind, Kind::Timer(_))
    }

    fn is_never(&self) -> bool {
        matches!(&self.kind, Kind::Timer(timer) if timer.is_never())
    }

    #[inline]
    fn looks_ready(&self, direction: Direction) -> bool {
        match &self.kind {
            Kind::Buffered(buffered) => buffered.looks_ready(direction),
            _ => self.gauge().looks_ready(direction),
        }
    }

    fn close(&self, closing: Closing) -> bool {
        let mut wakeups = Wakeups::default();
        let (was_open, backlog) = self
            .lifecycle
            .close(closing.cause, &mut wakeups, |wakeups| {
                self.flavour().close(closing.leftovers, wakeups)
            });
        // Pairs with the fence in `Control::is_closed`, to order closing with the user's atomics.
        fence(Ordering::SeqCst);
        drop(wakeups);
        drop(backlog);
        was_open
    }
}

impl<T> Endpoint for Channel<T> {
    type Value = T;

    #[inline]
    fn port(&self) -> &dyn Port<Value = T> {
        self.flavour()
    }

    #[inline(always)]
    fn buffered(&self) -> Option<&Buffered<T>> {
        match &self.kind {
            Kind::Buffered(buffered) => Some(buffered),
            _ => None,
        }
    }
}
