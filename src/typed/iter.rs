//! Iterators over a receiver.

use std::fmt;
use std::iter::FusedIterator;

use super::Receiver;

/// Waits for each value, and ends when the channel is closed and drained.
pub struct Iter<'a, T>(pub(super) &'a Receiver<T>);

/// As [`Iter`], owning its receiver.
pub struct IntoIter<T>(Receiver<T>);

/// Ends as soon as it would have to wait.
pub struct TryIter<'a, T>(pub(super) &'a Receiver<T>);

macro_rules! iterate {
    ($iterator:ident<$($borrow:lifetime,)? T> with $recv:ident) => {
        impl<T> Iterator for $iterator<$($borrow,)? T> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                self.0.$recv().ok()
            }
        }

        impl<T> fmt::Debug for $iterator<$($borrow,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(concat!(stringify!($iterator), " { .. }"))
            }
        }
    };
}

iterate!(Iter<'_, T> with recv);
iterate!(IntoIter<T> with recv);
iterate!(TryIter<'_, T> with try_recv);

impl<T> FusedIterator for Iter<'_, T> {}
impl<T> FusedIterator for IntoIter<T> {}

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
