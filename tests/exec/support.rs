use std::time::{Duration, Instant};
use std::{panic, thread};

use anychan::exec::{GroupError, OpError};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("boom")]
pub struct Boom;

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "the condition never came true"
        );
        thread::sleep(Duration::from_micros(100));
    }
}

/// Panics without running the hook, which would print.
pub fn panic_quietly(message: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(message.into()))
}

/// The type of the operator that a group's error blames.
#[track_caller]
pub fn blamed(error: &GroupError) -> &str {
    match error.downcast_ref::<OpError>() {
        Some(report) => report.op().kind(),
        None => panic!("no operator is blamed for: {error}"),
    }
}

/// Runs a closure when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
