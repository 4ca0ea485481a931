//! A value whose type is known only at run time.

use std::any::{self, Any, TypeId};
use std::fmt;

use smallbox::{SmallBox, smallbox};

type Inline = SmallBox<dyn Any + Send, [usize; 3]>;
type Boxed = Box<dyn Any + Send>;

/// A value of any type, for code that routes values without knowing what they are.
///
/// One of up to three words, such as a `String`, needs no allocation.
///
/// ```
/// use anychan::AnyValue;
///
/// let value = AnyValue::new(7_i32);
/// assert_eq!(value.type_name(), Some("i32"));
/// let value = value.downcast::<bool>().unwrap_err();
/// assert_eq!(value.downcast::<i32>().unwrap(), 7);
/// ```
pub struct AnyValue(Storage);

enum Storage {
    Named(Inline, &'static Origin),
    Boxed(Boxed),
}

/// What `dyn Any` forgets about a type.
struct Origin {
    name: fn() -> &'static str,
    rebox: fn(Inline) -> Boxed,
}

impl AnyValue {
    /// Wraps `value`.
    #[inline]
    pub fn new<T: Send + 'static>(value: T) -> Self {
        let origin = &Origin {
            name: any::type_name::<T>,
            rebox: |value| Box::new(value.downcast::<T>().expect("made from a `T`").into_inner()),
        };
        Self(Storage::Named(smallbox!(value), origin))
    }

    /// The name of the value's type, unless the value came from a box.
    pub fn type_name(&self) -> Option<&'static str> {
        match self.0 {
            Storage::Named(_, origin) => Some((origin.name)()),
            Storage::Boxed(_) => None,
        }
    }

    /// Whether the value is a `T`.
    #[inline]
    pub fn is<T: 'static>(&self) -> bool {
        self.as_any().is::<T>()
    }

    /// The value if it is a `T`, and otherwise `self` back.
    #[inline]
    pub fn downcast<T: 'static>(self) -> Result<T, Self> {
        match self.0 {
            Storage::Named(value, origin) => match value.downcast() {
                Ok(value) => Ok(SmallBox::into_inner(value)),
                Err(value) => Err(Self(Storage::Named(value, origin))),
            },
            Storage::Boxed(value) => value.downcast().map(|value| *value).map_err(Self::from),
        }
    }

    /// The value, if it is a `T`.
    pub fn downcast_ref<T: 'static>(&self) -> Option<&T> {
        self.as_any().downcast_ref()
    }

    /// The value, if it is a `T`.
    pub fn downcast_mut<T: 'static>(&mut self) -> Option<&mut T> {
        match &mut self.0 {
            Storage::Named(value, _) => value.downcast_mut(),
            Storage::Boxed(value) => value.downcast_mut(),
        }
    }

    #[inline]
    pub(super) fn inner_type_id(&self) -> TypeId {
        self.as_any().type_id()
    }

    #[inline]
    fn as_any(&self) -> &dyn Any {
        match &self.0 {
            Storage::Named(value, _) => &**value,
            Storage::Boxed(value) => &**value,
        }
    }
}

impl From<Box<dyn Any + Send>> for AnyValue {
    fn from(value: Box<dyn Any + Send>) -> Self {
        Self(Storage::Boxed(value))
    }
}

impl From<AnyValue> for Box<dyn Any + Send> {
    fn from(value: AnyValue) -> Self {
        match value.0 {
            Storage::Named(value, origin) => (origin.rebox)(value),
            Storage::Boxed(value) => value,
        }
    }
}

impl fmt::Debug for AnyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnyValue({})", self.type_name().unwrap_or(".."))
    }
}
