//! A `Select` that is kept between calls, up to a thousand arms wide.

use anychan::Selected::{Closed, Received, Sent};
use anychan::{Receiver, Select, SelectError, Sender, bounded};

use super::PADDINGS;
use crate::support::*;

const WIDTHS: [usize; 4] = [2, 8, 9, 1000];

fn channels(width: usize, capacity: usize) -> (Vec<Sender<usize>>, Vec<Receiver<usize>>) {
    (0..width).map(|_| bounded(capacity)).unzip()
}

fn receiving_from(receivers: &[Receiver<usize>]) -> Select<'static, usize> {
    let mut select = Select::<usize>::new();
    for rx in receivers {
        select.recv(rx).unwrap();
    }
    select
}

/// Arms spread over the whole list, the first and the last among them.
fn scattered(width: usize) -> impl Iterator<Item = usize> {
    (0..40).map(move |n| n * 373 % width).chain([width - 1])
}

#[test]
fn a_value_on_any_input_arrives_with_its_arm() {
    for ((width, capacity), is_async) in cases(WIDTHS).with([0, 1]).with([false, true]) {
        let (senders, receivers) = channels(width, capacity);
        let mut select = receiving_from(&receivers);
        let (ack, acked) = bounded(1);
        let feeder = spawn(move || {
            for arm in scattered(width) {
                senders[arm].send(arm).unwrap();
                acked.recv().unwrap()
            }
            senders
        });
        for arm in scattered(width) {
            let selected = if is_async {
                block_on(select.select_async())
            } else {
                select.select()
            };
            assert_eq!(selected, Ok(Received(arm, arm)));
            ack.send(()).unwrap();
        }
        let mut senders = feeder.join();
        assert_eq!(select.try_select(), Err(SelectError::NotReady));
        senders.pop();
        assert_eq!(select.select(), Ok(Closed(width - 1)));
    }
}

#[test]
fn any_output_that_has_room_takes_its_value() {
    for (width, capacity) in cases(WIDTHS).with([0, 1]) {
        let (senders, receivers) = channels(width, capacity);
        let mut select = Select::<usize>::new();
        for (arm, tx) in senders.iter().enumerate() {
            tx.force_send(arm).unwrap();
            select.send(tx, arm).unwrap();
        }
        for arm in scattered(width).take(10) {
            let rx = receivers[arm].clone();
            let receiver = spawn(move || rx.recv());
            assert_eq!((select.select(), receiver.join()), (Ok(Sent(arm)), Ok(arm)));
            select.refill(arm, arm).unwrap();
        }
    }
}

#[test]
fn every_backlog_is_drained_in_order() {
    for (width, filled_first) in cases(WIDTHS).with([false, true]) {
        let (senders, receivers) = channels(width, 3);
        let mut select = receiving_from(&receivers);
        if !filled_first {
            assert_eq!(select.select_timeout(BRIEF), Err(SelectError::Timeout));
        }
        senders
            .into_iter()
            .for_each(|tx| tx.send_many(&mut vec![0, 1, 2]).unwrap());
        let mut logs = vec![Vec::new(); width];
        while let Ok(selected) = select.try_select() {
            match selected {
                Received(arm, value) => logs[arm].push(value),
                Closed(arm) => assert_eq!(select.remove(arm), None),
                Sent(_) => unreachable!(),
            }
        }
        assert!(select.is_empty() && logs.iter().all(|log| log == &[0, 1, 2]));
    }
}

#[test]
fn an_arm_added_to_a_select_in_use_is_watched() {
    let (senders, receivers) = channels(20, 1);
    let mut select = Select::<usize>::new();
    for (arm, rx) in receivers.iter().enumerate() {
        select.recv(rx).unwrap();
        let waiting = Task::waiting(select.select_async());
        senders[arm].send(arm).unwrap();
        assert_eq!(waiting.finish(), Ok(Received(arm, arm)));
    }
    for arm in 1..20 {
        select.remove(arm);
        let waiting = Task::waiting(select.select_async());
        senders[0].send(arm).unwrap();
        assert_eq!(waiting.finish(), Ok(Received(0, arm)));
    }
}

