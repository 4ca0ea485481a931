//! A sender's calls.

use anychan::{AnySender, AnyValue, Select, Selected, Sender, after, never, select, select_async};

use crate::call::{Call, Form, Verb, give_way, moment};
use crate::ledger::{Id, Message};
use crate::worker::{Side, Worker};

pub struct Sending {
    typed: Sender<Message>,
    erased: AnySender,
}

/// Sends one message in the call's form. `$finish` turns the method's result into what came back.
macro_rules! in_form {
    ($self:ident, $call:ident, $method:ident | $method_any:ident($message:ident $(, $argument:expr)?),
        |$result:pat_param| $finish:expr
    ) => {
        match $call.form {
            Form::Typed => {
                let $result = $self.typed.$method($message $(, $argument)?);
                $finish
            }
            Form::Checked => {
                let $result = $self.erased.$method($message $(, $argument)?);
                $finish
            }
            Form::Erased => {
                let $result = $self.erased.$method_any(AnyValue::new($message) $(, $argument)?);
                $finish.map(Message::from_any)
            }
        }
    };
    ($self:ident, $call:ident, $method:ident | $method_any:ident $arguments:tt) => {
        in_form!($self, $call, $method | $method_any $arguments, |result| {
            result.err().map(|error| error.into_inner())
        })
    };
}

impl Side for Sending {
    async fn run(&mut self, worker: &mut Worker, call: Call, times: u32) -> bool {
        if matches!(call.verb, Verb::KeptSelect | Verb::AsyncKeptSelect) {
            self.keep_selecting(worker, call, times).await;
            return !self.typed.is_closed();
        }
        // One batch is a run by itself. Many of them could take an episode far past its time.
        let is_batch = matches!(call.verb, Verb::Many | Verb::AsyncMany);
        for _ in 0..if is_batch { 1 } else { times } {
            let returned_before = worker.account.returned.count;
            if is_batch {
                self.send_batch(worker, call).await;
            } else if let Some(message) = self.send_one(worker, call).await {
                worker.account.returned.take(message);
            }
            if worker.account.returned.count > returned_before {
                if self.typed.is_closed() {
                    return false;
                }
                assert!(!call.is_patient(), "{call:?} failed on an open channel");
                give_way().await;
                break;
            }
        }
        true
    }
}

impl Sending {
    pub fn new(typed: Sender<Message>) -> Self {
        let erased = typed.clone().into();
        Self { typed, erased }
    }

    /// Returns the message if it was not accepted.
    async fn send_one(&self, worker: &mut Worker, call: Call) -> Option<Message> {
        let message = make(worker);
        match call.verb {
            Verb::One => in_form!(self, call, send | send_any(message)),
            Verb::Try => in_form!(self, call, try_send | try_send_any(message)),
            Verb::Timed => {
                let timeout = moment(&mut worker.rng);
                in_form!(
                    self,
                    call,
                    send_timeout | send_any_timeout(message, timeout)
                )
            }
            Verb::AsyncOne => in_form!(
                self,
                call,
                send_async | send_any_async(message),
                |mut future| {
                    match call.attempt(&mut worker.rng, &mut future).await {
                        Some(result) => result.err().map(|error| error.into_inner()),
                        None => future.cancel(),
                    }
                }
            ),
            Verb::Force => {
                let id = message.id();
                let back = in_form!(self, call, force_send | force_send_any(message), |result| {
                    result.unwrap_or_else(|error| Some(error.into_inner()))
                })?;
                if back.id() == id {
                    return Some(back);
                }
                worker.account.evicted.take(back);
                None
            }
            Verb::Lull => {
                let refused = self.typed.send_async(message).await.err();
                self.await_drain().await;
                refused.map(|error| error.into_inner())
            }
            _ => self.select_once(worker, call, message).await,
        }
    }

    async fn await_drain(&self) {
        let sent = self.typed.stats().sent;
        let is_drained = |stats: anychan::Stats| stats.received + stats.discarded >= sent;
        while !is_drained(self.typed.stats()) {
            give_way().await;
        }
    }

