//! The real handles of the main model, and the real futures that wait on them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::rc::Rc;

use anychan::{Direction, Permit, Select, Selected, Sender};
use scopeguard::guard;

use super::turns::{Outcome, Side};
use crate::support::*;

pub enum End {
    Tx(Tx<Item>),
    Rx(Rx<Item>),
}

/// A real handle.
pub struct Endpoint {
    pub channel: usize,
    pub end: End,
}

impl Endpoint {
    pub fn handle(&self) -> &dyn Handle {
        match &self.end {
            End::Tx(tx) => &**tx,
            End::Rx(rx) => &**rx,
        }
    }

    pub fn side(&self) -> Side {
        match self.end {
            End::Tx(_) => (self.channel, Direction::Send),
            End::Rx(_) => (self.channel, Direction::Recv),
        }
    }
}

/// The permits that are held, each with the index of its channel.
pub type Permits = Rc<RefCell<Vec<(usize, Permit<Item>)>>>;

/// A future: a call on one handle, or a select over two.
pub struct Operation {
    /// Gives the arm that finished, and how.
    pub task: Task<'static, (usize, Outcome)>,
    pub arms: Vec<Rc<Endpoint>>,
    /// What the future left undelivered when it ended.
    returned: Rc<RefCell<Vec<u32>>>,
}

impl Operation {
    pub fn call(endpoint: Rc<Endpoint>, batch: Option<usize>, items: Vec<Item>) -> Self {
        let (returned, arms) = (Rc::<RefCell<_>>::default(), vec![endpoint.clone()]);
        let report = returned.clone();
        let mut items = guard((items, None), move |(items, slot)| {
            *report.borrow_mut() = ids(items.into_iter().chain(slot))
        });
        let task = Task::new(async move {
            let (items, slot) = &mut *items;
            let outcome = match (&endpoint.end, batch) {
                (End::Tx(tx), Some(_)) => tx.sending_many(items).await.map(|()| Vec::new()),
                (End::Tx(tx), None) => {
                    *slot = items.pop();
                    tx.sending(slot).await.map(|()| Vec::new())
                }
                (End::Rx(rx), Some(limit)) => rx.receiving_many(limit).await.map(ids),
                (End::Rx(rx), None) => rx.receiving().await.map(|item| vec![item.id]),
            };
            (0, outcome)
        });
        Self {
            task,
            arms,
            returned,
        }
    }

    /// Waits for a permit from `tx`, a second handle on the channel of `endpoint`.
    pub fn reserve(
        endpoint: Rc<Endpoint>,
        mut tx: Sender<Item>,
        by_hand: bool,
        permits: Permits,
    ) -> Self {
        let channel = endpoint.channel;
        let task = Task::new(async move {
            let permit = match by_hand {
                true => poll_fn(|cx| tx.poll_reserve(cx)).await,
                false => tx.reserve_async().await,
            };
            let kept = permit.map(|permit| permits.borrow_mut().push((channel, permit)));
            (0, kept.map(|()| Vec::new()).map_err(|error| error.kind()))
        });
        Self {
            task,
            arms: vec![endpoint],
            returned: Rc::default(),
        }
    }

    /// Two send arms share the one value in `items`.
    pub fn select(arms: Vec<Rc<Endpoint>>, padding: usize, mut items: Vec<Item>) -> Self {
        let (mut select, mut sending) = (Select::new(), None);
        for arm in &arms {
            match (&arm.end, sending) {
                (End::Rx(rx), _) => _ = rx.add_arm(&mut select),
                (End::Tx(tx), Some(first)) => _ = tx.share_arm(&mut select, first),
                (End::Tx(tx), None) => sending = Some(tx.add_arm(&mut select, items.remove(0))),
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
        Self {
            task,
            arms,
            returned,
        }
    }

    /// Drops the future, and returns the values that it has not delivered.
    pub fn end(self) -> VecDeque<u32> {
        drop(self.task);
        self.returned.take().into()
    }
}
