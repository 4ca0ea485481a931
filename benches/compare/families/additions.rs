//! Permits, weights, windows, polling, owned futures and preallocation, each beside its nearest peer.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::PollSender;

use super::blocking::stream;
use super::shares;
use super::tasks::{self, Scheduler, Task};
use crate::channels::modes::{AfterPermit, Preallocated, ThroughPermit, TryingCrossbeam, Weighted};
use crate::channels::typed::Ours;
use crate::channels::{Shape, contenders, enter};
use crate::harness::{Cell, Family, Rival, Role, Sample, Tally, Target};
use crate::payload::{Block, Payload};

const HEAVIEST: usize = 8;
const WINDOW: usize = 64;
/// Long enough that windows end by count. Their timers are still set and cancelled.
const WINDOW_TIME: Duration = Duration::from_millis(100);
/// Keeps the family under half a minute even if every cell is close.
const MOST_ROUNDS: usize = 13;

pub fn family() -> Family {
    use Scheduler::{CurrentThread, TwoWorkers};
    let shape = |senders, capacity| Shape::new(senders, 1, Some(capacity));
    let mut cells = Vec::new();
    cells.extend(task_cells::<u64>(shape(1, 1), CurrentThread));
    cells.extend(task_cells::<u64>(shape(1, 1024), CurrentThread));
    cells.extend(task_cells::<Block>(shape(16, 16), CurrentThread));
    cells.extend(task_cells::<u64>(shape(1, 16), TwoWorkers));
    cells.extend(task_cells::<Block>(shape(16, 1024), TwoWorkers));
    for shape in [Shape::seq, Shape::pair] {
        cells.push(preallocated::<u64>(shape(Some(16))));
        cells.push(preallocated::<Block>(shape(Some(1024))));
    }
    cells.sort_by(|a, b| a.name.split('/').next().cmp(&b.name.split('/').next()));
    Family {
        name: "additions",
        title: "Permits, weights, windows and polling",
        legend: "Nanoseconds per value (CPU time in brackets). `reserve` is `reserve_async` against \
                 tokio's `reserve` and `reserve_owned`, and `poll-reserve` is against `PollSender`. \
                 `weighted` sends weights of 1 to 8 under a limit of 8 times the capacity, against \
                 a `Semaphore` over an unbounded channel. `window` is `fill_deadline_async` for 64 \
                 values, against `chunks_timeout` and `recv_many` under a `timeout`. `owned` clones \
                 a handle for each future. `preallocated` is threads that only use `try_` calls.",
        targets: vec![Target::AHEAD],
        cells: (cells.into_iter())
            .map(|cell| cell.with_every_peer().with_most_rounds(MOST_ROUNDS))
            .collect(),
    }
}

pub fn costs() -> Family {
    let shapes = [
        Shape::seq(Some(1024)),
        Shape::pair(Some(1024)),
        Shape::new(4, 1, Some(16)),
    ];
    let modes: [(_, fn(_, _) -> _); 3] = [
        ("permit", stream::<ThroughPermit<u64>>),
        ("after-permit", stream::<AfterPermit<u64>>),
        ("weighted", stream::<Weighted<u64>>),
    ];
    let cell = |(name, workload), shape| {
        let ours = enter("anychan", Role::Ours, shape, workload);
        let plain = enter("plain", Role::Baseline, shape, stream::<Ours<u64>>);
        Cell::new(shape, vec![ours, plain]).under(name)
    };
    Family {
        name: "additions-cost",
        title: "What permits and weights cost",
        legend: "Nanoseconds per `u64` between threads (CPU time in brackets), beside a `plain` \
                 channel of ours. `permit` reserves before each send, `after-permit` sends plainly \
                 on a channel that once had a permit, and in `weighted` each value weighs 1.",
        targets: vec![Target::against(Rival::Named("plain"))],
        cells: (modes.into_iter())
            .flat_map(|mode| shapes.map(|shape| cell(mode, shape)))
            .collect(),
    }
}

fn preallocated<T: Payload>(shape: Shape) -> Cell {
    let contenders = contenders!(stream, shape, [Preallocated<T>, TryingCrossbeam<T>]);
    Cell::new(format!("preallocated/{shape}/{}", T::NAME), contenders)
}

type Workload = fn((Shape, Scheduler), u64) -> Sample;

