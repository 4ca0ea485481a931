//! The workloads, and the cells and targets of each table.
//!
//! A workload is a function of a setup and a message count, generic over the channel.

mod additions;
mod batches;
mod blocking;
mod cpu;
mod draw;
mod erased;
mod exec;
mod floors;
mod growth;
mod latency;
mod memory;
mod once;
mod pinned;
mod pipelines;
mod quiet;
mod select;
mod task_programs;
mod tasks;
mod thread_programs;
mod variety;
mod work;

use std::iter;
use std::ops::Range;

use crate::harness::Family;

/// Lists families, but compiles only those of the modules that [`is_built`] accepts.
macro_rules! built {
    ($($module:ident::$family:ident($($argument:expr)?),)+) => {
        [$(if const { is_built(stringify!($module)) } {
            Some($module::$family($($argument)?))
        } else {
            None
        }),+]
    };
}

/// In the order of the summary, which leads with whole programs.
pub fn all(seed: u64) -> Vec<Family> {
    let families = built![
        task_programs::family(),
        task_programs::held_out(seed),
        thread_programs::family(),
        thread_programs::held_out(seed),
        once::family(),
        cpu::receiver(),
        cpu::crowd(),
        latency::longest_wait(),
        blocking::family(),
        select::family(),
        tasks::buffered(),
        tasks::hand_offs(),
        variety::random(seed),
        variety::payloads(),
        variety::mimalloc(),
        pinned::family(),
        tasks::with_threads(),
        latency::round_trip(),
        pipelines::family(),
        batches::family(),
        erased::holder(),
        erased::small_values(),
        erased::large_values(),
        additions::family(),
        additions::costs(),
        exec::family(),
        quiet::family(),
        memory::allocations(),
        memory::idle(),
        memory::kept(),
        growth::family(),
    ];
    families.into_iter().flatten().collect()
}

/// Whether `BENCH_MODULES` was unset at build time, or mentions this module.
const fn is_built(module: &str) -> bool {
    let Some(wanted) = option_env!("BENCH_MODULES") else {
        return true;
    };
    let mut rest = wanted.as_bytes();
    while let [_, tail @ ..] = rest {
        if starts_with(rest, module.as_bytes()) {
            return true;
        }
        rest = tail;
    }
    false
}

/// The slice's own method cannot be called in a constant.
const fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    match (text, prefix) {
        (_, []) => true,
        ([a, text @ ..], [b, prefix @ ..]) => *a == *b && starts_with(text, prefix),
        ([], _) => false,
    }
}

/// Splits the message numbers below `count` among the senders.
fn shares(count: u64, senders: usize) -> impl Iterator<Item = Range<u64>> {
    let senders = senders as u64;
    (0..senders).map(move |sender| count * sender / senders..count * (sender + 1) / senders)
}

/// Cuts the message numbers into runs of `size`, and a shorter last one.
#[inline]
fn chunks(mut ids: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    iter::from_fn(move || {
        let chunk = ids.start..ids.end.min(ids.start + size);
        ids.start = chunk.end;
        (!chunk.is_empty()).then_some(chunk)
    })
}
