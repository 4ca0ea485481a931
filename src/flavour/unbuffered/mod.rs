//! Unbuffered channels: a value passes only when a sender and a receiver meet.
//!
//! 1. A waiting sender leaves its value on offer, and a receiver takes it from there.
//! 2. A waiting thread may be handed a value, because it is certain to return it. A waiting task
//!    is only woken, and takes an offer in its own poll. So no dropped receive loses a value.
//! 3. Nobody starts to wait while a partner that it could complete with is waiting.
//! 4. A select takes part only through its claim, so at most one of its arms is completed.
//!
//! A party waits first at the *desk*, which has one seat for each side and shares a cache line with
//! the lock. A task sits there only within one poll, when it is as certain to return as a thread.
//! Whoever must sleep, and every select, joins the *lobby*.

mod lobby;

use self::lobby::Lobby;
use super::{Enrolment, Flavour, Gauge, Leftovers, Level, Miss, Parcel, Port, Stats, Withdrawn};
use crate::error::ChannelError;
use crate::queue::{Backlog, Pocket};
use crate::sync::{AtomicU64, Guard, Ordering, Patience, SpinLock};
use crate::wait::{Direction, Ticket, Waiter, Wakeups};

const CLOSED: u64 = 1;
/// The sender's seat is taken, and its value is in `offer`.
const SENDER_SEATED: u64 = 1 << 1;
/// The receiver's seat is taken, by one who has no value yet.
const RECEIVER_SEATED: u64 = 1 << 2;
/// The receiver's seat is taken, by one whose value is in `gift`.
const RECEIVER_SERVED: u64 = 1 << 3;
const OFFERS_IN_LOBBY: u64 = 1 << 4;
const RECEIVERS_IN_LOBBY: u64 = 1 << 5;
/// The remaining bits count the values that have passed.
const ONE_PASSED: u64 = 1 << 6;

#[repr(C, align(64))]
pub(crate) struct Unbuffered<T> {
    /// Written only under the lock. Seated threads spin on it.
    board: AtomicU64,
    desk: SpinLock<Desk<T>>,
}

struct Desk<T> {
    offer: Pocket<T>,
    gift: Pocket<T>,
    lobby: Option<Box<Lobby<T>>>,
}

/// The lock, with a copy of the board that is published on unlocking.
struct Locked<'a, T> {
    board: u64,
    published: &'a AtomicU64,
    desk: Guard<'a, Desk<T>>,
}

impl<T> Drop for Locked<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // Release pairs with the Acquire in `Unbuffered::board`.
        self.published.store(self.board, Ordering::Release);
    }
}

impl<T> Locked<'_, T> {
    #[inline]
    fn shows(&self, flags: u64) -> bool {
        self.board & flags != 0
    }

    /// Runs `action` on the lobby, and brings the board up to date with it.
    #[inline(always)]
    fn in_lobby<R>(&mut self, action: impl FnOnce(&mut Lobby<T>) -> R) -> R {
        let lobby = self.desk.lobby.get_or_insert_default();
        let result = action(lobby);
        self.board &= !(OFFERS_IN_LOBBY | RECEIVERS_IN_LOBBY);
        self.board |= u64::from(lobby.has_offers()) * OFFERS_IN_LOBBY;
        self.board |= u64::from(lobby.has_receivers()) * RECEIVERS_IN_LOBBY;
        result
    }

    #[inline]
    fn give(&mut self, value: &mut Option<T>, wakeups: &mut Wakeups) -> Result<(), Miss> {
        if self.shows(CLOSED) {
            return Err(Miss::Closed);
        }
        // The lobby first: its threads have waited longest.
        if !(self.shows(RECEIVERS_IN_LOBBY)
            && self.in_lobby(|lobby| lobby.hand_over(value, wakeups)))
        {
            if !self.shows(RECEIVER_SEATED) {
                return Err(Miss::NotReady);
            }
            self.desk.gift.fill_from(value);
            self.board ^= RECEIVER_SEATED | RECEIVER_SERVED;
        }
        self.board = self.board.wrapping_add(ONE_PASSED);
        Ok(())
    }

    #[inline]
    fn take(&mut self, value: &mut Option<T>, wakeups: &mut Wakeups) -> Result<(), Miss> {
        if self.shows(CLOSED) {
            return Err(Miss::Closed);
        }
        // The desk first: a sender sits down only when the lobby has no offers.
        if self.shows(SENDER_SEATED) {
            *value = self.desk.offer.take();
            self.board ^= SENDER_SEATED;
        } else if !(self.shows(OFFERS_IN_LOBBY)
            && self.in_lobby(|lobby| lobby.take_offer(value, wakeups)))
        {
            return Err(Miss::NotReady);
        }
        self.board = self.board.wrapping_add(ONE_PASSED);
        Ok(())
    }

    /// Whether a party going in `direction` would complete. It ignores its own select's arms.
    #[inline(always)]
    fn has_partner(&self, direction: Direction, asker: Option<&Waiter>) -> bool {
        let seat = match direction {
            Direction::Send => RECEIVER_SEATED,
            Direction::Recv => SENDER_SEATED,
        };
        let lobby = self.desk.lobby.as_ref();
        self.shows(seat) || lobby.is_some_and(|lobby| lobby.has_partner(direction, asker))
    }

    #[inline(always)]
    fn is_ready(&self, direction: Direction, asker: Option<&Waiter>) -> bool {
        self.shows(CLOSED) || self.has_partner(direction, asker)
    }
}

