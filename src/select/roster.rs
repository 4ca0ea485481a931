//! The arms of a `Select`, and how a long list avoids paying for its idle ones.
//!
//! An arm that is found idle leaves play and *stands* on its channel as an observer, between calls
//! too. The channel signals it, under the channel's lock, when anything changes, and it comes back.
//! So an arm out of play is known to be idle, and a call costs only as much as the arms in play.
//!
//! Timers signal nothing, and an unbuffered send must offer its value: those always stay in play.

use std::ops::Deref;
use std::sync::Arc;

use slab::Slab;

use super::choice::{Arms, Choice};
use crate::channel::{Arm, Call, Cargo, Endpoint, Incoming};
use crate::flavour::{Miss, Parcel, SharedValue};
use crate::sync::Patience;
use crate::wait::{ChannelId, Direction, Enlisted, Operation, Selector, Waiter};

/// Up to this many arms, looking at each costs less than standing.
const SHORT_LIST: usize = 8;

/// An arm with its result.
pub(super) trait Contender<T>: Arm + Send {
    /// The value that it received, or `None` if it sent one.
    fn result(&mut self) -> Result<Option<T>, Miss>;
}

impl<T: Send, H: Deref<Target: Endpoint<Value = T>> + Send> Contender<T> for Call<H, Incoming<T>> {
    fn result(&mut self) -> Result<Option<T>, Miss> {
        self.received().map(Some)
    }
}

impl<T: Send, H: Deref<Target: Endpoint<Value = T>> + Send> Contender<T> for Call<H, Sharing<T>> {
    fn result(&mut self) -> Result<Option<T>, Miss> {
        self.outcome().map(|()| None)
    }
}

/// A send arm's share in a value that other arms may offer too.
pub(super) struct Sharing<T> {
    shared: Arc<SharedValue<T>>,
    /// The value, during an attempt.
    borrowed: Option<T>,
}

impl<T> Sharing<T> {
    pub(super) fn new(shared: Arc<SharedValue<T>>) -> Self {
        Self {
            shared,
            borrowed: None,
        }
    }
}

impl<E: Endpoint + ?Sized> Cargo<E> for Sharing<E::Value> {
    const DIRECTION: Direction = Direction::Send;

    fn slot(&mut self) -> &mut Option<E::Value> {
        &mut self.borrowed
    }

    fn is_live(&self) -> bool {
        self.shared.lock().is_some()
    }

    fn attempt(&mut self, endpoint: &E) -> Result<(), Miss> {
        self.borrowed = self.shared.lock().take();
        let outcome = endpoint.give(&mut self.borrowed);
        if self.borrowed.is_some() {
            *self.shared.lock() = self.borrowed.take();
        }
        outcome
    }

    fn parcel(&mut self) -> Parcel<'_, E::Value> {
        Parcel::Shared(&self.shared)
    }
}

pub(super) struct Entry<'a, T> {
    pub(super) number: usize,
    pub(super) contender: Box<dyn Contender<T> + 'a>,
    /// For a send arm, the key of what it offers.
    pub(super) offer: Option<usize>,
    is_in_play: bool,
}

pub(super) struct Roster<'a, T> {
    pub(super) entries: Slab<Entry<'a, T>>,
    in_play: Vec<usize>,
    /// For each offer, its arms that left play because it had no value.
    switched_off: Vec<Vec<usize>>,
    signalled: Vec<usize>,
}

impl<T> Arms for Roster<'_, T> {
    #[inline]
    fn in_play(&self) -> &[usize] {
        &self.in_play
    }

    #[inline]
    fn swap(&mut self, a: usize, b: usize) {
        self.in_play.swap(a, b);
    }

    fn arm(&self, key: usize) -> Option<&dyn Arm> {
        Some(&*self.entries.get(key)?.contender)
    }

    fn arm_mut(&mut self, key: usize) -> Option<&mut dyn Arm> {
        Some(&mut *self.entries.get_mut(key)?.contender)
    }

    #[inline]
    fn attempt(&mut self, key: usize) -> bool {
        let entry = &mut self.entries[key];
        (entry.offer.is_none() || entry.contender.is_live()) && entry.contender.attempt()
    }
}

impl<'a, T> Roster<'a, T> {
    pub(super) fn new() -> Self {
        Self {
            entries: Slab::new(),
            in_play: Vec::new(),
            switched_off: Vec::new(),
            signalled: Vec::new(),
        }
    }

    /// Returns the arm's key.
    pub(super) fn add(
        &mut self,
        number: usize,
        contender: Box<dyn Contender<T> + 'a>,
        offer: Option<usize>,
    ) -> usize {
        let key = self.entries.insert(Entry {
            number,
            contender,
            offer,
            is_in_play: true,
        });
        self.in_play.push(key);
        key
    }

