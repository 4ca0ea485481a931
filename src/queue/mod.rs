//! Storage for values. Knows nothing of closing or waiting.

#[allow(unsafe_code)]
mod fifo;
#[allow(unsafe_code)]
mod pocket;
#[allow(unsafe_code)]
mod ring;

pub(crate) use fifo::{Back, Backlog, Front, Queue};
pub(crate) use pocket::Pocket;
