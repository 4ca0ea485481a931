//! What the library allocates, and that it gives it back.
//!
//! The allocator counts for each thread, so tests do not disturb each other. Each test therefore
//! does all of its work on its own thread.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use allocation_counter::measure;
use anychan::{
    AnyValue, ChannelHolder, ErrorKind, Receiver, Select, Sender, after, bounded, bounded_by,
    never, select, select_async, select_biased, tick, unbounded,
};

const KIB: i64 = 1024;
const AGES: Duration = Duration::from_secs(3600);

/// The result of `work`, and the bytes that stay allocated after it.
fn kept<R>(work: impl FnOnce() -> R) -> (R, i64) {
    let mut result = None;
    let bytes = measure(|| result = Some(work())).bytes_current;
    (result.unwrap(), bytes)
}

/// Runs `round` until it has warmed up, and then expects it not to allocate.
#[track_caller]
fn assert_steady(what: &str, rounds: usize, mut round: impl FnMut()) {
    (0..rounds).for_each(|_| round());
    let allocations = measure(|| (0..rounds).for_each(|_| round())).count_total;
    assert_eq!(allocations, 0, "allocations in {rounds} rounds of {what}");
}

fn poll<O>(future: std::pin::Pin<&mut impl Future<Output = O>>) -> Poll<O> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// The output of a future that is ready.
fn ready<O>(future: impl Future<Output = O>) -> O {
    match poll(pin!(future)) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("the future is not ready"),
    }
}

/// Starts a future that has to wait, and drops it.
fn abandon(future: impl Future) {
    assert!(poll(pin!(future)).is_pending());
}

/// A pending timer, which keeps the timer thread running. Each new start of that thread would look
/// like a leak, because this thread allocates for it and that one frees.
fn keep_the_timer_thread() -> impl Sized {
    let mut pending = Box::pin(after(AGES).into_recv_async());
    assert!(poll(pending.as_mut()).is_pending());
    pending
}

fn buffered() -> [(Sender<u64>, Receiver<u64>); 4] {
    [bounded(1), bounded(16), bounded(1024), unbounded()]
}

#[test]
fn the_counters_see_an_allocation() {
    let allocate = || std::hint::black_box(vec![0_u8; 100]);
    assert_eq!(measure(|| drop(allocate())).count_total, 1);
    let (block, bytes) = kept(allocate);
    assert_eq!((bytes, kept(|| drop(block)).1), (100, -100));
}

#[test]
fn a_channel_for_one_small_reply_is_one_allocation() {
    fn assert_one_allocation<T: Copy + PartialEq + std::fmt::Debug>(reply: T) {
        for capacity in [Some(1), Some(128), None] {
            let heap = measure(|| {
                let (tx, rx) = capacity.map_or_else(unbounded, bounded);
                let mut receive = pin!(rx.recv_async());
                assert!(poll(receive.as_mut()).is_pending());
                tx.send(reply).unwrap();
                assert_eq!(ready(receive), Ok(reply));
            });
            let (allocations, bytes) = (heap.count_total, size_of::<T>());
            assert_eq!(allocations, 1, "{bytes} bytes at capacity {capacity:?}");
        }
    }
    assert_one_allocation(());
    assert_one_allocation(1_u8);
    assert_one_allocation(1_u64);
    assert_one_allocation([1_u64; 3]);
    assert_one_allocation([1_u8; 47]);
    assert_one_allocation([1_u64; 6]);
    assert_one_allocation([1_u128; 3]);
}

