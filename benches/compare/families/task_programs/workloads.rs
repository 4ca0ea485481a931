//! The programs on tokio, each written once for every library.

use std::time::Duration;

use crate::channels::replying::AsyncReplying;
use crate::channels::tasks::Asynchronous;
use crate::channels::{Channel, Shape};
use crate::families::shares;
use crate::families::tasks::{self, Scheduler, Task, consumer, producer};
use crate::families::work::Work;
use crate::harness::{Sample, Tally};

#[derive(Clone, Copy)]
pub struct Plan {
    /// All the tasks of a ring or a chain, and the senders of the other programs.
    pub tasks: usize,
    pub scheduler: Scheduler,
    /// What a task does with each message that it serves or passes on.
    pub work: Duration,
}

/// Each client waits for the reply to one request before it makes the next.
pub fn actor<C: AsyncReplying>((shape, plan): (Shape, Plan), count: u64) -> Sample {
    let work = Work::lasting(plan.work);
    let (tx, rx) = C::Requests::open(shape.capacity);
    let mut mailbox = C::Requests::task_receiver(rx);
    let mut tasks: Vec<Task> = vec![Box::pin(async move {
        while let Some((id, reply)) = C::Requests::recv_async(&mut mailbox).await {
            assert!(C::send_reply(reply, work.on(id)).await, "refused a reply");
        }
        Tally::default()
    })];
    for ids in shares(count, plan.tasks) {
        let address = C::Requests::task_sender(tx.clone());
        tasks.push(Box::pin(async move {
            let mut tally = Tally::sent(ids.clone());
            for id in ids {
                let (reply, answer) = C::open_reply();
                let sent = C::Requests::send_async(&address, (id, reply));
                assert!(sent.await, "refused a message");
                tally.receive(C::recv_reply(answer).await.expect("dropped a reply"));
            }
            tally
        }));
    }
    drop(tx);
    tasks::run(plan.scheduler, tasks, Vec::new()).per_message(count)
}

/// Only one value is under way, so every hop wakes a task that was waiting.
pub fn ring<C: Asynchronous<Item = u64>>((shape, plan): (Shape, Plan), hops: u64) -> Sample {
    let links = plan.tasks as u64;
    let laps = hops.div_ceil(links);
    let (first, mut tasks, last) = relays::<C>(shape, plan.work, plan.tasks - 1);
    let (first, mut last) = (C::task_sender(first), C::task_receiver(last));
    tasks.push(Box::pin(async move {
        let mut tally = Tally::sent(0..laps);
        for id in 0..laps {
            assert!(C::send_async(&first, id).await, "refused a message");
            tally.receive(C::recv_async(&mut last).await.expect("closed too early"));
        }
        tally
    }));
    tasks::run(plan.scheduler, tasks, Vec::new()).per_message(laps * links)
}

pub fn chain<C: Asynchronous<Item = u64>>((shape, plan): (Shape, Plan), hops: u64) -> Sample {
    let links = plan.tasks as u64 - 1;
    let values = hops.div_ceil(links);
    let (first, mut tasks, last) = relays::<C>(shape, plan.work, plan.tasks - 2);
    tasks.extend([consumer::<C>(last), producer::<C>(first, 0..values)]);
    tasks::run(plan.scheduler, tasks, Vec::new()).per_message(values * links)
}

/// Tasks that each pass values on to the next, between the way into them and the way out.
fn relays<C: Asynchronous<Item = u64>>(
    shape: Shape,
    work: Duration,
    count: usize,
) -> (C::Tx, Vec<Task>, C::Rx) {
    let work = Work::lasting(work);
    let (first, mut last) = C::open(shape.capacity);
    let mut tasks: Vec<Task> = Vec::new();
    for _ in 0..count {
        let (output, next) = C::open(shape.capacity);
        let output = C::task_sender(output);
        let mut input = C::task_receiver(std::mem::replace(&mut last, next));
        tasks.push(Box::pin(async move {
            while let Some(id) = C::recv_async(&mut input).await {
                assert!(
                    C::send_async(&output, work.on(id)).await,
                    "refused a message"
                );
            }
            Tally::default()
        }));
    }
    (first, tasks, last)
}

/// A yield stands for whatever else a sender waits on. A timer would hide the channel's cost.
pub fn occasional_senders<C: Asynchronous<Item = u64>>(
    (shape, plan): (Shape, Plan),
    count: u64,
) -> Sample {
    let work = Work::lasting(plan.work);
    let (senders, receivers) = C::handles(Shape::new(plan.tasks, 1, shape.capacity));
    let mut tasks: Vec<Task> = receivers.into_iter().map(consumer::<C>).collect();
    for (tx, ids) in senders.into_iter().zip(shares(count, plan.tasks)) {
        let tx = C::task_sender(tx);
        tasks.push(Box::pin(async move {
            for id in ids.clone() {
                assert!(C::send_async(&tx, work.on(id)).await, "refused a message");
                tokio::task::yield_now().await;
            }
            Tally::sent(ids)
        }));
    }
    tasks::run(plan.scheduler, tasks, Vec::new()).per_message(count)
}

/// The shutdown channel stays open and empty, so each turn of the loop cancels a receive on it.
pub fn select_with_shutdown<C: Asynchronous<Item = u64>>(
    (shape, plan): (Shape, Plan),
    count: u64,
) -> Sample {
    let work = Work::lasting(plan.work);
    let (tx, data) = C::open(shape.capacity);
    let (_keep_open, shutdown) = C::open(Some(1));
    let (mut data, mut shutdown) = (C::task_receiver(data), C::task_receiver(shutdown));
    let service = Box::pin(async move {
        let mut tally = Tally::default();
        loop {
            tokio::select! {
                message = C::recv_async(&mut data) => match message {
                    Some(id) => tally.receive(work.on(id)),
                    None => return tally,
                },
                _ = C::recv_async(&mut shutdown) => panic!("shut down unasked"),
            }
        }
    });
    let mut tasks: Vec<Task> = vec![service];
    tasks.extend(shares(count, plan.tasks).map(|ids| producer::<C>(tx.clone(), ids)));
    drop(tx);
    tasks::run(plan.scheduler, tasks, Vec::new()).per_message(count)
}
