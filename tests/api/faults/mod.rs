//! Kinds of fault that users have met in other channel libraries, one module for each.
//!
//! Two kinds need a binary of their own: handles that are `Send` or `Sync` when their values are
//! not (`tests/compile_fail.rs`), and memory that is never given back (`tests/memory.rs`).

mod delivery;
mod extremes;
mod scheduling;
mod teardown;
mod wake_ups;
