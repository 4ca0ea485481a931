//! Cells off the main grid, to show whether a gain is general: other payloads, and random shapes.

use fastrand::Rng;

use super::blocking::{self, stream};
use super::tasks::{self, Scheduler, task_stream};
use super::{draw, floors};
use crate::channels::{Shape, contenders};
use crate::harness::{Cell, Contender, Family, Rival, Target};
use crate::payload::{Block, Payload};

const RANDOM_CELLS: usize = 20;
const STRING_FLOOR: Target = Target::against(Rival::Named(floors::ALLOCATOR));

pub fn payloads() -> Family {
    let mut cells = string_cells();
    cells.extend(payload_cells::<Block>(|_| None));
    Family {
        name: "payloads",
        title: "`String` and 256-byte values",
        legend: "Nanoseconds per message (CPU time in brackets). A `string` is allocated by its \
                 sender and freed by its receiver, with the system's allocator. `allocator` is \
                 the cost of that alone.",
        targets: vec![Target::BEST_PEER.mean(1.5), STRING_FLOOR],
        cells,
    }
}

pub fn mimalloc() -> Family {
    let mut cells = string_cells();
    cells.iter_mut().for_each(|cell| cell.mimalloc = true);
    Family {
        name: "mimalloc",
        title: "`String` with mimalloc",
        legend: "The `string` cells of `payloads`, with mimalloc as every contender's allocator.",
        targets: vec![Target::BEST_PEER, STRING_FLOOR],
        cells,
    }
}

fn string_cells() -> Vec<Cell> {
    // The floor stands for one thread that streams to another through a long buffer.
    payload_cells::<String>(|shape| {
        let is_pair = !shape.sequential && (shape.senders, shape.receivers) == (1, 1);
        (is_pair && shape.capacity.is_none_or(|capacity| capacity > 1)).then(floors::allocator)
    })
}

fn payload_cells<T: Payload>(floor: fn(Shape) -> Option<Contender>) -> Vec<Cell> {
    let threads = [
        Shape::seq(Some(1024)),
        Shape::pair(Some(0)),
        Shape::pair(Some(1)),
        Shape::pair(Some(1024)),
        Shape::pair(None),
        Shape::new(4, 1, Some(128)),
        Shape::new(1, 4, Some(128)),
        Shape::new(4, 4, Some(16)),
    ];
    let tasks = [Shape::pair(Some(128)), Shape::new(4, 4, Some(128))];
    let threads = threads.into_iter().map(|shape| {
        let mut cell = thread_cell::<T>(shape);
        cell.contenders.extend(floor(shape));
        cell
    });
    threads.chain(tasks.map(task_cell::<T>)).collect()
}

fn thread_cell<T: Payload>(shape: Shape) -> Cell {
    let contenders = contenders!(stream, shape, strongest_blocking<T>);
    Cell::new(shape, contenders).under("threads").under(T::NAME)
}

/// Bounded shapes only.
fn task_cell<T: Payload>(shape: Shape) -> Cell {
    let setup = (shape, Scheduler::MultiThread);
    let contenders = contenders!(task_stream, setup, T: Ours, Kanal, Crossfire);
    Cell::new(shape, contenders).under("tasks").under(T::NAME)
}

pub fn random(seed: u64) -> Family {
    let mut rng = Rng::with_seed(seed);
    Family {
        name: "random",
        title: "Random cells",
        legend: "Nanoseconds per message (CPU time in brackets), in cells drawn from the seed.",
        targets: vec![Target::BEST_PEER.mean(1.5)],
        cells: (0..RANDOM_CELLS).map(|_| random_cell(&mut rng)).collect(),
    }
}

fn random_cell(rng: &mut Rng) -> Cell {
    let capacity = match rng.u8(..8) {
        0 => Some(0),
        1 => None,
        _ => Some(draw::size(rng, 1..=10_000)),
    };
    let shape = Shape::new(draw::size(rng, 1..=12), draw::size(rng, 1..=12), capacity);
    match rng.u8(..4) {
        0 => blocking::cell(shape).under("threads").under(u64::NAME),
        1 => (tasks::cell(shape, Scheduler::MultiThread).under("tasks")).under(u64::NAME),
        2 => thread_cell::<String>(shape),
        _ => thread_cell::<Block>(shape),
    }
}
