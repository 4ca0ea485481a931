//! Which error a group returns: the blame passes to whoever closed the channel that a failing task
//! last found closed, if that one fails too.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anychan::exec::{BoxError, Group, GroupError, Registry};
use anychan::{
    AnyReceiver, AnySender, ChannelHolder, Receiver, RecvError, Select, Sender, bounded, select,
};
use anyhow::Context;

use crate::support::{
    Boom, LONG, OnDrop, assert_boom, blamed, expect, panic_quietly, spawn, wait_until,
};

#[test]
fn the_first_of_two_real_errors_wins() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go::<()>("second", move || {
            wait_until(|| scope.check().is_err());
            Err("later".into())
        });
        scope.go::<()>("first", || Err(Boom.into()));
        Ok(())
    });
    assert_boom(outcome, "first");
}

type Partner = fn(Sender<Vec<u8>>, Receiver<Vec<u8>>) -> Result<(), BoxError>;

/// The worst order: the culprit drops its handles, and reports only after its partner's error has
/// been announced.
fn race(partner: Partner) -> GroupError {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let ((to_culprit, input), (output, from_culprit)) = (bounded(0), bounded(0));
        scope.go("partner", move || partner(to_culprit, from_culprit));
        scope.go::<()>("culprit", move || {
            drop((input, output));
            wait_until(|| scope.check().is_err());
            Err(Boom.into())
        });
        Ok(())
    });
    outcome.unwrap_err()
}

#[track_caller]
fn assert_blame_passes(partner: Partner) {
    assert_boom::<()>(Err(race(partner)), "culprit");
}

#[test]
fn the_blame_passes_through_typed_closed_errors() {
    assert_blame_passes(|tx, _| Ok(tx.send(vec![1])?));
    assert_blame_passes(|tx, _| Ok(tx.send_timeout(vec![1], LONG)?));
    assert_blame_passes(|tx, _| Ok(tx.send_many(&mut vec![vec![1]])?));
    assert_blame_passes(|_, rx| Ok(rx.recv().map(drop)?));
    assert_blame_passes(|_, rx| Ok(rx.recv_timeout(LONG).map(drop)?));
    assert_blame_passes(|tx, rx| {
        wait_until(|| rx.is_closed() && tx.is_closed());
        Ok(rx.try_recv().map(drop)?)
    });
    assert_blame_passes(|tx, _| {
        wait_until(|| tx.is_closed());
        Ok(tx.try_send(vec![1])?)
    });
}

#[test]
fn the_blame_passes_through_erased_closed_errors() {
    assert_blame_passes(|tx, _| Ok(AnySender::from(tx).send(vec![1_u8])?));
    assert_blame_passes(|_, rx| Ok(AnyReceiver::from(rx).recv_any().map(drop)?));
}

#[test]
fn the_blame_passes_through_wrapped_closed_errors() {
    assert_blame_passes(|tx, _| Ok(tx.send(vec![1]).map_err(anyhow::Error::from)?));
    assert_blame_passes(|tx, _| {
        Ok(AnySender::from(tx)
            .send(vec![1_u8])
            .map_err(anyhow::Error::from)?)
    });
    assert_blame_passes(|_, rx| Ok(rx.recv().map(drop).context("no batch")?));
    assert_blame_passes(|_, rx| {
        Ok(rx
            .recv()
            .map(drop)
            .map_err(|error| format!("no batch: {error}"))?)
    });
}

#[test]
fn the_blame_passes_through_unwrapped_closed_errors() {
    assert_blame_passes(|tx, _| expect(tx.send(vec![1])));
    assert_blame_passes(|tx, _| expect(tx.send_timeout(vec![1], LONG)));
    assert_blame_passes(|_, rx| expect(rx.recv()));
    assert_blame_passes(|_, rx| expect(rx.recv_timeout(LONG)));
    assert_blame_passes(|tx, _| expect(AnySender::from(tx).send(vec![1_u8])));
    assert_blame_passes(|_, rx| expect(AnyReceiver::from(rx).recv_any()));
}

#[test]
fn the_blame_passes_to_a_task_that_closed_with_a_cause() {
    type Use = fn(&ChannelHolder) -> Result<(), BoxError>;
    let uses: [Use; 4] = [
        |channel| Ok(channel.send(1_u8)?),
        |channel| {
            Ok(channel
                .recv::<u8>()
                .map(drop)
                .map_err(anyhow::Error::from)?)
        },
        |channel| expect(channel.send(1_u8)),
        |channel| expect(channel.recv::<u8>()),
    ];
    for use_it in uses {
        let channel = &ChannelHolder::bounded::<u8>(0);
        let outcome = Group::new(&Registry::new()).run(|scope| {
            scope.go("partner", move || use_it(channel));
            scope.go::<()>("culprit", move || {
                channel.abort("some cause");
                wait_until(|| scope.check().is_err());
                Err(Boom.into())
            });
            Ok(())
        });
        assert_boom(outcome, "culprit");
    }
}

