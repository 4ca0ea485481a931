//! Everything about a channel that does not depend on its element type.

use std::error::Error;
use std::future::poll_fn;
use std::mem;
use std::task::Poll;

use crate::error::{Cause, ChannelError, SenderPanicked};
use crate::flavour::{Gauge, Leftovers, Miss, Stats};
use crate::sync::{AtomicUsize, Mutex, Ordering, Patience, fence};
use crate::wait::{
    ChannelId, Direction, Enlisted, Operation, Polled, Ticket, Wait, WaitList, Waiter, Wakeups,
};

/// A request to close.
pub(crate) struct Closing {
    pub(super) cause: Option<Cause>,
    pub(super) leftovers: Leftovers,
}

impl Closing {
    pub(crate) fn quietly(leftovers: Leftovers) -> Self {
        Self {
            cause: None,
            leftovers,
        }
    }

    pub(crate) fn because(cause: Box<dyn Error + Send + Sync>, leftovers: Leftovers) -> Self {
        let cause = Some(Cause::new(cause));
        Self { cause, leftovers }
    }
}

pub(crate) trait Control {
    fn gauge(&self) -> &dyn Gauge;

    fn lifecycle(&self) -> &Lifecycle;

    /// Whether partners find each other only by waiting.
    fn is_rendezvous(&self) -> bool;

    fn is_timer(&self) -> bool;

    /// Whether this came from [`never`](crate::never).
    fn is_never(&self) -> bool;

    /// [`Gauge::looks_ready`], without a virtual call where it matters.
    fn looks_ready(&self, direction: Direction) -> bool;

    /// True if the channel was open.
    fn close(&self, closing: Closing) -> bool;

    fn id(&self) -> ChannelId {
        ChannelId(std::ptr::from_ref(self.lifecycle()).addr())
    }

    fn is_closed(&self) -> bool {
        // Pairs with the fence in `close`, to order closing with the user's atomics.
        fence(Ordering::SeqCst);
        self.gauge().is_closed()
    }

    fn cause(&self) -> Option<Cause> {
        self.lifecycle().ending.lock().as_ref()?.cause.clone()
    }

    fn stats(&self) -> Stats {
        // Relaxed: a snapshot, which orders nothing.
        let handles = |side| self.lifecycle().handles(side).load(Ordering::Relaxed);
        Stats {
            senders: handles(Direction::Send),
            receivers: handles(Direction::Recv),
            ..self.gauge().stats()
        }
    }

    fn closed_error(&self) -> ChannelError {
        ChannelError::closed(self.cause())
    }

    /// The error for a call that ended with `miss`.
    #[inline]
    fn explain(&self, miss: Miss, direction: Direction, wait: &Wait) -> ChannelError {
        match (miss, direction) {
            (Miss::Closed, _) => self.closed_error(),
            _ if wait.may_block() => ChannelError::TIMEOUT,
            (_, Direction::Send) => ChannelError::FULL,
            (_, Direction::Recv) => ChannelError::EMPTY,
        }
    }
}

/// Who holds a channel, and how it ended.
pub(crate) struct Lifecycle {
    senders: AtomicUsize,
    receivers: AtomicUsize,
    /// Held across closing, so that the cause and the closed state appear together. It is taken
    /// before a flavour's locks, never under them.
    ending: Mutex<Option<Box<Ending>>>,
}

#[derive(Default)]
struct Ending {
    cause: Option<Cause>,
    watchers: WaitList,
}

impl Lifecycle {
    /// With one handle on each side.
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            senders: AtomicUsize::new(1),
            receivers: AtomicUsize::new(1),
            ending: Mutex::new(None),
        }
    }

    #[inline]
    pub(super) fn handles(&self, side: Direction) -> &AtomicUsize {
        match side {
            Direction::Send => &self.senders,
            Direction::Recv => &self.receivers,
        }
    }

    #[cold]
    pub(super) fn note_sender_panic(&self) {
        let mut ending = self.ending.lock();
        let cause = &mut ending.get_or_insert_default().cause;
        cause.get_or_insert_with(|| Cause::new(Box::new(SenderPanicked)));
    }

    /// Records `cause` and runs `close_flavour`, as one step.
    pub(super) fn close<R>(
        &self,
        mut cause: Option<Cause>,
        wakeups: &mut Wakeups,
        close_flavour: impl FnOnce(&mut Wakeups) -> R,
    ) -> R {
        let mut ending = self.ending.lock();
        if cause.is_some() {
            let recorded = &mut ending.get_or_insert_default().cause;
            if recorded.as_ref().is_none_or(Cause::is::<SenderPanicked>) {
                // Whichever cause loses is dropped on return, after the lock is released.
                mem::swap(recorded, &mut cause);
            }
        }
        if let Some(ending) = &mut *ending {
            ending.watchers.wake_all(wakeups);
        }
        close_flavour(wakeups)
    }
}

/// Waits until the channel is closed; for ever if there is none.
pub(crate) fn closed_async<C: Control + ?Sized>(
    channel: Option<&C>,
) -> impl Future<Output = ()> + Unpin {
    let mut watch = channel.map(|channel| {
        Polled::new(AwaitClosed {
            channel,
            ticket: None,
        })
    });
    poll_fn(move |cx| watch.as_mut().map_or(Poll::Pending, |watch| watch.poll(cx)))
}

struct AwaitClosed<'a, C: ?Sized> {
    channel: &'a C,
    ticket: Option<Ticket>,
}

impl<C: Control + ?Sized> Operation for AwaitClosed<'_, C> {
    fn attempt(&mut self) -> bool {
        self.looks_ready()
    }

    fn looks_ready(&self) -> bool {
        self.channel.is_closed()
    }

    fn confirm_idle(&mut self) -> bool {
        !self.looks_ready()
    }

    fn spin(&mut self, _: &mut Patience) -> bool {
        self.attempt()
    }

    fn enlist(&mut self, waiter: Waiter) -> Enlisted {
        let mut ending = self.channel.lifecycle().ending.lock();
        if self.looks_ready() {
            return Enlisted::Ready;
        }
        self.ticket = Some(ending.get_or_insert_default().watchers.enlist(waiter));
        Enlisted::Waiting { until: None }
    }

    fn withdraw(&mut self) -> bool {
        // Named, so that it is dropped after the lock is released.
        let _waiter = self.ticket.take().and_then(|ticket| {
            let mut ending = self.channel.lifecycle().ending.lock();
            ending.as_mut()?.watchers.withdraw(ticket)
        });
        false
    }

    /// Closing wakes everyone.
    fn pass_on(&mut self) {}

    fn describe(&self, _: &mut Vec<(ChannelId, Direction)>) {}
}
