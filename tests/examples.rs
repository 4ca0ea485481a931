//! Runs the examples as a user does, through `cargo run`, which builds them if need be.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

use serde_json::{Value, json};
use tempfile::TempDir;

fn example(name: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command.args(["run", "--quiet", "--example", name, "--"]);
    command
}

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
        let mut command = example(name);
        command.args(arguments).env("RUST_LIB_BACKTRACE", setting);
        Self::of(command.output())
    }

    fn of(output: io::Result<Output>) -> Self {
        let output = output.expect("cargo can be started");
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

/// A directory for the graph, the input and the output of the dataflow example.
struct Dataflow {
    directory: TempDir,
    graph: Value,
}

impl Dataflow {
    fn new(graph: Value) -> Self {
        let directory = TempDir::new().unwrap();
        Self { directory, graph }
    }

    fn sample() -> Self {
        Self::new(serde_json::from_str(include_str!("../examples/dataflow/words.json")).unwrap())
    }

    /// Reads into channel `a`, and writes channel `b` to `out.txt`.
    fn around(operator: Value, limit: Value) -> Self {
        Self::new(json!({
            "channels": [
                { "name": "a", "type": "String", "limit": limit },
                { "name": "b", "type": "String", "limit": limit },
            ],
            "operators": [
                { "op": "read", "to": "a" },
                operator,
                { "op": "write", "from": "b", "file": "out.txt" },
            ],
        }))
    }

    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        *self.graph.pointer_mut(pointer).unwrap() = value.into();
        self
    }

    fn command(&self) -> Command {
        let graph = self.directory.path().join("graph.json");
        fs::write(&graph, self.graph.to_string()).unwrap();
        let mut command = example("dataflow");
        command.arg("--graph").arg(graph);
        command.arg("--out").arg(self.directory.path().join("out"));
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.command().args(arguments).output())
    }

    fn run_over(&self, contents: &[Vec<u8>]) -> Run {
        let files = write_files(&self.directory, contents);
        Run::of(self.command().args(files).output())
    }

    /// Every file in the output directory, drafts included, by name.
    fn output(&self) -> BTreeMap<String, String> {
        let entries = fs::read_dir(self.directory.path().join("out"));
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.unwrap();
            let name = entry.file_name().into_string().unwrap();
            (name, fs::read_to_string(entry.path()).unwrap())
        };
        entries.into_iter().flatten().map(read).collect()
    }

    /// The sample graph's output is that for `text`, counted here by sorting.
    #[track_caller]
    fn assert_counted(&self, text: &str) {
        let blank = |it: char| if it.is_alphabetic() { it } else { ' ' };
        let letters = text.chars().map(blank).collect::<String>().to_lowercase();
        let mut words: Vec<_> = letters.split_whitespace().collect();
        words.sort();
        let expected: Vec<_> = (words.chunk_by(|a, b| a == b))
            .map(|same| format!("{} {}", same[0], same.len()))
            .collect();

        let output = self.output();
        let mut counts: Vec<_> = output["counts.txt"].lines().collect();
        counts.sort();
        assert_eq!(counts, expected);
        assert!(output["head.txt"].lines().eq(text.lines().take(5)));
        assert_eq!(output.len(), 2, "no draft is left");
    }
}

#[test]
fn dataflow_counts_the_licence_with_the_sample_graph_by_default() {
    let flow = Dataflow::sample();
    let out = flow.directory.path().join("out");
    let run = Run::example("dataflow", ["--out".as_ref(), out.as_os_str()]);
    assert!(run.last_line().starts_with("bottleneck: "), "{run:#?}");
    flow.assert_counted(include_str!("../LICENSE-APACHE"));
}

#[test]
fn dataflow_counts_several_files_and_lines_over_the_byte_limit() {
    let long_line = "long Line, ".repeat(2000);
    for files in [&[""][..], &["Où? où!\n", "", &long_line]] {
        let flow = Dataflow::sample();
        let contents: Vec<_> = files.iter().map(|it| it.as_bytes().to_vec()).collect();
        let run = flow.run_over(&contents);
        assert!(run.succeeded, "{run:#?}");
        flow.assert_counted(&files.concat());
    }
}

#[test]
fn dataflow_checks_port_types_before_it_reads() {
    let flow = Dataflow::sample().with("/channels/7/type", "u64");
    flow.run(&["missing"]).assert_reports(&[
        "graph.json, operator 7",
        "`right`",
        "u64",
        "[operator < partition > error]",
    ]);
    assert!(flow.output().is_empty());

    let flow = Dataflow::sample().with("/channels/1/type", "u64");
    flow.run(&["missing"]).assert_reports(&[
        "graph.json, operator 2",
        "`lines` carries",
        "String",
        "`preview` carries u64",
        "[operator < tee > error]",
    ]);
}

#[test]
fn dataflow_explains_bad_graphs_and_options() {
    let run = |pointer, value: Value| Dataflow::sample().with(pointer, value).run(&[]);
    run("/operators/5/from", json!("wrods")).assert_reports(&[
        "graph.json, operator 6",
        "there is no channel `wrods`",
        "words",
        "[operator < window > error]",
    ]);
    run("/operators/4/op", json!("spilt")).assert_reports(&["graph.json", "`spilt`", "`split`"]);
    run("/operators/6/to", json!([])).assert_reports(&["at least one", "< partition >"]);
    run("/operators/9/file", json!("head.txt")).assert_reports(&["writes head.txt too"]);
    run("/channels/0/type", json!("Text")).assert_reports(&["no element type `Text`"]);
    Dataflow::sample()
        .run(&["--png"])
        .assert_reports(&["usage"]);
}

