//! Waiting for the first of several operations.

mod arm_set;
mod choice;
mod dynamic;
mod macros;
mod operand;
mod outcome;
#[doc(hidden)]
pub mod support;

pub use dynamic::Select;
pub use operand::{AnySelectReceiver, AnySelectSender, SelectReceiver, SelectSender};
pub use outcome::{SelectError, Selected};
