//! Two real channels with their handles and pending futures, beside the model of them.
//!
//! The model predicts everything but the order in which a select tries its arms. There it checks
//! that the choice was open, and follows it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use anychan::{ChannelHolder, Direction, ErrorKind, Sender, WeakHandle, bounded_by};

use super::channel::{Channel, declared_weight};
use super::line::{Caller, FutureId};
use super::operation::{End, Endpoint, Operation, Permits};
use super::steps::{NEWCOMERS, Step};
use super::turns::{Pending, Side, Turns};
use crate::support::*;

struct WeakEnds(Box<dyn Weak<Tx<Item>>>, Box<dyn Weak<Rx<Item>>>);

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// `None` is unbounded.
    Count(Option<usize>),
    Weight(usize),
}

impl Bound {
    fn open(self) -> (ChannelHolder, Channel) {
        match self {
            Self::Count(capacity) => (holder_of::<Item>(capacity), Channel::new(capacity)),
            Self::Weight(limit) => {
                let (_tx, rx) = bounded_by(limit, |item: &Item| declared_weight(item.id));
                let mut model = Channel::new(Some(limit));
                model.is_weighted = true;
                (rx.into(), model)
            }
        }
    }
}

#[derive(Default)]
pub struct World {
    ledger: Ledger,
    model: Turns,
    interfaces: Vec<Interface>,
    weak: Vec<WeakEnds>,
    futures: BTreeMap<FutureId, Operation>,
    endpoints: Vec<Rc<Endpoint>>,
    /// Only typed senders can reserve.
    reservers: Vec<WeakHandle<Sender<Item>>>,
    permits: Permits,
}

impl World {
    pub fn new(channels: [(Interface, Bound); 2]) -> Self {
        let mut world = Self::default();
        for (index, (interface, bound)) in channels.into_iter().enumerate() {
            let (holder, model) = bound.open();
            let (tx, rx) = interface.ends_of(&holder);
            world.model.channels[index] = model;
            world.reservers.push(holder.sender().unwrap().downgrade());
            world.interfaces.push(interface);
            world.weak.push(WeakEnds(tx.downgrade(), rx.downgrade()));
            world.add(index, End::Tx(tx));
            world.add(index, End::Rx(rx));
        }
        world
    }

    pub fn play(&mut self, who: usize, step: Step) {
        let channel = who % 2;
        let future = self.futures.keys().cycle().nth(who).copied();
        let endpoint = self.endpoints.iter().cycle().nth(who).cloned();
        match (step, endpoint, future) {
            (Step::Poll, _, Some(future)) => self.poll(future),
            (Step::Cancel, _, Some(future)) => self.end_future(future),
            (Step::PollAllWoken, ..) => self.poll_all_woken(),
            (Step::UsePermit | Step::DropPermit, ..) => {
                self.end_permit(who, matches!(step, Step::UsePermit))
            }
            (Step::Upgrade, ..) => self.upgrade(channel, who % 4 < 2),
            (Step::Close { cause, weak }, endpoint, _) => {
                self.close(endpoint.filter(|_| !weak), channel, cause, false)
            }
            (Step::Abort { cause, weak }, endpoint, _) => {
                self.close(endpoint.filter(|_| !weak), channel, Some(cause), true)
            }
            (_, Some(endpoint), _) => self.play_on(endpoint, step),
            _ => {}
        }
        self.model.serve();
    }

    fn play_on(&mut self, endpoint: Rc<Endpoint>, step: Step) {
        match step {
            Step::Try | Step::Expire | Step::Block | Step::Force => match &endpoint.end {
                End::Tx(tx) => self.send(endpoint.channel, tx, step),
                End::Rx(rx) => self.recv(endpoint.channel, rx, step),
            },
            Step::Start => self.start_call(endpoint, None),
            Step::StartBatch(size) => self.start_call(endpoint, Some(size)),
            Step::StartSelect { partner, padding } => {
                let others = self
                    .endpoints
                    .iter()
                    .filter(|it| it.channel != endpoint.channel);
                if let Some(other) = others.cycle().nth(partner).cloned() {
                    self.start_select(vec![endpoint, other], padding);
                }
            }
            Step::TryReserve | Step::Reserve | Step::StartReserve { .. } | Step::Preallocate => {
                let sends = |it: &&Rc<Endpoint>| it.side() == (endpoint.channel, Direction::Send);
                if let Some(endpoint) = self.endpoints.iter().find(sends).cloned() {
                    self.reserve(endpoint, step);
                }
            }
            Step::Rush { first, rounds } => self.rush(endpoint, first, rounds),
            Step::Resize(capacity) => assert_eq!(
                endpoint.handle().set_capacity(capacity),
                self.model.channels[endpoint.channel].set_capacity(capacity)
            ),
            Step::Clone => match &endpoint.end {
                End::Tx(tx) => self.add(endpoint.channel, End::Tx(tx.duplicate())),
                End::Rx(rx) => self.add(endpoint.channel, End::Rx(rx.duplicate())),
            },
            Step::Drop => self.remove(endpoint),
            _ => {}
        }
    }