impl<T> Unbuffered<T> {
    pub(crate) fn new() -> Self {
        let desk = Desk {
            offer: Pocket::new(),
            gift: Pocket::new(),
            lobby: None,
        };
        Self {
            board: AtomicU64::new(0),
            desk: SpinLock::new(desk),
        }
    }

    #[inline]
    fn board(&self) -> u64 {
        // Acquire pairs with the Release in `Locked::drop`: a seated sender, who leaves without
        // locking, sees what its receiver did before they met.
        self.board.load(Ordering::Acquire)
    }

    #[inline]
    fn lock(&self) -> Locked<'_, T> {
        let desk = self.desk.lock();
        Locked {
            board: self.board(),
            published: &self.board,
            desk,
        }
    }

    /// Sends, waiting at the desk for as long as `patience` lasts.
    #[inline]
    fn give_patiently(&self, value: &mut Option<T>, patience: &mut Patience) -> Result<(), Miss> {
        const SEAT_BARRED: u64 = SENDER_SEATED | OFFERS_IN_LOBBY;
        let passed = loop {
            let mut wakeups = Wakeups::default();
            let mut locked = self.lock();
            match locked.give(value, &mut wakeups) {
                Err(Miss::NotReady) => {}
                result => return result,
            }
            // An offer would have to wake one of them. A receiver that is running comes sooner.
            if locked.shows(RECEIVERS_IN_LOBBY) {
                drop(locked);
                if patience.spin_for(|| self.board() & (RECEIVER_SEATED | CLOSED) != 0) {
                    continue;
                }
                return Err(Miss::NotReady);
            }
            if !locked.shows(SEAT_BARRED) {
                locked.desk.offer.fill_from(value);
                locked.board |= SENDER_SEATED;
                break locked.board / ONE_PASSED;
            }
            drop(locked);
            let may_try =
                |board| board & SEAT_BARRED == 0 || board & (CLOSED | RECEIVER_SEATED) != 0;
            if !patience.wait_for(|| may_try(self.board())) {
                return Err(Miss::NotReady);
            }
        };
        // No receiver waits while this offer stands (rule 3), so it is the next value to pass.
        let is_taken = |board| board / ONE_PASSED != passed;
        let is_over = |board| is_taken(board) || board & CLOSED != 0;
        if patience.wait_for(|| is_over(self.board())) && is_taken(self.board()) {
            return Ok(());
        }
        let mut locked = self.lock();
        if is_taken(locked.board) {
            return Ok(());
        }
        *value = locked.desk.offer.take();
        locked.board ^= SENDER_SEATED;
        Err(Miss::NotReady)
    }

    /// Receives, waiting at the desk for as long as `patience` lasts.
    #[inline]
    fn take_patiently(&self, value: &mut Option<T>, patience: &mut Patience) -> Result<(), Miss> {
        const SEAT_BARRED: u64 = RECEIVER_SEATED | RECEIVER_SERVED;
        loop {
            let mut wakeups = Wakeups::default();
            let mut locked = self.lock();
            match locked.take(value, &mut wakeups) {
                Err(Miss::NotReady) => {}
                result => return result,
            }
            if !locked.shows(SEAT_BARRED) {
                locked.board |= RECEIVER_SEATED;
                break;
            }
            drop(locked);
            let may_try = |board| {
                board & SEAT_BARRED == 0 || board & (CLOSED | SENDER_SEATED | OFFERS_IN_LOBBY) != 0
            };
            if !patience.wait_for(|| may_try(self.board())) {
                return Err(Miss::NotReady);
            }
        }
        patience.wait_for(|| self.board() & (RECEIVER_SERVED | CLOSED) != 0);
        let mut locked = self.lock();
        locked.board &= !SEAT_BARRED;
        *value = locked.desk.gift.take();
        if value.is_some() {
            Ok(())
        } else {
            Err(Miss::NotReady)
        }
    }
}

