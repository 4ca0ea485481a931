//! The verdict on each family's targets.

use super::markdown::{self, number};
use super::table::{Table, geometric_mean};
use crate::harness::{Rival, Role, Target};

const HEADING: [&str; 5] = ["Workload", "Against", "Mean", "Worst cell", "Reach"];

/// A row of the summary, less its first column.
type Verdict = [String; 4];

/// Failures follow the table, because a ratio that leaves out a peer may flatter us.
pub fn of(tables: &[Table]) -> String {
    let mut rows = vec![HEADING.map(String::from).into()];
    for table in tables {
        let family = table.family;
        let mut title = Some(format!("{} (`{}`)", family.title, family.name));
        let ratios = family.targets.iter().map(|t| ratio_verdict(table, t));
        for verdict in ratios.chain([limit_verdict(table)]).flatten() {
            let title = title.take().unwrap_or_default();
            rows.push([title].into_iter().chain(verdict).collect());
        }
    }
    let notes: String = tables.iter().map(Table::notes).collect();
    if rows.len() == 1 {
        return notes;
    }
    let gap = if notes.is_empty() { "" } else { "\n" };
    markdown::table(rows) + gap + &notes
}

fn ratio_verdict(table: &Table, target: &Target) -> Option<Verdict> {
    let ratios = table.ratios(target.rival);
    let &(worst_cell, worst) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let mean = table.geometric_mean(target.rival);
    let goals = [("mean", target.mean, mean), ("each", target.worst, worst)];
    let goals = goals.into_iter().filter_map(|(what, least, found)| {
        let least = least?;
        Some(format!("{what} ≥ {least:.2}: {}", outcome(found >= least)))
    });
    Some([
        rival_name(table, target.rival),
        format!("{mean:.2}"),
        format!("{worst:.2} ({worst_cell})"),
        goals.collect::<Vec<_>>().join("; "),
    ])
}

/// A floor's own figure is a result too, so it is shown beside its name.
fn rival_name(table: &Table, rival: Rival) -> String {
    let lanes = table.rows.iter().filter_map(|row| row.rival(rival));
    let floors = lanes.filter(|lane| lane.contender.role == Role::Floor);
    let mut figures = floors.filter_map(|lane| lane.figure()).peekable();
    match figures.peek() {
        Some(_) => format!("{rival} alone, {} ns", number(geometric_mean(figures))),
        None => rival.to_string(),
    }
}

fn limit_verdict(table: &Table) -> Option<Verdict> {
    let (cell, figure, limit) = (table.rows.iter())
        .filter_map(|row| Some((&row.cell.name, row.ours().figure()?, row.cell.limit?)))
        .max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
    Some([
        "a limit".into(),
        String::new(),
        format!("{} ({cell})", number(figure)),
        format!("each ≤ {limit}: {}", outcome(figure <= limit)),
    ])
}

fn outcome(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}
