//! Describes cells, runs them and checks what they deliver. It knows no channel library.

pub mod allocator;
mod cell;
mod heap;
pub mod race;
mod tally;
pub mod threads;
pub mod worker;

pub use cell::{Cell, Contender, Family, Rival, Role, Sample, Target};
pub use tally::Tally;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
