//! A future that the test polls by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use futures::future::LocalBoxFuture;

pub struct Task<'a, O> {
    future: LocalBoxFuture<'a, O>,
    woken: Arc<Flag>,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

impl<'a, O> Task<'a, O> {
    pub fn new(future: impl Future<Output = O> + 'a) -> Self {
        Self {
            future: Box::pin(future),
            woken: Arc::default(),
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
        self.woken = Arc::default();
        self.poll_with(&Waker::from(self.woken.clone()))
    }

    /// Polls, and once more if the future only yielded.
    pub fn poll(&mut self) -> Poll<O> {
        match self.poll_once() {
            Poll::Pending if self.is_woken() => self.poll_once(),
            outcome => outcome,
        }
    }

    pub fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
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
