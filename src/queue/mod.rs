//! Storage for values. Knows nothing of closing or waiting.

#[allow(unsafe_code)]
mod cursor;
#[allow(unsafe_code)]
mod fifo;
#[allow(unsafe_code)]
mod pocket;
#[allow(unsafe_code)]
mod ring;
#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests;

pub(crate) use cursor::Backlog;
pub(crate) use fifo::{Back, Extra, Front, Queue};
pub(crate) use pocket::Pocket;
