//! `try_` calls, `len` and the like wait for nothing but a single send or receive in progress.

#[allow(dead_code, unused_imports, reason = "the API tests use the rest")]
#[path = "../api/support/mod.rs"]
mod support;

mod allocations;
mod batches;
mod pausing;

/// Large, so that a few hundred make a queue grow and shrink.
type Block = [u64; 32];

const BLOCK: Block = [0; 32];
