//! Select over a list of arms that is known only at run time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::future::poll_fn;
use std::ops::Deref;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use super::arm_set::{ArmSet, ListArm, Round};
use super::choice::Choice;
use super::operand::{AnySelectReceiver, AnySelectSender, SelectReceiver, SelectSender};
use super::outcome::{SelectError, Selected};
use crate::channel::{Endpoint, RecvCall, SendCall, Share, Shared, SharedValue};
use crate::erased::AnyChannel;
use crate::wait::{Kind, Operation, Polled, Wait, block_on};
use crate::{AnyValue, ChannelError, Refused};

/// Waits for the first of a list of sends and receives, and completes it.
///
/// It chooses as [`select!`](crate::select) does. Values are of one type `T`; a
/// `Select<AnyValue>`, the default, mixes channels of any types through its `_any` calls. Every
/// call that adds an arm takes a typed handle, a holder or an erased half, or anything that
/// dereferences to one, such as an `Arc` or a lock guard. It checks the element type.
///
/// Arms are numbered from zero as they are added, and a number is never used again. An arm keeps
/// its own sender or receiver, which holds the channel open, until it is removed.
///
/// Reuse a `Select` instead of building it for each call. A long one then looks only at the arms
/// whose channels have changed, so idle arms cost nothing. The exceptions are timers, and sends to
/// channels that are unbuffered or bounded by weight.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use anychan::{ChannelHolder, Select, Selected};
///
/// let (_number_tx, numbers) = anychan::unbounded::<i32>();
/// let words = ChannelHolder::unbounded::<&str>();
///
/// let mut select = Select::new();
/// select.recv_any(&numbers)?;
/// let word_arm = select.recv_any(&words)?;
///
/// words.send("hello")?;
/// let Selected::Received(arm, value) = select.select()? else { unreachable!() };
/// assert_eq!((arm, value.downcast_ref()), (word_arm, Some(&"hello")));
/// # Ok(()) }
/// ```
pub struct Select<'a, T = AnyValue> {
    choice: Choice<ArmSet<'a, T>>,
    next_number: usize,
    /// Each under the number of its first arm.
    offers: BTreeMap<usize, Offer<T>>,
    /// The offers that have a value, and some that no longer do.
    filled: BTreeSet<usize>,
    receive_arms: usize,
}

/// The value of one or more send arms.
struct Offer<T> {
    value: Arc<SharedValue<T>>,
    arms: usize,
    /// Set if an arm is erased, so that not every `T` will do.
    check: Option<Check<T>>,
}

