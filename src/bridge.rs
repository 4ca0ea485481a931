//! Conversions to and from the receivers of `crossbeam-channel`, which many crates hand out or
//! expect. This module needs the feature `bridge`, which is on by default.
//!
//! A bridge is a thread that receives from a source channel and sends each value to a new,
//! unbuffered channel of the other crate. Values keep their order. The bridge holds at most one of
//! them, so a slow consumer still holds the producers back. It uses no CPU while it waits.
//!
//! When the source closes, the new channel closes after the last value. If the new channel ends
//! first, the bridge drops its receiver of the source, and [`Bridge::join`] returns the value that
//! it could not deliver. Values that are still in the source's buffer stay there for its other
//! receivers. If it has none, they are discarded as with any channel that loses its last receiver.

use std::fmt;
use std::panic;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread::{self, JoinHandle};

use crossbeam_channel as crossbeam;

use crate::{Receiver, Sender, bounded, select_biased};

/// Starts a thread that forwards the values of a crossbeam receiver to a new anychan receiver.
///
/// The bridge ends as soon as the new channel is closed or loses its last receiver.
///
/// ```
/// use anychan::{ChannelHolder, bridge};
///
/// let (tx, theirs) = crossbeam_channel::unbounded();
/// let (ours, bridge) = bridge::from_crossbeam(theirs);
/// let holder = ChannelHolder::from(ours);
///
/// tx.send(7_u8)?;
/// assert_eq!(holder.recv::<u8>()?, 7);
/// drop(tx);
/// assert!(holder.recv::<u8>().is_err());
/// assert_eq!(bridge.join(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
///
/// If the system cannot start a thread.
pub fn from_crossbeam<T: Send + 'static>(
    source: crossbeam::Receiver<T>,
) -> (Receiver<T>, Bridge<T>) {
    let (sink, receiver) = bounded(0);
    let channel = sink.downgrade();
    let stop = move || {
        channel.close();
    };
    let pump = move || {
        let caught = pump_in(&source, &sink);
        // Dropping the sender is not enough: a holder made from the receiver counts as one too.
        sink.close();
        caught
    };
    (receiver, Bridge::start(pump, stop))
}

/// Starts a thread that forwards the values of an anychan receiver to a new crossbeam receiver.
///
/// Crossbeam tells a sender that its receivers are gone only when it sends. So if you drop the new
/// receiver while the source is empty, the bridge keeps waiting until the source closes or has
/// another value, which [`Bridge::join`] then returns. Call [`Bridge::stop`] to end it at once.
///
/// A crossbeam channel cannot carry a [`Cause`](crate::Cause). To find out whether the source
/// failed, keep a [weak handle](Receiver::downgrade) of it and ask that for the cause.
///
/// ```
/// let (tx, ours) = anychan::bounded(4);
/// let (theirs, bridge) = anychan::bridge::to_crossbeam(ours);
///
/// tx.send("delivered")?;
/// assert_eq!(theirs.recv()?, "delivered");
/// drop(theirs);
/// tx.send("caught in between")?;
/// assert_eq!(bridge.join(), Some("caught in between"));
/// assert!(tx.is_closed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
///
/// If the system cannot start a thread.
pub fn to_crossbeam<T: Send + 'static>(source: Receiver<T>) -> (crossbeam::Receiver<T>, Bridge<T>) {
    let (sink, receiver) = crossbeam::bounded(0);
    // The pump holds both ends, so that dropping the `Bridge` does not stop it.
    let (signal, stopped) = bounded::<()>(0);
    let channel = signal.downgrade();
    let stop = move || {
        channel.close();
    };
    let pump = move || pump_out(&source, &sink, &stopped, &signal);
    (receiver, Bridge::start(pump, stop))
}

fn pump_in<T>(source: &crossbeam::Receiver<T>, sink: &Sender<T>) -> Option<T> {
    with_close_bell(sink, |closed| {
        loop {
            let value = crossbeam::select_biased! {
                recv(closed) -> _ => return None,
                recv(source) -> value => value.ok()?,
            };
            if let Err(refused) = sink.send(value) {
                return Some(refused.0);
            }
        }
    })
}

fn pump_out<T>(
    source: &Receiver<T>,
    sink: &crossbeam::Sender<T>,
    stopped: &Receiver<()>,
    signal: &Sender<()>,
) -> Option<T> {
    with_close_bell(signal, |stop_bell| {
        loop {
            let value = select_biased! {
                recv(stopped) -> _ => return None,
                recv(source) -> value => value.ok()?,
            };
            crossbeam::select_biased! {
                recv(stop_bell) -> _ => return Some(value),
                send(sink, value) -> sent => if let Err(refused) = sent {
                    return Some(refused.0);
                },
            }
        }
    })
}

/// Lends `pump` a crossbeam receiver that becomes ready when `channel` closes, since a crossbeam
/// select cannot wait for one of our channels.
fn with_close_bell<T, R>(
    channel: &Sender<T>,
    pump: impl FnOnce(&crossbeam::Receiver<()>) -> R,
) -> R {
    struct Bell(crossbeam::Sender<()>);

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            // A full channel has been rung already.
            let _ = self.0.try_send(());
        }
    }

    let (bell, rung) = crossbeam::bounded(1);
    let waker = Waker::from(Arc::new(Bell(bell)));
    let mut closed = pin!(channel.closed_async());
    if closed
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_ready()
    {
        waker.wake_by_ref();
    }
    pump(&rung)
}

/// A handle to the thread that forwards values from one channel to another.
///
/// If you drop it, the thread keeps running, but a value that it cannot deliver is lost.
#[must_use = "only the bridge can return a value that is caught between the channels"]
pub struct Bridge<T> {
    thread: JoinHandle<Option<T>>,
    stop: Box<dyn Fn() + Send + Sync>,
}

impl<T: Send + 'static> Bridge<T> {
    fn start(
        pump: impl FnOnce() -> Option<T> + Send + 'static,
        stop: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        let thread = thread::Builder::new().name("anychan-bridge".to_owned());
        Self {
            thread: thread
                .spawn(pump)
                .expect("cannot start the thread of a bridge"),
            stop: Box::new(stop),
        }
    }
}

impl<T> Bridge<T> {
    /// Blocks until the bridge has ended. Returns the value that it took from the source and could
    /// not deliver, if there is one.
    ///
    /// # Panics
    ///
    /// If the bridge held the source's last receiver, and the `Drop` of a value that was still
    /// buffered there panicked.
    pub fn join(self) -> Option<T> {
        self.thread
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// Ends the bridge now, which closes the new channel, and [joins](Self::join) it.
    pub fn stop(self) -> Option<T> {
        (self.stop)();
        self.join()
    }

    /// Whether the bridge has ended, so that [`join`](Self::join) will not wait for a channel.
    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }
}

impl<T> fmt::Debug for Bridge<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