impl<T> Gauge for Unbuffered<T> {
    fn looks_ready(&self, direction: Direction) -> bool {
        let signs = match direction {
            Direction::Send => CLOSED | RECEIVER_SEATED | RECEIVERS_IN_LOBBY,
            Direction::Recv => CLOSED | SENDER_SEATED | OFFERS_IN_LOBBY,
        };
        self.board() & signs != 0
    }

    fn idle_stamp(&self, direction: Direction) -> Option<u64> {
        let locked = self.lock();
        // A thread that sat down and left unserved was never known to have arrived.
        let arrivals = locked
            .desk
            .lobby
            .as_ref()
            .map_or(0, |lobby| lobby.arrivals(direction));
        (!locked.is_ready(direction, None)).then_some(locked.board / ONE_PASSED + arrivals)
    }

    fn pass_on(&self, direction: Direction) {
        let mut wakeups = Wakeups::default();
        let mut locked = self.lock();
        // Senders are woken only to be told that they are done.
        if direction == Direction::Recv && locked.has_partner(direction, None) {
            locked.in_lobby(|lobby| lobby.announce_offer(None, &mut wakeups));
        }
    }

    fn level(&self) -> Level {
        let locked = self.lock();
        let can = |direction| !locked.shows(CLOSED) && locked.has_partner(direction, None);
        Level {
            len: 0,
            is_full: true,
            can_send: can(Direction::Send),
            can_recv: can(Direction::Recv),
        }
    }

    fn capacity(&self) -> Option<usize> {
        Some(0)
    }

    fn set_capacity(&self, _: usize) -> Result<(), ChannelError> {
        Err(ChannelError::fixed_capacity(&"an unbuffered channel"))
    }

    fn is_closed(&self) -> bool {
        self.board() & CLOSED != 0
    }

    fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        if self.board() & (OFFERS_IN_LOBBY | RECEIVERS_IN_LOBBY) != 0 {
            (stats.waiting_senders, stats.waiting_receivers) =
                self.lock().in_lobby(|lobby| lobby.waiting());
        }
        stats.sent = self.board() / ONE_PASSED;
        stats.received = stats.sent;
        stats
    }
}

impl<T> Port for Unbuffered<T> {
    type Value = T;

    fn give(&self, value: &mut Option<T>) -> Result<(), Miss> {
        let mut wakeups = Wakeups::default();
        self.lock().give(value, &mut wakeups)
    }

    fn take(&self, value: &mut Option<T>) -> Result<(), Miss> {
        let mut wakeups = Wakeups::default();
        self.lock().take(value, &mut wakeups)
    }

    #[inline]
    fn meet(
        &self,
        direction: Direction,
        value: &mut Option<T>,
        patience: &mut Patience,
    ) -> Result<(), Miss> {
        match direction {
            Direction::Send => self.give_patiently(value, patience),
            Direction::Recv => self.take_patiently(value, patience),
        }
    }

    fn enlist_sender(&self, parcel: Parcel<'_, T>, waiter: Waiter) -> Enrolment {
        let mut wakeups = Wakeups::default();
        let mut locked = self.lock();
        if locked.is_ready(Direction::Send, Some(&waiter)) {
            return Enrolment::Ready;
        }
        Enrolment::Listed(locked.in_lobby(|lobby| lobby.add_offer(parcel, waiter, &mut wakeups)))
    }

    fn withdraw_sender(&self, ticket: Ticket, value: &mut Option<T>) -> Withdrawn {
        let offer = self.lock().in_lobby(|lobby| lobby.remove_offer(ticket));
        offer.map_or(Withdrawn::Completed, |offer| {
            offer.give_back(value);
            Withdrawn::Unwoken
        })
    }

    fn enlist_receiver(&self, waiter: Waiter) -> Enrolment {
        let mut locked = self.lock();
        if locked.is_ready(Direction::Recv, Some(&waiter)) {
            return Enrolment::Ready;
        }
        Enrolment::Listed(locked.in_lobby(|lobby| lobby.add_receiver(waiter)))
    }

    fn withdraw_receiver(&self, ticket: Ticket, value: &mut Option<T>) -> Withdrawn {
        let waiter = self
            .lock()
            .in_lobby(|lobby| lobby.remove_receiver(ticket, value));
        if value.is_some() {
            Withdrawn::Completed
        } else {
            Withdrawn::from_listed(waiter)
        }
    }
}

impl<T> Flavour for Unbuffered<T> {
    fn close(&self, _: Leftovers, wakeups: &mut Wakeups) -> (bool, Option<Backlog<T>>) {
        let mut locked = self.lock();
        let was_open = !locked.shows(CLOSED);
        locked.board |= CLOSED;
        if locked.shows(OFFERS_IN_LOBBY | RECEIVERS_IN_LOBBY) {
            locked.in_lobby(|lobby| lobby.wake_all(wakeups));
        }
        (was_open, None)
    }
}
