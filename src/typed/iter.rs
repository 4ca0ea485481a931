//! Iterators over a receiver.

use std::fmt;
use std::iter::FusedIterator;

use super::Receiver;
use crate::channel::TryError;
use crate::error::Cause;
use crate::wait::Wait;

/// An iterator that waits for each value, and ends when the channel is closed and drained. Made by
/// [`Receiver::iter`].
pub struct Iter<'a, T>(pub(super) &'a Receiver<T>);

/// Like [`Iter`], but it owns its receiver.
pub struct IntoIter<T>(Receiver<T>);

/// An iterator that ends when no value is ready. Made by [`Receiver::try_iter`].
pub struct TryIter<'a, T>(pub(super) &'a Receiver<T>);

/// An iterator of the values, followed by one error if the channel has a cause. Made by
/// [`Receiver::results`].
pub struct Results<'a, T>(pub(super) Option<&'a Receiver<T>>);

impl<T> Iterator for Results<'_, T> {
    type Item = Result<T, Cause>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self.0?.recv() {
            Ok(value) => Some(Ok(value)),
            Err(_) => self.0.take()?.cause().map(Err),
        }
    }
}

impl<T> fmt::Debug for Results<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("Results { .. }")
    }
}

macro_rules! iterate {
    ($iterator:ident<$($borrow:lifetime,)? T> waits $wait:ident) => {
        impl<T> Iterator for $iterator<$($borrow,)? T> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                let channel = &*self.0.0;
                let next = channel.recv(&Wait::$wait);
                if matches!(next, Err(TryError::Closed)) {
                    channel.end_loop(false);
                }
                next.ok()
            }
        }

        impl<T> fmt::Debug for $iterator<$($borrow,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(concat!(stringify!($iterator), " { .. }"))
            }
        }
    };
}

iterate!(Iter<'_, T> waits Forever);
iterate!(IntoIter<T> waits Forever);
iterate!(TryIter<'_, T> waits No);

impl<T> FusedIterator for Iter<'_, T> {}
impl<T> FusedIterator for IntoIter<T> {}
impl<T> FusedIterator for Results<'_, T> {}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}
