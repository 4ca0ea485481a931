//! How values of any type enter and leave storage that knows only their size.
//!
//! Storage, and the channel around it, are compiled once instead of once for each element type. They
//! reach a caller's values through the types here, which do not show what they hold.
//!
//! So nothing checks that a value goes to storage of its own type. Each of these types has an
//! `unsafe` constructor instead, whose caller promises to use the result only with the storage of
//! one channel of `T`, all of which has the layout of `T`. The files of this module rely on that
//! promise, as *the type rule*.

use std::collections::VecDeque;
use std::{mem, ptr};

use smallbox::{SmallBox, smallbox};

/// Values that can move into storage.
///
/// # Safety
/// The implementer obeys the type rule, and `move_to` writes `count` values unless it panics.
pub(crate) unsafe trait Source {
    fn len(&self) -> usize;

    /// Moves the first `count` values. Panics if there are fewer.
    ///
    /// # Safety
    /// `count` is not zero, and `to` has room for that many values. It need not be aligned.
    unsafe fn move_to(&mut self, to: *mut u8, count: usize);
}

/// Where values go when they leave storage.
///
/// # Safety
/// The implementer obeys the type rule.
pub(crate) unsafe trait Sink {
    /// How many more values fit without allocating.
    fn room(&self) -> usize;

    /// Makes room for `count` more, if it can grow.
    fn reserve(&mut self, _count: usize) {}

    /// Appends `count` values. Panics if there is no room for them.
    ///
    /// # Safety
    /// `count` is not zero, and `from` holds that many values, which its owner then gives up. It need
    /// not be aligned.
    unsafe fn fill_from(&mut self, from: *const u8, count: usize);
}

/// Room for one value: the one that a caller sends, or the one that it receives.
pub(crate) trait Slot: Source + Sink {
    fn as_dyn(&mut self) -> &mut dyn Slot;

    /// The weight of the value, if there is one.
    fn weigh(&self, weigher: Weigher) -> Option<usize>;
}

/// An `Option`, `Vec` or `VecDeque` of values, as a slot, a sink or a source.
#[repr(transparent)]
pub(crate) struct Untyped<C>(C);

impl<C> Untyped<C> {
    /// # Safety
    /// The caller obeys the type rule.
    #[inline(always)]
    pub(crate) unsafe fn new(values: &mut C) -> &mut Self {
        // SAFETY: `Self` is a transparent wrapper.
        unsafe { &mut *ptr::from_mut(values).cast() }
    }
}

// SAFETY: the constructor's caller obeys the type rule.
unsafe impl<T> Source for Untyped<Option<T>> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.0.is_some().into()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn move_to(&mut self, to: *mut u8, count: usize) {
        let (Some(value), 1) = (&self.0, count) else {
            wrong_count()
        };
        // SAFETY: the caller vouches for `to`, and the original is overwritten without a drop.
        unsafe {
            to.copy_from_nonoverlapping(ptr::from_ref(value).cast(), size_of::<T>());
            ptr::write(&mut self.0, None);
        }
    }
}

// SAFETY: as above.
unsafe impl<T> Sink for Untyped<Option<T>> {
    #[inline(always)]
    fn room(&self) -> usize {
        self.0.is_none().into()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn fill_from(&mut self, from: *const u8, count: usize) {
        let (None, 1) = (&self.0, count) else {
            wrong_count()
        };
        // SAFETY: by the type rule the value is a `T`, and the caller gives it up.
        unsafe { ptr::write(&mut self.0, Some(from.cast::<T>().read_unaligned())) };
    }
}

impl<T> Slot for Untyped<Option<T>> {
    #[inline(always)]
    fn as_dyn(&mut self) -> &mut dyn Slot {
        self
    }

    fn weigh(&self, weigher: Weigher) -> Option<usize> {
        // SAFETY: by the type rule, this slot and the weigher belong to the same channel.
        self.0.as_ref().map(unsafe { weigher.typed::<T>() })
    }
}

// SAFETY: the constructor's caller obeys the type rule.
unsafe impl<T> Source for Untyped<VecDeque<T>> {
    fn len(&self) -> usize {
        self.0.len()
    }

