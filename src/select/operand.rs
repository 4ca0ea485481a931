//! The handles that a `Select` accepts.
#![expect(private_bounds, reason = "private supertraits seal the public traits")]

use std::ops::Deref;

use crate::channel::{Channel, Half};
use crate::erased::AnyChannel;
use crate::{AnyReceiver, AnySender, ChannelError, ChannelHolder, Receiver, Sender};

/// What [`Select::recv`](crate::Select::recv) accepts: a [`Receiver<T>`], an [`AnyReceiver`], a
/// [`ChannelHolder`], or anything that dereferences to one of them. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a select cannot receive `{T}` from `{Self}`",
    note = "pass a `Receiver<{T}>`, an `AnyReceiver` or a `ChannelHolder`"
)]
pub trait SelectReceiver<T>: Operand<T, false> {}

/// What [`Select::send`](crate::Select::send) accepts: a [`Sender<T>`], an [`AnySender`], a
/// [`ChannelHolder`], or anything that dereferences to one of them. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a select cannot send `{T}` to `{Self}`",
    note = "pass a `Sender<{T}>`, an `AnySender` or a `ChannelHolder`"
)]
pub trait SelectSender<T>: Operand<T, true> {}

/// What [`Select::recv_any`](crate::Select::recv_any) accepts: the same handles as for
/// [`SelectReceiver`], with any element type that is `Send + 'static`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a select cannot receive from `{Self}`",
    note = "pass a `Receiver`, an `AnyReceiver` or a `ChannelHolder`"
)]
pub trait AnySelectReceiver: AnyOperand<false> {}

/// What [`Select::send_any`](crate::Select::send_any) accepts: the same handles as for
/// [`SelectSender`], with any element type that is `Send + 'static`. It is sealed.
#[diagnostic::on_unimplemented(
    message = "a select cannot send to `{Self}`",
    note = "pass a `Sender`, an `AnySender` or a `ChannelHolder`"
)]
pub trait AnySelectSender: AnyOperand<true> {}

/// A handle that may have a side of a channel of `T`.
pub(super) trait Operand<T, const SENDS: bool> {
    fn half(&self) -> Result<Half<Channel<T>, SENDS>, ChannelError>;
}

/// A handle that may have a side of a channel of any type.
pub(super) trait AnyOperand<const SENDS: bool> {
    fn any_half(&self) -> Result<Half<dyn AnyChannel, SENDS>, ChannelError>;
}

impl<T, P: Deref<Target: Operand<T, SENDS>>, const SENDS: bool> Operand<T, SENDS> for P {
    fn half(&self) -> Result<Half<Channel<T>, SENDS>, ChannelError> {
        P::Target::half(self)
    }
}

impl<P: Deref<Target: AnyOperand<SENDS>>, const SENDS: bool> AnyOperand<SENDS> for P {
    fn any_half(&self) -> Result<Half<dyn AnyChannel, SENDS>, ChannelError> {
        P::Target::any_half(self)
    }
}

macro_rules! operands {
    ($of_t:ident, $of_any:ident, $sends:literal: $typed:ident, and by $side:ident: $($erased:ty),*) => {
        #[diagnostic::do_not_recommend]
        impl<T, P: Deref<Target: $of_t<T>>> $of_t<T> for P {}
        #[diagnostic::do_not_recommend]
        impl<P: Deref<Target: $of_any>> $of_any for P {}

        impl<T> $of_t<T> for $typed<T> {}
        impl<T: Send + 'static> $of_any for $typed<T> {}

        impl<T> Operand<T, $sends> for $typed<T> {
            fn half(&self) -> Result<Half<Channel<T>, $sends>, ChannelError> {
                Ok(self.0.clone())
            }
        }

        impl<T: Send + 'static> AnyOperand<$sends> for $typed<T> {
            fn any_half(&self) -> Result<Half<dyn AnyChannel, $sends>, ChannelError> {
                Ok(Half::join(self.0.share().erase()))
            }
        }

        $(
            impl<T: Send + 'static> $of_t<T> for $erased {}
            impl $of_any for $erased {}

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

operands!(SelectSender, AnySelectSender, true: Sender, and by sending: AnySender, ChannelHolder);
operands!(SelectReceiver, AnySelectReceiver, false: Receiver, and by receiving: AnyReceiver, ChannelHolder);
