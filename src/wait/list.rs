//! The parties that wait for one kind of event on one channel.

use super::{Line, Role, Ticket, Waiter, Wakeups};

/// Allocates on the first wait, so that an idle channel stays small.
#[derive(Default)]
pub(crate) struct WaitList(Option<Box<Lines>>);

#[derive(Default)]
struct Lines {
    /// Woken one for each value or free slot.
    queued: Line<Waiter, 0>,
    /// All woken by any event.
    observers: Line<Waiter, 1>,
}

impl WaitList {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        let is_empty = |lines: &Lines| lines.queued.is_empty() && lines.observers.is_empty();
        self.0.as_deref().is_none_or(is_empty)
    }

    #[inline]
    pub(crate) fn enlist(&mut self, waiter: Waiter) -> Ticket {
        let lines = self.0.get_or_insert_default();
        if waiter.role() == Role::Observer {
            lines.observers.push_back(waiter)
        } else if waiter.jumps_the_line() {
            lines.queued.push_front(waiter)
        } else {
            lines.queued.push_back(waiter)
        }
    }

    /// `None` if the waiter has been woken.
    pub(crate) fn withdraw(&mut self, ticket: Ticket) -> Option<Waiter> {
        let lines = self.0.as_mut()?;
        lines
            .queued
            .remove(ticket)
            .or_else(|| lines.observers.remove(ticket))
    }

    /// Wakes the first `count` waiters, and all observers.
    #[inline]
    pub(crate) fn wake(&mut self, count: usize, wakeups: &mut Wakeups) {
        let Some(lines) = &mut self.0 else { return };
        for _ in 0..count {
            let Some(waiter) = lines.queued.pop_front() else {
                break;
            };
            waiter.wake(wakeups);
        }
        while let Some(observer) = lines.observers.pop_front() {
            observer.wake(wakeups);
        }
    }

    pub(crate) fn wake_all(&mut self, wakeups: &mut Wakeups) {
        self.wake(usize::MAX, wakeups);
    }

    /// Leaves out the standing arms of selects that are not waiting.
    pub(crate) fn waiting(&self) -> usize {
        let all = self
            .0
            .iter()
            .flat_map(|lines| lines.queued.iter().chain(lines.observers.iter()));
        all.filter_map(Waiter::waiting_as).count()
    }
}
