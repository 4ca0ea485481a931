//! An element type as a value.

use std::any::{self, TypeId};
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{AnyValue, ChannelHolder};
use crate::error::ChannelError;

/// A type that a channel can carry, as a value: it makes holders without naming the type.
///
/// Types are compared by [`TypeId`]. Separately built libraries may give one type different ids;
/// using the one for the other is then a mismatch error, never a confusion.
///
/// ```
/// use anychan::ElementType;
///
/// let ty = ElementType::of::<i32>();
/// let holder = ty.bounded(10);
/// assert_eq!(holder.element_type(), Some(ty));
/// assert_eq!(ty.to_string(), "i32");
/// ```
#[derive(Clone, Copy)]
pub struct ElementType {
    id: &'static TypeId,
    name: fn() -> &'static str,
    open: fn(Option<usize>) -> ChannelHolder,
}

impl ElementType {
    /// The element type `T`.
    pub const fn of<T: Send + 'static>() -> Self {
        Self {
            id: &const { TypeId::of::<T>() },
            name: any::type_name::<T>,
            open: ChannelHolder::open::<T>,
        }
    }

    /// The type's name, for messages. Like [`std::any::type_name`], it may change between builds.
    pub fn name(self) -> &'static str {
        (self.name)()
    }

    /// A holder of a new channel of this type. Zero makes it unbuffered.
    pub fn bounded(self, capacity: usize) -> ChannelHolder {
        (self.open)(Some(capacity))
    }

    /// A holder of a new unbounded channel of this type.
    pub fn unbounded(self) -> ChannelHolder {
        (self.open)(None)
    }

    /// Fails unless `value` is of this type.
    #[inline]
    pub(crate) fn admit(self, value: &AnyValue) -> Result<(), ChannelError> {
        if value.inner_type_id() == *self.id {
            Ok(())
        } else {
            Err(ChannelError::mismatch(self.name(), value.type_name()))
        }
    }
}

impl PartialEq for ElementType {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for ElementType {}

impl Hash for ElementType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ElementType({self})")
    }
}
