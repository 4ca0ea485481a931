//! Everybody who waits on one channel, and whose turn it is.
//!
//! Senders wait for slots and receivers for values, each in a queue of their own. When `n` are
//! available, they are set aside for the first `n` waiters, and exactly those are awake. A call
//! that overtakes them puts the last of those back to sleep, in its place.
//!
//! An *observer* may never come back, so nothing is set aside for it. It waits in a separate queue,
//! and is woken as well as the next waiter.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::task::Waker;

use super::queue::{Node, Slab, WaitQueue};
use super::{ArmRef, Census, Direction, Turn, WaitKey};
use crate::queue::discard_panic;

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

/// What a send carries from one attempt to the next.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    /// `Some` while it is registered.
    pub(crate) key: Option<WaitKey>,
    /// Zero unless the channel is bounded by weight and the unsent value has been weighed.
    pub(crate) weight: usize,
}

/// A waiter that is asleep, for a deadlock report.
#[cfg(feature = "exec")]
pub(crate) struct Sleeper {
    /// The address of the task's waker.
    pub(crate) waker: usize,
    /// `None` if it waits only for the close.
    pub(crate) direction: Option<Direction>,
    /// The address of the selector that holds a clone of that waker, if one does.
    pub(crate) selector: Option<usize>,
    /// Whether the channel holds a clone too.
    pub(crate) is_held: bool,
}

/// A request to register.
#[derive(Clone, Copy)]
pub(crate) struct Waiter<'a> {
    pub(crate) waker: &'a Waker,
    pub(crate) kind: Kind,
    /// The select that a partner must claim, or that a persistent arm signals.
    pub(crate) arm: Option<&'a ArmRef>,
}

/// A waker belongs to another task. If it panics, the hook reports that, but it must not cost this
/// caller the value in its hands, or the other waiters their wake-ups.
#[inline]
pub(crate) fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        panic::catch_unwind(AssertUnwindSafe(|| waker.wake())).unwrap_or_else(discard_panic);
    }
}

/// What is left of a waiter that has been removed, to be dropped outside the lock.
type Remains = (Option<Waker>, Option<ArmRef>);

/// A registered waiter.
#[derive(Default)]
pub(crate) struct Entry {
    /// `None` from a wake-up until the waiter registers again.
    waker: Option<Waker>,
    arm: Option<ArmRef>,
    /// See [`Place::weight`].
    weight: usize,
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
    /// The observers that are arms of a select.
    observing_arms: u32,
    /// The waiters of any kind but `Notify`.
    special: u32,
    overtakes: [u8; 2],
    /// The streams that are asleep.
    sleeping_streams: u32,
    /// The weight of the senders that are awake. Unless the channel is closed it fits in its limit,
    /// or is a single value's, so it wraps only when it no longer matters.
    weight_set_aside: usize,
}

