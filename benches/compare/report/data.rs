//! Every figure of a run as CSV, one line for each contender in each cell.

use super::Table;
use super::markdown::number;
use crate::harness::race::{Lane, Race};
use crate::harness::{Rival, Role};

const COLUMNS: &str = "family,cell,contender,role,figure,cpu,ratio,rounds,note";
const KEY: &str = "figure is a median, in the unit of its family below, and less is better. cpu is \
                   the CPU time in brackets there. ratio is the median of figure ÷ ours.";

/// Lines that start with `#` come first, and give the conditions and each family's unit.
pub fn csv(conditions: &str, tables: &[Table]) -> String {
    let families = tables.iter().map(|table| table.family);
    let legends = families.map(|family| format!("{}: {}", family.name, family.legend));
    let comments = conditions
        .lines()
        .chain([KEY])
        .map(String::from)
        .chain(legends);
    let mut csv: String = comments.map(|comment| format!("# {comment}\n")).collect();
    csv += &format!("{COLUMNS}\n");
    for table in tables {
        for row in &table.rows {
            csv.extend(
                row.lanes
                    .iter()
                    .map(|lane| line(table.family.name, row, lane)),
            );
        }
    }
    csv
}

fn line(family: &str, row: &Race, lane: &Lane) -> String {
    let name = lane.contender.name;
    let best_peer = row.rival(Rival::BestPeer).map(|best| best.contender.name);
    let role = match lane.contender.role {
        Role::Ours => "ours",
        Role::Peer if best_peer == Some(name) => "best peer",
        Role::Peer => "peer",
        Role::UnrankedPeer => "unranked peer",
        Role::Baseline => "baseline",
        Role::Floor => "floor",
    };
    // Two figures of zero have no ratio.
    let ratio = row
        .ratio(Rival::Named(name))
        .filter(|ratio| ratio.is_finite());
    let [figure, cpu, ratio] =
        [lane.figure(), lane.cpu(), ratio].map(|value| value.map(number).unwrap_or_default());
    let note = lane
        .failure
        .as_deref()
        .or(row.skipped)
        .map(quoted)
        .unwrap_or_default();
    let (cell, rounds) = (&row.cell.name, lane.rounds());
    format!("{family},{cell},{name},{role},{figure},{cpu},{ratio},{rounds},{note}\n")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
