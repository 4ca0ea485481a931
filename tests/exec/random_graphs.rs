//! Random graphs with a fault, a `take` or a graceful stop at a random point.
//!
//! `ANYCHAN_GRAPHS` sets how many to run, and `ANYCHAN_GRAPH_SEED` the first seed.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{env, iter, thread};

use anychan::exec::{self, BoxError, Group, GroupError, Monitor, Op, Panicked, Registry, Scope};
use anychan::{Receiver, Sender};
use fastrand::Rng;

use crate::support::{Boom, Link, Runner, TOKIO, blamed, panic_quietly};

#[derive(Clone, Debug)]
struct Graph {
    /// Each writes only to edges that come after its input.
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Otherwise watched edges close with their last sender, and the others by hand.
    is_declared: bool,
    has_async_main: bool,
}

#[derive(Clone, Debug)]
struct Edge {
    link: Link,
    capacity: Option<usize>,
}

/// Copies its input, or a range of its own, to all of its outputs.
#[derive(Clone, Debug)]
struct Node {
    runner: Runner,
    input: Option<usize>,
    outputs: Vec<usize>,
    rows: u32,
    /// What happens once it has handled that many rows, or at its end if there are fewer.
    event: Option<(usize, Event)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Error,
    Panic,
    Take,
    Stop,
}

impl Graph {
    fn random(rng: &mut Rng) -> Self {
        let runners = [&[Runner::Thread][..], &[Runner::Tokio], &Runner::BOTH][rng.usize(..3)];
        let edges: Vec<_> = (0..rng.usize(1..6))
            .map(|_| Edge {
                link: Link::BOTH[rng.usize(..2)],
                capacity: [Some(0), Some(1), Some(5), None][rng.usize(..4)],
            })
            .collect();
        let node = |rng: &mut Rng, input, outputs| Node {
            runner: runners[rng.usize(..runners.len())],
            input,
            outputs,
            rows: rng.u32(..40),
            event: None,
        };
        let mut nodes: Vec<Node> = Vec::new();
        for edge in 0..edges.len() {
            let later = |rng: &mut Rng| {
                (edge + 1..edges.len())
                    .filter(|_| rng.u8(..3) == 0)
                    .collect::<Vec<_>>()
            };
            if rng.u8(..4) == 0 || !nodes.iter().any(|it| it.outputs.contains(&edge)) {
                let outputs = iter::once(edge).chain(later(rng)).collect();
                nodes.push(node(rng, None, outputs));
            }
            // Competing consumers have the same outputs, so that what those carry is known.
            let outputs = later(rng);
            for _ in 0..[1, 1, 2, 3][rng.usize(..4)] {
                nodes.push(node(rng, Some(edge), outputs.clone()));
            }
        }
        let event = [Event::Error, Event::Panic, Event::Take, Event::Stop][rng.usize(..4)];
        for _ in 0..if event == Event::Take {
            rng.usize(1..4)
        } else {
            1
        } {
            let chosen = rng.choice(&mut nodes).unwrap();
            if event != Event::Take || chosen.input.is_some() {
                chosen.event = Some((rng.usize(..30), event));
            }
        }
        Self {
            is_declared: matches!(event, Event::Take | Event::Stop) || rng.bool(),
            has_async_main: rng.bool(),
            nodes,
            edges,
        }
    }

    fn having(&self, events: &[Event]) -> Option<usize> {
        (self.nodes.iter())
            .position(|it| it.event.is_some_and(|(_, event)| events.contains(&event)))
    }

    fn readers(&self, edge: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&it| self.nodes[it].input == Some(edge))
    }

    fn writers(&self, edge: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&it| self.nodes[it].outputs.contains(&edge))
    }

    /// Whether the node reads to the end of its input, whatever the others take.
    fn is_needed(&self, node: usize) -> bool {
        let Node { outputs, event, .. } = &self.nodes[node];
        let is_read = |&edge: &usize| self.readers(edge).any(|it| self.is_needed(it));
        !matches!(event, Some((_, Event::Take)))
            && (outputs.is_empty() || outputs.iter().any(is_read))
    }
}

