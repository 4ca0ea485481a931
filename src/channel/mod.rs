//! The channel: a buffer and its waiters under one lock.
//!
//! A call locks the channel, moves its value, serves the waiters whose turn that makes it, and wakes
//! them after unlocking. [`send`], [`recv`] and [`waiting`] hold all of that.
//!
//! Only the shortest paths are compiled for each element type, as methods of [`Channel<T>`]. All the
//! rest is [`RawChannel`], which knows only the size of a value, as Go's channel does.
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
//! 4. No user code runs, and nothing is allocated or freed, under a lock. The one exception is the
//!    box of a large `AnyValue` that a receiver takes from a waiting `Select`.
//! 5. Locks are taken in this order: the channel, the consumer, and then one of a select's, the
//!    weights' or the cause's.

mod batch;
mod blocking;
mod buffer;
mod call;
mod capacity;
mod close;
mod endpoint;
mod extras;
mod future;
#[allow(unsafe_code)]
mod half;
mod observe;
mod offer;
mod permit;
mod recv;
mod register;
mod rendezvous;
mod send;
mod slot;
mod status;
mod timer;
#[allow(unsafe_code)]
mod view;
mod wait_time;
mod waiting;
mod weights;
mod window;

use std::alloc::Layout;
use std::sync::Arc;

pub(crate) use self::batch::{recv_many, recv_many_async, send_many, send_many_async};
use self::buffer::{Buffer, Counts};
pub(crate) use self::call::{Arm, Call, RecvCall, SendCall};
pub(crate) use self::close::{Closing, Leftovers, closed_async};
pub(crate) use self::endpoint::{Endpoint, force_send};
use self::extras::Extras;
pub(crate) use self::extras::Notes;
pub(crate) use self::future::{Receiving, Sending};
use self::half::RefCounts;
pub(crate) use self::half::{Half, RecvHalf, SendHalf, Shared};
pub use self::observe::Stats;
pub(crate) use self::offer::{Share, SharedValue};
pub(crate) use self::permit::Reserving;
use self::slot::Seats;
pub(crate) use self::status::{Flavour, Status};
use self::timer::Timer;
pub(crate) use self::view::{Channel, Control, View, raw_channel};
pub(crate) use self::window::{fill, fill_async};
use crate::queue::{Inline, Packets, Queue};
use crate::sync::{Guard, Lock, OnceLock};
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

/// What every send writes comes first, and what a streaming receiver reads comes last, on another
/// cache line. At capacity 0 and 1, the bytes from `counts` to the first value should share a line.
/// Starting them at offset 32 achieves that for half of all addresses.
#[repr(C)]
pub(crate) struct RawChannel {
    refs: RefCounts,
    counts: Counts,
    seats: Seats,
    state: Lock<State>,
    /// The layout of the element type.
    value: Layout,
    /// Set once the buffer has outgrown its inline slots.
    queue: OnceLock<Arc<Queue>>,
    extras: OnceLock<Box<Extras>>,
    status: Status,
}

#[repr(C)]
struct State {
    buffer: Buffer,
    waiters: Waiters,
    /// By a waiter's key: the value that it offers, or has been handed.
    packets: Packets,
}

type Locked<'a> = Guard<'a, State>;

impl RawChannel {
    /// A channel that counts one sender and one receiver. `capacity` is `usize::MAX` for no limit.
    fn new(value: Layout, flavour: Flavour, capacity: usize) -> Box<Self> {
        // Allocating first lets the compiler build the channel in place.
        view::boxed(|| Self {
            refs: RefCounts::new(flavour),
            counts: Counts::default(),
            seats: Seats::default(),
            state: Lock::new(State {
                buffer: Buffer::Inline(Inline::new(value)),
                waiters: Waiters::default(),
                packets: Packets::default(),
            }),
            value,
            queue: OnceLock::new(),
            extras: OnceLock::new(),
            status: Status::new(flavour, capacity),
        })
    }

    #[inline(always)]
    pub(crate) fn status(&self) -> &Status {
        &self.status
    }

    /// Locks the channel for anything but a push within the producer's allowance.
    #[inline(always)]
    fn lock(&self) -> Locked<'_> {
        self.prepare(self.state.lock())
    }

    #[inline(always)]
    fn prepare<'a>(&'a self, mut state: Locked<'a>) -> Locked<'a> {
        match &mut state.buffer {
            Buffer::Inline(_) => {}
            Buffer::Queue(producer) => producer.allow_none(),
            Buffer::Timer(_) => return self.fire_if_due(state),
        }
        state
    }
}
