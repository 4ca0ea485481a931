//! Arithmetic that stands for what a program does with a message.

use std::hint::black_box;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Measured once per process, so all contenders of a cell do the same number of steps.
static STEPS_PER_SECOND: LazyLock<f64> = LazyLock::new(|| {
    const STEPS: u64 = 100_000;
    let rate = |id| {
        let start = Instant::now();
        multiply(id, black_box(STEPS));
        STEPS as f64 / start.elapsed().as_secs_f64()
    };
    (0..10).map(rate).fold(0.0, f64::max)
});

#[derive(Clone, Copy)]
pub struct Work {
    steps: u64,
}

impl Work {
    /// The first call measures the processor, so make it before the clock starts.
    pub fn lasting(time: Duration) -> Self {
        let steps = (time.as_secs_f64() * *STEPS_PER_SECOND) as u64;
        Self { steps }
    }

    /// Works on a message and gives it back.
    #[inline]
    pub fn on(self, id: u64) -> u64 {
        if self.steps > 0 {
            multiply(id, self.steps);
        }
        id
    }
}

/// A chain of dependent multiplications. Never inlined, so all contenders run the same code.
#[inline(never)]
fn multiply(id: u64, steps: u64) {
    black_box((0..steps).fold(id, |state, _| state.wrapping_mul(state).rotate_left(7) | 1));
}
