//! One family's results in full.

use std::fmt::{self, Display};
use std::slice;

use super::markdown::{self, number};
use super::summary;
use crate::harness::race::{Lane, Race};
use crate::harness::{Family, Rival, Role};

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
        geometric_mean(self.ratios(rival).into_iter().map(|(_, ratio)| ratio))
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
        markdown::table([heading].into_iter().chain(rows).collect())
    }

    /// A list of the cells that were skipped and the contenders that failed.
    pub fn notes(&self) -> String {
        let mut notes = String::new();
        for row in &self.rows {
            let cell = self.family.path_of(row.cell);
            if let Some(reason) = row.skipped {
                notes += &format!("- `{cell}` was skipped: {reason}.\n");
            }
            for lane in &row.lanes {
                if let Some(failure) = &lane.failure {
                    notes += &format!("- {} failed in `{cell}`: {failure}.\n", lane.contender.name);
                }
            }
        }
        notes
    }
}

impl Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, legend) = (self.family.name, self.family.legend);
        let verdicts = summary::of(slice::from_ref(self));
        write!(
            f,
            "### {name}\n\n{legend}\n\n{}\n{verdicts}",
            self.figures()
        )
    }
}

pub fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = values.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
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