/// What one node has done.
#[derive(Clone, Debug, Default)]
struct Log {
    received: Vec<u32>,
    /// Each row with the edge that accepted it.
    sent: Vec<(usize, u32)>,
    /// Whether its loop ended, so that it would have committed.
    saw_end: bool,
    succeeded: bool,
}

struct Operator {
    node: Node,
    first_row: u32,
    input: Option<Receiver<u32>>,
    outputs: Vec<Sender<u32>>,
    /// Each with a count of the writers that have yet to finish.
    closed_by_hand: Vec<(Sender<u32>, Arc<Mutex<usize>>)>,
    log: Arc<Mutex<Log>>,
    monitor: Monitor,
}

impl Operator {
    async fn run(self) -> Result<(), BoxError> {
        let (runner, mut event) = (self.node.runner, self.node.event);
        let log = || self.log.lock().unwrap();
        let mut range = self.first_row..self.first_row + self.node.rows;
        for handled in 0.. {
            let has_ended = log().saw_end;
            match event.take_if(|&mut (at, _)| at == handled || has_ended) {
                Some((_, fault @ (Event::Error | Event::Panic))) => {
                    // Gives its partners a chance to notice, and to report first.
                    drop(self);
                    thread::sleep(Duration::from_millis(1));
                    return match fault {
                        Event::Panic => panic_quietly("injected"),
                        _ => Err(Boom.into()),
                    };
                }
                Some((_, Event::Stop)) => self.monitor.stop(),
                Some((_, Event::Take)) => {
                    exec::enough(&self.node.input.unwrap().to_string())?;
                    break;
                }
                None if has_ended => break,
                None => {}
            }
            let next = match &self.input {
                Some(input) => runner.next(input).await,
                None => range.next(),
            };
            let Some(row) = next else {
                log().saw_end = true;
                continue;
            };
            log().received.push(row);
            for (&edge, output) in iter::zip(&self.node.outputs, &self.outputs) {
                // Its own words, so that only what happened can tell that this is a consequence.
                runner
                    .send(output, row)
                    .await
                    .map_err(|_| "no way to go on")?;
                log().sent.push((edge, row));
            }
        }
        log().succeeded = true;
        for (output, unfinished) in &self.closed_by_hand {
            let mut unfinished = unfinished.lock().unwrap();
            *unfinished -= 1;
            if *unfinished == 0 {
                output.close();
            }
        }
        Ok(())
    }
}

struct Run {
    outcome: Result<(), GroupError>,
    logs: Vec<Log>,
    /// How many rows each edge accepted.
    traffic: Vec<u64>,
}

fn run(graph: &Graph) -> Run {
    let registry = Registry::new();
    let group = Group::new(&registry).sealed();
    let monitor = group.monitor();
    let logs: Vec<Arc<Mutex<Log>>> = graph.nodes.iter().map(|_| Arc::default()).collect();
    let start = |scope: Scope| {
        let open = |(index, edge): (usize, &Edge)| {
            let (tx, rx) = (edge.link).open((&registry, scope), &index.to_string(), edge.capacity);
            (tx, rx, Arc::new(Mutex::new(graph.writers(index).count())))
        };
        let edges: Vec<_> = graph.edges.iter().enumerate().map(open).collect();
        let describe = |(index, node): (usize, &Node)| match Op::new(index.to_string()) {
            op if graph.is_declared => {
                let op = (node.input.iter()).fold(op, |op, it| op.reads(it.to_string()));
                (node.outputs.iter()).fold(op, |op, it| op.writes(it.to_string()))
            }
            op => op,
        };
        let ops: Vec<_> = graph.nodes.iter().enumerate().map(describe).collect();
        scope.declare(ops.iter().filter(|_| graph.is_declared))?;
        for (index, node) in graph.nodes.iter().enumerate() {
            let is_by_hand =
                |&&it: &&usize| !graph.is_declared && graph.edges[it].link == Link::Registered;
            let operator = Operator {
                node: node.clone(),
                first_row: 100 * index as u32,
                input: node.input.map(|it| edges[it].1.clone()),
                outputs: node.outputs.iter().map(|&it| edges[it].0.clone()).collect(),
                closed_by_hand: (node.outputs.iter().filter(is_by_hand))
                    .map(|&it| (edges[it].0.clone(), edges[it].2.clone()))
                    .collect(),
                log: logs[index].clone(),
                monitor: monitor.clone(),
            };
            node.runner.start(scope, &ops[index], operator.run());
        }
        Ok(())
    };
    let outcome = match graph.has_async_main {
        true => TOKIO.block_on(group.run_async(async |scope| start(scope))),
        false => group.run(start),
    };
    Run {
        outcome,
        logs: logs.iter().map(|it| it.lock().unwrap().clone()).collect(),
        traffic: monitor
            .report()
            .channels()
            .iter()
            .map(|it| it.stats.sent)
            .collect(),
    }
}

