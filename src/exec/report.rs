//! What each of a group's channels has carried, and which of them holds the others up.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use super::channel_set::NamedChannel;
use super::supervisor::Supervisor;
use super::{Op, table};
use crate::{ChannelId, Stats};

/// The fill, traffic and waiting times of a group's channels. Made by
/// [`Monitor::report`](super::Monitor::report) and [`Scope::report`](super::Scope::report).
///
/// It displays as a table, followed by the [bottleneck](Self::bottleneck).
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) channels: Vec<ChannelReport>,
    pub(super) operators: Vec<Operator>,
    pub(super) bottleneck: Option<usize>,
}

/// One channel in a [`Report`]. Its figures count from the channel's creation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChannelReport {
    /// The name that the group knows it by.
    pub name: String,
    /// How many values are buffered.
    pub len: usize,
    /// Its capacity, or `None` if it is unbounded. For a channel bounded by weight, this is a
    /// weight.
    pub capacity: Option<usize>,
    /// Its traffic, and how long its senders and its receivers have waited.
    pub stats: Stats,
    /// The total weight of the buffered values, if the channel is bounded by weight.
    pub weight: Option<u64>,
}

/// The tasks of one declared operator. Its channels are indices into the report's.
#[derive(Clone, Debug)]
pub(super) struct Operator {
    pub(super) op: Op,
    pub(super) tasks: u32,
    pub(super) inputs: Vec<usize>,
    pub(super) outputs: Vec<usize>,
}

impl Report {
    pub(super) fn of(group: &Supervisor) -> Self {
        let mut named = group.channels.all();
        named.sort_by_cached_key(|it| (it.name.clone(), it.id().0));
        let index: HashMap<ChannelId, usize> = named.iter().map(|it| it.id()).zip(0..).collect();
        let indices =
            |ids: Vec<ChannelId>| ids.iter().filter_map(|id| index.get(id).copied()).collect();

        let (mut operators, mut places) = (Vec::new(), HashMap::new());
        let graph = group.edges.graph();
        for (op, inputs, outputs) in graph.wiring() {
            let place = *places.entry(op.clone()).or_insert(operators.len());
            if place == operators.len() {
                operators.push(Operator {
                    op: op.clone(),
                    tasks: 0,
                    inputs: indices(inputs),
                    outputs: indices(outputs),
                });
            }
            operators[place].tasks += 1;
        }
        let is_needed = Vec::from_iter(named.iter().map(|it| !graph.is_unneeded(it.id())));
        drop(graph);
        let channels: Vec<_> = named.iter().map(|it| ChannelReport::of(it)).collect();
        let bottleneck = find_bottleneck(&channels, &operators, &is_needed);
        Self {
            channels,
            operators,
            bottleneck,
        }
    }

    /// Every channel, sorted by name.
    pub fn channels(&self) -> &[ChannelReport] {
        &self.channels
    }

    /// The channel whose consumers slow the graph down most, or `None` if all consumers keep up.
    ///
    /// Among the channels whose senders have waited longer than their receivers, it is the one
    /// whose senders have waited longest. If there is no such channel, it is the unbounded channel
    /// with the most buffered values.
    ///
    /// Declared operators make the answer more precise. A channel's waiting time is divided by the
    /// number of tasks that share it. The time that a consumer itself spent waiting to send is
    /// subtracted, so that the answer is the slow operator's input and not a channel further
    /// upstream. A channel whose consumers have had [`enough`](super::enough) is never chosen.
    pub fn bottleneck(&self) -> Option<&ChannelReport> {
        Some(&self.channels[self.bottleneck?])
    }
}

fn find_bottleneck(
    channels: &[ChannelReport],
    operators: &[Operator],
    is_needed: &[bool],
) -> Option<usize> {
    let (mut writers, mut readers) = (vec![0; channels.len()], vec![0; channels.len()]);
    for operator in operators {
        operator
            .outputs
            .iter()
            .for_each(|&it| writers[it] += operator.tasks);
        operator
            .inputs
            .iter()
            .for_each(|&it| readers[it] += operator.tasks);
    }
    let send_wait = |index: usize| channels[index].stats.send_wait / writers[index].max(1);
    let recv_wait = |index: usize| channels[index].stats.recv_wait / readers[index].max(1);

    // For each channel, the longest that one of its consumers was itself kept waiting to send.
    let mut passed_on = vec![Duration::ZERO; channels.len()];
    for operator in operators {
        let blocked: Duration = operator.outputs.iter().map(|&it| send_wait(it)).sum();
        operator
            .inputs
            .iter()
            .for_each(|&it| passed_on[it] = passed_on[it].max(blocked));
    }
    let all = || (0..channels.len()).filter(|&it| is_needed[it]);
    let full = all().filter(|&it| send_wait(it) > recv_wait(it));
    let has_backlog = |&it: &usize| channels[it].capacity.is_none() && channels[it].len > 0;
    (full.max_by_key(|&it| send_wait(it).saturating_sub(passed_on[it])))
        .or_else(|| all().filter(has_backlog).max_by_key(|&it| channels[it].len))
}

impl ChannelReport {
    fn of(named: &NamedChannel) -> Self {
        let (channel, now) = (&named.channel, named.channel.snapshot());
        Self {
            name: named.name.to_string(),
            len: now.len(),
            capacity: channel.limit(),
            stats: channel.stats(),
            weight: now.weight,
        }
    }

    pub(super) fn fill(&self) -> String {
        table::fill(self.len, self.weight, self.capacity)
    }
}

pub(super) fn rounded(wait: Duration) -> String {
    match wait {
        Duration::ZERO => "0".to_owned(),
        _ => format!("{wait:.1?}"),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headings = [
            "channel",
            "fill",
            "sent",
            "received",
            "senders waited",
            "receivers waited",
        ];
        let rows = self.channels.iter().map(|channel| {
            let Stats {
                sent,
                received,
                send_wait,
                recv_wait,
                ..
            } = channel.stats;
            [
                channel.name.clone(),
                channel.fill(),
                sent.to_string(),
                received.to_string(),
                rounded(send_wait),
                rounded(recv_wait),
            ]
        });
        table::write(f, headings, rows)?;
        let Some(bottleneck) = self.bottleneck else {
            return f.write_str("\nbottleneck: none, the consumers keep up");
        };
        write!(
            f,
            "\nbottleneck: channel `{}`",
            self.channels[bottleneck].name
        )?;
        let readers = self
            .operators
            .iter()
            .filter(|it| it.inputs.contains(&bottleneck));
        for (index, reader) in readers.enumerate() {
            write!(
                f,
                "{} `{}`",
                if index == 0 { ", read by" } else { " and" },
                reader.op.kind()
            )?;
        }
        Ok(())
    }
}
