//! Storage for values. Knows nothing of closing or waiting.

#[allow(unsafe_code)]
mod inline;
#[allow(unsafe_code)]
mod ring;
#[allow(unsafe_code)]
mod spsc;
#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests;

use std::panic::{self, AssertUnwindSafe};
use std::{mem, thread};

pub(crate) use inline::Inline;
pub(crate) use ring::Ring;
pub(crate) use spsc::{Backlog, Consumer, Producer, Queue};

/// Calls `drop_next` until it returns false, even if some of the calls panic. The first panic then
/// reaches the caller, unless that would abort a thread that is already unwinding.
pub(crate) fn drop_all(drop_next: &mut dyn FnMut() -> bool) {
    let mut first_panic = None;
    while let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| while drop_next() {})) {
        if first_panic.is_none() && !thread::panicking() {
            first_panic = Some(panic);
        } else {
            // Dropping a panic's payload may panic too.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(mem::forget);
        }
    }
    if let Some(panic) = first_panic {
        panic::resume_unwind(panic);
    }
}
