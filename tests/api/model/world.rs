//! Two real channels with their handles and pending futures, beside the model of each.
//!
//! Where the library has a choice (which arm, which waiting sender) the model checks that the
//! choice was open and follows it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use anychan::{Direction, ErrorKind, Select, Selected};
use scopeguard::guard;

use super::channel::Channel;
use super::steps::Step;
use crate::support::*;

enum End {
    Tx(Tx<Item>),
    Rx(Rx<Item>),
}

/// A real handle.
struct Party {
    channel: usize,
    end: End,
}

impl Party {
    fn handle(&self) -> &dyn Handle {
        match &self.end {
            End::Tx(tx) => &**tx,
            End::Rx(rx) => &**rx,
        }
    }

    fn direction(&self) -> Direction {
        if matches!(self.end, End::Tx(_)) {
            Direction::Send
        } else {
            Direction::Recv
        }
    }
}

/// The arm that finished, and the values received or the failure.
type Outcome = (usize, Result<Vec<u32>, ErrorKind>);

/// A pending future: a call on one handle, or a select over two.
struct Operation {
    task: Task<'static, Outcome>,
    arms: Vec<Rc<Party>>,
    limit: usize,
    unsent: VecDeque<u32>,
    /// The channel on which a receiver has taken a value from it since its last poll.
    taken_on: Option<usize>,
    /// What the real future left undelivered when it ended.
    returned: Rc<RefCell<Vec<u32>>>,
}

impl Operation {
    fn waits_on(&self, channel: usize, direction: Direction) -> bool {
        self.arms
            .iter()
            .any(|arm| arm.channel == channel && arm.direction() == direction)
    }

    /// A woken select may have withdrawn its offers, and a batch offers again only when polled.
    fn is_certain_to_offer(&self, channel: usize) -> bool {
        self.waits_on(channel, Direction::Send) && self.taken_on.is_none() && !self.task.is_woken()
    }
}

struct WeakEnds(Box<dyn Weak<Tx<Item>>>, Box<dyn Weak<Rx<Item>>>);

#[derive(Default)]
pub struct World {
    ledger: Ledger,
    channels: Vec<Channel>,
    interfaces: Vec<Interface>,
    weak: Vec<WeakEnds>,
    pending: Vec<Operation>,
    parties: Vec<Rc<Party>>,
}

impl World {
    pub fn new(channels: [(Interface, Option<usize>); 2]) -> Self {
        let mut world = Self::default();
        for (index, (interface, capacity)) in channels.into_iter().enumerate() {
            let (tx, rx) = interface.channel(capacity);
            world.channels.push(Channel::new(capacity));
            world.interfaces.push(interface);
            world.weak.push(WeakEnds(tx.downgrade(), rx.downgrade()));
            world.add(index, End::Tx(tx));
            world.add(index, End::Rx(rx));
        }
        world
    }

    pub fn play(&mut self, who: usize, step: Step) {
        let (channel, operation) = (who % 2, who.checked_rem(self.pending.len()));
        let party = who
            .checked_rem(self.parties.len())
            .map(|index| self.parties[index].clone());
        match (step, party, operation) {
            (Step::Poll, _, Some(index)) => self.poll(index),
            (Step::Cancel, _, Some(index)) => Self::end_operation(self.pending.remove(index)),
            (Step::PollAllWoken, ..) => self.poll_all_woken(),
            (Step::Upgrade, ..) => self.upgrade(channel, who % 4 < 2),
            (Step::Close { cause, weak }, party, _) => {
                self.close(party.filter(|_| !weak), channel, cause, false)
            }
            (Step::Abort { cause, weak }, party, _) => {
                self.close(party.filter(|_| !weak), channel, Some(cause), true)
            }
            (Step::Try | Step::Expire | Step::Block | Step::Force, Some(party), _) => {
                match &party.end {
                    End::Tx(tx) => self.send(party.channel, tx, step),
                    End::Rx(rx) => self.recv(party.channel, rx, step),
                }
            }
            (Step::Start, Some(party), _) => self.start(party, None),
            (Step::StartBatch(size), Some(party), _) => self.start(party, Some(size)),
            (Step::StartSelect { partner, padding }, Some(party), _) => {
                let others = Vec::from_iter(
                    self.parties
                        .iter()
                        .filter(|other| other.channel != party.channel),
                );
                if let Some(index) = partner.checked_rem(others.len()) {
                    self.start_select(vec![party, others[index].clone()], padding);
                }
            }
            (Step::Resize(capacity), Some(party), _) => {
                assert_eq!(
                    party.handle().set_capacity(capacity),
                    self.channels[party.channel].set_capacity(capacity)
                );
            }
            (Step::Clone, Some(party), _) => match &party.end {
                End::Tx(tx) => self.add(party.channel, End::Tx(tx.duplicate())),
                End::Rx(rx) => self.add(party.channel, End::Rx(rx.duplicate())),
            },
            (Step::Drop, Some(party), _) => self.remove(party),
            _ => {}
        }
    }

