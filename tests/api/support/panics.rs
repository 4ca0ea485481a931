//! Provoking and catching panics without printing them.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static EXPECTED: Cell<bool> = const { Cell::new(false) });

/// Panics with `message`, past the hook.
pub fn unwind(message: &'static str) -> ! {
    panic::resume_unwind(Box::new(message))
}

/// Runs `work`, which must panic, and returns the message.
#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTED.get() {
                report(info);
            }
        }));
    });

    EXPECTED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    EXPECTED.set(false);
    match outcome.err().expect("a panic").downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().expect("a message").to_string(),
    }
}
