//! Arguments and types at the edge of their range.

use crate::support::*;

/// Adding a very long wait to the present time overflows.
mod huge_timeout {
    use std::time::Duration;

    use anychan::{after, select_async, tick};

    use super::*;

    const HUGE: [Duration; 3] = [
        Duration::MAX,
        Duration::from_secs(i64::MAX as u64 / 2),
        Duration::from_nanos(u64::MAX),
    ];

    #[test]
    fn it_means_no_deadline() {
        for ((interface, capacity), timeout) in
            interfaces_where(|i| !i.is_async).with([0, 1]).with(HUGE)
        {
            let (tx, rx) = interface.full_channel(capacity);
            let other = tx.duplicate();
            let sender = spawn(move || other.send_timeout(0, timeout));
            rx.await_senders(1);
            assert_eq!(
                (rx.take(capacity + 1).len(), sender.join()),
                (capacity + 1, Ok(()))
            );

            let receiver = spawn(move || rx.recv_timeout(timeout));
            tx.await_receivers(1);
            assert_eq!((tx.send(1), receiver.join()), (Ok(()), Ok(1)));
        }
    }

    #[test]
    fn timers_and_async_timeouts_never_fire() {
        for timeout in cases(HUGE) {
            let (tx, rx) = anychan::bounded(1);
            let (once, repeated) = (after(timeout), tick(timeout));
            assert!(once.recv_timeout(BRIEF).is_err() && repeated.recv_timeout(BRIEF).is_err());
            let select = Task::waiting(async {
                select_async! {
                    recv(once) -> _ => None,
                    recv(repeated) -> _ => None,
                    recv(rx) -> received => received.ok(),
                    default(timeout) => None,
                }
            });
            tx.send(1).unwrap();
            assert_eq!(select.finish(), Some(1));
        }
    }
}

/// A very large capacity overflows, or is allocated at once.
mod huge_capacity {
    use super::*;

    #[test]
    fn it_is_only_a_limit() {
        for (interface, capacity) in
            interfaces().with([usize::MAX, usize::MAX - 1, usize::MAX / 2 + 1])
        {
            let (tx, rx) = interface.channel::<u32>(capacity);
            for _lap in 0..3 {
                tx.send_many(&mut vec![0, 1]).unwrap();
                tx.send_all([2]);
                assert_eq!(
                    (tx.force_send(3), tx.is_full(), tx.capacity()),
                    (Ok(None), false, Some(capacity))
                );
                assert_eq!(
                    (rx.recv(), rx.recv_many(usize::MAX)),
                    (Ok(0), Ok(vec![1, 2, 3]))
                );
            }
            assert_eq!(
                tx.set_capacity(1),
                Ok(()),
                "the channel is still a bounded one"
            );
        }
    }
}

/// Values of unusual size or alignment break the storage or overflow the stack.
mod odd_values {
    use std::fmt::Debug;

    use anychan::{AnyValue, select};

    use super::*;

