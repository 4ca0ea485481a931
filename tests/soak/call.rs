//! The ways to send or receive.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    One,
    Many,
    Timed,
    SelectMacro,
    KeptSelect,
    Try,
    AsyncOne,
    AsyncMany,
    AsyncSelectMacro,
    AsyncKeptSelect,
    /// For senders.
    Force,
    /// For senders: send one, then fall silent until it has been taken. Nothing else then makes up
    /// for a lost wake-up.
    Lull,
}

use Verb::*;

impl Verb {
    pub const BLOCKING: [Self; 5] = [One, Many, Timed, SelectMacro, KeptSelect];
    pub const FOR_TASKS: [Self; 5] = [Try, AsyncOne, AsyncMany, AsyncSelectMacro, AsyncKeptSelect];
    pub const FOR_SENDERS: [Self; 2] = [Force, Lull];
    /// Those that, left alone, fail only on a closed channel. The first two are for tasks.
    pub const PATIENT: [Self; 4] = [AsyncOne, AsyncMany, One, Many];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Typed,
    /// An erased half, with the type named in the call.
    Checked,
    /// An erased half, with `AnyValue`s.
    Erased,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub verb: Verb,
    pub form: Form,
    /// Whether a future may be cancelled, and a select may time out.
    pub gives_up: bool,
}

impl Call {
    pub fn is_patient(self) -> bool {
        Verb::PATIENT.contains(&self.verb) && !self.gives_up
    }

    pub fn timeout(self, rng: &mut Rng) -> Option<Duration> {
        self.gives_up.then(|| moment(rng))
    }

    /// Awaits `future`, or drops it after a few polls: at once, or when it has just been woken.
    pub fn attempt<F: Future>(
        self,
        rng: &mut Rng,
        future: F,
    ) -> impl Future<Output = Option<F::Output>> + use<F> {
        let limits = self.gives_up.then(|| (rng.u8(..4), rng.bool()));
        async move {
            let Some((mut polls_left, is_restless)) = limits else {
                return Some(future.await);
            };
            let mut future = pin!(future);
            poll_fn(|cx| {
                if polls_left == 0 {
                    return Poll::Ready(None);
                }
                polls_left -= 1;
                let outcome = future.as_mut().poll(cx);
                if is_restless && outcome.is_pending() {
                    cx.waker().wake_by_ref();
                }
                outcome.map(Some)
            })
            .await
        }
    }
}

/// Short enough to run out just as a partner comes.
pub fn moment(rng: &mut Rng) -> Duration {
    Duration::from_nanos(rng.u64(..200_000) >> rng.u32(..10))
}

/// Lets other threads and tasks run.
pub async fn give_way() {
    std::thread::yield_now();
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
