//! The process in which one cell runs.
//!
//! A process can be killed when a contender hangs, starts with a clean heap, and can be pinned
//! before any library has counted the cores. It reads lines of `CONTENDER COUNT` and answers each
//! with `NANOSECONDS FIGURE [CPU]`, or with the reason for a failure.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, panic, thread};

use anyhow::{Context, Result};

use super::heap::MIMALLOC_VARIABLE;
use super::{Cell, Family, Sample};

/// Seconds after which a run counts as hung.
const PATIENCE: usize = 10;

pub struct Worker {
    process: Child,
    requests: ChildStdin,
    replies: Receiver<String>,
}

impl Worker {
    pub fn spawn(family: &Family, cell: &Cell, seed: u64) -> Result<Self> {
        let mimalloc = MIMALLOC_VARIABLE.to_str()?;
        let mut process = Command::new(env::current_exe()?)
            .args([
                "--worker",
                &family.path_of(cell),
                "--seed",
                &seed.to_string(),
            ])
            .env_remove(mimalloc)
            .envs(cell.mimalloc.then_some((mimalloc, "1")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start a worker process")?;
        let requests = process.stdin.take().expect("stdin is piped");
        let output = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let (forward, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = output.lines().map_while(Result::ok);
            lines.try_for_each(|line| forward.send(line))
        });
        Ok(Self {
            process,
            requests,
            replies,
        })
    }

    /// After an error, which says what the contender did wrong, the worker is of no further use.
    pub fn run(&mut self, contender: usize, count: u64) -> Result<Sample, String> {
        let request = format!("{contender} {count}\n");
        (self.requests.write_all(request.as_bytes())).map_err(|_| "crashed")?;
        // Many short waits, so that suspending the benchmark does not look like a hang.
        for _ in 0..PATIENCE {
            match self.replies.recv_timeout(Duration::from_secs(1)) {
                Ok(reply) => return parse_sample(&reply).ok_or(reply),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err("crashed".into()),
            }
        }
        Err(format!("hung for {PATIENCE} s"))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // These fail only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn parse_sample(reply: &str) -> Option<Sample> {
    let mut fields = reply.split_whitespace();
    Some(Sample {
        wall: Duration::from_nanos(fields.next()?.parse().ok()?),
        figure: fields.next()?.parse().ok()?,
        cpu: fields.next().map(str::parse).transpose().ok()?,
    })
}

/// The worker's side: answers requests until its input ends.
pub fn serve(cell: &Cell) -> Result<()> {
    // The partners of a panicked thread might wait for ever, so do not unwind.
    panic::set_hook(Box::new(|panic| {
        let _ = writeln!(io::stdout(), "{}", panic.to_string().replace('\n', " "));
        process::exit(1);
    }));
    if cell.pinned {
        pin_to_one_core()?;
    }
    crossfire::detect_backoff_cfg();

    for request in io::stdin().lines() {
        let request = request?;
        let (contender, count) = request.split_once(' ').context("malformed request")?;
        let sample = (cell.contenders[contender.parse::<usize>()?].run)(count.parse()?);
        let cpu = sample.cpu.map(|cpu| cpu.to_string()).unwrap_or_default();
        println!("{} {} {cpu}", sample.wall.as_nanos(), sample.figure);
    }
    Ok(())
}

/// Why this machine cannot run the cell, if it cannot.
pub fn obstacle(cell: &Cell) -> Option<&'static str> {
    if cfg!(target_os = "linux") {
        None
    } else if cell.pinned {
        Some("it needs Linux, where new threads inherit the core of a pinned one")
    } else {
        cell.mimalloc.then_some("mimalloc is built only on Linux")
    }
}

fn pin_to_one_core() -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
        let mut cores = CpuSet::new();
        cores.set(sched_getcpu());
        sched_setaffinity(None, &cores).context("cannot pin the process")?;
    }
    Ok(())
}
