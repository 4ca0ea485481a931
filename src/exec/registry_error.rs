//! The errors of a registry.

use std::fmt;

use super::names::suggest;
use crate::ChannelError;

/// Why a call on a [`Registry`](super::Registry) failed.
///
/// The error for an unknown or duplicate name includes the names that exist. If there are many, its
/// message shows only the most similar ones.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum RegistryError {
    /// No channel has this name.
    #[error("there is no channel `{name}`; {}", suggest("channels", name, known))]
    UnknownChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// A channel has this name already.
    #[error(
        "there is a channel `{name}` already; {}",
        suggest("channels", name, known)
    )]
    DuplicateChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// No type is registered under this name.
    #[error("there is no element type `{name}`; {}", suggest("types", name, known))]
    UnknownType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// A type is registered under this name already.
    #[error(
        "there is an element type `{name}` already; {}",
        suggest("types", name, known)
    )]
    DuplicateType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// The channel's element type is not the one that was asked for.
    #[error("{error}")]
    TypeMismatch {
        /// The channel's name.
        name: String,
        /// The holder's error, which names the channel and both types.
        error: ChannelError,
    },
    /// A channel bounded by weight was asked for, but
    /// [`register_weight`](super::Registry::register_weight) has not been called for its element
    /// type.
    #[error(
        "cannot bound channel `{name}` by weight: call `register_weight` for type `{type_name}` first"
    )]
    NoWeight {
        /// The channel's name.
        name: String,
        /// The name of its element type.
        type_name: String,
    },
    /// The holder given to [`Registry::insert`](super::Registry::insert) holds no channel.
    #[error("cannot insert an uninitialised holder as channel `{name}`")]
    Uninitialized {
        /// The name asked for.
        name: String,
    },
}

impl fmt::Debug for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `unwrap` and `main` print this form, which must not list thousands of names either.
        fmt::Display::fmt(self, f)
    }
}
