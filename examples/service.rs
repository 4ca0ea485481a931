//! A tokio front end that feeds a pool of blocking workers through one channel.
//!
//! ```text
//! cargo run --release --example service
//! ```
//!
//! Clients ask for more than the pool can take. As with a tower service, each waits for `poll_ready`,
//! which reserves a slot in the queue, and only then makes its request. A client that cannot get a
//! slot in time is shed, a reply that takes too long is given up, and at shutdown the workers finish
//! all that was accepted. The last two lines show the back-pressure and account for every request.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::thread;
use std::time::Duration;

use anychan::{Permit, Receiver, Sender, bounded};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

const WORKERS: usize = 3;
const QUEUE: usize = 4;
const CLIENTS: u64 = 16;
const ADMISSION_LIMIT: Duration = Duration::from_millis(20);
const REPLY_LIMIT: Duration = Duration::from_millis(100);
const UPTIME: Duration = Duration::from_millis(500);

static UNFINISHED_JOBS: AtomicUsize = AtomicUsize::new(0);
static MOST_UNFINISHED_JOBS: AtomicUsize = AtomicUsize::new(0);
static HELD_BACK: AtomicUsize = AtomicUsize::new(0);

struct Job {
    input: u64,
    reply: Sender<u64>,
}

/// The error of a service that has shut down.
struct Closed;

/// A handle to the pool, in the shape of `tower::Service`.
struct Service {
    jobs: Sender<Job>,
    /// The slot that `poll_ready` has reserved for the next `call`.
    permit: Option<Permit<Job>>,
}

impl Service {
    fn new(jobs: Sender<Job>) -> Self {
        Self { jobs, permit: None }
    }

    /// Pending for as long as the queue is full.
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Closed>> {
        if self.permit.is_none() {
            self.permit = Some(ready!(self.jobs.poll_reserve(cx)).or(Err(Closed))?);
        }
        Poll::Ready(Ok(()))
    }

    /// Queues the job without waiting. The future only waits for the reply.
    fn call(&mut self, input: u64) -> impl Future<Output = Result<u64, Closed>> + use<> {
        let permit = self.permit.take().expect("`poll_ready` comes first");
        let (reply, answer) = bounded(1);
        MOST_UNFINISHED_JOBS.fetch_max(UNFINISHED_JOBS.fetch_add(1, Relaxed) + 1, Relaxed);
        // This fails only if the queue has closed since the slot was reserved.
        let sent = permit.send(Job { input, reply }).or(Err(Closed));
        if sent.is_err() {
            UNFINISHED_JOBS.fetch_sub(1, Relaxed);
        }
        async move {
            sent?;
            let square = answer.recv_async().await;
            Ok(square.expect("an accepted job is always run"))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Answered,
    /// The queue stayed full, so no job was made.
    Shed,
    /// The job was accepted, but its reply came too late.
    TimedOut,
    /// The service had shut down.
    Refused,
}

/// Serves until the queue is closed and drained. Returns how many jobs it ran.
fn worker(jobs: Receiver<Job>) -> usize {
    let run = |Job { input, reply }| {
        // A call that blocks, as a database driver's would. One in fifty is very slow.
        let slow = input % 50 == 7;
        thread::sleep(if slow {
            2 * REPLY_LIMIT
        } else {
            Duration::from_millis(2)
        });
        UNFINISHED_JOBS.fetch_sub(1, Relaxed);
        // A client that gave up has dropped its receiver.
        let _ = reply.send(input * input);
    };
    jobs.into_iter().map(run).count()
}

/// Takes the service by value, because one that is not ready keeps its place in line until it is
/// dropped.
async fn request(mut service: Service, input: u64) -> Outcome {
    let mut was_held_back = false;
    let ready = poll_fn(|cx| {
        let readiness = service.poll_ready(cx);
        was_held_back |= readiness.is_pending();
        readiness
    });
    let admission = timeout(ADMISSION_LIMIT, ready).await;
    HELD_BACK.fetch_add(usize::from(was_held_back), Relaxed);
    match admission {
        Ok(Ok(())) => {}
        Ok(Err(Closed)) => return Outcome::Refused,
        Err(_elapsed) => return Outcome::Shed,
    }
    match timeout(REPLY_LIMIT, service.call(input)).await {
        Ok(Ok(square)) => {
            assert_eq!(square, input * input);
            Outcome::Answered
        }
        Ok(Err(Closed)) => Outcome::Refused,
        Err(_elapsed) => Outcome::TimedOut,
    }
}

/// Sends one request after another until the service refuses.
async fn client(jobs: Sender<Job>, first_input: u64) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    while outcomes.last() != Some(&Outcome::Refused) {
        let input = first_input + CLIENTS * outcomes.len() as u64;
        outcomes.push(request(Service::new(jobs.clone()), input).await);
    }
    outcomes
}

#[tokio::main]
async fn main() {
    let (jobs, queue) = bounded(QUEUE);
    let workers: Vec<_> = (0..WORKERS)
        .map(|_| {
            let queue = queue.clone();
            spawn_blocking(move || worker(queue))
        })
        .collect();
    // Should every worker die, the clients are refused and do not wait for ever.
    drop(queue);
    let clients: JoinSet<_> = (0..CLIENTS).map(|n| client(jobs.clone(), n)).collect();

    sleep(UPTIME).await;
    // One call shuts down, however many senders exist: clients are refused, workers drain the queue.
    jobs.close();
    println!("shutting down with {} jobs queued", jobs.len());

    let outcomes = clients.join_all().await.concat();
    let mut jobs_run = 0;
    for worker in workers {
        jobs_run += worker.await.expect("a worker panicked");
    }

    println!(
        "{} requests held back; at most {} jobs unfinished, with {CLIENTS} clients, {QUEUE} slots \
         and {WORKERS} workers",
        HELD_BACK.load(Relaxed),
        MOST_UNFINISHED_JOBS.load(Relaxed),
    );
    let count = |wanted| {
        outcomes
            .iter()
            .filter(|&&outcome| outcome == wanted)
            .count()
    };
    println!(
        "{} requests: {} answered, {} timed out, {} shed, {} refused; {jobs_run} jobs run",
        outcomes.len(),
        count(Outcome::Answered),
        count(Outcome::TimedOut),
        count(Outcome::Shed),
        count(Outcome::Refused),
    );
}
