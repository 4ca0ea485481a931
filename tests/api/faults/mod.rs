//! Kinds of fault that users have met in other channel libraries, one module for each.
//!
//! Some kinds need a binary of their own: handles that are `Send` or `Sync` when their values are
//! not (`tests/compile_fail.rs`), memory that is never given back (`tests/memory.rs`), locks that
//! are held for long (`tests/short_calls`), hidden threads and `fork` (`tests/process`), and two
//! copies of the crate in one process (`tests/plugin`).

#[cfg(feature = "tokio")]
mod budget;
mod delivery;
mod extremes;
mod many_adapters;
mod scale;
mod scheduling;
mod teardown;
mod turns;
mod wake_ups;
