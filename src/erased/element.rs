//! An element type as a value.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::{AnyValue, ChannelHolder};
use crate::value::Origin;

/// An element type as a run-time value. It lets code create channels of a type that it cannot name.
///
/// Types are compared by [`TypeId`]. Libraries that are built separately may give the same type
/// different ids. Mixing them then gives a mismatch error, and never a wrong value.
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
    /// A function, because `TypeId::of` is not `const` in the oldest Rust that we support.
    id: fn() -> TypeId,
    origin: &'static Origin,
    open: fn(Option<usize>, &'static Origin) -> ChannelHolder,
}

impl ElementType {
    /// The element type `T`.
    pub const fn of<T: Send + 'static>() -> Self {
        Self::with_origin::<T>(Origin::of::<T>())
    }

    /// The element type `T`, for code that copies values without knowing their type, such as a tee.
    ///
    /// It equals [`of::<T>()`](Self::of). The values that are received from its channels as
    /// [`AnyValue`]s can be [cloned](AnyValue::try_clone), however they were sent.
    pub const fn cloneable<T: Clone + Send + 'static>() -> Self {
        Self::with_origin::<T>(Origin::cloneable::<T>())
    }

    pub(super) const fn with_origin<T: Send + 'static>(origin: &'static Origin) -> Self {
        Self {
            id: TypeId::of::<T>,
            origin,
            open: |capacity, origin| ChannelHolder::open::<T>(capacity, None, origin),
        }
    }

    /// Whether it was made by [`cloneable`](Self::cloneable).
    pub fn is_cloneable(self) -> bool {
        self.origin.can_clone()
    }

    /// A holder of a new channel that is bounded by weight. `None` unless this is the type `T`.
    #[cfg(feature = "exec")]
    pub(crate) fn bounded_by<T: Send + 'static>(
        self,
        limit: usize,
        weigh: fn(&T) -> usize,
    ) -> Option<ChannelHolder> {
        (self.id() == TypeId::of::<T>())
            .then(|| ChannelHolder::open(Some(limit), Some(weigh), self.origin))
    }

    /// The type's name, for messages. Like [`std::any::type_name`], it may change between builds.
    pub fn name(self) -> &'static str {
        (self.origin.name)()
    }

    /// A holder of a new channel of this type. Zero makes it unbuffered.
    pub fn bounded(self, capacity: usize) -> ChannelHolder {
        (self.open)(Some(capacity), self.origin)
    }

    /// A holder of a new unbounded channel of this type.
    pub fn unbounded(self) -> ChannelHolder {
        (self.open)(None, self.origin)
    }

    #[inline]
    pub(super) fn id(self) -> TypeId {
        (self.id)()
    }

    #[inline]
    pub(super) fn is_type_of(self, value: &AnyValue) -> bool {
        value.inner_type_id() == self.id()
    }
}

impl PartialEq for ElementType {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for ElementType {}

impl Hash for ElementType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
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
