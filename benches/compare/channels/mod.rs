//! Every library behind the same traits, statically dispatched so that its calls can be inlined.
//!
//! Where a library has separate bounded and unbounded types, two adapters share its name and each
//! takes the capacities that it has.

pub mod batched;
pub mod erased;
pub mod modes;
pub mod replying;
pub mod selecting;
pub mod tasks;
pub mod typed;

use std::fmt::{self, Display};
use std::time::Duration;

use crate::harness::{Contender, Role, Sample};

/// `None` is unbounded.
pub type Capacity = Option<usize>;

/// A channel's capacity and who uses it.
#[derive(Clone, Copy)]
pub struct Shape {
    pub senders: usize,
    pub receivers: usize,
    pub capacity: Capacity,
    /// One thread fills and drains the channel in turn.
    pub sequential: bool,
}

impl Shape {
    pub const fn new(senders: usize, receivers: usize, capacity: Capacity) -> Self {
        Self {
            senders,
            receivers,
            capacity,
            sequential: false,
        }
    }

    pub const fn pair(capacity: Capacity) -> Self {
        Self::new(1, 1, capacity)
    }

    pub const fn seq(capacity: Capacity) -> Self {
        Self {
            sequential: true,
            ..Self::pair(capacity)
        }
    }

    pub fn capacity_name(self) -> String {
        (self.capacity).map_or("unbounded".into(), |capacity| capacity.to_string())
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let capacity = self.capacity_name();
        if self.sequential {
            write!(f, "seq/{capacity}")
        } else {
            write!(f, "{}x{}/{capacity}", self.senders, self.receivers)
        }
    }
}

/// A library's blocking calls.
pub trait Channel: 'static {
    const NAME: &str;
    const ROLE: Role;
    type Item;
    type Tx: Clone + Send + 'static;
    type Rx: Send + 'static;

    fn supports(shape: Shape) -> bool;
    fn open(capacity: Capacity) -> (Self::Tx, Self::Rx);
    /// `None` if the library allows only one receiver.
    fn clone_receiver(rx: &Self::Rx) -> Option<Self::Rx>;
    /// Panics if the value is refused.
    fn send(tx: &Self::Tx, value: Self::Item);
    /// `None` once the senders are gone and the channel is drained.
    fn recv(rx: &mut Self::Rx) -> Option<Self::Item>;
    fn try_recv(rx: &mut Self::Rx) -> Option<Self::Item>;

    /// For calls that are rare, or whose speed is not measured: it is compiled only once.
    #[inline(never)]
    fn recv_out_of_line(rx: &mut Self::Rx) -> Option<Self::Item> {
        Self::recv(rx)
    }

    /// A new channel, with one handle for each thread or task.
    fn handles(shape: Shape) -> (Vec<Self::Tx>, Vec<Self::Rx>) {
        let (tx, rx) = Self::open(shape.capacity);
        let mut receivers: Vec<_> = (1..shape.receivers)
            .map(|_| Self::clone_receiver(&rx).expect("the shape is supported"))
            .collect();
        receivers.push(rx);
        (vec![tx; shape.senders], receivers)
    }
}

pub trait Timed: Channel {
    fn recv_timeout(rx: &mut Self::Rx, timeout: Duration) -> Option<Self::Item>;
}

pub trait Gauged: Channel {
    /// How many values are queued.
    fn len(tx: &Self::Tx) -> usize;
}

/// The arguments of a workload: a shape, and perhaps something more.
pub trait Setup: Copy + 'static {
    fn shape(self) -> Shape;
}

impl Setup for Shape {
    fn shape(self) -> Shape {
        self
    }
}

impl<Extra: Copy + 'static> Setup for (Shape, Extra) {
    fn shape(self) -> Shape {
        self.0
    }
}

pub fn enter<S: Setup>(
    name: &'static str,
    role: Role,
    setup: S,
    workload: fn(S, u64) -> Sample,
) -> Contender {
    Contender::new(name, role, move |count| workload(setup, count))
}

/// Enters `workload::<C>(setup, count)` for each channel `C` of a list that supports the shape.
///
/// Every use compiles the workload once per channel, so the costlier payloads get the short lists.
macro_rules! contenders {
    ($workload:ident, $setup:expr, [$($channel:ty),+]) => {{
        use $crate::channels::{Channel, Setup, enter};
        let setup = $setup;
        let mut contenders = Vec::new();
        $(if <$channel>::supports(Setup::shape(setup)) {
            let (name, role) = (<$channel as Channel>::NAME, <$channel>::ROLE);
            contenders.push(enter(name, role, setup, $workload::<$channel>));
        })+
        contenders
    }};
    ($workload:ident, $setup:expr, blocking<$item:ty>) => {
        $crate::channels::contenders!($workload, $setup, $item:
            Ours, Crossbeam, Kanal, Crossfire, CrossfireList, Flume, Std, StdList)
    };
    ($workload:ident, $setup:expr, strongest_blocking<$item:ty>) => {
        $crate::channels::contenders!($workload, $setup, $item:
            Ours, Crossbeam, Kanal, Crossfire, CrossfireList)
    };
    ($workload:ident, $setup:expr, asynchronous<$item:ty>) => {
        $crate::channels::contenders!($workload, $setup, $item:
            Ours, Kanal, Crossfire, CrossfireList, Flume, AsyncChannel, Tokio, TokioList)
    };
    ($workload:ident, $setup:expr, $item:ty: $($channel:ident),+) => {
        $crate::channels::contenders!($workload, $setup,
            [$($crate::channels::typed::$channel<$item>),+])
    };
}
pub(crate) use contenders;
