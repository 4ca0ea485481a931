//! The child of a `fork` has only the thread that forked, and must not wait for any other.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::alone;
use crate::support::*;
use crate::timers::{Timer, timers};

/// Runs `work` in a forked child, and expects it neither to panic nor to hang.
#[track_caller]
fn in_a_child(work: impl FnOnce()) {
    const PATIENCE_IN_SECONDS: u32 = 30;
    // SAFETY: the child uses only the allocator, which the C library keeps usable, and what is
    // under test. It never returns into the test harness.
    let child = unsafe { libc::fork() };
    assert!(child >= 0, "the fork failed");
    if child == 0 {
        // SAFETY: this has no preconditions. The signal ends a child that hangs.
        unsafe { libc::alarm(PATIENCE_IN_SECONDS) };
        let has_failed = catch_unwind(AssertUnwindSafe(work)).is_err();
        // SAFETY: this has no preconditions.
        unsafe { libc::_exit(has_failed.into()) };
    }
    let mut status = 0;
    // SAFETY: `status` is valid for writes.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    let hangs = libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGALRM;
    assert!(!hangs, "the child hangs");
    assert_eq!(status, 0, "the child failed");
}

/// Forks many times while another thread, after `prepare`, runs `step` in a loop.
fn beside_a_busy_thread(
    prepare: impl FnOnce() + Send + 'static,
    step: impl Fn() + Send + 'static,
    child: impl Fn(),
) {
    let (steps, is_over) = (
        Arc::new(AtomicUsize::new(0)),
        Arc::new(AtomicBool::new(false)),
    );
    let busy = spawn({
        let (steps, is_over) = (steps.clone(), is_over.clone());
        move || {
            prepare();
            while !is_over.load(SeqCst) {
                step();
                steps.fetch_add(1, SeqCst);
            }
        }
    });
    for _ in 0..40 {
        let before = steps.load(SeqCst);
        wait_until("the thread is busy", || steps.load(SeqCst) > before + 100);
        in_a_child(&child);
    }
    is_over.store(true, SeqCst);
    busy.join();
}

#[test]
fn a_timer_fires_in_the_child_after_one_has_fired_in_the_parent() {
    let name = "fork::a_timer_fires_in_the_child_after_one_has_fired_in_the_parent";
    alone(name, || {
        for timer in timers() {
            block_on(timer.sleep(BRIEF * 5));
            in_a_child(|| block_on(timer.sleep(BRIEF * 5)));
        }
    });
}

#[test]
fn a_timer_fires_in_the_child_while_one_is_pending_in_the_parent() {
    let name = "fork::a_timer_fires_in_the_child_while_one_is_pending_in_the_parent";
    alone(name, || {
        for timer in timers() {
            let mut pending = Some(Task::waiting(timer.sleep(AGES)));
            // By the time that this fires, the timer thread has finished starting.
            block_on(timer.sleep(BRIEF));
            in_a_child(|| {
                block_on(timer.sleep(BRIEF * 5));
                drop(pending.take());
                block_on(timer.sleep(BRIEF * 5));
            });
            block_on(timer.sleep(BRIEF));
        }
    });
}

#[test]
fn a_timer_fires_in_the_child_while_another_thread_sets_timers() {
    let name = "fork::a_timer_fires_in_the_child_while_another_thread_sets_timers";
    alone(name, || {
        // This keeps the timer thread alive, so that no fork catches the parent starting one.
        let _pending = Task::waiting(Timer::After.sleep(AGES));
        block_on(Timer::After.sleep(BRIEF));
        beside_a_busy_thread(
            || (),
            || drop(Task::waiting(Timer::After.sleep(AGES))),
            || block_on(Timer::After.sleep(BRIEF)),
        );
    });
}

#[test]
fn a_channel_works_in_the_child_while_another_thread_uses_another() {
    let name = "fork::a_channel_works_in_the_child_while_another_thread_uses_another";
    alone(name, || {
        let idle = [Some(1), Some(64), None].map(holder_of::<u32>);
        let elsewhere = holder_of::<u32>(None);
        let echo = |holder: &anychan::ChannelHolder, count| {
            let (tx, rx) = (holder.sender().unwrap(), holder.receiver().unwrap());
            (0..count).for_each(|n: u32| assert_eq!((tx.send(n), rx.recv()), (Ok(()), Ok(n))));
        };
        // The busy thread is the last to have used the idle channels, and has used them a lot.
        let used = idle.clone();
        let prepare = move || used.iter().for_each(|holder| echo(holder, 50_000));
        let child = || {
            for (interface, holder) in interfaces().with(&idle) {
                let (tx, rx) = interface.ends_of::<u32>(holder);
                assert_eq!(
                    (tx.try_send(1), rx.len(), rx.try_recv()),
                    (Ok(()), 1, Ok(1))
                );
                assert_eq!((tx.send(2), rx.recv()), (Ok(()), Ok(2)));
            }
            assert!(idle.iter().all(|holder| holder.close()));
        };
        beside_a_busy_thread(prepare, move || echo(&elsewhere, 20), child);
    });
}
