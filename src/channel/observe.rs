//! Looking at a channel without holding it up.

use std::time::Duration;

use super::weights::fits;
use super::{Flavour, Notes, RawChannel};
use crate::sync::spin_loop;
use crate::wait::Direction::{self, Recv, Send};
use crate::wait::{ArmRef, Turn, current_member};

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
    /// How long senders have waited for room or for a receiver, added up over all of them, the waits
    /// in progress included.
    ///
    /// Sleeps are timed with the system's coarse clock, so a single one may be off by a few
    /// milliseconds. Those errors cancel out over many sleeps. The idle arms of a long
    /// [`Select`](crate::Select) are not counted, and on WebAssembly this is always zero.
    pub send_wait: Duration,
    /// The same for receivers that waited for a value.
    pub recv_wait: Duration,
}

/// A channel at one instant.
#[derive(Clone, Copy, Default)]
pub(crate) struct Snapshot {
    pushed: u64,
    popped: u64,
    discarded: u64,
    changes: u64,
    /// `usize::MAX` if unbounded.
    pub(crate) capacity: usize,
    pub(crate) is_closed: bool,
    reserved: u64,
    /// The total weight, if that is what the capacity limits.
    pub(crate) weight: Option<u64>,
}

impl Snapshot {
    #[inline]
    pub(crate) fn len(self) -> usize {
        usize::try_from(self.pushed.saturating_sub(self.popped)).unwrap_or(usize::MAX)
    }

    #[inline]
    pub(crate) fn is_full(self) -> bool {
        !self.has_room_for(1)
    }

    #[inline]
    fn has_room_for(self, weight: usize) -> bool {
        match self.weight {
            None => self.len() < self.capacity.saturating_sub(self.reserved as usize),
            Some(total) => fits(weight.max(1), total.into(), self.capacity),
        }
    }
}

impl RawChannel {
    /// Takes no lock, but is ordered with other calls, and with `SeqCst` atomics, as if it did.
    ///
    /// While both sides stream, there may never be a pause in which to read both ends. A length that
    /// is far from empty and from full then stays an estimate.
    #[inline]
    pub(crate) fn snapshot(&self) -> Snapshot {
        const FAR: u64 = 16;
        if self.status.flavour == Flavour::Timer {
            drop(self.lock());
        }
        loop {
            let sequence = self.state.wait_until_free();
            let queue = self.queue.get().inspect(|queue| queue.wait_for_consumer());
            let popped = || self.counts.popped.get() + queue.map_or(0, |queue| queue.popped());
            let (discarded, popped_before) = (self.status.discarded.get(), popped());
            let snapshot = Snapshot {
                discarded,
                pushed: self.counts.pushed.get() + queue.map_or(0, |queue| queue.pushed()),
                popped: popped(),
                changes: self.status.changes.get(),
                capacity: self.status.capacity(),
                is_closed: self.status.is_closed(),
                reserved: self.status.reserved.get(),
                weight: self.weights().map(|weights| weights.total.get()),
            };
            let longest = snapshot.pushed.saturating_sub(popped_before);
            if self.state.is_free_since(sequence) {
                return snapshot;
            } else if snapshot.len() as u64 > FAR
                && longest + snapshot.reserved + FAR < snapshot.capacity as u64
                && snapshot.weight.is_none()
            {
                // It may show part of a call, which must be over before the caller acts on that.
                self.state.wait_until_free();
                return snapshot;
            }
            spin_loop();
        }
    }

    /// True only if a buffer was open and empty at some instant of this call. It writes nothing, so it
    /// suits a loop over many channels that seldom have a value. It is ordered as a snapshot is.
    #[inline(always)]
    pub(super) fn is_idle_and_empty(&self) -> bool {
        let Some(sequence) = (self.queue.get().is_none_or(|queue| queue.seemed_empty()))
            .then(|| self.state.sequence())
            .flatten()
        else {
            return false;
        };
        self.approximate_len() == 0
            && self.status.is_open_buffer()
            && !self.notes().is_some_and(Notes::is_watched)
            && self.state.is_free_since(sequence)
    }

    /// A hint. Once there is a queue, it stays off the cache line of the channel's lock.
    #[inline]
    pub(super) fn approximate_len(&self) -> usize {
        match self.queue.get() {
            Some(queue) => queue.len(),
            None => self.counts.most_len(),
        }
    }

