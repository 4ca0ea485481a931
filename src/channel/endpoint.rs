//! The calls of a channel as traits, so that the code above serves typed and erased channels alike.
//! Typed handles call them on `Channel<T>` directly, with no vtable. Each method is documented
//! where `Channel` defines it.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Instant;

use super::observe::Snapshot;
use super::{Channel, Closing, Flavour, Notes, Packet, Stats, Status, TryError};
use crate::error::{Cause, ChannelError};
use crate::sync::{AtomicUsize, Ordering, SpinBudget};
use crate::wait::{
    Direction, LoopEnd, Place, Sleeper, Turn, Wait, WaitKey, Waiter, current_member,
};

/// The calls that do not name the element type.
pub(crate) trait Control {
    fn status(&self) -> &Status;
    fn handles(&self, side: Direction) -> &AtomicUsize;
    fn snapshot(&self) -> Snapshot;
    fn looks_ready(&self, direction: Direction, weight: usize) -> bool;
    fn version(&self, direction: Direction, weight: usize) -> Option<u64>;
    fn stats(&self) -> Stats;
    fn is_closed(&self) -> bool;
    fn sleepers(&self) -> Vec<Sleeper>;
    fn notes(&self) -> Option<&Notes>;
    fn make_notes(&self) -> &Notes;
    fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError>;
    fn close(&self, closing: Closing) -> bool;
    fn cause(&self) -> Option<Cause>;
    fn note_cause(&self, cause: Cause);
    fn register_for_close(&self, key: &mut Option<WaitKey>, waker: Waker);
    fn register_task(&self, direction: Direction, waker: &Waker) -> WaitKey;
    fn unregister_for_close(&self, key: WaitKey);

    /// The capacity; `None` if there is no limit.
    fn limit(&self) -> Option<usize> {
        (self.status().flavour != Flavour::Unbounded).then(|| self.snapshot().capacity)
    }

    /// Closing is for good, so a channel that is open now was open when it was found ready.
    fn is_ready_and_open(&self, direction: Direction) -> bool {
        self.version(direction, 1).is_none() && !self.snapshot().is_closed
    }

    /// Whether a loop that has found the channel ended may end; see `Member::end_loop`.
    #[cold]
    fn end_loop(&self, can_pend: bool) -> LoopEnd {
        // Relaxed: a hint that orders nothing.
        let is_by_hand = self.handles(Direction::Send).load(Ordering::Relaxed) > 0;
        current_member().map_or(LoopEnd::Finish, |member| {
            member.end_loop(self.status().id(), is_by_hand, can_pend)
        })
    }

    fn closed_error(&self) -> ChannelError {
        ChannelError::closed(self.cause())
    }

    /// The error for a checked call that ended with `error`.
    #[inline]
    fn explain(&self, error: TryError, direction: Direction, wait: &Wait) -> ChannelError {
        match (error, direction) {
            (TryError::Closed, _) => self.closed_error(),
            _ if wait.may_block() => ChannelError::TIMEOUT,
            (_, Direction::Send) => ChannelError::FULL,
            (_, Direction::Recv) => ChannelError::EMPTY,
        }
    }
}

/// The calls that move values.
pub(crate) trait Endpoint: Control {
    type Value;

    fn try_send(
        &self,
        value: &mut Option<Self::Value>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError>;
    fn send_some(&self, values: &mut VecDeque<Self::Value>);
    fn force_send(&self, value: &mut Option<Self::Value>) -> Result<(), TryError>;
    fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<Self::Value, TryError>;
    fn try_recv_many(
        &self,
        values: &mut Vec<Self::Value>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError>;
    fn register(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Packet<Self::Value>>,
    ) -> Option<Instant>;
    fn cancel(&self, key: WaitKey, value: &mut Option<Self::Value>) -> bool;

    /// Sends or receives at the slot of an unbuffered channel, for as long as `budget` lasts.
    fn spin_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<Self::Value>,
        budget: &mut SpinBudget,
    ) -> bool;
}

impl<T> Control for Channel<T> {
    fn status(&self) -> &Status {
        &self.status
    }

    fn handles(&self, side: Direction) -> &AtomicUsize {
        &self.handles[side as usize]
    }

    fn snapshot(&self) -> Snapshot {
        self.snapshot()
    }

    fn looks_ready(&self, direction: Direction, weight: usize) -> bool {
        self.looks_ready(direction, weight)
    }

    fn version(&self, direction: Direction, weight: usize) -> Option<u64> {
        self.version(direction, weight)
    }

    fn is_closed(&self) -> bool {
        self.is_closed()
    }

    fn sleepers(&self) -> Vec<Sleeper> {
        self.sleepers()
    }

    #[inline]
    fn notes(&self) -> Option<&Notes> {
        self.notes()
    }

    fn make_notes(&self) -> &Notes {
        self.make_notes()
    }

    fn stats(&self) -> Stats {
        self.stats()
    }

    fn set_capacity(&self, capacity: usize) -> Result<(), ChannelError> {
        self.set_capacity(capacity)
    }

    fn close(&self, closing: Closing) -> bool {
        self.close(closing)
    }

    fn cause(&self) -> Option<Cause> {
        self.cause()
    }

    fn note_cause(&self, cause: Cause) {
        self.note_cause(cause)
    }

    fn register_for_close(&self, key: &mut Option<WaitKey>, waker: Waker) {
        self.register_for_close(key, waker)
    }

    #[inline(always)]
    fn register_task(&self, direction: Direction, waker: &Waker) -> WaitKey {
        match direction {
            Direction::Send => self.register_task::<true>(waker),
            Direction::Recv => self.register_task::<false>(waker),
        }
    }

    fn unregister_for_close(&self, key: WaitKey) {
        self.unregister_for_close(key)
    }
}

impl<T> Endpoint for Channel<T> {
    type Value = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_send(
        &self,
        value: &mut Option<T>,
        place: &mut Place,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.try_send(value, place, turn)
    }

    fn send_some(&self, values: &mut VecDeque<T>) {
        self.send_some(values)
    }

    fn force_send(&self, value: &mut Option<T>) -> Result<(), TryError> {
        self.force_send(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_recv(&self, key: &mut Option<WaitKey>, turn: Turn) -> Result<T, TryError> {
        self.try_recv(key, turn)
    }

    fn try_recv_many(
        &self,
        values: &mut Vec<T>,
        limit: usize,
        key: &mut Option<WaitKey>,
        turn: Turn,
    ) -> Result<(), TryError> {
        self.try_recv_many(values, limit, key, turn)
    }

    fn register(
        &self,
        direction: Direction,
        place: &mut Place,
        waiter: Waiter<'_>,
        offer: Option<Packet<T>>,
    ) -> Option<Instant> {
        self.register(direction, place, waiter, offer)
    }

    fn cancel(&self, key: WaitKey, value: &mut Option<T>) -> bool {
        self.cancel(key, value)
    }

    #[inline]
    fn spin_at_slot(
        &self,
        direction: Direction,
        value: &mut Option<T>,
        budget: &mut SpinBudget,
    ) -> bool {
        if direction == Direction::Send {
            return self.spin_send(value, budget);
        }
        *value = self.spin_recv(budget);
        value.is_some()
    }
}

/// Returns the value that there was no room for, if any. Fails, with `value`, if closed.
pub(crate) fn force_send<E: Endpoint + ?Sized>(
    channel: &E,
    value: E::Value,
) -> Result<Option<E::Value>, E::Value> {
    let mut slot = Some(value);
    match (channel.force_send(&mut slot), slot) {
        (Err(_), Some(value)) => Err(value),
        (_, evicted) => Ok(evicted),
    }
}
