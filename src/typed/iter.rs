//! Iterators over a receiver.

use std::fmt;
use std::iter::FusedIterator;

use super::Receiver;
use crate::channel::TryError;
use crate::error::Cause;
use crate::wait::Wait;

/// Waits for each value, and ends when the channel is closed and drained.
pub struct Iter<'a, T>(pub(super) &'a Receiver<T>);

/// As [`Iter`], owning its receiver.
pub struct IntoIter<T>(Receiver<T>);

/// Ends as soon as it would have to wait.
pub struct TryIter<'a, T>(pub(super) &'a Receiver<T>);

/// As [`Iter`], with the channel's cause as a last item if it has one.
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
