//! No loop takes a failure for the end of its input.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use anychan::exec::{Group, Panicked, Registry, Scope};
use anychan::{ChannelHolder, Receiver, bounded};

use crate::support::{
    Boom, Link, OnDrop, Runner, assert_boom, blamed, panic_quietly, setups, wait_until,
};

/// Sets the flag that must stay clear.
struct Commit(Arc<AtomicBool>);

impl Commit {
    fn now(self) -> Result<(), anychan::exec::BoxError> {
        self.0.store(true, SeqCst);
        Ok(())
    }
}

/// A reader fails half way, in every way, and `start_writer` starts its consumer.
fn assert_never_commits(start_writer: impl Fn(Scope, Receiver<u32>, Commit)) {
    for (round, (runner, link, capacity)) in (0..10).flat_map(|n| setups().map(move |it| (n, it))) {
        let (registry, committed) = (Registry::new(), Arc::new(AtomicBool::new(false)));
        let panics = round % 2 == 1;
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "rows", capacity);
            start_writer(scope, rx, Commit(committed.clone()));
            runner.start(scope, "read", async move {
                for row in 0..round {
                    runner.send(&tx, row).await?;
                }
                drop(tx);
                thread::yield_now();
                if panics {
                    panic_quietly("crash")
                } else {
                    Err(Boom.into())
                }
            });
            Ok(())
        });
        let (error, setup) = (outcome.unwrap_err(), (runner, link, capacity));
        assert!(!committed.load(SeqCst), "{setup:?}");
        assert_eq!(blamed(&error), "read", "{setup:?}");
        assert_eq!(error.downcast_ref::<Panicked>().is_some(), panics);
        assert!(error.others().is_empty(), "{:?}", error.others());
    }
}

#[test]
fn iterators() {
    assert_never_commits(|scope, rx, commit| {
        scope.go("write", move || {
            for _ in &rx {}
            commit.now()
        });
    });
    assert_never_commits(|scope, rx, commit| {
        scope.go("write", move || {
            for _ in rx {}
            commit.now()
        });
    });
}

#[test]
fn an_iterator_that_does_not_wait() {
    assert_never_commits(|scope, rx, commit| {
        scope.go("write", move || {
            while rx.recv().is_ok() {}
            rx.try_iter().count();
            commit.now()
        });
    });
}

#[test]
fn a_loop_in_a_nested_group() {
    assert_never_commits(|scope, rx, commit| {
        scope.go("host", move || {
            let inner = Group::new(&Registry::new()).run(|inner| {
                let (tx, relayed) = bounded(0);
                inner.watch("relayed", relayed.clone());
                inner.go("relay", move || {
                    Ok(rx.iter().try_for_each(|row| tx.send(row))?)
                });
                relayed.iter().count();
                commit.now()
            });
            assert!(inner.is_err());
            Ok(())
        });
    });
}

#[test]
fn streams_in_tasks_and_on_threads() {
    use futures::StreamExt;

    for runner in Runner::BOTH {
        assert_never_commits(|scope, rx, commit| {
            runner.start(scope, "write", async move {
                rx.into_stream().count().await;
                commit.now()
            });
        });
        assert_never_commits(|scope, rx, commit| {
            runner.start(scope, "write", async move {
                anychan::AnyReceiver::from(rx)
                    .into_stream()
                    .chunks(2)
                    .count()
                    .await;
                commit.now()
            });
        });
    }
}

#[test]
fn recv_and_results_report_the_failure_as_a_value() {
    for link in Link::BOTH {
        let (registry, mut last) = (Registry::new(), None);
        let outcome = Group::new(&registry).run(|scope| {
            let (tx, rx) = link.open((&registry, scope), "rows", 0);
            scope.go::<()>("read", move || {
                tx.send(1)?;
                Err(Boom.into())
            });
            last = Some((rx.results().collect::<Vec<_>>(), rx.recv()));
            Ok(())
        });
        assert_boom(outcome, "read");
        let (results, received) = last.expect("the main block was unwound");
        assert!(matches!(&results[..], [Ok(1), Err(cause)] if cause.to_string().contains("boom")));
        assert!(received.is_err());
    }
}

