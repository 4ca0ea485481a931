//! The whole life of a channel that carries one message.

use super::blocking::fill_and_drain;
use crate::channels::{Capacity, Channel, Shape, contenders};
use crate::harness::{Cell, Family, Rival, Sample, Target, threads};

pub fn family() -> Family {
    Family {
        name: "once",
        title: "Create, send once, drop",
        legend: "Nanoseconds to create a channel of that capacity, pass one message and drop it \
                 (CPU time in brackets).",
        targets: vec![
            Target::against(Rival::Named("kanal")).worst(1.0),
            Target::BEST_PEER,
        ],
        cells: [Some(1), Some(128), None].map(cell).into(),
    }
}

pub fn cell(capacity: Capacity) -> Cell {
    let shape = Shape::pair(capacity);
    let contenders =
        contenders!(once, shape, u64: Ours, Crossbeam, Kanal, Crossfire, CrossfireList, Flume);
    Cell::new(shape.capacity_name(), contenders).with_every_peer()
}

fn once<C: Channel<Item = u64>>(shape: Shape, count: u64) -> Sample {
    let job = Box::new(move || {
        let once = |_| fill_and_drain::<C>(&mut C::open(shape.capacity), 1, 1);
        (0..count).map(once).sum()
    });
    threads::run(vec![job]).per_message(count)
}