#[test]
fn messages_allocate_nothing_in_steady_state() {
    for (tx, rx) in buffered() {
        let holder = ChannelHolder::from(rx.clone());
        assert_steady("typed calls", 5000, || {
            assert_eq!((tx.send(1), rx.recv()), (Ok(()), Ok(1)))
        });
        assert_steady("timed calls", 5000, || {
            assert_eq!(
                (tx.send_timeout(1, AGES), rx.recv_timeout(AGES)),
                (Ok(()), Ok(1))
            );
        });
        assert_steady("async calls", 5000, || {
            assert_eq!(
                (ready(tx.send_async(1)), ready(rx.recv_async())),
                (Ok(()), Ok(1))
            );
        });
        assert_steady("permits", 5000, || {
            tx.reserve().unwrap().send(1).unwrap();
            assert_eq!(rx.recv(), Ok(1));
        });
        assert_steady("holder calls", 5000, || {
            holder.send(1_u64).unwrap();
            assert_eq!(holder.recv::<u64>().unwrap(), 1);
        });
        assert_steady("small erased values", 5000, || {
            holder.send_any(AnyValue::new(1_u64)).unwrap();
            assert_eq!(holder.recv_any().unwrap().downcast::<u64>().unwrap(), 1);
        });
    }
}

#[test]
fn filling_and_draining_reuses_the_storage() {
    for (tx, rx) in buffered() {
        let count = tx.capacity().unwrap_or(1024);
        assert_steady("single values", 20, || {
            (0..count).for_each(|_| tx.send(1).unwrap());
            assert_eq!(rx.try_iter().count(), count);
        });
        let mut values = vec![1; count];
        assert_steady("batches", 20, || {
            tx.send_many(&mut values).unwrap();
            assert_eq!(rx.recv_many(&mut values, count), Ok(count));
        });
    }
}

#[test]
fn tasks_that_wait_for_each_message_allocate_nothing_in_steady_state() {
    for capacity in [0, 1] {
        let (tx, rx) = bounded(capacity);
        assert_steady("waiting tasks", 1000, || {
            let (mut send, mut receive) = (pin!(tx.send_async(1_u64)), pin!(rx.recv_async()));
            assert!(poll(receive.as_mut()).is_pending());
            let sent = poll(send.as_mut());
            assert_eq!(poll(receive), Poll::Ready(Ok(1)));
            assert!(sent.is_ready() || poll(send).is_ready());
        });
    }
}

#[test]
fn threads_that_wait_for_each_message_allocate_nothing_in_steady_state() {
    for capacity in [0, 1] {
        let ((requests, inbox), (outbox, replies)) = (bounded(capacity), bounded(capacity));
        let echo = std::thread::spawn(move || inbox.iter().try_for_each(|n: u64| outbox.send(n)));
        let allocations = measure(|| {
            for n in 0..2000 {
                assert_eq!((requests.send(n), replies.recv()), (Ok(()), Ok(n)));
            }
        })
        .count_total;
        // The first sleep on either channel may come at any time, so there is no clean warm-up.
        assert!(allocations < 20, "{allocations} allocations");
        drop(requests);
        echo.join().unwrap().unwrap();
    }
}

#[test]
fn a_select_with_a_ready_arm_allocates_nothing() {
    let ((tx, rx), (idle_tx, idle_rx)) = (bounded::<u64>(1), bounded::<u64>(0));
    let switched_off = never::<u64>();
    macro_rules! send_then_receive {
        ($select:ident) => {
            assert_steady(stringify!($select), 1000, || {
                ready(async {
                    for expected in ["sent", "received"] {
                        let chosen = $select! {
                            recv(idle_rx) -> _ => "idle",
                            send(idle_tx, &mut Some(1)) -> _ => "idle",
                            recv(switched_off) -> _ => "idle",
                            send(tx, &mut Some(1)) -> _ => "sent",
                            recv(rx) -> _ => "received",
                            default(AGES) => "timed out",
                        };
                        assert_eq!(chosen, expected);
                    }
                })
            })
        };
    }
    send_then_receive!(select);
    send_then_receive!(select_biased);
    send_then_receive!(select_async);
}

#[test]
fn a_select_that_waits_allocates_nothing() {
    let (tx, rx) = bounded::<u64>(1);
    assert_steady("a waiting select", 1000, || {
        let mut select = pin!(async {
            select_async! { recv(rx) -> received => received }
        });
        assert!(poll(select.as_mut()).is_pending());
        tx.send(1).unwrap();
        assert_eq!(ready(select), Ok(1));
    });
}

