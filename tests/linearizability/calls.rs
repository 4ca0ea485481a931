//! Makes one random call, and says what its result claims.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use anychan::Direction::{Recv, Send};
use anychan::{ErrorKind, Permit, Receiver, Select, Selected, Sender, select, select_async};
use fastrand::Rng;

use crate::model::Need::{Room, Value};
use crate::model::{Extra, Step, Want, weigh};
use crate::record::Stage;
use crate::thread;

const TIMEOUT: Duration = Duration::from_micros(50);
/// More arms than a `Select` looks at one by one.
const LONG_LIST: usize = 10;

#[derive(Clone, Copy)]
enum Manner {
    Blocking,
    Try,
    Timed,
    Awaited,
    /// Polled once or twice, and dropped.
    Cancelled,
}

pub struct Caller<'a> {
    stage: &'a Stage,
    rng: Rng,
    last_value: u32,
    /// Tells the supervisor what the next call may sleep for.
    announce: &'a dyn Fn(&[Want]),
    /// Arms 0 and 1 receive from those channels, and stay registered between calls.
    long_select: Option<Select<'static, u32>>,
    /// Each with the index of its channel.
    permits: Vec<(usize, Permit<u32>)>,
}

/// A task sleeps in a channel of its own, where a `ThreadProbe` can see it.
struct Bell(Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.try_send(());
    }
}

/// `None` if the future is left pending.
fn drive<F: Future>(manner: Manner, future: F) -> Option<F::Output> {
    let (bell, rung) = anychan::bounded(1);
    let waker = Waker::from(Arc::new(Bell(bell)));
    let mut future = pin!(future);
    for poll in 0.. {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match manner {
            Manner::Cancelled if poll == 1 => break,
            Manner::Cancelled => thread::yield_now(),
            _ => rung.recv().unwrap(),
        }
    }
    // So that a wake-up can arrive that is never used.
    thread::yield_now();
    None
}

fn sent(channel: usize, value: u32, is_delivered: bool) -> Step {
    match is_delivered {
        true => Step::Sent(channel, value),
        false => Step::Disconnected((channel, Send)),
    }
}

fn received(channel: usize, value: Option<u32>) -> Step {
    match value {
        Some(value) => Step::Received(channel, vec![value]),
        None => Step::Disconnected((channel, Recv)),
    }
}

impl<'a> Caller<'a> {
    /// It sends the values after `last_value`.
    pub fn new(stage: &'a Stage, rng: Rng, last_value: u32, announce: &'a dyn Fn(&[Want])) -> Self {
        Self {
            stage,
            rng,
            last_value,
            announce,
            long_select: None,
            permits: Vec::new(),
        }
    }

    pub fn call(&mut self) -> Vec<Step> {
        use Manner::*;
        // Mostly the same channel, so that calls collide.
        let channel = usize::from(self.rng.u8(..4) == 0);
        let manner = self.rng.choice([Blocking, Try, Timed, Awaited, Cancelled]);
        let manner = manner.unwrap();
        let kinds = match self.stage.extra {
            Extra::Nothing => 100,
            Extra::Weights => 120,
            Extra::Permits => 190,
        };
        Vec::from_iter(match self.rng.u8(..kinds) {
            0..22 => self.send(channel, manner),
            22..44 => self.recv(channel, manner),
            44..51 => return self.send_many(channel, manner),
            51..58 => self.recv_many(channel, manner),
            58..72 => self.select(channel, manner),
            72..80 => self.select_persistent(manner),
            80..86 | 100..110 => Some(self.force_send(channel)),
            86..100 => self.control(channel),
            110..120 => Some(Step::IsFull(channel, self.rx(channel).is_full())),
            120..165 if !self.permits.is_empty() => return self.use_permit(),
            _ => self.reserve(channel, manner),
        })
    }

    pub fn release_permits(&mut self) -> Vec<Step> {
        let permits = self.permits.drain(..);
        permits
            .map(|(channel, _)| Step::Released(channel))
            .collect()
    }

