use std::thread;
use std::time::Duration;

use anychan::bridge::{from_crossbeam, to_crossbeam};
use anychan::{ChannelHolder, ErrorKind, Receiver, bounded, unbounded};
use crossbeam_channel as crossbeam;

use crate::support::wait_until;

#[test]
fn order_and_closing_carry_there_and_back() {
    for capacity in [0, 1, 64] {
        let (tx, ours) = bounded(capacity);
        let (theirs, there) = to_crossbeam(ours);
        let (ours_again, back) = from_crossbeam(theirs);
        thread::spawn(move || (0..2000).try_for_each(|n| tx.send(n)));
        assert!(ours_again.iter().eq(0..2000));
        assert_eq!((there.join(), back.join()), (None, None));
    }
}

#[test]
fn an_adopted_receiver_works_as_a_holder_and_closes_with_its_source() {
    let (tx, theirs) = crossbeam::unbounded();
    let (ours, bridge) = from_crossbeam(theirs);
    let holder = ChannelHolder::from(ours);
    tx.send(7_u8).unwrap();
    drop(tx);
    assert_eq!(
        holder.recv::<bool>().unwrap_err().kind(),
        ErrorKind::TypeMismatch
    );
    assert_eq!(holder.recv::<u8>().unwrap(), 7);
    assert_eq!(holder.recv::<u8>().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(bridge.join(), None);
}

#[test]
fn a_close_reaches_crossbeam_after_the_backlog() {
    let (tx, ours) = unbounded();
    tx.send_many(&mut vec![1, 2, 3]).unwrap();
    let (theirs, bridge) = to_crossbeam(ours);
    tx.close();
    assert!(theirs.iter().eq([1, 2, 3]));
    assert_eq!(bridge.join(), None);
}

#[test]
fn back_pressure_carries_across_with_one_value_in_between() {
    let (tx, theirs) = crossbeam::bounded(2);
    let (_ours, bridge) = from_crossbeam(theirs);
    (0..3).for_each(|n| tx.send(n).unwrap());
    assert!(
        tx.send_timeout(3, Duration::from_millis(30))
            .unwrap_err()
            .is_timeout()
    );
    assert_eq!(bridge.stop(), Some(0));

    let (tx, ours) = bounded(2);
    let (_theirs, bridge) = to_crossbeam(ours);
    (0..3).for_each(|n| tx.send(n).unwrap());
    assert!(
        tx.send_timeout(3, Duration::from_millis(30))
            .unwrap_err()
            .is_timeout()
    );
    assert_eq!(bridge.stop(), Some(0));
}

#[test]
fn polling_and_async_receivers_get_values() {
    let (tx, ours) = unbounded();
    let (theirs, _detached) = to_crossbeam(ours);
    tx.send(1).unwrap();
    wait_until(|| theirs.try_recv() == Ok(1));

    let (ours, _detached) = from_crossbeam(theirs);
    tx.send_many(&mut vec![2, 3]).unwrap();
    wait_until(|| ours.try_recv() == Ok(2));
    assert_eq!(futures::executor::block_on(ours.recv_async()), Ok(3));
}

#[test]
fn an_adopting_bridge_ends_with_our_side_whether_quiet_or_holding_a_value() {
    type End = fn(Receiver<u8>) -> Option<Receiver<u8>>;
    let ends: [End; 3] = [
        |_| None,
        |rx| rx.close().then_some(rx),
        |rx| rx.abort("why").then_some(rx),
    ];
    for end in ends {
        for held in [None, Some(7)] {
            let (tx, theirs) = crossbeam::bounded(0);
            let (ours, bridge) = from_crossbeam(theirs);
            held.into_iter().for_each(|value| tx.send(value).unwrap());
            assert!(!bridge.is_finished());
            let _kept = end(ours);
            wait_until(|| bridge.is_finished());
            assert_eq!(bridge.join(), held);
            assert_eq!(tx.send(8), Err(crossbeam::SendError(8)));
        }
    }
}

#[test]
fn an_offering_bridge_returns_the_value_that_finds_crossbeam_gone() {
    for dropped_first in [true, false] {
        let (tx, ours) = bounded(0);
        let (theirs, bridge) = to_crossbeam(ours);
        let kept = (!dropped_first).then_some(theirs);
        tx.send(7).unwrap();
        drop(kept);
        assert_eq!(bridge.join(), Some(7));
        assert_eq!(tx.send(8).unwrap_err().0, 8);
    }
}

#[test]
fn stop_ends_a_quiet_bridge_and_both_its_sides() {
    let (tx, ours) = bounded::<u8>(1);
    let (theirs, bridge) = to_crossbeam(ours);
    wait_until(|| tx.stats().waiting_receivers == 1);
    assert_eq!(bridge.stop(), None);
    assert!(tx.is_closed() && theirs.recv().is_err());

    let (tx, theirs) = crossbeam::bounded::<u8>(1);
    let (ours, bridge) = from_crossbeam(theirs);
    assert_eq!(bridge.stop(), None);
    assert!(tx.send(1).is_err() && ours.recv().is_err());
}

#[test]
fn a_bridge_runs_on_without_its_handle() {
    let (tx, ours) = bounded(0);
    let (theirs, _) = to_crossbeam(ours);
    let (ours_again, _) = from_crossbeam(theirs);
    thread::spawn(move || (0..10).try_for_each(|n| tx.send(n)));
    assert!(ours_again.iter().eq(0..10));
}

#[test]
fn every_value_is_delivered_returned_or_left_however_the_bridges_end() {
    for round in 0..400 {
        let (tx, source) = unbounded();
        tx.send_many(&mut (0..20).collect()).unwrap();
        let (theirs, there) = to_crossbeam(source.clone());
        let (ours, back) = from_crossbeam(theirs);
        let mut seen: Vec<i32> = ours.iter().take(round % 10).collect();
        let (first, second) = if round % 3 == 0 {
            drop(ours);
            (back.join(), there.join())
        } else {
            let reader = thread::spawn(move || ours.iter().collect::<Vec<_>>());
            let caught = match round % 3 {
                1 => (back.stop(), there.stop()),
                _ => {
                    let second = there.stop();
                    (back.join(), second)
                }
            };
            seen.extend(reader.join().unwrap());
            caught
        };
        seen.extend(first.into_iter().chain(second).chain(source.try_iter()));
        assert!(seen.iter().copied().eq(0..20), "round {round}: {seen:?}");
    }
}

/// Counts the wake-ups of each bridge's thread, which the kernel reports.
#[test]
fn a_quiet_bridge_does_not_wake() {
    if !cfg!(target_os = "linux") {
        return println!("skipped: it reads /proc, which only Linux has");
    }
    let statuses = || -> Vec<(std::path::PathBuf, String)> {
        let threads = std::fs::read_dir("/proc/self/task").unwrap();
        let status = |thread: std::fs::DirEntry| {
            let text = std::fs::read_to_string(thread.path().join("status")).ok()?;
            let asleep = text.contains("anychan-bridge") && text.contains("(sleeping)");
            let switches = text
                .lines()
                .filter(|line| line.contains("ctxt_switches"))
                .collect();
            asleep.then(|| (thread.path(), switches))
        };
        threads.filter_map(|thread| status(thread.ok()?)).collect()
    };
    let (_tx, ours) = bounded::<u8>(1);
    let (theirs, _there) = to_crossbeam(ours);
    let (_ours_again, _back) = from_crossbeam(theirs);
    wait_until(|| {
        let before = statuses();
        thread::sleep(Duration::from_millis(300));
        statuses()
            .iter()
            .filter(|status| before.contains(status))
            .count()
            >= 2
    });
}

#[test]
fn a_bridge_prints_whether_it_has_finished() {
    let (_tx, theirs) = crossbeam::unbounded::<u8>();
    let (_ours, bridge) = from_crossbeam(theirs);
    assert_eq!(format!("{bridge:?}"), "Bridge { finished: false, .. }");
}
