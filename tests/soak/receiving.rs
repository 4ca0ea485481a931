//! A receiver's calls.

use std::time::Duration;

use anychan::{AnyReceiver, Receiver, Select, Selected, after, never, select, select_async};

use crate::call::{Call, Form, Verb, give_way, moment};
use crate::ledger::Message;
use crate::plan::Plan;
use crate::worker::{Side, Worker};

pub struct Receiving {
    typed: Receiver<Message>,
    erased: AnyReceiver,
    home: usize,
    /// For each channel and sender, the number of the last message that came that way.
    latest: Vec<Vec<u32>>,
}

/// Receives one message in the call's form. `$finish` turns the method's result into an option.
macro_rules! in_form {
    ($self:ident, $call:ident, $method:ident | $method_any:ident $arguments:tt,
        |$result:ident| $finish:expr
    ) => {
        match $call.form {
            Form::Typed => {
                let $result = $self.typed.$method $arguments;
                $finish
            }
            Form::Checked => {
                let $result = $self.erased.$method::<Message> $arguments;
                $finish
            }
            Form::Erased => {
                let $result = $self.erased.$method_any $arguments;
                $finish.map(Message::from_any)
            }
        }
    };
    ($self:ident, $call:ident, $method:ident | $method_any:ident $arguments:tt) => {
        in_form!($self, $call, $method | $method_any $arguments, |result| result.ok())
    };
}

impl Side for Receiving {
    async fn run(&mut self, worker: &mut Worker, call: Call, times: u32) -> bool {
        if matches!(call.verb, Verb::KeptSelect | Verb::AsyncKeptSelect) {
            self.keep_selecting(worker, call, times).await;
            return true;
        }
        for _ in 0..times {
            let received_before = worker.account.received.count;
            match call.verb {
                Verb::Many | Verb::AsyncMany => self.receive_batch(worker, call).await,
                Verb::SelectMacro | Verb::AsyncSelectMacro => self.select_once(worker, call).await,
                _ => self.receive_one(worker, call).await,
            }
            if worker.account.received.count == received_before {
                if call.is_patient() {
                    let has_ended = self.typed.is_closed() && self.typed.is_empty();
                    assert!(has_ended, "{call:?} failed before the channel had ended");
                    return false;
                }
                give_way().await;
                break;
            }
        }
        true
    }
}

impl Receiving {
    pub fn new(typed: Receiver<Message>, home: usize, plan: &Plan) -> Self {
        Self {
            erased: typed.clone().into(),
            typed,
            home,
            latest: vec![vec![0; plan.roles.len()]; plan.capacities.len()],
        }
    }

    fn accept(&mut self, worker: &mut Worker, channel: usize, message: Message) {
        let id = worker.account.received.take(message);
        let latest = &mut self.latest[channel][id.sender as usize];
        assert!(
            id.number > *latest,
            "{id:?} came after number {latest} on channel {channel}"
        );
        *latest = id.number;
    }

    async fn receive_one(&mut self, worker: &mut Worker, call: Call) {
        let rng = &mut worker.rng;
        let message = match call.verb {
            Verb::One => in_form!(self, call, recv | recv_any()),
            Verb::Try => in_form!(self, call, try_recv | try_recv_any()),
            Verb::Timed => in_form!(self, call, recv_timeout | recv_any_timeout(moment(rng))),
            Verb::AsyncOne => in_form!(self, call, recv_async | recv_any_async(), |future| {
                call.attempt(rng, future).await.and_then(Result::ok)
            }),
            other => unreachable!("{other:?} does not receive one message"),
        };
        if let Some(message) = message {
            self.accept(worker, self.home, message);
        }
    }

    async fn receive_batch(&mut self, worker: &mut Worker, call: Call) {
        let limit = worker.batch_size();
        macro_rules! receive {
            ($handle:expr, $method:ident | $method_async:ident, $batch:ident) => {
                if call.verb == Verb::Many {
                    $handle.$method(&mut $batch, limit).ok()
                } else {
                    let future = $handle.$method_async(&mut $batch, limit);
                    let outcome = call.attempt(&mut worker.rng, future).await;
                    outcome.and_then(Result::ok)
                }
            };
        }
        let mut batch = Vec::with_capacity(limit);
        let count = match call.form {
            Form::Typed => receive!(self.typed, recv_many | recv_many_async, batch),
            Form::Checked => receive!(self.erased, recv_many | recv_many_async, batch),
            Form::Erased => {
                let mut values = Vec::new();
                let count = receive!(self.erased, recv_any_many | recv_any_many_async, values);
                batch.extend(values.into_iter().map(Message::from_any));
                count
            }
        };
        assert_eq!(count.unwrap_or(0), batch.len(), "a batch was miscounted");
        assert!(batch.len() <= limit, "a batch is over its limit");
        for message in batch {
            self.accept(worker, self.home, message);
        }
    }

    async fn select_once(&mut self, worker: &mut Worker, call: Call) {
        let (home, neighbour) = (self.home, worker.neighbour());
        let other = worker.episode.channels[neighbour].receiver.upgrade();
        let other = other.unwrap_or_else(never);
        let timeout = call.timeout(&mut worker.rng);
        let arrival = if call.verb == Verb::SelectMacro {
            select! {
                recv(self.erased) -> value => value.ok().map(Message::from_any).zip(Some(home)),
                recv(other) -> message => message.ok().zip(Some(neighbour)),
                default(timeout.unwrap_or(Duration::MAX)) => None,
            }
        } else {
            let select = async {
                select_async! {
                    recv(self.typed) -> message => message.ok().zip(Some(home)),
                    recv(other) -> message => message.ok().zip(Some(neighbour)),
                    recv(timeout.map_or_else(never, after)) -> _ => None,
                }
            };
            call.attempt(&mut worker.rng, select).await.flatten()
        };
        if let Some((message, channel)) = arrival {
            self.accept(worker, channel, message);
        }
    }

    /// Receives from the home channel and from every other that still has a receiver.
    async fn keep_selecting(&mut self, worker: &mut Worker, call: Call, times: u32) {
        let mut select = Select::new();
        let home_arm = match call.form {
            Form::Typed => select.recv(&self.typed),
            Form::Checked | Form::Erased => select.recv(&self.erased),
        };
        let home_arm = home_arm.expect("the type is right");
        let mut channel_of_arm = vec![self.home];
        for (index, channel) in worker.episode.channels.iter().enumerate() {
            if let Some(receiver) = channel.receiver.upgrade() {
                select.recv(&receiver).expect("the type is right");
                channel_of_arm.push(index);
            }
        }
        for _ in 0..times {
            match worker.select(call, &mut select).await {
                Some(Selected::Received(arm, message)) => {
                    self.accept(worker, channel_of_arm[arm], message);
                }
                Some(Selected::Closed(arm)) if arm == home_arm => break,
                Some(Selected::Closed(arm)) => drop(select.remove(arm)),
                _ => {}
            }
        }
    }
}
