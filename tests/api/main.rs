//! The behaviour of the public API, tested from outside the crate.
//!
//! Most tests run once for each kind of handle and each way of calling it: see [`support`].

// The select macros must work in a crate that says this.
#![forbid(unsafe_code)]

mod support;

mod adapters;
mod additions;
mod auto_traits;
mod batches;
mod capacity;
mod closing;
mod crossbeam;
mod erased;
mod faults;
mod handles;
mod holder;
mod linearizability;
mod model;
mod polling;
mod printing;
mod probe;
mod runtimes;
mod scenarios;
mod select;
mod timers;
