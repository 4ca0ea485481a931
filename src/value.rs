//! A value whose type is known only at run time.

use std::any::{self, Any, TypeId};
use std::fmt;

use smallbox::{SmallBox, smallbox};

use crate::error::ChannelError;

type Inline = SmallBox<dyn Any + Send, [usize; 3]>;
type Boxed = Box<dyn Any + Send>;

/// A value of any type, for code that routes values without knowing what they are.
///
/// A value of up to three machine words, such as a `String`, is stored without allocating.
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
pub(crate) struct Origin {
    pub(crate) name: fn() -> &'static str,
    rebox: fn(Inline) -> Boxed,
    clone: Option<fn(&dyn Any) -> Inline>,
}

impl Origin {
    pub(crate) const fn of<T: Send + 'static>() -> &'static Self {
        &const {
            Self {
                name: any::type_name::<T>,
                rebox: |value| {
                    Box::new(value.downcast::<T>().expect("made from a `T`").into_inner())
                },
                clone: None,
            }
        }
    }

    pub(crate) const fn cloneable<T: Clone + Send + 'static>() -> &'static Self {
        &const {
            Self {
                clone: Some(|value| {
                    smallbox!(value.downcast_ref::<T>().expect("made from a `T`").clone())
                }),
                ..*Self::of::<T>()
            }
        }
    }

    #[inline]
    pub(crate) fn can_clone(&self) -> bool {
        self.clone.is_some()
    }
}

impl AnyValue {
    /// Wraps `value`.
    #[inline]
    pub fn new<T: Send + 'static>(value: T) -> Self {
        Self::with_origin(value, Origin::of::<T>())
    }

    /// `origin` must be one of `T`.
    #[inline]
    pub(crate) fn with_origin<T: Send + 'static>(value: T, origin: &'static Origin) -> Self {
        Self(Storage::Named(smallbox!(value), origin))
    }

    /// A clone of a value that was received from a channel of a
    /// [cloneable](crate::ElementType::cloneable) element type. The clone can be cloned too.
    ///
    /// Clone a value before sending it on. Once it has waited on a channel whose element type is
    /// not cloneable, it may come back undelivered as a value that cannot be cloned.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for any other value.
    ///
    /// ```
    /// let holder = anychan::ElementType::cloneable::<String>().bounded(1);
    /// holder.send("row".to_owned())?;
    /// let copy = holder.recv_any()?.try_clone()?;
    /// assert_eq!(copy.downcast::<String>().unwrap(), "row");
    /// # Ok::<(), anychan::ChannelError>(())
    /// ```
    pub fn try_clone(&self) -> Result<Self, ChannelError> {
        let origin = self.origin();
        let (origin, clone) = (origin.zip(origin.and_then(|origin| origin.clone)))
            .ok_or_else(|| ChannelError::not_cloneable(self.type_name()))?;
        Ok(Self(Storage::Named(clone(self.as_any()), origin)))
    }

    #[inline]
    pub(crate) fn origin(&self) -> Option<&'static Origin> {
        match self.0 {
            Storage::Named(_, origin) => Some(origin),
            Storage::Boxed(_) => None,
        }
    }

    /// The name of the value's type, unless the value came from a box.
    pub fn type_name(&self) -> Option<&'static str> {
        self.origin().map(|origin| (origin.name)())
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
    pub(crate) fn inner_type_id(&self) -> TypeId {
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
