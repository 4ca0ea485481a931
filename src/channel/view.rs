//! The typed view of a channel, and the only place where its values lose their type.
//!
//! Storage needs every value to go to a channel of its own type; see `queue::transfer`. That holds
//! because of four facts:
//!
//! 1. A [`RawChannel`] is seen as a `Channel<T>` only for the `T` that it was created with.
//! 2. Only such a view makes untyped values, destructors and weighers, and only for its own `T`.
//! 3. Only the code of the `channel` module can give those to a channel, and no function there has
//!    more than one channel.
//! 4. That code makes all of a channel's storage with the layout that the channel was created with.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::buffer::Buffer;
use super::{Closing, Extras, Flavour, Half, RawChannel, RecvHalf, SendHalf, SharedValue, Timer};
use crate::queue::{Destructor, SharedOffer, Sink, Slot, Source, Untyped, Weigher};
use crate::sync::Lock;
use crate::value::Origin;

/// A channel of `T`. As a lock does, it owns its values, and needs only that they can be sent.
#[repr(transparent)]
pub(crate) struct Channel<T>(RawChannel, PhantomData<Lock<T>>);

/// A [`Channel`], or a trait object of one.
///
/// # Safety
/// Only `Channel` implements it.
pub(crate) unsafe trait View {
    fn destructor(&self) -> Destructor;
}

// SAFETY: this is that implementation.
unsafe impl<T> View for Channel<T> {
    #[inline(always)]
    fn destructor(&self) -> Destructor {
        // SAFETY: facts 1 to 4.
        unsafe { Destructor::of::<T>() }
    }
}

/// The channel behind a view, without a virtual call.
#[inline(always)]
pub(crate) fn raw_channel<V: View + ?Sized>(view: &V) -> &RawChannel {
    // SAFETY: every view is a `Channel`, which is a transparent wrapper.
    unsafe { &*ptr::from_ref(view).cast() }
}

impl<T> Deref for Channel<T> {
    type Target = RawChannel;

    #[inline(always)]
    fn deref(&self) -> &RawChannel {
        &self.0
    }
}

/// Adds `close`, which needs the element type's destructor, to the calls of [`RawChannel`].
pub(crate) trait Control: View + Deref<Target = RawChannel> {
    /// True if the channel was open.
    #[inline]
    fn close(&self, closing: Closing) -> bool {
        raw_channel(self).close_raw(closing, self.destructor())
    }
}

impl<V: View + Deref<Target = RawChannel> + ?Sized> Control for V {}

impl<T> Channel<T> {
    /// Both halves of a new channel. `None` for no limit.
    #[inline]
    pub(crate) fn open(capacity: Option<usize>) -> (SendHalf<Self>, RecvHalf<Self>) {
        Self::open_as(Flavour::of(capacity), capacity)
    }

    /// As `open`, for a channel that may be bounded by weight, or have a cloneable element type.
    pub(crate) fn open_with(
        capacity: Option<usize>,
        weigh: Option<fn(&T) -> usize>,
        origin: Option<&'static Origin>,
    ) -> (SendHalf<Self>, RecvHalf<Self>) {
        let flavour = Flavour::of(capacity);
        // SAFETY: facts 1 to 4.
        let weigher = weigh.map(|weigh| unsafe { Weigher::new(weigh) });
        // With no buffer, or no limit, there is nothing to weigh.
        let weigher = weigher.filter(|_| flavour == Flavour::Bounded);
        let halves = Self::open_as(weigher.map_or(flavour, |_| Flavour::Weighted), capacity);
        if weigher.is_some() || origin.is_some() {
            halves.0.set_extras(Extras::new(weigher, origin));
        }
        halves
    }

    #[inline]
    fn open_as(flavour: Flavour, capacity: Option<usize>) -> (SendHalf<Self>, RecvHalf<Self>) {
        let capacity = capacity.unwrap_or(usize::MAX);
        let channel = Self::leak(RawChannel::new(Layout::new::<T>(), flavour, capacity));
        // SAFETY: the channel is for `T`, and counts these two halves.
        unsafe { (Half::counted(channel), Half::counted(channel)) }
    }

    /// A channel on which nothing is ever delivered.
    pub(crate) fn never() -> RecvHalf<Self> {
        let channel = RawChannel::new(Layout::new::<T>(), Flavour::Never, 0);
        // SAFETY: the channel is for `T`, and counts this half.
        unsafe { Half::counted(Self::leak(channel)) }
    }

    #[inline(always)]
    fn leak(channel: Box<RawChannel>) -> NonNull<Self> {
        NonNull::from(Box::leak(channel)).cast()
    }

    #[cfg(feature = "exec")]
    pub(crate) fn weigh_fn(&self) -> Option<fn(&T) -> usize> {
        // SAFETY: `open_with` made the weigher for this channel's type.
        self.weights().map(|it| unsafe { it.weigher.typed() })
    }

    #[inline(always)]
    pub(super) fn slot<'a>(&self, value: &'a mut Option<T>) -> &'a mut impl Slot {
        // SAFETY: facts 1 to 4.
        unsafe { Untyped::new(value) }
    }

    #[inline(always)]
    pub(super) fn source<'a>(&self, values: &'a mut VecDeque<T>) -> &'a mut dyn Source {
        // SAFETY: facts 1 to 4.
        unsafe { Untyped::new(values) }
    }

    #[inline(always)]
    pub(super) fn sink<'a>(&self, values: &'a mut Vec<T>) -> &'a mut dyn Sink {
        // SAFETY: facts 1 to 4.
        unsafe { Untyped::new(values) }
    }

    /// An offer of a select's own `T`.
    pub(super) fn offer(&self, value: Arc<SharedValue<T>>) -> SharedOffer {
        // SAFETY: facts 1 to 4. A `SharedValue<T>` is `Send` and `Sync` if `T` is `Send`.
        unsafe { SharedOffer::new(move || value.replace(None)) }
    }

    /// An offer of whatever `take` returns.
    pub(crate) fn offer_from(&self, take: impl Fn() -> Option<T> + Send + 'static) -> SharedOffer {
        // SAFETY: facts 1 to 4, and `take` can be sent and kept anywhere.
        unsafe { SharedOffer::new(take) }
    }
}

impl Channel<Instant> {
    /// A timer that first fires at `due`, which is `None` if it is too distant to represent.
    pub(crate) fn timer(due: Option<Instant>, period: Option<Duration>) -> RecvHalf<Self> {
        let mut channel = RawChannel::new(Layout::new::<Instant>(), Flavour::Timer, 1);
        channel.state.get_mut().buffer = Buffer::Timer(Timer::new(due, period, Instants(())));
        // SAFETY: the channel is for instants, and counts this half.
        unsafe { Half::counted(Self::leak(channel)) }
    }
}

/// Proof that the channel which holds it is one of instants.
pub(super) struct Instants(());

impl Instants {
    pub(super) fn deliver(&self, instant: Instant, sink: &mut (impl Sink + ?Sized)) {
        // SAFETY: by facts 1 to 4, the sink of a call on that channel is for instants.
        unsafe { sink.fill_from(ptr::from_ref(&instant).cast(), 1) };
    }
}

/// As `Box::new`, but it allocates before it makes the value.
#[inline(always)]
pub(super) fn boxed<V>(make: impl FnOnce() -> V) -> Box<V> {
    let mut memory = Box::new_uninit();
    memory.write(make());
    // SAFETY: it has just been written.
    unsafe { memory.assume_init() }
}
