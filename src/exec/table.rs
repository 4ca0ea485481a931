//! Prints a registry's channels in aligned columns.

use std::{array, fmt, iter};

use crate::ChannelHolder;

const HEADINGS: [&str; 9] = [
    "channel",
    "type",
    "state",
    "fill",
    "sent",
    "received",
    "discarded",
    "waiting to send",
    "waiting to receive",
];

type Row = [String; HEADINGS.len()];

pub(super) fn row(name: &str, type_name: &str, channel: &ChannelHolder) -> Row {
    let stats = channel.stats();
    let state = match (channel.cause(), channel.is_closed()) {
        (Some(_), _) => "failed",
        (None, true) => "closed",
        (None, false) => "open",
    };
    let capacity = (channel.capacity()).map_or_else(|| "unbounded".to_owned(), |n| n.to_string());
    [
        name.to_owned(),
        type_name.to_owned(),
        state.to_owned(),
        format!("{}/{capacity}", channel.len()),
        stats.sent.to_string(),
        stats.received.to_string(),
        stats.discarded.to_string(),
        stats.waiting_senders.to_string(),
        stats.waiting_receivers.to_string(),
    ]
}

pub(super) fn write(f: &mut fmt::Formatter<'_>, rows: impl Iterator<Item = Row>) -> fmt::Result {
    let rows: Vec<Row> = iter::once(HEADINGS.map(String::from)).chain(rows).collect();
    let length = |cell: &String| cell.chars().count();
    let widths: [usize; HEADINGS.len()] = array::from_fn(|column| {
        rows.iter()
            .map(|row| length(&row[column]))
            .fold(0, usize::max)
    });
    let line = |row: &Row| {
        let padded = |(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - length(cell)));
        let line: String = row.iter().zip(widths).map(padded).collect();
        line.trim_end().to_owned()
    };
    f.write_str(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}
