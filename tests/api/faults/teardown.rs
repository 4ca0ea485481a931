//! Things that go wrong as channels, values and threads end.

use crate::support::*;

/// Both sides go at the same moment, and each frees the channel, or neither does.
mod simultaneous_drop {
    use std::sync::{Arc, Barrier};

    use super::*;

    #[test]
    fn every_value_is_dropped_once() {
        for (interface, capacity) in handle_kinds().with([Some(8), None]) {
            let ledger = Ledger::default();
            let mut sides = [(); 3].map(|()| Vec::<Box<dyn FnOnce() + Send>>::new());
            for _ in 0..50 {
                let (tx, rx) = interface.channel(capacity);
                tx.send_all(ledger.items(5));
                let (weak, last) = (tx.downgrade(), ledger.item());
                sides[0].push(Box::new(move || drop(tx.send(last))));
                sides[1].push(Box::new(move || drop(rx)));
                sides[2].push(Box::new(move || _ = weak.abort("stop".into())));
            }
            let together = Arc::new(Barrier::new(3));
            join_all(sides.map(|steps| {
                let together = together.clone();
                spawn(move || {
                    steps.into_iter().for_each(|step| {
                        together.wait();
                        step();
                    })
                })
            }));
            ledger.assert_all_dropped();
        }
    }
}

/// Requests stay queued when nobody can serve them, so their callers wait for ever.
mod orphaned_backlog {
    use super::*;

    #[test]
    fn callers_are_released_when_the_last_receiver_goes() {
        for ((interface, capacity), closed) in one_sided_interfaces()
            .with([Some(1), None])
            .with([false, true])
        {
            let (requests, server) = interface.channel(capacity);
            let (reply, answer) = interface.channel::<u32>(0);
            requests.send_all([Item::new(0, move || drop(reply))]);
            let caller = Task::waiting(answer.receiving());
            if closed {
                requests.close();
            }
            drop(server);
            assert_eq!(
                (caller.finish(), requests.counts()),
                (Err(Closed), (1, 0, 1))
            );
        }
    }

    #[test]
    fn a_backlog_may_hold_senders_of_its_own_channel() {
        let ledger = Ledger::default();
        let (tx, rx) = anychan::unbounded();
        let held = (tx.clone(), ledger.item());
        tx.send(Item::new(0, move || drop(held))).unwrap();
        drop((tx, rx));
        ledger.assert_all_dropped();
    }
}

/// A value's destructor panics, and takes waiters, other values or the process with it.
mod panicking_destructor {
    use anychan::{ChannelHolder, Select, Sender};

    use super::*;

    const FIRST: &str = "the first destructor fails";

    /// How many values are queued, and which of them panic. The longest spans blocks of storage.
    const BACKLOGS: [(usize, &[usize]); 4] = [
        (5, &[2]),
        (5, &[0, 4]),
        (5, &[0, 1, 2, 3, 4]),
        (1000, &[1, 40, 700]),
    ];

    fn backlog(ledger: &Ledger, count: usize, bombs: &[usize]) -> Vec<Item> {
        Vec::from_iter((0..count).map(|n| {
            let (counted, rank) = (ledger.item(), bombs.iter().position(|&bomb| bomb == n));
            Item::new(counted.id, move || {
                drop(counted);
                match rank {
                    Some(0) => unwind(FIRST),
                    Some(_) => unwind("a later destructor fails"),
                    None => {}
                }
            })
        }))
    }

    /// A way to make a channel drop its values.
    #[derive(Clone, Copy, Debug)]
    enum Ending {
        Abort,
        WeakAbort,
        LastReceiver,
        LastHandle,
        LastArm,
        Reset,
    }

    const ENDINGS: [Ending; 6] = {
        use Ending::*;
        [Abort, WeakAbort, LastReceiver, LastHandle, LastArm, Reset]
    };

    /// The call that ends the channel, and a sender that outlives it, so that the values cannot
    /// wait for the channel's own destructor.
    fn prepare(
        interface: Interface,
        mut holder: ChannelHolder,
        ending: Ending,
    ) -> (Box<dyn FnOnce()>, Option<Sender<Item>>) {
        let (_, rx) = interface.ends_of::<Item>(&holder);
        let survivor = holder.sender().ok();
        let end: Box<dyn FnOnce()> = match ending {
            Ending::Abort => Box::new(move || _ = rx.abort("stop".into())),
            Ending::WeakAbort => Box::new(move || _ = rx.downgrade().abort("stop".into())),
            Ending::LastReceiver => Box::new(move || drop(rx)),
            Ending::LastHandle => return (Box::new(move || drop(rx)), None),
            Ending::LastArm => {
                let mut select = Select::new();
                rx.add_arm(&mut select);
                Box::new(move || drop(select))
            }
            Ending::Reset => Box::new(move || holder.reset::<u32>(1)),
        };
        (end, survivor)
    }

