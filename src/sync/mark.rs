//! Each biased thread's "I am inside a lock" flag.
//!
//! The flag belongs to the thread, not to the lock, because a thread may raise it long after it
//! lost the bias. Marks live in a static table, so they outlive every bias and never leak. A
//! thread that takes over the mark of one that has exited inherits its biases.

use std::cell::Cell;

use super::{AtomicBool, AtomicU16, Ordering, per_thread, table, tuned};

/// Threads beyond this many get no bias.
const MARKS: usize = tuned(1024, 4);

/// The state of a mark whose thread is inside a lock by way of its bias. Otherwise the state is
/// the mark's number, which is what a lock that is biased to it holds.
pub(super) const RAISED: u16 = 2;
/// Lower values are left for the states of locks and marks.
const FIRST_NUMBER: u16 = 3;

/// At most one live thread holds a given mark, and only that thread writes to its state.
#[repr(align(128))]
pub(super) struct Mark {
    pub(super) state: AtomicU16,
    leased: AtomicBool,
}

table! {
    static TABLE: [Mark; MARKS] = Mark {
        state: AtomicU16::new(0),
        leased: AtomicBool::new(false),
    };
}

/// Gives the mark of this number back when its thread exits.
struct Lease(Option<u16>);

per_thread! {
    /// Has no destructor, so reading it is one instruction and works while the thread exits.
    static CURRENT: Cell<Option<&'static Mark>> = const { Cell::new(None) };
    static LEASE: Lease = Lease::new();
}

impl Mark {
    #[inline(always)]
    pub(super) fn current() -> Option<&'static Self> {
        CURRENT.with(Cell::get)
    }

    pub(super) fn numbered(number: u16) -> &'static Self {
        &TABLE[usize::from(number - FIRST_NUMBER)]
    }

    /// The number of this thread's mark, leased on first use. `None` if all are taken or the
    /// thread is exiting.
    pub(super) fn lease() -> Option<u16> {
        LEASE.try_with(|lease| lease.0).ok().flatten()
    }
}

/// Tells threads apart well enough for tuning. A collision costs only speed.
#[inline]
pub(crate) fn thread_tag() -> u16 {
    let address = CURRENT.with(|cell| std::ptr::from_ref(cell).addr() as u64);
    (address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as u16
}

impl Lease {
    fn new() -> Self {
        let number = (FIRST_NUMBER..FIRST_NUMBER + MARKS as u16)
            // Acquire pairs with the Release in `drop`: the heir sees the last holder's work.
            .find(|&number| !Mark::numbered(number).leased.swap(true, Ordering::Acquire));
        if let Some(number) = number {
            let mark = Mark::numbered(number);
            // Release pairs with the Acquire in `revoke`, and passes that work on.
            mark.state.store(number, Ordering::Release);
            CURRENT.with(|current| current.set(Some(mark)));
        }
        Self(number)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(number) = self.0 {
            let _ = CURRENT.try_with(|current| current.set(None));
            // Release pairs with the Acquire in `new`.
            Mark::numbered(number)
                .leased
                .store(false, Ordering::Release);
        }
    }
}

#[cfg(test)]
#[cfg(not(any(anychan_loom, anychan_shuttle)))]
mod tests {
    use super::*;

    #[test]
    fn the_numbers_cover_the_table_exactly() {
        let numbered = (FIRST_NUMBER..).map(Mark::numbered);
        assert!(TABLE.iter().zip(numbered).all(|(a, b)| std::ptr::eq(a, b)));
    }
}