#[test]
fn a_channel_that_the_later_task_did_not_close_passes_no_blame() {
    let error = race(|_, _| {
        let own = ChannelHolder::bounded::<u8>(0);
        own.abort("some cause");
        Ok(own.send(1_u8)?)
    });
    assert_eq!(blamed(&error), "partner");
}

#[test]
fn a_channel_error_other_than_closed_passes_no_blame() {
    type Misuse = fn(&ChannelHolder) -> Result<(), BoxError>;
    let misuses: [Misuse; 4] = [
        |holder| Ok(holder.send(true)?),
        |holder| Ok(holder.try_send(1_u8)?),
        |holder| {
            Ok(holder
                .receiver::<u8>()?
                .recv_timeout(Duration::ZERO)
                .map(drop)?)
        },
        |holder| expect(holder.try_recv::<u8>()),
    ];
    for misuse in misuses {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let first = scope.go("misuse", || misuse(&ChannelHolder::bounded::<u8>(0)));
            assert!(first.join().is_err());
            Err::<(), _>(Boom.into())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "misuse");
    }
}

#[test]
fn the_real_error_wins_every_race_down_a_chain() {
    for round in 0..200 {
        let outcome = Group::new(&Registry::new()).sealed().run(|scope| {
            let (head, mut input) = bounded::<u32>(round % 2);
            for stage in 0..4 {
                let (output, next) = bounded(round % 2);
                scope.watch("link", next.clone());
                let fails = stage == round % 4;
                scope.go::<()>(if fails { "culprit" } else { "relay" }, move || {
                    loop {
                        match input.recv()? {
                            3 if fails => return Err(Boom.into()),
                            n => output.send(n)?,
                        }
                    }
                });
                input = next;
            }
            scope.go("source", move || Ok((0..).try_for_each(|n| head.send(n))?));
            Ok(input.iter().count())
        });
        assert_boom(outcome, "culprit");
    }
}

#[test]
fn a_closed_error_is_returned_when_there_is_no_other() {
    let registry = Registry::new();
    let (closed, open) = (
        registry.create("a", "u8", 0).unwrap(),
        registry.create("b", "u8", 0).unwrap(),
    );
    closed.close();
    let outcome = Group::new(&registry).run(|scope| {
        scope.go("too eager", || Ok(closed.receiver::<u8>()?.recv()?));
        Ok(open.recv::<u8>()?)
    });
    let error = outcome.unwrap_err();
    assert_eq!(blamed(&error), "too eager");
    assert_eq!(error.downcast_ref(), Some(&RecvError));
}

#[test]
fn a_panic_is_blamed_for_the_cause_that_its_dropped_sender_leaves() {
    let outcome = Group::new(&Registry::new()).run::<()>(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.go::<()>("crash", move || {
            let _dropped_last = OnDrop(|| wait_until(|| scope.check().is_err()));
            let _dropped_first = tx;
            panic_quietly("index out of range")
        });
        assert_eq!(rx.iter().count(), 0);
        Err(rx.cause().unwrap().into())
    });
    assert_eq!(blamed(&outcome.unwrap_err()), "crash");
}

#[test]
fn an_error_that_only_sounds_like_a_closed_channel_keeps_the_blame() {
    #[derive(Debug)]
    enum Database {
        Disconnected,
    }
    let look_alikes: [fn() -> Result<(), BoxError>; 2] = [
        || expect(Err::<(), _>(Database::Disconnected)),
        || Err("ssh failed: the channel is closed".into()),
    ];
    for fail in look_alikes {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let (tx, rx) = bounded::<u8>(0);
            scope.watch("rows", rx.clone());
            scope.go("query", move || {
                let _dropped_last = OnDrop(|| wait_until(|| scope.check().is_err()));
                let _dropped_first = tx;
                fail()
            });
            expect(rx.recv())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "query");
    }
}

#[test]
fn the_blame_passes_through_every_kind_of_call_and_any_words() {
    use futures::executor::block_on;

    assert_blame_passes(|_, rx| Ok(rx.recv().map(drop).map_err(|_| "my own words")?));
    assert_blame_passes(|_, rx| Err(format!("only {} rows", rx.iter().count()).into()));
    assert_blame_passes(|_, rx| Ok(rx.recv_many(&mut Vec::new(), 2).map(drop)?));
    assert_blame_passes(|_, rx| {
        Ok(rx
            .fill_deadline(&mut Vec::new(), 2, Instant::now() + LONG)
            .map(drop)?)
    });
    assert_blame_passes(|_, rx| select! { recv(rx) -> it => Ok(it.map(drop)?) });
    assert_blame_passes(|tx, _| select! { send(tx, &mut Some(vec![])) -> it => Ok(it?) });
    assert_blame_passes(|_, rx| {
        let mut select = Select::new();
        select.recv(&rx)?;
        Err(format!("{:?}", select.select()?).into())
    });
    assert_blame_passes(|tx, _| Ok(block_on(tx.send_async(vec![]))?));
    assert_blame_passes(|_, rx| Ok(block_on(rx.recv_async()).map(drop)?));
    assert_blame_passes(|tx, _| {
        block_on(tx.closed_async());
        Err("nobody listens".into())
    });
}

