//! The one kind of waiter, for threads, tasks and the arms of a select.

use std::sync::Arc;
use std::task::Waker;

use super::{Selector, Wakeups};
use crate::sync::random;

/// What a channel may expect of a waiter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Certain to return from its call, so it can be handed a value.
    Thread,
    /// May be dropped, but then passes its wake-up on.
    Task,
    /// May never act on a wake-up, so it is woken as well as the next waiter, not in its place.
    Observer,
}

/// Dropping one runs a waker's code, so that must not happen under a lock.
pub(crate) struct Waiter {
    target: Target,
    role: Role,
    /// How often it was woken, and found that another party had been quicker.
    overtaken: u8,
}

enum Target {
    Alone(Waker),
    Arm(Arc<Selector>, usize),
}

impl Waiter {
    #[inline]
    pub(super) fn new(waker: Waker, role: Role, overtaken: u8) -> Self {
        let target = Target::Alone(waker);
        Self {
            target,
            role,
            overtaken,
        }
    }

    /// Stands for `arm` of a select whether or not that select is waiting.
    pub(crate) fn standing(selector: &Arc<Selector>, arm: usize) -> Self {
        Self {
            target: Target::Arm(selector.clone(), arm),
            role: Role::Observer,
            overtaken: 0,
        }
    }

    /// Opens `selector` on this waiter's behalf, and returns a source of waiters for its arms.
    /// `None` if a standing arm has signalled, so that there is no need to wait.
    pub(crate) fn split(self, selector: &Arc<Selector>) -> Option<impl Fn(usize) -> Self> {
        let Target::Alone(waker) = self.target else {
            unreachable!("a select is never an arm of another");
        };
        let (role, overtaken) = (self.role, self.overtaken);
        selector.open(waker, role).then_some(move |arm| Self {
            target: Target::Arm(selector.clone(), arm),
            role,
            overtaken,
        })
    }

    #[inline]
    pub(crate) fn role(&self) -> Role {
        self.role
    }

    /// An overtaken waiter rejoins at a random end of its line. Either fixed choice starves it
    /// under some scheduler: one that runs the first party woken first, or the last.
    #[inline]
    pub(super) fn jumps_the_line(&self) -> bool {
        self.overtaken > 0 && random(0..2) == 0
    }

    #[inline(always)]
    pub(crate) fn is_starving(&self) -> bool {
        self.overtaken >= 3
    }

    /// The bare waker, if that is `wanted` and is all that a list needs to know of this waiter.
    #[inline(always)]
    pub(super) fn into_waker_if(self, wanted: bool) -> Result<Waker, Self> {
        match self.target {
            Target::Alone(waker) if wanted && self.role != Role::Observer => Ok(waker),
            _ => Err(self),
        }
    }

    /// Whether both are arms of one select, which must not pair with itself.
    #[inline]
    pub(crate) fn is_sibling_of(&self, other: &Self) -> bool {
        matches!(
            (&self.target, &other.target),
            (Target::Arm(mine, _), Target::Arm(theirs, _)) if Arc::ptr_eq(mine, theirs)
        )
    }

    /// What the party behind this waiter is, if it is still waiting.
    #[inline]
    pub(crate) fn waiting_as(&self) -> Option<Role> {
        match &self.target {
            Target::Alone(_) => Some(self.role),
            Target::Arm(selector, _) => selector.waiting_as(),
        }
    }

    /// Commits the party to this operation, if it is still waiting and `suits`.
    #[inline]
    pub(crate) fn claim(&self, suits: impl FnOnce(Role) -> bool) -> bool {
        match &self.target {
            Target::Alone(_) => suits(self.role),
            Target::Arm(selector, arm) => selector.claim(*arm, suits),
        }
    }

    /// Queues the wake-up. Safe under a channel's lock: a select's arm learns of it at once, and
    /// its selector outlives it, but no waker runs or is dropped.
    #[inline(always)]
    pub(crate) fn wake(self, wakeups: &mut Wakeups) {
        match self.target {
            Target::Alone(waker) => wakeups.push(waker),
            Target::Arm(selector, arm) => {
                let standing = (self.role == Role::Observer).then_some(arm);
                if let Some(waker) = selector.signal(standing) {
                    wakeups.push(waker);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overtaken(times: u8) -> Waiter {
        Waiter::new(Waker::noop().clone(), Role::Task, times)
    }

    #[test]
    fn only_an_overtaken_waiter_jumps_the_line_and_only_sometimes() {
        let jumps = |times| {
            (0..100)
                .filter(|_| overtaken(times).jumps_the_line())
                .count()
        };
        assert_eq!(jumps(0), 0);
        assert!((1..100).contains(&jumps(1)));
    }

    #[test]
    fn a_waiter_starves_from_its_third_defeat_on() {
        assert_eq!(
            [0, 2, 3, 255].map(|times| overtaken(times).is_starving()),
            [false, false, true, true]
        );
    }
}
