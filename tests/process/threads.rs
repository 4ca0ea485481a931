//! The only thread that the core starts serves async timers, and only while one is pending.

use std::fs;

use anychan::{after, never, select, tick};

use crate::alone;
use crate::support::*;
use crate::timers::timers;

fn thread_count() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn sending_and_receiving_start_no_thread() {
    alone("threads::sending_and_receiving_start_no_thread", || {
        let before = thread_count();
        for (interface, capacity) in interfaces().with([Some(1000), None]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            for n in 0..600 {
                tx.send_all([n]);
                // Often enough to see a thread that lives only briefly.
                assert!(n % 8 != 0 || thread_count() == before, "a thread started");
            }
            assert_eq!((rx.len(), tx.close(), rx.drain().len()), (600, true, 600));
            assert_eq!(thread_count(), before);
        }
    });
}

#[test]
fn waiting_starts_no_thread_unless_a_task_waits_for_the_clock() {
    let name = "threads::waiting_starts_no_thread_unless_a_task_waits_for_the_clock";
    alone(name, || {
        let before = thread_count();
        for (interface, capacity) in interfaces().with([0, 1]) {
            let (tx, rx) = interface.channel::<u32>(capacity);
            assert_eq!(rx.recv_timeout(BRIEF), Err(Timeout));
            let _receive = Task::waiting(rx.receiving());
            let _closed = Task::waiting(tx.closed_async());
            assert_eq!(thread_count(), before);
        }
        let (_unused, never) = (after(AGES), never::<()>());
        let _forever = Task::waiting(never.recv_async());
        after(BRIEF).recv().unwrap();
        select! { recv(tick(BRIEF)) -> due => _ = due.unwrap() }
        assert_eq!(thread_count(), before);
    });
}

#[test]
fn the_timer_thread_ends_once_its_timers_have_fired() {
    let name = "threads::the_timer_thread_ends_once_its_timers_have_fired";
    alone(name, || {
        let before = thread_count();
        for timer in timers() {
            block_on(timer.sleep(BRIEF * 5));
            wait_until("the thread is gone", || thread_count() == before);
        }
    });
}

#[test]
fn the_timer_thread_ends_once_its_timers_are_dropped() {
    let name = "threads::the_timer_thread_ends_once_its_timers_are_dropped";
    alone(name, || {
        let before = thread_count();
        for timer in timers() {
            let [first, second] = [(); 2].map(|()| Task::waiting(timer.sleep(AGES)));
            assert_eq!(thread_count(), before + 1);
            drop(first);
            block_on(timer.sleep(BRIEF));
            assert_eq!(thread_count(), before + 1);
            drop(second);
            wait_until("the thread is gone", || thread_count() == before);
        }
    });
}

#[test]
fn a_timer_that_is_set_as_the_thread_ends_still_fires() {
    let name = "threads::a_timer_that_is_set_as_the_thread_ends_still_fires";
    alone(name, || {
        let sleepers = spawn_each(2, |_| {
            || {
                for (timer, n) in timers().with(0..100) {
                    drop(Task::waiting(timer.sleep(AGES)));
                    block_on(timer.sleep(BRIEF / 500 * n));
                }
            }
        });
        join_all(sleepers);
    });
}
