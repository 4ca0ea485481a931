//! A small interpreter on `anychan::exec`, whose programs are data.
//!
//! ```text
//! cargo run --release --example executor -- PROGRAM [N]
//! ```
//!
//! The programs are in `examples/programs`. Each line is an operator, and the lines indented under
//! it are its block. A program starts with N in the variable `n`, and leaves its answer in `result`.
//!
//! | Operator | Meaning |
//! |---|---|
//! | `create CHANNEL TYPE CAPACITY` | a new channel; `link[i]` is named after the value of `i` |
//! | `send CHANNEL VALUE`, `receive CHANNEL VARIABLE`, `close CHANNEL` | as in Go |
//! | `set VARIABLE VALUE`, `add VARIABLE VALUE VALUE` | values are `i64` or `bool` |
//! | `go` | runs its block as a task, with a copy of the variables |
//! | `select` | runs one of the `send`, `receive` and `default` cases in its block |
//! | `loop VARIABLE COUNT`, `loop`, `break` | counted from 0, or endless |

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::{env, fmt};

use anychan::exec::{BoxError, Group, Op, Registry, Scope};
use anychan::{AnyValue, ChannelHolder, Select, SelectError, Selected};

type Result<T> = std::result::Result<T, BoxError>;

/// Name, source and default N.
const PROGRAMS: [(&str, &str, u16); 7] = [
    ("go", include_str!("programs/go.txt"), 0),
    ("select", include_str!("programs/select.txt"), 0),
    ("ping-pong", include_str!("programs/ping-pong.txt"), 0),
    ("daisy-chain", include_str!("programs/daisy-chain.txt"), 100),
    ("fibonacci", include_str!("programs/fibonacci.txt"), 10),
    ("mismatch", include_str!("programs/mismatch.txt"), 0),
    ("deadlock", include_str!("programs/deadlock.txt"), 0),
];

/// A task is a thread, and systems run out of those.
const MAX_N: u16 = 10_000;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os()
        .skip(1)
        .map(|it| it.to_string_lossy().into_owned())
        .collect();
    match load(&arguments).map(|(program, n)| execute(&program, n)) {
        Ok(Ok(result)) => {
            println!("{result}");
            return ExitCode::SUCCESS;
        }
        // `Debug` adds a native backtrace to the report, if `RUST_BACKTRACE` asks for one.
        Ok(Err(report)) => eprintln!("{report:?}"),
        Err(usage) => eprintln!("{usage}"),
    }
    ExitCode::FAILURE
}

fn load(arguments: &[String]) -> Result<(Vec<Node>, u16)> {
    let names = PROGRAMS.map(|(name, ..)| name).join(", ");
    let usage = format!("usage: executor PROGRAM [N]\nprograms: {names}");
    let (name, n) = match arguments {
        [name] => (name, None),
        [name, n] => (name, Some(n)),
        _ => return Err(usage.into()),
    };
    let (_, source, default_n) = (PROGRAMS.into_iter().find(|(known, ..)| known == name))
        .ok_or_else(|| format!("there is no program `{name}`\n{usage}"))?;
    let n = n.map_or(Ok(default_n), |n| {
        (n.parse().ok().filter(|n| *n <= MAX_N))
            .ok_or_else(|| format!("N must be a whole number from 0 to {MAX_N}, not `{n}`"))
    })?;

    let lines: Vec<Line> = ((1..).zip(source.lines()))
        .filter(|(_, text)| !text.trim().is_empty() && !text.trim().starts_with('#'))
        .collect();
    Ok((
        parse(&format!("examples/programs/{name}.txt"), &lines, &[]),
        n,
    ))
}

fn execute(program: &[Node], n: u16) -> Result<Value> {
    let registry = Registry::new();
    let outcome = Group::new(&registry).sealed().run(|scope| {
        let mut main = Interpreter {
            registry: &registry,
            scope,
            variables: HashMap::from([("n", Value::Int(n.into()))]),
        };
        main.run_to_end(program)?;
        main.value("result")
    });
    Ok(outcome?)
}

/// One operator of a program, and the block under it.
struct Node {
    op: Op,
    words: Vec<&'static str>,
    block: Vec<Node>,
}

