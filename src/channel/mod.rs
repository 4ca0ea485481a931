//! The channel: a buffer and its waiters under one lock.
//!
//! A call locks the channel, moves its value, serves the waiters whose turn that makes it, and wakes
//! them after unlocking. [`send`], [`recv`] and [`waiting`] hold all of that.
//!
//! The first few values live inline. Beyond them the buffer becomes a [`Queue`] whose consuming end
//! has a second lock, so that a sender and a receiver can stream without meeting.
//!
//! 1. Whoever holds the lock serves the waiters before it returns, by way of `unlock`.
//! 2. Each end of a `Queue` has an allowance: a number of values that it may move with nobody to
//!    wake or overtake. Taking the lock for anything else ends the producer's. A sender that goes to
//!    sleep ends the consumer's.
//! 3. A value moves only to a receiver that is certain to return it, and a buffered send completes
//!    without its caller only if it cannot be cancelled.
//! 4. No user code runs, and nothing is allocated or freed, under a lock.
//! 5. Locks are taken in this order: the channel, the consumer, and then one of a select's.

mod batch;
mod buffer;
mod call;
mod capacity;
mod close;
mod endpoint;
mod extras;
mod future;
mod half;
mod observe;
mod packet;
mod permit;
mod recv;
mod register;
mod rendezvous;
mod send;
mod slot;
mod status;
mod timer;
mod wait_time;
mod waiting;
mod weights;
mod window;

use std::sync::Arc;

pub(crate) use self::batch::{recv_many, recv_many_async, send_many, send_many_async};
use self::buffer::{Buffer, Counts};
pub(crate) use self::call::{Arm, Call, RecvCall, SendCall, Share};
pub(crate) use self::close::{Closing, Leftovers, closed_async};
pub(crate) use self::endpoint::{Control, Endpoint, force_send};
use self::extras::Extras;
pub(crate) use self::extras::Notes;
pub(crate) use self::future::{Receiving, Sending};
pub(crate) use self::half::{Half, RecvHalf, SendHalf};
pub use self::observe::Stats;
pub(crate) use self::packet::{ErasedValue, Packet, SharedValue};
pub(crate) use self::permit::Reserving;
pub(crate) use self::recv::recv_waiting;
pub(crate) use self::send::send_waiting;
use self::slot::Seats;
pub(crate) use self::status::{Flavour, Status};
pub(crate) use self::timer::Timer;
pub(crate) use self::window::{fill, fill_async};
use crate::queue::{Inline, Queue};
use crate::sync::{AtomicUsize, Guard, Lock, OnceLock};
use crate::value::Origin;
use crate::wait::Waiters;

/// Why no value moved.
///
/// It is a word wide: a byte would split the value that shares a `Result` with it, and make each
/// copy of that stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum TryError {
    NotReady,
    Closed,
}

/// What every send writes comes first. What a streaming receiver reads comes last, on another
/// cache line.
#[repr(C)]
pub(crate) struct Channel<T> {
    /// How many senders and receivers there are.
    handles: [AtomicUsize; 2],
    counts: Counts,
    seats: Seats,
    state: Lock<State<T>>,
    status: Status,
    /// Set once the buffer has outgrown its inline slots.
    queue: OnceLock<Arc<Queue<T>>>,
    extras: OnceLock<Box<Extras<T>>>,
}

#[repr(C)]
struct State<T> {
    buffer: Buffer<T>,
    waiters: Waiters,
    /// By a waiter's key: the value that it offers, or has been handed.
    packets: Vec<Option<Packet<T>>>,
}

type Locked<'a, T> = Guard<'a, State<T>>;

impl<T> Channel<T> {
    /// Both halves of a new channel. `None` for no limit.
    #[inline]
    pub(crate) fn open(capacity: Option<usize>) -> (SendHalf<Self>, RecvHalf<Self>) {
        let flavour = match capacity {
            None => Flavour::Unbounded,
            Some(0) => Flavour::Rendezvous,
            Some(_) => Flavour::Bounded,
        };
        let status = Status::new(flavour, capacity.unwrap_or(usize::MAX));
        let channel = Self::new(status, Buffer::Inline(Inline::new()));
        Self::halves(channel)
    }

    /// As `open`, for a channel that may be bounded by weight, or have a cloneable element type.
    pub(crate) fn open_with(
        capacity: Option<usize>,
        weigh: Option<fn(&T) -> usize>,
        origin: Option<&'static Origin>,
    ) -> (SendHalf<Self>, RecvHalf<Self>) {
        // With no buffer there is nothing to weigh.
        let weighted = weigh.zip(capacity).filter(|&(_, limit)| limit > 0);
        let halves = match weighted {
            None => Self::open(capacity),
            Some((_, limit)) => {
                let status = Status::new(Flavour::Weighted, limit);
                Self::halves(Self::new(status, Buffer::Inline(Inline::new())))
            }
        };
        if weighted.is_some() || origin.is_some() {
            let extras = Extras::new(weighted.map(|(weigh, _)| weigh), origin);
            halves.0.extras.get_or_init(|| extras);
        }
        halves
    }

    #[inline(always)]
    fn halves(channel: Arc<Self>) -> (SendHalf<Self>, RecvHalf<Self>) {
        let sender = SendHalf::counted(channel.clone());
        (sender, RecvHalf::counted(channel))
    }

    /// The clock is the sender, and never leaves. With no timer, nothing is ever delivered.
    pub(crate) fn timer(timer: Option<Timer<T>>) -> RecvHalf<Self> {
        RecvHalf::counted(match timer {
            Some(timer) => Self::new(Status::new(Flavour::Timer, 1), Buffer::Timer(timer)),
            None => Self::new(
                Status::new(Flavour::Never, 0),
                Buffer::Inline(Inline::new()),
            ),
        })
    }

    #[inline(always)]
    fn new(status: Status, buffer: Buffer<T>) -> Arc<Self> {
        // Unlike `Arc::new`, this builds the channel in place.
        Arc::new_cyclic(|_| Self {
            handles: [AtomicUsize::new(1), AtomicUsize::new(1)],
            counts: Counts::default(),
            seats: Seats::default(),
            state: Lock::new(State {
                buffer,
                waiters: Waiters::default(),
                packets: Vec::new(),
            }),
            status,
            queue: OnceLock::new(),
            extras: OnceLock::new(),
        })
    }

    /// Locks the channel for anything but a push within the producer's allowance.
    #[inline(always)]
    fn lock(&self) -> Locked<'_, T> {
        self.prepare(self.state.lock())
    }

    #[inline(always)]
    fn prepare<'a>(&'a self, mut state: Locked<'a, T>) -> Locked<'a, T> {
        match &mut state.buffer {
            Buffer::Inline(_) => {}
            Buffer::Queue(producer) => producer.allow_none(),
            Buffer::Timer(_) => return self.fire_if_due(state),
        }
        state
    }
}