#[test]
fn a_kept_select_allocates_nothing_for_each_message() {
    for width in [4, 1000] {
        let channels = Vec::from_iter((0..width).map(|_| bounded::<u64>(1)));
        let mut select = Select::<u64>::new();
        for (_, rx) in &channels {
            select.recv(rx).unwrap();
        }
        let mut inputs = channels.iter().cycle();
        assert_steady("a kept Select", 3000, || {
            inputs.next().unwrap().0.send(1).unwrap();
            select.select().unwrap();
        });
    }
}

#[test]
fn capacity_is_not_allocated_up_front() {
    let (_small, baseline) = kept(|| bounded::<[u64; 512]>(1));
    for capacity in [1 << 20, usize::MAX] {
        assert_eq!(kept(|| bounded::<[u64; 512]>(capacity)).1, baseline);
    }
    assert!(baseline < KIB, "{baseline} bytes");
}

#[test]
#[cfg_attr(
    target_pointer_width = "32",
    ignore = "crossbeam pads to smaller cache lines there"
)]
fn an_idle_channel_is_no_larger_than_one_of_crossbeam() {
    for capacity in [1, 16, 1024] {
        let (ours, theirs) = (
            kept(|| bounded::<u64>(capacity)).1,
            kept(|| crossbeam_channel::bounded::<u64>(capacity)).1,
        );
        assert!(
            ours <= theirs,
            "capacity {capacity}: {ours} bytes against {theirs}"
        );
    }
    let (ours, theirs) = (
        kept(unbounded::<u64>).1,
        kept(crossbeam_channel::unbounded::<u64>).1,
    );
    assert!(ours <= theirs, "unbounded: {ours} bytes against {theirs}");
}

#[test]
fn storage_is_given_back_after_a_burst() {
    const BURST: usize = 500_000;
    type Drain = fn(&Receiver<u64>);
    let drains: [(&str, Drain); 3] = [
        ("recv", |rx| {
            assert_eq!(rx.iter().take(BURST).count(), BURST)
        }),
        ("recv_many", |rx| {
            assert_eq!(rx.recv_many(&mut Vec::new(), BURST), Ok(BURST))
        }),
        ("abort", |rx| assert!(rx.abort("stop"))),
    ];
    for (name, drain) in drains {
        for (tx, rx) in [bounded(BURST), unbounded()] {
            let ((), bytes) = kept(|| {
                tx.send_many(&mut vec![1; BURST]).unwrap();
                drain(&rx);
            });
            assert!(bytes <= 65 * KIB, "{bytes} bytes kept after {name}");
        }
    }
}

#[test]
fn the_storage_of_weights_is_given_back_too() {
    const BURST: usize = 50_000;
    type Drain = fn(&Sender<usize>, &Receiver<usize>) -> bool;
    let drains: [(&str, Drain); 4] = [
        ("recv", |_, rx| rx.try_iter().count() == BURST),
        ("recv_many", |_, rx| {
            rx.recv_many(&mut Vec::new(), BURST) == Ok(BURST)
        }),
        ("force_send", |tx, _| tx.force_send(BURST) == Ok(Some(1))),
        ("abort", |_, rx| rx.abort("stop")),
    ];
    let kept = drains.map(|(name, drain)| {
        let (tx, rx) = bounded_by(BURST, |weight| *weight);
        let ((), bytes) = kept(|| {
            tx.send_many(&mut vec![1; BURST]).unwrap();
            assert!(drain(&tx, &rx));
        });
        (name, bytes)
    });
    assert!(
        kept.iter().all(|&(_, bytes)| bytes <= 130 * KIB),
        "{kept:?}"
    );
}

/// Fills and drains a channel a few times, and expects no allocation and no free.
#[track_caller]
fn assert_off_the_heap<T: Copy>(tx: &Sender<T>, rx: &Receiver<T>, value: T) {
    let heap = measure(|| {
        for _ in 0..3 {
            while tx.try_send(value).is_ok() {}
            assert_eq!(Some(rx.try_iter().count()), tx.capacity());
        }
    });
    assert_eq!((heap.count_total, heap.bytes_current), (0, 0));
}

