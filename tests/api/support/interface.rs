//! The kinds of handle, the ways of calling them, and loops over their combinations.

use std::fmt::Debug;
use std::thread;

use anychan::{AnyReceiver, AnySender, ChannelHolder, Receiver, Select, Sender};

use super::{Rx, Tx};

/// A kind of handle, and whether values cross it as `T` or as `AnyValue`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Typed,
    Holder,
    HolderAny,
    Halves,
    HalvesAny,
}

/// A way to move one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Plain,
    Timed,
    Deadline,
    Batch,
    Macro,
    /// A `Select` of one arm.
    Select,
    /// A `Select` with enough idle arms beside it to keep standing registrations.
    WideSelect,
}

#[derive(Clone, Copy, Debug)]
pub struct Interface {
    pub kind: Kind,
    pub call: Call,
    /// Whether `send` and `recv` drive the async version of the call.
    pub is_async: bool,
}

/// A real handle, and how to call it. `ANY` says that values cross it as `AnyValue`.
#[derive(Clone)]
pub(super) struct End<H, const ANY: bool> {
    pub handle: H,
    pub interface: Interface,
}

impl Interface {
    /// Every combination, typed handles and plain calls first.
    pub fn all() -> Vec<Self> {
        use {Call::*, Kind::*};
        let mut all = Vec::new();
        for kind in [Typed, Holder, HolderAny, Halves, HalvesAny] {
            for call in [Plain, Timed, Deadline, Batch, Macro, Select, WideSelect] {
                all.push(Self {
                    kind,
                    call,
                    is_async: false,
                });
                if !matches!(call, Timed | Deadline) {
                    all.push(Self {
                        kind,
                        call,
                        is_async: true,
                    });
                }
            }
        }
        all
    }

    /// A holder counts as both sides, so dropping one end of its channel disconnects nothing.
    pub fn is_holder(&self) -> bool {
        matches!(self.kind, Kind::Holder | Kind::HolderAny)
    }

    /// A new channel; a capacity of `None` is unbounded.
    pub fn channel<T: Send + 'static>(self, capacity: impl Into<Option<usize>>) -> (Tx<T>, Rx<T>) {
        match (self.kind, capacity.into()) {
            (Kind::Typed, capacity) => {
                let (tx, rx) = typed_channel(capacity);
                (self.plain(tx), self.plain(rx))
            }
            (_, capacity) => self.ends_of(&holder_of::<T>(capacity)),
        }
    }

    /// Handles on the channel of `holder`.
    pub fn ends_of<T: Send + 'static>(self, holder: &ChannelHolder) -> (Tx<T>, Rx<T>) {
        let (tx, rx) = (
            holder.sender::<T>().unwrap(),
            holder.receiver::<T>().unwrap(),
        );
        match self.kind {
            Kind::Typed => (self.plain(tx), self.plain(rx)),
            Kind::Holder => (self.plain(holder.clone()), self.plain(holder.clone())),
            Kind::HolderAny => (self.any(holder.clone()), self.any(holder.clone())),
            Kind::Halves => (
                self.plain(AnySender::from(tx)),
                self.plain(AnyReceiver::from(rx)),
            ),
            Kind::HalvesAny => {
                let (tx, rx) = holder.clone().split().unwrap();
                (self.any(tx), self.any(rx))
            }
        }
    }

    /// A channel on which the next send has to wait. It holds `0..capacity`.
    pub fn full_channel(self, capacity: usize) -> (Tx<u32>, Rx<u32>) {
        let (tx, rx) = self.channel(capacity);
        tx.send_all(0..capacity as u32);
        (tx, rx)
    }

    /// The idle arms that this interface puts beside the real one, and what keeps them idle.
    pub(super) fn select<W: Send + 'static>(self) -> (Select<'static, W>, Sender<W>) {
        let mut select = Select::new();
        let idle_arms = if self.call == Call::WideSelect { 11 } else { 0 };
        let keep_open = pad(&mut select, idle_arms);
        (select, keep_open)
    }

    fn plain<H>(self, handle: H) -> Box<End<H, false>> {
        Box::new(End {
            handle,
            interface: self,
        })
    }

    fn any<H>(self, handle: H) -> Box<End<H, true>> {
        Box::new(End {
            handle,
            interface: self,
        })
    }
}

/// Adds `count` receive arms that are never ready while the returned sender lives.
pub fn pad<T: Send + 'static>(select: &mut Select<'static, T>, count: usize) -> Sender<T> {
    let (keep_open, idle) = anychan::bounded(1);
    for _ in 0..count {
        select.recv(&idle).unwrap();
    }
    keep_open
}

pub fn typed_channel<T>(capacity: Option<usize>) -> (Sender<T>, Receiver<T>) {
    capacity.map_or_else(anychan::unbounded, anychan::bounded)
}

pub fn holder_of<T: Send + 'static>(capacity: Option<usize>) -> ChannelHolder {
    capacity.map_or_else(ChannelHolder::unbounded::<T>, ChannelHolder::bounded::<T>)
}

/// Every kind of handle with every call.
pub fn interfaces() -> Cases<Interface> {
    cases(Interface::all())
}

pub fn interfaces_where(keep: impl Fn(&Interface) -> bool) -> Cases<Interface> {
    cases(Interface::all().into_iter().filter(keep))
}

/// Every kind of handle with every async call.
pub fn async_interfaces() -> Cases<Interface> {
    interfaces_where(|interface| interface.is_async)
}

/// Every interface on which dropping one side disconnects the other.
pub fn one_sided_interfaces() -> Cases<Interface> {
    interfaces_where(|interface| !interface.is_holder())
}

/// Every kind of handle, once.
pub fn handle_kinds() -> Cases<Interface> {
    interfaces_where(|interface| interface.call == Call::Plain && !interface.is_async)
}

/// Every call, on typed handles.
pub fn typed_interfaces() -> Cases<Interface> {
    interfaces_where(|interface| interface.kind == Kind::Typed)
}

/// An iterator that names its current item if the test fails on it.
pub struct Cases<C: Debug> {
    rest: std::vec::IntoIter<C>,
    current: Option<C>,
}

pub fn cases<C: Debug>(all: impl IntoIterator<Item = C>) -> Cases<C> {
    let all = Vec::from_iter(all);
    assert!(!all.is_empty(), "a test over no cases checks nothing");
    Cases {
        rest: all.into_iter(),
        current: None,
    }
}

impl<C: Clone + Debug> Cases<C> {
    /// Pairs each case with each of `others`.
    pub fn with<D: Clone + Debug>(self, others: impl IntoIterator<Item = D>) -> Cases<(C, D)> {
        let others = Vec::from_iter(others);
        cases(self.flat_map(|case| {
            others
                .iter()
                .map(move |other| (case.clone(), other.clone()))
        }))
    }
}

impl<C: Clone + Debug> Iterator for Cases<C> {
    type Item = C;

    fn next(&mut self) -> Option<C> {
        self.current = self.rest.next();
        self.current.clone()
    }
}

impl<C: Debug> Drop for Cases<C> {
    fn drop(&mut self) {
        if let (true, Some(case)) = (thread::panicking(), &self.current) {
            eprintln!("failing case: {case:?}");
        }
    }
}
