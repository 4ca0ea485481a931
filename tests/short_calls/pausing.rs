//! An allocator that stops one thread inside its allocations while another thread goes on.
//!
//! It is written by hand because the crates that count allocations cannot stop a thread in one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Later allocations of one size most likely come from the same place as the first few.
const PAUSES_FOR_EACH_SIZE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Event {
    Allocation(usize),
    Free(usize),
}

struct Trap {
    go: mpsc::Sender<()>,
    done: mpsc::Receiver<()>,
    pauses: HashMap<Event, u32>,
    /// The first pause that the other thread did not get through.
    stuck_in: Option<Event>,
}

thread_local! {
    /// A plain reference has no destructor, so this works at any point in a thread's life.
    static TRAP: Cell<Option<&'static mut Trap>> = const { Cell::new(None) };
}

fn pause(event: Event) {
    // While the trap is out of its cell, this function may allocate.
    let Some(trap) = TRAP.take() else { return };
    let pauses = trap.pauses.entry(event).or_default();
    if *pauses < PAUSES_FOR_EACH_SIZE && trap.stuck_in.is_none() && trap.go.send(()).is_ok() {
        *pauses += 1;
        // Patience is counted in naps, so it stretches on a suspended machine.
        let is_over = |_| {
            let outcome = trap.done.recv_timeout(Duration::from_millis(100));
            outcome != Err(mpsc::RecvTimeoutError::Timeout)
        };
        if !(0..300).any(is_over) {
            trap.stuck_in = Some(event);
        }
    }
    TRAP.set(Some(trap));
}

struct Pausing;

// SAFETY: every call goes unchanged to the system allocator, and `pause` does not unwind.
unsafe impl GlobalAlloc for Pausing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        pause(Event::Allocation(layout.size()));
        // SAFETY: the caller has met the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        pause(Event::Free(layout.size()));
        // SAFETY: `pointer` came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Pausing = Pausing;

/// Runs `work`, and expects `visit` to finish on another thread inside its allocations and frees.
#[track_caller]
pub fn assert_not_held_up(visit: impl Fn() + Send, work: impl FnOnce()) {
    let ((go, orders), (finished, done)) = (mpsc::channel(), mpsc::channel());
    let trap = thread::scope(|scope| {
        scope.spawn(move || {
            for () in orders {
                visit();
                _ = finished.send(());
            }
        });
        TRAP.set(Some(Box::leak(Box::new(Trap {
            go,
            done,
            pauses: HashMap::new(),
            stuck_in: None,
        }))));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        // SAFETY: this is the only reference to the box that was leaked above.
        let trap = unsafe { Box::from_raw(TRAP.take().unwrap()) };
        outcome.map(|()| (trap.pauses.len(), trap.stuck_in))
    });
    let (pauses, stuck_in) = trap.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    assert_eq!(stuck_in, None, "a short call waited for the allocator");
    assert!(pauses > 0, "the work never used the allocator");
}
