//! The three kinds of channel, behind one interface. Nothing here sleeps: a flavour moves values,
//! and keeps the lists of those who wait for them.

mod buffered;
mod timer;
mod unbuffered;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

pub(crate) use buffered::{Buffered, Inlet, Outlet};
pub(crate) use timer::Timer;
pub(crate) use unbuffered::Unbuffered;

use crate::error::ChannelError;
use crate::queue::Backlog;
use crate::sync::{Patience, SpinLock};
use crate::wait::{Direction, Ticket, Waiter, Wakeups};

/// Why no value moved.
///
/// This and [`Detour`] are a word wide: a byte would split the value that shares a `Result` with
/// it, and make each copy of that stall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Miss {
    NotReady,
    Closed,
}

/// Why a call left the fast path.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub(crate) enum Detour {
    /// The full attempt would find the same.
    NotReady,
    /// It takes the full attempt to tell.
    Slower,
}

/// The answer to a waiter that asks to join a list.
pub(crate) enum Enrolment {
    /// There is no need to wait.
    Ready,
    Listed(Ticket),
    /// Listed on a timer that fires then.
    ListedUntil(Ticket, Instant),
}

/// What became of a waiter while it was listed.
#[derive(PartialEq, Eq)]
pub(crate) enum Withdrawn {
    Unwoken,
    Woken,
    /// A partner moved the value.
    Completed,
}

/// A value that several channels are offered, and that the first to claim its select takes.
pub(crate) type SharedValue<T> = SpinLock<Option<T>>;

/// A [`SharedValue`] of another type that converts to `T`.
pub(crate) trait ErasedValue<T>: Send + Sync {
    fn take(&self) -> Option<T>;
}

/// What a waiting sender has to give. Only an unbuffered channel takes charge of it.
pub(crate) enum Parcel<'a, T> {
    Own(&'a mut Option<T>),
    Shared(&'a Arc<SharedValue<T>>),
    Erased(Arc<dyn ErasedValue<T>>),
}

/// A channel's state at one instant.
#[derive(Default)]
pub(crate) struct Level {
    pub(crate) len: usize,
    pub(crate) is_full: bool,
    pub(crate) can_send: bool,
    pub(crate) can_recv: bool,
}

/// What a channel has carried, and who is waiting on it.
///
/// The figures are read one after another while the channel runs. `sent` is never less than
/// `received + discarded`; the difference is the length only while the channel is quiet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Values that the channel has accepted.
    pub sent: u64,
    /// Values that have reached a receiver.
    pub received: u64,
    /// Values dropped by `abort` or with the last receiver, or evicted by `force_send`.
    pub discarded: u64,
    /// Live sending handles. A holder counts as one, and so does a timer's clock.
    pub senders: usize,
    /// Live receiving handles. A holder counts as one.
    pub receivers: usize,
    /// Threads, tasks and select arms waiting to send. A thread counts once it stops spinning.
    pub waiting_senders: usize,
    /// Threads, tasks and select arms waiting to receive.
    pub waiting_receivers: usize,
}

/// The calls that do not name the element type.
pub(crate) trait Gauge {
    /// A hint, cheap enough to spin on, that an attempt would not find the channel `NotReady`.
    fn looks_ready(&self, direction: Direction) -> bool;

    /// `Some` only if the channel is certainly not ready. Stamps never decrease, and two equal
    /// ones prove that it was not ready at any time between them.
    fn idle_stamp(&self, direction: Direction) -> Option<u64>;

    /// Wakes one more waiter if there is anything for it.
    fn pass_on(&self, direction: Direction);

    fn level(&self) -> Level;

    fn capacity(&self) -> Option<usize>;

    fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError>;

    fn is_closed(&self) -> bool;

    /// Everything but the handle counts.
    fn stats(&self) -> Stats;
}

/// The calls that move values. Each takes a value only if it succeeds.
pub(crate) trait Port {
    type Value;

    fn give(&self, value: &mut Option<Self::Value>) -> Result<(), Miss>;

    /// Succeeds if it moved at least one value.
    fn give_many(&self, values: &mut VecDeque<Self::Value>) -> Result<(), Miss> {
        let mut result = Err(Miss::NotReady);
        while let mut next @ Some(_) = values.pop_front() {
            let given = self.give(&mut next);
            result = result.or(given);
            if let Some(refused) = next {
                values.push_front(refused);
                break;
            }
        }
        result
    }

    /// Fails only if closed. Leaves in `value` the one that there was no room for, if any.
    fn force(&self, value: &mut Option<Self::Value>) -> Result<(), Miss> {
        match self.give(value) {
            Err(Miss::NotReady) => Ok(()),
            result => result,
        }
    }

    fn take(&self, value: &mut Option<Self::Value>) -> Result<(), Miss>;

    /// Succeeds if it moved at least one value. `limit` is not zero.
    fn take_many(&self, values: &mut Vec<Self::Value>, _limit: usize) -> Result<(), Miss> {
        let mut value = None;
        self.take(&mut value).map(|()| values.extend(value))
    }

    /// Gives or takes one value, waiting awake for as long as `patience` lasts.
    fn meet(
        &self,
        direction: Direction,
        value: &mut Option<Self::Value>,
        _: &mut Patience,
    ) -> Result<(), Miss> {
        match direction {
            Direction::Send => self.give(value),
            Direction::Recv => self.take(value),
        }
    }

    fn enlist_sender(&self, parcel: Parcel<'_, Self::Value>, waiter: Waiter) -> Enrolment;

    /// Puts back in `value` a [`Parcel::Own`] that nobody took.
    fn withdraw_sender(&self, ticket: Ticket, value: &mut Option<Self::Value>) -> Withdrawn;

    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment;

    /// Puts in `value` whatever the receiver was handed.
    fn withdraw_receiver(&self, ticket: Ticket, value: &mut Option<Self::Value>) -> Withdrawn;
}

/// What becomes of the buffered values when a channel closes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leftovers {
    Keep,
    Discard,
}

pub(crate) trait Flavour: Gauge + Port {
    /// Returns whether the channel was open, and the values to drop once everybody is awake.
    fn close(
        &self,
        leftovers: Leftovers,
        wakeups: &mut Wakeups,
    ) -> (bool, Option<Backlog<Self::Value>>);
}

impl Withdrawn {
    /// From what a list gave back, which is dropped here: call this outside the lock.
    fn from_listed(waiter: Option<Waiter>) -> Self {
        waiter.map_or(Self::Woken, |_| Self::Unwoken)
    }
}
