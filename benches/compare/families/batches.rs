//! Many values a call.

use std::ops::Range;

use super::{chunks, shares};
use crate::channels::batched::Batched;
use crate::channels::{Shape, contenders};
use crate::harness::threads::{self, Job};
use crate::harness::{Cell, Family, Sample, Tally, Target};

pub fn family() -> Family {
    let shapes = [
        Shape::seq(Some(8192)),
        Shape::pair(Some(8192)),
        Shape::pair(None),
        Shape::new(4, 4, Some(8192)),
    ];
    let cell = |size: usize, shape| {
        let contenders = contenders!(stream_batches, (shape, size), u64:
            Ours, Crossbeam, Kanal, Crossfire, CrossfireList, Flume, Tokio, TokioList);
        let mut cell = Cell::new(shape, contenders).under(format!("by{size}"));
        cell.limit = (size == 256).then_some(1.0);
        cell
    };
    Family {
        name: "batches",
        title: "Batches",
        legend: "Nanoseconds per `u64` (CPU time in brackets), filling and reading the batches \
                 included. `by256` is 256 values a call.",
        targets: vec![Target::TWICE_THE_BEST],
        cells: ([16, 256, 4096].into_iter())
            .flat_map(|size| shapes.map(|shape| cell(size, shape)))
            .collect(),
    }
}

fn stream_batches<C: Batched>((shape, size): (Shape, usize), count: u64) -> Sample {
    let mut jobs: Vec<Job> = Vec::new();
    if shape.sequential {
        let (tx, mut rx) = C::open(shape.capacity);
        jobs.push(Box::new(move || {
            let mut batch = Vec::with_capacity(size);
            let mut tally = Tally::sent(0..count);
            for ids in chunks(0..count, size as u64) {
                send_batch::<C>(&tx, &mut batch, ids);
                recv_batch::<C>(&mut rx, &mut batch, size, &mut tally);
            }
            tally
        }));
    } else {
        let (senders, receivers) = C::handles(shape);
        for (tx, share) in senders.into_iter().zip(shares(count, shape.senders)) {
            jobs.push(Box::new(move || {
                let mut batch = Vec::with_capacity(size);
                chunks(share.clone(), size as u64)
                    .for_each(|ids| send_batch::<C>(&tx, &mut batch, ids));
                Tally::sent(share)
            }));
        }
        for mut rx in receivers {
            jobs.push(Box::new(move || {
                let mut batch = Vec::with_capacity(size);
                let mut tally = Tally::default();
                while recv_batch::<C>(&mut rx, &mut batch, size, &mut tally) {}
                tally
            }));
        }
    }
    threads::run(jobs).per_message(count)
}

fn send_batch<C: Batched>(tx: &C::Tx, batch: &mut Vec<u64>, ids: Range<u64>) {
    batch.extend(ids);
    C::send_many(tx, batch);
}

/// False at the end of the stream.
fn recv_batch<C: Batched>(
    rx: &mut C::Rx,
    batch: &mut Vec<u64>,
    size: usize,
    tally: &mut Tally,
) -> bool {
    C::recv_many(rx, batch, size);
    let received = !batch.is_empty();
    batch.iter().for_each(|&id| tally.receive(id));
    batch.clear();
    received
}
