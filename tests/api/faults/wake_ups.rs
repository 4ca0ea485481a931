//! Waiters that sleep on although they could proceed.

use std::task::Poll::Ready;

use crate::support::*;

/// Makes `value` available without blocking: in the buffer, or as a waiting unbuffered send.
fn offer(tx: &Tx<u32>, value: u32) -> Task<'_, ()> {
    let mut send = Task::new(async move { tx.sending(&mut Some(value)).await.unwrap() });
    assert_eq!(send.poll().is_pending(), tx.capacity() == Some(0));
    send
}

/// The waiter that was woken leaves without using its turn, and the next one is not told.
mod wake_up_not_passed_on {
    use anychan::{Select, Selected, select_async};

    use super::*;

    #[test]
    fn by_a_dropped_receive() {
        for (interface, capacity) in async_interfaces().with(CAPACITIES) {
            let (tx, rx) = interface.channel(capacity);
            let mut receives = Vec::from_iter((0..3).map(|_| Task::waiting(rx.receiving())));
            let _offer = offer(&tx, 1);
            for _ in 0..2 {
                drop(receives.remove(receives.iter().position(Task::is_woken).unwrap()));
            }
            assert_eq!(receives.remove(0).finish(), Ok(1));
        }
    }

    #[test]
    fn by_a_dropped_send() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.full_channel(1);
            let mut slots = [Some(1); 3];
            let mut sends =
                Vec::from_iter(slots.iter_mut().map(|slot| Task::waiting(tx.sending(slot))));
            assert_eq!(rx.recv(), Ok(0));
            for _ in 0..2 {
                drop(sends.remove(sends.iter().position(Task::is_woken).unwrap()));
            }
            assert_eq!((sends.remove(0).finish(), rx.len()), (Ok(()), 1));
        }
    }

    #[test]
    fn by_a_dropped_task_to_a_thread() {
        for (interface, capacity) in typed_interfaces().with(CAPACITIES) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let (task, thread) = (Task::waiting(rx.receiving()), rx.spawn_recv());
            rx.await_receivers(2);
            let sender = tx.spawn_send(1);
            wait_until("the value has gone to either", || {
                task.is_woken() || rx.stats().received == 1
            });
            drop(task);
            assert_eq!((thread.join(), sender.join()), (Ok(1), Ok(())));
        }
    }

    #[test]
    fn by_a_receive_that_succeeds_out_of_turn() {
        for (interface, capacity) in async_interfaces().with([Some(0), Some(2), None]) {
            let (tx, rx) = interface.channel(capacity);
            let [first, second, third] = [(); 3].map(|()| Task::waiting(rx.receiving()));
            // The second has a value of its own, and takes the first's by running before it.
            let _offers = [1, 2].map(|value| offer(&tx, value));
            assert_eq!(second.finish(), Ok(1));
            drop(first);
            assert_eq!(third.finish(), Ok(2));

            // A newcomer takes the value that the first was woken for.
            let [first, second] = [(); 2].map(|()| Task::waiting(rx.receiving()));
            let _three = offer(&tx, 3);
            assert_eq!(Task::new(rx.receiving()).poll(), Ready(Ok(3)));
            let _four = offer(&tx, 4);
            drop(first);
            assert_eq!(second.finish(), Ok(4));
        }
    }

    #[test]
    fn by_a_select_that_wins_another_arm() {
        // The select's choice is random, so each case is repeated.
        for ((capacity, arms), _) in cases(CAPACITIES)
            .with([None, Some(2), Some(20)])
            .with(0..10)
        {
            let holders = [capacity; 2].map(holder_of::<u32>);
            let ends = holders
                .each_ref()
                .map(|holder| Interface::all()[0].ends_of::<u32>(holder));
            let select = Task::waiting(async {
                let Some(arms) = arms else {
                    return select_async! { recv(holders[0]) -> _ => 0, recv(holders[1]) -> _ => 1 };
                };
                let mut list = Select::<u32>::new();
                for holder in holders.iter().cycle().take(arms) {
                    list.recv(holder).unwrap();
                }
                let Ok(Selected::Received(arm, _)) = list.select_async().await else {
                    unreachable!()
                };
                arm % 2
            });
            let mut receives =
                Vec::from_iter(ends.iter().map(|(_, rx)| Task::waiting(rx.receiving())));
            let _offers = ends.each_ref().map(|(tx, _)| offer(tx, 1));
            let loser = 1 - select.finish();
            assert_eq!(receives.remove(loser).finish(), Ok(1));
        }
    }
}