    /// A hint, cheap enough to spin on, that a newcomer would not have to wait.
    #[inline]
    pub(super) fn looks_ready(&self, direction: Direction, weight: usize) -> bool {
        let len = self.approximate_len();
        let available = match direction {
            Send => match self.weights() {
                None => self.status.unreserved().saturating_sub(len),
                Some(weights) => {
                    fits(weight, weights.total.get().into(), self.status.capacity()).into()
                }
            },
            Recv => len,
        };
        available > self.status.queued(direction) || self.status.is_closed()
    }

    /// `Some` only if not even a `try_` call could complete. Versions never decrease, and two equal
    /// ones prove that none could at any time between them. `weight` is that of the value to send.
    pub(crate) fn version(&self, direction: Direction, weight: usize) -> Option<u64> {
        self.catch_up_with_task();
        let now = self.snapshot();
        let (is_ready, moved) = match direction {
            _ if self.status.is_rendezvous() => {
                // A close since the snapshot may have woken the partner.
                let may_have_partner =
                    self.status.has_sleepers(direction.opposite()) || self.status.is_closed();
                (may_have_partner && self.has_partner(direction), now.pushed)
            }
            Send => (
                now.has_room_for(weight) || self.status.is_timer(),
                now.popped,
            ),
            Recv => (now.len() > 0, now.pushed),
        };
        (!is_ready && !now.is_closed).then_some(moved + now.changes)
    }

    /// Closing is for good, so a channel that is open now was open when it was found ready.
    pub(crate) fn is_ready_and_open(&self, direction: Direction) -> bool {
        self.version(direction, 1).is_none() && !self.snapshot().is_closed
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.catch_up_with_task();
        let is_closed = self.snapshot().is_closed;
        if is_closed {
            self.status.report_closed(None);
        }
        is_closed
    }

    /// A group holds back the handles that its task drops, but not from that task itself.
    #[inline]
    fn catch_up_with_task(&self) {
        if self.notes().is_some_and(Notes::is_watched) {
            current_member().inspect(|member| member.asking(self.status.id()));
        }
    }

    #[cfg(feature = "exec")]
    pub(crate) fn sleepers(&self) -> Vec<crate::wait::Sleeper> {
        let mut sleepers = Vec::new();
        loop {
            let state = self.state.lock();
            let count = state.waiters.len();
            if count <= sleepers.capacity() {
                sleepers.extend(state.waiters.sleepers());
                return sleepers;
            }
            drop(state);
            sleepers.reserve(count);
        }
    }

    fn wait_time(&self, side: Direction) -> Duration {
        let time = &self.status.wait_times[side as usize];
        let streams = || usize::from(side == Recv) * self.status.sleeping_streams();
        loop {
            let sequence = self.state.wait_until_free();
            let (balance, sleepers) = (time.balance(), self.status.asleep(side) + streams());
            if self.state.is_free_since(sequence) {
                return time.total(balance, sleepers);
            }
            spin_loop();
        }
    }

    /// Whether somebody waits at this rendezvous with whom a `try_` call would complete.
    fn has_partner(&self, direction: Direction) -> bool {
        let state = self.state.lock();
        let waiters = &state.waiters;
        let stands = |sender| waiters.arm(sender).is_none_or(ArmRef::is_waiting);
        self.status.is_closed()
            || match direction {
                Send => waiters.receiving_threads(Turn::Overtake).next().is_some(),
                Recv => waiters.offers(None).any(stands),
            }
    }

    pub(crate) fn stats(&self) -> Stats {
        let now = self.snapshot();
        let waiting = |side| {
            if !self.status.has_sleeping_observers(side) {
                return self.status.asleep(side);
            }
            let state = self.state.lock();
            state.waiters.asleep(side) + state.waiters.waiting_observers(side)
        };
        Stats {
            sent: now.pushed,
            received: now.popped - now.discarded,
            discarded: now.discarded,
            senders: self.refs.halves(Send),
            receivers: self.refs.halves(Recv),
            waiting_senders: waiting(Send),
            waiting_receivers: waiting(Recv),
            send_wait: self.wait_time(Send),
            recv_wait: self.wait_time(Recv),
        }
    }
}
