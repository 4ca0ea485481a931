//! The two sides of an erased channel, held apart.

use std::fmt;

use super::{AnyChannel, ElementType, Erased};
use crate::channel::{Half, Shared};
use crate::error::ChannelError;
use crate::handle::{ChannelRef, Handle, common_methods};
use crate::typed::{Receiver, Sender};

/// The sending side of a channel of any type. Dropping the last sender closes the channel.
///
/// ```
/// use anychan::{AnySender, AnyValue};
///
/// let (tx, rx) = anychan::unbounded::<i32>();
/// let tx = AnySender::from(tx);
/// tx.send_any(AnyValue::new(1_i32)).unwrap();
/// tx.downcast::<i32>().unwrap().send(2).unwrap();
/// assert_eq!(rx.iter().collect::<Vec<_>>(), [1, 2]);
/// ```
#[derive(Clone)]
pub struct AnySender(pub(crate) Erased<true>);

/// The receiving side of a channel of any type. Dropping the last receiver closes the channel and
/// drops the values in it.
#[derive(Clone)]
pub struct AnyReceiver(pub(crate) Erased<false>);

macro_rules! erased_half {
    ($erased:ident, $typed:ident, $side:ident, $sends:literal) => {
        impl $erased {
            /// The type that the channel carries.
            pub fn element_type(&self) -> ElementType {
                self.0.element_type()
            }

            /// Whether the channel carries `T`.
            pub fn is<T: 'static>(&self) -> bool {
                self.0.is::<T>()
            }

            /// Converts to the typed handle if the channel carries `T`. Otherwise it returns `self`
            /// as the error.
            pub fn downcast<T: Send + 'static>(self) -> Result<$typed<T>, Self> {
                self.0.to_typed().map($typed::new).or(Err(self))
            }

            /// One more handle of this side.
            pub(crate) fn join(channel: Shared<dyn AnyChannel>) -> Self {
                Self(Erased::new(Half::join(channel)))
            }

            #[inline(always)]
            pub(crate) fn $side(&self) -> Result<&Erased<$sends>, ChannelError> {
                Ok(&self.0)
            }

            fn control(&self) -> Option<&(dyn AnyChannel + 'static)> {
                Some(&**self.0)
            }
        }

        impl<T: Send + 'static> From<$typed<T>> for $erased {
            fn from(typed: $typed<T>) -> Self {
                Self::join(typed.0.share().erase())
            }
        }

        impl Handle for $erased {}

        #[diagnostic::do_not_recommend]
        impl ChannelRef for $erased {
            type Channel = dyn AnyChannel;

            fn share(&self) -> Option<Shared<dyn AnyChannel>> {
                Some(self.0.share())
            }

            fn revive(channel: &Shared<dyn AnyChannel>) -> Option<Self> {
                Half::revive(channel).map(Erased::new).map(Self)
            }
        }

        impl fmt::Debug for $erased {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($erased), self.element_type())
            }
        }

        common_methods!($erased);
    };
}

erased_half!(AnySender, Sender, sending, true);
erased_half!(AnyReceiver, Receiver, receiving, false);
