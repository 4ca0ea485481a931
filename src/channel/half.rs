//! Counted references to a channel. The last half of either side closes it, and the last reference
//! of all frees it.
//!
//! All the halves of one side share one reference, so cloning or dropping one changes a single count.
//!
//! A half comes either from another of its side, or from a [`Shared`] under the channel's lock. So a
//! half that finds itself alone under that lock stays alone, and needs no atomic update to leave.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::{process, thread};

use super::{Flavour, Leftovers, Notes, RawChannel, View, raw_channel};
use crate::error::{Cause, SenderPanicked};
use crate::queue::Destructor;
use crate::sync::{AtomicBool, AtomicUsize, Ordering};
use crate::wait::{Direction, current_member};

pub(crate) type SendHalf<C> = Half<C, true>;
pub(crate) type RecvHalf<C> = Half<C, false>;

pub(super) struct RefCounts {
    /// By direction: how many senders and receivers there are.
    halves: [AtomicUsize; 2],
    /// One for each [`Shared`], and one for each side that has a [`Half`].
    references: AtomicUsize,
    /// Whether a half has ever been made from a [`Shared`]. Relaxed throughout: `references` orders it.
    was_joined: AtomicBool,
}

impl RefCounts {
    /// The counts of a new channel, which has one half on each side.
    #[inline]
    pub(super) fn new(flavour: Flavour) -> Self {
        // A timer's sender is the clock; see `RawChannel::clocks`.
        let is_timer = matches!(flavour, Flavour::Timer | Flavour::Never);
        Self {
            halves: [AtomicUsize::new(1), AtomicUsize::new(1)],
            references: AtomicUsize::new(if is_timer { 1 } else { 2 }),
            was_joined: AtomicBool::new(false),
        }
    }

    /// A snapshot, which orders nothing.
    pub(super) fn halves(&self, side: Direction) -> usize {
        self.halves[side as usize].load(Ordering::Relaxed)
    }
}

/// Adds one, and returns the count before that.
#[inline]
fn increment(count: &AtomicUsize) -> usize {
    // Relaxed: the caller has a reference already, and a new one publishes nothing.
    refuse_overflow(count.fetch_add(1, Ordering::Relaxed))
}

/// Only leaked handles can count this high, and wrapping around would free a channel in use.
#[inline]
fn refuse_overflow(count: usize) -> usize {
    if count > isize::MAX as usize {
        process::abort();
    }
    count
}

/// Keeps a channel alive, as an `Arc` would, and counts as neither sender nor receiver.
pub(crate) struct Shared<C: View + ?Sized>(NonNull<C>, PhantomData<C>);

// SAFETY: as for `Arc`: any holder may use the channel, and any may be the one that frees it.
unsafe impl<C: View + Send + Sync + ?Sized> Send for Shared<C> {}
// SAFETY: as above.
unsafe impl<C: View + Send + Sync + ?Sized> Sync for Shared<C> {}

impl<C: View + ?Sized> Shared<C> {
    /// The same reference, through another view.
    ///
    /// # Safety
    /// `convert` only casts the pointer, and the new view is of the same element type.
    #[inline]
    pub(crate) unsafe fn cast<D: View + ?Sized>(
        self,
        convert: impl FnOnce(NonNull<C>) -> NonNull<D>,
    ) -> Shared<D> {
        Shared(convert(ManuallyDrop::new(self).0), PhantomData)
    }

    #[inline(always)]
    fn refs(&self) -> &RefCounts {
        &raw_channel(&**self).refs
    }
}

impl<C: View + ?Sized> Clone for Shared<C> {
    #[inline]
    fn clone(&self) -> Self {
        increment(&self.refs().references);
        Self(self.0, PhantomData)
    }
}

impl<C: View + ?Sized> Deref for Shared<C> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        // SAFETY: the reference keeps the channel alive.
        unsafe { self.0.as_ref() }
    }
}

impl<C: View + ?Sized> Drop for Shared<C> {
    #[inline]
    fn drop(&mut self) {
        drop(Reference(self.0.cast(), self.destructor()));
    }
}

/// A [`Shared`] without its type, so that letting go of one is compiled only once.
struct Reference(NonNull<RawChannel>, Destructor);

impl Reference {
    #[inline]
    fn channel(&self) -> &RawChannel {
        // SAFETY: the reference keeps the channel alive.
        unsafe { self.0.as_ref() }
    }

    /// If so, only the owners of this reference can make another.
    #[inline]
    fn is_last(&self) -> bool {
        // Acquire pairs with the AcqRel in `drop`: the others are done with the channel.
        self.channel().refs.references.load(Ordering::Acquire) == 1
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        let references = &self.channel().refs.references;
        // AcqRel pairs with the same in other references: all that they did comes before the freeing.
        if self.is_last() || references.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: the channel came from a box, and this was its last reference.
            unsafe { Box::from_raw(self.0.as_ptr()) }.discard_all(self.1);
        }
    }
}

/// A sender or a receiver.
pub(crate) struct Half<C: View + ?Sized, const SENDS: bool> {
    /// The reference of this side, which its last half lets go of.
    channel: ManuallyDrop<Shared<C>>,
    on_panic: OnPanic,
}

/// What a half does if a panic drops it.
///
/// It is a word wide, because a handle with a single byte in it makes each move of the handle stall.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
enum OnPanic {
    /// For a receiver, and for a sender that a destructor made while a panic unwound.
    Nothing,
    GiveCause,
}

impl<C: View + ?Sized, const SENDS: bool> Half<C, SENDS> {
    const SIDE: Direction = Direction::of(SENDS);