    fn rush(&mut self, endpoint: Rc<Endpoint>, first: usize, rounds: usize) {
        // Enough calls to fill or drain the largest bounded channel.
        for _ in 0..20 {
            if self.model.line(endpoint.side()).waiters().is_empty() {
                self.start_call(endpoint.clone(), Some(1));
            }
        }
        let is_partner =
            |it: &&Rc<Endpoint>| it.channel == endpoint.channel && it.side() != endpoint.side();
        let Some(partner) = self.endpoints.iter().find(is_partner).cloned() else {
            return;
        };
        for &newcomer in NEWCOMERS.iter().cycle().skip(first).take(rounds) {
            for (endpoint, step) in [(&partner, Step::Start), (&endpoint, newcomer)] {
                self.check();
                self.play_on(endpoint.clone(), step);
            }
        }
    }

    /// How many senders and receivers a handle counts as.
    fn weight(&self, endpoint: &Endpoint) -> (usize, usize) {
        match endpoint.end {
            _ if self.interfaces[endpoint.channel].is_holder() => (1, 1),
            End::Tx(_) => (1, 0),
            End::Rx(_) => (0, 1),
        }
    }

    fn add(&mut self, channel: usize, end: End) {
        let endpoint = Rc::new(Endpoint { channel, end });
        let weight = self.weight(&endpoint);
        self.model.channels[channel].add_handle(weight);
        self.endpoints.push(endpoint);
    }

    fn remove(&mut self, endpoint: Rc<Endpoint>) {
        let is_endpoint = |arm: &Rc<Endpoint>| Rc::ptr_eq(arm, &endpoint);
        while let Some(future) = self.find_future(|it| it.arms.iter().any(is_endpoint)) {
            self.end_future(future);
        }
        self.endpoints.retain(|other| !Rc::ptr_eq(other, &endpoint));
        let weight = self.weight(&endpoint);
        self.model.channels[endpoint.channel].drop_handle(weight);
    }

    fn upgrade(&mut self, channel: usize, sending: bool) {
        let (end, alive) = match sending {
            true => (
                self.weak[channel].0.upgrade().map(End::Tx),
                self.model.channels[channel].senders,
            ),
            false => (
                self.weak[channel].1.upgrade().map(End::Rx),
                self.model.channels[channel].receivers,
            ),
        };
        // A holder needs both sides, and a permit keeps only one alive.
        let lacks_receiver =
            self.interfaces[channel].is_holder() && self.model.channels[channel].receivers == 0;
        assert_eq!(end.is_some(), alive > 0 && !lacks_receiver);
        end.into_iter().for_each(|end| self.add(channel, end));
    }

    /// Closes through `endpoint`, or else through a weak handle of `channel`.
    fn close(
        &mut self,
        endpoint: Option<Rc<Endpoint>>,
        channel: usize,
        cause: Option<u32>,
        abort: bool,
    ) {
        let (real, channel): (&dyn Control, _) = match &endpoint {
            Some(endpoint) => (endpoint.handle(), endpoint.channel),
            None => (&*self.weak[channel].0, channel),
        };
        let closed = match cause {
            Some(cause) if abort => real.abort(Failure(cause).into()),
            Some(cause) => real.close_with(Failure(cause).into()),
            None => real.close(),
        };
        assert_eq!(closed, self.model.channels[channel].close(cause));
        if abort {
            self.model.channels[channel].discard_backlog();
        }
    }

