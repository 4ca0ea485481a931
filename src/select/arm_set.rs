//! The arms of a `Select`, and how a long list avoids paying for its idle ones.
//!
//! An arm that is found idle leaves play and becomes *persistent*: it stays registered with its
//! channel as an observer, between calls too. The channel signals it, under the channel's lock,
//! when anything changes, and it comes back. So an arm out of play is known to be idle, and a call
//! costs only as much as the arms in play.
//!
//! Timers signal nothing, an unbuffered send must offer its value, and a send by weight must wait in
//! line for room to add up: those always stay in play.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;

use super::choice::{Arms, Choice};
use crate::channel::{Arm, Call, Endpoint, Flavour, SendCall, Share, TryError};
use crate::wait::{ArmDirectory, ArmRef, Description, Kind, Operation, Selector, Turn, Waiter};

/// Up to this many arms, looking at each costs less than making them persistent.
const SHORT_LIST: usize = 8;

/// An arm with its result.
pub(super) trait ListArm<T>: Arm + Send {
    /// The value that it received, or `None` if it sent one.
    fn result(&mut self) -> Result<Option<T>, TryError>;

    /// This and the next stand in for trait upcasting, which the oldest supported Rust lacks.
    fn as_arm(&self) -> &dyn Arm;

    fn as_arm_mut(&mut self) -> &mut dyn Arm;

    /// For a send arm, whether it has a value.
    fn has_value(&self) -> Option<Arc<AtomicBool>> {
        None
    }
}

impl<T: Send, H: Deref<Target: Endpoint<Value = T>> + Send> ListArm<T>
    for Call<H, Option<T>, false>
{
    fn as_arm(&self) -> &dyn Arm {
        self
    }

    fn as_arm_mut(&mut self) -> &mut dyn Arm {
        self
    }

    fn result(&mut self) -> Result<Option<T>, TryError> {
        self.received().map(Some)
    }
}

impl<T: Send, H: Deref<Target: Endpoint<Value = T>> + Send> ListArm<T> for SendCall<H, Share<T>> {
    fn as_arm(&self) -> &dyn Arm {
        self
    }

    fn as_arm_mut(&mut self) -> &mut dyn Arm {
        self
    }

    fn result(&mut self) -> Result<Option<T>, TryError> {
        self.outcome().map(|()| None)
    }

    fn has_value(&self) -> Option<Arc<AtomicBool>> {
        Some(self.slot.value.is_present.clone())
    }
}

pub(super) struct Entry<'a, T> {
    pub(super) number: usize,
    pub(super) arm: Box<dyn ListArm<T> + 'a>,
    /// For a send arm, the name of what it offers.
    pub(super) offer: Option<usize>,
    /// Where it is among the arms in play.
    place: Option<usize>,
    /// Whether it had no value to send when it was last tried. The winner may have sent it since.
    was_off: bool,
}

/// An arm has a *number*, which its user knows it by, and a *key*, which is quick to look up.
pub(super) struct ArmSet<'a, T> {
    pub(super) entries: Slab<Entry<'a, T>>,
    keys: BTreeMap<usize, usize>,
    in_play: Vec<usize>,
    /// For each offer, the numbers of its arms that left play because it had no value.
    switched_off: BTreeMap<usize, Vec<usize>>,
    /// Empty. It changes places with the selector's list of signals.
    spare_signals: Vec<usize>,
    /// How many signals the selector's list has room for.
    signal_room: usize,
    /// Made when a watched thread first sleeps in this select.
    directory: OnceCell<Arc<ArmDirectory>>,
}

