//! Errors, and the causes that channels are closed with.

mod cause;
mod checked;
mod typed;

pub use cause::{Cause, SenderPanicked};
pub(crate) use checked::Label;
pub use checked::{ChannelError, ErrorKind, Refused};
pub use typed::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError, TrySendError,
};

/// Implements `Display` and `Error` for a type that has no source and a fixed text for each variant.
macro_rules! plain_error {
    ($error:ident $(<$value:ident>)? { $($variant:pat => $text:expr),+ $(,)? }) => {
        impl$(<$value>)? std::fmt::Display for $error$(<$value>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $($variant => $text),+ })
            }
        }

        impl$(<$value>)? std::error::Error for $error$(<$value>)? {}
    };
}

pub(crate) use plain_error;