    fn send(&mut self, channel: usize, tx: &Tx<Item>, step: Step) {
        let (model, item) = (&mut self.model, self.ledger.item());
        let id = item.id;
        let refusal = |(kind, item): (ErrorKind, Item)| {
            assert_eq!(item.id, id);
            kind
        };
        let (outcome, expected) = match step {
            Step::Force => {
                let evicted = tx.force_send(item).map(|it| it.map(|item| item.id));
                let expected = model.channels[channel].force_send(id);
                return assert_eq!(evicted.map_err(refusal), expected);
            }
            Step::Expire => (
                tx.send_timeout(item, Duration::ZERO),
                expire(Full, |caller| model.send(channel, caller, id)),
            ),
            Step::Block if model.clone().send(channel, Caller::Thread, id) != Err(Full) => {
                (tx.send(item), model.send(channel, Caller::Thread, id))
            }
            _ => (
                tx.try_send(item),
                model.send(channel, Caller::Impatient, id),
            ),
        };
        assert_eq!(outcome.map_err(refusal), expected);
    }

    fn recv(&mut self, channel: usize, rx: &Rx<Item>, step: Step) {
        let model = &mut self.model;
        let (outcome, expected) = match step {
            Step::Expire => (
                rx.recv_timeout(Duration::ZERO),
                expire(Empty, |caller| model.recv(channel, caller, 1)),
            ),
            Step::Block if model.clone().recv(channel, Caller::Thread, 1) != Err(Empty) => {
                (rx.recv(), model.recv(channel, Caller::Thread, 1))
            }
            _ => (rx.try_recv(), model.recv(channel, Caller::Impatient, 1)),
        };
        assert_eq!(outcome.map(|item| vec![item.id]), expected);
    }

    /// Reserves a slot, or storage.
    fn reserve(&mut self, endpoint: Rc<Endpoint>, step: Step) {
        let (channel, model) = (endpoint.channel, &mut self.model);
        let tx = self.reservers[channel].upgrade().unwrap();
        let (outcome, expected) = match step {
            Step::Preallocate => {
                let model = &model.channels[channel];
                let has_size = model.capacity.is_some() && !model.is_weighted;
                return assert_eq!(tx.preallocate().is_ok(), has_size);
            }
            Step::StartReserve { by_hand } => {
                let pending = Pending {
                    arms: vec![endpoint.side()],
                    reserves: true,
                    ..Pending::default()
                };
                let operation = Operation::reserve(endpoint, tx, by_hand, self.permits.clone());
                return self.launch(pending, operation);
            }
            Step::Reserve if model.clone().reserve(channel, Caller::Thread) != Err(Full) => {
                (tx.reserve(), model.reserve(channel, Caller::Thread))
            }
            _ => (tx.try_reserve(), model.reserve(channel, Caller::Impatient)),
        };
        let kept = outcome.map(|permit| self.permits.borrow_mut().push((channel, permit)));
        assert_eq!(kept.map_err(|error| error.kind()), expected);
    }

    fn end_permit(&mut self, who: usize, sends: bool) {
        let Some(index) = who.checked_rem(self.permits.borrow().len()) else {
            return;
        };
        let (channel, permit) = self.permits.borrow_mut().remove(index);
        let item = sends.then(|| self.ledger.item());
        let id = item.as_ref().map(|item| item.id);
        let expected = self.model.channels[channel].end_permit(id);
        if let Some(item) = item {
            let outcome = permit.send(item).map_err(|error| Some(error.0.id));
            assert_eq!(outcome, expected.map_err(|_| id));
        }
    }

    fn start_call(&mut self, endpoint: Rc<Endpoint>, batch: Option<usize>) {
        let is_wide = batch.is_none() && self.interfaces[endpoint.channel].call == Call::WideSelect;
        self.start(
            vec![endpoint.side()],
            batch.unwrap_or(1),
            is_wide,
            |items| Operation::call(endpoint, batch, items),
        );
    }

    fn start_select(&mut self, arms: Vec<Rc<Endpoint>>, padding: usize) {
        let sides = Vec::from_iter(arms.iter().map(|arm| arm.side()));
        let is_wide = arms.len() + padding > SHORT_LIST;
        self.start(sides, 1, is_wide, |items| {
            Operation::select(arms, padding, items)
        });
    }

    /// `make` is given the values to send.
    fn start(
        &mut self,
        arms: Vec<Side>,
        limit: usize,
        is_wide: bool,
        make: impl FnOnce(Vec<Item>) -> Operation,
    ) {
        let sends = arms.iter().any(|side| side.1 == Direction::Send);
        let items = self.ledger.items(if sends { limit } else { 0 });
        let pending = Pending {
            arms,
            limit,
            unsent: items.iter().map(|item| item.id).collect(),
            will_observe: is_wide,
            ..Pending::default()
        };
        self.launch(pending, make(items));
    }

