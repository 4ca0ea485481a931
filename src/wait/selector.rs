//! What the arms of one select share: the claim that only one partner can win, and the news of
//! persistent arms.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::wake;
use crate::sync::{AtomicBool, Lock, Ordering, per_thread};

/// Its lock may be taken under a channel's, and nothing is locked under it.
pub(crate) struct Selector {
    state: Lock<State>,
    /// Whether `signalled` has entries, for a look without the lock.
    has_signals: AtomicBool,
}

#[derive(Default)]
struct State {
    claim: Claim,
    /// Whom the persistent arms wake.
    waker: Option<Waker>,
    /// The persistent arms whose channels have changed.
    signalled: Vec<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Claim {
    #[default]
    Closed,
    Open {
        is_thread: bool,
    },
    Won {
        arm: usize,
    },
}

per_thread! {
    static SPARE: Cell<Option<Arc<Selector>>> = const { Cell::new(None) };
}

impl Selector {
    /// A selector that no channel knows of; this thread's spare one if there is one.
    pub(crate) fn obtain() -> Arc<Self> {
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        spare.unwrap_or_else(|| {
            Arc::new(Self {
                state: Lock::new(State::default()),
                has_signals: AtomicBool::new(false),
            })
        })
    }

    /// Keeps for the next select a selector that has had no persistent arms, and has none registered.
    pub(crate) fn recycle(self: Arc<Self>) {
        let _ = SPARE.try_with(|spare| spare.set(Some(self)));
    }

    /// Lets one partner claim the select, and lets its persistent arms wake `waker`.
    pub(crate) fn open(&self, waker: &Waker, is_thread: bool) {
        let mut waker = Some(waker.clone());
        let mut state = self.state.lock();
        state.claim = Claim::Open { is_thread };
        if state.signalled.is_empty() {
            state.waker = waker.take();
        }
        drop(state);
        wake(waker);
    }

    /// Ends the wait, and returns the arm that a partner has claimed, if one got there first.
    pub(crate) fn close(&self) -> Option<usize> {
        let mut state = self.state.lock();
        let (claim, waker) = (mem::take(&mut state.claim), state.waker.take());
        drop(state);
        drop(waker);
        match claim {
            Claim::Won { arm } => Some(arm),
            Claim::Closed | Claim::Open { .. } => None,
        }
    }

    #[inline]
    pub(crate) fn seems_signalled(&self) -> bool {
        // Relaxed: a hint. Whoever needs to be sure takes the lock.
        self.has_signals.load(Ordering::Relaxed)
    }

    pub(crate) fn is_signalled(&self) -> bool {
        !self.state.lock().signalled.is_empty()
    }

    /// Exchanges `arms`, which must be empty, for the arms that have signalled. Later signals are
    /// pushed onto it under a channel's lock, so it must have room for every persistent arm.
    pub(crate) fn exchange_signals(&self, arms: &mut Vec<usize>) {
        let mut state = self.state.lock();
        mem::swap(arms, &mut state.signalled);
        // Relaxed: a hint, see `seems_signalled`.
        self.has_signals.store(false, Ordering::Relaxed);
    }
}

/// The waker of persistent arms, which outlive any one call's waker.
impl Wake for Selector {
    fn wake(self: Arc<Self>) {
        let waker = self.state.lock().waker.take();
        wake(waker);
    }
}

/// One arm of a select, as its channel sees it.
#[derive(Clone)]
pub(crate) struct ArmRef {
    pub(crate) selector: Arc<Selector>,
    pub(crate) index: usize,
}

impl ArmRef {
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.selector, &other.selector)
    }

    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self.selector.state.lock().claim, Claim::Open { .. })
    }

    /// The addresses of the waker that the selector holds, if any, and of the selector.
    #[cfg(feature = "exec")]
    pub(super) fn waker_and_selector(&self) -> Option<(usize, usize)> {
        let waker = self.selector.state.lock().waker.as_ref()?.data().addr();
        Some((waker, Arc::as_ptr(&self.selector).addr()))
    }

    pub(super) fn is_waiting_thread(&self) -> bool {
        self.selector.state.lock().claim == Claim::Open { is_thread: true }
    }

    /// Commits the select to this arm, if it is still waiting.
    pub(super) fn claim(&self) -> bool {
        self.claim_if(|_| true)
    }

    /// As `claim`, for handing over a value, which a task cannot accept.
    pub(crate) fn claim_thread(&self) -> bool {
        self.claim_if(|is_thread| is_thread)
    }

    fn claim_if(&self, suits: impl FnOnce(bool) -> bool) -> bool {
        let mut state = self.selector.state.lock();
        let is_won = matches!(state.claim, Claim::Open { is_thread } if suits(is_thread));
        if is_won {
            state.claim = Claim::Won { arm: self.index };
        }
        is_won
    }

    /// Tells the select that this persistent arm has news.
    pub(super) fn signal(&self) {
        let mut state = self.selector.state.lock();
        state.signalled.push(self.index);
        // Relaxed: a hint, see `Selector::seems_signalled`.
        self.selector.has_signals.store(true, Ordering::Relaxed);
    }
}