    unsafe fn move_to(&mut self, to: *mut u8, count: usize) {
        let (front, back) = self.0.as_slices();
        let front = &front[..count.min(front.len())];
        let back = &back[..count - front.len()];
        // SAFETY: the caller vouches for room for both parts, and the originals are forgotten below.
        unsafe {
            to.copy_from_nonoverlapping(front.as_ptr().cast(), size_of_val(front));
            (to.add(size_of_val(front)))
                .copy_from_nonoverlapping(back.as_ptr().cast(), size_of_val(back));
        }
        self.0.drain(..count).for_each(mem::forget);
    }
}

// SAFETY: as above.
unsafe impl<T> Sink for Untyped<Vec<T>> {
    fn room(&self) -> usize {
        self.0.capacity() - self.0.len()
    }

    fn reserve(&mut self, count: usize) {
        self.0.reserve(count);
    }

    unsafe fn fill_from(&mut self, from: *const u8, count: usize) {
        let room = &mut self.0.spare_capacity_mut()[..count];
        // SAFETY: by the type rule the values are of type `T`, and the caller gives them up.
        unsafe {
            from.copy_to_nonoverlapping(room.as_mut_ptr().cast(), size_of_val(room));
            self.0.set_len(self.0.len() + count);
        }
    }
}

#[cold]
pub(super) fn wrong_count() -> ! {
    unreachable!("a value must move from where there is one to where there is room")
}

/// Drops the values that a channel discards.
///
/// It comes from the handle that asks for that, and is not kept in the channel. So a plain, typed
/// channel holds no pointer into the plugin that created it.
#[derive(Clone, Copy)]
pub(crate) struct Destructor(pub(super) Option<unsafe fn(*mut u8)>);

impl Destructor {
    /// # Safety
    /// The caller obeys the type rule.
    #[inline(always)]
    pub(crate) unsafe fn of<T>() -> Self {
        unsafe fn drop_value<T>(value: *mut u8) {
            // SAFETY: storage passes only an aligned value that it gives up.
            unsafe { value.cast::<T>().drop_in_place() }
        }
        Self(mem::needs_drop::<T>().then_some(drop_value::<T>))
    }
}

/// The function that weighs a channel's values.
#[derive(Clone, Copy)]
pub(crate) struct Weigher(fn());

impl Weigher {
    /// # Safety
    /// The caller obeys the type rule.
    pub(crate) unsafe fn new<T>(weigh: fn(&T) -> usize) -> Self {
        // SAFETY: it is called only once `typed` has turned it back.
        Self(unsafe { mem::transmute::<fn(&T) -> usize, fn()>(weigh) })
    }

    /// # Safety
    /// It was made for `T`.
    pub(crate) unsafe fn typed<T>(self) -> fn(&T) -> usize {
        // SAFETY: this undoes `new`.
        unsafe { mem::transmute::<fn(), fn(&T) -> usize>(self.0) }
    }
}

type MoveInto<'a> = SmallBox<dyn Fn(&mut dyn Slot) -> bool + 'a, [usize; 1]>;

/// A value that a select offers on several channels at once.
pub(crate) struct SharedOffer(MoveInto<'static>);

// SAFETY: the constructor's caller vouches for that.
unsafe impl Send for SharedOffer {}

impl SharedOffer {
    /// `take` returns the value, unless another channel has had it.
    ///
    /// # Safety
    /// The caller obeys the type rule, and `take` can be sent and kept wherever a `T` can.
    pub(crate) unsafe fn new<T>(take: impl Fn() -> Option<T>) -> Self {
        let move_into: MoveInto<'_> = smallbox!(move |slot: &mut dyn Slot| {
            let Some(value) = &take().map(mem::ManuallyDrop::new) else {
                return false;
            };
            // SAFETY: by the type rule the slot is for a `T`, and the value is not dropped here.
            unsafe { slot.fill_from(ptr::from_ref(value).cast(), 1) };
            true
        });
        // SAFETY: only the lifetime changes. An offer is called or dropped only by a call on a handle
        // of its channel, and `T` outlives that.
        Self(unsafe { mem::transmute::<MoveInto<'_>, MoveInto<'static>>(move_into) })
    }

    pub(super) fn move_into(&self, slot: &mut dyn Slot) -> bool {
        (self.0)(slot)
    }
}
