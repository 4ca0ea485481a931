//! Permits, weights, windows and the other calls that only some handles or channels have.

mod cloning;
mod permits;
mod results;
mod tasks;
mod wait_times;
mod weights;
mod windows;
