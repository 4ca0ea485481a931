//! Draws a report as a graph of operators and channels.

use super::Report;
use super::report::{ChannelReport, Operator, rounded};

const HIGHLIGHT: &str = "#d62728";

/// These methods draw the graph. Operators are boxes, channels are rounded, and the bottleneck has
/// a red border. Only [declared](super::Scope::declare) operators are drawn.
impl Report {
    /// The graph as a Mermaid flowchart.
    pub fn to_mermaid(&self) -> String {
        let quote = |lines: Vec<String>| {
            let escape = |letter: char| match letter {
                '"' | '#' | '&' | '<' | '>' | '`' | '\n' | '\r' => {
                    format!("#{};", u32::from(letter))
                }
                _ => letter.to_string(),
            };
            let lines = lines
                .iter()
                .map(|line| line.chars().map(escape).collect::<String>());
            format!("\"{} \"", lines.collect::<Vec<_>>().join("<br>"))
        };
        let operators = self
            .operators
            .iter()
            .enumerate()
            .map(|(n, it)| format!("op{n}[{}]", quote(it.label())));
        let channels = self
            .channels
            .iter()
            .enumerate()
            .map(|(n, it)| format!("ch{n}([{}])", quote(it.label())));
        let highlight = self
            .bottleneck
            .map(|n| format!("style ch{n} stroke:{HIGHLIGHT},stroke-width:3px"));
        let lines = operators
            .chain(channels)
            .chain(self.arrows("-->"))
            .chain(highlight);
        format!("flowchart TD\n{}", indent(lines))
    }

    /// The graph in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        let quote = |lines: Vec<String>| {
            let text = lines
                .join("\n")
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;");
            format!("\"{}\"", text.replace('\n', "\\n"))
        };
        let operators = self
            .operators
            .iter()
            .enumerate()
            .map(|(n, it)| format!("op{n} [label={}]", quote(it.label())));
        let channels = self
            .channels
            .iter()
            .enumerate()
            .map(|(n, it)| format!("ch{n} [label={}, style=rounded]", quote(it.label())));
        let highlight = self
            .bottleneck
            .map(|n| format!("ch{n} [color=\"{HIGHLIGHT}\", penwidth=3]"));
        let lines = operators
            .chain(channels)
            .chain(self.arrows("->"))
            .chain(highlight);
        format!("digraph {{\n    node [shape=box]\n{}}}\n", indent(lines))
    }

    fn arrows(&self, arrow: &str) -> impl Iterator<Item = String> {
        self.operators
            .iter()
            .enumerate()
            .flat_map(move |(op, operator)| {
                let inputs = operator
                    .inputs
                    .iter()
                    .map(move |input| format!("ch{input} {arrow} op{op}"));
                inputs.chain(
                    operator
                        .outputs
                        .iter()
                        .map(move |output| format!("op{op} {arrow} ch{output}")),
                )
            })
    }
}

fn indent(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("    {line}\n")).collect()
}

impl Operator {
    fn label(&self) -> Vec<String> {
        vec![match self.tasks {
            1 => self.op.kind().to_owned(),
            tasks => format!("{} × {tasks}", self.op.kind()),
        }]
    }
}

impl ChannelReport {
    fn label(&self) -> Vec<String> {
        let stats = self.stats;
        vec![
            self.name.clone(),
            format!("{} sent, fill {}", stats.sent, self.fill()),
            format!(
                "waited {} to send, {} to receive",
                rounded(stats.send_wait),
                rounded(stats.recv_wait)
            ),
        ]
    }
}
