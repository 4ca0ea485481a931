//! No lock that a short call needs is held across an allocation or a free.

use anychan::{ChannelHolder, Receiver, Sender};

use crate::pausing::assert_not_held_up;
use crate::support::*;
use crate::{BLOCK, Block};

/// More than a channel keeps storage for once it is empty.
const BURST: usize = 600;
const CAPACITIES: [Option<usize>; 2] = [Some(2 * BURST), None];

/// Every short call. Together they leave the length of an open channel as it was.
fn short_calls(holder: &ChannelHolder) -> impl Fn() + Send + use<> {
    let holder = holder.clone();
    let (tx, rx): (Sender<Block>, Receiver<Block>) =
        (holder.sender().unwrap(), holder.receiver().unwrap());
    move || {
        assert!(rx.len() < 2 * BURST && !tx.is_full());
        let _ = (rx.is_empty(), rx.stats(), rx.capacity(), rx.cause());
        let _ = (holder.can_send(), holder.can_recv());
        match tx.try_send(BLOCK) {
            // The paused thread cannot have taken it, but it may have been aborting.
            Ok(()) => assert!(rx.try_recv().is_ok() || rx.is_closed()),
            Err(_) => assert!(tx.is_closed()),
        }
    }
}

fn filled(capacity: Option<usize>) -> ChannelHolder {
    let holder = holder_of::<Block>(capacity);
    holder.send_many(&mut vec![BLOCK; BURST]).unwrap();
    holder
}

#[test]
fn short_calls_go_on_while_a_send_grows_the_queue() {
    for (interface, capacity) in interfaces().with(CAPACITIES) {
        let holder = holder_of::<Block>(capacity);
        let (tx, _rx) = interface.ends_of::<Block>(&holder);
        assert_not_held_up(short_calls(&holder), || {
            tx.send_all((0..BURST).map(|_| BLOCK))
        });
        assert_eq!(tx.len(), BURST);
    }
}

#[test]
fn short_calls_go_on_while_any_other_kind_of_send_grows_the_queue() {
    for ((interface, capacity), call) in
        handle_kinds()
            .with(CAPACITIES)
            .with(["try", "force", "batch", "async batch"])
    {
        let holder = holder_of::<Block>(capacity);
        let (tx, _rx) = interface.ends_of::<Block>(&holder);
        let mut values = vec![BLOCK; BURST];
        assert_not_held_up(short_calls(&holder), || match call {
            "try" => values.drain(..).for_each(|v| tx.try_send(v).unwrap()),
            "force" => values.drain(..).for_each(|v| _ = tx.force_send(v).unwrap()),
            "batch" => tx.send_many(&mut values).unwrap(),
            _ => block_on(tx.sending_many(&mut values)).unwrap(),
        });
        assert_eq!(tx.len(), BURST);
    }
}

#[test]
fn short_calls_go_on_while_a_receive_frees_storage() {
    for (interface, capacity) in interfaces().with(CAPACITIES) {
        let holder = filled(capacity);
        let (_tx, rx) = interface.ends_of::<Block>(&holder);
        assert_not_held_up(short_calls(&holder), || {
            (0..BURST).for_each(|_| assert_eq!(rx.recv(), Ok(BLOCK)))
        });
        assert!(rx.is_empty());
    }
}

#[test]
fn short_calls_go_on_while_a_batch_receive_grows_the_callers_vector() {
    let interfaces = interfaces_where(|interface| interface.call == Call::Batch);
    for (interface, capacity) in interfaces.with(CAPACITIES) {
        let holder = filled(capacity);
        let (_tx, rx) = interface.ends_of::<Block>(&holder);
        assert_not_held_up(short_calls(&holder), || {
            assert_eq!(rx.recv_many(usize::MAX).unwrap().len(), BURST)
        });
    }
}

#[test]
fn short_calls_go_on_while_an_abort_frees_the_queue() {
    for (interface, capacity) in handle_kinds().with(CAPACITIES) {
        let holder = filled(capacity);
        let (_tx, rx) = interface.ends_of::<Block>(&holder);
        assert_not_held_up(short_calls(&holder), || assert!(rx.abort("stop".into())));
        assert_eq!(rx.stats().discarded, BURST as u64);
    }
}

#[test]
fn short_calls_go_on_while_the_last_user_is_in_a_batch_on_another_channel() {
    for capacity in cases(CAPACITIES) {
        let (idle, elsewhere) = (holder_of::<Block>(capacity), holder_of::<Block>(None));
        // A long run by one thread, which a lock might take as a reason to favour that thread.
        for holder in [&idle, &elsewhere] {
            for _ in 0..50_000 {
                holder.send(BLOCK).unwrap();
                holder.recv::<Block>().unwrap();
            }
        }
        let mut values = vec![BLOCK; BURST];
        assert_not_held_up(short_calls(&idle), || {
            elsewhere.send_many(&mut values).unwrap()
        });
    }
}