/// A line of source and its number.
type Line = (usize, &'static str);

/// An operator's call stack is the chain of blocks around it, which `callers` has so far.
fn parse(file: &str, mut lines: &[Line], callers: &[String]) -> Vec<Node> {
    let indent = |text: &str| text.len() - text.trim_start().len();
    let mut nodes = Vec::new();
    while let [(number, text), rest @ ..] = lines {
        let deeper = rest
            .iter()
            .take_while(|(_, line)| indent(line) > indent(text));
        let (block, after) = rest.split_at(deeper.count());
        let frames = [callers, &[format!("{file}:{number}: {}", text.trim())]].concat();
        let words: Vec<_> = text.split_whitespace().collect();
        nodes.push(Node {
            op: Op::new(words[0]).with_call_stack(&frames),
            words,
            block: parse(file, block, &frames),
        });
        lines = after;
    }
    nodes
}

#[derive(Clone, Copy)]
enum Value {
    Int(i64),
    Bool(bool),
}

impl Value {
    fn erase(self) -> AnyValue {
        match self {
            Self::Int(int) => AnyValue::new(int),
            Self::Bool(bool) => AnyValue::new(bool),
        }
    }

    fn recover(value: AnyValue) -> Result<Self> {
        (value.downcast().map(Self::Int))
            .or_else(|value| value.downcast().map(Self::Bool))
            .map_err(|value| format!("a variable cannot hold {value:?}").into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Bool(bool) => bool.fmt(f),
        }
    }
}

/// Runs the operators of one task.
#[derive(Clone)]
struct Interpreter<'scope, 'env> {
    registry: &'env Registry,
    scope: Scope<'scope, 'env>,
    variables: HashMap<&'static str, Value>,
}

impl<'env> Interpreter<'_, 'env> {
    fn run_to_end(&mut self, block: &'env [Node]) -> Result<()> {
        match self.run_block(block)? {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err("`break` outside a loop".into()),
        }
    }

    fn run_block(&mut self, block: &'env [Node]) -> Result<ControlFlow<()>> {
        for node in block {
            // An error from a nested block names its operator already, and passes unchanged.
            let flow = self.run(node).map_err(|error| node.op.annotate(error))?;
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn run(&mut self, node: &'env Node) -> Result<ControlFlow<()>> {
        match node.words[..] {
            ["create", channel, type_name, capacity] => {
                let capacity = usize::try_from(self.int(capacity)?)?;
                self.registry
                    .create(&self.name(channel)?, type_name, capacity)?;
            }
            ["send", channel, value] => {
                self.channel(channel)?
                    .send_any(self.value(value)?.erase())?;
            }
            ["receive", channel, variable] => {
                let value = Value::recover(self.channel(channel)?.recv_any()?)?;
                self.variables.insert(variable, value);
            }
            ["close", channel] => {
                self.channel(channel)?.close();
            }
            ["set", variable, value] => {
                self.variables.insert(variable, self.value(value)?);
            }
            ["add", variable, left, right] => {
                let sum = self.int(left)?.checked_add(self.int(right)?);
                let sum = sum.ok_or("the sum does not fit in an i64")?;
                self.variables.insert(variable, Value::Int(sum));
            }
            ["go"] => {
                let mut task = self.clone();
                self.scope
                    .go(&node.op, move || task.run_to_end(&node.block));
            }
            ["select"] => return self.select(&node.block),
            ["loop", variable, count] => {
                for round in 0..self.int(count)? {
                    self.variables.insert(variable, Value::Int(round));
                    if self.run_block(&node.block)?.is_break() {
                        break;
                    }
                }
            }
            ["loop"] => {
                while self.run_block(&node.block)?.is_continue() {
                    // The block may never touch a channel, and so never learn of a failure.
                    self.scope.check()?;
                }
            }
            ["break"] => return Ok(ControlFlow::Break(())),
            _ => return Err("unknown operator, or wrong number of operands".into()),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn select(&mut self, block: &'env [Node]) -> Result<ControlFlow<()>> {
        let (default, cases): (Vec<_>, Vec<_>) =
            block.iter().partition(|case| case.words == ["default"]);
        let mut select = Select::new();
        for case in &cases {
            // Arms are numbered from 0, so an arm's number is its index in `cases`.
            self.add_arm(&mut select, case)
                .map_err(|error| case.op.annotate(error))?;
        }
        let selected = if default.is_empty() {
            select.select()
        } else {
            select.try_select()
        };
        drop(select);
        let chosen = match (selected, default.first()) {
            (Ok(Selected::Sent(arm)), _) => cases[arm],
            (Ok(Selected::Received(arm, value)), _) => {
                self.variables
                    .insert(cases[arm].words[2], Value::recover(value)?);
                cases[arm]
            }
            // This crate's own error, so that the group ranks it below whatever closed the channel.
            (Ok(Selected::Closed(arm)), _) => {
                let report = match cases[arm].words[0] {
                    "send" => cases[arm].op.annotate(anychan::SendError(())),
                    _ => cases[arm].op.annotate(anychan::RecvError),
                };
                return Err(report.into());
            }
            (Err(SelectError::NotReady | SelectError::NoArms), Some(default)) => default,
            (Err(error), _) => return Err(error.into()),
        };
        self.run_block(&chosen.block)
    }

    fn add_arm(&self, select: &mut Select<'_>, case: &Node) -> Result<usize> {
        Ok(match case.words[..] {
            ["send", channel, value] => {
                select.send_any(&self.channel(channel)?, self.value(value)?.erase())?
            }
            ["receive", channel, _] => select.recv_any(&self.channel(channel)?)?,
            _ => return Err("a case is `send`, `receive` or `default`".into()),
        })
    }

    fn channel(&self, word: &str) -> Result<ChannelHolder> {
        Ok(self.registry.get(&self.name(word)?)?)
    }

    /// Turns `link[i]` into `link[3]`.
    fn name(&self, word: &str) -> Result<String> {
        Ok(
            match word.strip_suffix(']').and_then(|word| word.split_once('[')) {
                Some((family, index)) => format!("{family}[{}]", self.int(index)?),
                None => word.to_owned(),
            },
        )
    }

    fn value(&self, word: &str) -> Result<Value> {
        (word.parse().ok().map(Value::Int))
            .or_else(|| word.parse().ok().map(Value::Bool))
            .or_else(|| self.variables.get(word).copied())
            .ok_or_else(|| format!("the variable `{word}` has no value").into())
    }

    fn int(&self, word: &str) -> Result<i64> {
        match self.value(word)? {
            Value::Int(int) => Ok(int),
            Value::Bool(_) => Err(format!("`{word}` is a bool, not a number").into()),
        }
    }
}
