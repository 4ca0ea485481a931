//! The arms of the select macros, one type for each kind of operand.

use std::time::Duration;

use crate::channel::{Arm, Call, Channel, RecvCall, SendCall};
use crate::erased::AnyChannel;
use crate::wait::{Operation, Turn, Wait};
use crate::{
    AnyReceiver, AnySender, AnyValue, ChannelError, ChannelHolder, Receiver, RecvError, SendError,
    Sender,
};

/// One arm as written in a macro.
pub trait Case {
    type Output;

    /// `None` for `default`.
    fn arm(&self) -> Option<&dyn Arm>;
    fn arm_mut(&mut self) -> Option<&mut dyn Arm>;
    fn try_arm(&mut self, turn: Turn) -> bool;
    fn finish(&mut self) -> Self::Output;

    /// For `default`, how long the select may wait.
    fn wait(&self) -> Option<Wait> {
        None
    }
}

/// The first three methods of a `Case` whose field is a `Call`, or the error that refused one.
macro_rules! case_of {
    (call) => {
        #[inline(always)]
        fn arm(&self) -> Option<&dyn Arm> {
            Some(&self.0)
        }

        #[inline(always)]
        fn arm_mut(&mut self) -> Option<&mut dyn Arm> {
            Some(&mut self.0)
        }

        #[inline]
        fn try_arm(&mut self, turn: Turn) -> bool {
            self.0.is_live() && self.0.try_complete(turn)
        }
    };
    (checked call) => {
        fn arm(&self) -> Option<&dyn Arm> {
            Some(self.0.as_ref().ok()?)
        }

        fn arm_mut(&mut self) -> Option<&mut dyn Arm> {
            Some(self.0.as_mut().ok()?)
        }

        /// A refused arm is ready, with its error.
        fn try_arm(&mut self, turn: Turn) -> bool {
            match &mut self.0 {
                Ok(call) => call.is_live() && call.try_complete(turn),
                Err(_) => self.1,
            }
        }
    };
}

type Erased<'a> = &'a (dyn AnyChannel + 'static);

pub struct RecvCase<'a, T>(RecvCall<&'a Channel<T>>);
pub struct SendCase<'a, T>(SendCall<&'a Channel<T>, &'a mut Option<T>>);
/// This and the next also say whether the arm is switched on.
pub struct AnyRecvCase<'a>(Result<RecvCall<Erased<'a>>, ChannelError>, bool);
pub struct AnySendCase<'a>(
    Result<SendCall<Erased<'a>, &'a mut Option<AnyValue>>, ChannelError>,
    bool,
);
pub struct DefaultCase(Wait);

impl<T> Case for RecvCase<'_, T> {
    type Output = Result<T, RecvError>;

    case_of!(call);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self) -> Self::Output {
        self.0.received().map_err(|_| RecvError)
    }
}

impl<T> Case for SendCase<'_, T> {
    type Output = Result<(), SendError<()>>;

    case_of!(call);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn finish(&mut self) -> Self::Output {
        self.0.outcome().map_err(|_| SendError(()))
    }
}

impl Case for AnyRecvCase<'_> {
    type Output = Result<AnyValue, ChannelError>;

    case_of!(checked call);

    fn finish(&mut self) -> Self::Output {
        let call = self.0.as_mut().map_err(|error| error.clone())?;
        call.received().map_err(|_| call.channel.closed_error())
    }
}

impl Case for AnySendCase<'_> {
    type Output = Result<(), ChannelError>;

    case_of!(checked call);

    fn finish(&mut self) -> Self::Output {
        let call = self.0.as_mut().map_err(|error| error.clone())?;
        call.outcome().map_err(|_| call.channel.closed_error())
    }
}

impl DefaultCase {
    #[inline(always)]
    pub fn at_once() -> Self {
        Self(Wait::No)
    }

    #[inline(always)]
    pub fn after(timeout: Duration) -> Self {
        Self(Wait::For(timeout))
    }
}

impl Case for DefaultCase {
    type Output = ();

    #[inline(always)]
    fn arm(&self) -> Option<&dyn Arm> {
        None
    }

    #[inline(always)]
    fn arm_mut(&mut self) -> Option<&mut dyn Arm> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn try_arm(&mut self, _: Turn) -> bool {
        false
    }

    #[inline(always)]
    fn finish(&mut self) {}

    #[inline(always)]
    fn wait(&self) -> Option<Wait> {
        Some(self.0)
    }
}

impl<T> Receiver<T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __recv_case(&self) -> RecvCase<'_, T> {
        RecvCase(Call::new(&*self.0, None))
    }
}

impl<T> Sender<T> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn __send_case<'a>(&'a self, slot: &'a mut Option<T>) -> SendCase<'a, T> {
        SendCase(Call::new(&*self.0, slot))
    }
}

macro_rules! erased_cases {
    ($sender:ty, $receiver:ty) => {
        impl $receiver {
            #[doc(hidden)]
            pub fn __recv_case(&self) -> AnyRecvCase<'_> {
                let call = self.source().map(|channel| Call::new(channel, None));
                AnyRecvCase(call, true)
            }
        }

        impl $sender {
            #[doc(hidden)]
            pub fn __send_case<'a>(&'a self, slot: &'a mut Option<AnyValue>) -> AnySendCase<'a> {
                let is_live = slot.is_some();
                let call = self
                    .admitting(slot.as_slice())
                    .map(|channel| Call::new(channel, slot));
                AnySendCase(call, is_live)
            }
        }
    };
}

erased_cases!(ChannelHolder, ChannelHolder);
erased_cases!(AnySender, AnyReceiver);

/// Lets the compiler explain crossbeam-channel's `send(tx, value)`.
#[diagnostic::on_unimplemented(
    message = "a send arm takes `&mut Option<T>`, not the value itself",
    label = "write `send(tx, &mut Some(value))`",
    note = "the value stays in the option unless it is delivered, and `None` switches the arm off"
)]
pub trait Slot<T> {
    fn as_option(&mut self) -> &mut Option<T>;
}

impl<T> Slot<T> for Option<T> {
    #[inline(always)]
    fn as_option(&mut self) -> &mut Self {
        self
    }
}

/// A method of every type, so that a `&mut` operand is reborrowed and any other is explained.
pub trait SendOperand {
    #[inline(always)]
    fn __slot<T>(&mut self) -> &mut Option<T>
    where
        Self: Slot<T>,
    {
        self.as_option()
    }
}

impl<S: ?Sized> SendOperand for S {}