fn task_cells<T: Payload>(shape: Shape, scheduler: Scheduler) -> [Cell; 6] {
    let cell = |name: &str, ours: Workload, peers: &[(&'static str, Workload)]| {
        let setup = (shape, scheduler);
        let mut contenders = vec![enter("anychan", Role::Ours, setup, ours)];
        contenders.extend((peers.iter()).map(|&(name, peer)| enter(name, Role::Peer, setup, peer)));
        Cell::new(
            format!("{name}/{scheduler}/{shape}/{}", T::NAME),
            contenders,
        )
    };
    [
        cell(
            "reserve",
            reserve::<T>,
            &[
                ("tokio", tokio_reserve::<T>),
                ("tokio-owned", tokio_reserve_owned::<T>),
            ],
        ),
        cell(
            "poll-reserve",
            poll_reserve::<T>,
            &[("tokio", tokio_poll_reserve::<T>)],
        ),
        cell("weighted", weighted::<T>, &[("tokio", tokio_weighted::<T>)]),
        cell(
            "window",
            window::<T>,
            &[
                ("tokio", tokio_window::<T>),
                ("tokio-stream", tokio_chunks::<T>),
            ],
        ),
        cell(
            "poll-recv",
            poll_recv::<T>,
            &[("tokio", tokio_poll_recv::<T>)],
        ),
        cell("owned", owned::<T>, &[("flume", flume_owned::<T>)]),
    ]
}

/// Declares a [`Workload`] of sending tasks and one receiving task.
///
/// `send` is false if the value is refused. `recv` gives one value, or `None` at the end, while
/// `drain` tallies the whole stream. `timers` turns on tokio's time driver.
macro_rules! workload {
    (
        $name:ident, timers: $timers:literal,
        open: |$capacity:ident| $open:expr,
        send: |$tx:pat_param, $value:ident| $send:expr,
        drain: |$rx:pat_param, $tally:ident| $drain:expr,
    ) => {
        fn $name<T: Payload>((shape, scheduler): (Shape, Scheduler), count: u64) -> Sample {
            let $capacity = shape.capacity.expect("the shape is bounded");
            let (tx, rx) = $open;
            let senders = vec![tx; shape.senders];
            let mut tasks: Vec<Task> = vec![Box::pin(async move {
                let ($rx, mut $tally) = (rx, Tally::default());
                $drain;
                $tally
            })];
            for ($tx, ids) in senders.into_iter().zip(shares(count, shape.senders)) {
                tasks.push(Box::pin(async move {
                    for id in ids.clone() {
                        let $value = T::new(id);
                        assert!($send, "refused a message");
                    }
                    Tally::sent(ids)
                }));
            }
            let mut builder = scheduler.builder();
            if $timers {
                builder.enable_time();
            }
            tasks::run_on(builder, tasks, Vec::new()).per_message(count)
        }
    };
    (
        $name:ident,
        open: |$capacity:ident| $open:expr,
        send: |$tx:pat_param, $value:ident| $send:expr,
        recv: |$rx:pat_param| $recv:expr,
    ) => {
        workload! {
            $name, timers: false,
            open: |$capacity| $open,
            send: |$tx, $value| $send,
            drain: |$rx, tally| while let Some(value) = $recv {
                tally.receive(value.id());
            },
        }
    };
}

workload! {
    reserve,
    open: |capacity| anychan::bounded::<T>(capacity),
    send: |tx, value| tx.reserve_async().await.is_ok_and(|permit| permit.send(value).is_ok()),
    recv: |rx| rx.recv_async().await.ok(),
}

workload! {
    tokio_reserve,
    open: |capacity| mpsc::channel::<T>(capacity),
    send: |tx, value| tx.reserve().await.map(|permit| permit.send(value)).is_ok(),
    recv: |mut rx| rx.recv().await,
}

// An owned permit hands its sender back, which saves a clone for each value.
workload! {
    tokio_reserve_owned,
    open: |capacity| mpsc::channel::<T>(capacity),
    send: |mut tx, value| {
        tx = tx.reserve_owned().await.expect("closed too early").send(value);
        true
    },
    recv: |mut rx| rx.recv().await,
}

workload! {
    poll_reserve,
    open: |capacity| anychan::bounded::<T>(capacity),
    send: |mut tx, value| {
        let permit = poll_fn(|cx| tx.poll_reserve(cx)).await;
        permit.is_ok_and(|permit| permit.send(value).is_ok())
    },
    recv: |rx| rx.recv_async().await.ok(),
}

workload! {
    tokio_poll_reserve,
    open: |capacity| {
        let (tx, rx) = mpsc::channel::<T>(capacity);
        (PollSender::new(tx), rx)
    },
    send: |mut tx, value| {
        poll_fn(|cx| tx.poll_reserve(cx)).await.is_ok() && tx.send_item(value).is_ok()
    },
    recv: |mut rx| rx.recv().await,
}

fn weigh<T: Payload>(value: &T) -> usize {
    1 + value.id() as usize % HEAVIEST
}

workload! {
    weighted,
    open: |capacity| anychan::bounded_by(capacity * HEAVIEST, weigh::<T>),
    send: |tx, value| tx.send_async(value).await.is_ok(),
    recv: |rx| rx.recv_async().await.ok(),
}

// Borrowed permits that the receiver adds back spare it an `Arc` clone for each value.
workload! {
    tokio_weighted,
    open: |capacity| {
        let room = Arc::new(Semaphore::new(capacity * HEAVIEST));
        let (tx, rx) = mpsc::unbounded_channel::<T>();
        ((tx, room.clone()), (rx, room))
    },
    send: |(tx, room), value| {
        let permits = room.acquire_many(weigh(&value) as u32).await;
        permits.map(|permits| permits.forget()).is_ok() && tx.send(value).is_ok()
    },
    recv: |(mut rx, room)| rx.recv().await.inspect(|value| room.add_permits(weigh(value))),
}

workload! {
    window, timers: true,
    open: |capacity| anychan::bounded::<T>(capacity),
    send: |tx, value| tx.send_async(value).await.is_ok(),
    drain: |rx, tally| {
        let mut window = Vec::with_capacity(WINDOW);
        let deadline = || Instant::now() + WINDOW_TIME;
        while rx.fill_deadline_async(&mut window, WINDOW, deadline()).await.is_ok() {
            empty(&mut window, &mut tally);
        }
    },
}

workload! {
    tokio_window, timers: true,
    open: |capacity| mpsc::channel::<T>(capacity),
    send: |tx, value| tx.send(value).await.is_ok(),
    drain: |mut rx, tally| {
        let (mut window, mut is_open) = (Vec::with_capacity(WINDOW), true);
        while is_open {
            let fill = async {
                while is_open && window.len() < WINDOW {
                    let left = WINDOW - window.len();
                    is_open = rx.recv_many(&mut window, left).await > 0;
                }
            };
            let _ = timeout(WINDOW_TIME, fill).await;
            empty(&mut window, &mut tally);
        }
    },
}

workload! {
    tokio_chunks, timers: true,
    open: |capacity| mpsc::channel::<T>(capacity),
    send: |tx, value| tx.send(value).await.is_ok(),
    drain: |rx, tally| {
        let mut windows = pin!(ReceiverStream::new(rx).chunks_timeout(WINDOW, WINDOW_TIME));
        while let Some(mut window) = windows.next().await {
            empty(&mut window, &mut tally);
        }
    },
}

fn empty<T: Payload>(window: &mut Vec<T>, tally: &mut Tally) {
    window.iter().for_each(|value| tally.receive(value.id()));
    window.clear();
}

workload! {
    poll_recv,
    open: |capacity| anychan::bounded::<T>(capacity),
    send: |tx, value| tx.send_async(value).await.is_ok(),
    recv: |mut rx| poll_fn(|cx| rx.poll_recv(cx)).await.ok(),
}

workload! {
    tokio_poll_recv,
    open: |capacity| mpsc::channel::<T>(capacity),
    send: |tx, value| tx.send(value).await.is_ok(),
    recv: |mut rx| poll_fn(|cx| rx.poll_recv(cx)).await,
}

workload! {
    owned,
    open: |capacity| anychan::bounded::<T>(capacity),
    send: |tx, value| tx.clone().into_send_async(value).await.is_ok(),
    recv: |rx| rx.clone().into_recv_async().await.ok(),
}

workload! {
    flume_owned,
    open: |capacity| flume::bounded::<T>(capacity),
    send: |tx, value| tx.clone().into_send_async(value).await.is_ok(),
    recv: |rx| rx.clone().into_recv_async().await.ok(),
}
