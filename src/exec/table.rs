//! Prints channels in aligned columns.

use std::{array, fmt, iter};

/// A channel that is bounded by weight shows that, in place of its length.
pub(super) fn fill(len: usize, weight: Option<u64>, capacity: Option<usize>) -> String {
    let used = weight.unwrap_or(len as u64);
    capacity.map_or_else(
        || format!("{used}/unbounded"),
        |capacity| format!("{used}/{capacity}"),
    )
}

pub(super) fn write<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = iter::once(headings.map(String::from)).chain(rows).collect();
    let length = |cell: &String| cell.chars().count();
    let widths: [usize; N] = array::from_fn(|column| {
        rows.iter()
            .map(|row| length(&row[column]))
            .fold(0, usize::max)
    });
    let line = |row: &[String; N]| {
        let padded = |(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - length(cell)));
        let line: String = row.iter().zip(widths).map(padded).collect();
        line.trim_end().to_owned()
    };
    f.write_str(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}
