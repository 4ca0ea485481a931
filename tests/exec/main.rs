//! The executor kit and the bridge, through the public API.

#[cfg(feature = "bridge")]
mod bridge;
mod deadlock;
mod failure;
mod graph;
mod group;
mod op;
mod registry;
mod support;
