//! A huge batch lets other calls through while it is in progress.

use std::time::Duration;

use anychan::ChannelHolder;

use crate::support::*;
use crate::{BLOCK, Block};

/// 16 MiB.
const HUGE: usize = 1 << 16;
/// A busy machine may not run this thread during a given batch, so it gets many chances.
const ROUNDS: usize = 200;

const BREATH: Duration = Duration::from_micros(20);
/// One call may get through by luck.
const PASSES: usize = 6;

/// Whether a `try_send` and a `try_recv` passed that often, with `batch` partly done before and after.
fn passes_midway(holder: &ChannelHolder, batch: impl FnOnce() + Send) -> bool {
    // The margin leaves out what these calls themselves add and take.
    let is_midway = || (2..HUGE - 2).contains(&holder.len());
    std::thread::scope(|scope| {
        let batch = scope.spawn(batch);
        while !batch.is_finished() {
            if is_midway() {
                return (0..PASSES).all(|_| {
                    // Gives the batch time to take the lock again.
                    std::thread::sleep(BREATH);
                    holder.try_send(BLOCK).unwrap();
                    holder.try_recv::<Block>().is_ok() && is_midway()
                });
            }
            // A yield would give a whole time slice away on a busy machine.
            std::thread::sleep(BREATH);
        }
        false
    })
}

fn batch_interfaces() -> Cases<(Interface, Option<usize>)> {
    interfaces_where(|interface| interface.call == Call::Batch).with([Some(2 * HUGE), None])
}

#[test]
fn short_calls_pass_during_a_batch_send() {
    for (interface, capacity) in batch_interfaces() {
        let round = |_| {
            let holder = holder_of::<Block>(capacity);
            let (tx, _rx) = interface.ends_of::<Block>(&holder);
            let mut values = vec![BLOCK; HUGE];
            passes_midway(&holder, || tx.send_many(&mut values).unwrap())
        };
        assert!((0..ROUNDS).any(round), "every batch shut them out");
    }
}

#[test]
fn short_calls_pass_during_a_batch_receive() {
    for (interface, capacity) in batch_interfaces() {
        let round = |_| {
            let holder = holder_of::<Block>(capacity);
            let (_tx, rx) = interface.ends_of::<Block>(&holder);
            holder.send_many(&mut vec![BLOCK; HUGE]).unwrap();
            passes_midway(&holder, || drop(rx.recv_many(HUGE).unwrap()))
        };
        assert!((0..ROUNDS).any(round), "every batch shut them out");
    }
}