    fn reserve(&mut self, channel: usize, manner: Manner) -> Option<Step> {
        let (tx, not_ready) = (self.tx(channel), self.want(&[(channel, Room(0))]));
        let result = match manner {
            Manner::Blocking => tx.reserve(),
            Manner::Try | Manner::Timed => tx.try_reserve(),
            Manner::Awaited | Manner::Cancelled => drive(manner, tx.reserve_async())?,
        };
        match result.map_err(|error| error.kind()) {
            Ok(permit) => self.permits.push((channel, permit)),
            Err(ErrorKind::Full) => return not_ready,
            Err(ErrorKind::Closed) => return Some(Step::Disconnected((channel, Send))),
            Err(kind) => panic!("a reservation failed with {kind:?}"),
        }
        Some(Step::Reserved(channel))
    }

    /// Sends with the oldest permit, or drops it.
    fn use_permit(&mut self) -> Vec<Step> {
        let ((channel, permit), value) = (self.permits.remove(0), self.fresh_value());
        match (self.rng.u8(..3) > 0).then(|| permit.send(value)) {
            Some(Ok(())) => vec![Step::SentReserved(channel, value)],
            Some(Err(_)) => vec![sent(channel, value, false), Step::Released(channel)],
            None => vec![Step::Released(channel)],
        }
    }

    fn fresh_value(&mut self) -> u32 {
        self.last_value += 1;
        self.last_value
    }