#[test]
fn a_preallocated_channel_stays_off_the_heap() {
    fn check<T: Copy>(value: T, largest: usize) {
        for capacity in [1, 4, 5, 100, largest] {
            for queued in [0, 1, capacity / 2, capacity] {
                let (tx, rx) = bounded(capacity);
                tx.send_many(&mut vec![value; queued]).unwrap();
                tx.preallocate().unwrap();
                assert_off_the_heap(&tx, &rx, value);
                assert_eq!(kept(|| tx.preallocate().unwrap()).1, 0);
                tx.send(value).unwrap();
                for resized in [3 * capacity, capacity] {
                    rx.set_capacity(resized).unwrap();
                    assert_off_the_heap(&tx, &rx, value);
                }
            }
        }
    }
    check((), 5000);
    check(1_u64, 10_000);
    check([1_u64; 512], 300);
}

#[test]
fn preallocating_keeps_the_values_in_order() {
    for queued in [3, 10_000] {
        let (tx, rx) = bounded(20_000);
        tx.send_many(&mut Vec::from_iter(0..queued)).unwrap();
        tx.preallocate().unwrap();
        tx.send_many(&mut Vec::from_iter(queued..20_000)).unwrap();
        assert!(tx.is_full() && rx.try_iter().eq(0..20_000));
    }
}

#[test]
fn what_cannot_be_preallocated_is_an_error_and_changes_nothing() {
    let kind = |tx: &Sender<u64>| tx.preallocate().map_err(|error| error.kind());
    for capacity in [usize::MAX, usize::MAX / 2, usize::MAX / 8] {
        let (tx, rx) = bounded(capacity);
        assert_eq!(kind(&tx), Err(ErrorKind::InvalidCapacity));
        assert_eq!((tx.send(1), rx.recv()), (Ok(()), Ok(1)));
        tx.set_capacity(100).unwrap();
        assert_eq!(kind(&tx), Ok(()));
        let error = tx.set_capacity(capacity).unwrap_err();
        assert_eq!(
            (error.kind(), tx.capacity()),
            (ErrorKind::InvalidCapacity, Some(100))
        );
        assert_off_the_heap(&tx, &rx, 1);
    }
    assert_eq!(kind(&bounded(0).0), Ok(()));
    assert_eq!(kind(&unbounded().0), Err(ErrorKind::Unsupported));
    assert_eq!(kind(&bounded_by(9, |_| 1).0), Err(ErrorKind::Unsupported));
}

#[test]
fn cancelled_waiters_do_not_pile_up() {
    let _timer = keep_the_timer_thread();
    for capacity in [0, 1] {
        let ((full, _rx), (_tx, empty)) = (bounded::<u64>(capacity), bounded::<u64>(capacity));
        full.force_send(0).unwrap();
        let timer = after(AGES);
        let round = || {
            abandon(full.send_async(1));
            abandon(empty.recv_async());
            abandon(empty.closed_async());
            abandon(timer.recv_async());
            abandon(async {
                select_async! {
                    recv(empty) -> _ => {}
                    send(full, &mut Some(1)) -> _ => {}
                    default(AGES) => {}
                }
            });
            let mut wide = Select::<u64>::new();
            (0..10).for_each(|_| _ = wide.recv(&empty).unwrap());
            abandon(wide.select_async());
            assert!(empty.recv_timeout(Duration::from_nanos(1)).is_err());
        };
        round();
        let ((), bytes) = kept(|| (0..2000).for_each(|_| round()));
        assert!(bytes < 8 * KIB, "{bytes} bytes kept");
    }
}

/// Many futures that are all waiting.
fn crowd_of<F: Future + Unpin>(start: impl FnMut() -> F) -> Vec<F> {
    let mut crowd = Vec::from_iter(std::iter::repeat_with(start).take(20_000));
    for future in &mut crowd {
        assert!(poll(std::pin::Pin::new(future)).is_pending());
    }
    crowd
}

#[test]
fn a_crowd_of_waiters_leaves_little_behind() {
    for capacity in [0, 1] {
        let (_tx, rx) = bounded::<u64>(capacity);
        let ((), bytes) = kept(|| drop(crowd_of(|| rx.recv_async())));
        assert!(
            bytes <= 64 * KIB,
            "{bytes} bytes kept at capacity {capacity}"
        );
    }
}

