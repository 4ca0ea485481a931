//! Both sides of an erased channel, or none yet.

use std::fmt;

use super::{AnyChannel, AnyReceiver, AnySender, ElementType, Erased};
use crate::channel::{Channel, Shared};
use crate::error::ChannelError;
use crate::handle::{ChannelRef, Handle, common_methods};
use crate::typed::{Receiver, Sender};
use crate::value::Origin;

/// Holds a channel of any element type, and enforces that type on every send and receive.
///
/// Clones share the channel. **A holder counts as one sender and one receiver**, so while one
/// lives, only an explicit close ends the channel, as in Go. Give workers *halves*, from
/// [`sender`](Self::sender), [`receiver`](Self::receiver) or [`split`](Self::split): when the last
/// half of a side goes, even by a panic, the other side finds out.
///
/// A holder from [`new`](Self::new) has no channel yet. Its sends and receives fail with
/// [`Uninitialized`](crate::ErrorKind::Uninitialized), and closing it does nothing. It reports
/// itself as empty, open and of capacity zero.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use anychan::ChannelHolder;
///
/// let mut holder = ChannelHolder::new();
/// holder.reset::<i32>(10);
/// assert!(holder.send("seven").is_err());
///
/// let numbers = holder.receiver::<i32>()?;
/// let worker = std::thread::spawn(move || numbers.iter().sum::<i32>());
/// holder.send(7_i32)?;
/// holder.close();
/// assert_eq!(worker.join().unwrap(), 7);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct ChannelHolder(Option<(AnySender, AnyReceiver)>);

impl ChannelHolder {
    /// Creates a holder with no channel. [`reset`](Self::reset) gives it one.
    pub const fn new() -> Self {
        Self(None)
    }

    /// Creates a channel that buffers up to `capacity` values of type `T`. With a capacity of zero
    /// it is unbuffered.
    pub fn bounded<T: Send + 'static>(capacity: usize) -> Self {
        Self::open::<T>(Some(capacity), None, Origin::of::<T>())
    }

    /// Creates a channel for values of type `T` that has no limit, so its sends never wait.
    pub fn unbounded<T: Send + 'static>() -> Self {
        Self::open::<T>(None, None, Origin::of::<T>())
    }

    pub(super) fn open<T: Send + 'static>(
        capacity: Option<usize>,
        weigh: Option<fn(&T) -> usize>,
        origin: &'static Origin,
    ) -> Self {
        let (sender, _receiver) =
            Channel::open_with(capacity, weigh, origin.can_clone().then_some(origin));
        Self::join(sender.share().erase())
    }

    fn join(channel: Shared<dyn AnyChannel>) -> Self {
        Self(Some((
            AnySender::join(channel.clone()),
            AnyReceiver::join(channel),
        )))
    }

    /// Closes the channel, if there is one, and holds a new one; see [`bounded`](Self::bounded).
    ///
    /// Clones of this holder keep the old channel. They can receive what is left in it, and then
    /// find it closed.
    ///
    /// ```
    /// use anychan::{ChannelHolder, ErrorKind};
    ///
    /// let mut holder = ChannelHolder::bounded::<i32>(1);
    /// let clone = holder.clone();
    /// holder.reset::<String>(0);
    /// assert!(holder.is::<String>());
    /// assert_eq!(clone.recv::<i32>().unwrap_err().kind(), ErrorKind::Closed);
    /// ```
    pub fn reset<T: Send + 'static>(&mut self, capacity: usize) {
        std::mem::replace(self, Self::bounded::<T>(capacity)).close();
    }

    /// Like [`reset`](Self::reset), with an unbounded channel.
    pub fn reset_unbounded<T: Send + 'static>(&mut self) {
        std::mem::replace(self, Self::unbounded::<T>()).close();
    }

    /// Whether there is a channel, open or closed.
    pub fn is_initialized(&self) -> bool {
        self.0.is_some()
    }

    /// The type that the channel carries.
    pub fn element_type(&self) -> Option<ElementType> {
        self.control().map(AnyChannel::element_type)
    }

    /// Whether there is a channel that carries `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.sending().is_ok_and(Erased::is::<T>)
    }

    /// Returns a typed sender for this channel, even if it is closed. The type is checked here, so
    /// the sender's own calls need no check.
    pub fn sender<T: Send + 'static>(&self) -> Result<Sender<T>, ChannelError> {
        self.sending()?.to_typed().map(Sender::new)
    }

    /// Returns a typed receiver for this channel, even if it is closed. The type is checked here,
    /// so the receiver's own calls need no check.
    pub fn receiver<T: Send + 'static>(&self) -> Result<Receiver<T>, ChannelError> {
        self.receiving()?.to_typed().map(Receiver::new)
    }

    /// Returns a sender for code that does not know the element type. The holder stays usable.
    pub fn any_sender(&self) -> Result<AnySender, ChannelError> {
        self.sending().cloned().map(AnySender)
    }

    /// Returns a receiver for code that does not know the element type. The holder stays usable.
    pub fn any_receiver(&self) -> Result<AnyReceiver, ChannelError> {
        self.receiving().cloned().map(AnyReceiver)
    }

    /// Turns the holder into a sender and a receiver. As with typed handles, the channel then
    /// closes when its last sender or its last receiver is dropped.
    ///
    /// ```
    /// let (tx, rx) = anychan::ChannelHolder::unbounded::<u8>().split().unwrap();
    /// drop(tx);
    /// assert!(rx.is_closed());
    /// ```
    pub fn split(self) -> Result<(AnySender, AnyReceiver), ChannelError> {
        self.0.ok_or(ChannelError::UNINITIALIZED)
    }

    #[inline(always)]
    pub(crate) fn sending(&self) -> Result<&Erased<true>, ChannelError> {
        match &self.0 {
            Some((sender, _)) => Ok(&sender.0),
            None => Err(uninitialized()),
        }
    }

    #[inline(always)]
    pub(crate) fn receiving(&self) -> Result<&Erased<false>, ChannelError> {
        match &self.0 {
            Some((_, receiver)) => Ok(&receiver.0),
            None => Err(uninitialized()),
        }
    }

    pub(crate) fn control(&self) -> Option<&(dyn AnyChannel + 'static)> {
        self.source().ok()
    }
}

