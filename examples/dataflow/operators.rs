//! The operators. None of them closes a channel or looks for a request to stop: the group does that.
//!
//! A `while let Ok(..)` loop also ends when the run has failed. That does no harm, because by then
//! the operator's outputs carry the failure too, and nothing is committed.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anychan::{AnyReceiver, AnySender, Receiver, Sender, exec};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::Result;

pub type Batch = Vec<String>;

/// Sends the lines of the files. It is async so that it can be stopped while it waits for a pipe or
/// a terminal: the group can drop a future, but cannot wake a thread that is blocked in a read.
pub async fn read(files: Vec<PathBuf>, output: Sender<String>) -> Result<()> {
    for path in files {
        let explain = |error| format!("cannot read {}: {error}", path.display());
        let file = tokio::fs::File::open(&path).await.map_err(explain)?;
        let mut lines = BufReader::new(file).lines();
        while let Some(line) = lines.next_line().await.map_err(explain)? {
            output.send_async(line).await?;
        }
    }
    Ok(())
}

/// Copies values of any type to every output. Once nobody needs an output, the group discards what
/// is sent there.
pub fn tee(input: AnyReceiver, outputs: Vec<AnySender>) -> Result<()> {
    let (last, others) = outputs.split_last().ok_or("a tee needs an output")?;
    while let Ok(value) = input.recv_any() {
        for output in others {
            output.send_any(value.try_clone()?)?;
        }
        last.send_any(value)?;
    }
    Ok(())
}

/// Passes on the first `count` values of any type, and then stops the operators that only feed it.
pub fn take(input_name: &str, input: AnyReceiver, output: AnySender, count: usize) -> Result<()> {
    for _ in 0..count {
        let Ok(value) = input.recv_any() else { break };
        output.send_any(value)?;
    }
    Ok(exec::enough(input_name)?)
}

/// Pauses before each value, as a call to a slow service would. Add one to see the bottleneck move.
pub async fn delay(input: AnyReceiver, output: AnySender, pause: Duration) -> Result<()> {
    while let Ok(value) = input.recv_any_async().await {
        tokio::time::sleep(pause).await;
        output.send_any_async(value).await?;
    }
    Ok(())
}

/// Splits lines into words: runs of letters, in lower case.
pub fn split(lines: Receiver<String>, words: Sender<String>) -> Result<()> {
    for line in lines {
        let runs = line.split(|character: char| !character.is_alphabetic());
        for word in runs.filter(|run| !run.is_empty()) {
            words.send(word.to_lowercase())?;
        }
    }
    Ok(())
}

/// Sends a batch when it has `count` values, or when its first value has waited for `patience`.
pub async fn window(
    input: Receiver<String>,
    output: Sender<Batch>,
    count: NonZeroUsize,
    patience: Duration,
) -> Result<()> {
    while let Ok(first) = input.recv_async().await {
        let mut batch = vec![first];
        let (room, deadline) = (count.get() - 1, Instant::now() + patience);
        // If the input has ended, the batch is still due, and the next receive ends the loop.
        let _ = input.fill_deadline_async(&mut batch, room, deadline).await;
        output.send_async(batch).await?;
    }
    Ok(())
}

/// Divides each batch among the outputs, so that equal words always go the same way.
pub fn partition(input: Receiver<Batch>, outputs: Vec<Sender<Batch>>) -> Result<()> {
    let hasher = RandomState::new();
    for batch in input {
        let mut parts = vec![Batch::new(); outputs.len()];
        for word in batch {
            parts[hasher.hash_one(&word) as usize % outputs.len()].push(word);
        }
        for (output, part) in outputs.iter().zip(parts) {
            if !part.is_empty() {
                output.send(part)?;
            }
        }
    }
    Ok(())
}

/// Sends a line of `WORD COUNT` for each word, once the input is complete.
pub fn count(input: Receiver<Batch>, output: Sender<String>) -> Result<()> {
    let mut counts = BTreeMap::<String, u64>::new();
    // If the run fails, the task is cancelled in this loop, and never gets to the next.
    for word in input.iter().flatten() {
        *counts.entry(word).or_default() += 1;
    }
    for (word, count) in counts {
        output.send(format!("{word} {count}"))?;
    }
    Ok(())
}

/// Writes lines to a file from [`Output`](crate::output::Output).
pub fn write(lines: Receiver<String>, file: File) -> Result<()> {
    let mut file = BufWriter::new(file);
    for line in lines {
        writeln!(file, "{line}")?;
    }
    Ok(file.flush()?)
}
