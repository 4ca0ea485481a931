//! Runs the examples as a user does, through `cargo run`, which builds them if need be.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

#[derive(Debug)]
struct Run {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Run {
    fn example(name: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::with_backtrace("0", name, arguments)
    }

    fn with_backtrace(
        setting: &str,
        name: &str,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        let output = Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .args(["run", "--quiet", "--example", name, "--"])
            .args(arguments)
            .env("RUST_LIB_BACKTRACE", setting)
            .output()
            .expect("cargo can be started");
        Self {
            succeeded: output.status.success(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    fn last_line(&self) -> &str {
        assert!(self.succeeded, "{self:#?}");
        self.stdout.lines().next_back().unwrap_or_default()
    }

    /// The run failed without a panic, and its report has `parts` in this order.
    #[track_caller]
    fn assert_reports(&self, parts: &[&str]) {
        assert!(
            !self.succeeded && !self.stderr.contains("panicked"),
            "{self:#?}"
        );
        let mut rest = &*self.stderr;
        for part in parts {
            rest = rest
                .split_once(part)
                .unwrap_or_else(|| panic!("no `{part}` in {self:#?}"))
                .1;
        }
    }
}

fn executor(command_line: &str) -> Run {
    Run::example("executor", command_line.split_whitespace())
}

#[test]
fn executor_prints_the_result_of_each_program() {
    for (command_line, result) in [
        ("go", "99"),
        ("select", "10"),
        ("ping-pong", "9"),
        ("daisy-chain 100", "101"),
        ("daisy-chain 0", "1"),
        ("daisy-chain 500", "501"),
        ("fibonacci 10", "34"),
        ("fibonacci", "34"),
        ("fibonacci 0", "0"),
        ("fibonacci 1", "0"),
        ("fibonacci 51", "12586269025"),
    ] {
        assert_eq!(executor(command_line).last_line(), result, "{command_line}");
    }
}

#[test]
fn executor_blames_the_mismatch_on_the_send() {
    let run = executor("mismatch");
    run.assert_reports(&[
        "mismatch.txt:3: go",
        "mismatch.txt:4: loop i 3",
        "mismatch.txt:5: send numbers true",
        "[operator < send > error]",
    ]);
    let message = run.stderr.lines().nth_back(1).unwrap();
    assert!(
        message.contains("i64") && message.contains("bool"),
        "{message}"
    );
    assert_eq!(run.stderr.matches("[operator").count(), 1);
    assert_eq!(run.stdout, "");
}

#[test]
fn executor_adds_a_native_backtrace_on_request() {
    Run::with_backtrace("1", "executor", ["mismatch"])
        .assert_reports(&["native backtrace", "[operator < send > error]"]);
}

#[test]
fn executor_reports_the_deadlock() {
    executor("deadlock").assert_reports(&[
        "deadlock",
        "the main block waits to receive from channel `pongs`",
        "task 1 `go` (examples/programs/deadlock.txt:4: go) waits to receive from channel `pings`",
    ]);
}

#[test]
fn executor_explains_bad_input() {
    executor("").assert_reports(&["usage", "daisy-chain"]);
    executor("pong").assert_reports(&["`pong`", "ping-pong"]);
    executor("fibonacci -1").assert_reports(&["N must be", "`-1`"]);
    executor("daisy-chain 10001").assert_reports(&["N must be", "`10001`"]);
    executor("fibonacci 200").assert_reports(&["does not fit", "[operator < add > error]"]);
}

/// The last line for these files, counted on whole files with no pipeline.
fn counts(files: &[Vec<u8>]) -> String {
    let (mut lines, mut words, mut bytes) = (0, 0, 0);
    for file in files {
        lines += file.split(|&byte| byte == b'\n').count() - 1;
        words += file
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .count();
        bytes += file.len();
    }
    format!("{lines} lines, {words} words, {bytes} bytes")
}

fn write_files(directory: &TempDir, contents: &[Vec<u8>]) -> Vec<PathBuf> {
    let write = |(index, content)| {
        let path = directory.path().join(format!("file {index}"));
        fs::write(&path, content).unwrap();
        path
    };
    contents.iter().enumerate().map(write).collect()
}

fn pipeline(contents: &[Vec<u8>]) -> Run {
    let directory = TempDir::new().unwrap();
    Run::example("pipeline", write_files(&directory, contents))
}

#[test]
fn pipeline_counts_small_files() {
    for (contents, expected) in [
        (&[""][..], "0 lines, 0 words, 0 bytes"),
        (&["one two\nthree"], "1 lines, 3 words, 13 bytes"),
        (&[" \t\r\n\n "], "2 lines, 0 words, 6 bytes"),
        (&["no\u{a0}break\n"], "1 lines, 1 words, 10 bytes"),
        (&["end", "", "start\n"], "1 lines, 2 words, 9 bytes"),
    ] {
        let contents: Vec<_> = contents
            .iter()
            .map(|text| text.as_bytes().to_vec())
            .collect();
        assert_eq!(pipeline(&contents).last_line(), expected);
    }
}

#[test]
fn pipeline_counts_binary_data_and_huge_lines() {
    let mut binary = vec![0; 1_000_003];
    fastrand::Rng::with_seed(1).fill(&mut binary);
    for content in [binary, vec![b'x'; 5_000_000], b"word ".repeat(1_000_000)] {
        let files = [content];
        assert_eq!(pipeline(&files).last_line(), counts(&files));
    }
}

#[test]
fn pipeline_counts_a_word_once_wherever_a_chunk_ends() {
    // Three is coprime to any power of two, so chunks end at each position of the pattern.
    let files = [
        b"ab\n".repeat(400_000),
        vec![b'x'; 1 << 20],
        b"y z".to_vec(),
    ];
    assert_eq!(pipeline(&files).last_line(), counts(&files));
}

#[test]
fn pipeline_reads_the_sources_by_default_and_shows_a_refused_send() {
    fn read_tree(path: &Path) -> Vec<Vec<u8>> {
        match fs::read_dir(path) {
            Ok(entries) => entries
                .flat_map(|entry| read_tree(&entry.unwrap().path()))
                .collect(),
            Err(_) => vec![fs::read(path).unwrap()],
        }
    }
    let run = pipeline(&[]);
    let sources = read_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert_eq!(run.last_line(), counts(&sources));
    let refusal = run.stdout.lines().next().unwrap();
    assert!(
        refusal.contains("Chunk") && refusal.contains("&str"),
        "{refusal}"
    );
}

#[test]
fn pipeline_names_an_unreadable_file_and_prints_no_total() {
    let directory = TempDir::new().unwrap();
    let good = write_files(&directory, &[b"word ".repeat(200_000)]).remove(0);
    for bad in [&directory.path().join("missing"), directory.path()] {
        let run = Run::example("pipeline", [&good, bad, &good]);
        run.assert_reports(&[&format!("cannot read {}: ", bad.display())]);
        assert!(!run.stdout.contains(" words, "), "{run:#?}");
    }
}

fn numbers(line: &str) -> Vec<u32> {
    (line.split(' ').filter_map(|word| word.parse().ok())).collect()
}

#[test]
fn service_holds_clients_back_while_its_queue_is_full() {
    let run = Run::example("service", [""; 0]);
    assert!(run.succeeded, "{run:#?}");
    let line = run.stdout.lines().nth_back(1).unwrap_or_default();
    let [held_back, most_unfinished, clients, slots, workers] = numbers(line)[..] else {
        panic!("{run:#?}");
    };
    assert!(clients > slots + workers, "the clients overload the pool");
    assert!(held_back > 0, "{run:#?}");
    assert!(
        (slots..=slots + workers).contains(&most_unfinished),
        "{run:#?}"
    );
}

#[test]
fn service_accounts_for_every_request() {
    let run = Run::example("service", [""; 0]);
    let numbers = numbers(run.last_line());
    let [requests, answered, timed_out, shed, refused, jobs_run] = numbers[..] else {
        panic!("{run:#?}");
    };
    assert_eq!(requests, answered + timed_out + shed + refused);
    assert_eq!(
        jobs_run,
        answered + timed_out,
        "every accepted job is run, and no other"
    );
    assert!(jobs_run > 0 && refused > 0, "{run:#?}");
}
