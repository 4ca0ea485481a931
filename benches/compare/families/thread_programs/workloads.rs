//! The programs on threads, each written once for every library.

use std::hint::black_box;
use std::io::{self, BufWriter, Write};
use std::thread;
use std::time::Duration;

use crate::channels::replying::Replying;
use crate::channels::{Channel, Gauged, Shape};
use crate::families::blocking::consumer;
use crate::families::shares;
use crate::families::work::Work;
use crate::harness::threads::{self, Job};
use crate::harness::{Sample, Tally};

/// Far longer than a frame, so that nearly every poll finds nothing.
const EVENT_GAP: Duration = Duration::from_micros(100);

#[derive(Clone, Copy)]
pub struct Plan {
    /// The channels of a frame loop, and the sending threads of the other programs.
    pub size: usize,
    /// What is done for each message, beside sending and receiving it.
    pub work: Duration,
}

/// Each client waits for the reply to one request before it makes the next.
pub fn worker<C: Replying>((shape, plan): (Shape, Plan), count: u64) -> Sample {
    let work = Work::lasting(plan.work);
    let (tx, mut requests) = C::Requests::open(shape.capacity);
    let mut jobs: Vec<Job> = vec![Box::new(move || {
        while let Some((id, reply)) = C::Requests::recv(&mut requests) {
            C::send_reply(reply, work.on(id));
        }
        Tally::default()
    })];
    for ids in shares(count, plan.size) {
        let tx = tx.clone();
        jobs.push(Box::new(move || {
            let mut tally = Tally::sent(ids.clone());
            for id in ids {
                let (reply, answer) = C::open_reply();
                C::Requests::send(&tx, (id, reply));
                tally.receive(C::recv_reply(answer).expect("dropped a reply"));
            }
            tally
        }));
    }
    drop(tx);
    threads::run(jobs).per_message(count)
}

/// Drains every channel in each frame, until another thread's events have all arrived.
///
/// The events set the length of the run, so the figure is the time per poll.
pub fn frame_loop<C: Channel<Item = u64>>((shape, plan): (Shape, Plan), events: u64) -> Sample {
    let (channels, work) = (plan.size, Work::lasting(plan.work));
    let (senders, mut receivers): (Vec<_>, Vec<_>) =
        (0..channels).map(|_| C::open(shape.capacity)).unzip();
    // These are clones, so that no channel closes while it is being polled.
    let outputs = senders.clone();
    let source = Box::new(move || {
        for (id, tx) in (0..events).zip(outputs.iter().cycle()) {
            thread::sleep(EVENT_GAP);
            C::send(tx, id);
        }
        Tally::sent(0..events)
    });
    let mut frames = 0;
    let poller = Box::new(|| {
        let (mut tally, mut arrived) = (Tally::default(), 0);
        while arrived < events {
            for rx in &mut receivers {
                while let Some(id) = C::try_recv(rx) {
                    tally.receive(work.on(id));
                    arrived += 1;
                }
            }
            frames += 1;
        }
        tally
    });
    let span = threads::run(vec![source, poller]);
    span.per_message(frames * channels as u64 + events)
}

/// As a program does that reports the depth of its queue to a gauge.
pub fn len_per_send<C: Gauged<Item = u64>>((shape, plan): (Shape, Plan), count: u64) -> Sample {
    fan_in::<C>((shape, plan), count, consumer::<C>, |tx, id| {
        C::send(tx, id);
        black_box(C::len(tx));
    })
}

/// As a program does that gives each job or callback a sender of its own.
pub fn clone_per_send<C: Channel<Item = u64>>((shape, plan): (Shape, Plan), count: u64) -> Sample {
    fan_in::<C>((shape, plan), count, consumer::<C>, |tx, id| {
        C::send(&tx.clone(), id)
    })
}

pub fn log_lines<C: Channel<Item = String>>((shape, plan): (Shape, Plan), count: u64) -> Sample {
    fan_in::<C>((shape, plan), count, log_writer::<C>, |tx, id| {
        let (item, micros) = (id % 1000, id % 977);
        C::send(
            tx,
            format!("{id} INFO server: GET /items/{item} answered in {micros} us\n"),
        );
    })
}

/// Buffers the lines as a logger would, but discards them, so that no disk is measured.
fn log_writer<C: Channel<Item = String>>(mut rx: C::Rx) -> Job<'static> {
    Box::new(move || {
        let mut file = BufWriter::new(io::sink());
        let mut tally = Tally::default();
        while let Some(line) = C::recv(&mut rx) {
            black_box(&mut file)
                .write_all(line.as_bytes())
                .expect("a sink takes anything");
            let id = line.split_once(' ').and_then(|(id, _)| id.parse().ok());
            tally.receive(id.expect("garbled a line"));
        }
        tally
    })
}

/// Runs the receiver against threads that each call `send` on their share of the message numbers.
fn fan_in<C: Channel>(
    (shape, plan): (Shape, Plan),
    count: u64,
    receiver: fn(C::Rx) -> Job<'static>,
    send: impl Fn(&C::Tx, u64) + Copy + Send,
) -> Sample {
    let work = Work::lasting(plan.work);
    let (senders, receivers) = C::handles(Shape::new(plan.size, 1, shape.capacity));
    let mut jobs: Vec<Job> = receivers.into_iter().map(receiver).collect();
    for (tx, ids) in senders.into_iter().zip(shares(count, plan.size)) {
        jobs.push(Box::new(move || {
            // Moves the handle out of the box, which may share a cache line with the channel.
            let tx = black_box(tx);
            ids.clone().for_each(|id| send(&tx, work.on(id)));
            Tally::sent(ids)
        }));
    }
    threads::run(jobs).per_message(count)
}
