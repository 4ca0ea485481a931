//! The blocking workload through a holder, against peers that carry `Box<dyn Any>`.

use super::blocking::{grid, stream};
use crate::channels::erased::{AnyBox, Boxed, Holder};
use crate::channels::typed::{Crossbeam, Crossfire, Kanal, Ours};
use crate::channels::{Shape, contenders, enter};
use crate::harness::{Cell, Family, Rival, Role, Target};
use crate::payload::{Block, Payload};

pub fn holder() -> Family {
    let cell = |shape| {
        let mut contenders =
            contenders!(stream, shape, [Holder<u64, false>, Boxed<Crossbeam<AnyBox>, u64>]);
        contenders.push(enter("typed", Role::Baseline, shape, stream::<Ours<u64>>));
        Cell::new(shape, contenders)
    };
    Family {
        name: "holder",
        title: "Streaming through a `ChannelHolder`",
        legend: "Nanoseconds per `u64` through `ChannelHolder::send` and `recv` (CPU time in \
                 brackets). `typed` is our typed handles; crossbeam carries `Box<dyn Any>`.",
        targets: vec![
            Target::within_percent_of("typed", 15.0),
            Target::against(Rival::Named("crossbeam")).mean(8.0),
        ],
        cells: grid().map(cell).collect(),
    }
}

pub fn small_values() -> Family {
    Family {
        name: "anyvalue-small",
        title: "Small `AnyValue`s",
        legend: "Nanoseconds per `u64` through `send_any` and `recv_any` (CPU time in brackets). \
                 Peers carry `Box<dyn Any>`.",
        targets: vec![Target::TWICE_THE_BEST],
        cells: any_value_cells::<u64>(),
    }
}

pub fn large_values() -> Family {
    Family {
        name: "anyvalue-large",
        title: "Large `AnyValue`s",
        legend: "The same for 256 bytes, which an `AnyValue` keeps on the heap.",
        targets: vec![Target::BEST_PEER.mean(1.0)],
        cells: any_value_cells::<Block>(),
    }
}

fn any_value_cells<T: Payload>() -> Vec<Cell> {
    let shapes = [Some(16), Some(1024)].into_iter().flat_map(|capacity| {
        [
            Shape::seq(capacity),
            Shape::pair(capacity),
            Shape::new(4, 4, capacity),
        ]
    });
    let cell = |shape| {
        let contenders = contenders!(stream, shape, [
            Holder<T, true>,
            Boxed<Crossbeam<AnyBox>, T>,
            Boxed<Kanal<AnyBox>, T>,
            Boxed<Crossfire<AnyBox>, T>
        ]);
        Cell::new(shape, contenders)
    };
    shapes.map(cell).collect()
}