/// A waiter is woken but never runs, and those behind it wait for it.
mod stalled_waiter {
    use super::*;

    #[test]
    fn each_value_wakes_one_more_receiver() {
        for (interface, capacity) in async_interfaces().with([Some(0), Some(4), None]) {
            let (tx, rx) = interface.channel(capacity);
            let receives = [(); 4].map(|()| Task::waiting(rx.receiving()));
            let mut offers = Vec::new();
            for n in 1..=4 {
                offers.push(offer(&tx, 0));
                assert!(receives.iter().filter(|receive| receive.is_woken()).count() >= n);
            }
        }
    }

    #[test]
    fn each_free_slot_wakes_one_more_sender() {
        for (interface, batch) in async_interfaces().with([1, 2, 4]) {
            let (tx, rx) = interface.full_channel(4);
            let mut slots = [Some(9); 4];
            let sends = slots.each_mut().map(|slot| Task::waiting(tx.sending(slot)));
            for freed in (batch..=4).step_by(batch) {
                assert_eq!(rx.recv_many(batch).unwrap().len(), batch);
                assert!(sends.iter().filter(|send| send.is_woken()).count() >= freed);
            }
        }
    }

    #[test]
    fn a_batch_wakes_a_receiver_for_each_value() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(None);
            let receives = [(); 3].map(|()| Task::waiting(rx.receiving()));
            tx.send_many(&mut vec![0, 1, 2]).unwrap();
            assert!(receives.iter().all(Task::is_woken));
            assert_eq!(receives.map(Task::finish), [Ok(0), Ok(1), Ok(2)]);
        }
    }

    #[test]
    fn a_thread_gets_past_a_task_that_is_never_polled_again() {
        for (interface, capacity) in typed_interfaces().with([Some(0), Some(2), None]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let (_stalled, thread) = (Task::waiting(rx.receiving()), rx.spawn_recv());
            rx.await_receivers(2);
            let senders = [1, 1].map(|n| tx.spawn_send(n));
            assert_eq!((thread.join(), rx.recv()), (Ok(1), Ok(1)));
            assert_eq!(join_all(senders), [Ok(()); 2]);
        }
    }
}

/// A future moves to another task, and the wake-up goes to the one that it left.
mod stale_waker {
    use super::*;

    fn moved<O>(future: impl Future<Output = O>, release: impl FnOnce()) -> O {
        // A `Task` polls with a new waker each time and watches only the latest.
        let mut task = Task::waiting(future);
        assert!(task.poll().is_pending() && task.poll().is_pending());
        release();
        task.finish()
    }

    #[test]
    fn the_latest_waker_is_woken() {
        for (interface, capacity) in async_interfaces().with([0, 1]) {
            let (tx, rx) = interface.full_channel(capacity);
            assert_eq!(
                moved(tx.sending(&mut Some(0)), || assert_eq!(rx.recv(), Ok(0))),
                Ok(())
            );
            rx.take(capacity);
            let mut pending = None;
            assert_eq!(
                moved(rx.receiving(), || pending = Some(offer(&tx, 1))),
                Ok(1)
            );
            moved(rx.closed_async(), || assert!(tx.close()));
        }
    }

    #[test]
    fn a_timer_wakes_the_latest_waker() {
        // On a slow machine a timer may be due before the second poll, so a longer one follows.
        let mut tasks = (0..12).map(|doublings| {
            let timer = anychan::after(BRIEF * (20 << doublings));
            Task::new(async move { timer.recv_async().await })
        });
        let task = tasks
            .find_map(|mut task| {
                (task.poll().is_pending() && task.poll().is_pending()).then_some(task)
            })
            .expect("a timer that waits for two polls");
        wait_until("the timer fires", || task.is_woken());
        assert!(task.finish().is_ok());
    }
}

/// A waker or a destructor runs while the channel is locked, and deadlocks if it uses the channel.
mod user_code_under_a_lock {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::task::{Wake, Waker};

    use anychan::{ChannelHolder, WeakHandle};

