//! Ends the process, with a report on the current episode, at a failed check or a hang.

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{panic, process, thread};

use crate::episode::Episode;

/// Counted in ticks, not by the clock, so that suspending the process is no hang.
const HANG_AFTER_TICKS: u32 = 30;
const TICK: Duration = Duration::from_secs(1);

/// The current episode, and its age in ticks.
static CURRENT: Mutex<Option<(Arc<Episode>, u32)>> = Mutex::new(None);

pub fn start() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        print(info);
        fail("a check failed");
    }));
    thread::spawn(|| {
        while tick() < HANG_AFTER_TICKS {
            thread::sleep(TICK);
        }
        fail("an episode hangs");
    });
}

pub fn watch(episode: Arc<Episode>) {
    *CURRENT.lock().unwrap() = Some((episode, 0));
}

fn tick() -> u32 {
    CURRENT.lock().unwrap().as_mut().map_or(0, |(_, age)| {
        *age += 1;
        *age
    })
}

fn fail(reason: &str) -> ! {
    // The report reads the channels, whose locks may be the very thing that is stuck.
    thread::spawn(|| {
        thread::sleep(5 * TICK);
        process::exit(1);
    });
    eprintln!("soak: {reason}");
    if let Some((episode, _)) = &*CURRENT.lock().unwrap() {
        eprint!("{episode}");
    }
    process::exit(1)
}