    /// How many senders and receivers a handle counts as.
    fn weight(&self, party: &Party) -> (usize, usize) {
        match party.end {
            _ if self.interfaces[party.channel].is_holder() => (1, 1),
            End::Tx(_) => (1, 0),
            End::Rx(_) => (0, 1),
        }
    }

    fn add(&mut self, channel: usize, end: End) {
        let party = Rc::new(Party { channel, end });
        let weight = self.weight(&party);
        self.channels[channel].add_handle(weight);
        self.parties.push(party);
    }

    fn remove(&mut self, party: Rc<Party>) {
        let borrows =
            |operation: &mut Operation| operation.arms.iter().any(|arm| Rc::ptr_eq(arm, &party));
        self.pending
            .extract_if(.., borrows)
            .for_each(Self::end_operation);
        self.parties.retain(|other| !Rc::ptr_eq(other, &party));
        let weight = self.weight(&party);
        self.channels[party.channel].drop_handle(weight);
    }

    fn upgrade(&mut self, channel: usize, sending: bool) {
        let (end, alive) = match sending {
            true => (
                self.weak[channel].0.upgrade().map(End::Tx),
                self.channels[channel].senders,
            ),
            false => (
                self.weak[channel].1.upgrade().map(End::Rx),
                self.channels[channel].receivers,
            ),
        };
        assert_eq!(end.is_some(), alive > 0);
        end.into_iter().for_each(|end| self.add(channel, end));
    }

    /// Closes through `party`, or else through a weak handle of `channel`.
    fn close(&mut self, party: Option<Rc<Party>>, channel: usize, cause: Option<u32>, abort: bool) {
        let (real, channel): (&dyn Control, _) = match &party {
            Some(party) => (party.handle(), party.channel),
            None => (&*self.weak[channel].0, channel),
        };
        let closed = match cause {
            Some(cause) if abort => real.abort(Failure(cause).into()),
            Some(cause) => real.close_with(Failure(cause).into()),
            None => real.close(),
        };
        assert_eq!(closed, self.channels[channel].close(cause));
        if abort {
            self.channels[channel].discard_backlog();
        }
    }

    fn send(&mut self, channel: usize, tx: &Tx<Item>, step: Step) {
        let (model, item) = (&mut self.channels[channel], self.ledger.item());
        let id = item.id;
        let refusal = |(kind, item): (ErrorKind, Item)| {
            assert_eq!(item.id, id);
            kind
        };
        if let Step::Force = step {
            let evicted = tx
                .force_send(item)
                .map(|evicted| evicted.map(|item| item.id));
            return assert_eq!(evicted.map_err(refusal), model.force_send(id));
        }
        let (outcome, expected) = match (step, model.try_send(id)) {
            (Step::Expire, Err(Full)) => (tx.send_timeout(item, Duration::ZERO), Err(Timeout)),
            (Step::Expire, expected) => (tx.send_timeout(item, Duration::ZERO), expected),
            (Step::Block, expected) if expected != Err(Full) => (tx.send(item), expected),
            (_, expected) => (tx.try_send(item), expected),
        };
        assert_eq!(outcome.map_err(refusal), expected);
    }

    fn recv(&mut self, channel: usize, rx: &Rx<Item>, step: Step) {
        let (outcome, gave_up) = match step {
            Step::Expire => (rx.recv_timeout(Duration::ZERO), Timeout),
            Step::Block if self.is_ready(channel, Direction::Recv) => (rx.recv(), Empty),
            _ => (rx.try_recv(), Empty),
        };
        match outcome {
            Err(kind) if kind == gave_up => assert!(!self.is_ready(channel, Direction::Recv)),
            outcome => self.follow_receive(channel, outcome.map(|item| vec![item.id]), 1),
        }
    }

