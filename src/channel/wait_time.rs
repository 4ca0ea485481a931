//! How long one side of a channel has waited, in total.
//!
//! A task waits in a few dozen nanoseconds, which is what reading the exact clock twice would cost.
//! So sleeps are measured by the system's coarse clock, which ticks every few milliseconds. A short
//! sleep then counts as nothing or as a whole tick, and many add up to the right total.

use std::time::Duration;

use crate::sync::{AtomicU64, Ordering};

/// A unit is 2⁻²⁰ s, about a microsecond.
const UNIT_BITS: u32 = 20;

#[derive(Default)]
pub(super) struct WaitTime {
    /// The sum of the times at which sleeps ended, less those at which they began. It wraps, and is
    /// written only under the channel's lock.
    balance: AtomicU64,
    spun_nanos: std::sync::atomic::AtomicU64,
}

impl WaitTime {
    /// Notes that the number of sleepers has changed.
    #[inline(always)]
    pub(super) fn update(&self, before: usize, after: usize) {
        if before != after {
            let ended = (before as u64).wrapping_sub(after as u64);
            let balance = self
                .balance()
                .wrapping_add(ended.wrapping_mul(coarse_now()));
            // Release pairs with the Acquire in `balance`; see `Lock::is_free_since`.
            self.balance.store(balance, Ordering::Release);
        }
    }

    /// Adds the time that a call waited before it slept, or instead.
    pub(super) fn add_spin(&self, duration: Duration) {
        // Relaxed, here and in `total`: a sum that orders nothing.
        (self.spun_nanos).fetch_add(duration.as_nanos() as u64, Ordering::Relaxed);
    }

    #[inline]
    pub(super) fn balance(&self) -> u64 {
        self.balance.load(Ordering::Acquire)
    }

    /// `balance` and `sleepers` must be of one instant. Their sleeps count up to now.
    pub(super) fn total(&self, balance: u64, sleepers: usize) -> Duration {
        let units = balance.wrapping_add((sleepers as u64).wrapping_mul(coarse_now()));
        Duration::from_secs(units) / (1 << UNIT_BITS)
            + Duration::from_nanos(self.spun_nanos.load(Ordering::Relaxed))
    }
}

#[cfg(not(any(target_family = "wasm", anychan_loom)))]
#[inline]
fn coarse_now() -> u64 {
    // Its ticks are seconds in 32.32 fixed point.
    coarsetime::Instant::now_without_cache_update().as_ticks() >> (32 - UNIT_BITS)
}

/// There may be no clock.
#[cfg(target_family = "wasm")]
fn coarse_now() -> u64 {
    0
}

/// loom's executions must repeat exactly, so its clock stands still, at about twelve days.
#[cfg(anychan_loom)]
fn coarse_now() -> u64 {
    1 << (20 + UNIT_BITS)
}