struct Check<T> {
    /// The channel of the latest erased arm.
    channel: Shared<dyn AnyChannel>,
    admit: fn(&(dyn AnyChannel + 'static), &T) -> Result<(), ChannelError>,
}

impl<'a, T: Send + 'a> Select<'a, T> {
    /// A select with no arms.
    pub fn new() -> Self {
        Self {
            choice: Choice::new(ArmSet::new(), false),
            next_number: 0,
            offers: BTreeMap::new(),
            filled: BTreeSet::new(),
            receive_arms: 0,
        }
    }

    /// Adds an arm that receives from a channel of `T`, and returns its number.
    pub fn recv(&mut self, receiver: &impl SelectReceiver<T>) -> Result<usize, ChannelError> {
        Ok(self.add_receive_arm(receiver.half()?))
    }

    /// Adds an arm that sends `value` to a channel of `T`, and returns its number.
    pub fn send(&mut self, sender: &impl SelectSender<T>, value: T) -> Result<usize, Refused<T>> {
        match sender.half() {
            Ok(half) => {
                let offer = self.add_offer(value, None);
                Ok(self.add_send_arm(half, offer))
            }
            Err(error) => Err(Refused::new(error, value)),
        }
    }

    /// Adds an arm that offers the value of send arm `arm` to one more channel. Only one gets it.
    ///
    /// ```
    /// # fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use anychan::{Select, Selected};
    ///
    /// let (busy, _busy_rx) = anychan::bounded(0);
    /// let (idle, idle_rx) = anychan::bounded(8);
    /// let mut select = Select::new();
    /// let first = select.send(&busy, 1)?;
    /// let second = select.also_send(&idle, first)?;
    ///
    /// assert_eq!(select.select()?, Selected::Sent(second));
    /// select.refill(first, 2)?;
    /// assert_eq!(select.select()?, Selected::Sent(second));
    /// assert_eq!(idle_rx.try_iter().collect::<Vec<_>>(), [1, 2]);
    /// # Ok(()) }
    /// ```
    pub fn also_send(
        &mut self,
        sender: &impl SelectSender<T>,
        arm: usize,
    ) -> Result<usize, ChannelError> {
        let offer = self.offer_of(arm)?;
        Ok(self.add_send_arm(sender.half()?, offer))
    }

    /// Gives send arm `arm` a new value, which the arms that shared its old one share too. Returns
    /// the old value if it was still unsent.
    pub fn refill(&mut self, arm: usize, value: T) -> Result<Option<T>, Refused<T>> {
        let admitted = self.offer_of(arm).and_then(|key| {
            let check = self.offers[&key].check.as_ref();
            check
                .map_or(Ok(()), |check| (check.admit)(&*check.channel, &value))
                .map(|()| key)
        });
        match admitted {
            Ok(key) => {
                self.choice.arms.switch_on(key);
                self.filled.insert(key);
                Ok(self.offers[&key].value.refill(value))
            }
            Err(error) => Err(Refused::new(error, value)),
        }
    }

    /// Takes back the value of send arm `arm`, if it has one, which switches the arm off.
    pub fn take(&mut self, arm: usize) -> Option<T> {
        let key = self.offer_of(arm).ok()?;
        self.offers[&key].value.replace(None)
    }

    /// Removes an arm, if there is one of that number. Returns its value, unless another arm still
    /// offers it.
    pub fn remove(&mut self, arm: usize) -> Option<T> {
        self.reset();
        let entry = self.choice.arms.remove(arm)?;
        if self.choice.arms.is_sparse() {
            self.choice.arms.compact();
            self.choice.selector = None;
        }
        let Some(key) = entry.offer else {
            self.receive_arms -= 1;
            return None;
        };
        let offer = self.offer_mut(key);
        offer.arms -= 1;
        if offer.arms > 0 {
            return None;
        }
        self.choice.arms.switch_on(key);
        self.filled.remove(&key);
        self.offers.remove(&key)?.value.replace(None)
    }

    /// How many arms there are, including send arms that have no value.
    pub fn len(&self) -> usize {
        self.choice.arms.entries.len()
    }

    /// Whether there are no arms.
    pub fn is_empty(&self) -> bool {
        self.choice.arms.entries.is_empty()
    }

    /// Waits until an arm is ready, and completes it.
    pub fn select(&mut self) -> Result<Selected<T>, SelectError> {
        self.run(Wait::Forever)
    }

    /// Completes an arm if one is ready.
    pub fn try_select(&mut self) -> Result<Selected<T>, SelectError> {
        self.run(Wait::No)
    }

    /// Like [`select`](Self::select), but gives up after `timeout`.
    pub fn select_timeout(&mut self, timeout: Duration) -> Result<Selected<T>, SelectError> {
        self.run(Wait::For(timeout))
    }

    /// Like [`select`](Self::select), but gives up at `deadline`.
    pub fn select_deadline(&mut self, deadline: Instant) -> Result<Selected<T>, SelectError> {
        self.run(Wait::Until(deadline))
    }

    /// The async version of [`select`](Self::select). For a timeout, add a timer as an arm.
    ///
    /// # Cancel safety
    /// A dropped future has received nothing, and each send arm has its value unless that was
    /// delivered.
    pub fn select_async(
        &mut self,
    ) -> impl Future<Output = Result<Selected<T>, SelectError>> + Unpin {
        self.reset();
        let has_live_arm = self.has_live_arm();
        let mut polled = Polled::new(Round(&mut self.choice), Kind::Notify);
        poll_fn(move |cx| {
            if has_live_arm {
                ready!(polled.poll(cx));
            }
            Poll::Ready(selected(polled.operation.0).ok_or(SelectError::NoArms))
        })
    }

    #[inline]
    fn run(&mut self, wait: Wait) -> Result<Selected<T>, SelectError> {
        self.reset();
        let failure = match wait {
            Wait::No => SelectError::NotReady,
            Wait::For(_) | Wait::Until(_) => SelectError::Timeout,
            Wait::Forever => SelectError::NoArms,
        };
        if !Round(&mut self.choice).try_complete(wait.turn())
            && (failure != SelectError::NoArms || self.has_live_arm())
        {
            block_on(&mut Round(&mut self.choice), wait);
        }
        selected(&mut self.choice).ok_or(failure)
    }

    /// Makes ready for another call, even after one whose future was leaked while it waited.
    #[inline]
    fn reset(&mut self) {
        if self.choice.is_registered {
            Round(&mut self.choice).cancel();
        }
        self.choice.winner = None;
    }

    fn has_live_arm(&mut self) -> bool {
        while self.receive_arms == 0 {
            match self.filled.first() {
                None => return false,
                Some(key) if self.offers[key].value.is_present() => break,
                Some(_) => self.filled.pop_first(),
            };
        }
        true
    }

    fn offer_of(&mut self, arm: usize) -> Result<usize, ChannelError> {
        self.reset();
        (self.choice.arms.get(arm).and_then(|entry| entry.offer))
            .ok_or_else(|| ChannelError::unknown_arm(arm))
    }

    fn offer_mut(&mut self, key: usize) -> &mut Offer<T> {
        (self.offers.get_mut(&key)).expect("an offer stays until its last arm is removed")
    }

    /// For the arm that is added next.
    fn add_offer(&mut self, value: T, check: Option<Check<T>>) -> usize {
        let offer = Offer {
            value: Arc::new(SharedValue::new(value)),
            arms: 0,
            check,
        };
        self.offers.insert(self.next_number, offer);
        self.filled.insert(self.next_number);
        self.next_number
    }

    fn add_receive_arm(
        &mut self,
        half: impl Deref<Target: Endpoint<Value = T>> + Send + 'a,
    ) -> usize {
        self.receive_arms += 1;
        self.add(RecvCall::new(half, None), None)
    }

    fn add_send_arm(
        &mut self,
        half: impl Deref<Target: Endpoint<Value = T>> + Send + 'a,
        offer: usize,
    ) -> usize {
        let shared = self.offer_mut(offer);
        shared.arms += 1;
        let call = SendCall::new(half, Share::of(&shared.value));
        self.add(call, Some(offer))
    }

    fn add(&mut self, arm: impl ListArm<T> + 'a, offer: Option<usize>) -> usize {
        self.reset();
        let number = self.next_number;
        self.next_number += 1;
        self.choice.arms.add(number, Box::new(arm), offer);
        number
    }
}

impl Select<'_, AnyValue> {
    /// Like [`recv`](Self::recv), for a channel of any type.
    pub fn recv_any(&mut self, receiver: &impl AnySelectReceiver) -> Result<usize, ChannelError> {
        Ok(self.add_receive_arm(receiver.any_half()?))
    }

