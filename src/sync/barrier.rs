//! An asymmetric fence: free for the owner of a bias, a system call for whoever revokes it.
//!
//! [`light`] and [`heavy`] order memory as two `SeqCst` fences would.

use std::sync::atomic::{AtomicU8, Ordering, compiler_fence, fence};
use std::thread;
use std::time::Duration;

const UNASKED: u8 = 0;
/// Being registered, missing, or refused.
const UNAVAILABLE: u8 = 1;
const AVAILABLE: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(UNASKED);

/// Far longer than any processor keeps a store to itself.
const STORES_DRAIN_WITHIN: Duration = Duration::from_millis(20);

/// Whether a bias may be granted. The first call starts the registration on a thread of its own,
/// because the kernel takes milliseconds over it.
pub(super) fn is_available() -> bool {
    // Relaxed throughout: the state guards no data, and `heavy` copes with a refusal.
    let state = STATE.load(Ordering::Relaxed);
    if os::SUPPORTED
        && state == UNASKED
        && STATE
            .compare_exchange(UNASKED, UNAVAILABLE, Ordering::Relaxed, Ordering::Relaxed)
            .is_ok()
    {
        // Without a thread there is no bias, which costs only speed.
        let _ = thread::Builder::new()
            .name("anychan-setup".into())
            .spawn(|| {
                if os::register() {
                    STATE.store(AVAILABLE, Ordering::Relaxed);
                }
            });
    }
    state == AVAILABLE
}

#[inline(always)]
pub(super) fn light() {
    // Pairs with `heavy`, which supplies the processor's half of the fence.
    compiler_fence(Ordering::SeqCst);
}

pub(super) fn heavy() {
    #[cfg(test)]
    super::tests::count_barrier();
    // Both fences pair with `light`: they keep the caller's accesses on their side of the call.
    fence(Ordering::SeqCst);
    if !os::interrupt_all_threads() {
        // A sandbox installed since registration: grant no more, and outwait the owner's stores.
        STATE.store(UNAVAILABLE, Ordering::Relaxed);
        thread::sleep(STORES_DRAIN_WITHIN);
    }
    fence(Ordering::SeqCst);
}

#[cfg(all(target_os = "linux", not(feature = "no-membarrier"), not(miri)))]
pub(super) mod os {
    use rustix::thread::{MembarrierCommand, membarrier};

    pub(super) const SUPPORTED: bool = true;

    pub(in crate::sync) fn register() -> bool {
        membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
    }

    pub(super) fn interrupt_all_threads() -> bool {
        membarrier(MembarrierCommand::PrivateExpedited).is_ok()
    }
}

#[cfg(not(all(target_os = "linux", not(feature = "no-membarrier"), not(miri))))]
pub(super) mod os {
    pub(super) const SUPPORTED: bool = false;

    pub(in crate::sync) fn register() -> bool {
        false
    }

    pub(super) fn interrupt_all_threads() -> bool {
        false
    }
}
