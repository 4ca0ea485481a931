//! Counts lines, words and bytes with stages that are wired at run time through holders.
//!
//! ```text
//! cargo run --release --example pipeline -- [FILE...]
//!
//! reader --chunks--> workers --counts--> reducer
//! ```
//!
//! With no file it reads this crate's sources. Both channels are bounded, so memory does not grow
//! with the input. A word is a run between ASCII whitespace, and ends with its file.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, thread};

use anychan::{AnyReceiver, AnySender, ChannelHolder, ElementType, Receiver};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const CHUNK_BYTES: u64 = 64 * 1024;

struct Chunk {
    bytes: Vec<u8>,
    /// Whether the chunk before this one ended in a word, which is counted there.
    continues_word: bool,
}

#[derive(Default)]
struct Counts {
    lines: u64,
    words: u64,
    bytes: u64,
}

fn main() -> ExitCode {
    match run() {
        Ok(Counts {
            lines,
            words,
            bytes,
        }) => {
            println!("{lines} lines, {words} words, {bytes} bytes");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("pipeline: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<Counts> {
    let mut files: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    if files.is_empty() {
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        find_files(&sources, &mut files).map_err(cannot_read(&sources))?;
    }
    let workers = thread::available_parallelism().map_or(2, usize::from);

    // The wiring sees element types only as values, as it would if it read them from a config.
    let edges = [ElementType::of::<Chunk>(), ElementType::of::<Counts>()];
    let [chunks, counts]: [ChannelHolder; 2] = edges.map(|edge| edge.bounded(2 * workers));

    if let Err(refused) = chunks.send("not a chunk") {
        println!("refused a wrongly typed send: {refused}");
    }

    // Stages get halves, so each channel closes when the last stage that feeds it ends.
    let (to_workers, from_reader) = chunks.split()?;
    let (to_reducer, from_workers) = counts.split()?;
    thread::scope(|scope| {
        scope.spawn(move || stage(to_workers, |output| read(&files, output)));
        for _ in 0..workers {
            let (input, output) = (from_reader.clone(), to_reducer.clone());
            scope.spawn(move || stage(output, |output| work(input, output)));
        }
        drop((from_reader, to_reducer));
        reduce(from_workers)
    })
}

/// Runs a stage. Its failure travels downstream as the cause of its output channel.
fn stage(output: AnySender, body: impl FnOnce(&AnySender) -> Result<()>) {
    if let Err(error) = body(&output) {
        output.abort(error);
    }
}

/// A stage knows what it takes, though the wiring does not.
fn typed<T: Send + 'static>(input: AnyReceiver) -> Result<Receiver<T>> {
    let refuse = |input: AnyReceiver| format!("a stage cannot take {}", input.element_type());
    Ok(input.downcast().map_err(refuse)?)
}

fn read(files: &[PathBuf], output: &AnySender) -> Result<()> {
    for path in files {
        let mut file = File::open(path).map_err(cannot_read(path))?;
        let mut continues_word = false;
        loop {
            let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize);
            let mut chunk = file.by_ref().take(CHUNK_BYTES);
            chunk.read_to_end(&mut bytes).map_err(cannot_read(path))?;
            let Some(&last) = bytes.last() else { break };
            output.send(Chunk {
                bytes,
                continues_word,
            })?;
            continues_word = !last.is_ascii_whitespace();
        }
    }
    Ok(())
}

fn work(input: AnyReceiver, output: &AnySender) -> Result<()> {
    // If the stage before this one fails, its error is the last result.
    for chunk in typed::<Chunk>(input)?.results() {
        let chunk = chunk?;
        let mut counts = Counts::default();
        let mut in_word = chunk.continues_word;
        for byte in chunk.bytes {
            let is_letter = !byte.is_ascii_whitespace();
            counts.lines += u64::from(byte == b'\n');
            counts.words += u64::from(is_letter && !in_word);
            counts.bytes += 1;
            in_word = is_letter;
        }
        output.send(counts)?;
    }
    Ok(())
}

fn reduce(input: AnyReceiver) -> Result<Counts> {
    let mut total = Counts::default();
    for counts in typed::<Counts>(input)?.results() {
        let counts = counts?;
        total.lines += counts.lines;
        total.words += counts.words;
        total.bytes += counts.bytes;
    }
    Ok(total)
}

fn find_files(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            find_files(&path, files)?;
        } else {
            files.push(path);
        }
    }
    Ok(())
}

fn cannot_read(path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot read {}: {error}", path.display())
}