    /// Like [`send`](Self::send), for a channel of the value's type.
    pub fn send_any(
        &mut self,
        sender: &impl AnySelectSender,
        value: AnyValue,
    ) -> Result<usize, Refused<AnyValue>> {
        match sender
            .any_half()
            .and_then(|half| half.admit(&value).map(|()| half))
        {
            Ok(half) => {
                let offer = self.add_offer(value, Some(Check::of(half.share())));
                Ok(self.add_send_arm(half, offer))
            }
            Err(error) => Err(Refused::new(error, value)),
        }
    }

    /// Like [`also_send`](Self::also_send), for a channel of the type that `arm` sends.
    pub fn also_send_any(
        &mut self,
        sender: &impl AnySelectSender,
        arm: usize,
    ) -> Result<usize, ChannelError> {
        let (key, half) = (self.offer_of(arm)?, sender.any_half()?);
        let (offer, carried) = (self.offer_mut(key), half.element_type());
        if let Some(sent) = offer
            .check
            .as_ref()
            .map(|check| check.channel.element_type())
            .filter(|&sent| sent != carried)
        {
            return Err(half.mismatch(Some(sent.name())));
        }
        (offer.value).with_value(|value| value.iter().try_for_each(|it| half.admit(it)))?;
        offer.check = Some(Check::of(half.share()));
        Ok(self.add_send_arm(half, key))
    }
}

impl Check<AnyValue> {
    fn of(channel: Shared<dyn AnyChannel>) -> Self {
        let admit = <dyn AnyChannel>::admit;
        Self { channel, admit }
    }
}

#[inline]
fn selected<T>(choice: &mut Choice<ArmSet<'_, T>>) -> Option<Selected<T>> {
    let entry = &mut choice.arms.entries[choice.winner?];
    Some(match entry.arm.result() {
        Ok(Some(value)) => Selected::Received(entry.number, value),
        Ok(None) => Selected::Sent(entry.number),
        Err(_) => Selected::Closed(entry.number),
    })
}

impl<'a, T: Send + 'a> Default for Select<'a, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Select<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Select")
            .field("arms", &self.choice.arms.entries.len())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::super::choice::Arms;
    use super::*;
    use crate::bounded;

    #[test]
    fn a_long_list_looks_only_at_the_arms_with_traffic() {
        let inputs = [(); 500].map(|()| bounded(1));
        let outputs = [(); 500].map(|()| bounded(1));
        let mut select = Select::new();
        for ((_, input), (output, _)) in inputs.iter().zip(&outputs) {
            output.send(0).unwrap();
            select.recv(input).unwrap();
            select.send(output, 0).unwrap();
        }
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        assert_eq!(select.choice.arms.in_play(), []);

        inputs[7].0.send(1).unwrap();
        assert_eq!(select.try_select(), Ok(Selected::Received(14, 1)));
        assert_eq!(select.choice.arms.in_play(), [14]);
    }

    #[test]
    fn full_arms_leave_play_although_the_winner_takes_their_shared_value() {
        let (open, _receiver) = crate::unbounded();
        let full = [(); 20].map(|()| bounded(1));
        let mut select = Select::new();
        let first = select.send(&open, 0).unwrap();
        for (output, _) in &full {
            output.send(0).unwrap();
            select.also_send(output, first).unwrap();
        }
        // In each round, a full arm is tried before the open one with a chance of one half.
        for round in 0..100 {
            assert_eq!(select.try_select(), Ok(Selected::Sent(first)));
            select.refill(first, round).unwrap();
        }
        assert_eq!(select.choice.arms.in_play(), [first]);
    }
}
