//! The parties that wait on an unbuffered channel with a waker. All under the channel's lock.

use std::sync::Arc;

use crate::flavour::{ErasedValue, Parcel, SharedValue};
use crate::wait::{Direction, Line, Role, Ticket, Waiter, Wakeups};

pub(super) struct Lobby<T> {
    /// An offer leaves only when taken or withdrawn, so a sender that finds its own gone is done.
    offers: Line<Offer<T>, 0>,
    /// Receivers that may be threads: those that are, and observers.
    takers: Line<Waiter, 1>,
    tasks: Line<Waiter, 2>,
    /// Values handed to takers that have yet to collect them.
    gifts: Vec<(Ticket, T)>,
}

pub(super) struct Offer<T> {
    goods: Goods<T>,
    /// `None` once closing has woken it.
    sender: Option<Waiter>,
}

/// A [`Parcel`] in the channel's keeping.
enum Goods<T> {
    Own(Option<T>),
    Shared(Arc<SharedValue<T>>),
    Erased(Arc<dyn ErasedValue<T>>),
}

impl<T> Offer<T> {
    pub(super) fn give_back(self, value: &mut Option<T>) {
        if let Goods::Own(own) = self.goods {
            *value = own;
        }
    }
}

impl<T> Default for Lobby<T> {
    fn default() -> Self {
        Self {
            offers: Line::default(),
            takers: Line::default(),
            tasks: Line::default(),
            gifts: Vec::new(),
        }
    }
}

#[inline]
fn is_thread(role: Role) -> bool {
    role == Role::Thread
}

#[inline]
fn is_stranger(waiter: &Waiter, asker: Option<&Waiter>) -> bool {
    !asker.is_some_and(|asker| asker.is_sibling_of(waiter))
}

impl<T> Lobby<T> {
    #[inline(always)]
    pub(super) fn has_offers(&self) -> bool {
        !self.offers.is_empty()
    }

    #[inline(always)]
    pub(super) fn has_receivers(&self) -> bool {
        !self.takers.is_empty() || !self.tasks.is_empty()
    }

    fn senders(&self) -> impl Iterator<Item = &Waiter> {
        self.offers.iter().filter_map(|offer| offer.sender.as_ref())
    }

    #[inline(always)]
    pub(super) fn has_partner(&self, direction: Direction, asker: Option<&Waiter>) -> bool {
        let role = |waiter: &Waiter| waiter.waiting_as().filter(|_| is_stranger(waiter, asker));
        match direction {
            Direction::Send => {
                !self.takers.is_empty() && self.takers.iter().filter_map(role).any(is_thread)
            }
            Direction::Recv => {
                self.has_offers() && self.senders().any(|sender| role(sender).is_some())
            }
        }
    }

    /// How many partners for a party going in `direction` have ever come.
    pub(super) fn arrivals(&self, direction: Direction) -> u64 {
        match direction {
            Direction::Send => self.takers.arrivals(),
            Direction::Recv => self.offers.arrivals(),
        }
    }

    /// How many senders and receivers are waiting.
    pub(super) fn waiting(&self) -> (usize, usize) {
        let receivers = self.takers.iter().chain(self.tasks.iter());
        (
            self.senders().filter_map(Waiter::waiting_as).count(),
            receivers.filter_map(Waiter::waiting_as).count(),
        )
    }

    /// Gives the value to the first thread that will have it.
    #[inline(always)]
    pub(super) fn hand_over(&mut self, value: &mut Option<T>, wakeups: &mut Wakeups) -> bool {
        let Some((ticket, taker)) = self.takers.remove_first(|taker| taker.claim(is_thread)) else {
            return false;
        };
        self.gifts.extend(value.take().map(|value| (ticket, value)));
        taker.wake(wakeups);
        true
    }

    /// Takes the first offer that still stands.
    #[inline(always)]
    pub(super) fn take_offer(&mut self, value: &mut Option<T>, wakeups: &mut Wakeups) -> bool {
        let claim = |offer: &Offer<T>| {
            offer
                .sender
                .as_ref()
                .is_some_and(|sender| sender.claim(|_| true))
        };
        let Some((_, Offer { goods, sender })) = self.offers.remove_first(claim) else {
            return false;
        };
        *value = match goods {
            Goods::Own(own) => own,
            Goods::Shared(shared) => shared.lock().take(),
            Goods::Erased(erased) => erased.take(),
        };
        if let Some(sender) = sender {
            sender.wake(wakeups);
        }
        true
    }

    #[inline(always)]
    pub(super) fn add_offer(
        &mut self,
        parcel: Parcel<'_, T>,
        sender: Waiter,
        wakeups: &mut Wakeups,
    ) -> Ticket {
        self.announce_offer(Some(&sender), wakeups);
        let goods = match parcel {
            Parcel::Own(value) => Goods::Own(value.take()),
            Parcel::Shared(shared) => Goods::Shared(shared.clone()),
            Parcel::Erased(erased) => Goods::Erased(erased),
        };
        let sender = Some(sender);
        self.offers.push_back(Offer { goods, sender })
    }

    /// Wakes one task, and every taker, none of which could be handed the value.
    #[inline(always)]
    pub(super) fn announce_offer(&mut self, sender: Option<&Waiter>, wakeups: &mut Wakeups) {
        if let Some((_, task)) = self.tasks.remove_first(|task| is_stranger(task, sender)) {
            task.wake(wakeups);
        }
        while let Some((_, taker)) = self.takers.remove_first(|taker| is_stranger(taker, sender)) {
            taker.wake(wakeups);
        }
    }

    #[inline(always)]
    pub(super) fn remove_offer(&mut self, ticket: Ticket) -> Option<Offer<T>> {
        self.offers.remove(ticket)
    }

    #[inline(always)]
    pub(super) fn add_receiver(&mut self, receiver: Waiter) -> Ticket {
        match receiver.role() {
            Role::Task => self.tasks.push_back(receiver),
            Role::Thread | Role::Observer => self.takers.push_back(receiver),
        }
    }

    /// Returns the receiver if it is still listed, and puts its gift, if any, in `value`.
    #[inline(always)]
    pub(super) fn remove_receiver(
        &mut self,
        ticket: Ticket,
        value: &mut Option<T>,
    ) -> Option<Waiter> {
        if let Some(index) = self.gifts.iter().position(|gift| gift.0 == ticket) {
            *value = Some(self.gifts.swap_remove(index).1);
        }
        self.tasks
            .remove(ticket)
            .or_else(|| self.takers.remove(ticket))
    }

    /// Offers stay, for their senders to take back.
    pub(super) fn wake_all(&mut self, wakeups: &mut Wakeups) {
        for sender in self
            .offers
            .iter_mut()
            .filter_map(|offer| offer.sender.take())
        {
            sender.wake(wakeups);
        }
        while let Some(receiver) = self.takers.pop_front().or_else(|| self.tasks.pop_front()) {
            receiver.wake(wakeups);
        }
    }
}
