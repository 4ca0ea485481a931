//! When a thread has earned a lock's bias. Pure policy: no answer here can break exclusion.

use super::tuned;

/// A revocation costs as much as a few thousand biased calls save. The first bias comes cheaply,
/// and each revocation doubles the price up to a streak that repays it several times over.
const FIRST_PRICE: u16 = tuned(512, 1);
const HIGHEST_PRICE: u16 = tuned(16_384, 1);

/// Who has taken a lock last, and how often in a row.
pub(super) struct Streak {
    thread: u16,
    length: u16,
    price: u16,
}

impl Streak {
    pub(super) fn new() -> Self {
        Self {
            thread: 0,
            length: 0,
            price: FIRST_PRICE,
        }
    }

    /// Counts one use by `thread`. True if that completes a streak.
    #[inline]
    pub(super) fn extend(&mut self, thread: u16) -> bool {
        self.interrupt(thread);
        self.thread = thread;
        self.length += 1;
        let earned = self.length >= self.price;
        if earned {
            self.length = 0;
        }
        earned
    }

    /// Ends the streak, unless it is `thread`'s own.
    #[inline]
    pub(super) fn interrupt(&mut self, thread: u16) {
        if self.thread != thread {
            self.length = 0;
        }
    }

    pub(super) fn raise_price(&mut self) {
        self.price = (self.price * 2).min(HIGHEST_PRICE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses_to_earn(streak: &mut Streak, thread: u16) -> u16 {
        (1..).find(|_| streak.extend(thread)).unwrap()
    }

    #[test]
    fn another_thread_starts_the_count_again() {
        let mut streak = Streak::new();
        streak.extend(1);
        streak.interrupt(2);
        assert_eq!(uses_to_earn(&mut streak, 1), FIRST_PRICE);
        streak.extend(1);
        assert_eq!(uses_to_earn(&mut streak, 2), FIRST_PRICE);
    }

    #[test]
    fn a_visit_by_the_same_thread_does_not() {
        let mut streak = Streak::new();
        streak.extend(1);
        streak.interrupt(1);
        assert_eq!(uses_to_earn(&mut streak, 1), FIRST_PRICE - 1);
    }

    #[test]
    fn revocations_raise_the_price_up_to_a_limit() {
        let mut streak = Streak::new();
        streak.raise_price();
        assert_eq!(uses_to_earn(&mut streak, 1), 2 * FIRST_PRICE);
        (0..20).for_each(|_| streak.raise_price());
        assert_eq!(uses_to_earn(&mut streak, 1), HIGHEST_PRICE);
    }
}