fn sorted(rows: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

fn check(graph: &Graph, run: &Run) {
    let Run {
        outcome,
        logs,
        traffic,
    } = run;
    if let Some(culprit) = graph.having(&[Event::Error, Event::Panic]) {
        let error = outcome.as_ref().expect_err("the fault was lost");
        assert_eq!(blamed(error), culprit.to_string(), "{error}");
        assert!(
            error.downcast_ref::<Boom>().is_some() || error.downcast_ref::<Panicked>().is_some()
        );
    } else {
        outcome.as_ref().unwrap();
    }
    let is_stopped = graph.having(&[Event::Stop]).is_some();
    for (edge, &traffic) in traffic.iter().enumerate() {
        let received = sorted(graph.readers(edge).flat_map(|it| logs[it].received.clone()));
        let sent = logs
            .iter()
            .flat_map(|it| &it.sent)
            .filter(|it| it.0 == edge);
        let sent = sorted(sent.map(|it| it.1));
        let is_needed = graph.readers(edge).any(|it| graph.is_needed(it));
        if outcome.is_err() {
            if graph.readers(edge).any(|it| logs[it].saw_end) {
                assert!(
                    graph.writers(edge).all(|it| logs[it].succeeded),
                    "edge {edge} ended early"
                );
            }
            if graph.readers(edge).all(|it| logs[it].saw_end) {
                assert_eq!(received, sent, "a partial commit of edge {edge}");
            }
        } else if is_stopped {
            // A source that is dropped in a send may have delivered a row that it has not logged.
            assert_eq!(received.len() as u64, traffic, "edge {edge} did not drain");
            assert!(sent.iter().all(|row| received.contains(row)));
        } else if is_needed {
            assert!(
                graph.writers(edge).all(|it| logs[it].succeeded),
                "edge {edge} was cut off"
            );
            assert_eq!(received, sent, "edge {edge} lost rows");
        }
    }
    for (index, (node, log)) in iter::zip(&graph.nodes, logs).enumerate() {
        let must_finish = graph.is_needed(index) && !(is_stopped && node.input.is_none());
        if outcome.is_ok() && must_finish {
            assert!(log.saw_end && log.succeeded, "node {index} did not finish");
        }
    }
}

#[test]
fn a_fault_is_blamed_and_commits_nothing_and_a_stop_loses_nothing() {
    let setting = |name, default| env::var(name).map_or(default, |it| it.parse::<u64>().unwrap());
    let first = setting("ANYCHAN_GRAPH_SEED", 0);
    for seed in first..first + setting("ANYCHAN_GRAPHS", 600) {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let (passed, verdict) = mpsc::channel();
        let checked = graph.clone();
        thread::spawn(move || {
            check(&checked, &run(&checked));
            passed.send(())
        });
        if let Err(error) = verdict.recv_timeout(Duration::from_secs(120)) {
            panic!("seed {seed} failed or hung ({error:?}): {graph:?}");
        }
    }
}
