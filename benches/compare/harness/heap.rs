//! The allocator that serves a process: the system's, or mimalloc for the cells that ask for it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::CStr;
use std::sync::OnceLock;

#[cfg(target_os = "linux")]
use mimalloc::MiMalloc;
// Never chosen, since the cells that want mimalloc are skipped.
#[cfg(not(target_os = "linux"))]
use std::alloc::System as MiMalloc;

/// An argument would come too late, because std allocates before `main` starts.
pub const MIMALLOC_VARIABLE: &CStr = c"ANYCHAN_BENCH_MIMALLOC";

/// Chooses at the first allocation and never again, so each block returns to where it came from.
pub struct Heap {
    is_mimalloc: OnceLock<bool>,
}

impl Heap {
    pub const fn new() -> Self {
        let is_mimalloc = OnceLock::new();
        Self { is_mimalloc }
    }

    #[inline]
    fn is_mimalloc(&self) -> bool {
        *self.is_mimalloc.get_or_init(mimalloc_is_wanted)
    }
}

/// `std::env` would allocate.
#[cfg(target_os = "linux")]
fn mimalloc_is_wanted() -> bool {
    // SAFETY: the name ends in a NUL, and nothing in this process changes the environment.
    !unsafe { libc::getenv(MIMALLOC_VARIABLE.as_ptr()) }.is_null()
}

#[cfg(not(target_os = "linux"))]
fn mimalloc_is_wanted() -> bool {
    false
}

/// Declares methods that pass their arguments to the chosen allocator.
macro_rules! forward {
    ($(fn $method:ident($($argument:ident: $type:ty),+) $(-> $result:ty)?;)+) => {$(
        #[inline]
        unsafe fn $method(&self, $($argument: $type),+) $(-> $result)? {
            // SAFETY: the caller upholds the same contract, and any block came from this allocator.
            unsafe {
                if self.is_mimalloc() {
                    MiMalloc.$method($($argument),+)
                } else {
                    System.$method($($argument),+)
                }
            }
        }
    )+};
}

// SAFETY: every call goes unchanged to the same allocator, and choosing it neither allocates nor
// unwinds.
unsafe impl GlobalAlloc for Heap {
    forward! {
        fn alloc(layout: Layout) -> *mut u8;
        fn alloc_zeroed(layout: Layout) -> *mut u8;
        fn realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8;
        fn dealloc(block: *mut u8, layout: Layout);
    }
}
