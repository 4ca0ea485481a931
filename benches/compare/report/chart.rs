//! Draws each family as a line of dots, one per cell, on a logarithmic axis of ratios.

use super::Table;
use crate::harness::Rival;

const WIDTH: f64 = 960.0;
const LEFT: f64 = 390.0;
const RIGHT: f64 = WIDTH - 80.0;
const TOP: f64 = 56.0;
const ROW_HEIGHT: f64 = 24.0;
/// The axis, in powers of two. Ratios beyond it are drawn at its ends.
const OCTAVES: (i32, i32) = (-3, 5);

fn x_of(ratio: f64) -> f64 {
    let (low, high) = (f64::from(OCTAVES.0), f64::from(OCTAVES.1));
    (LEFT + (ratio.log2().clamp(low, high) - low) / (high - low) * (RIGHT - LEFT)).round()
}

fn text(x: f64, y: f64, anchor: &str, content: &str) -> String {
    format!(r#"<text x="{x}" y="{y}" text-anchor="{anchor}">{content}</text>"#)
}

fn upright(x: f64, top: f64, bottom: f64, colour: &str, width: u8) -> String {
    format!(r#"<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>"#)
}

pub fn draw(tables: &[Table]) -> String {
    let rows: Vec<_> = (tables.iter())
        .filter_map(|table| Some((table, table.family.targets.first()?)))
        .filter(|(table, target)| !table.ratios(target.rival).is_empty())
        .collect();
    let bottom = TOP + ROW_HEIGHT * rows.len() as f64;
    let height = bottom + 32.0;

    let title = "Rival ÷ anychan: right of 1× anychan is ahead. Dots are cells, black bars \
                 geometric means, and green bars the means to reach.";
    let mut shapes = vec![
        format!(r#"<rect width="{WIDTH}" height="{height}" fill="white"/>"#),
        text(WIDTH / 2.0, 28.0, "middle", title),
    ];
    for octave in OCTAVES.0..=OCTAVES.1 {
        let ratio = 2_f64.powi(octave);
        let (x, colour) = (x_of(ratio), if octave == 0 { "#555" } else { "#ddd" });
        shapes.push(upright(x, TOP, bottom, colour, 1));
        shapes.push(text(x, bottom + 18.0, "middle", &format!("{ratio}×")));
    }
    for (row, (table, target)) in rows.into_iter().enumerate() {
        let y = TOP + ROW_HEIGHT * (row as f64 + 0.5);
        let (rival, title) = (target.rival, table.family.title.replace('`', ""));
        let label = match rival {
            Rival::BestPeer => title,
            Rival::Named(name) => format!("{title}, against {name}"),
        };
        shapes.push(text(LEFT - 14.0, y + 4.0, "end", &label));
        for (cell, ratio) in table.ratios(rival) {
            let (x, colour) = (x_of(ratio), if ratio < 1.0 { "#d55e00" } else { "#0072b2" });
            shapes.push(format!(
                r#"<circle cx="{x}" cy="{y}" r="4" fill="{colour}" opacity="0.55"><title>{cell}: {ratio:.2}</title></circle>"#
            ));
        }
        if let Some(reach) = target.mean {
            shapes.push(upright(x_of(reach), y - 10.0, y + 10.0, "#009e73", 3));
        }
        let mean = table.geometric_mean(rival);
        shapes.push(upright(x_of(mean), y - 10.0, y + 10.0, "black", 3));
        shapes.push(text(WIDTH - 16.0, y + 4.0, "end", &format!("{mean:.2}×")));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"sans-serif\" font-size=\"13\">\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
