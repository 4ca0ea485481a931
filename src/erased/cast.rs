//! From a typed channel to an erased one, and back without a virtual call.

use std::any::{self, TypeId};
use std::ops::Deref;
use std::ptr::{self, NonNull};

use super::AnyChannel;
use crate::channel::{Channel, Half, Shared};
use crate::error::ChannelError;

impl<T: Send + 'static> Shared<Channel<T>> {
    pub(crate) fn erase(self) -> Shared<dyn AnyChannel> {
        // SAFETY: this is only a coercion to a trait object.
        unsafe { self.cast(|channel| channel as NonNull<dyn AnyChannel>) }
    }
}

/// One half of a channel of any type.
#[derive(Clone)]
pub(crate) struct Erased<const SENDS: bool> {
    half: Half<dyn AnyChannel, SENDS>,
    /// The element type of that channel, which would otherwise take a virtual call to learn.
    element: TypeId,
}

impl<const SENDS: bool> Erased<SENDS> {
    pub(super) fn new(half: Half<dyn AnyChannel, SENDS>) -> Self {
        let element = half.element_type().id();
        Self { half, element }
    }

    #[inline(always)]
    pub(super) fn typed<T: 'static>(&self) -> Result<&Channel<T>, ChannelError> {
        if !self.is::<T>() {
            return Err(self.half.mismatch(Some(any::type_name::<T>())));
        }
        // SAFETY: every `AnyChannel` is a `Channel`, and `is` has just shown it to be one of `T`.
        Ok(unsafe { &*ptr::from_ref::<dyn AnyChannel>(&*self.half).cast() })
    }

    #[inline(always)]
    pub(super) fn is<T: 'static>(&self) -> bool {
        self.element == TypeId::of::<T>()
    }

    /// One more half of the same side, typed.
    pub(crate) fn to_typed<T: 'static>(&self) -> Result<Half<Channel<T>, SENDS>, ChannelError> {
        self.typed::<T>()?;
        // SAFETY: `typed` has just checked the element type.
        Ok(Half::join(unsafe { self.half.share().cast(NonNull::cast) }))
    }
}

impl<const SENDS: bool> Deref for Erased<SENDS> {
    type Target = Half<dyn AnyChannel, SENDS>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.half
    }
}