    fn launch(&mut self, pending: Pending, operation: Operation) {
        let future = self.futures.keys().last().map_or(0, |last| last + 1);
        self.model.futures.insert(future, pending);
        self.futures.insert(future, operation);
        self.poll(future);
    }

    fn poll(&mut self, future: FutureId) {
        let arms = self.model.futures[&future].arms.clone();
        let task = &mut self.futures.get_mut(&future).unwrap().task;
        let Poll::Ready((winner, outcome)) = task.poll_once() else {
            (0..arms.len()).for_each(|arm| self.follow_miss(future, arm));
            return self.model.wait(future);
        };
        // A receive arm that was tried before the winner shows in the void offers that it removed.
        for (arm, &(channel, direction)) in arms.iter().enumerate() {
            let senders = (channel, Direction::Send);
            if arm != winner
                && direction == Direction::Recv
                && self.model.channels[channel].is_unbuffered()
                && self.reported_waiting(senders) != self.model.waiting(senders)
            {
                self.follow_miss(future, arm);
            }
        }
        assert_eq!(Some(outcome), self.model.try_arm(future, winner));
        self.end_future(future);
    }

    fn follow_miss(&mut self, future: FutureId, arm: usize) {
        let expected = self.model.try_arm(future, arm);
        assert_eq!(expected, None, "an arm that could proceed did not");
    }

    /// Runs like an executor until no task is woken, which must come about.
    fn poll_all_woken(&mut self) {
        for _ in 0..1000 {
            match self.find_future(|operation| operation.task.is_woken()) {
                Some(future) => self.poll(future),
                None => return,
            }
            self.check();
        }
        panic!("futures keep waking each other");
    }

    fn find_future(&self, suits: impl Fn(&Operation) -> bool) -> Option<FutureId> {
        (self.futures.iter()).find_map(|(&future, operation)| suits(operation).then_some(future))
    }

    fn end_future(&mut self, future: FutureId) {
        let returned = self.futures.remove(&future).unwrap().end();
        assert_eq!(returned, self.model.end(future), "the undelivered values");
    }

    fn reported_waiting(&self, (channel, direction): Side) -> usize {
        let stats = self.weak[channel].1.stats();
        match direction {
            Direction::Send => stats.waiting_senders,
            Direction::Recv => stats.waiting_receivers,
        }
    }

    pub fn check(&self) {
        for (index, (model, weak)) in self.model.channels.iter().zip(&self.weak).enumerate() {
            model.check(&*weak.0);
            // The arms of a pending `Select` count as handles too.
            if self.futures.is_empty() {
                let stats = weak.1.stats();
                assert_eq!(
                    (stats.senders, stats.receivers),
                    (model.senders, model.receivers)
                );
            }
            for side in [(index, Direction::Send), (index, Direction::Recv)] {
                let (reported, expected) = (self.reported_waiting(side), self.model.waiting(side));
                assert_eq!(reported, expected, "the waiters of {side:?}");
            }
        }
        for endpoint in &self.endpoints {
            self.model.channels[endpoint.channel].check_fill(endpoint.handle());
        }
        for (future, operation) in &self.futures {
            let (is_woken, expected) = (operation.task.is_woken(), &self.model.futures[future]);
            assert_eq!(
                is_woken, expected.is_woken,
                "whether future {future} is woken"
            );
        }

        let queued = self
            .model
            .channels
            .iter()
            .flat_map(|channel| &channel.queue);
        let unsent = self.model.futures.values().flat_map(|it| &it.unsent);
        let mut alive = Vec::from_iter(queued.chain(unsent).copied());
        alive.sort();
        assert_eq!(self.ledger.live(), alive);
    }

    pub fn end(mut self) {
        while let Some(endpoint) = self.endpoints.last() {
            self.remove(endpoint.clone());
            self.model.serve();
            self.check();
        }
        while !self.permits.borrow().is_empty() {
            self.play(0, Step::DropPermit);
            self.check();
        }
        self.ledger.assert_all_dropped();
    }
}

/// A timed call comes as one that can wait, and only then finds that its time has run out.
fn expire<R>(
    not_ready: ErrorKind,
    mut attempt: impl FnMut(Caller) -> Result<R, ErrorKind>,
) -> Result<R, ErrorKind> {
    ([Caller::Thread, Caller::Impatient].into_iter())
        .map(&mut attempt)
        .find(|outcome| outcome.as_ref().err() != Some(&not_ready))
        .unwrap_or(Err(Timeout))
}
