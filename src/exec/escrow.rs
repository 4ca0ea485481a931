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

use parking_lot::{Mutex, ReentrantMutex};

use crate::channel::Shared;
use crate::erased::AnyChannel;
use crate::wait::{ActorId, Alarm, act_as};
use crate::{AnySender, ChannelId};

/// Far longer than a task takes to return, even on a loaded machine.
const PATIENCE: Duration = Duration::from_millis(500);

/// How late a sender may be let go, so that one alarm serves many.
const SLACK: Duration = Duration::from_millis(50);

pub(super) struct Escrow {
    task: ActorId,
    /// Spares a task that holds nothing the lock. Relaxed throughout: the task sees its own stores,
    /// and the alarm covers any other.
    may_hold: AtomicBool,
    held: Mutex<Held>,
    /// Locked while the alarm lets senders go. If the task slept or ended meanwhile, their consumers
    /// could be found asleep with nobody left to wake them.
    ringing: ReentrantMutex<()>,
}

#[derive(Default)]
struct Held {
    /// Each is due [`PATIENCE`] after the task last dropped a sender of its channel.
    senders: HashMap<ChannelId, (AnySender, Instant)>,
    alarm: Option<Box<Alarm>>,
}

impl Escrow {
    pub(super) fn new(task: ActorId) -> Arc<Self> {
        Arc::new(Self {
            task,
            may_hold: AtomicBool::new(false),
            held: Mutex::default(),
            ringing: ReentrantMutex::new(()),
        })
    }

    /// The channel must still have a sender.
    pub(super) fn hold(self: &Arc<Self>, channel: Shared<dyn AnyChannel>) {
        let (id, due) = (channel.status().id(), Instant::now() + PATIENCE);
        let mut held = self.held.lock();
        let entry = held.senders.entry(id);
        entry.or_insert_with(|| (AnySender::join(channel), due)).1 = due;
        (held.alarm).get_or_insert_with(|| Alarm::set(due, &self.clone().into()));
        self.may_hold.store(true, Ordering::Relaxed);
    }

    pub(super) fn hold_all(self: &Arc<Self>, senders: &[AnySender]) {
        senders
            .iter()
            .for_each(|sender| self.hold(sender.0.share()));
    }

    /// Takes the senders out of the alarm's reach. They must go back through [`Self::let_go`].
    pub(super) fn take(&self) -> Vec<AnySender> {
        let _not_ringing = self.ringing.lock();
        let mut held = self.held.lock();
        self.may_hold.store(false, Ordering::Relaxed);
        let senders = mem::take(&mut *held).senders.into_values();
        senders.map(|(sender, _)| sender).collect()
    }

    /// Whether the alarm has yet to let a sender go.
    pub(super) fn is_pending(&self) -> bool {
        (self.ringing.try_lock()).is_none_or(|_not_ringing| !self.held.lock().senders.is_empty())
    }

    #[inline]
    pub(super) fn release(&self) {
        if self.may_hold.load(Ordering::Relaxed) {
            self.let_go(self.take());
        }
    }

    pub(super) fn release_one(&self, channel: ChannelId) {
        if self.may_hold.load(Ordering::Relaxed) {
            let _not_ringing = self.ringing.lock();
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
        let _ringing = self.ringing.lock();
        let (mut held, now) = (self.held.lock(), Instant::now());
        let senders = mem::take(&mut held.senders).into_iter();
        let (overdue, others): (HashMap<_, _>, _) = senders.partition(|(_, (_, due))| *due <= now);
        held.senders = others;
        let next = held.senders.values().map(|&(_, due)| due).min();
        held.alarm = next.map(|due| Alarm::set(due.max(now + SLACK), &self.clone().into()));
        drop(held);
        self.let_go(overdue);
    }
}
