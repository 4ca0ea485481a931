//! Every way to send, behind one trait.

use std::time::{Duration, Instant};

use anychan::{
    AnySender, AnyValue, ChannelHolder, ErrorKind, Select, SelectError, Selected, Sender,
    WeakHandle, select, select_async,
};
use futures::future::BoxFuture;
use scopeguard::guard;

use super::interface::End;
use super::wire::{Parts, any, plain};
use super::{AGES, Call, Handle, Weak, Worker, block_on, spawn};

pub type Tx<T> = Box<dyn SendEnd<T>>;
/// A refusal carries the value.
pub type Sent<T> = Result<(), (ErrorKind, T)>;
type Sending<'a> = BoxFuture<'a, Result<(), ErrorKind>>;

pub trait SendEnd<T>: Handle {
    /// Waits as long as it takes, in the manner of the interface.
    fn send(&self, value: T) -> Sent<T>;
    fn try_send(&self, value: T) -> Sent<T>;
    fn send_timeout(&self, value: T, timeout: Duration) -> Sent<T>;
    fn force_send(&self, value: T) -> Result<Option<T>, (ErrorKind, T)>;
    fn send_many(&self, values: &mut Vec<T>) -> Result<(), ErrorKind>;
    /// The interface's async call. Done or dropped, it leaves an undelivered value in `slot`.
    fn sending<'a>(&'a self, slot: &'a mut Option<T>) -> Sending<'a>;
    fn sending_many<'a>(&'a self, values: &'a mut Vec<T>) -> Sending<'a>;
    fn add_arm(&self, select: &mut Select<'static>, value: T) -> usize;
    fn share_arm(&self, select: &mut Select<'static>, arm: usize) -> usize;
    fn duplicate(&self) -> Tx<T>;
    fn downgrade(&self) -> Box<dyn Weak<Tx<T>>>;
}

impl<T: Send + 'static> dyn SendEnd<T> {
    #[track_caller]
    pub fn send_all(&self, values: impl IntoIterator<Item = T>) {
        for value in values {
            self.send(value).map_err(|(kind, _)| kind).unwrap();
        }
    }

    /// Sends from another thread, through a clone.
    pub fn spawn_send(&self, value: T) -> Worker<Sent<T>> {
        let tx = self.duplicate();
        spawn(move || tx.send(value))
    }
}

/// Joins the outcome of a call to the slot in which it left an undelivered value.
fn with_value<T>(outcome: Result<(), ErrorKind>, slot: Option<T>) -> Sent<T> {
    match (outcome, slot) {
        (Ok(()), None) => Ok(()),
        (Err(kind), Some(value)) => Err((kind, value)),
        (Ok(()), Some(_)) => panic!("a delivered value is still with its sender"),
        (Err(kind), None) => panic!("a send that failed with {kind:?} lost its value"),
    }
}

fn outcome_of<W>(selected: Result<Selected<W>, SelectError>, arm: usize) -> Result<(), ErrorKind> {
    match selected {
        Ok(Selected::Sent(chosen)) if chosen == arm => Ok(()),
        Ok(Selected::Closed(chosen)) if chosen == arm => Err(ErrorKind::Closed),
        Ok(_) => panic!("an idle arm was chosen"),
        Err(SelectError::NotReady) => Err(ErrorKind::Full),
        Err(SelectError::Timeout) => Err(ErrorKind::Timeout),
        Err(error) => panic!("{error}"),
    }
}

/// `$wire` packs values for the methods and `Select`, `$operand` for the macros.
macro_rules! send_end {
    (
        $handle:ty, $is_any:literal, $packed:ty, $wire:ident, $operand:ident,
        [$send:ident, $try:ident, $timeout:ident, $deadline:ident, $async:ident,
         $force:ident, $many:ident, $many_async:ident]
    ) => { const _: () = {
        fn refusal<T: Send + 'static>(error: impl Parts<Value = $packed>) -> (ErrorKind, T) {
            let (kind, value) = error.parts();
            (kind, $wire::unpack(value))
        }

        fn by_select<T: Send + 'static>(
            end: &End<$handle, $is_any>,
            value: T,
            run: &dyn Fn(&mut Select<'static, $packed>) -> Result<Selected<$packed>, SelectError>,
        ) -> Sent<T> {
            let (mut select, _idle) = end.interface.select::<$packed>();
            let arm = select
                .$send(&end.handle, $wire::pack(value))
                .map_err(refusal)?;
            with_value(
                outcome_of(run(&mut select), arm),
                select.take(arm).map($wire::unpack),
            )
        }

        impl<T: Send + 'static> SendEnd<T> for End<$handle, $is_any> {
            fn send(&self, value: T) -> Sent<T> {
                let handle = &self.handle;
                match self.interface.call {
                    _ if self.interface.is_async => {
                        let mut slot = Some(value);
                        with_value(block_on(self.sending(&mut slot)), slot)
                    }
                    Call::Plain => handle.$send($wire::pack(value)).map_err(refusal),
                    Call::Timed | Call::Deadline => self.send_timeout(value, AGES),
                    Call::Batch => {
                        let mut values = vec![value];
                        with_value(self.send_many(&mut values), values.pop())
                    }
                    Call::Macro => {
                        let mut slot = Some($operand::pack(value));
                        let outcome = select! {
                            send(self.handle, &mut None) -> _ => unreachable!(),
                            send(handle, &mut slot) -> sent => sent.map_err(Parts::into_kind),
                        };
                        with_value(outcome, slot.map($operand::unpack))
                    }
                    Call::Select | Call::WideSelect => {
                        by_select(self, value, &|select| select.select())
                    }
                }
            }

            fn try_send(&self, value: T) -> Sent<T> {
                match self.interface.call {
                    Call::Macro => {
                        let mut slot = Some($operand::pack(value));
                        let outcome = select! {
                            send(self.handle, &mut slot) -> sent => sent.map_err(Parts::into_kind),
                            default => Err(ErrorKind::Full),
                        };
                        with_value(outcome, slot.map($operand::unpack))
                    }
                    Call::Select | Call::WideSelect => {
                        by_select(self, value, &|select| select.try_select())
                    }
                    _ => self.handle.$try($wire::pack(value)).map_err(refusal),
                }
            }

            fn send_timeout(&self, value: T, timeout: Duration) -> Sent<T> {
                match (self.interface.call, Instant::now().checked_add(timeout)) {
                    (Call::Macro, _) => {
                        let mut slot = Some($operand::pack(value));
                        let outcome = select! {
                            send(self.handle, &mut slot) -> sent => sent.map_err(Parts::into_kind),
                            default(timeout) => Err(ErrorKind::Timeout),
                        };
                        with_value(outcome, slot.map($operand::unpack))
                    }
                    (Call::Select | Call::WideSelect, _) => {
                        by_select(self, value, &|select| select.select_timeout(timeout))
                    }
                    (Call::Deadline, Some(deadline)) => self
                        .handle
                        .$deadline($wire::pack(value), deadline)
                        .map_err(refusal),
                    _ => self
                        .handle
                        .$timeout($wire::pack(value), timeout)
                        .map_err(refusal),
                }
            }

            fn force_send(&self, value: T) -> Result<Option<T>, (ErrorKind, T)> {
                let evicted = self.handle.$force($wire::pack(value)).map_err(refusal)?;
                Ok(evicted.map($wire::unpack))
            }

            fn send_many(&self, values: &mut Vec<T>) -> Result<(), ErrorKind> {
                if self.interface.is_async {
                    return block_on(self.sending_many(values));
                }
                let mut packed = Vec::from_iter(values.drain(..).map($wire::pack));
                let outcome = self.handle.$many(&mut packed);
                values.extend(packed.into_iter().map($wire::unpack::<T>));
                outcome.map_err(Parts::into_kind)
            }

            fn sending<'a>(&'a self, slot: &'a mut Option<T>) -> Sending<'a> {
                let value = slot.take().expect("a value to send");
                match self.interface.call {
                    Call::Plain | Call::Timed | Call::Deadline => {
                        let future = self.handle.$async($wire::pack(value));
                        let mut state = guard((Some(future), slot), |(future, slot)| {
                            if let Some(future) = future {
                                *slot = future.cancel().map($wire::unpack);
                            }
                        });
                        Box::pin(async move {
                            let outcome = state.0.as_mut().unwrap().await;
                            state.0 = None;
                            outcome.map_err(refusal).map_err(|(kind, value)| {
                                *state.1 = Some(value);
                                kind
                            })
                        })
                    }
                    Call::Batch => {
                        let mut values = guard(vec![value], |mut left| *slot = left.pop());
                        Box::pin(async move { self.sending_many(&mut *values).await })
                    }
                    Call::Macro => {
                        let packed = Some($operand::pack(value));
                        let mut packed = guard(packed, |left| *slot = left.map($operand::unpack));
                        Box::pin(async move {
                            select_async! {
                                send(self.handle, &mut None) -> _ => unreachable!(),
                                send(self.handle, &mut *packed) -> sent => {
                                    sent.map_err(Parts::into_kind)
                                }
                            }
                        })
                    }
                    Call::Select | Call::WideSelect => {
                        let (mut select, idle) = self.interface.select::<$packed>();
                        let arm = select.$send(&self.handle, $wire::pack(value)).unwrap();
                        let mut select = guard(select, move |mut select| {
                            *slot = select.take(arm).map($wire::unpack);
                            drop(idle);
                        });
                        Box::pin(async move { outcome_of(select.select_async().await, arm) })
                    }
                }
            }

            fn sending_many<'a>(&'a self, values: &'a mut Vec<T>) -> Sending<'a> {
                let packed = Vec::from_iter(values.drain(..).map($wire::pack));
                let mut packed = guard(packed, |left| {
                    values.extend(left.into_iter().map($wire::unpack::<T>))
                });
                Box::pin(async move {
                    self.handle
                        .$many_async(&mut *packed)
                        .await
                        .map_err(Parts::into_kind)
                })
            }

            fn add_arm(&self, select: &mut Select<'static>, value: T) -> usize {
                select.send_any(&self.handle, AnyValue::new(value)).unwrap()
            }

            fn share_arm(&self, select: &mut Select<'static>, arm: usize) -> usize {
                select.also_send_any(&self.handle, arm).unwrap()
            }

            fn duplicate(&self) -> Tx<T> {
                Box::new(self.clone())
            }

            fn downgrade(&self) -> Box<dyn Weak<Tx<T>>> {
                Box::new(End::<_, $is_any> {
                    handle: self.handle.downgrade(),
                    interface: self.interface,
                })
            }
        }

        impl<T: Send + 'static> Weak<Tx<T>> for End<WeakHandle<$handle>, $is_any> {
            fn upgrade(&self) -> Option<Tx<T>> {
                Some(Box::new(End::<_, $is_any> {
                    handle: self.handle.upgrade()?,
                    interface: self.interface,
                }))
            }
        }
    }; };
    ($handle:ty, plain, $operand:ident) => {
        send_end!($handle, false, T, plain, $operand, [
            send, try_send, send_timeout, send_deadline, send_async,
            force_send, send_many, send_many_async
        ]);
    };
    ($handle:ty, any) => {
        send_end!($handle, true, AnyValue, any, any, [
            send_any, try_send_any, send_any_timeout, send_any_deadline, send_any_async,
            force_send_any, send_any_many, send_any_many_async
        ]);
    };
}

send_end!(Sender<T>, plain, plain);
send_end!(ChannelHolder, plain, any);
send_end!(ChannelHolder, any);
send_end!(AnySender, plain, any);
send_end!(AnySender, any);