    async fn send_batch(&self, worker: &mut Worker, call: Call) {
        macro_rules! send {
            ($handle:expr, $method:ident | $method_async:ident, $batch:ident) => {
                if call.verb == Verb::Many {
                    Some($handle.$method(&mut $batch).is_ok())
                } else {
                    let future = $handle.$method_async(&mut $batch);
                    let outcome = call.attempt(&mut worker.rng, future).await;
                    outcome.map(|result| result.is_ok())
                }
            };
        }
        let mut batch = Vec::from_iter((0..worker.batch_size()).map(|_| make(worker)));
        let succeeded = match call.form {
            Form::Typed => send!(self.typed, send_many | send_many_async, batch),
            Form::Checked => send!(self.erased, send_many | send_many_async, batch),
            Form::Erased => {
                let mut values = Vec::from_iter(batch.drain(..).map(AnyValue::new));
                let succeeded = send!(self.erased, send_any_many | send_any_many_async, values);
                batch.extend(values.into_iter().map(Message::from_any));
                succeeded
            }
        };
        assert!(
            succeeded.is_none_or(|succeeded| succeeded == batch.is_empty()),
            "the result of a batch disagrees with what is left of it"
        );
        let newest_first = (1..=worker.account.made.count).rev();
        for (message, number) in batch.into_iter().rev().zip(newest_first) {
            let id = worker.account.returned.take(message);
            assert_eq!(
                u64::from(id.number),
                number,
                "a batch was sent out of order"
            );
        }
    }

    /// A macro cannot offer one value twice, so its second arm is a timer or a `default`.
    async fn select_once(
        &self,
        worker: &mut Worker,
        call: Call,
        message: Message,
    ) -> Option<Message> {
        let (mut typed, mut erased) = match call.form {
            Form::Typed => (Some(message), None),
            Form::Checked | Form::Erased => (None, Some(AnyValue::new(message))),
        };
        let timeout = call.timeout(&mut worker.rng);
        if call.verb == Verb::SelectMacro {
            select! {
                send(self.typed, &mut typed) -> _ => {}
                send(self.erased, &mut erased) -> _ => {}
                default(timeout.unwrap_or(std::time::Duration::MAX)) => {}
            }
        } else {
            let select = async {
                select_async! {
                    send(self.typed, &mut typed) -> _ => {}
                    send(self.erased, &mut erased) -> _ => {}
                    recv(timeout.map_or_else(never, after)) -> _ => {}
                }
            };
            call.attempt(&mut worker.rng, select).await;
        }
        typed.or(erased.map(Message::from_any))
    }

    /// Offers each message to the home channel and to a neighbour.
    async fn keep_selecting(&self, worker: &mut Worker, call: Call, times: u32) {
        let mut select = Select::new();
        let arm = match call.form {
            Form::Typed => select.send(&self.typed, make(worker)),
            Form::Checked | Form::Erased => select.send(&self.erased, make(worker)),
        };
        let arm = arm.expect("the type is right");
        let neighbour = worker.neighbour();
        if let Some(sender) = worker.episode.channels[neighbour].sender.upgrade() {
            select.also_send(&sender, arm).expect("the type is right");
        }
        for _ in 0..times {
            match worker.select(call, &mut select).await {
                Some(Selected::Closed(closed)) if closed == arm => break,
                Some(Selected::Closed(closed)) => drop(select.remove(closed)),
                _ => {}
            }
            let next = select.take(arm).unwrap_or_else(|| make(worker));
            select.refill(arm, next).expect("the arm exists");
        }
        let unsent = select.take(arm).expect("the arm keeps its value");
        worker.account.returned.take(unsent);
    }
}

fn make(worker: &mut Worker) -> Message {
    let id = Id {
        sender: worker.index as u32,
        number: worker.account.made.count as u32 + 1,
    };
    worker.account.made.note(id);
    Message::new(id, worker.episode.plan.messages_allocate)
}
