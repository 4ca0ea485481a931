//! Storage for values. Knows nothing of closing or waiting, and of a value only its size.
#![allow(unsafe_code)]

mod inline;
mod numbers;
mod packets;
mod ring;
mod spsc;
#[cfg(all(test, not(any(anychan_loom, anychan_shuttle))))]
mod tests;
mod transfer;

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::{mem, thread};

pub(crate) use inline::Inline;
pub(crate) use numbers::{NumberRing, Numbers};
pub(crate) use packets::{Packet, Packets};
pub(crate) use ring::Ring;
pub(crate) use spsc::{Backlog, Consumer, Producer, Queue};
pub(crate) use transfer::{Destructor, SharedOffer, Sink, Slot, Source, Untyped, Weigher};

/// Calls `drop_next` until it returns false, even if some of the calls panic. The first panic then
/// reaches the caller, unless that would abort a thread that is already unwinding.
pub(crate) fn drop_all(drop_next: &mut dyn FnMut() -> bool) {
    let mut first_panic = None;
    while let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| while drop_next() {})) {
        if first_panic.is_none() && !thread::panicking() {
            first_panic = Some(panic);
        } else {
            discard_panic(panic);
        }
    }
    if let Some(panic) = first_panic {
        panic::resume_unwind(panic);
    }
}

/// Drops the payload of a panic that goes no further. That may panic too.
#[cold]
pub(crate) fn discard_panic(payload: Box<dyn Any + Send>) {
    let _ = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(mem::forget);
}