    pub(super) fn remove(&mut self, key: usize) -> Entry<'a, T> {
        if let Some(offer) = self.entries[key].offer {
            self.switch_on(offer);
        }
        self.bring_back(key);
        // The latest winner is near the front, and an arm just brought back is last.
        let last = self.in_play.len() - 1;
        let is_key = |&place: &usize| self.in_play[place] == key;
        if let Some(place) = std::iter::once(last).chain(0..last).find(is_key) {
            self.in_play.swap_remove(place);
        }
        self.entries.remove(key)
    }

    /// Brings back the arms of an offer that has a value again.
    #[inline]
    pub(super) fn switch_on(&mut self, offer: usize) {
        while let Some(key) = self.switched_off.get_mut(offer).and_then(Vec::pop) {
            self.bring_back(key);
        }
    }

    /// A signal may outlive its arm, so `key` may name none, or another. Neither does harm.
    fn bring_back(&mut self, key: usize) {
        if let Some(entry) = self.entries.get_mut(key).filter(|entry| !entry.is_in_play) {
            entry.contender.withdraw();
            entry.is_in_play = true;
            self.in_play.push(key);
        }
    }

    fn bring_back_signalled(&mut self, selector: &Selector) {
        selector.drain_signals(&mut self.signalled);
        while let Some(key) = self.signalled.pop() {
            self.bring_back(key);
        }
    }

    /// Takes the first `count` arms out of play, as far as they can be.
    fn stand(&mut self, count: usize, selector: &Arc<Selector>) {
        for place in (0..count).rev() {
            let key = self.in_play[place];
            let Entry {
                contender,
                offer,
                is_in_play,
                ..
            } = &mut self.entries[key];
            let can_stand = offer.is_none() || !contender.is_rendezvous();
            let is_standing = can_stand
                && matches!(
                    contender.enlist(Waiter::standing(selector, key)),
                    Enlisted::Waiting { until: None }
                );
            if !is_standing {
                contender.withdraw();
                let Some(offer) = offer.filter(|_| !contender.is_live()) else {
                    continue;
                };
                if self.switched_off.len() <= offer {
                    self.switched_off.resize_with(offer + 1, Vec::new);
                }
                self.switched_off[offer].push(key);
            }
            *is_in_play = false;
            self.in_play.swap_remove(place);
        }
    }
}

impl<T> Drop for Roster<'_, T> {
    fn drop(&mut self) {
        for (_, entry) in &mut self.entries {
            entry.contender.withdraw();
        }
    }
}

/// One call on a `Select`: a choice among the arms in play, which watches the standing ones too.
pub(super) struct Round<'r, 'a, T>(pub(super) &'r mut Choice<Roster<'a, T>>);

impl<T> Round<'_, '_, T> {
    #[inline]
    fn seems_signalled(&self) -> bool {
        self.0
            .selector
            .as_deref()
            .is_some_and(Selector::seems_signalled)
    }
}

impl<T> Operation for Round<'_, '_, T> {
    #[inline]
    fn attempt(&mut self) -> bool {
        let choice = &mut *self.0;
        if let Some(selector) = choice
            .selector
            .as_ref()
            .filter(|selector| selector.seems_signalled())
        {
            choice.arms.bring_back_signalled(selector);
        }
        let has_won = choice.attempt();
        if choice.missed > 0 && choice.arms.entries.len() > SHORT_LIST {
            let selector = choice.selector.get_or_insert_with(Selector::obtain);
            choice.arms.stand(choice.missed, selector);
        }
        has_won
    }

    fn looks_ready(&self) -> bool {
        self.seems_signalled() || self.0.looks_ready()
    }

    /// Standing arms that have not signalled by the end were idle all along.
    fn confirm_idle(&mut self) -> bool {
        self.0.confirm_idle()
            && !self
                .0
                .selector
                .as_deref()
                .is_some_and(Selector::is_signalled)
    }

    fn spin(&mut self, patience: &mut Patience) -> bool {
        if self.0.may_spin() {
            self.spin_on_hint(patience)
        } else {
            self.attempt()
        }
    }

    fn enlist(&mut self, waiter: Waiter) -> Enlisted {
        self.0.enlist(waiter)
    }

    fn withdraw(&mut self) -> bool {
        self.0.withdraw()
    }

    fn pass_on(&mut self) {
        self.0.pass_on();
    }

    fn describe(&self, waits: &mut Vec<(ChannelId, Direction)>) {
        for (_, entry) in self
            .0
            .arms
            .entries
            .iter()
            .filter(|(_, entry)| entry.contender.is_live())
        {
            entry.contender.describe(waits);
        }
    }
}
