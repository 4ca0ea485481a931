//! Counts the instructions on the main paths, so that a regression shows on a noisy machine.
//!
//! `scripts/instructions` runs it. Each count is for 1,000 repeats on one thread.

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("counting instructions needs valgrind on Linux");
}

#[cfg(target_os = "linux")]
fn main() {
    counts::run();
}

#[cfg(target_os = "linux")]
mod counts {
    use std::hint::black_box;
    use std::pin::pin;
    use std::task::{Context, Waker};

    use anychan::{Receiver, Sender};
    use gungraun::prelude::*;
    use gungraun::{Callgrind, EventKind};

    const REPEATS: usize = 1000;
    /// A count that grows by more than this fails the run.
    const LIMIT_PERCENT: f64 = 5.0;

    /// A benchmark returns its channel, so that dropping it is not counted.
    type Channel = (Sender<usize>, Receiver<usize>);

    fn open(capacity: Option<usize>) -> Channel {
        capacity.map_or_else(anychan::unbounded, anychan::bounded)
    }

    fn filled(capacity: Option<usize>) -> Channel {
        let (tx, rx) = open(capacity);
        (0..capacity.unwrap_or(REPEATS)).for_each(|value| tx.send(value).unwrap());
        (tx, rx)
    }

    /// Filled once before, as a channel in steady use has been.
    fn drained(capacity: Option<usize>) -> Channel {
        let (tx, rx) = filled(capacity);
        rx.try_iter().for_each(drop);
        (tx, rx)
    }

    #[library_benchmark(setup = drained)]
    #[bench::bounded(Some(REPEATS))]
    #[bench::unbounded(None)]
    fn send(channel: Channel) -> Channel {
        for value in 0..REPEATS {
            black_box(&channel.0).send(value).unwrap();
        }
        channel
    }

    #[library_benchmark(setup = filled)]
    #[bench::bounded(Some(REPEATS))]
    #[bench::unbounded(None)]
    fn recv(channel: Channel) -> Channel {
        for _ in 0..REPEATS {
            black_box(black_box(&channel.1).recv().unwrap());
        }
        channel
    }

    #[library_benchmark(setup = drained)]
    #[bench::bounded(Some(64))]
    fn try_recv_empty(channel: Channel) -> Channel {
        for _ in 0..REPEATS {
            black_box(&channel.1).try_recv().unwrap_err();
        }
        channel
    }

    // A receive waits, a send wakes it, and both finish.
    #[library_benchmark(setup = open)]
    #[bench::unbuffered(Some(0))]
    #[bench::capacity_1(Some(1))]
    #[bench::capacity_64(Some(64))]
    fn receiver_waits(channel: Channel) -> Channel {
        for value in 0..REPEATS {
            let (tx, rx) = black_box(&channel);
            wait_and_wake(rx.recv_async(), tx.send_async(value));
        }
        channel
    }

    // A send waits, a receive wakes it, and both finish.
    #[library_benchmark(setup = filled)]
    #[bench::unbuffered(Some(0))]
    #[bench::capacity_1(Some(1))]
    #[bench::capacity_64(Some(64))]
    fn sender_waits(channel: Channel) -> Channel {
        for value in 0..REPEATS {
            let (tx, rx) = black_box(&channel);
            wait_and_wake(tx.send_async(value), rx.recv_async());
        }
        channel
    }

    /// Polls by hand, so that no executor's instructions are counted.
    fn wait_and_wake(waiter: impl Future, partner: impl Future) {
        let cx = &mut Context::from_waker(black_box(Waker::noop()));
        let (mut waiter, mut partner) = (pin!(waiter), pin!(partner));
        assert!(waiter.as_mut().poll(cx).is_pending());
        let partner_is_done = partner.as_mut().poll(cx).is_ready();
        assert!(waiter.poll(cx).is_ready());
        // With no buffer, the partner may have to wait for the waiter in turn.
        assert!(partner_is_done || partner.poll(cx).is_ready());
    }

    #[library_benchmark]
    #[bench::unbuffered(Some(0))]
    #[bench::capacity_1(Some(1))]
    #[bench::capacity_128(Some(128))]
    #[bench::unbounded(None)]
    fn create_and_drop(capacity: Option<usize>) {
        for _ in 0..REPEATS {
            black_box(open(black_box(capacity)));
        }
    }

    library_benchmark_group!(
        name = paths,
        benchmarks = [
            send,
            recv,
            try_recv_empty,
            receiver_waits,
            sender_waits,
            create_and_drop
        ]
    );

    main!(
        config = LibraryBenchmarkConfig::default().tool(
            Callgrind::with_args(["--cache-sim=no"]).soft_limits([(EventKind::Ir, LIMIT_PERCENT)])
        ),
        library_benchmark_groups = paths
    );

    /// The `main` that gungraun declares is private.
    pub fn run() {
        main();
    }
}
