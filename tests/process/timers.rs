//! Every way for a task to wait for the clock.

use std::time::{Duration, Instant};

use anychan::{AnyReceiver, Select, after, at, never, select_async, tick};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::support::{Cases, cases};

#[derive(Clone, Copy, Debug)]
pub enum Timer {
    After,
    At,
    Tick,
    Erased,
    Batch,
    Arm,
    Default,
    Select,
    Stream,
}

pub fn timers() -> Cases<Timer> {
    use Timer::*;
    cases([After, At, Tick, Erased, Batch, Arm, Default, Select, Stream])
}

impl Timer {
    /// The delay counts from the first poll.
    pub fn sleep(self, delay: Duration) -> LocalBoxFuture<'static, ()> {
        async move {
            match self {
                Self::After => _ = after(delay).recv_async().await.unwrap(),
                Self::At => _ = at(Instant::now() + delay).recv_async().await.unwrap(),
                Self::Tick => _ = tick(delay).recv_async().await.unwrap(),
                Self::Erased => {
                    let timer = AnyReceiver::from(after(delay));
                    timer.recv_any_async().await.unwrap();
                }
                Self::Batch => {
                    let timer = after(delay);
                    timer.recv_many_async(&mut Vec::new(), 2).await.unwrap();
                }
                Self::Arm => select_async! { recv(after(delay)) -> due => _ = due.unwrap() },
                Self::Default => select_async! {
                    recv(never::<()>()) -> _ => unreachable!(),
                    default(delay) => {}
                },
                Self::Select => {
                    let mut select = Select::<Instant>::new();
                    select.recv(&after(delay)).unwrap();
                    select.select_async().await.unwrap();
                }
                Self::Stream => {
                    let mut stream = after(delay).into_stream();
                    futures::StreamExt::next(&mut stream).await.unwrap();
                }
            }
        }
        .boxed_local()
    }
}
