//! The handles that a `Select` accepts.

use crate::channel::{Channel, Half};
use crate::erased::AnyChannel;
use crate::{AnyReceiver, AnySender, ChannelError, ChannelHolder, Receiver, Sender};

/// A handle that may have a side of a channel of `T`.
pub(super) trait Operand<T, const SENDS: bool> {
    fn half(&self) -> Result<Half<Channel<T>, SENDS>, ChannelError>;
}

/// A handle that may have a side of a channel of any type.
pub(super) trait AnyOperand<const SENDS: bool> {
    fn any_half(&self) -> Result<Half<dyn AnyChannel, SENDS>, ChannelError>;
}

macro_rules! operands {
    ($sends:literal: $typed:ident, and by $side:ident: $($erased:ty),*) => {
        impl<T> Operand<T, $sends> for $typed<T> {
            fn half(&self) -> Result<Half<Channel<T>, $sends>, ChannelError> {
                Ok(self.0.clone())
            }
        }

        impl<T: Send + 'static> AnyOperand<$sends> for $typed<T> {
            fn any_half(&self) -> Result<Half<dyn AnyChannel, $sends>, ChannelError> {
                Ok(Half::<dyn AnyChannel, $sends>::join(self.0.share().erase()))
            }
        }

        $(
            impl<T: Send + 'static> Operand<T, $sends> for $erased {
                fn half(&self) -> Result<Half<Channel<T>, $sends>, ChannelError> {
                    self.$side()?.to_typed()
                }
            }

            impl AnyOperand<$sends> for $erased {
                fn any_half(&self) -> Result<Half<dyn AnyChannel, $sends>, ChannelError> {
                    Ok(Half::clone(self.$side()?))
                }
            }
        )*
    };
}

operands!(true: Sender, and by sending: AnySender, ChannelHolder);
operands!(false: Receiver, and by receiving: AnyReceiver, ChannelHolder);
