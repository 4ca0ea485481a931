//! The errors of a registry.

use std::fmt;

use super::names::suggest;
use crate::ChannelError;
use crate::error::impl_error;

/// Why a call on a [`Registry`](super::Registry) failed.
///
/// The error for an unknown or duplicate name includes the names that exist. If there are many, its
/// message shows only the most similar ones.
#[non_exhaustive]
pub enum RegistryError {
    /// No channel has this name.
    UnknownChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// A channel has this name already.
    DuplicateChannel {
        /// The name asked for.
        name: String,
        /// The names of the channels, sorted.
        known: Vec<String>,
    },
    /// No type is registered under this name.
    UnknownType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// A type is registered under this name already.
    DuplicateType {
        /// The name asked for.
        name: String,
        /// The names of the types, sorted.
        known: Vec<String>,
    },
    /// The channel's element type is not the one that was asked for.
    TypeMismatch {
        /// The channel's name.
        name: String,
        /// The holder's error, which names the channel and both types.
        error: ChannelError,
    },
    /// A channel bounded by weight was asked for, but
    /// [`register_weight`](super::Registry::register_weight) has not been called for its element
    /// type.
    NoWeight {
        /// The channel's name.
        name: String,
        /// The name of its element type.
        type_name: String,
    },
    /// The holder given to [`Registry::insert`](super::Registry::insert) holds no channel.
    Uninitialized {
        /// The name asked for.
        name: String,
    },
}

impl_error!(RegistryError {
    Self::UnknownChannel { name, known } =>
        "there is no channel `{name}`; {}" with suggest("channels", name, known),
    Self::DuplicateChannel { name, known } =>
        "there is a channel `{name}` already; {}" with suggest("channels", name, known),
    Self::UnknownType { name, known } =>
        "there is no element type `{name}`; {}" with suggest("types", name, known),
    Self::DuplicateType { name, known } =>
        "there is an element type `{name}` already; {}" with suggest("types", name, known),
    Self::TypeMismatch { error, .. } => "{error}",
    Self::NoWeight { name, type_name } =>
        "cannot bound channel `{name}` by weight: call `register_weight` for type `{type_name}` first",
    Self::Uninitialized { name } => "cannot insert an uninitialised holder as channel `{name}`",
});

impl fmt::Debug for RegistryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `unwrap` and `main` print this form, which must not list thousands of names either.
        fmt::Display::fmt(self, f)
    }
}