    /// Sends `count` values in each of five ways, on threads with the default stack.
    fn round_trip<T: Clone + Debug + PartialEq + Send + 'static>(count: u8, make: fn(u8) -> T) {
        for capacity in cases([Some(0), Some(3), None]) {
            let holder = holder_of::<T>(capacity);
            let (tx, rx) = (
                holder.sender::<T>().unwrap(),
                holder.receiver::<T>().unwrap(),
            );
            let erased = holder.clone();
            let ways: [Box<dyn Fn(u8) -> bool + Send>; 5] = [
                Box::new({
                    let tx = tx.clone();
                    move |n| tx.send(make(n)).is_ok()
                }),
                Box::new({
                    let tx = tx.clone();
                    move |n| tx.send_many(&mut vec![make(n)]).is_ok()
                }),
                Box::new({
                    let tx = tx.clone();
                    move |n| block_on(tx.send_async(make(n))).is_ok()
                }),
                Box::new(move |n| select! { send(tx, &mut Some(make(n))) -> sent => sent.is_ok() }),
                Box::new(move |n| erased.send_any(AnyValue::new(make(n))).is_ok()),
            ];
            let sender = spawn(move || (0..count).all(|n| ways.iter().all(|send| send(n))));
            for n in 0..count {
                let ways: [&dyn Fn() -> bool; 5] = [
                    &|| holder.recv_any().unwrap().downcast_ref() == Some(&make(n)),
                    &|| rx.recv() == Ok(make(n)),
                    &|| select! { recv(rx) -> received => received == Ok(make(n)) },
                    &|| block_on(rx.recv_async()) == Ok(make(n)),
                    &|| {
                        let mut values = Vec::new();
                        rx.recv_many(&mut values, 1) == Ok(1) && values[0] == make(n)
                    },
                ];
                assert_eq!(ways.map(|receive| receive()), [true; 5]);
            }
            assert!(sender.join());
        }
    }

    #[test]
    fn large() {
        round_trip(10, |n| [n; 16 << 10]);
    }

    #[test]
    fn over_aligned() {
        #[derive(Clone, Debug, PartialEq)]
        #[repr(align(4096))]
        struct Page(u8);
        round_trip(10, Page);
    }

    #[test]
    fn zero_sized() {
        round_trip(20, |_| ());
        let (tx, rx) = anychan::bounded(100_000);
        tx.send_many(&mut vec![(); 100_000]).unwrap();
        assert!(tx.try_send(()).is_err());
        assert_eq!(rx.recv_many(&mut Vec::new(), usize::MAX), Ok(100_000));
    }

    #[test]
    fn zero_sized_with_a_destructor() {
        use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
        static DROPS: AtomicUsize = AtomicUsize::new(0);
        struct Token;
        impl Drop for Token {
            fn drop(&mut self) {
                DROPS.fetch_add(1, SeqCst);
            }
        }
        let (tx, rx) = anychan::unbounded();
        (0..1000).for_each(|_| tx.send(Token).unwrap());
        assert_eq!((rx.iter().take(10).count(), DROPS.load(SeqCst)), (10, 10));
        drop(rx);
        assert_eq!(DROPS.load(SeqCst), 1000);
    }

    #[test]
    fn a_channel_of_huge_values_is_not_built_on_the_stack() {
        for capacity in cases(CAPACITIES) {
            let (tx, rx) = typed_channel::<[u8; 4 << 20]>(capacity);
            assert!(rx.is_empty() && tx.close());
        }
    }
}

/// A select with nothing to wait for, or with very much, has no defined result.
mod arm_count {
    use anychan::{Select, SelectError, Selected, bounded};

    use super::*;

    #[test]
    fn no_live_arm_is_an_error_or_a_plain_timeout() {
        let (tx, _rx) = bounded(1);
        let mut switched_off = Select::<u32>::new();
        let arm = switched_off.send(&tx, 1).unwrap();
        switched_off.take(arm);
        for mut select in [Select::<u32>::new(), switched_off] {
            assert_eq!(select.select(), Err(SelectError::NoArms));
            assert_eq!(block_on(select.select_async()), Err(SelectError::NoArms));
            assert_eq!(select.try_select(), Err(SelectError::NotReady));
            assert_eq!(select.select_timeout(BRIEF), Err(SelectError::Timeout));
        }
    }

    #[test]
    fn more_arms_than_sixteen_bits_can_number() {
        let (senders, mut select) = (
            Vec::from_iter((0..70_000).map(|_| bounded(1))),
            Select::<u32>::new(),
        );
        for (_, rx) in &senders {
            select.recv(rx).unwrap();
        }
        let waiting = Task::waiting(select.select_async());
        senders[69_999].0.send(1).unwrap();
        assert_eq!(waiting.finish(), Ok(Selected::Received(69_999, 1)));
    }
}

/// Two builds of one type, as in separately compiled plugins, are taken for the same type.
mod look_alike_types {
    use anychan::{AnyValue, ElementType};

    use super::*;

    #[test]
    fn types_with_the_same_name_and_layout_are_still_told_apart() {
        macro_rules! tensor {
            () => {{
                struct Tensor;
                (ElementType::of::<Tensor>(), AnyValue::new(Tensor))
            }};
        }
        let ((ours, our_value), (theirs, their_value)) = (tensor!(), tensor!());
        assert!(ours.name() == theirs.name() && ours != theirs);
        let holder = ours.unbounded();
        let error = holder.send_any(their_value).unwrap_err();
        assert!(error.kind() == TypeMismatch && error.to_string().contains("Tensor"));
        assert!(error.to_string().contains("another version or build"));
        holder.send_any(our_value).unwrap();
    }
}
