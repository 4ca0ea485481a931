//! Room for one value that is the same size whatever the value's type.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

const BYTES: usize = 16;

/// An `Option<T>` of 17 bytes with no alignment, so that two share a cache line with their lock.
/// A value that does not fit lives in a box, which is kept for the next one.
pub(crate) struct Pocket<T> {
    bytes: [MaybeUninit<u8>; BYTES],
    holds: Contents,
    owns: PhantomData<T>,
}

/// What `bytes` holds, unaligned.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Nothing,
    /// A `T`.
    Value,
    /// A `Box<MaybeUninit<T>>` with a value in it.
    FullBox,
    /// The same without.
    EmptyBox,
}

impl<T> Pocket<T> {
    const FITS: bool = size_of::<T>() <= BYTES;

    pub(crate) fn new() -> Self {
        Self {
            bytes: [MaybeUninit::uninit(); BYTES],
            holds: Contents::Nothing,
            owns: PhantomData,
        }
    }

    #[inline]
    fn is_empty(&self) -> bool {
        matches!(self.holds, Contents::Nothing | Contents::EmptyBox)
    }

    /// Moves the value, if any, out of `source`. Panics if the pocket is not empty.
    #[inline]
    pub(crate) fn fill_from(&mut self, source: &mut Option<T>) {
        assert!(self.is_empty());
        let Some(value) = source.take() else { return };
        if Self::FITS {
            // SAFETY: `T` fits, and the write needs no alignment.
            unsafe { self.place::<T>().write_unaligned(value) };
            self.holds = Contents::Value;
        } else {
            let mut storage = self.take_box().unwrap_or_else(Box::new_uninit);
            storage.write(value);
            self.put_box(storage, Contents::FullBox);
        }
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<T> {
        if self.is_empty() {
            None
        } else if Self::FITS {
            self.holds = Contents::Nothing;
            // SAFETY: the bytes held a `T`, and now count as holding nothing.
            Some(unsafe { self.place::<T>().read_unaligned() })
        } else {
            let storage = self.take_box()?;
            // SAFETY: the box was full, and goes back as empty.
            let value = unsafe { storage.assume_init_read() };
            self.put_box(storage, Contents::EmptyBox);
            Some(value)
        }
    }

    fn take_box(&mut self) -> Option<Box<MaybeUninit<T>>> {
        matches!(self.holds, Contents::FullBox | Contents::EmptyBox).then(|| {
            self.holds = Contents::Nothing;
            // SAFETY: the bytes held a box, and now count as holding nothing.
            unsafe { self.place::<Box<MaybeUninit<T>>>().read_unaligned() }
        })
    }

    fn put_box(&mut self, storage: Box<MaybeUninit<T>>, holds: Contents) {
        // SAFETY: a thin pointer fits, and the write needs no alignment.
        unsafe { self.place::<Box<MaybeUninit<T>>>().write_unaligned(storage) };
        self.holds = holds;
    }

    #[inline]
    fn place<U>(&mut self) -> *mut U {
        self.bytes.as_mut_ptr().cast()
    }
}

impl<T> Drop for Pocket<T> {
    fn drop(&mut self) {
        if !self.is_empty() {
            drop_value(self);
        }
        drop(self.take_box());
    }
}

/// Out of line, so that dropping an empty pocket needs no stack for a large `T`.
#[inline(never)]
fn drop_value<T>(pocket: &mut Pocket<T>) {
    drop(pocket.take());
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    fn holds_and_drops_once<const PADDING: usize>() {
        let witness = Rc::new(());
        let mut pocket = Pocket::new();
        assert!(pocket.take().is_none());
        for fill in 1..4 {
            pocket.fill_from(&mut Some((witness.clone(), [fill; PADDING])));
            assert_eq!(pocket.take().unwrap().1, [fill; PADDING]);
            assert!(pocket.take().is_none());
        }
        pocket.fill_from(&mut Some((witness.clone(), [0_u8; PADDING])));
        assert_eq!(Rc::strong_count(&witness), 2);
        drop(pocket);
        assert_eq!(Rc::strong_count(&witness), 1);
    }

    #[test]
    fn small_and_large_values_are_held_and_dropped_once() {
        holds_and_drops_once::<0>();
        holds_and_drops_once::<8>();
        holds_and_drops_once::<9>();
        holds_and_drops_once::<4096>();
    }
}
