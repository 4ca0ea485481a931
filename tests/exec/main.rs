//! The executor kit and the bridge, through the public API.

mod async_deadlock;
mod async_tasks;
mod blame;
#[cfg(feature = "bridge")]
mod bridge;
mod causes;
mod daemons;
mod deadlock;
mod edges;
mod endings;
mod enough;
mod failure;
mod graph;
mod group;
#[cfg(target_os = "linux")]
mod idle;
mod loops;
mod memory;
mod nested;
mod op;
mod panics;
mod random_graphs;
mod registry;
mod report;
mod stop;
mod support;