    use super::*;

    /// Uses the channel from another thread, and waits for that, when it is woken or dropped.
    #[derive(Debug, thiserror::Error)]
    #[error("an intruder")]
    struct Intruder {
        channel: WeakHandle<ChannelHolder>,
        visits: Arc<AtomicUsize>,
    }

    impl Intruder {
        fn new(holder: &ChannelHolder, visits: &Arc<AtomicUsize>) -> Self {
            Self {
                channel: holder.downgrade(),
                visits: visits.clone(),
            }
        }

        fn visit(&self) {
            let channel = self.channel.clone();
            let visit = spawn(move || {
                let _ = (channel.stats(), channel.cause());
                channel
                    .upgrade()
                    .map(|holder| (holder.len(), holder.can_send(), holder.can_recv()))
            });
            visit.join();
            self.visits.fetch_add(1, SeqCst);
        }
    }

    impl Wake for Intruder {
        fn wake(self: Arc<Self>) {
            self.visit();
        }
    }

    impl Drop for Intruder {
        fn drop(&mut self) {
            self.visit();
        }
    }

    #[test]
    fn wakers_are_woken_replaced_and_dropped_outside_it() {
        let interfaces =
            interfaces_where(|i| i.is_async && matches!(i.kind, Kind::Typed | Kind::HolderAny));
        for ((interface, capacity), ending) in
            interfaces.with([0, 1]).with(["partner", "close", "drop"])
        {
            for sending in cases([false, true]) {
                let (holder, visits) = (holder_of::<u32>(Some(capacity)), Arc::default());
                let (tx, rx) = interface.ends_of::<u32>(&holder);
                let mut task = match sending {
                    true => Task::new(async {
                        tx.send_all(0..capacity as u32);
                        tx.sending(&mut Some(0)).await.is_ok()
                    }),
                    false => Task::new(async { rx.receiving().await.is_ok() }),
                };
                for _ in 0..3 {
                    let waker = Waker::from(Arc::new(Intruder::new(&holder, &visits)));
                    assert!(task.poll_with(&waker).is_pending());
                }
                match ending {
                    "partner" if sending => assert_eq!(rx.try_recv(), Ok(0)),
                    "partner" => drop(offer(&tx, 1)),
                    "close" => assert!(holder.close()),
                    _ => {}
                }
                drop(task);
                assert!(visits.load(SeqCst) >= 3 + usize::from(ending != "drop"));
            }
        }
    }

    #[test]
    fn values_and_causes_are_dropped_outside_it() {
        for (interface, ending) in handle_kinds().with(["abort", "last receiver"]) {
            let (holder, visits) = (holder_of::<Item>(Some(2)), Arc::default());
            let (tx, rx) = interface.ends_of::<Item>(&holder);
            let item = || {
                let intruder = Intruder::new(&holder, &visits);
                Item::new(0, move || drop(intruder))
            };
            tx.send_all([item(), item()]);
            drop(tx.force_send(item()));
            drop(Task::waiting(tx.sending(&mut Some(item()))));
            holder.close_with("the first cause");
            holder.close_with(Intruder::new(&holder, &visits));
            assert_eq!(visits.load(SeqCst), 3);
            match ending {
                "abort" => assert!(!rx.abort("stop".into())),
                _ => drop((holder, tx, rx)),
            }
            assert_eq!(visits.load(SeqCst), 5);
        }
    }
}

#[test]
fn a_waker_whose_panic_has_a_payload_that_panics_holds_nobody_up() {
    use std::sync::Arc;

    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            // This second payload is leaked, so it is one that allocates nothing.
            std::panic::resume_unwind(Box::new(()))
        }
    }

    struct Thrower;

    impl std::task::Wake for Thrower {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new(Bomb))
        }
    }

    let ((tx, _rx), value) = (anychan::bounded(1), Arc::new(()));
    tx.send(value.clone()).unwrap();
    let mut first = Task::new(tx.send_async(Arc::default()));
    assert!(first.poll_with(&Arc::new(Thrower).into()).is_pending());
    let second = Task::waiting(tx.send_async(Arc::default()));
    assert!(tx.abort("stop"));
    assert_eq!(
        (second.finish().is_err(), Arc::strong_count(&value)),
        (true, 1)
    );
}
