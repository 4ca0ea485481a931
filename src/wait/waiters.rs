//! Everybody who waits on one channel, and whose turn it is.
//!
//! Senders wait for slots and receivers for values, each in a queue of their own. When `n` are
//! available, they are set aside for the first `n` waiters, and exactly those are awake. A waiter
//! that is awake is therefore sure to succeed, and one that is not cannot.
//!
//! An *observer* may never come back, so nothing is set aside for it. It waits in a separate queue,
//! and is woken as well as the next waiter.

use std::mem;
use std::task::Waker;

use super::queue::{Node, Slab, WaitQueue};
use super::{ArmRef, Direction, Turn, WaitKey};

/// How often calls that can wait may take what is set aside for a waiter, until its queue is empty.
///
/// A few are allowed so that a future that is polled late, or forgotten, does not block the very
/// next call.
const MAX_OVERTAKES: u8 = 8;

/// What a channel may expect of a waiter.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It moves its value by itself once it is woken. It may be dropped, and then passes its turn on.
    #[default]
    Notify,
    /// A partner may move its value for it. A thread is certain to return from its call, and a
    /// sink has already accepted its value.
    HandOff,
    /// An observer that waits for a value, such as a stream.
    Observer,
    /// An observer that is an arm of a `Select`, and stays registered between calls.
    Persistent,
    /// An observer that waits only for the channel to close.
    Closing,
}

/// Dropping one runs a waker's code, so that must not happen under a lock.
pub(crate) struct Waiter {
    pub(crate) waker: Waker,
    pub(crate) kind: Kind,
    /// The select that a partner must claim, or that a persistent arm signals.
    pub(crate) arm: Option<ArmRef>,
}

impl Waiter {
    #[inline]
    pub(crate) fn new(waker: &Waker, kind: Kind) -> Self {
        Self {
            waker: waker.clone(),
            kind,
            arm: None,
        }
    }
}

/// A registered waiter. Like a [`Waiter`], it must be dropped outside the lock.
#[derive(Default)]
pub(crate) struct Entry {
    /// `None` from a wake-up until the waiter registers again.
    waker: Option<Waker>,
    arm: Option<ArmRef>,
    /// Orders waiters across queues, and wraps around.
    arrival: u32,
    kind: Kind,
    queue: u8,
    state: State,
    /// Set on an observer that is to be woken. Those that have it come first among the sleepers.
    has_news: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Asleep,
    Awake,
    /// Out of its queue, because a partner has moved its value.
    Done,
    /// Out of its queue, because a partner found that its select was not waiting.
    Skipped,
}

/// The first two queues are those of the senders and the receivers. Their observers follow.
const OBSERVERS: usize = 2;
const CLOSING: usize = 4;

#[derive(Default)]
pub(crate) struct Waiters {
    slab: Slab<Entry>,
    queues: [WaitQueue; 5],
    arrivals: u32,
    /// The queued receivers that can be handed a value.
    hand_offs: u32,
    overtakes: [u8; 2],
}