    /// How many values, or how much room, a party on this side is sure to find.
    fn available(&self, channel: usize, direction: Direction) -> usize {
        let model = &self.channels[channel];
        match direction {
            _ if model.closed => usize::MAX,
            Direction::Send => model.room(),
            Direction::Recv if model.is_unbuffered() => self
                .pending
                .iter()
                .filter(|operation| operation.is_certain_to_offer(channel))
                .count(),
            Direction::Recv => model.queue.len(),
        }
    }

    fn is_ready(&self, channel: usize, direction: Direction) -> bool {
        self.available(channel, direction) > 0
    }

    fn follow_receive(
        &mut self,
        channel: usize,
        outcome: Result<Vec<u32>, ErrorKind>,
        limit: usize,
    ) {
        let model = &mut self.channels[channel];
        match outcome {
            Err(kind) => assert_eq!((kind, model.try_recv()), (Closed, Err(Closed))),
            Ok(ids) if model.is_unbuffered() => {
                assert!(!model.closed && (1..=limit).contains(&ids.len()));
                for id in ids {
                    let sender = self
                        .pending
                        .iter_mut()
                        .find(|operation| operation.unsent.front() == Some(&id));
                    let sender = sender.expect("the value was next in line at a waiting sender");
                    assert!(sender.waits_on(channel, Direction::Send));
                    sender.unsent.pop_front();
                    sender.taken_on = Some(channel);
                    model.hand_over();
                }
            }
            Ok(ids) => {
                assert!(!ids.is_empty());
                assert_eq!(
                    ids,
                    Vec::from_iter((0..limit).map_while(|_| model.try_recv().ok()))
                );
            }
        }
    }

    fn start(&mut self, party: Rc<Party>, batch: Option<usize>) {
        let limit = batch.unwrap_or(1);
        let items = self.ledger.items(if party.direction() == Direction::Send {
            limit
        } else {
            0
        });
        let unsent = items.iter().map(|item| item.id).collect();
        let (returned, arms) = (Rc::<RefCell<_>>::default(), vec![party.clone()]);
        let report = returned.clone();
        let mut items = guard((items, None), move |(items, slot)| {
            *report.borrow_mut() = ids(items.into_iter().chain(slot))
        });
        let task = Task::new(async move {
            let (items, slot) = &mut *items;
            let outcome = match (&party.end, batch) {
                (End::Tx(tx), Some(_)) => tx.sending_many(items).await.map(|()| Vec::new()),
                (End::Tx(tx), None) => {
                    *slot = items.pop();
                    tx.sending(slot).await.map(|()| Vec::new())
                }
                (End::Rx(rx), Some(_)) => rx.receiving_many(limit).await.map(ids),
                (End::Rx(rx), None) => rx.receiving().await.map(|item| vec![item.id]),
            };
            (0, outcome)
        });
        self.pending.push(Operation {
            task,
            arms,
            limit,
            unsent,
            taken_on: None,
            returned,
        });
        self.poll(self.pending.len() - 1);
    }

    /// Two send arms share one value.
    fn start_select(&mut self, arms: Vec<Rc<Party>>, padding: usize) {
        let (mut select, mut unsent, mut sending) = (Select::new(), VecDeque::new(), None);
        for arm in &arms {
            match (&arm.end, sending) {
                (End::Rx(rx), _) => _ = rx.add_arm(&mut select),
                (End::Tx(tx), Some(first)) => _ = tx.share_arm(&mut select, first),
                (End::Tx(tx), None) => {
                    let item = self.ledger.item();
                    unsent.push_back(item.id);
                    sending = Some(tx.add_arm(&mut select, item));
                }
            }
        }
        let idle = pad(&mut select, padding);

        let id_of = |value: anychan::AnyValue| value.downcast::<Item>().unwrap().id;
        let returned = Rc::<RefCell<_>>::default();
        let report = returned.clone();
        let mut select = guard(select, move |mut select| {
            *report.borrow_mut() =
                Vec::from_iter(sending.and_then(|arm| select.take(arm)).map(id_of));
            drop(idle);
        });
        let task = Task::new(async move {
            match select.select_async().await.unwrap() {
                Selected::Received(arm, value) => (arm, Ok(vec![id_of(value)])),
                Selected::Sent(arm) => (arm, Ok(Vec::new())),
                Selected::Closed(arm) => (arm, Err(Closed)),
            }
        });
        self.pending.push(Operation {
            task,
            arms,
            limit: 1,
            unsent,
            taken_on: None,
            returned,
        });
        self.poll(self.pending.len() - 1);
    }

