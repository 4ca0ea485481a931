//! Numbers and tables as Markdown.

pub fn number(value: f64) -> String {
    let decimals = match value {
        ..10.0 => 2,
        10.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// Pads the columns, so that the table also reads well in a terminal. The first row is the heading.
pub fn table(mut rows: Vec<Vec<String>>) -> String {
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
