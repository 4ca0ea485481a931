//! Discards whatever is sent to a channel, without a thread.
//!
//! An operator with several outputs goes on while any of them is needed. Its sends to the others must
//! neither fail nor wait, so a waker receives them, on the sender's own thread.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Wake, Waker};

use crate::channel::{RecvCall, RecvHalf, Shared};
use crate::erased::AnyChannel;
use crate::wait::{Kind, Operation, Turn, act_as};

/// It is the channel's waiter until the channel closes.
struct Drain {
    call: Mutex<RecvCall<RecvHalf<dyn AnyChannel>>>,
    /// Whoever raises this from zero drains until it is zero again, for all who woke it meanwhile.
    wake_ups: AtomicUsize,
}

pub(super) fn discard_until_closed(channel: Shared<dyn AnyChannel>) {
    let call = Mutex::new(RecvCall::new(RecvHalf::join(channel), None));
    Arc::new(Drain {
        call,
        wake_ups: AtomicUsize::new(0),
    })
    .wake();
}

impl Drain {
    fn empty(&self, waker: &Waker) {
        let mut call = self.call.lock().unwrap_or_else(PoisonError::into_inner);
        while call.try_complete(Turn::InOrder) {
            let Ok(value) = call.received() else { return };
            // A destructor that panics must not stop the draining, or the senders would hang.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(value)));
        }
        call.register(waker, Kind::Notify);
    }
}

impl Wake for Drain {
    fn wake(self: Arc<Self>) {
        // AcqRel, here and below, pair with each other: the drainer sees what each waker has sent.
        let mut unserved = usize::from(self.wake_ups.fetch_add(1, Ordering::AcqRel) == 0);
        while unserved > 0 {
            // What the drain finds closed is no concern of the task whose thread it borrows.
            act_as(0, &mut None, || self.empty(&self.clone().into()));
            unserved = self.wake_ups.fetch_sub(unserved, Ordering::AcqRel) - unserved;
        }
    }
}
