//! What the arms of one select share: its waker, and the claim that only one of them can win.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;
use std::task::Waker;

use super::Role;
use crate::sync::{AtomicBool, Ordering, SpinLock, per_thread};

/// Its lock may be taken under a channel's, and nothing is locked under it.
pub(crate) struct Selector {
    state: SpinLock<State>,
    /// Whether `signalled` has entries, for a look without the lock.
    has_signals: AtomicBool,
}

struct State {
    claim: Claim,
    waker: Option<Waker>,
    /// Standing arms whose channels have changed.
    signalled: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Claim {
    Withdrawn,
    Waiting(Role),
    Claimed { arm: usize },
}

per_thread! {
    static SPARE: Cell<Option<Arc<Selector>>> = const { Cell::new(None) };
}

impl Selector {
    /// A selector that no channel knows of; this thread's spare one if there is one.
    pub(crate) fn obtain() -> Arc<Self> {
        SPARE
            .try_with(Cell::take)
            .ok()
            .flatten()
            .unwrap_or_else(|| {
                Arc::new(Self {
                    state: SpinLock::new(State {
                        claim: Claim::Withdrawn,
                        waker: None,
                        signalled: Vec::new(),
                    }),
                    has_signals: AtomicBool::new(false),
                })
            })
    }

    /// Keeps for the next select a selector that has had no standing arms, and has none enlisted.
    pub(crate) fn recycle(self: Arc<Self>) {
        let _ = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    /// Lets partners claim the select, unless a standing arm has signalled.
    pub(super) fn open(&self, waker: Waker, role: Role) -> bool {
        let mut state = self.state.lock();
        let is_quiet = state.signalled.is_empty();
        if is_quiet {
            state.claim = Claim::Waiting(role);
            state.waker = Some(waker);
        }
        is_quiet
    }

    /// Ends the wait, and returns the arm that a partner completed, if one got there first.
    pub(crate) fn close(&self) -> Option<usize> {
        let (claim, _waker) = {
            let mut state = self.state.lock();
            (
                mem::replace(&mut state.claim, Claim::Withdrawn),
                state.waker.take(),
            )
        };
        match claim {
            Claim::Claimed { arm } => Some(arm),
            Claim::Withdrawn | Claim::Waiting(_) => None,
        }
    }

    pub(super) fn waiting_as(&self) -> Option<Role> {
        match self.state.lock().claim {
            Claim::Waiting(role) => Some(role),
            Claim::Withdrawn | Claim::Claimed { .. } => None,
        }
    }

    pub(super) fn claim(&self, arm: usize, suits: impl FnOnce(Role) -> bool) -> bool {
        let mut state = self.state.lock();
        let won = matches!(state.claim, Claim::Waiting(role) if suits(role));
        if won {
            state.claim = Claim::Claimed { arm };
        }
        won
    }

    /// Notes which standing arm has news, if it is one, and gives up the waker.
    pub(super) fn signal(&self, standing_arm: Option<usize>) -> Option<Waker> {
        let mut state = self.state.lock();
        if let Some(arm) = standing_arm {
            state.signalled.push(arm);
            // Relaxed: a hint. Whoever needs to be sure takes the lock.
            self.has_signals.store(true, Ordering::Relaxed);
        }
        state.waker.take()
    }

    #[inline]
    pub(crate) fn seems_signalled(&self) -> bool {
        // Relaxed: a hint, see `signal`.
        self.has_signals.load(Ordering::Relaxed)
    }

    pub(crate) fn is_signalled(&self) -> bool {
        !self.state.lock().signalled.is_empty()
    }

    /// Moves the signalled arms to `arms`.
    pub(crate) fn drain_signals(&self, arms: &mut Vec<usize>) {
        let mut state = self.state.lock();
        arms.append(&mut state.signalled);
        // Relaxed: a hint, see `signal`.
        self.has_signals.store(false, Ordering::Relaxed);
    }
}
