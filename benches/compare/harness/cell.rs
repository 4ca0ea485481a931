//! What is to be measured: a family is a table, a cell is a row, a contender is a column.

use std::fmt::{self, Display};
use std::time::Duration;

/// The result of one run.
#[derive(Clone, Copy)]
pub struct Sample {
    /// In the family's unit. Less is better.
    pub figure: f64,
    /// Nanoseconds of CPU time per message, where that goes with the figure.
    pub cpu: Option<f64>,
    /// How long the run took, which sizes the next one.
    pub wall: Duration,
}

impl Sample {
    pub fn new(figure: f64, wall: Duration) -> Self {
        let cpu = None;
        Self { figure, cpu, wall }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The subject of the cell.
    Ours,
    Peer,
    /// Shown but never the best peer, because it gives a weaker guarantee than the cell needs.
    UnrankedPeer,
    /// Another way to use anychan: a yardstick, but never the best peer.
    Baseline,
    /// The machine's limit. It picks its own message count.
    Floor,
}

impl Role {
    pub fn is_peer(self) -> bool {
        matches!(self, Self::Peer | Self::UnrankedPeer)
    }
}

pub struct Contender {
    pub name: &'static str,
    pub role: Role,
    /// Does one run of about this many messages, and panics unless all of them arrive.
    pub run: Box<dyn Fn(u64) -> Sample>,
}

impl Contender {
    pub fn new(name: &'static str, role: Role, run: impl Fn(u64) -> Sample + 'static) -> Self {
        let run = Box::new(run);
        Self { name, role, run }
    }
}

pub struct Cell {
    pub name: String,
    pub contenders: Vec<Contender>,
    /// One count for every contender, in place of sizing each by time.
    pub fixed_count: Option<u64>,
    /// The most that our figure may be.
    pub limit: Option<f64>,
    /// Whether the whole process is confined to one core.
    pub pinned: bool,
    /// Whether the process allocates with mimalloc, in place of the system's allocator.
    pub mimalloc: bool,
    /// Whether any of its peers may be the best, so that `--quick` must keep them all.
    pub needs_every_peer: bool,
    /// Caps the rounds of a cell whose runs are long.
    pub most_rounds: usize,
}

impl Cell {
    pub fn new(name: impl Display, contenders: Vec<Contender>) -> Self {
        Self {
            name: name.to_string(),
            contenders,
            fixed_count: None,
            limit: None,
            pinned: false,
            mimalloc: false,
            needs_every_peer: false,
            most_rounds: usize::MAX,
        }
    }

    pub fn with_count(mut self, count: u64) -> Self {
        self.fixed_count = Some(count);
        self
    }

    pub fn with_limit(mut self, limit: f64) -> Self {
        self.limit = Some(limit);
        self
    }

    pub fn with_every_peer(mut self) -> Self {
        self.needs_every_peer = true;
        self
    }

    pub fn with_most_rounds(mut self, rounds: usize) -> Self {
        self.most_rounds = rounds;
        self
    }

    pub fn with_unranked(mut self, peer: &str) -> Self {
        for contender in self.contenders.iter_mut().filter(|c| c.name == peer) {
            contender.role = Role::UnrankedPeer;
        }
        self
    }

    pub fn under(mut self, prefix: impl Display) -> Self {
        self.name = format!("{prefix}/{}", self.name);
        self
    }
}

/// Whose figure is divided by ours.
#[derive(Clone, Copy, PartialEq)]
pub enum Rival {
    BestPeer,
    Named(&'static str),
}

impl Display for Rival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BestPeer => "best peer",
            Self::Named(name) => name,
        })
    }
}

/// A column of ratios, and the least that their geometric mean and the worst of them may be.
#[derive(Clone, Copy)]
pub struct Target {
    pub rival: Rival,
    pub mean: Option<f64>,
    pub worst: Option<f64>,
}

impl Target {
    pub const BEST_PEER: Self = Self::against(Rival::BestPeer);
    /// No cell is behind its best peer.
    pub const AHEAD: Self = Self::BEST_PEER.worst(1.0);
    pub const TWICE_THE_BEST: Self = Self::AHEAD.mean(2.0);

    pub const fn against(rival: Rival) -> Self {
        Self {
            rival,
            mean: None,
            worst: None,
        }
    }

    /// No cell takes more than this much longer than the named contender.
    pub const fn within_percent_of(name: &'static str, percent: f64) -> Self {
        Self::against(Rival::Named(name)).worst(100.0 / (100.0 + percent))
    }

    pub const fn mean(mut self, least: f64) -> Self {
        self.mean = Some(least);
        self
    }

    pub const fn worst(mut self, least: f64) -> Self {
        self.worst = Some(least);
        self
    }
}

pub struct Family {
    pub name: &'static str,
    /// What the summary and the chart call it.
    pub title: &'static str,
    /// Printed above the table: what the figures are, with their unit.
    pub legend: &'static str,
    /// The chart shows the first.
    pub targets: Vec<Target>,
    pub cells: Vec<Cell>,
}

impl Family {
    pub fn path_of(&self, cell: &Cell) -> String {
        format!("{}/{}", self.name, cell.name)
    }
}