    #[test]
    fn waiters_are_released_and_the_panic_reaches_the_caller() {
        for (interface, aborting) in one_sided_interfaces().with([false, true]) {
            let ledger = Ledger::default();
            let (tx, rx) = interface.channel(4);
            tx.send_all(backlog(&ledger, 4, &[1, 2]));
            let sender = tx.spawn_send(ledger.item());
            tx.await_senders(1);

            let message = match aborting {
                true => panic_message(|| rx.abort("stop".into())),
                false => panic_message(|| drop(rx)),
            };
            assert_eq!(message, FIRST);
            assert_eq!(
                sender.join().map_err(|(kind, item)| (kind, item.id)),
                Err((Closed, 4))
            );
            assert_eq!((tx.is_closed(), tx.len()), (true, 0));
            ledger.assert_all_dropped();
        }
    }

    #[test]
    fn the_other_values_are_dropped_and_the_first_panic_reaches_the_caller() {
        for ((interface, ending), (count, bombs)) in handle_kinds().with(ENDINGS).with(BACKLOGS) {
            for capacity in cases([Some(count), None]) {
                let ledger = Ledger::default();
                let holder = holder_of::<Item>(capacity);
                holder
                    .send_many(&mut backlog(&ledger, count, bombs))
                    .unwrap();
                let (end, _survivor) = prepare(interface, holder, ending);
                assert_eq!(panic_message(end), FIRST);
                ledger.assert_all_dropped();
            }
        }
    }

    /// A second panic that left a destructor would abort the process.
    #[test]
    fn a_thread_that_is_unwinding_drops_them_all_and_keeps_its_own_panic() {
        for ((interface, ending), (count, bombs)) in handle_kinds().with(ENDINGS).with(BACKLOGS) {
            let ledger = Ledger::default();
            let holder = holder_of::<Item>(None);
            holder
                .send_many(&mut backlog(&ledger, count, bombs))
                .unwrap();
            let (end, _survivor) = prepare(interface, holder, ending);
            let message = panic_message(|| {
                scopeguard::defer!(end());
                unwind("the thread fails")
            });
            assert_eq!(message, "the thread fails");
            ledger.assert_all_dropped();
        }
    }

    #[test]
    fn callers_queued_behind_the_panic_are_released() {
        for (interface, ending) in handle_kinds().with(ENDINGS) {
            let requests = holder_of::<Item>(None);
            requests
                .send_many(&mut backlog(&Ledger::default(), 3, &[2]))
                .unwrap();
            let (reply, answer) = anychan::bounded::<u32>(0);
            requests.send(Item::new(3, move || drop(reply))).unwrap();
            let caller = Task::waiting(answer.recv_async());
            let (end, _survivor) = prepare(interface, requests, ending);
            assert_eq!(panic_message(end), FIRST);
            assert!(caller.finish().is_err());
        }
    }

    #[test]
    fn a_channel_survives_the_panic_of_a_cancelled_value() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel(0);
            let bomb = Item::new(0, || unwind("a destructor fails"));
            let send = Task::waiting(async { tx.sending(&mut Some(bomb)).await });
            assert_eq!(panic_message(|| drop(send)), "a destructor fails");
            let sender = tx.spawn_send(Item::new(1, || ()));
            assert_eq!((rx.recv().unwrap().id, sender.join().is_ok()), (1, true));
        }
    }
}

/// A waker panics, and the waiters after it are never woken.
mod panicking_waker {
    use std::sync::Arc;
    use std::task::{Wake, Waker};

    use super::*;

    struct Broken;

    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            unwind("a waker fails")
        }
    }

    #[test]
    fn a_receiver_keeps_the_value_that_it_took() {
        for capacity in [0, 1] {
            let (tx, rx) = anychan::bounded(capacity);
            (0..capacity).for_each(|_| tx.send(7).unwrap());
            let mut broken = Task::waiting(tx.send_async(7));
            assert!(
                broken
                    .poll_with(&Waker::from(Arc::new(Broken)))
                    .is_pending()
            );
            assert_eq!(rx.try_recv(), Ok(7));
        }
    }

    #[test]
    fn a_close_still_wakes_the_others() {
        for (interface, capacity) in async_interfaces().with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let (before, mut broken) =
                (Task::waiting(rx.receiving()), Task::waiting(rx.receiving()));
            assert!(
                broken
                    .poll_with(&Waker::from(Arc::new(Broken)))
                    .is_pending()
            );
            let after = Task::waiting(rx.receiving());
            assert!(tx.close());
            assert_eq!(
                (before.finish(), after.finish()),
                (Err(Closed), Err(Closed))
            );
        }
    }
}

