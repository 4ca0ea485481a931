//! The parties that wait for one kind of event on one channel.

use std::task::Waker;

use super::{Line, Role, Ticket, Waiter, Wakeups};

/// Allocates on the first wait, so that an idle channel stays small.
#[derive(Default)]
pub(crate) struct WaitList(Option<Box<Lines>>);

#[derive(Default)]
struct Lines {
    /// The head of `queued`, if it came to an empty list alone: the usual case, kept cheap.
    first: Option<Waker>,
    firsts: i64,
    /// Woken one for each value or free slot.
    queued: Line<Waiter, 0>,
    /// All woken by any event.
    observers: Line<Waiter, 1>,
}

impl Lines {
    #[inline(always)]
    fn has_others(&self) -> bool {
        !self.queued.is_empty() || !self.observers.is_empty()
    }

    #[inline(always)]
    fn first_ticket(&self) -> Ticket {
        Ticket::new(self.firsts, 2)
    }

    #[inline(never)]
    fn enlist_other(&mut self, waiter: Waiter) -> Ticket {
        if waiter.role() == Role::Observer {
            self.observers.push_back(waiter)
        } else if waiter.jumps_the_line() {
            self.queued.push_front(waiter)
        } else {
            self.queued.push_back(waiter)
        }
    }

    #[inline(never)]
    fn wake_others(&mut self, count: usize, wakeups: &mut Wakeups) {
        for _ in 0..count {
            let Some(waiter) = self.queued.pop_front() else {
                break;
            };
            waiter.wake(wakeups);
        }
        while let Some(observer) = self.observers.pop_front() {
            observer.wake(wakeups);
        }
    }
}

impl WaitList {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0
            .as_deref()
            .is_none_or(|lines| lines.first.is_none() && !lines.has_others())
    }

    #[inline(always)]
    pub(crate) fn enlist(&mut self, waiter: Waiter) -> Ticket {
        let is_empty = self.is_empty();
        let lines = self.0.get_or_insert_default();
        match waiter.into_waker_if(is_empty) {
            Ok(waker) => {
                lines.first = Some(waker);
                lines.firsts += 1;
                lines.first_ticket()
            }
            Err(waiter) => lines.enlist_other(waiter),
        }
    }

    /// `None` if the waiter has been woken.
    pub(crate) fn withdraw(&mut self, ticket: Ticket) -> Option<Waiter> {
        let lines = self.0.as_mut()?;
        if ticket == lines.first_ticket() {
            return lines
                .first
                .take()
                .map(|waker| Waiter::new(waker, Role::Task, 0));
        }
        lines
            .queued
            .remove(ticket)
            .or_else(|| lines.observers.remove(ticket))
    }

    /// Wakes the first `count` waiters, and all observers.
    #[inline(always)]
    pub(crate) fn wake(&mut self, mut count: usize, wakeups: &mut Wakeups) {
        let Some(lines) = &mut self.0 else { return };
        if let Some(first) = lines.first.take_if(|_| count > 0) {
            wakeups.push(first);
            count -= 1;
        }
        if lines.has_others() {
            lines.wake_others(count, wakeups);
        }
    }

    pub(crate) fn wake_all(&mut self, wakeups: &mut Wakeups) {
        self.wake(usize::MAX, wakeups);
    }

    /// Leaves out the standing arms of selects that are not waiting.
    pub(crate) fn waiting(&self) -> usize {
        let Some(lines) = &self.0 else { return 0 };
        let others = lines.queued.iter().chain(lines.observers.iter());
        usize::from(lines.first.is_some()) + others.filter_map(Waiter::waiting_as).count()
    }
}
