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

/// Implements `Display` and `Error`, with a format string for each variant and perhaps a source.
///
/// A derive macro would add a third to the time that a clean build takes.
macro_rules! impl_error {
    (
        $error:ident $(<$value:ident>)?
        { $($variant:pat => $text:literal $(with $argument:expr)?),+ $(,)? }
        $(source: $owner:pat => $source:expr)?
    ) => {
        impl$(<$value>)? std::fmt::Display for $error$(<$value>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self { $($variant => write!(f, $text $(, $argument)?)),+ }
            }
        }

        impl$(<$value>)? std::error::Error for $error$(<$value>)? {
            $(fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
                #[allow(unreachable_patterns)]
                match self { $owner => Some($source), _ => None }
            })?
        }
    };
}

pub(crate) use impl_error;
