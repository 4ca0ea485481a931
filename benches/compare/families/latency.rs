//! How long single calls take: a request and its reply, and the unluckiest call under contention.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::floors;
use crate::channels::{Capacity, Channel, Shape, contenders};
use crate::harness::race::quantile;
use crate::harness::threads::{self, Job};
use crate::harness::{Cell, Family, Sample, Tally, Target};

/// Enough for a 99th percentile to rest on ten of them.
const LEAST_TRIPS: u64 = 1000;
const CONTENTION_MILLISECONDS: u64 = 50;

pub fn round_trip() -> Family {
    let cells =
        [Some(0), Some(1), Some(1024)].map(|capacity| [50, 99].map(|p| trip_cell(capacity, p)));
    Family {
        name: "roundtrip",
        title: "Request and reply",
        legend: "Nanoseconds from a request to its reply, by capacity and percentile, one clock \
                 reading included (mean CPU time in brackets).",
        targets: vec![Target::AHEAD],
        cells: cells.into_iter().flatten().collect(),
    }
}

pub fn trip_cell(capacity: Capacity, percentile: u8) -> Cell {
    let shape = Shape::pair(capacity);
    let mut contenders = contenders!(request_reply, (shape, percentile), blocking<u64>);
    contenders.extend(floors::cache_line());
    Cell::new(format!("p{percentile}"), contenders).under(shape.capacity_name())
}

fn request_reply<C: Channel<Item = u64>>((shape, percentile): (Shape, u8), count: u64) -> Sample {
    let count = count.max(LEAST_TRIPS);
    let (request, mut requests) = C::open(shape.capacity);
    let (reply, mut replies) = C::open(shape.capacity);
    // Written once beforehand, so that no trip pays for a page fault.
    let mut clock = vec![Instant::now(); count as usize + 1];
    let readings = &mut clock;
    let span = threads::run(vec![
        Box::new(move || {
            let mut tally = Tally::sent(0..count);
            readings[0] = Instant::now();
            for (id, reading) in (0..).zip(&mut readings[1..]) {
                C::send(&request, id);
                tally.receive(C::recv(&mut replies).expect("closed too early"));
                *reading = Instant::now();
            }
            tally
        }),
        Box::new(move || {
            while let Some(id) = C::recv(&mut requests) {
                C::send(&reply, id);
            }
            Tally::default()
        }),
    ]);
    Sample {
        figure: interval_percentile(&clock, percentile),
        ..span.per_message(count)
    }
}

fn interval_percentile(clock: &[Instant], percentile: u8) -> f64 {
    let intervals = clock.windows(2).map(|at| (at[1] - at[0]).as_nanos() as f64);
    quantile(intervals, f64::from(percentile) / 100.0).expect("there were trips")
}

pub fn longest_wait() -> Family {
    let shapes = [
        Shape::new(4, 4, Some(0)),
        Shape::new(4, 4, Some(1)),
        Shape::new(4, 4, Some(128)),
        Shape::new(4, 1, Some(16)),
        Shape::new(1, 4, Some(16)),
    ];
    let cell = |shape| {
        Cell::new(shape, contenders!(contend, shape, blocking<u64>))
            .with_count(CONTENTION_MILLISECONDS)
    };
    Family {
        name: "longest-wait",
        title: "The longest single wait",
        legend: "Microseconds that the slowest single send or receive took in 50 ms of contention. \
                 A figure near 50,000 means that a thread was starved throughout.",
        targets: vec![Target::BEST_PEER.mean(0.5)],
        cells: shapes.map(cell).into(),
    }
}

/// Lasts a fixed time, since a starved thread waits as long as the run does.
fn contend<C: Channel<Item = u64>>(shape: Shape, milliseconds: u64) -> Sample {
    let (senders, receivers) = C::handles(shape);
    let longest = &AtomicU64::new(0);
    let mut jobs: Vec<Job> = Vec::new();
    for tx in senders {
        jobs.push(Box::new(move || {
            let end = Instant::now() + Duration::from_millis(milliseconds);
            let mut sent = 0;
            time_calls(longest, &mut |now| {
                C::send(&tx, sent);
                sent += 1;
                now < end
            });
            Tally::sent(0..sent)
        }));
    }
    for mut rx in receivers {
        jobs.push(Box::new(move || {
            let mut tally = Tally::default();
            time_calls(longest, &mut |_| {
                C::recv_out_of_line(&mut rx)
                    .map(|id| tally.receive(id))
                    .is_some()
            });
            tally
        }));
    }
    let span = threads::run(jobs);
    Sample::new(longest.load(Ordering::Relaxed) as f64 / 1000.0, span.wall)
}

/// Repeats `call` until it returns false, and raises `longest` to its slowest, in nanoseconds.
fn time_calls(longest: &AtomicU64, call: &mut dyn FnMut(Instant) -> bool) {
    let (mut start, mut slowest, mut more) = (Instant::now(), Duration::ZERO, true);
    while more {
        more = call(start);
        let end = Instant::now();
        slowest = slowest.max(end - start);
        start = end;
    }
    longest.fetch_max(slowest.as_nanos() as u64, Ordering::Relaxed);
}