/// A select that has waited on `rx` before and is not running now.
fn idle_select(rx: &Receiver<u32>, padding: usize) -> (Select<'static, u32>, Sender<u32>) {
    let mut select = Select::<u32>::new();
    select.recv(rx).unwrap();
    let keep_open = pad(&mut select, padding);
    drop(Task::waiting(select.select_async()));
    assert_eq!(select.select_timeout(BRIEF / 10), Err(SelectError::Timeout));
    (select, keep_open)
}

#[test]
fn an_idle_select_takes_nothing_from_other_receivers() {
    for ((interface, capacity), padding) in interfaces().with([0, 1]).with(PADDINGS) {
        let holder = holder_of::<u32>(Some(capacity));
        let (mut select, _idle) = idle_select(&holder.receiver().unwrap(), padding);
        let (tx, rx) = interface.ends_of::<u32>(&holder);
        let receiver = rx.spawn_recv();
        tx.await_receivers(1);
        tx.send_all([1]);
        assert_eq!(receiver.join(), Ok(1));
        assert_eq!(select.try_select(), Err(SelectError::NotReady));

        let sender = tx.spawn_send(2);
        wait_until("the value is on offer", || rx.len() + rx.waiting().0 == 1);
        assert_eq!(
            (select.try_select(), sender.join()),
            (Ok(Received(0, 2)), Ok(()))
        );
    }
}

#[test]
fn an_idle_select_takes_no_room_from_other_senders() {
    for (interface, padding) in async_interfaces().with(PADDINGS) {
        let holder = holder_of::<u32>(Some(1));
        let (tx, rx) = interface.ends_of::<u32>(&holder);
        tx.send_all([0]);
        let mut select = Select::<u32>::new();
        let _arms = (select.send(&holder, 9).unwrap(), pad(&mut select, padding));
        drop(Task::waiting(select.select_async()));
        let mut slot = Some(1);
        let send = Task::waiting(tx.sending(&mut slot));
        assert_eq!((rx.recv(), send.finish()), (Ok(0), Ok(())));
        assert_eq!((rx.recv(), select.try_select()), (Ok(1), Ok(Sent(0))));
    }
}

#[test]
fn an_idle_select_is_no_partner_on_an_unbuffered_channel() {
    for padding in cases(PADDINGS) {
        let (tx, rx) = bounded(0);
        let (mut select, _idle) = idle_select(&rx, padding);
        assert!(tx.try_send(1).is_err() && tx.send_timeout(1, BRIEF).is_err());
        select.send(&tx, 2).unwrap();
        assert_eq!(select.select_timeout(BRIEF), Err(SelectError::Timeout));
        assert!(rx.try_recv().is_err() && rx.recv_timeout(BRIEF).is_err());
    }
}

#[test]
fn a_change_that_has_been_seen_makes_a_standing_arm_ready() {
    type Change = (fn(&Sender<usize>), fn(&Sender<usize>) -> bool);
    let changes: [Change; 2] = [
        (|tx| assert!(tx.close()), Sender::is_closed),
        (
            |tx| tx.set_capacity(2).unwrap(),
            |tx| tx.capacity() == Some(2),
        ),
    ];
    for (change, is_seen) in changes.into_iter().cycle().take(100) {
        let (tx, _rx) = bounded(1);
        tx.send(0).unwrap();
        let standing = |arms| {
            let mut select = Select::<usize>::new();
            (0..arms).for_each(|_| _ = select.send(&tx, 1).unwrap());
            assert_eq!(select.try_select(), Err(SelectError::NotReady));
            select
        };
        // Signalling these first gives a wrong order the time to show.
        let _ahead = standing(200);
        let mut select = standing(9);
        std::thread::scope(|scope| {
            scope.spawn(|| change(&tx));
            while !is_seen(&tx) {
                std::thread::yield_now();
            }
            assert!(select.try_select().is_ok());
        });
    }
}
