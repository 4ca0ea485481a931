//! Threads that send and receive as fast as they can.

use std::hint::black_box;
use std::ops::Range;

use super::{chunks, floors, shares};
use crate::channels::{Capacity, Channel, Shape, contenders};
use crate::harness::threads::{self, Job};
use crate::harness::{Cell, Family, Rival, Sample, Tally, Target};
use crate::payload::Payload;

pub const CAPACITIES: [Capacity; 6] = [Some(0), Some(1), Some(16), Some(128), Some(1024), None];
/// How far a sequential run fills an unbounded channel.
const UNBOUNDED_FILL: usize = 4096;

pub fn family() -> Family {
    Family {
        name: "blocking",
        title: "Streaming threads",
        legend: "Nanoseconds per `u64` (CPU time in brackets).",
        targets: vec![
            Target::BEST_PEER.mean(2.0),
            Target::against(Rival::Named("crossbeam")),
        ],
        cells: grid().map(cell).collect(),
    }
}

pub fn grid() -> impl Iterator<Item = Shape> {
    let threaded = [(1, 1), (4, 1), (1, 4), (4, 4)]
        .into_iter()
        .flat_map(|(tx, rx)| CAPACITIES.map(|capacity| Shape::new(tx, rx, capacity)));
    let buffered = CAPACITIES
        .into_iter()
        .filter(|&capacity| capacity != Some(0));
    buffered.map(Shape::seq).chain(threaded)
}

pub fn cell(shape: Shape) -> Cell {
    let mut contenders = contenders!(stream, shape, blocking<u64>);
    if !shape.sequential && matches!(shape.capacity, Some(0 | 1)) {
        contenders.extend(floors::cache_line());
    }
    Cell::new(shape, contenders)
}

pub fn stream<C: Channel<Item: Payload>>(shape: Shape, count: u64) -> Sample {
    let mut jobs: Vec<Job> = Vec::new();
    if shape.sequential {
        let mut channel = C::open(shape.capacity);
        let fill = shape.capacity.unwrap_or(UNBOUNDED_FILL) as u64;
        jobs.push(Box::new(move || {
            fill_and_drain::<C>(&mut channel, fill, count)
        }));
    } else {
        let (senders, receivers) = C::handles(shape);
        for (tx, ids) in senders.into_iter().zip(shares(count, shape.senders)) {
            jobs.push(producer::<C>(tx, ids));
        }
        for rx in receivers {
            jobs.push(consumer::<C>(rx));
        }
    }
    threads::run(jobs).per_message(count)
}

pub fn producer<C: Channel<Item: Payload>>(tx: C::Tx, ids: Range<u64>) -> Job<'static> {
    Box::new(move || {
        // Moves the handle out of the box, which may share a cache line with the channel.
        let tx = black_box(tx);
        for id in ids.clone() {
            C::send(&tx, Payload::new(id));
        }
        Tally::sent(ids)
    })
}

pub fn consumer<C: Channel<Item: Payload>>(rx: C::Rx) -> Job<'static> {
    Box::new(move || {
        let mut rx = black_box(rx);
        let mut tally = Tally::default();
        while let Some(value) = C::recv(&mut rx) {
            tally.receive(value.id());
        }
        tally
    })
}

/// Sends `fill` messages, which must fit, and then receives them, until `count` have passed.
#[inline(never)]
pub fn fill_and_drain<C: Channel<Item: Payload>>(
    (tx, rx): &mut (C::Tx, C::Rx),
    fill: u64,
    count: u64,
) -> Tally {
    let mut tally = Tally::default();
    for ids in chunks(0..count, fill) {
        for id in ids.clone() {
            C::send(tx, Payload::new(id));
        }
        for _ in ids {
            tally.receive(C::recv(rx).expect("closed too early").id());
        }
    }
    tally + Tally::sent(0..count)
}