impl Waiters {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.slab.is_empty()
    }

    /// How many values or slots are spoken for.
    #[inline]
    pub(crate) fn queued(&self, direction: Direction) -> usize {
        self.queues[direction as usize].len()
    }

    #[inline]
    pub(crate) fn asleep(&self, direction: Direction) -> usize {
        self.queues[direction as usize].asleep()
    }

    #[inline]
    pub(crate) fn has_observers(&self, direction: Direction) -> bool {
        self.queues[OBSERVERS + direction as usize].len() > 0
    }

    #[inline]
    pub(crate) fn has_sleeping_observers(&self, direction: Direction) -> bool {
        self.queues[OBSERVERS + direction as usize].asleep() > 0
    }

    /// Whether a call of the other direction has anybody to wake.
    #[inline]
    pub(crate) fn has_sleepers(&self, direction: Direction) -> bool {
        self.asleep(direction) > 0 || self.has_sleeping_observers(direction)
    }

    /// Leaves out the persistent arms of selects that are not in a call.
    pub(crate) fn waiting_observers(&self, direction: Direction) -> usize {
        let sleepers = self.queues[OBSERVERS + direction as usize].sleepers(&self.slab);
        let is_waiting = |&key: &WaitKey| self.arm(key).is_none_or(ArmRef::is_waiting);
        sleepers.filter(is_waiting).count()
    }

    #[inline]
    pub(crate) fn kind(&self, key: WaitKey) -> Kind {
        self.slab[key].kind
    }

    #[inline]
    pub(crate) fn arm(&self, key: WaitKey) -> Option<&ArmRef> {
        self.slab[key].arm.as_ref()
    }

    #[inline]
    pub(crate) fn is_done(&self, key: WaitKey) -> bool {
        self.slab[key].state == State::Done
    }

    /// How many of the `available` values or slots a call may take now. `key` is its own, if it
    /// has registered. The caller must take at least one if it may.
    #[inline]
    pub(crate) fn share(
        &mut self,
        direction: Direction,
        key: Option<WaitKey>,
        turn: Turn,
        available: usize,
    ) -> usize {
        if self.is_empty() || turn == Turn::Overtake || available == 0 {
            return available;
        }
        let surplus = available.saturating_sub(self.queued(direction));
        match key.map(|key| &self.slab[key]) {
            Some(entry) if usize::from(entry.queue) < OBSERVERS => match entry.state {
                State::Awake => surplus + 1,
                _ => 0,
            },
            _ if surplus > 0 => surplus,
            Some(_) => key
                .is_some_and(|key| self.came_first(key, direction))
                .into(),
            None => {
                let overtakes = &mut self.overtakes[direction as usize];
                let may_overtake = *overtakes < MAX_OVERTAKES;
                *overtakes += u8::from(may_overtake);
                may_overtake.into()
            }
        }
    }

    /// Whether an observer has waited longer than the waiter whose turn it would take.
    pub(crate) fn came_first(&self, observer: WaitKey, direction: Direction) -> bool {
        let rival = self.queues[direction as usize].last_awake(&self.slab);
        let age = |key: WaitKey| self.arrivals.wrapping_sub(self.slab[key].arrival);
        rival.is_some_and(|rival| age(observer) > age(rival))
    }

    /// Adds a waiter at the back of its queue. There must be room for it.
    #[inline]
    pub(crate) fn insert(&mut self, direction: Direction, waiter: Waiter) -> WaitKey {
        let queue = match waiter.kind {
            Kind::Notify | Kind::HandOff => direction as usize,
            Kind::Observer | Kind::Persistent => OBSERVERS + direction as usize,
            Kind::Closing => CLOSING,
        };
        self.arrivals = self.arrivals.wrapping_add(1);
        let key = self.slab.insert(Entry {
            waker: Some(waiter.waker),
            arm: waiter.arm,
            arrival: self.arrivals,
            kind: waiter.kind,
            queue: queue as u8,
            state: State::Asleep,
            has_news: false,
        });
        self.link(key);
        key
    }

    /// Gives a registered waiter the waker in `waker`, which gets the old one in return. Returns
    /// whether the waiter had to join its queue again.
    #[inline]
    pub(crate) fn renew(&mut self, key: WaitKey, waker: &mut Option<Waker>) -> bool {
        let entry = &mut self.slab[key];
        let is_observer = usize::from(entry.queue) >= OBSERVERS;
        let rejoins = match entry.state {
            State::Asleep => false,
            State::Skipped => true,
            State::Awake if is_observer => true,
            // Its turn came after its last attempt, so the caller must not go to sleep.
            State::Awake | State::Done => return false,
        };
        mem::swap(&mut entry.waker, waker);
        if rejoins {
            self.unlink(key, State::Skipped);
            self.link(key);
        }
        rejoins
    }

    #[inline]
    pub(crate) fn is_asleep(&self, key: WaitKey) -> bool {
        self.slab[key].state == State::Asleep
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: WaitKey) -> Entry {
        self.unlink(key, State::Skipped);
        self.slab.remove(key)
    }

    /// Removes a waiter that gives up. Observers are told if that frees what was set aside for it.
    pub(crate) fn cancel(&mut self, key: WaitKey) -> Entry {
        let entry = &self.slab[key];
        if entry.state == State::Awake && usize::from(entry.queue) < OBSERVERS {
            self.announce_to(OBSERVERS + usize::from(entry.queue));
        }
        self.remove(key)
    }

    /// The next waiter to serve, if `available` reaches that far. If fewer are available than
    /// waiters are awake, the last of those lose their turn, and find that out when they run.
    #[inline]
    pub(crate) fn next_due(&mut self, direction: Direction, available: usize) -> Option<WaitKey> {
        let queue = &mut self.queues[direction as usize];
        while queue.awake() > available {
            let key = queue.retreat(&self.slab)?;
            self.slab[key].state = State::Asleep;
        }
        queue.first_asleep().filter(|_| queue.awake() < available)
    }

    /// Gives the next waiter its turn.
    #[inline]
    pub(crate) fn wake_next(&mut self, direction: Direction) -> Option<Waker> {
        self.wake_next_in(direction as usize)
    }

    /// Takes a waiter out of its queue, because its value has moved.
    #[inline]
    pub(crate) fn complete(&mut self, key: WaitKey) -> Option<Waker> {
        self.unlink(key, State::Done);
        self.slab[key].waker.take()
    }

    /// Tells the observers of one side that there is news. Call it before making the change: a
    /// select takes a persistent arm for idle until it is signalled.
    #[inline]
    pub(crate) fn announce(&mut self, direction: Direction) {
        if self.has_sleeping_observers(direction) {
            self.announce_to(OBSERVERS + direction as usize);
        }
    }

    pub(crate) fn announce_close(&mut self) {
        (OBSERVERS..=CLOSING).for_each(|queue| self.announce_to(queue));
    }

    /// Wakes one of the observers that have news, if there is one.
    #[inline]
    pub(crate) fn wake_observer(&mut self) -> Option<Waker> {
        let has_news = |&queue: &usize| {
            let first = self.queues[queue].first_asleep();
            first.is_some_and(|key| self.slab[key].has_news)
        };
        let queue = (OBSERVERS..CLOSING + 1).find(has_news)?;
        self.wake_next_in(queue)
    }

    /// The senders whose offers a receiver could take now. It cannot pair with its own select.
    pub(crate) fn offers(&self, receiver: Option<WaitKey>) -> impl Iterator<Item = WaitKey> {
        let senders = self.queues[Direction::Send as usize].sleepers(&self.slab);
        senders.filter(move |&sender| {
            let arms = self.arm(sender).zip(receiver.and_then(|key| self.arm(key)));
            !arms.is_some_and(|(theirs, own)| theirs.is_sibling_of(own))
        })
    }

    /// How many `offers` there are, or at least more than the queued receivers need.
    #[inline]
    pub(crate) fn count_offers(&self, receiver: Option<WaitKey>) -> usize {
        // A select that also sends on this channel receives as an observer.
        if receiver.is_some_and(|key| usize::from(self.slab[key].queue) >= OBSERVERS) {
            let enough = self.queued(Direction::Recv) + 1;
            self.offers(receiver).take(enough).count()
        } else {
            self.asleep(Direction::Send)
        }
    }

    /// Commits the first of the `offers` to `receiver`. If that belongs to a select that is not
    /// waiting, it leaves the queue instead.
    #[inline]
    pub(crate) fn claim_offer(&mut self, receiver: Option<WaitKey>) -> Option<WaitKey> {
        let sender = self.offers(receiver).next()?;
        if self.arm(sender).is_none_or(ArmRef::claim) {
            return Some(sender);
        }
        self.unlink(sender, State::Skipped);
        None
    }

    /// The sleeping threads that a sender could hand a value to. One that can wait leaves an offer
    /// instead if a task is first in line.
    pub(crate) fn receiving_threads(&self, turn: Turn) -> impl Iterator<Item = WaitKey> {
        let queue = &self.queues[Direction::Recv as usize];
        let (queued, observers) = match turn {
            Turn::InOrder if queue.asleep() > 0 => (1, 0),
            _ if self.hand_offs == 0 => (0, usize::MAX),
            _ => (usize::MAX, usize::MAX),
        };
        let plain = queue.sleepers(&self.slab).take(queued);
        let observing = self.queues[OBSERVERS + Direction::Recv as usize].sleepers(&self.slab);
        (plain.chain(observing.take(observers))).filter(|&key| match self.arm(key) {
            Some(arm) => arm.is_waiting_thread(),
            None => self.kind(key) == Kind::HandOff,
        })
    }

    /// How many waiters there is storage for. Every key's index is below that.
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.slab.capacity()
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.slab.is_full()
    }

    /// Where all waiters but the first live.
    pub(crate) fn storage(&mut self) -> &mut Vec<Node<Entry>> {
        self.slab.storage()
    }

    /// Gives up the storage that a crowd has left behind.
    #[inline]
    pub(crate) fn take_excess(&mut self) -> Option<Vec<Node<Entry>>> {
        self.slab.take_excess()
    }

    #[inline]
    fn link(&mut self, key: WaitKey) {
        let entry = &mut self.slab[key];
        (entry.state, entry.has_news) = (State::Asleep, false);
        self.hand_offs += u32::from(entry.accepts_values());
        self.queues[usize::from(entry.queue)].push_back(&mut self.slab, key);
    }

    /// Does nothing to a waiter that is in no queue.
    #[inline]
    fn unlink(&mut self, key: WaitKey, outcome: State) {
        let entry = &mut self.slab[key];
        let (index, is_awake) = match entry.state {
            State::Done | State::Skipped => return,
            state => (usize::from(entry.queue), state == State::Awake),
        };
        entry.state = outcome;
        self.hand_offs -= u32::from(entry.accepts_values());
        let queue = &mut self.queues[index];
        queue.unlink(&mut self.slab, key, is_awake);
        if index < OBSERVERS && queue.len() == 0 {
            self.overtakes[index] = 0;
        }
    }

    #[inline]
    fn wake_next_in(&mut self, queue: usize) -> Option<Waker> {
        let key = self.queues[queue].advance(&self.slab)?;
        let entry = &mut self.slab[key];
        entry.state = State::Awake;
        entry.waker.take()
    }

    #[inline(never)]
    fn announce_to(&mut self, queue: usize) {
        let mut observer = self.queues[queue].last();
        while let Some(key) = observer.filter(|&key| !self.slab[key].has_news) {
            let entry = &mut self.slab[key];
            entry.has_news = true;
            if entry.kind == Kind::Persistent {
                entry.arm.iter().for_each(ArmRef::signal);
            }
            observer = self.slab.previous(key);
        }
    }
}

impl Entry {
    #[inline]
    fn accepts_values(&self) -> bool {
        self.kind == Kind::HandOff && self.queue == Direction::Recv as u8
    }
}
