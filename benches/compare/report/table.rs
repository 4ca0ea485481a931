//! One family's results as Markdown, and the verdict on its targets.

use std::fmt::{self, Display};

use crate::harness::race::{Lane, Race};
use crate::harness::{Family, Rival, Role, Target};

pub struct Table<'a> {
    pub family: &'a Family,
    pub rows: Vec<Race<'a>>,
}

impl Table<'_> {
    /// Each cell that has a ratio, by name.
    pub fn ratios(&self, rival: Rival) -> Vec<(&str, f64)> {
        (self.rows.iter())
            .filter_map(|row| Some((&*row.cell.name, row.ratio(rival)?)))
            .collect()
    }

    pub fn geometric_mean(&self, rival: Rival) -> f64 {
        let ratios = self.ratios(rival);
        let logarithms: f64 = ratios.iter().map(|(_, ratio)| ratio.ln()).sum();
        (logarithms / ratios.len() as f64).exp()
    }

    /// The rows of the summary that concern this family.
    fn verdicts(&self) -> Vec<Vec<String>> {
        let ratios = self.family.targets.iter().map(|t| self.ratio_verdict(t));
        ratios.chain([self.limit_verdict()]).flatten().collect()
    }

    fn ratio_verdict(&self, target: &Target) -> Option<Vec<String>> {
        let ratios = self.ratios(target.rival);
        let &(worst_cell, worst) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let mean = self.geometric_mean(target.rival);
        let goals = [("mean", target.mean, mean), ("worst", target.worst, worst)];
        let goals = goals.into_iter().filter_map(|(what, least, found)| {
            let least = least?;
            Some(format!("{what} ≥ {least:.2}: {}", verdict(found >= least)))
        });
        Some(vec![
            self.family.title.into(),
            format!("{} ÷ ours", target.rival),
            format!("{mean:.2}"),
            format!("{worst:.2} ({worst_cell})"),
            goals.collect::<Vec<_>>().join("; "),
        ])
    }

    fn limit_verdict(&self) -> Option<Vec<String>> {
        let limited: Vec<_> = (self.rows.iter())
            .filter_map(|row| Some((&row.cell.name, row.ours().figure()?, row.cell.limit?)))
            .collect();
        let (cell, figure, limit) =
            (limited.into_iter()).max_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
        Some(vec![
            self.family.title.into(),
            "ours".into(),
            String::new(),
            format!("{} ({cell})", number(figure)),
            format!("worst ≤ {limit}: {}", verdict(figure <= limit)),
        ])
    }

    /// The contenders of all rows: ours first, the machine's limit last.
    fn columns(&self) -> Vec<&'static str> {
        let mut lanes: Vec<_> = self.rows.iter().flat_map(|row| &row.lanes).collect();
        lanes.sort_by_key(|lane| lane.contender.role == Role::Floor);
        let mut names = Vec::new();
        for lane in lanes {
            if !names.contains(&lane.contender.name) {
                names.push(lane.contender.name);
            }
        }
        names
    }

    fn figures(&self) -> String {
        let columns = self.columns();
        let rivals = || self.family.targets.iter().map(|target| target.rival);

        let mut heading = vec!["cell".to_string()];
        heading.extend(columns.iter().map(|&name| name.into()));
        heading.extend(rivals().map(|rival| format!("{rival} ÷ ours")));
        heading.push("rounds".into());

        let rows = self.rows.iter().map(|row| {
            let mut line = vec![row.cell.name.clone()];
            line.extend(
                columns
                    .iter()
                    .map(|name| entry(row.rival(Rival::Named(name)))),
            );
            line.extend(rivals().map(|rival| ratio_entry(row, rival).unwrap_or_default()));
            line.push(row.rounds().to_string());
            line
        });
        markdown([heading].into_iter().chain(rows).collect())
    }

    fn notes(&self) -> String {
        let mut notes = String::new();
        for row in &self.rows {
            let cell = &row.cell.name;
            if let Some(reason) = row.skipped {
                notes += &format!("- {cell} was skipped: {reason}.\n");
            }
            for lane in &row.lanes {
                if let Some(failure) = &lane.failure {
                    notes += &format!("- {} failed in {cell}: {failure}.\n", lane.contender.name);
                }
            }
        }
        notes
    }
}

impl Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "### {}\n\n{}", self.family.name, self.family.legend)?;
        let parts = [self.figures(), self.notes(), verdict_table(self.verdicts())];
        let mut parts = parts.iter().filter(|part| !part.is_empty());
        parts.try_for_each(|part| write!(f, "\n{part}"))
    }
}

pub fn summary(tables: &[Table]) -> String {
    let verdicts = tables.iter().flat_map(Table::verdicts).collect();
    format!("### Summary\n\n{}", verdict_table(verdicts))
}

fn verdict_table(mut rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let heading = ["family", "figure", "geometric mean", "worst cell", "target"];
    rows.insert(0, heading.map(String::from).into());
    markdown(rows)
}

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

fn entry(lane: Option<&Lane>) -> String {
    match lane.map(|lane| (&lane.failure, lane.figure(), lane.cpu())) {
        Some((Some(_), ..)) => "failed".into(),
        Some((_, Some(figure), Some(cpu))) => format!("{} ({})", number(figure), number(cpu)),
        Some((_, Some(figure), None)) => number(figure),
        _ => String::new(),
    }
}

fn ratio_entry(row: &Race, rival: Rival) -> Option<String> {
    let ratio = row.ratio(rival)?;
    Some(match rival {
        Rival::BestPeer => format!("{ratio:.2} {}", row.rival(rival)?.contender.name),
        Rival::Named(_) => format!("{ratio:.2}"),
    })
}

fn number(value: f64) -> String {
    let decimals = match value {
        ..10.0 => 2,
        10.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// Pads the columns, so that the table also reads well in a terminal. The first row is the heading.
fn markdown(mut rows: Vec<Vec<String>>) -> String {
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| (rows.iter()).fold(3, |width, row| row[column].chars().count().max(width)))
        .collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |row: &Vec<String>| {
        let entries = row.iter().zip(&widths);
        let entries: String = entries.map(|(text, &n)| format!("| {text:n$} ")).collect();
        entries + "|\n"
    };
    rows.iter().map(line).collect()
}