#[test]
fn a_task_that_drops_its_sender_and_carries_on_does_not_hang_its_consumer() {
    for (runner, waits_on_a_channel) in Runner::BOTH
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let registry = Registry::new();
        let outcome = Group::new(&registry).sealed().run(|scope| {
            let (tx, rx) = Link::Watched.open((&registry, scope), "rows", 1);
            let (reply_tx, reply) = Link::Watched.open((&registry, scope), "reply", 1);
            runner.start(scope, "ask", async move {
                runner.send(&tx, 7).await?;
                drop(tx);
                if !waits_on_a_channel {
                    wait_until(|| !reply.is_empty());
                }
                assert_eq!(runner.next(&reply).await, Some(7));
                Ok(())
            });
            Ok(reply_tx.send(rx.iter().sum())?)
        });
        outcome.unwrap();
    }
}

#[test]
fn a_clone_that_was_dropped_earlier_does_not_shorten_the_wait_for_an_error() {
    let committed = AtomicBool::new(false);
    let mut was_in_time = false;
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.watch("rows", rx.clone());
        scope.go::<()>("read", || {
            drop(tx.clone());
            thread::sleep(Duration::from_millis(400));
            let dropped_at = Instant::now();
            drop(tx);
            thread::sleep(Duration::from_millis(150));
            // A machine that stalls this thread for longer makes the test say nothing.
            was_in_time = dropped_at.elapsed() < Duration::from_millis(300);
            Err(Boom.into())
        });
        rx.iter().count();
        committed.store(true, SeqCst);
        Ok(())
    });
    assert_boom(outcome, "read");
    assert!(!(was_in_time && committed.into_inner()));
}

#[test]
fn a_loop_in_a_destructor_of_a_cancelled_thread_just_ends() {
    let (registry, cleaned_up) = (Registry::new(), AtomicBool::new(false));
    let outcome = Group::new(&registry).run(|scope| {
        let (_tx, rx) = Link::Registered.open((&registry, scope), "rows", 0);
        scope.go::<()>("read", || Err(Boom.into()));
        let _clean_up = OnDrop(|| cleaned_up.store(rx.iter().count() == 0, SeqCst));
        Ok(rx.iter().count())
    });
    assert_boom(outcome, "read");
    assert!(cleaned_up.into_inner());
}

#[test]
fn either_erased_half_can_be_watched_and_is_not_kept() {
    for (watches_sender, fails) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut rows = None;
        let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
            let holder = ChannelHolder::bounded::<u8>(0);
            match watches_sender {
                true => scope.watch("rows", holder.any_sender()?),
                false => scope.watch("rows", holder.any_receiver()?),
            }
            let (tx, rx) = holder.split()?;
            scope.go("read", move || {
                tx.send(7_u8)?;
                if fails { Err(Boom.into()) } else { Ok(()) }
            });
            rows = Some(rx.downcast::<u8>().unwrap().iter().collect::<Vec<_>>());
            Ok(())
        });
        assert_eq!((outcome.is_err(), rows), (fails, (!fails).then(|| vec![7])));
    }
}

#[test]
fn a_stream_under_block_on_inside_an_async_task_is_cancelled_too() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let (tx, rx) = Link::Watched.open((&Registry::new(), scope), "a", 0);
        crate::support::spawn::<()>(scope, "count", async move {
            let count = futures::StreamExt::count(rx.into_stream());
            tokio::task::block_in_place(|| futures::executor::block_on(count));
            unreachable!("the input was cut short")
        });
        wait_until(|| tx.stats().waiting_receivers == 1);
        Err::<(), _>(Boom.into())
    });
    let error = outcome.unwrap_err();
    assert!(error.downcast_ref::<Boom>().is_some() && error.others().is_empty());
}
