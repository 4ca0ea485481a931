use std::fmt::Debug;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{panic, thread};

use anychan::exec::{BoxError, Deadlock, Group, GroupError, Op, OpError, Registry, Scope};
use anychan::{Receiver, Sender, bounded};
use tokio::runtime::{Builder, Runtime};

/// Longer than a sealed group needs to report a standstill.
pub const A_WHILE: Duration = Duration::from_millis(150);

/// A time limit that is never reached.
pub const LONG: Duration = Duration::from_secs(600);

pub static TOKIO: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(4)
        .enable_time()
        .build()
        .unwrap()
});

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("boom")]
pub struct Boom;

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "the condition never came true"
        );
        thread::sleep(Duration::from_micros(100));
    }
}

/// Panics without running the hook, which would print.
pub fn panic_quietly(message: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(message.into()))
}

/// The type of the operator that a group's error blames.
#[track_caller]
pub fn blamed(error: &GroupError) -> &str {
    match error.downcast_ref::<OpError>() {
        Some(report) => report.op().kind(),
        None => panic!("no operator is blamed for: {error}"),
    }
}

/// Runs a closure when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[track_caller]
pub fn assert_boom<T: Debug>(outcome: Result<T, GroupError>, operator: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&Boom), "{error}");
    assert_eq!(blamed(&error), operator);
}

/// What `expect` does, without printing.
pub fn expect<T>(result: Result<T, impl Debug>) -> Result<(), BoxError> {
    match result {
        Ok(_) => Ok(()),
        Err(error) => panic_quietly(format!("the partner is there: {error:?}")),
    }
}

/// An operator without frames, so that reports hold no line numbers.
pub fn op(kind: &str) -> Op {
    Op::new(kind).with_call_stack([""; 0])
}

/// The lines of a deadlock report.
#[track_caller]
pub fn report<T: Debug>(outcome: Result<T, GroupError>) -> Vec<String> {
    let error = outcome.unwrap_err();
    let deadlock = error
        .downcast_ref::<Deadlock>()
        .unwrap_or_else(|| panic!("{error}"));
    deadlock.waits().iter().map(ToString::to_string).collect()
}

/// A registry with channels of `u32`.
pub fn registry_of(names: &[&str], capacity: impl Into<Option<usize>> + Copy) -> Registry {
    let registry = Registry::new();
    for name in names {
        registry.create(name, "u32", capacity).unwrap();
    }
    registry
}

/// Starts an async task on tokio.
pub fn spawn<T: Send + 'static>(
    scope: Scope,
    op: impl Into<Op>,
    future: impl Future<Output = Result<T, BoxError>> + Send + 'static,
) {
    TOKIO.spawn(scope.task(op, future));
}

/// Runs a sealed group with an async main block, off any runtime.
pub fn run_async<T, F: Future<Output = Result<T, BoxError>>>(
    registry: &Registry,
    main: impl FnOnce(Scope<'static, 'static>) -> F,
) -> Result<T, GroupError> {
    futures::executor::block_on(Group::new(registry).sealed().run_async(main))
}

/// How a channel becomes a group's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Registered,
    Watched,
}

impl Link {
    pub const BOTH: [Self; 2] = [Self::Registered, Self::Watched];

    pub fn open(
        self,
        (registry, scope): (&Registry, Scope),
        name: &str,
        capacity: impl Into<Option<usize>>,
    ) -> (Sender<u32>, Receiver<u32>) {
        if self == Self::Registered {
            let holder = registry.create(name, "u32", capacity).unwrap();
            return (holder.sender().unwrap(), holder.receiver().unwrap());
        }
        let (tx, rx) = capacity.into().map_or_else(anychan::unbounded, bounded);
        scope.watch(name, rx.clone());
        (tx, rx)
    }
}

/// What runs an operator that is written as a future.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runner {
    Thread,
    Tokio,
}

impl Runner {
    pub const BOTH: [Self; 2] = [Self::Thread, Self::Tokio];

    pub fn start(
        self,
        scope: Scope,
        op: impl Into<Op>,
        code: impl Future<Output = Result<(), BoxError>> + Send + 'static,
    ) {
        match self {
            Self::Thread => drop(scope.go(op, || futures::executor::block_on(code))),
            Self::Tokio => spawn(scope, op, code),
        }
    }

    /// Blocks a thread, as its own code would, and suspends a task.
    pub async fn send(self, tx: &Sender<u32>, value: u32) -> Result<(), BoxError> {
        Ok(match self {
            Self::Thread => tx.send(value),
            Self::Tokio => tx.send_async(value).await,
        }?)
    }

    /// One step of a loop over `rx`.
    pub async fn next(self, rx: &Receiver<u32>) -> Option<u32> {
        match self {
            Self::Thread => rx.iter().next(),
            // A task may loop over a stream or call `recv_async`, so the steps alternate.
            Self::Tokio if rx.stats().received & 1 == 0 => {
                futures::StreamExt::next(&mut rx.clone().into_stream()).await
            }
            Self::Tokio => match rx.recv_async().await {
                Err(_) if rx.cause().is_some() => std::future::pending().await,
                next => next.ok(),
            },
        }
    }

    /// Sends 0, 1, 2 and so on until that fails.
    pub async fn count(self, tx: Sender<u32>) -> Result<(), BoxError> {
        for n in 0.. {
            self.send(&tx, n).await?;
            // Without tokio's budget, a channel that is never full would keep the worker for ever.
            if self == Self::Tokio && n % 64 == 63 {
                tokio::task::yield_now().await;
            }
        }
        Ok(())
    }

    /// Copies each value to every output.
    pub async fn relay(self, rx: Receiver<u32>, outputs: Vec<Sender<u32>>) -> Result<(), BoxError> {
        while let Some(n) = self.next(&rx).await {
            for tx in &outputs {
                self.send(tx, n).await?;
            }
        }
        Ok(())
    }
}

/// Every runner with every link, at capacities 0, 1 and 8.
pub fn setups() -> impl Iterator<Item = (Runner, Link, usize)> {
    let links = |runner| Link::BOTH.map(|link| [0, 1, 8].map(|capacity| (runner, link, capacity)));
    Runner::BOTH.into_iter().flat_map(links).flatten()
}
