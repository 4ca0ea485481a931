//! Values that go missing, or whose fate is misreported.

use std::time::Duration;

use crate::support::*;

/// A receive is given up, and the value meant for it disappears.
mod abandoned_receive {
    use super::*;

    #[test]
    fn a_woken_receive_that_is_dropped_has_taken_nothing() {
        for (interface, capacity) in async_interfaces().with(CAPACITIES) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let receive = Task::waiting(rx.receiving());
            let sender = tx.spawn_send(1);
            wait_until("the receive is woken", || receive.is_woken());
            drop(receive);
            assert_eq!((rx.try_recv(), sender.join()), (Ok(1), Ok(())));
        }
    }

    #[tokio::test]
    async fn receives_that_keep_losing_a_tokio_select_lose_nothing() {
        for (interface, capacity) in async_interfaces().with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let sender = tokio::spawn(async move {
                for n in 0..30 {
                    tx.sending(&mut Some(n)).await.unwrap();
                }
                tx.close();
            });
            let mut received = Vec::new();
            loop {
                tokio::select! {
                    outcome = rx.receiving() => match outcome {
                        Ok(value) => received.push(value),
                        Err(_) => break,
                    },
                    () = tokio::task::yield_now() => {}
                }
            }
            sender.await.unwrap();
            assert_eq!(received, Vec::from_iter(0..30));
        }
    }

    #[test]
    fn timeouts_that_race_with_a_partner_report_the_truth() {
        for (interface, capacity) in interfaces_where(|i| !i.is_async).with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let moment = |n: u32| Duration::from_micros(u64::from(n % 40));
            let sender = spawn(move || {
                let delivered =
                    Vec::from_iter((0..100).filter(|&n| tx.send_timeout(n, moment(n)).is_ok()));
                tx.close();
                delivered
            });
            let outcomes = (0..).map(|n| rx.recv_timeout(moment(n)));
            let received = Vec::from_iter(
                outcomes
                    .take_while(|outcome| *outcome != Err(Closed))
                    .flatten(),
            );
            assert_eq!(received, sender.join());
        }
    }
}

/// An async send is given up, and its caller can neither tell what happened nor have the value.
mod abandoned_send {
    use super::*;

    #[test]
    fn cancelling_returns_an_undelivered_value() {
        for ((interface, capacity), closed) in async_interfaces().with([0, 1]).with([false, true]) {
            let (tx, rx) = interface.full_channel(capacity);
            let mut slot = Some(9);
            let send = Task::waiting(tx.sending(&mut slot));
            if closed {
                rx.close();
            }
            drop(send);
            assert_eq!((slot, rx.waiting()), (Some(9), (0, 0)));
            rx.close();
            assert_eq!(rx.drain(), Vec::from_iter(0..capacity as u32));
        }
    }

    #[test]
    fn cancelling_returns_nothing_once_the_value_is_delivered() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(0);
            let mut slot = Some(9);
            let send = Task::waiting(tx.sending(&mut slot));
            assert_eq!(rx.try_recv(), Ok(9));
            drop(send);
            assert_eq!(slot, None);
        }
    }

    #[test]
    fn a_cancel_that_races_with_a_receiver_reports_the_truth() {
        for (interface, capacity) in async_interfaces().with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            let receiver = spawn(move || rx.drain());
            tx.await_receivers(1);
            let delivered = Vec::from_iter((0..200).filter(|&n| {
                let mut slot = Some(n);
                let _ = Task::new(tx.sending(&mut slot)).poll();
                slot.is_none()
            }));
            tx.close();
            assert_eq!(receiver.join(), delivered);
        }
    }

    #[tokio::test]
    async fn a_send_that_tokio_timed_out_can_be_cancelled() {
        let (tx, _rx) = anychan::bounded(0);
        let mut send = tx.send_async("request");
        assert!(tokio::time::timeout(BRIEF, &mut send).await.is_err());
        assert_eq!(send.cancel(), Some("request"));
    }
}

/// A receiver is told of the close while a value sent just before it is still there.
mod early_disconnect {
    use super::*;

    #[test]
    fn a_task_woken_by_a_value_and_a_close_gets_the_value() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(1);
            let [first, second] = [(); 2].map(|()| Task::waiting(rx.receiving()));
            tx.send_all([1]);
            tx.close();
            assert_eq!((second.finish(), first.finish()), (Ok(1), Err(Closed)));
        }
    }

    #[test]
    fn a_send_that_completed_just_before_the_close_reports_success() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(0);
            let mut slot = Some(1);
            let send = Task::waiting(tx.sending(&mut slot));
            assert_eq!(
                (rx.try_recv(), rx.close(), send.finish()),
                (Ok(1), true, Ok(()))
            );
        }
    }

    #[test]
    fn a_receiver_that_races_with_send_and_close_gets_the_value() {
        for (interface, capacity) in interfaces().with([Some(0), Some(1), None]) {
            let (senders, receivers): (Vec<_>, Vec<_>) =
                (0..10).map(|_| interface.channel::<u32>(capacity)).unzip();
            let sender = spawn(move || senders.iter().all(|tx| tx.send(1).is_ok() && tx.close()));
            assert!(receivers.iter().all(|rx| rx.drain() == [1]));
            assert!(sender.join());
        }
    }
}

/// An unbuffered channel accepts a value that no receiver has yet.
mod hidden_buffer {
    use super::*;

    #[test]
    fn a_waiting_task_is_not_handed_a_value() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(0);
            let receive = Task::waiting(rx.receiving());
            assert_eq!(
                (tx.try_send(1), tx.force_send(2)),
                (Err((Full, 1)), Ok(Some(2)))
            );
            assert_eq!(tx.send_timeout(3, BRIEF), Err((Timeout, 3)));

            let mut slot = Some(4);
            let mut send = Task::waiting(tx.sending(&mut slot));
            assert!(send.poll().is_pending());
            assert_eq!((receive.finish(), send.finish()), (Ok(4), Ok(())));
        }
    }

    #[test]
    fn a_value_on_offer_at_the_close_goes_back_to_its_sender() {
        for interface in async_interfaces() {
            let (tx, rx) = interface.channel::<u32>(0);
            let mut slot = Some(1);
            let (receive, send) = (
                Task::waiting(rx.receiving()),
                Task::waiting(tx.sending(&mut slot)),
            );
            tx.close();
            assert_eq!(
                (receive.finish(), send.finish()),
                (Err(Closed), Err(Closed))
            );
            assert_eq!(slot, Some(1));
        }
    }
}