impl Waiters {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.slab.is_empty()
    }

    /// Whether every waiter needs nothing but to be woken in its turn.
    #[inline]
    pub(crate) fn are_plain(&self) -> bool {
        self.special == 0
    }

    #[inline]
    pub(crate) fn census(&self, direction: Direction) -> Census {
        self.queues[direction as usize].census()
    }

    /// How many values or slots are spoken for.
    #[inline]
    pub(crate) fn queued(&self, direction: Direction) -> usize {
        self.queues[direction as usize].census().queued()
    }

    #[inline]
    pub(crate) fn awake(&self, direction: Direction) -> usize {
        self.queues[direction as usize].census().awake()
    }

    #[inline]
    pub(crate) fn asleep(&self, direction: Direction) -> usize {
        self.queues[direction as usize].census().asleep()
    }

    #[inline]
    pub(crate) fn has_observers(&self, direction: Direction) -> bool {
        self.queues[OBSERVERS + direction as usize]
            .census()
            .queued()
            > 0
    }

    #[inline]
    pub(crate) fn has_sleeping_observers(&self, direction: Direction) -> bool {
        self.queues[OBSERVERS + direction as usize]
            .census()
            .asleep()
            > 0
    }

    #[inline]
    pub(crate) fn are_all_awake(&self) -> bool {
        self.is_empty() || self.queues.iter().all(|queue| queue.census().asleep() == 0)
    }

    /// Whether a call of the other direction has anybody to wake.
    #[inline]
    pub(crate) fn has_sleepers(&self, direction: Direction) -> bool {
        self.asleep(direction) > 0 || self.has_sleeping_observers(direction)
    }

    #[inline]
    pub(crate) fn sleeping_streams(&self) -> u32 {
        self.sleeping_streams
    }

    /// How many are registered.
    #[cfg(feature = "exec")]
    pub(crate) fn len(&self) -> usize {
        self.queues
            .iter()
            .map(|queue| queue.census().queued())
            .sum()
    }

    #[cfg(feature = "exec")]
    pub(crate) fn sleepers(&self) -> impl Iterator<Item = Sleeper> {
        let keys = self
            .queues
            .iter()
            .flat_map(|queue| queue.sleepers(&self.slab));
        keys.filter_map(|key| {
            let entry = &self.slab[key];
            let through_selector = entry.arm.as_ref().and_then(ArmRef::waker_and_selector);
            let own = (entry.waker.as_ref()).filter(|_| entry.kind != Kind::Persistent);
            Some(Sleeper {
                waker: (own.map(|it| it.data().addr())).or(through_selector.map(|it| it.0))?,
                direction: (entry.kind != Kind::Closing).then(|| entry.direction()),
                selector: through_selector.map(|it| it.1),
                is_held: own.is_some(),
            })
        })
    }

    /// Leaves out the persistent arms of selects that are not in a call.
    pub(crate) fn waiting_observers(&self, direction: Direction) -> usize {
        let queue = &self.queues[OBSERVERS + direction as usize];
        if self.observing_arms == 0 {
            return queue.census().asleep();
        }
        let sleepers = queue.sleepers(&self.slab);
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

    /// Whether all waiters are plain, and a call can take one of `available` without overtaking.
    #[inline]
    pub(crate) fn is_plain_turn(
        &self,
        direction: Direction,
        key: Option<WaitKey>,
        available: usize,
    ) -> bool {
        self.are_plain()
            && match key {
                None => available > self.queued(direction),
                Some(key) => available > 0 && self.slab[key].state == State::Awake,
            }
    }

    /// How many of the `available` values or slots a call may take now. `key` is its own, if it
    /// has registered. The caller must take at least one if it may.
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
                .is_some_and(|key| self.came_first(key, direction, available))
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
    pub(crate) fn came_first(
        &self,
        observer: WaitKey,
        direction: Direction,
        available: usize,
    ) -> bool {
        let queue = &self.queues[direction as usize];
        // Observers are woken first, so that waiter may still be asleep.
        let due = queue
            .first_asleep()
            .filter(|_| queue.census().awake() < available);
        let rival = due.or_else(|| queue.last_awake(&self.slab));
        let age = |key: WaitKey| self.arrivals.wrapping_sub(self.slab[key].arrival);
        rival.is_some_and(|rival| age(observer) > age(rival))
    }

    /// Adds a waiter at the back of its queue. There must be room for it.
    #[inline(always)]
    pub(crate) fn insert(&mut self, direction: Direction, kind: Kind, waker: Waker) -> WaitKey {
        let queue = match kind {
            Kind::Notify | Kind::HandOff => direction as usize,
            Kind::Observer | Kind::Persistent => OBSERVERS + direction as usize,
            Kind::Closing => CLOSING,
        };
        self.arrivals = self.arrivals.wrapping_add(1);
        self.special += u32::from(kind != Kind::Notify);
        self.sleeping_streams += u32::from(kind == Kind::Observer);
        self.hand_offs += u32::from(accepts_values(kind, queue));
        let key = self.slab.occupy();
        let entry = &mut self.slab[key];
        (entry.arrival, entry.kind, entry.queue) = (self.arrivals, kind, queue as u8);
        (entry.state, entry.has_news) = (State::Asleep, false);
        // A vacant entry has no waker, so there is nothing to drop.
        mem::forget(entry.waker.replace(waker));
        self.queues[queue].push_back(&mut self.slab, key);
        key
    }

    pub(crate) fn annotate(&mut self, key: WaitKey, arm: Option<ArmRef>, weight: usize) {
        let entry = &mut self.slab[key];
        (entry.arm, entry.weight) = (arm, weight);
        self.observing_arms += u32::from(entry.is_observing_arm());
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
            let entry = &mut self.slab[key];
            (entry.state, entry.has_news) = (State::Asleep, false);
            self.sleeping_streams += u32::from(entry.kind == Kind::Observer);
            self.queues[usize::from(entry.queue)].push_back(&mut self.slab, key);
        }
        rejoins
    }

    #[inline]
    pub(crate) fn is_asleep(&self, key: WaitKey) -> bool {
        self.slab[key].state == State::Asleep
    }

    #[inline]
    pub(crate) fn remove(&mut self, key: WaitKey) -> Remains {
        self.unlink(key, State::Skipped);
        self.slab.vacate(key);
        let entry = &mut self.slab[key];
        entry.weight = 0;
        self.special -= u32::from(entry.kind != Kind::Notify);
        self.observing_arms -= u32::from(entry.is_observing_arm());
        (entry.waker.take(), entry.arm.take())
    }

    /// Removes a plain waiter that is awake, and so has nothing left to drop.
    #[inline(always)]
    pub(crate) fn remove_awake(&mut self, direction: Direction, key: WaitKey) {
        self.leave_queue(direction as usize, key, true);
        self.slab.vacate(key);
    }

    /// Removes a plain waiter that is asleep.
    #[inline(always)]
    pub(crate) fn remove_asleep(&mut self, key: WaitKey) -> (Direction, Option<Waker>) {
        let entry = &mut self.slab[key];
        let (direction, waker) = (entry.direction(), entry.waker.take());
        self.leave_queue(direction as usize, key, false);
        self.slab.vacate(key);
        (direction, waker)
    }

    /// The next waiter to serve, if `available` reaches that far. If fewer are available than
    /// waiters are awake, the last of those lose their turn, and find that out when they run.
    #[inline]
    pub(crate) fn next_due(&mut self, direction: Direction, available: usize) -> Option<WaitKey> {
        let queue = &mut self.queues[direction as usize];
        while queue.census().awake() > available {
            let key = queue.retreat(&self.slab)?;
            let entry = &mut self.slab[key];
            entry.state = State::Asleep;
            self.weight_set_aside = self.weight_set_aside.wrapping_sub(entry.weight);
        }
        queue
            .first_asleep()
            .filter(|_| queue.census().awake() < available)
    }

    pub(crate) fn weight(&self, key: WaitKey) -> usize {
        self.slab[key].weight
    }

    pub(crate) fn weight_set_aside(&self) -> u128 {
        self.weight_set_aside as u128
    }

    pub(crate) fn weight_of_last_awake(&self) -> Option<usize> {
        let key = self.queues[Direction::Send as usize].last_awake(&self.slab)?;
        Some(self.weight(key))
    }

    pub(crate) fn weight_of_first_asleep(&self) -> Option<usize> {
        let key = self.queues[Direction::Send as usize].first_asleep()?;
        Some(self.weight(key))
    }

    /// Must come before `wake_next` for a sender that may have a weight.
    pub(crate) fn set_weight_aside(&mut self) {
        let weight = self.weight_of_first_asleep().unwrap_or(0);
        self.weight_set_aside = self.weight_set_aside.wrapping_add(weight);
    }

    /// Gives the next waiter its turn.
    #[inline(always)]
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

    #[inline]
    pub(crate) fn announce_close(&mut self) {
        if !self.are_plain() {
            (OBSERVERS..=CLOSING).for_each(|queue| self.announce_to(queue));
        }
    }

    /// Whether an observer has news, and is yet to be woken.
    #[inline]
    pub(crate) fn has_news(&self) -> bool {
        !self.are_plain() && self.queue_with_news().is_some()
    }

    pub(crate) fn wake_observer(&mut self) -> Option<Waker> {
        let queue = self.queue_with_news()?;
        let key = self.queues[queue].first_asleep()?;
        self.sleeping_streams -= u32::from(self.kind(key) == Kind::Observer);
        self.wake_next_in(queue)
    }

    #[inline]
    fn queue_with_news(&self) -> Option<usize> {
        (OBSERVERS..CLOSING + 1).find(|&queue| {
            let first = self.queues[queue].first_asleep();
            first.is_some_and(|key| self.slab[key].has_news)
        })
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
    /// instead if a task or an observer may be first in line.
    pub(crate) fn receiving_threads(&self, turn: Turn) -> impl Iterator<Item = WaitKey> {
        let queue = &self.queues[Direction::Recv as usize];
        let observers = if self.observing_arms == 0 {
            0
        } else {
            usize::MAX
        };
        let (queued, observers) = match turn {
            Turn::InOrder | Turn::Paced if queue.census().asleep() > 0 => (
                usize::from(!self.has_sleeping_observers(Direction::Recv)),
                0,
            ),
            _ if self.hand_offs == 0 => (0, observers),
            _ => (usize::MAX, observers),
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

    /// Whether a crowd has left storage behind.
    #[inline]
    pub(crate) fn has_excess(&self) -> bool {
        self.slab.has_excess()
    }

    #[inline]
    pub(crate) fn take_excess(&mut self) -> Option<Vec<Node<Entry>>> {
        self.slab.take_excess()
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
        if is_awake {
            self.weight_set_aside = self.weight_set_aside.wrapping_sub(entry.weight);
        } else {
            self.sleeping_streams -= u32::from(entry.kind == Kind::Observer);
        }
        self.hand_offs -= u32::from(accepts_values(entry.kind, index));
        self.leave_queue(index, key, is_awake);
    }

    #[inline(always)]
    fn leave_queue(&mut self, index: usize, key: WaitKey, is_awake: bool) {
        let queue = &mut self.queues[index];
        queue.unlink(&mut self.slab, key, is_awake);
        if index < OBSERVERS && queue.census().queued() == 0 {
            self.overtakes[index] = 0;
        }
    }

    #[inline(always)]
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
    fn direction(&self) -> Direction {
        [Direction::Send, Direction::Recv][usize::from(self.queue) % OBSERVERS]
    }

    fn is_observing_arm(&self) -> bool {
        self.arm.is_some() && usize::from(self.queue) >= OBSERVERS
    }
}

#[inline]
fn accepts_values(kind: Kind, queue: usize) -> bool {
    kind == Kind::HandOff && queue == Direction::Recv as usize
}