impl<T> Arms for ArmSet<'_, T> {
    #[inline]
    fn in_play(&self) -> &[usize] {
        &self.in_play
    }

    #[inline]
    fn swap(&mut self, a: usize, b: usize) {
        self.in_play.swap(a, b);
        self.entries[self.in_play[a]].place = Some(a);
        self.entries[self.in_play[b]].place = Some(b);
    }

    fn arm(&self, key: usize) -> Option<&dyn Arm> {
        Some(self.entries.get(key)?.arm.as_arm())
    }

    fn arm_mut(&mut self, key: usize) -> Option<&mut dyn Arm> {
        Some(self.entries.get_mut(key)?.arm.as_arm_mut())
    }

    #[inline]
    fn try_arm(&mut self, key: usize, turn: Turn) -> bool {
        let entry = &mut self.entries[key];
        entry.was_off = entry.offer.is_some() && !entry.arm.is_live();
        !entry.was_off && entry.arm.try_complete(turn)
    }
}

impl<'a, T> ArmSet<'a, T> {
    pub(super) fn new() -> Self {
        Self {
            entries: Slab::new(),
            keys: BTreeMap::new(),
            in_play: Vec::new(),
            switched_off: BTreeMap::new(),
            spare_signals: Vec::new(),
            signal_room: 0,
            directory: OnceCell::new(),
        }
    }

    pub(super) fn get(&self, number: usize) -> Option<&Entry<'a, T>> {
        Some(&self.entries[*self.keys.get(&number)?])
    }

    pub(super) fn add(
        &mut self,
        number: usize,
        arm: Box<dyn ListArm<T> + 'a>,
        offer: Option<usize>,
    ) {
        let entry = Entry {
            number,
            arm,
            offer,
            place: Some(self.in_play.len()),
            was_off: false,
        };
        self.directory.get().inspect(|it| entry.list_in(it));
        let key = self.entries.insert(entry);
        self.keys.insert(number, key);
        self.in_play.push(key);
    }

    pub(super) fn remove(&mut self, number: usize) -> Option<Entry<'a, T>> {
        let key = self.keys.remove(&number)?;
        self.directory.get().inspect(|it| it.remove(number));
        self.leave_play(key);
        let mut entry = self.entries.remove(key);
        entry.arm.cancel();
        Some(entry)
    }

    /// Brings back the arms of an offer that has a value again, or is gone.
    #[inline]
    pub(super) fn switch_on(&mut self, offer: usize) {
        for number in self.switched_off.remove(&offer).unwrap_or_default() {
            if let Some(&key) = self.keys.get(&number) {
                self.bring_back(key);
            }
        }
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.entries.capacity() > 4 * self.entries.len() + 8 * SHORT_LIST
    }

    /// Returns the memory of removed arms. The others get new keys, so all come back into play.
    pub(super) fn compact(&mut self) {
        let entries = std::mem::take(&mut self.entries);
        let directory = self.directory.take();
        *self = Self::new();
        for (_, mut entry) in entries {
            entry.arm.cancel();
            self.add(entry.number, entry.arm, entry.offer);
        }
        self.directory = directory.map(OnceCell::from).unwrap_or_default();
    }

    /// A signal may outlive its arm, so `key` may name none, or another. Neither does harm.
    fn bring_back(&mut self, key: usize) {
        if let Some(entry) = self.entries.get_mut(key).filter(|it| it.place.is_none()) {
            entry.arm.cancel();
            entry.place = Some(self.in_play.len());
            self.in_play.push(key);
        }
    }

    fn leave_play(&mut self, key: usize) {
        if let Some(place) = self.entries[key].place {
            self.swap(place, self.in_play.len() - 1);
            self.in_play.pop();
            self.entries[key].place = None;
        }
    }

    fn bring_back_signalled(&mut self, selector: &Selector) {
        self.signal_room = self.entries.capacity();
        self.spare_signals.reserve(self.signal_room);
        selector.exchange_signals(&mut self.spare_signals);
        while let Some(key) = self.spare_signals.pop() {
            self.bring_back(key);
        }
        self.spare_signals.shrink_to(self.signal_room);
    }

    /// Takes the first `count` arms out of play, as far as they can be.
    fn make_persistent(&mut self, count: usize, selector: &Arc<Selector>) {
        if self.signal_room < self.entries.len() {
            self.bring_back_signalled(selector);
        }
        let waker = Waker::from(selector.clone());
        let mut own = ArmRef {
            selector: selector.clone(),
            index: 0,
        };
        for place in (0..count).rev() {
            let key = self.in_play[place];
            own.index = key;
            let waiter = Waiter {
                waker: &waker,
                kind: Kind::Persistent,
                arm: Some(&own),
            };
            let Entry {
                number,
                arm,
                offer,
                was_off,
                ..
            } = &mut self.entries[key];
            if let Some(offer) = offer.filter(|_| *was_off) {
                self.switched_off.entry(offer).or_default().push(*number);
            } else if offer.is_some()
                && matches!(
                    arm.status().flavour,
                    Flavour::Rendezvous | Flavour::Weighted
                )
            {
                continue;
            } else if arm.register_waiter(waiter).is_some() {
                arm.cancel();
                continue;
            }
            self.leave_play(key);
        }
    }
}