#[test]
fn errors_of_other_channels_and_timeouts_keep_the_blame() {
    type Fail = fn() -> Result<(), BoxError>;
    let failures: [Fail; 3] = [
        || Err(format!("worker died: {}", crossbeam_channel::RecvError).into()),
        || expect(mpsc::channel::<u8>().1.recv_timeout(Duration::ZERO)),
        || {
            let (tx, _rx) = bounded(0);
            expect(tx.send_timeout(1, Duration::ZERO))
        },
    ];
    for (fail, is_async) in failures
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let outcome = Group::new(&Registry::new()).run(|scope| {
            let (tx, rx) = bounded::<u8>(0);
            scope.watch("rows", rx.clone());
            scope.go("partner", move || {
                Ok(tx.send(1).map_err(|_| "my own words")?)
            });
            let culprit = move || {
                drop(rx);
                fail()
            };
            match is_async {
                true => spawn(scope, "culprit", async { culprit() }),
                false => drop(scope.go("culprit", culprit)),
            }
            Ok(())
        });
        assert_eq!(blamed(&outcome.unwrap_err()), "culprit");
    }
}

#[test]
fn a_producer_that_unwraps_a_failed_join_is_not_blamed_for_its_earlier_close() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        scope.go("producer", move || {
            let (tx, rx) = bounded::<u8>(0);
            let consumer = scope.go::<()>("consumer", move || {
                assert!(rx.recv().is_err());
                Err(Boom.into())
            });
            tx.close();
            expect(consumer.join())
        });
        Ok(())
    });
    assert_boom(outcome, "consumer");
}

#[test]
fn the_other_failures_are_reachable_in_the_order_of_their_reports() {
    let error = race(|tx, _| Ok(tx.send(vec![1])?));
    assert_eq!(
        error.others().iter().map(blamed).collect::<Vec<_>>(),
        ["partner"]
    );

    let outcome = Group::new(&Registry::new()).run(|scope| {
        let first = scope.go::<()>("first", || Err(Boom.into()));
        let passed_on = first.join().unwrap_err();
        assert!(passed_on.others().is_empty());
        scope.go::<()>("second", move || {
            scope.go::<()>("echo", move || Ok(scope.check()?));
            Err("later".into())
        });
        Err::<(), _>(passed_on.into())
    });
    let error = outcome.unwrap_err();
    assert_eq!(blamed(&error), "first");
    assert_eq!(
        error.others().iter().map(blamed).collect::<Vec<_>>(),
        ["second"]
    );
}

#[test]
fn the_blame_passes_to_a_consumer_whose_receiver_was_not_the_last_to_go() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.watch("rows", rx.clone());
        let input = rx.clone();
        scope.go("partner", move || Ok(tx.send(1)?));
        scope.go::<()>("culprit", move || {
            drop(input);
            wait_until(|| scope.check().is_err());
            Err(Boom.into())
        });
        wait_until(|| rx.stats().receivers == 1);
        Ok(())
    });
    assert_boom(outcome, "culprit");
}

#[test]
fn a_producer_that_gives_up_on_hearing_of_the_failure_is_not_blamed() {
    let outcome = Group::new(&Registry::new()).run(|scope| {
        let (tx, rx) = bounded::<u8>(0);
        scope.go::<()>("produce", move || {
            tx.close();
            wait_until(|| scope.check().is_err());
            Err("cancelled".into())
        });
        scope.go::<()>("store", move || {
            rx.iter().count();
            Err(Boom.into())
        });
        Ok(())
    });
    assert_boom(outcome, "store");
}

#[test]
fn a_task_that_rewords_the_error_of_one_that_it_awaits_is_not_blamed() {
    let outcome = crate::support::run_async::<(), _>(&Registry::new(), async |scope| {
        let (tx, rx) = bounded::<u8>(0);
        tx.close();
        let store = scope.task::<(), _>("store".to_owned(), async move {
            assert!(rx.recv_async().await.is_err());
            Err(Boom.into())
        });
        store.await.map_err(|_| "storing failed".into())
    });
    assert_boom(outcome, "store");
}
