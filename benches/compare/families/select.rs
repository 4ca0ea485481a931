//! One thread selects over many channels, and another serves them with plain calls.
//!
//! Only the selecting loop is timed: building a select over 1,000 channels, and closing them,
//! would outweigh a short run.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::channels::selecting::{SelectMacro, SelectRecv, SelectSend};
use crate::channels::{Channel, Shape, contenders};
use crate::harness::{Cell, Family, Rival, Sample, Tally, Target, threads};

#[derive(Clone, Copy)]
pub struct Arms {
    pub count: usize,
    /// Whether all arms carry traffic in turn, or only one does.
    pub busy: bool,
}

impl Arms {
    fn active(self) -> Range<usize> {
        let middle = self.count / 2;
        if self.busy {
            0..self.count
        } else {
            middle..middle + 1
        }
    }

    fn open<C: Channel>(self, shape: Shape) -> (Vec<C::Tx>, Vec<C::Rx>) {
        (0..self.count).map(|_| C::open(shape.capacity)).unzip()
    }
}

type Setup = (Shape, Arms);

pub fn family() -> Family {
    let setups = |counts: &[usize]| {
        let mut setups = Vec::new();
        for &count in counts {
            setups.extend([true, false].map(|busy| (Shape::pair(Some(128)), Arms { count, busy })));
        }
        let (count, busy) = (4, true);
        setups.push((Shape::pair(Some(0)), Arms { count, busy }));
        setups
    };
    let (few, any) = (setups(&[2, 4]), setups(&[2, 4, 64, 1000]));
    let mut cells = Vec::new();
    cells.extend(few.iter().copied().map(macro_recv_cell));
    cells.extend(few.into_iter().map(macro_send_cell));
    cells.extend(any.iter().copied().map(list_recv_cell));
    cells.extend(any.into_iter().map(list_send_cell));
    Family {
        name: "select",
        title: "Select",
        legend: "Nanoseconds per select (CPU time in brackets), through the `macro` or a `Select` \
                 over a `list`. Cells end in arms, traffic and capacity; `idle` has traffic on \
                 one arm only.",
        targets: vec![
            Target::BEST_PEER.mean(5.0),
            Target::against(Rival::Named("crossbeam")),
        ],
        cells,
    }
}

fn name(kind: &str, (shape, arms): Setup) -> String {
    let traffic = if arms.busy { "busy" } else { "idle" };
    format!("{kind}/{}/{traffic}/{}", arms.count, shape.capacity_name())
}

pub fn macro_recv_cell(setup: Setup) -> Cell {
    let mut contenders = contenders!(macro_recv, setup, u64: Ours, Crossbeam);
    // These have no macro, so their users would write this.
    contenders.extend(contenders!(list_recv, setup, u64: Crossfire, Flume));
    Cell::new(name("macro/recv", setup), contenders)
}

fn macro_send_cell(setup: Setup) -> Cell {
    let contenders = contenders!(macro_send, setup, u64: Ours, Crossbeam);
    Cell::new(name("macro/send", setup), contenders)
}

pub fn list_recv_cell(setup: Setup) -> Cell {
    let contenders = contenders!(list_recv, setup, u64: Ours, Crossbeam, Crossfire, Flume);
    Cell::new(name("list/recv", setup), contenders)
}

fn list_send_cell(setup: Setup) -> Cell {
    let contenders = contenders!(list_send, setup, u64: Ours, Crossbeam);
    Cell::new(name("list/send", setup), contenders)
}

fn macro_recv<C: SelectMacro>(setup: Setup, count: u64) -> Sample {
    gather::<C>(setup, count, |arms| {
        time_receives(count, || C::macro_recv(arms))
    })
}

fn list_recv<C: SelectRecv>(setup: Setup, count: u64) -> Sample {
    gather::<C>(setup, count, |arms| time_receives(count, C::receiver(arms)))
}

fn macro_send<C: SelectMacro>(setup: Setup, count: u64) -> Sample {
    scatter::<C>(setup, count, |arms| {
        time_sends(count, |id| C::macro_send(arms, id))
    })
}

fn list_send<C: SelectSend>(setup: Setup, count: u64) -> Sample {
    scatter::<C>(setup, count, |arms| time_sends(count, C::sender(arms)))
}

fn time_receives(count: u64, mut receive: impl FnMut() -> u64) -> (Tally, Duration) {
    let mut tally = Tally::default();
    let start = Instant::now();
    (0..count).for_each(|_| tally.receive(receive()));
    (tally, start.elapsed())
}

fn time_sends(count: u64, send: impl FnMut(u64)) -> Duration {
    let start = Instant::now();
    (0..count).for_each(send);
    start.elapsed()
}

/// Feeds the active arms in turn while `select` receives.
fn gather<C: Channel<Item = u64>>(
    (shape, arms): Setup,
    count: u64,
    select: impl FnOnce(&[C::Rx]) -> (Tally, Duration) + Send,
) -> Sample {
    let (mut senders, mut receivers) = arms.open::<C>(shape);
    // Lent, so that no channel closes during the run; mutably, since not every handle is `Sync`.
    let active = &mut senders[arms.active()];
    let mut selecting = Duration::ZERO;
    let span = threads::run(vec![
        Box::new(move || {
            (0..count)
                .zip(active.iter().cycle())
                .for_each(|(id, tx)| C::send(tx, id));
            Tally::sent(0..count)
        }),
        Box::new(|| {
            let tally;
            (tally, selecting) = select(receivers.as_mut_slice());
            tally
        }),
    ]);
    span.part(selecting).per_message(count)
}

/// Drains the active arms in turn while `select` sends. The other arms are full.
fn scatter<C: Channel<Item = u64>>(
    (shape, arms): Setup,
    count: u64,
    select: impl FnOnce(&[C::Tx]) -> Duration + Send,
) -> Sample {
    let (senders, mut receivers) = arms.open::<C>(shape);
    for idle in (0..arms.count).filter(|arm| !arms.active().contains(arm)) {
        (0..shape.capacity.expect("an idle arm can fill")).for_each(|_| C::send(&senders[idle], 0));
    }
    let active = &mut receivers[arms.active()];
    let mut selecting = Duration::ZERO;
    let span = threads::run(vec![
        Box::new(|| {
            selecting = select(&senders);
            drop(senders);
            Tally::sent(0..count)
        }),
        Box::new(move || {
            let mut tally = Tally::default();
            let mut any_open = true;
            while std::mem::take(&mut any_open) {
                for id in active.iter_mut().filter_map(C::recv) {
                    tally.receive(id);
                    any_open = true;
                }
            }
            tally
        }),
    ]);
    span.part(selecting).per_message(count)
}
