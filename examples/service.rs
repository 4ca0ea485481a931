//! A tokio front end that feeds a pool of blocking workers through one channel.
//!
//! ```text
//! cargo run --release --example service
//! ```
//!
//! Clients send more than the pool can take. The bounded queue slows them down, a request that
//! cannot get in is shed, a reply that takes too long is given up, and at shutdown the workers finish
//! all that was accepted. The last line accounts for every request.

use std::thread;
use std::time::Duration;

use anychan::{Receiver, Sender, bounded};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

const WORKERS: usize = 3;
const QUEUE: usize = 4;
const CLIENTS: u64 = 16;
const ADMISSION_LIMIT: Duration = Duration::from_millis(20);
const REPLY_LIMIT: Duration = Duration::from_millis(100);
const UPTIME: Duration = Duration::from_millis(500);

struct Job {
    input: u64,
    reply: Sender<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Answered,
    /// The queue stayed full, so the job was never accepted.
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
        // A client that gave up has dropped its receiver.
        let _ = reply.send(input * input);
    };
    jobs.into_iter().map(run).count()
}

async fn call(jobs: &Sender<Job>, input: u64) -> Outcome {
    let (reply, answer) = bounded(1);
    let mut admission = jobs.send_async(Job { input, reply });
    match timeout(ADMISSION_LIMIT, &mut admission).await {
        Ok(Ok(())) => {}
        Ok(Err(_closed)) => return Outcome::Refused,
        // Cancelling settles whether the job got in at the last moment.
        Err(_elapsed) => {
            if admission.cancel().is_some() {
                return Outcome::Shed;
            }
        }
    }
    match timeout(REPLY_LIMIT, answer.recv_async()).await {
        Ok(square) => {
            assert_eq!(square, Ok(input * input), "an accepted job is always run");
            Outcome::Answered
        }
        Err(_elapsed) => Outcome::TimedOut,
    }
}

/// Sends one request after another until the service refuses.
async fn client(jobs: Sender<Job>, first_input: u64) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    while outcomes.last() != Some(&Outcome::Refused) {
        let input = first_input + CLIENTS * outcomes.len() as u64;
        outcomes.push(call(&jobs, input).await);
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
