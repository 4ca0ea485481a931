//! Waiting for the first of several operations.

mod choice;
mod dynamic;
mod macros;
mod operand;
mod outcome;
mod roster;
#[doc(hidden)]
pub mod support;

pub use dynamic::Select;
pub use outcome::{SelectError, Selected};
