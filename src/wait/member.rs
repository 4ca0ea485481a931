//! What a channel tells the task of an `exec` group that is running on this thread, if there is one.
//!
//! Nothing here is on the path of a value, and no channel needs it in order to work.
#![cfg_attr(not(feature = "exec"), allow(dead_code))]

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::{ChannelId, Direction};

/// Names a task, or a group, as the one that closed a channel. Zero is anybody else.
pub(crate) type ActorId = u64;

/// What a call found when it found its channel closed.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) channel: ChannelId,
    /// `None` for a call that only asked.
    pub(crate) direction: Option<Direction>,
    pub(crate) closer: ActorId,
    pub(crate) has_cause: bool,
}

/// What becomes of a loop whose channel has ended.
#[derive(PartialEq, Eq)]
pub(crate) enum LoopEnd {
    /// Its input was complete.
    Finish,
    /// Its input was cut short, and its task must not go on as if it were not.
    Cancel,
}

/// A task of a group. No lock of a channel is held during these calls.
pub(crate) trait Member: Any + Send + Sync {
    fn into_any(self: Arc<Self>) -> Arc<dyn Any + Send + Sync>;

    /// A handle of a channel that a group watches is about to be dropped.
    fn dropping(&self, channel: ChannelId, side: Direction);

    /// The task asks whether such a channel has ended.
    fn asking(&self, channel: ChannelId);

    fn saw_closed(&self, ending: Ending);

    /// Whether the channel belongs to the task's group, or to one around it.
    fn owns(&self, channel: ChannelId) -> bool;

    /// An iterator or a stream has found its channel drained, and closed by hand or else with its
    /// last sender. To cancel a thread, this unwinds. An async task is instead cancelled when its
    /// poll returns, if the caller can return `Pending`.
    fn end_loop(&self, channel: ChannelId, is_by_hand: bool, can_pend: bool) -> LoopEnd;

    /// A blocking call is about to register.
    fn before_blocking(&self);

    /// The thread has gone to sleep in that call. Its parker is locked.
    fn fell_asleep(&self);
}

// Neither has a destructor, which would keep a plugin from being unloaded.
thread_local! {
    static ACTOR: Cell<ActorId> = const { Cell::new(0) };
    static MEMBER: Cell<ManuallyDrop<Option<Arc<dyn Member>>>> =
        const { Cell::new(ManuallyDrop::new(None)) };
}

#[inline]
pub(crate) fn current_actor() -> ActorId {
    ACTOR.get()
}

#[inline]
pub(crate) fn current_member() -> Option<Arc<dyn Member>> {
    (current_actor() != 0).then(clone_member)?
}

fn clone_member() -> Option<Arc<dyn Member>> {
    let member = MEMBER.take();
    let clone = Option::clone(&member);
    MEMBER.set(member);
    clone
}

/// Runs `code` with `actor` and `member` as this thread's current ones, and then puts both back.
#[inline]
pub(crate) fn act_as<R>(
    actor: ActorId,
    member: &mut Option<Arc<dyn Member>>,
    code: impl FnOnce() -> R,
) -> R {
    struct Restore<'a>(ActorId, &'a mut Option<Arc<dyn Member>>);

    impl Restore<'_> {
        #[inline]
        fn swap(&mut self) {
            self.0 = ACTOR.replace(self.0);
            *self.1 = ManuallyDrop::into_inner(MEMBER.replace(ManuallyDrop::new(self.1.take())));
        }
    }

    impl Drop for Restore<'_> {
        #[inline]
        fn drop(&mut self) {
            self.swap();
        }
    }

    let mut restore = Restore(actor, member);
    restore.swap();
    code()
}
