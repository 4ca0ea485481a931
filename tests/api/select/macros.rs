//! What the four macros have in common is written once, in `suite!`.

use anychan::{
    AnyValue, ChannelHolder, RecvError, SendError, bounded, never, select, select_async,
    select_biased, select_biased_async, unbounded,
};

use crate::support::*;

/// Each body is an async block, so that it suits the macros that await and those that block.
macro_rules! suite {
    ($select:ident) => {
        mod $select {
            use super::*;

            #[test]
            fn exactly_one_ready_arm_runs() {
                block_on(async {
                    let ((first, numbers), (second, words), (tx, rx)) =
                        (bounded(1), bounded(1), bounded(1));
                    first.send(1).unwrap();
                    second.send("one").unwrap();
                    let mut next = Some('a');
                    for left in (0..3).rev() {
                        $select! {
                            recv(numbers) -> number => assert_eq!(number, Ok(1)),
                            recv(words) -> word => assert_eq!(word, Ok("one")),
                            send(tx, &mut next) -> sent => assert_eq!(sent, Ok(())),
                        }
                        assert_eq!(
                            numbers.len() + words.len() + usize::from(next.is_some()),
                            left
                        );
                    }
                    assert_eq!(rx.try_recv(), Ok('a'));
                });
            }

            #[test]
            fn a_send_arm_keeps_a_value_that_it_does_not_deliver() {
                block_on(async {
                    let ((tx, rx), (ready, other)) = (bounded(0), bounded(1));
                    let mut next = Some(String::from("kept"));
                    ready.send(()).unwrap();
                    for expected in ["lost", "timed out", "closed"] {
                        if expected == "closed" {
                            rx.close();
                        }
                        let outcome = $select! {
                            send(tx, &mut next) -> sent => match sent {
                                Ok(()) => "sent",
                                Err(SendError(())) => "closed",
                            },
                            recv(other) -> _ => "lost",
                            default(BRIEF) => "timed out",
                        };
                        assert_eq!((outcome, next.as_deref()), (expected, Some("kept")));
                    }
                });
            }

            #[test]
            fn none_switches_a_send_arm_off_even_on_a_closed_channel() {
                block_on(async {
                    let ((open, _rx), (closed, _)) = (bounded::<u32>(1), bounded::<u32>(1));
                    let chosen = $select! {
                        send(open, &mut None) -> _ => "open",
                        send(closed, &mut None) -> _ => "closed",
                        default => "default",
                    };
                    assert_eq!(chosen, "default");
                });
            }

            #[test]
            fn no_live_arm_and_no_default_panics() {
                let (tx, _rx) = bounded::<u32>(1);
                let message = panic_message(|| {
                    block_on(async {
                        $select! { send(tx, &mut None) -> _ => {} }
                    })
                });
                assert!(
                    message.contains("select") && message.contains("arm"),
                    "{message}"
                );
            }

            #[test]
            fn operands_are_evaluated_once_and_in_order() {
                block_on(async {
                    let ((tx, _rx), (_tx, rx)) = (bounded(0), bounded::<u32>(0));
                    let (mut order, mut next) = (Vec::new(), Some(0));
                    $select! {
                        recv({ order.push(1); &rx }) -> _ => {}
                        send({ order.push(2); &tx }, { order.push(3); &mut next }) -> _ => {}
                        recv({ order.push(4); never::<u32>() }) -> _ => {}
                        default({ order.push(5); BRIEF }) => order.push(6),
                    }
                    assert_eq!(order, [1, 2, 3, 4, 5, 6]);
                });
            }

            #[test]
            fn a_body_may_reuse_what_the_operands_borrowed() {
                block_on(async {
                    let (tx, mut rx) = bounded(1);
                    let mut next = Some(0);
                    let mut received = Vec::new();
                    while !tx.is_closed() {
                        $select! {
                            send(tx, &mut next) -> _ => next = Some(received.len() + 1),
                            recv(rx) -> number => {
                                received.push(number.unwrap());
                                if received.len() == 3 {
                                    rx = never();
                                }
                            }
                        }
                    }
                    assert_eq!(received, [0, 1, 2]);
                });
            }

            #[test]
            fn a_body_may_continue_break_return_or_fail() {
                async fn sum(values: &[i32]) -> Result<i32, RecvError> {
                    let (tx, rx) = unbounded();
                    tx.send_many(&mut values.to_vec()).unwrap();
                    drop(tx);
                    let mut sum = 0;
                    loop {
                        sum += $select! {
                            recv(never::<i32>()) -> _ => unreachable!(),
                            recv(rx) -> value => match value? {
                                0 => break,
                                1 => continue,
                                ..0 => return Ok(-1),
                                value => std::future::ready(value).await,
                            },
                        };
                    }
                    Ok(sum)
                }
                assert_eq!(block_on(sum(&[2, 1, 3, 0, 9])), Ok(5));
                assert_eq!(block_on(sum(&[2, -7])), Ok(-1));
                assert_eq!(block_on(sum(&[2])), Err(RecvError));
            }

            #[test]
            fn typed_and_erased_operands_mix() {
                block_on(async {
                    let holder = ChannelHolder::bounded::<u8>(1);
                    let (any_tx, any_rx) = ChannelHolder::bounded::<u8>(1).split().unwrap();
                    let (tx, rx) = bounded(1);
                    tx.send(7_u8).unwrap();
                    let (mut first, mut second) = (None, None);
                    let relayed = loop {
                        $select! {
                            recv(rx) -> value => first = Some(AnyValue::new(value.unwrap())),
                            send(holder, &mut first) -> sent => sent.unwrap(),
                            recv(holder) -> value => second = Some(value.unwrap()),
                            send(any_tx, &mut second) -> sent => sent.unwrap(),
                            recv(any_rx) -> value => break value.unwrap(),
                        }
                    };
                    assert_eq!(relayed.downcast::<u8>().unwrap(), 7);
                });
            }

            #[test]
            fn a_select_never_pairs_with_itself() {
                block_on(async {
                    let (tx, rx) = bounded(0);
                    let mut next = Some(1);
                    $select! {
                        send(tx, &mut next) -> _ => panic!("sent to itself"),
                        recv(rx) -> _ => panic!("received from itself"),
                        default(BRIEF) => assert_eq!(next, Some(1)),
                    }
                    assert_eq!(
                        (tx.stats().waiting_senders, tx.stats().waiting_receivers),
                        (0, 0)
                    );
                });
            }

            #[test]
            fn a_fibonacci_generator_stops_when_told() {
                let ((tx, numbers), (quit, told)) = (bounded(0), bounded(0));
                let generator = spawn(move || {
                    block_on(async {
                        let (mut current, mut next) = (0, 1);
                        loop {
                            $select! {
                                send(tx, &mut Some(current)) -> _ => {
                                    (current, next) = (next, current + next);
                                }
                                recv(told) -> _ => return current,
                            }
                        }
                    })
                });
                assert_eq!(numbers.iter().nth(9), Some(34));
                quit.send(()).unwrap();
                assert_eq!(generator.join(), 55);
            }
        }
    };
}