    fn poll(&mut self, index: usize) {
        let mut operation = self.pending.remove(index);
        let delivered_on = operation
            .taken_on
            .take()
            .filter(|_| operation.unsent.is_empty());
        // A batch sends what fits. Its last value is then like any single send.
        while operation.unsent.len() > 1
            && self.channels[operation.arms[0].channel]
                .try_send(operation.unsent[0])
                .is_ok()
        {
            operation.unsent.pop_front();
        }

        let Poll::Ready((arm, outcome)) = operation.task.poll() else {
            assert_eq!(delivered_on, None, "a delivered send is still pending");
            let is_ready = |arm: &Rc<Party>| self.is_ready(arm.channel, arm.direction());
            assert!(
                !operation.arms.iter().any(is_ready),
                "a future that could proceed is pending"
            );
            return self.pending.insert(index, operation);
        };
        let (channel, direction) = (operation.arms[arm].channel, operation.arms[arm].direction());
        match direction {
            _ if delivered_on.is_some() => {
                assert_eq!((Some(channel), outcome), (delivered_on, Ok(vec![])))
            }
            Direction::Recv => self.follow_receive(channel, outcome, operation.limit),
            Direction::Send => {
                assert_eq!(
                    outcome.as_ref().err(),
                    self.channels[channel]
                        .try_send(operation.unsent[0])
                        .err()
                        .as_ref()
                );
                if outcome.is_ok() {
                    operation.unsent.pop_front();
                }
            }
        }
        Self::end_operation(operation);
    }

    /// Runs like an executor until no task is woken, which must come about.
    fn poll_all_woken(&mut self) {
        for _ in 0..1000 {
            match self
                .pending
                .iter()
                .position(|operation| operation.task.is_woken())
            {
                Some(index) => self.poll(index),
                None => return,
            }
        }
        panic!("futures keep waking each other");
    }

    fn end_operation(operation: Operation) {
        drop(operation.task);
        assert_eq!(
            operation.unsent,
            *operation.returned.borrow(),
            "the undelivered values"
        );
    }

    pub fn check(&self) {
        for (index, (model, weak)) in self.channels.iter().zip(&self.weak).enumerate() {
            model.check(&*weak.0);
            let stats = weak.1.stats();
            // The arms of a pending `Select` count as handles too.
            if self.pending.is_empty() {
                assert_eq!(
                    (stats.senders, stats.receivers),
                    (model.senders, model.receivers)
                );
            }
            self.check_waiters(index, Direction::Send, stats.waiting_senders);
            self.check_waiters(index, Direction::Recv, stats.waiting_receivers);
        }
        for party in &self.parties {
            self.channels[party.channel].check_fill(party.handle());
        }
        for operation in self
            .pending
            .iter()
            .filter(|operation| operation.taken_on.is_some())
        {
            assert!(
                operation.task.is_woken(),
                "a send sleeps on after its value was taken"
            );
        }

        let queued = self.channels.iter().flat_map(|channel| &channel.queue);
        let mut alive = Vec::from_iter(
            queued
                .chain(self.pending.iter().flat_map(|operation| &operation.unsent))
                .copied(),
        );
        alive.sort();
        assert_eq!(self.ledger.live(), alive);
    }

    /// Each value or free slot has woken a waiter of its own, and a close has woken all.
    fn check_waiters(&self, channel: usize, direction: Direction, reported: usize) {
        let waiters = Vec::from_iter(
            self.pending
                .iter()
                .filter(|operation| operation.waits_on(channel, direction)),
        );
        let woken = waiters
            .iter()
            .filter(|operation| operation.task.is_woken())
            .count();
        let due = self.available(channel, direction).min(waiters.len());
        assert!(
            woken >= due,
            "{direction:?} on channel {channel}: {due} could proceed, {woken} were woken"
        );
        let possible = waiters.len() - woken..=waiters.len();
        assert!(
            possible.contains(&reported),
            "{direction:?}: {reported} reported as waiting, not {possible:?}"
        );
    }

    pub fn end(mut self) {
        while let Some(party) = self.parties.last() {
            self.remove(party.clone());
            self.check();
        }
        self.ledger.assert_all_dropped();
    }
}