#[test]
fn dataflow_reports_a_channel_that_nobody_reads_as_a_deadlock() {
    let mut flow = Dataflow::sample();
    flow.graph["operators"].as_array_mut().unwrap().remove(6);
    flow.run(&[])
        .assert_reports(&["deadlock", "`window`", "waits to send to channel `batches`"]);
    assert!(flow.output().is_empty());
}

#[test]
fn dataflow_commits_nothing_when_the_reader_fails() {
    let flow = Dataflow::sample();
    // The branch with the `take` is complete long before the second file turns out not to be text.
    let files = [b"many words\n".repeat(5000), vec![0xff]];
    let report = ["cannot read", "file 1", "[operator < read > error]"];
    flow.run_over(&files).assert_reports(&report);
    assert!(flow.output().is_empty());

    assert!(flow.run_over(&[b"earlier".to_vec()]).succeeded);
    flow.run_over(&files).assert_reports(&report);
    flow.assert_counted("earlier");
}

#[test]
fn dataflow_names_the_slow_operator_and_draws_it() {
    let delay = json!({ "op": "delay", "from": "a", "to": "b", "millis": 20 });
    let flow = Dataflow::around(delay, json!({ "values": 1 }));
    let input = write_files(&flow.directory, &[b"line\n".repeat(25)]).remove(0);
    let input = input.to_str().unwrap();
    assert_eq!(
        flow.run(&[input]).last_line(),
        "bottleneck: channel `a`, read by `delay`"
    );

    for (option, start, arrow, highlight) in [
        ("--mermaid", "flowchart TD\n", "-->", "style ch0 stroke:"),
        ("--dot", "digraph {\n", "->", "ch0 [color="),
    ] {
        let run = flow.run(&[option, input]);
        assert!(run.succeeded && run.stdout.starts_with(start), "{run:#?}");
        for part in ["\"read", "\"delay", "\"write", "25 sent", highlight] {
            assert!(run.stdout.contains(part), "no `{part}` in {run:#?}");
        }
        let arrows = run.stdout.lines().filter(|line| line.contains(arrow));
        let arrows: Vec<_> = arrows.map(|line| line.trim().replace(arrow, ">")).collect();
        assert_eq!(arrows, ["op0 > ch0", "ch0 > op1", "op1 > ch1", "ch1 > op2"]);
    }
}

/// On Unix `cargo run` becomes the example, so a signal to the child reaches it.
#[cfg(target_os = "linux")]
mod dataflow_on_a_pipe {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::process::{Child, ChildStdin, Stdio};

    use super::*;

    fn start(flow: &Dataflow) -> (Child, ChildStdin) {
        let mut child = (flow.command().arg("/dev/stdin").stdin(Stdio::piped()))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let input = child.stdin.take().unwrap();
        (child, input)
    }

    /// Writes more than a pipe holds, so on return the graph is running. Returns the text.
    fn overfill(input: &mut ChildStdin) -> String {
        let text = format!("to be or not to be {}\n", ".".repeat(500)).repeat(4000);
        input.write_all(text.as_bytes()).unwrap();
        text
    }

    fn press_ctrl_c(child: &Child) {
        // SAFETY: `kill` takes no pointer, and the id is still the child's, which was not waited for.
        let status = unsafe { libc::kill(child.id().try_into().unwrap(), libc::SIGINT) };
        assert_eq!(status, 0);
    }

    #[test]
    fn take_ends_an_endless_input() {
        let take = json!({ "op": "take", "from": "a", "to": "b", "count": 3 });
        let flow = Dataflow::around(take, json!({ "bytes": 100 }));
        let (child, mut input) = start(&flow);
        let refused = (0_u64..).find_map(|n| writeln!(input, "{n}").err());
        assert_eq!(refused.unwrap().kind(), io::ErrorKind::BrokenPipe);
        let run = Run::of(child.wait_with_output());
        assert!(run.succeeded, "{run:#?}");
        assert_eq!(flow.output()["out.txt"], "0\n1\n2\n");
    }

    #[test]
    fn ctrl_c_commits_all_that_was_read() {
        let flow = Dataflow::sample();
        // The pipe stays open, so only the signal can end the run.
        let (child, mut input) = start(&flow);
        let text = overfill(&mut input);
        press_ctrl_c(&child);
        let run = Run::of(child.wait_with_output());
        assert!(run.succeeded && run.stderr.contains("stopping"), "{run:#?}");

        let row = run.stdout.lines().find(|row| row.starts_with("lines "));
        let [sent, received] = numbers(row.unwrap())[..] else {
            panic!("{run:#?}");
        };
        assert!(sent > 0 && sent == received, "{run:#?}");
        let read: String = text.split_inclusive('\n').take(sent as usize).collect();
        flow.assert_counted(&read);
    }

    #[test]
    fn a_second_ctrl_c_aborts_and_commits_nothing() {
        let delay = json!({ "op": "delay", "from": "a", "to": "b", "millis": 3_600_000 });
        let flow = Dataflow::around(delay, Value::Null);
        let (mut child, mut input) = start(&flow);
        overfill(&mut input);

        press_ctrl_c(&child);
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let mut lines = stderr.by_ref().lines();
        assert!(lines.any(|line| line.unwrap().starts_with("stopping")));
        press_ctrl_c(&child);

        let rest = io::read_to_string(stderr).unwrap();
        assert_eq!(rest, "aborted by a second Ctrl-C\n");
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert!(flow.output().is_empty());
    }
}