    fn tx(&self, channel: usize) -> &'a Sender<u32> {
        &self.stage.channels[channel].0
    }

    fn rx(&self, channel: usize) -> &'a Receiver<u32> {
        &self.stage.channels[channel].1
    }

    /// Announces `wants`, and returns the step of a call that gives up on them.
    fn want(&self, wants: &[Want]) -> Option<Step> {
        (self.announce)(wants);
        Some(Step::NotReady(wants.to_vec()))
    }

    fn send(&mut self, channel: usize, manner: Manner) -> Option<Step> {
        let (tx, value) = (self.tx(channel), self.fresh_value());
        let not_ready = self.want(&[(channel, Room(value))]);
        let is_delivered = match manner {
            Manner::Blocking => tx.send(value).is_ok(),
            Manner::Try => match tx.try_send(value) {
                Err(error) if error.is_full() => return not_ready,
                result => result.is_ok(),
            },
            Manner::Timed => match tx.send_timeout(value, TIMEOUT) {
                Err(error) if error.is_timeout() => return not_ready,
                result => result.is_ok(),
            },
            Manner::Awaited | Manner::Cancelled => {
                let mut future = tx.send_async(value);
                match drive(manner, &mut future) {
                    Some(result) => result.is_ok(),
                    None => future.cancel().is_none().then_some(true)?,
                }
            }
        };
        Some(sent(channel, value, is_delivered))
    }

    fn recv(&mut self, channel: usize, manner: Manner) -> Option<Step> {
        let (rx, not_ready) = (self.rx(channel), self.want(&[(channel, Value)]));
        let value = match manner {
            Manner::Blocking => rx.recv().ok(),
            Manner::Try => match rx.try_recv() {
                Err(error) if error.is_empty() => return not_ready,
                result => result.ok(),
            },
            Manner::Timed => match rx.recv_timeout(TIMEOUT) {
                Err(error) if error.is_timeout() => return not_ready,
                result => result.ok(),
            },
            Manner::Awaited | Manner::Cancelled => drive(manner, rx.recv_async())?.ok(),
        };
        Some(received(channel, value))
    }

    /// A batch is not one step: other calls may come between its values.
    fn send_many(&mut self, channel: usize, manner: Manner) -> Vec<Step> {
        let values = [(); 3].map(|()| self.fresh_value());
        let (tx, mut unsent) = (self.tx(channel), values.to_vec());
        // Any of them may be the one that waits.
        let heaviest = values.into_iter().max_by_key(weigh).unwrap();
        self.want(&[(channel, Room(heaviest))]);
        let result = match manner {
            Manner::Awaited | Manner::Cancelled => drive(manner, tx.send_many_async(&mut unsent)),
            _ => Some(tx.send_many(&mut unsent)),
        };
        let delivered = values.strip_suffix(&unsent[..]).unwrap();
        assert!(result.is_none_or(|result| result.is_ok() == unsent.is_empty()));
        let refused = matches!(result, Some(Err(_))).then_some(Step::Disconnected((channel, Send)));
        let steps = delivered.iter().map(|&value| Step::Sent(channel, value));
        steps.chain(refused).collect()
    }

    fn recv_many(&mut self, channel: usize, manner: Manner) -> Option<Step> {
        let (rx, mut values) = (self.rx(channel), Vec::new());
        self.want(&[(channel, Value)]);
        let result = match manner {
            Manner::Awaited | Manner::Cancelled => {
                drive(manner, rx.recv_many_async(&mut values, 2))
            }
            _ => Some(rx.recv_many(&mut values, 2)),
        };
        assert_eq!(values.len(), result.and_then(Result::ok).unwrap_or(0));
        assert!(values.len() <= 2);
        Some(match result? {
            Ok(_) => Step::Received(channel, values),
            Err(_) => received(channel, None),
        })
    }

    fn force_send(&mut self, channel: usize) -> Step {
        let (tx, value) = (self.tx(channel), self.fresh_value());
        match tx.force_send(value) {
            Ok(Some(_)) if tx.capacity() == Some(0) => Step::NotReady(vec![(channel, Room(value))]),
            Ok(evicted @ Some(_)) => Step::Forced(channel, value, evicted),
            result => sent(channel, value, result.is_ok()),
        }
    }

    /// Receives from either of two channels, or sends. Both may be the same, and the send may be off.
    fn select(&mut self, to: usize, manner: Manner) -> Option<Step> {
        let (from, or_from) = (self.rng.usize(..2), self.rng.usize(..2));
        let (value, sends) = (self.fresh_value(), self.rng.u8(..3) > 0);
        let wants = [(from, Value), (or_from, Value), (to, Room(value))];
        let not_ready = self.want(&wants[..2 + usize::from(sends)]);
        let (tx, rx, or_rx) = (self.tx(to), self.rx(from), self.rx(or_from));
        let mut unsent = sends.then_some(value);
        macro_rules! run {
            ($select:ident $(, $($default:tt)*)?) => {
                $select! {
                    recv(rx) -> value => Some(received(from, value.ok())),
                    recv(or_rx) -> value => Some(received(or_from, value.ok())),
                    send(tx, &mut unsent) -> result => Some(sent(to, value, result.is_ok())),
                    $($($default)* => not_ready,)?
                }
            };
        }
        let step = match manner {
            Manner::Blocking => run!(select),
            Manner::Try => run!(select, default),
            Manner::Timed => run!(select, default(TIMEOUT)),
            Manner::Awaited | Manner::Cancelled => {
                drive(manner, async { run!(select_async) }).flatten()
            }
        };
        let is_delivered = sends && unsent.is_none();
        let step = step.or(is_delivered.then_some(Step::Sent(to, value)));
        assert_eq!(matches!(step, Some(Step::Sent(..))), is_delivered);
        step
    }

    fn select_persistent(&mut self, manner: Manner) -> Option<Step> {
        let not_ready = self.want(&[(0, Value), (1, Value)]);
        let (first, second) = (self.rx(0), self.rx(1));
        let select = self.long_select.get_or_insert_with(|| {
            let (mut select, never) = (Select::new(), anychan::never());
            let receivers = [first, second].into_iter().chain(std::iter::repeat(&never));
            for receiver in receivers.take(LONG_LIST) {
                select.recv(receiver).unwrap();
            }
            select
        });
        let selected = match manner {
            Manner::Blocking => select.select(),
            Manner::Try => select.try_select(),
            Manner::Timed => select.select_timeout(TIMEOUT),
            Manner::Awaited | Manner::Cancelled => drive(manner, select.select_async())?,
        };
        match selected {
            Ok(Selected::Received(channel, value)) => Some(received(channel, Some(value))),
            Ok(Selected::Closed(channel)) => Some(received(channel, None)),
            Ok(Selected::Sent(_)) => unreachable!("it has no send arm"),
            Err(_) => not_ready,
        }
    }

    fn control(&mut self, channel: usize) -> Option<Step> {
        let (rx, capacity) = (self.rx(channel), self.rng.usize(1..=3));
        Some(match self.rng.u8(..14) {
            0..5 => Step::Len(channel, rx.len()),
            5..7 => Step::IsClosed(channel, rx.is_closed()),
            7 => Step::Closed(channel, rx.close()),
            8 => Step::Aborted(channel, rx.abort("stop")),
            _ => {
                rx.set_capacity(capacity).ok()?;
                Step::Resized(channel, capacity)
            }
        })
    }
}
