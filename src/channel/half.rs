//! Counted references to a channel. The last half of either side closes it, and the last reference
//! of all frees it.
//!
//! All the halves of one side share one reference, so cloning or dropping one changes a single count.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::{process, thread};

use super::{Closing, Flavour, Leftovers, Notes, RawChannel, View, raw_channel};
use crate::error::{Cause, SenderPanicked};
use crate::queue::Destructor;
use crate::sync::{AtomicUsize, Ordering};
use crate::wait::{Direction, current_member};

pub(crate) type SendHalf<C> = Half<C, true>;
pub(crate) type RecvHalf<C> = Half<C, false>;

pub(super) struct RefCounts {
    /// By direction: how many senders and receivers there are.
    halves: [AtomicUsize; 2],
    /// One for each [`Shared`], and one for each side that has a [`Half`].
    references: AtomicUsize,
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
    /// `convert` keeps the address, and the new view is of the same element type.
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

    /// If so, it stays that way: only a reference can make another.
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
    /// False for a receiver, and for a sender that a destructor made while a panic unwound.
    reports_panic: bool,
}

impl<C: View + ?Sized, const SENDS: bool> Half<C, SENDS> {
    const SIDE: Direction = Direction::of(SENDS);

    /// # Safety
    /// The channel came from a box, has the view's element type, and has counted this half. The
    /// half's side has a reference, or gets one before its last half is dropped.
    #[inline]
    pub(super) unsafe fn counted(channel: NonNull<C>) -> Self {
        Self {
            channel: ManuallyDrop::new(Shared(channel, PhantomData)),
            reports_panic: SENDS && !thread::panicking(),
        }
    }

    /// One more half. It does not reopen a channel whose last one has gone.
    #[inline]
    pub(crate) fn join(channel: Shared<C>) -> Self {
        let before = increment(Self::count(&channel));
        // SAFETY: the half has just been counted.
        unsafe { Self::joined(&channel, before) }
    }

    /// One more half, unless the last one has gone.
    pub(crate) fn revive(channel: &Shared<C>) -> Option<Self> {
        let another = |count| (count > 0).then(|| refuse_overflow(count) + 1);
        // Relaxed: as in `increment`.
        let before =
            Self::count(channel).fetch_update(Ordering::Relaxed, Ordering::Relaxed, another);
        // SAFETY: the half has just been counted.
        before
            .ok()
            .map(|before| unsafe { Self::joined(channel, before) })
    }

    /// # Safety
    /// The caller has raised this side's count from `before`, for this half.
    #[inline]
    unsafe fn joined(channel: &Shared<C>, before: usize) -> Self {
        if before == raw_channel(&**channel).clocks(Self::SIDE) {
            // It is the first half of its side.
            increment(&channel.refs().references);
        }
        // SAFETY: the half is counted. Its side has a reference, or else the first half is about to
        // take one above. Until then, that caller's `channel` keeps the channel alive, and its count
        // keeps this half from being the last.
        unsafe { Self::counted(channel.0) }
    }

    /// A reference that counts as neither side.
    #[inline]
    pub(crate) fn share(&self) -> Shared<C> {
        Shared::clone(&self.channel)
    }

    #[inline(always)]
    fn count(channel: &Shared<C>) -> &AtomicUsize {
        &channel.refs().halves[Self::SIDE as usize]
    }
}

impl<C: View + ?Sized, const SENDS: bool> Clone for Half<C, SENDS> {
    #[inline]
    fn clone(&self) -> Self {
        increment(Self::count(&self.channel));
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
        leave(side, Self::SIDE, self.reports_panic);
    }
}

/// Drops a half, and with the last one the `reference` of its side.
fn leave(reference: ManuallyDrop<Reference>, side: Direction, reports_panic: bool) {
    let channel = reference.channel();
    if reports_panic && thread::panicking() {
        channel.report_panic();
    }
    if channel.notes().is_some_and(Notes::is_watched) {
        current_member().inspect(|member| member.dropping(channel.status.id(), side));
    }
    let clocks = channel.clocks(side);
    // AcqRel pairs with the same in other halves: all that they did comes before the close.
    if channel.refs.halves[side as usize].fetch_sub(1, Ordering::AcqRel) - 1 > clocks {
        return;
    }
    let reference = ManuallyDrop::into_inner(reference);
    // If it is the last, nobody is left to see the channel close.
    if clocks == 0 && !reference.is_last() {
        let leftovers = match side {
            Direction::Send => Leftovers::Keep,
            Direction::Recv => Leftovers::Discard,
        };
        (reference.channel()).close_raw(Closing::quietly(leftovers), reference.1);
    }
}

impl RawChannel {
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
