//! Turns each handle's values and errors into one common form.

use anychan::{
    ChannelError, ErrorKind, RecvError, RecvTimeoutError, Refused, SendError, SendTimeoutError,
    TryRecvError, TrySendError,
};

/// Values cross the handle as they are.
pub mod plain {
    pub use std::convert::{identity as pack, identity as unpack};
}

/// Values cross the handle as `AnyValue`.
pub mod any {
    use anychan::AnyValue;

    pub fn pack<T: Send + 'static>(value: T) -> AnyValue {
        AnyValue::new(value)
    }

    pub fn unpack<T: Send + 'static>(value: AnyValue) -> T {
        value.downcast().expect("a value keeps its type")
    }
}

/// An error, as its kind and whatever it hands back.
pub trait Parts: Sized {
    type Value;

    fn parts(self) -> (ErrorKind, Self::Value);

    fn into_kind(self) -> ErrorKind {
        self.parts().0
    }
}

macro_rules! parts {
    ($($error:ident $(<$t:ident>)? -> $value:ty { $($pattern:pat => $parts:expr),+ })+) => {$(
        impl$(<$t>)? Parts for $error$(<$t>)? {
            type Value = $value;

            fn parts(self) -> (ErrorKind, $value) {
                use ErrorKind::*;
                match self { $($pattern => $parts),+ }
            }
        }
    )+};
}

parts! {
    SendError<T> -> T { Self(v) => (Closed, v) }
    TrySendError<T> -> T { Self::Full(v) => (Full, v), Self::Disconnected(v) => (Closed, v) }
    SendTimeoutError<T> -> T {
        Self::Timeout(v) => (Timeout, v), Self::Disconnected(v) => (Closed, v)
    }
    RecvError -> () { Self => (Closed, ()) }
    TryRecvError -> () { Self::Empty => (Empty, ()), Self::Disconnected => (Closed, ()) }
    RecvTimeoutError -> () { Self::Timeout => (Timeout, ()), Self::Disconnected => (Closed, ()) }
}

impl<T> Parts for Refused<T> {
    type Value = T;

    fn parts(self) -> (ErrorKind, T) {
        (self.kind(), self.into_inner())
    }
}

impl Parts for ChannelError {
    type Value = ();

    fn parts(self) -> (ErrorKind, ()) {
        (self.kind(), ())
    }
}
