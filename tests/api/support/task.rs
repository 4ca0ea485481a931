//! A future that the test polls by hand.

use std::task::{Context, Poll, Waker};

use futures::future::LocalBoxFuture;
use futures_test::task::{AwokenCount, new_count_waker};

pub struct Task<'a, O> {
    future: LocalBoxFuture<'a, O>,
    /// How often the waker of the latest poll has been woken.
    wakes: AwokenCount,
}

impl<'a, O> Task<'a, O> {
    pub fn new(future: impl Future<Output = O> + 'a) -> Self {
        Self {
            future: Box::pin(future),
            wakes: new_count_waker().1,
        }
    }

    /// Starts a future that has to wait.
    #[track_caller]
    pub fn waiting(future: impl Future<Output = O> + 'a) -> Self {
        let mut task = Self::new(future);
        assert!(task.poll().is_pending(), "the future did not wait");
        task
    }

    pub fn poll_with(&mut self, waker: &Waker) -> Poll<O> {
        self.future.as_mut().poll(&mut Context::from_waker(waker))
    }

    /// Polls with a new waker, so that waking an earlier one does not count.
    pub fn poll_once(&mut self) -> Poll<O> {
        let (waker, wakes) = new_count_waker();
        self.wakes = wakes;
        self.poll_with(&waker)
    }

    /// Polls, and once more if the future only yielded.
    pub fn poll(&mut self) -> Poll<O> {
        match self.poll_once() {
            Poll::Pending if self.is_woken() => self.poll_once(),
            outcome => outcome,
        }
    }

    pub fn is_woken(&self) -> bool {
        self.wakes.get() > 0
    }

    /// The output of a future that must have been woken, and must now be ready without yielding.
    #[track_caller]
    pub fn finish(mut self) -> O {
        assert!(self.is_woken(), "the future was not woken");
        match self.poll_once() {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("the future was woken but is not ready"),
        }
    }
}
