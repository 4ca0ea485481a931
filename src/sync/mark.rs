//! Each biased thread's "I am inside a lock" flag.
//!
//! The flag belongs to the thread, not to the lock, because a thread may raise it long after it
//! lost the bias. Marks live in a static table, so they outlive every bias and never leak. A
//! thread that takes over the mark of one that has exited inherits its biases.

use std::cell::Cell;

use super::{AtomicBool, AtomicU16, Ordering, per_thread, table, tuned};

/// Threads beyond this many get no bias.
const MARKS: usize = tuned(1024, 4);

#[repr(align(128))]
struct Record {
    inside: AtomicU16,
    leased: AtomicBool,
}

table! {
    static RECORDS: [Record; MARKS] = Record {
        inside: AtomicU16::new(0),
        leased: AtomicBool::new(false),
    };
}

/// Names one record. At most one live thread holds a given mark, other than [`Mark::NONE`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark(pub(super) u16);

/// Gives the mark back when its thread exits.
struct Lease(Option<Mark>);

per_thread! {
    /// Has no destructor, so reading it is one instruction and works while the thread exits.
    static CURRENT: Cell<Mark> = const { Cell::new(Mark::NONE) };
    static LEASE: Lease = Lease::new();
}

impl Mark {
    /// Held by every thread without a mark, and never stored in a lock.
    const NONE: Self = Self(u16::MAX);
    /// Marks start here, which leaves lower values for a lock's own states.
    pub(super) const FIRST: u16 = MARKS as u16;

    #[inline(always)]
    pub(super) fn current() -> Self {
        CURRENT.with(Cell::get)
    }

    /// This thread's mark, leased on first use. `None` if all are taken or the thread is exiting.
    pub(super) fn lease() -> Option<Self> {
        LEASE.try_with(|lease| lease.0).ok().flatten()
    }

    /// Non-zero while the mark's thread is in a lock by way of its bias.
    #[inline(always)]
    pub(super) fn inside(self) -> &'static AtomicU16 {
        &self.record().inside
    }

    #[inline(always)]
    fn record(self) -> &'static Record {
        &RECORDS[usize::from(self.0) % MARKS]
    }
}

/// Tells threads apart well enough to count streaks. A collision costs only speed.
#[inline]
pub(super) fn thread_tag() -> u16 {
    let address = CURRENT.with(|cell| std::ptr::from_ref(cell).addr() as u64);
    (address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as u16
}

impl Lease {
    fn new() -> Self {
        let mark = (Mark::FIRST..2 * Mark::FIRST)
            .map(Mark)
            // Acquire pairs with the Release in `drop`: the heir sees the last holder's work.
            .find(|mark| !mark.record().leased.swap(true, Ordering::Acquire));
        CURRENT.with(|current| current.set(mark.unwrap_or(Mark::NONE)));
        Self(mark)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(mark) = self.0 {
            let _ = CURRENT.try_with(|current| current.set(Mark::NONE));
            // Release pairs with the Acquire in `new`.
            mark.record().leased.store(false, Ordering::Release);
        }
    }
}