#[test]
fn a_crowd_that_is_served_leaves_little_behind() {
    let (tx, rx) = bounded::<u64>(1);
    let ((), bytes) = kept(|| {
        for receive in crowd_of(|| rx.recv_async()) {
            tx.send(1).unwrap();
            assert_eq!(ready(receive), Ok(1));
        }
    });
    assert!(bytes <= 64 * KIB, "{bytes} bytes kept");
}

#[test]
fn a_crowd_that_waited_for_the_close_leaves_little_behind() {
    let (tx, _rx) = bounded::<u64>(1);
    let ((), bytes) = kept(|| drop(crowd_of(|| tx.closed_async())));
    assert!(bytes <= 64 * KIB, "{bytes} bytes kept");
}

#[test]
fn dropped_timers_cost_nothing_further() {
    let _timer = keep_the_timer_thread();
    let round = || {
        [after(AGES), tick(AGES)]
            .iter()
            .for_each(|timer| abandon(timer.recv_async()))
    };
    round();
    let ((), bytes) = kept(|| (0..5000).for_each(|_| round()));
    assert!(bytes < 8 * KIB, "{bytes} bytes kept");
}

#[test]
fn a_select_does_not_grow_with_the_arms_that_it_once_had() {
    let (_tx, rx) = bounded::<u64>(1);
    let mut select = Select::<u64>::new();
    (0..20).for_each(|_| _ = select.recv(&rx).unwrap());
    let ((), bytes) = kept(|| {
        for _ in 0..10_000 {
            let arm = select.recv(&rx).unwrap();
            assert!(select.try_select().is_err());
            select.remove(arm);
        }
    });
    assert!(bytes < 16 * KIB, "{bytes} bytes kept");
}

/// The bytes that a `Select` and its channels keep, once all but the last `left` of many arms are
/// removed, for each state that the arms may be in.
fn kept_after_removing_arms(left: usize) -> [(&'static str, i64); 5] {
    const ARMS: usize = 20_000;
    [
        "unused",
        "idle receives",
        "waiting sends",
        "spent sends",
        "shared sends",
    ]
    .map(|state| {
        let ((_tx, empty), (full, _rx)) = (bounded::<u64>(1), bounded::<u64>(1));
        full.send(0).unwrap();
        let mut select = Select::<u64>::new();
        let ((), bytes) = kept(|| {
            for arm in 0..ARMS {
                match state {
                    "unused" | "idle receives" => select.recv(&empty).unwrap(),
                    "shared sends" if arm > 0 => select.also_send(&full, 0).unwrap(),
                    _ => select.send(&full, 1).unwrap(),
                };
                if state == "spent sends" {
                    select.take(arm);
                }
            }
            assert!(state == "unused" || select.try_select().is_err());
            (0..ARMS - left).for_each(|arm| _ = select.remove(arm));
        });
        assert_eq!(select.len(), left);
        (state, bytes)
    })
}

#[test]
fn a_select_gives_memory_back_once_its_arms_are_removed() {
    let kept = kept_after_removing_arms(0);
    assert!(kept.iter().all(|&(_, bytes)| bytes <= 64 * KIB), "{kept:?}");
}

#[test]
fn the_latest_arm_does_not_keep_the_memory_of_the_others() {
    let kept = kept_after_removing_arms(1);
    assert!(kept.iter().all(|&(_, bytes)| bytes <= 64 * KIB), "{kept:?}");
}

#[test]
fn a_dropped_channel_frees_everything() {
    let life = || {
        for (tx, rx) in [
            bounded(0),
            bounded(100),
            unbounded(),
            bounded_by(999, String::len),
        ] {
            abandon(rx.recv_async());
            let _ = tx.preallocate();
            (0..300).for_each(|n| drop(tx.force_send(format!("value {n}"))));
            let weak = ChannelHolder::from(rx).downgrade();
            tx.close_with("done");
            assert!(weak.is_closed());
        }
    };
    // The first use on a thread may set up state of that thread.
    life();
    assert_eq!(kept(life).1, 0);
}
