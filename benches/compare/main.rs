//! Races anychan against its peers. `docs/performance.md` describes the method.
//!
//! - `channels` puts every library behind the same traits.
//! - `families` holds the workloads, and lists the cells and targets of each table.
//! - `harness` runs a cell in a process of its own and pairs the rounds.
//! - `report` turns the results into Markdown, a chart and a data file.

mod channels;
mod families;
mod harness;
mod options;
mod payload;
mod report;

use std::time::Instant;

use anyhow::{Context, Result, ensure};

use harness::{Family, race, worker};
use options::{Mode, Options};
use report::Table;

fn main() -> Result<()> {
    let options = Options::from_env()?;
    match &options.mode {
        Mode::Test => {}
        Mode::Help => print!("{}", options::USAGE),
        Mode::List => {
            for family in selected_families(&options)? {
                for cell in &family.cells {
                    println!("{}", family.path_of(cell));
                }
            }
        }
        Mode::Worker(path) => {
            let families = families::all(options.seed);
            let cell = families
                .iter()
                .find_map(|family| family.cells.iter().find(|c| family.path_of(c) == *path));
            worker::serve(cell.with_context(|| format!("no cell is named `{path}`"))?)?;
        }
        Mode::Compare => compare(&options)?,
    }
    Ok(())
}

fn selected_families(options: &Options) -> Result<Vec<Family>> {
    let mut families = families::all(options.seed);
    for family in &mut families {
        let mut cells = std::mem::take(&mut family.cells);
        cells.retain(|cell| options.selects(&family.path_of(cell)));
        family.cells = cells;
    }
    families.retain(|family| !family.cells.is_empty());
    ensure!(
        !families.is_empty(),
        "no cell matches {:?}; `--list` names them all",
        options.filters
    );
    Ok(families)
}

/// A misspelt peer would otherwise drop out unnoticed, and flatter the ratios.
fn check_peer_names(families: &[Family], options: &Options) -> Result<()> {
    for name in options.peers.iter().flatten() {
        let cells = families.iter().flat_map(|family| &family.cells);
        let mut contenders = cells.flat_map(|cell| &cell.contenders);
        ensure!(
            name == "none" || contenders.any(|c| c.role.is_peer() && c.name == name),
            "no selected cell has a peer named `{name}`"
        );
    }
    Ok(())
}

fn compare(options: &Options) -> Result<()> {
    let families = selected_families(options)?;
    check_peer_names(&families, options)?;
    let total: usize = families.iter().map(|family| family.cells.len()).sum();
    let conditions = report::conditions(options);
    println!("{conditions}");

    let start = Instant::now();
    let mut tables = Vec::new();
    let mut started = 0;
    for family in &families {
        let mut rows = Vec::new();
        for cell in &family.cells {
            started += 1;
            report::progress(&format!("[{started}/{total}] {}", family.path_of(cell)));
            rows.push(race::run(family, cell, options)?);
        }
        report::progress("");
        let table = Table { family, rows };
        println!("{table}");
        tables.push(table);
    }
    if tables.len() > 1 {
        println!("### Summary\n\n{}", report::summary::of(&tables));
    }
    let duration = format!("The run took {} s.\n", start.elapsed().as_secs());
    print!("{duration}");

    let mut rows = tables.iter().flat_map(|table| &table.rows);
    ensure!(
        !rows.any(|row| row.ours_failed()),
        "anychan failed in a cell; see the notes under the tables"
    );
    if options.save {
        report::save(&(conditions + &duration), &tables)?;
    }
    Ok(())
}
