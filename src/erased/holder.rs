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
/// A new holder is uninitialised. It refuses to send or receive, reads as empty, open and of
/// capacity zero, and cannot be closed.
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
    /// An uninitialised holder.
    pub const fn new() -> Self {
        Self(None)
    }

    /// A holder of a new channel that buffers up to `capacity` values. Zero makes it unbuffered.
    pub fn bounded<T: Send + 'static>(capacity: usize) -> Self {
        Self::open::<T>(Some(capacity), None, Origin::of::<T>())
    }

    /// A holder of a new channel whose sends never wait.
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
    /// Clones do not follow: they drain the old channel, then find it closed.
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

    /// As [`reset`](Self::reset), with an unbounded channel.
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

    /// A typed sender, checked once here. The channel may be closed.
    pub fn sender<T: Send + 'static>(&self) -> Result<Sender<T>, ChannelError> {
        self.sending()?.to_typed().map(Sender::new)
    }

    /// A typed receiver, checked once here. The channel may be closed.
    pub fn receiver<T: Send + 'static>(&self) -> Result<Receiver<T>, ChannelError> {
        self.receiving()?.to_typed().map(Receiver::new)
    }

    /// An erased sender, for code that does not know the type. The holder stays as it is.
    pub fn any_sender(&self) -> Result<AnySender, ChannelError> {
        self.sending().cloned().map(AnySender)
    }

    /// An erased receiver, for code that does not know the type. The holder stays as it is.
    pub fn any_receiver(&self) -> Result<AnyReceiver, ChannelError> {
        self.receiving().cloned().map(AnyReceiver)
    }

    /// The holder's two sides, which disconnect as typed handles do.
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

/// Holds the receiver's channel. Like any holder it counts as a sender too, so from now on the
/// channel stays open until it is closed or the holder goes. One that is closed stays closed.
impl<T: Send + 'static> From<Receiver<T>> for ChannelHolder {
    fn from(receiver: Receiver<T>) -> Self {
        Self::join(receiver.0.share().erase())
    }
}

/// The same for a sender: the holder counts as a receiver too.
impl<T: Send + 'static> From<Sender<T>> for ChannelHolder {
    fn from(sender: Sender<T>) -> Self {
        Self::join(sender.0.share().erase())
    }
}

macro_rules! holder_from {
    ($($half:ty),*) => {$(
        /// The same for an erased half.
        impl From<$half> for ChannelHolder {
            fn from(half: $half) -> Self {
                Self::join(half.0.share())
            }
        }
    )*};
}

holder_from!(AnySender, &AnySender, AnyReceiver, &AnyReceiver);

impl Handle for ChannelHolder {}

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
