//! Every way to receive, behind one trait.

use std::time::{Duration, Instant};

use anychan::{
    AnyReceiver, AnyValue, ChannelHolder, ErrorKind, Receiver, Select, SelectError, Selected,
    WeakHandle, never, select, select_async,
};
use futures::future::BoxFuture;

use super::interface::End;
use super::wire::{Parts, any, plain};
use super::{AGES, Call, Handle, Weak, Worker, block_on, spawn};

pub type Rx<T> = Box<dyn RecvEnd<T>>;
pub type Received<T> = Result<T, ErrorKind>;

pub trait RecvEnd<T>: Handle {
    /// Waits as long as it takes, in the manner of the interface.
    fn recv(&self) -> Received<T>;
    fn try_recv(&self) -> Received<T>;
    fn recv_timeout(&self, timeout: Duration) -> Received<T>;
    fn recv_many(&self, limit: usize) -> Received<Vec<T>>;
    /// The interface's async call.
    fn receiving(&self) -> BoxFuture<'_, Received<T>>;
    fn receiving_many(&self, limit: usize) -> BoxFuture<'_, Received<Vec<T>>>;
    fn add_arm(&self, select: &mut Select<'static>) -> usize;
    fn duplicate(&self) -> Rx<T>;
    fn downgrade(&self) -> Box<dyn Weak<Rx<T>>>;
}

impl<T: Send + 'static> dyn RecvEnd<T> {
    #[track_caller]
    pub fn take(&self, count: usize) -> Vec<T> {
        (0..count)
            .map(|_| self.recv())
            .collect::<Result<_, _>>()
            .unwrap()
    }

    /// Receives until the channel is closed and empty.
    pub fn drain(&self) -> Vec<T> {
        let mut values = Vec::new();
        loop {
            match self.recv() {
                Ok(value) => values.push(value),
                Err(ErrorKind::Closed) => return values,
                Err(kind) => panic!("a waiting receive failed with {kind:?}"),
            }
        }
    }

    /// Receives on another thread, through a clone.
    pub fn spawn_recv(&self) -> Worker<Received<T>> {
        let rx = self.duplicate();
        spawn(move || rx.recv())
    }
}

fn outcome_of<W>(selected: Result<Selected<W>, SelectError>, arm: usize) -> Received<W> {
    match selected {
        Ok(Selected::Received(chosen, value)) if chosen == arm => Ok(value),
        Ok(Selected::Closed(chosen)) if chosen == arm => Err(ErrorKind::Closed),
        Err(SelectError::NotReady) => Err(ErrorKind::Empty),
        Err(SelectError::Timeout) => Err(ErrorKind::Timeout),
        other => panic!("not this arm's outcome: {:?}", other.map(|_| "an idle arm")),
    }
}

fn unpacked<W, T>(result: Result<W, impl Parts>, unpack: fn(W) -> T) -> Received<T> {
    result.map(unpack).map_err(Parts::into_kind)
}

fn only<T>(mut batch: Vec<T>) -> T {
    assert_eq!(batch.len(), 1, "a batch with a limit of one");
    batch.remove(0)
}

