//! Holds back the senders that a task drops, until it is known whether the task has failed.
//!
//! A failing task drops its senders before it returns its error. If that closed the channel, the
//! consumer would take it for the end of the input. But a task may also drop a sender and carry on,
//! so the senders are let go as soon as it waits for a channel, or after [`PATIENCE`].

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Wake;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::erased::AnyChannel;
use crate::wait::{ActorId, Alarm, act_as};
use crate::{AnySender, ChannelId};

/// Far longer than a task takes to return, even on a loaded machine.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Escrow {
    task: ActorId,
    /// Spares a task that holds nothing the lock. Relaxed throughout: the task sees its own stores,
    /// and the alarm covers any other.
    may_hold: AtomicBool,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    senders: HashMap<ChannelId, AnySender>,
    alarm: Option<Box<Alarm>>,
}

impl Escrow {
    pub(super) fn new(task: ActorId) -> Arc<Self> {
        Arc::new(Self {
            task,
            may_hold: AtomicBool::new(false),
            held: Mutex::default(),
        })
    }

    /// The channel must still have a sender.
    pub(super) fn hold(self: &Arc<Self>, channel: Arc<dyn AnyChannel>) {
        let mut held = self.held.lock();
        (held.senders.entry(channel.status().id())).or_insert_with(|| AnySender::join(channel));
        (held.alarm)
            .get_or_insert_with(|| Alarm::set(Instant::now() + PATIENCE, &self.clone().into()));
        self.may_hold.store(true, Ordering::Relaxed);
    }

    /// Takes the senders out of the alarm's reach. They must go back through [`Self::let_go`].
    pub(super) fn take(&self) -> Vec<AnySender> {
        let mut held = self.held.lock();
        self.may_hold.store(false, Ordering::Relaxed);
        mem::take(&mut *held).senders.into_values().collect()
    }

    #[inline]
    pub(super) fn release(&self) {
        if self.may_hold.load(Ordering::Relaxed) {
            self.let_go(self.take());
        }
    }

    pub(super) fn release_one(&self, channel: ChannelId) {
        if self.may_hold.load(Ordering::Relaxed) {
            let sender = self.held.lock().senders.remove(&channel);
            self.let_go(sender);
        }
    }

    /// Drops handles in the task's name, without holding them back again.
    pub(super) fn let_go<H>(&self, handles: H) {
        act_as(self.task, &mut None, || drop(handles));
    }
}

impl Wake for Escrow {
    fn wake(self: Arc<Self>) {
        self.let_go(self.take());
    }
}
