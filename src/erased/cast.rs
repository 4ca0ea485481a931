//! From an erased channel back to a typed one, without a virtual call.

use std::any::{self, Any, TypeId};
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;

use super::AnyChannel;
use crate::channel::{Channel, Half};
use crate::error::ChannelError;

/// One half of a channel of any type.
#[derive(Clone)]
pub(crate) struct Erased<const SENDS: bool> {
    half: Half<dyn AnyChannel, SENDS>,
    /// The type and address of the channel behind `half`, which would each take a look at its
    /// vtable. No field changes after construction.
    concrete: TypeId,
    address: *const (),
}

// SAFETY: `address` is only another way to the channel that `half` shares, which is `Send + Sync`.
unsafe impl<const SENDS: bool> Send for Erased<SENDS> {}
// SAFETY: as above.
unsafe impl<const SENDS: bool> Sync for Erased<SENDS> {}

impl<const SENDS: bool> Erased<SENDS> {
    pub(super) fn new(half: Half<dyn AnyChannel, SENDS>) -> Self {
        let concrete = <dyn Any>::type_id(&*half);
        let address = ptr::from_ref::<dyn AnyChannel>(&*half).cast();
        Self {
            half,
            concrete,
            address,
        }
    }

    #[inline(always)]
    pub(super) fn typed<T: 'static>(&self) -> Result<&Channel<T>, ChannelError> {
        if !self.is::<T>() {
            return Err(self.half.mismatch(Some(any::type_name::<T>())));
        }
        // SAFETY: `half` keeps the object alive, and `is` has just shown it is a `Channel<T>`.
        Ok(unsafe { &*self.address.cast() })
    }

    #[inline(always)]
    pub(super) fn is<T: 'static>(&self) -> bool {
        self.concrete == TypeId::of::<Channel<T>>()
    }

    /// One more half of the same side, typed.
    pub(crate) fn to_typed<T: Send + 'static>(
        &self,
    ) -> Result<Half<Channel<T>, SENDS>, ChannelError> {
        let channel: Arc<dyn Any + Send + Sync> = self.half.share();
        channel
            .downcast()
            .map(Half::join)
            .map_err(|_| self.half.mismatch(Some(any::type_name::<T>())))
    }
}

impl<const SENDS: bool> Deref for Erased<SENDS> {
    type Target = Half<dyn AnyChannel, SENDS>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.half
    }
}