suite!(select);
suite!(select_biased);
suite!(select_async);
suite!(select_biased_async);

#[test]
fn the_biased_macros_take_the_first_ready_arm() {
    let ((_idle, empty), (tx, rx)) = (bounded::<u32>(1), unbounded());
    for n in 0..200 {
        let mut next = Some(n);
        select_biased! {
            recv(empty) -> _ => unreachable!(),
            send(tx, &mut next) -> sent => sent.unwrap(),
            recv(rx) -> _ => panic!("a later arm won"),
        }
    }
    for n in 0..200 {
        block_on(async {
            select_biased_async! {
                recv(empty) -> _ => unreachable!(),
                recv(rx) -> received => assert_eq!(received, Ok(n)),
                send(tx, &mut Some(0)) -> _ => panic!("a later arm won"),
            }
        });
    }
}

#[test]
fn a_dropped_select_keeps_all_but_the_value_that_was_taken() {
    let [first, second] = [0, 0].map(bounded::<u32>);
    let (mut one, mut two) = (Some(1), Some(2));
    let select = Task::waiting(async {
        select_async! {
            send(first.0, &mut one) -> _ => {}
            send(second.0, &mut two) -> _ => {}
        }
    });
    assert_eq!(second.1.try_recv(), Ok(2));
    assert!(first.1.try_recv().is_err(), "two arms of one select ran");
    drop(select);
    assert_eq!((one, two), (Some(1), None));
}