    /// # Safety
    /// The pointer came from a box. The channel has the view's element type and has counted this
    /// half, whose side has a reference.
    #[inline]
    pub(super) unsafe fn counted(channel: NonNull<C>) -> Self {
        Self {
            channel: ManuallyDrop::new(Shared(channel, PhantomData)),
            on_panic: match SENDS && !thread::panicking() {
                true => OnPanic::GiveCause,
                false => OnPanic::Nothing,
            },
        }
    }

    /// One more half. It does not reopen a channel whose last one has gone.
    #[inline]
    pub(crate) fn join(channel: Shared<C>) -> Self {
        raw_channel(&*channel).count_half(Self::SIDE, 0);
        // SAFETY: `count_half` has counted the half, and made sure that its side has a reference.
        unsafe { Self::counted(channel.0) }
    }

    /// One more half, unless the last one has gone.
    pub(crate) fn revive(channel: &Shared<C>) -> Option<Self> {
        let is_counted = raw_channel(&**channel).count_half(Self::SIDE, 1);
        // SAFETY: `count_half` has counted the half, and made sure that its side has a reference.
        is_counted.then(|| unsafe { Self::counted(channel.0) })
    }

    /// A reference that counts as neither side.
    #[inline]
    pub(crate) fn share(&self) -> Shared<C> {
        Shared::clone(&self.channel)
    }
}

impl<C: View + ?Sized, const SENDS: bool> Clone for Half<C, SENDS> {
    #[inline]
    fn clone(&self) -> Self {
        increment(&self.channel.refs().halves[Self::SIDE as usize]);
        // SAFETY: the half has just been counted, and its side has a reference because of `self`.
        unsafe { Self::counted(self.channel.0) }
    }
}

impl<C: View + ?Sized, const SENDS: bool> Deref for Half<C, SENDS> {
    type Target = C;

    #[inline(always)]
    fn deref(&self) -> &C {
        &self.channel
    }
}

impl<C: View + ?Sized, const SENDS: bool> Drop for Half<C, SENDS> {
    #[inline]
    fn drop(&mut self) {
        let side = ManuallyDrop::new(Reference(self.channel.0.cast(), self.destructor()));
        leave(side, Self::SIDE, self.on_panic);
    }
}

/// Drops a half, and with the last one the `reference` of its side.
fn leave(reference: ManuallyDrop<Reference>, side: Direction, on_panic: OnPanic) {
    let (channel, destructor) = (reference.channel(), reference.1);
    let (count, clocks) = (&channel.refs.halves[side as usize], channel.clocks(side));
    // Acquire, here and below, pairs with the AcqRel of halves that have left: all that they did
    // comes before the close.
    let is_alone = || count.load(Ordering::Acquire) == 1;
    // The order matters. A half that is alone gets company only through another reference. If none is
    // left, whatever such a reference did is visible by now.
    if is_alone() && reference.is_last() && !channel.refs.was_joined.load(Ordering::Relaxed) {
        // Nobody is left to see the channel close.
        return drop(ManuallyDrop::into_inner(reference));
    }
    if on_panic == OnPanic::GiveCause && thread::panicking() {
        channel.report_panic();
    }
    if channel.notes().is_some_and(Notes::is_watched) {
        current_member().inspect(|member| member.dropping(channel.status.id(), side));
    }
    // It is let go of last: after the lock, and even if a discarded value panics.
    let _reference;
    let state = is_alone().then(|| channel.lock()).filter(|_| is_alone());
    if state.is_some() {
        // Relaxed: the lock orders it with the next half to join.
        count.store(0, Ordering::Relaxed);
    } else if count.fetch_sub(1, Ordering::AcqRel) - 1 > clocks {
        return;
    }
    _reference = Reference(reference.0, destructor);
    if clocks == 0 {
        let leftovers = match side {
            Direction::Send => Leftovers::Keep,
            Direction::Recv => Leftovers::Discard,
        };
        let state = state.unwrap_or_else(|| channel.lock());
        channel.close_locked(state, leftovers, destructor);
    }
}

impl RawChannel {
    /// Counts one more half, if the side has at least `least`. The caller holds a reference.
    fn count_half(&self, side: Direction, least: usize) -> bool {
        let _state = self.state.lock();
        self.refs.was_joined.store(true, Ordering::Relaxed);
        let another = |count| (count >= least).then(|| refuse_overflow(count) + 1);
        let count = &self.refs.halves[side as usize];
        // Relaxed: the lock orders it with a lone half that leaves, and it publishes nothing.
        let before = count.fetch_update(Ordering::Relaxed, Ordering::Relaxed, another);
        if before == Ok(self.clocks(side)) {
            // It is the first half of its side.
            increment(&self.refs.references);
        }
        before.is_ok()
    }

    /// A timer's clock counts as a sender that never leaves. It is no `Half`, and has no reference.
    #[inline]
    fn clocks(&self, side: Direction) -> usize {
        (side == Direction::Send && self.status.is_timer()).into()
    }

    #[cold]
    fn report_panic(&self) {
        // A task's group learns of the panic first hand, if the task does not recover from it.
        if !current_member().is_some_and(|member| member.owns(self.status.id())) {
            self.note_cause(Cause::new(Box::new(SenderPanicked)));
        }
    }
}

// No user code runs while a channel is half changed, so a panic cannot leave it so.
impl<C: View + ?Sized> UnwindSafe for Shared<C> {}
impl<C: View + ?Sized> RefUnwindSafe for Shared<C> {}
impl<C: View + ?Sized> Unpin for Shared<C> {}
