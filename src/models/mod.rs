//! loom models of the real code:
//!
//! ```sh
//! RUSTFLAGS="--cfg anychan_loom" cargo test --release --lib --features futures --target-dir target/loom models
//! ```
//!
//! Besides a model's own assertions, loom fails it on a deadlock, which is how a lost wake-up
//! shows, and on a race for a ring's slot or a lock's data. Handles stay alive until the threads
//! are joined, unless a model is about dropping them: closing would hide a lost wake-up.

mod allowance;
mod buffered;
mod closing;
mod crowds;
mod hand_off;
mod harness;
mod idle_flag;
mod lock;
mod outgrowing;
mod permits;
mod persistent;
mod references;
mod select;
#[cfg(feature = "futures")]
mod sinks;
mod snapshots;
mod storage;
#[cfg(feature = "futures")]
mod streams;
mod tasks;
mod turns;
mod unbuffered;
mod weights;
