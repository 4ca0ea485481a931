//! Runs one plan, and checks the books when it is over.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use anychan::{Direction, Receiver, Sender, SenderPanicked, Stats, WeakHandle};
use futures::FutureExt;
use futures::executor::{LocalPool, block_on};
use futures::future::{BoxFuture, join_all};
use futures::task::SpawnExt;
use tokio::runtime::Runtime;

use crate::call::Call;
use crate::ledger::{Account, Message, Tally};
use crate::meddler::meddle;
use crate::plan::{Ending, Host, Plan};
use crate::receiving::Receiving;
use crate::sending::Sending;
use crate::watchdog;
use crate::worker::play;

pub struct Episode {
    pub plan: Plan,
    pub channels: Vec<Channel>,
    /// What each worker is in the middle of, for the report of a failure.
    calls: Vec<Mutex<Option<Call>>>,
    start: Instant,
}

pub struct Channel {
    pub capacity: Option<usize>,
    pub sender: WeakHandle<Sender<Message>>,
    pub receiver: WeakHandle<Receiver<Message>>,
}

type Performance = BoxFuture<'static, Account>;

pub fn run(plan: Plan, runtime: &Runtime) -> Account {
    let (episode, workers) = Episode::stage(plan);
    watchdog::watch(episode.clone());
    let account = thread::scope(|scope| {
        let (mut threads, mut tasks, mut local_tasks) = (Vec::new(), Vec::new(), Vec::new());
        for (role, worker) in episode.plan.roles.iter().zip(workers) {
            match role.host {
                Host::Thread => threads.push(scope.spawn(|| block_on(worker))),
                Host::Tokio => tasks.push(runtime.spawn(worker)),
                Host::LocalPool => local_tasks.push(worker),
            }
        }
        if let Some(meddling) = &episode.plan.meddling {
            scope.spawn(|| meddle(&episode, meddling));
        }
        let mut accounts = run_locally(local_tasks);
        accounts.extend(threads.into_iter().map(|thread| thread.join().unwrap()));
        accounts.extend(tasks.into_iter().map(|task| block_on(task).unwrap()));
        accounts
            .into_iter()
            .fold(Account::default(), Account::merge)
    });
    episode.audit(&account);
    account
}

/// Each is a task of its own, so that one's wake-up does not poll another.
fn run_locally(workers: Vec<Performance>) -> Vec<Account> {
    let mut pool = LocalPool::new();
    let spawner = pool.spawner();
    let spawn = |worker| spawner.spawn_with_handle(worker).unwrap();
    pool.run_until(join_all(workers.into_iter().map(spawn)))
}

impl Episode {
    /// Makes the channels, and leaves their only strong handles with the workers.
    fn stage(plan: Plan) -> (Arc<Self>, Vec<Performance>) {
        let (mut channels, mut handles) = (Vec::new(), Vec::new());
        for &capacity in &plan.capacities {
            let (tx, rx) = capacity.map_or_else(anychan::unbounded, anychan::bounded);
            channels.push(Channel {
                capacity,
                sender: tx.downgrade(),
                receiver: rx.downgrade(),
            });
            handles.push((tx, rx));
        }
        let episode = Arc::new(Self {
            calls: Vec::from_iter(plan.roles.iter().map(|_| Mutex::default())),
            start: Instant::now(),
            channels,
            plan,
        });
        let workers = episode.plan.roles.iter().enumerate().map(|(index, role)| {
            let (tx, rx) = &handles[role.home];
            match role.direction {
                Direction::Send => play(episode.clone(), index, Sending::new(tx.clone())).boxed(),
                Direction::Recv => {
                    let side = Receiving::new(rx.clone(), role.home, &episode.plan);
                    play(episode.clone(), index, side).boxed()
                }
            }
        });
        (episode.clone(), workers.collect())
    }

    pub fn is_overdue(&self) -> bool {
        self.start.elapsed() > self.plan.duration
    }

    pub fn show(&self, worker: usize, call: Option<Call>) {
        *self.calls[worker].lock().unwrap() = call;
    }

    fn audit(&self, account: &Account) {
        let dropped = Tally::take_dropped();
        account.assert_balances(dropped);
        assert!(
            dropped.count == 0 || self.plan.may_discard(),
            "{} messages were dropped with no reason to",
            dropped.count
        );

        let weak_handles = || self.channels.iter().map(|channel| &channel.sender);
        let total = |figure: fn(Stats) -> u64| -> u64 {
            weak_handles().map(|weak| figure(weak.stats())).sum()
        };
        let discarded = dropped.count + account.evicted.count;
        assert_eq!(total(|s| s.sent), account.accepted(), "sent");
        assert_eq!(total(|s| s.received), account.received.count, "received");
        assert_eq!(total(|s| s.discarded), discarded, "discarded");
        assert_eq!(total(|s| (s.senders + s.receivers) as u64), 0, "handles");
        let waiting = total(|s| (s.waiting_senders + s.waiting_receivers) as u64);
        assert_eq!(waiting, 0, "waiting workers");
        assert!(weak_handles().all(|weak| weak.is_closed() && weak.upgrade().is_none()));

        let causes = Vec::from_iter(weak_handles().filter_map(WeakHandle::cause));
        let panics = causes
            .iter()
            .filter(|cause| cause.is::<SenderPanicked>())
            .count();
        if matches!(self.plan.ending(), Some(Ending::CloseWith | Ending::Abort)) {
            assert_eq!((causes.len(), panics), (self.channels.len(), 0), "causes");
        } else {
            let expected = (panics, account.sender_panics > 0);
            assert_eq!((causes.len(), panics > 0), expected, "causes");
        }
    }
}

impl fmt::Display for Episode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "to repeat it, pass --episode {}", self.plan.seed)?;
        writeln!(f, "meddler: {:?}", self.plan.meddling)?;
        for (index, role) in self.plan.roles.iter().enumerate() {
            let (direction, host, home) = (role.direction, role.host, role.home);
            write!(
                f,
                "worker {index} ({direction:?}, {host:?}, channel {home}): "
            )?;
            match *self.calls[index].lock().unwrap() {
                Some(call) => writeln!(f, "in {call:?}")?,
                None => writeln!(f, "not in a call")?,
            }
        }
        // Last, because a broken channel may never answer.
        for (index, channel) in self.channels.iter().enumerate() {
            let (capacity, stats) = (channel.capacity, channel.sender.stats());
            writeln!(f, "channel {index} (capacity {capacity:?}): {stats:?}")?;
        }
        Ok(())
    }
}