/// `$wire` unpacks values from the methods and `Select`, `$operand` from the macros.
macro_rules! recv_end {
    (
        $handle:ty, $is_any:literal, $packed:ty, $wire:ident, $operand:ident,
        [$recv:ident, $try:ident, $timeout:ident, $deadline:ident, $async:ident,
         $many:ident, $many_async:ident]
    ) => {
        const _: () =
            {
                fn batch<T: Send + 'static>(
                    count: Result<usize, impl Parts>,
                    values: Vec<$packed>,
                ) -> Received<Vec<T>> {
                    assert_eq!(
                        *count.as_ref().unwrap_or(&0),
                        values.len(),
                        "the count of a batch"
                    );
                    count
                        .map(|_| values.into_iter().map($wire::unpack).collect())
                        .map_err(Parts::into_kind)
                }

                fn by_select<T: Send + 'static>(
                    end: &End<$handle, $is_any>,
                    run: &dyn Fn(
                        &mut Select<'static, $packed>,
                    ) -> Result<Selected<$packed>, SelectError>,
                ) -> Received<T> {
                    let (mut select, _idle) = end.interface.select::<$packed>();
                    let arm = select.$recv(&end.handle).map_err(Parts::into_kind)?;
                    outcome_of(run(&mut select), arm).map($wire::unpack)
                }

                impl<T: Send + 'static> RecvEnd<T> for End<$handle, $is_any> {
                    fn recv(&self) -> Received<T> {
                        match self.interface.call {
                            _ if self.interface.is_async => block_on(self.receiving()),
                            Call::Plain => unpacked(self.handle.$recv(), $wire::unpack),
                            Call::Timed | Call::Deadline => self.recv_timeout(AGES),
                            Call::Batch => self.recv_many(1).map(only),
                            Call::Macro => select! {
                                recv(self.handle) -> got => unpacked(got, $operand::unpack),
                                recv(never::<()>()) -> _ => unreachable!(),
                            },
                            Call::Select | Call::WideSelect => {
                                by_select(self, &|select| select.select())
                            }
                        }
                    }

                    fn try_recv(&self) -> Received<T> {
                        match self.interface.call {
                            Call::Macro => select! {
                                recv(self.handle) -> got => unpacked(got, $operand::unpack),
                                default => Err(ErrorKind::Empty),
                            },
                            Call::Select | Call::WideSelect => {
                                by_select(self, &|select| select.try_select())
                            }
                            _ => unpacked(self.handle.$try(), $wire::unpack),
                        }
                    }

                    fn recv_timeout(&self, timeout: Duration) -> Received<T> {
                        match (self.interface.call, Instant::now().checked_add(timeout)) {
                            (Call::Macro, _) => select! {
                                recv(self.handle) -> got => unpacked(got, $operand::unpack),
                                default(timeout) => Err(ErrorKind::Timeout),
                            },
                            (Call::Select | Call::WideSelect, _) => {
                                by_select(self, &|select| select.select_timeout(timeout))
                            }
                            (Call::Deadline, Some(deadline)) => {
                                unpacked(self.handle.$deadline(deadline), $wire::unpack)
                            }
                            _ => unpacked(self.handle.$timeout(timeout), $wire::unpack),
                        }
                    }

                    fn recv_many(&self, limit: usize) -> Received<Vec<T>> {
                        if self.interface.is_async {
                            return block_on(self.receiving_many(limit));
                        }
                        let mut values = Vec::<$packed>::new();
                        batch(self.handle.$many(&mut values, limit), values)
                    }

                    fn receiving(&self) -> BoxFuture<'_, Received<T>> {
                        match self.interface.call {
                            Call::Plain | Call::Timed | Call::Deadline => Box::pin(async move {
                                unpacked(self.handle.$async().await, $wire::unpack)
                            }),
                            Call::Batch => {
                                Box::pin(async move { self.receiving_many(1).await.map(only) })
                            }
                            Call::Macro => Box::pin(async move {
                                select_async! {
                                    recv(self.handle) -> got => unpacked(got, $operand::unpack),
                                    recv(never::<()>()) -> _ => unreachable!(),
                                }
                            }),
                            Call::Select | Call::WideSelect => Box::pin(async move {
                                let (mut select, _idle) = self.interface.select::<$packed>();
                                let arm = select.$recv(&self.handle).map_err(Parts::into_kind)?;
                                outcome_of(select.select_async().await, arm).map($wire::unpack)
                            }),
                        }
                    }

                    fn receiving_many(&self, limit: usize) -> BoxFuture<'_, Received<Vec<T>>> {
                        Box::pin(async move {
                            let mut values = Vec::<$packed>::new();
                            let count = self.handle.$many_async(&mut values, limit).await;
                            batch(count, values)
                        })
                    }

                    fn add_arm(&self, select: &mut Select<'static>) -> usize {
                        select.recv_any(&self.handle).unwrap()
                    }

                    fn duplicate(&self) -> Rx<T> {
                        Box::new(self.clone())
                    }

                    fn downgrade(&self) -> Box<dyn Weak<Rx<T>>> {
                        Box::new(End::<_, $is_any> {
                            handle: self.handle.downgrade(),
                            interface: self.interface,
                        })
                    }
                }

                impl<T: Send + 'static> Weak<Rx<T>> for End<WeakHandle<$handle>, $is_any> {
                    fn upgrade(&self) -> Option<Rx<T>> {
                        Some(Box::new(End::<_, $is_any> {
                            handle: self.handle.upgrade()?,
                            interface: self.interface,
                        }))
                    }
                }
            };
    };
    ($handle:ty, plain, $operand:ident) => {
        recv_end!(
            $handle,
            false,
            T,
            plain,
            $operand,
            [
                recv,
                try_recv,
                recv_timeout,
                recv_deadline,
                recv_async,
                recv_many,
                recv_many_async
            ]
        );
    };
    ($handle:ty, any) => {
        recv_end!(
            $handle,
            true,
            AnyValue,
            any,
            any,
            [
                recv_any,
                try_recv_any,
                recv_any_timeout,
                recv_any_deadline,
                recv_any_async,
                recv_any_many,
                recv_any_many_async
            ]
        );
    };
}

recv_end!(Receiver<T>, plain, plain);
recv_end!(ChannelHolder, plain, any);
recv_end!(ChannelHolder, any);
recv_end!(AnyReceiver, plain, any);
recv_end!(AnyReceiver, any);