impl<T> Entry<'_, T> {
    fn list_in(&self, directory: &ArmDirectory) {
        let status = self.arm.status();
        if !status.is_timer() {
            directory.insert(self.number, (status.id(), self.arm.has_value()));
        }
    }
}

impl<T> Drop for ArmSet<'_, T> {
    fn drop(&mut self) {
        for (_, entry) in &mut self.entries {
            entry.arm.cancel();
        }
    }
}

/// One call on a `Select`: a choice among the arms in play, which watches the persistent ones too.
pub(super) struct Round<'r, 'a, T>(pub(super) &'r mut Choice<ArmSet<'a, T>>);

impl<T> Round<'_, '_, T> {
    /// A persistent arm that a partner has completed is no longer registered.
    fn bring_back_winner(&mut self) -> bool {
        self.0.winner.inspect(|&key| self.0.arms.bring_back(key));
        true
    }
}

impl<T> Operation for Round<'_, '_, T> {
    #[inline]
    fn try_complete(&mut self, turn: Turn) -> bool {
        if self.0.is_claimed() {
            return self.bring_back_winner();
        }
        let choice = &mut *self.0;
        if let Some(selector) = choice.selector.as_ref().filter(|it| it.seems_signalled()) {
            choice.arms.bring_back_signalled(selector);
        }
        // An arm that comes back during a wait, and finds its value gone, must take a place in line.
        let may_leave_play = !choice.is_registered && choice.arms.entries.len() > SHORT_LIST;
        let has_won = choice.try_arms(turn);
        if may_leave_play && choice.missed > 0 {
            let selector = choice.selector.get_or_insert_with(Selector::obtain);
            choice.arms.make_persistent(choice.missed, selector);
        }
        has_won
    }

    fn looks_ready(&self) -> bool {
        (self.0.selector.as_deref()).is_some_and(Selector::seems_signalled) || self.0.looks_ready()
    }

    /// Persistent arms that have not signalled by the end were idle all along.
    fn is_idle(&self) -> bool {
        self.0.is_idle() && !(self.0.selector.as_deref()).is_some_and(Selector::is_signalled)
    }

    fn is_rendezvous(&self) -> bool {
        self.0.is_rendezvous()
    }

    fn register(&mut self, waker: &Waker, kind: Kind) -> Option<Instant> {
        self.0.register(waker, kind)
    }

    fn cancel(&mut self) -> bool {
        self.0.cancel() && self.bring_back_winner()
    }

    fn note_spin(&self, duration: Duration) {
        self.0.note_spin(duration);
    }

    fn describe(&self, description: &mut Description) {
        let arms = &self.0.arms;
        let directory = arms.directory.get_or_init(|| {
            let directory = ArmDirectory::default();
            (arms.entries.iter()).for_each(|(_, entry)| entry.list_in(&directory));
            directory.into()
        });
        description.directory = Some(directory.clone());
    }
}
