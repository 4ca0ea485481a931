//! A send or receive that holds its thread: a blocking call, or the spin within a poll.
//!
//! It works on a slot of any type, so its loops are compiled only once.

use std::task::Waker;
use std::time::{Duration, Instant};

use super::register::Offer;
use super::{Flavour, RawChannel, TryError};
use crate::queue::Slot;
use crate::sync::{SpinBudget, SpinRecord};
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{Description, Kind, Operation, Place, Turn, Wait, Waiter, block_beside};

struct Blocking<'a> {
    channel: &'a RawChannel,
    direction: Direction,
    slot: &'a mut dyn Slot,
    place: &'a mut Place,
    outcome: Result<(), TryError>,
}

impl RawChannel {
    /// The rest of a thread's call, whose first attempt has ended with `outcome`.
    #[inline(always)]
    pub(super) fn finish_call(
        &self,
        mut outcome: Result<(), TryError>,
        direction: Direction,
        slot: &mut dyn Slot,
        place: Place,
        wait: &Wait,
    ) -> Result<(), TryError> {
        let must_wait = outcome == Err(TryError::NotReady);
        if must_wait {
            outcome = self.block(direction, slot, place, wait);
        }
        // A call with a deadline must not be made late.
        if matches!(wait, Wait::Forever) && (must_wait || self.is_blocking_stream(direction)) {
            self.status.yielders.give_way();
        }
        outcome
    }

    /// False where async code may use a blocking call because it cannot wait: a single reply, or a send
    /// on an unbounded channel.
    #[inline(always)]
    fn is_blocking_stream(&self, direction: Direction) -> bool {
        self.queue.get().is_some()
            && (direction == Recv || self.status.flavour != Flavour::Unbounded)
    }

    #[inline(never)]
    fn block(
        &self,
        direction: Direction,
        slot: &mut dyn Slot,
        mut place: Place,
        wait: &Wait,
    ) -> Result<(), TryError> {
        let mut call = Blocking::new(self, direction, slot, &mut place);
        let (own, partners) = call.spin_records();
        if wait.may_block() {
            own.note_thread();
        }
        block_beside(&mut call, *wait, Some((partners, &self.status.yielders)));
        call.outcome
    }

    /// Spins for a partner on behalf of a task, and records whether that has paid.
    #[inline(never)]
    pub(super) fn spin_in_poll(
        &self,
        direction: Direction,
        slot: &mut dyn Slot,
        place: &mut Place,
    ) -> Result<(), TryError> {
        let mut call = Blocking::new(self, direction, slot, place);
        let (own, partners) = call.spin_records();
        let mut budget = SpinBudget::for_poll(own.begin_spin(partners));
        let has_paid = call.spin(&mut budget);
        budget.spent().inspect(|&spent| call.note_spin(spent));
        own.note(has_paid);
        call.outcome
    }
}

impl<'a> Blocking<'a> {
    fn new(
        channel: &'a RawChannel,
        direction: Direction,
        slot: &'a mut dyn Slot,
        place: &'a mut Place,
    ) -> Self {
        Self {
            channel,
            direction,
            slot,
            place,
            outcome: Err(TryError::NotReady),
        }
    }

    /// That of this side, and that of the other.
    fn spin_records(&self) -> (&'a SpinRecord, &'a SpinRecord) {
        let record = |side: Direction| &self.channel.status.spins[side as usize];
        (record(self.direction), record(self.direction.opposite()))
    }

    /// Records a success, if `has_succeeded`, and returns that.
    fn succeed_if(&mut self, has_succeeded: bool) -> bool {
        if has_succeeded {
            self.outcome = Ok(());
        }
        has_succeeded
    }
}

impl Operation for Blocking<'_> {
    fn try_complete(&mut self, turn: Turn) -> bool {
        self.outcome = match self.direction {
            Send => self.channel.try_send_from(self.slot, self.place, turn),
            Recv => (self.channel).try_recv_into(self.slot, &mut self.place.key, turn),
        };
        self.outcome != Err(TryError::NotReady)
    }

    #[inline]
    fn looks_ready(&self) -> bool {
        self.channel.looks_ready(self.direction, self.place.weight)
    }

    fn is_idle(&self) -> bool {
        (self.channel.version(self.direction, self.place.weight)).is_some()
    }

    fn is_rendezvous(&self) -> bool {
        self.channel.status.is_rendezvous()
    }

    fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant> {
        let needs_offer = self.channel.needs_offer(self.direction, self.place, kind);
        let offer = needs_offer.then_some(Offer::Value(self.slot));
        let arm = None;
        (self.channel).register(
            self.direction,
            self.place,
            Waiter { waker, kind, arm },
            offer,
        )
    }

    fn spin(&mut self, budget: &mut SpinBudget<'_>) -> bool {
        let has_met = match self.direction {
            _ if !self.is_rendezvous() => return self.spin_on_hint(budget),
            Send => self.channel.spin_send(self.slot, budget),
            Recv => self.channel.spin_recv(self.slot, budget),
        };
        self.succeed_if(has_met) || self.try_complete(Turn::InOrder)
    }

    fn note_spin(&self, duration: Duration) {
        self.channel.status.note_spin(self.direction, duration);
    }

    fn cancel(&mut self) -> bool {
        let is_done =
            (self.place.key.take()).is_some_and(|key| self.channel.cancel(key, self.slot));
        self.succeed_if(is_done)
    }

    fn describe(&self, description: &mut Description) {
        self.channel
            .status
            .describe(self.direction, self.place, description);
    }
}
