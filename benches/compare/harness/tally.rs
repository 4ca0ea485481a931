//! The delivery check.

use std::iter::Sum;
use std::ops::{Add, Range};

/// The count and the sum of the message numbers received, less those sent.
///
/// The tallies of all threads and tasks of a run add up to zero.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Tally {
    count: i64,
    sum: u64,
}

impl Tally {
    pub fn sent(ids: Range<u64>) -> Self {
        let below = |end: u64| (u128::from(end) * u128::from(end.saturating_sub(1)) / 2) as u64;
        Self {
            count: ids.start as i64 - ids.end as i64,
            sum: below(ids.start).wrapping_sub(below(ids.end)),
        }
    }

    #[inline]
    pub fn receive(&mut self, id: u64) {
        *self = *self + Self { count: 1, sum: id };
    }

    pub fn assert_balanced(self) {
        assert!(self.count >= 0, "lost {} messages", -self.count);
        assert!(self.count == 0, "delivered {} extra messages", self.count);
        assert!(self.sum == 0, "delivered other values than were sent");
    }
}

impl Add for Tally {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum.wrapping_add(other.sum),
        }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}