/// A waiting future or select is forgotten, and the channel later writes to where it was.
mod forgotten_waiter {
    use std::mem::forget;

    use super::*;

    #[test]
    fn a_forgotten_receive_takes_nothing() {
        for (interface, capacity) in async_interfaces().with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let borrowed = rx.duplicate();
            forget(Task::waiting(borrowed.receiving()));
            drop(borrowed);
            let sender = tx.spawn_send(1);
            wait_until("the value is on offer", || rx.len() + rx.waiting().0 == 1);
            assert_eq!(
                (rx.recv(), sender.join(), tx.close()),
                (Ok(1), Ok(()), true)
            );
        }
    }

    #[test]
    fn a_forgotten_send_does_not_read_what_it_borrowed() {
        for (capacity, batch) in cases([0, 1]).with([false, true]) {
            let (tx, rx) = anychan::bounded(capacity);
            tx.force_send(String::from("genuine")).unwrap();
            let (mut values, mut slot) =
                (vec![String::from("genuine")], Some(String::from("genuine")));
            match batch {
                true => forget(Task::waiting(tx.send_many_async(&mut values))),
                false => forget(Task::waiting(async {
                    anychan::select_async! { send(tx, &mut slot) -> _ => {} }
                })),
            }
            // The borrows are over, so whatever is left may be changed.
            let left = values
                .iter_mut()
                .chain(&mut slot)
                .map(|value| *value = String::from("changed"))
                .count();
            let received = Vec::from_iter(rx.try_iter());
            assert!(received.iter().all(|value| value == "genuine"));
            assert!(
                left + received.len() <= 2 + capacity,
                "a value was duplicated"
            );
        }
    }
}

/// A thread-local's destructor uses a channel after the library's own thread-locals are gone.
mod exiting_thread {
    use std::cell::RefCell;

    use super::*;

    thread_local!(static AT_EXIT: RefCell<Option<Item>> = const { RefCell::new(None) });

    /// Polls in a loop, because executors have thread-locals of their own.
    fn finish<O>(future: impl Future<Output = O>) -> O {
        let mut task = Task::new(future);
        loop {
            match task.poll() {
                std::task::Poll::Ready(output) => return output,
                std::task::Poll::Pending => wait_until("the task is woken", || task.is_woken()),
            }
        }
    }

    #[test]
    fn every_call_works_whichever_thread_local_goes_first() {
        for ((interface, capacity), used_first) in
            typed_interfaces().with([0, 1]).with([false, true])
        {
            let (requests, inbox) = interface.channel::<u32>(capacity);
            let (outbox, replies) = interface.channel::<u32>(capacity);
            let echo = move || match interface.is_async {
                true => finish(async { outbox.sending(&mut inbox.receiving().await.ok()).await })
                    .unwrap(),
                false => outbox.send_all(inbox.take(1)),
            };
            let thread = spawn(move || {
                let warm_up = || {
                    let (tx, rx) = interface.full_channel(3000);
                    rx.take(3000);
                    assert_eq!((rx.recv_timeout(BRIEF), tx.len()), (Err(Timeout), 0));
                };
                // Destructors run in an order that depends on first use.
                used_first.then(warm_up);
                AT_EXIT.set(Some(Item::new(0, echo)));
                (!used_first).then(warm_up);
            });
            requests.await_receivers(1);
            requests.send_all([7]);
            assert_eq!(replies.recv(), Ok(7));
            thread.join();
        }
    }

    #[test]
    fn a_channel_outlives_the_threads_that_used_it_most() {
        let (tx, rx) = anychan::unbounded();
        for _ in 0..5 {
            let (tx, rx) = (tx.clone(), rx.clone());
            let user = spawn(move || (0..5000).all(|n| tx.send(n).is_ok() && rx.recv() == Ok(n)));
            assert!(user.join());
        }
        assert_eq!(
            (tx.send(1), rx.recv(), rx.stats().received),
            (Ok(()), Ok(1), 25_001)
        );
    }
}