/// A call of its own, so that the compiler takes this case for the rare one.
#[cold]
fn uninitialized() -> ChannelError {
    ChannelError::UNINITIALIZED
}

common_methods!(ChannelHolder);

/// Holds the receiver's channel. The holder counts as a sender too, so dropping the other senders
/// no longer closes it. A closed channel stays closed.
impl<T: Send + 'static> From<Receiver<T>> for ChannelHolder {
    fn from(receiver: Receiver<T>) -> Self {
        Self::join(receiver.0.share().erase())
    }
}

/// Holds the sender's channel. The holder counts as a receiver too, so it keeps the channel open.
impl<T: Send + 'static> From<Sender<T>> for ChannelHolder {
    fn from(sender: Sender<T>) -> Self {
        Self::join(sender.0.share().erase())
    }
}

macro_rules! holder_from {
    ($($half:ty),*) => {$(
        /// Holds the handle's channel. The holder counts as a sender and a receiver, so it keeps
        /// the channel open.
        impl From<$half> for ChannelHolder {
            fn from(half: $half) -> Self {
                Self::join(half.0.share())
            }
        }
    )*};
}

holder_from!(AnySender, &AnySender, AnyReceiver, &AnyReceiver);

impl Handle for ChannelHolder {}

#[diagnostic::do_not_recommend]
impl ChannelRef for ChannelHolder {
    type Channel = dyn AnyChannel;

    fn share(&self) -> Option<Shared<dyn AnyChannel>> {
        self.0.as_ref()?.0.share()
    }

    fn revive(channel: &Shared<dyn AnyChannel>) -> Option<Self> {
        let sender = AnySender::revive(channel)?;
        Some(Self(Some((sender, AnyReceiver::revive(channel)?))))
    }
}

impl fmt::Debug for ChannelHolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(element_type) = self.element_type() else {
            return f.pad("ChannelHolder(uninitialised)");
        };
        f.debug_struct("ChannelHolder")
            .field("element_type", &format_args!("{element_type}"))
            .field("capacity", &self.capacity())
            .field("closed", &self.is_closed())
            .finish()
    }
}
