//! The values that waiting senders offer, and that waiting receivers have been handed.

use std::alloc::Layout;
use std::{iter, mem};

use super::ring::{RawRing, Ring};
use super::transfer::wrong_count;
use super::{Destructor, SharedOffer, Sink, Slot, Source, drop_all};

/// A place for each waiter of a channel. Dropping it leaks the values; see [`Packets::discard`].
#[derive(Default)]
pub(crate) struct Packets(Option<Box<Storage>>);

struct Storage {
    contents: Box<[Content]>,
    /// It has a slot for each of the `contents`, which holds a value exactly if that says so.
    values: Ring,
}

#[derive(Default)]
enum Content {
    #[default]
    Empty,
    Value,
    Shared(SharedOffer),
}

/// One waiter's place.
pub(crate) struct Packet<'a> {
    content: &'a mut Content,
    values: RawRing,
    index: usize,
}

impl Packets {
    pub(crate) fn new(value: Layout, len: usize) -> Self {
        Self(Some(Box::new(Storage {
            contents: iter::repeat_with(Content::default).take(len).collect(),
            values: Ring::new(value, len.next_power_of_two()),
        })))
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.contents.len())
    }

    #[inline]
    pub(crate) fn get(&mut self, index: usize) -> Option<Packet<'_>> {
        let storage = self.0.as_mut()?;
        Some(Packet {
            content: storage.contents.get_mut(index)?,
            values: storage.values.as_raw(),
            index,
        })
    }

    /// Moves everything to `larger`, and leaves the old storage there.
    pub(crate) fn move_to(&mut self, larger: &mut Self) {
        for index in 0..self.len() {
            let (mut old, new) = (self.get(index).zip(larger.get(index))).expect("it is larger");
            if old.len() > 0 {
                assert_eq!(old.values.value_size(), new.values.value_size());
                // SAFETY: the new slot is of the same size, and holds no value that is used again.
                unsafe { old.move_to(new.address(), 1) };
                *new.content = Content::Value;
            } else {
                mem::swap(old.content, new.content);
            }
        }
        mem::swap(self, larger);
    }

    /// Drops every value. There are some only if a future was forgotten while it waited.
    #[inline]
    pub(crate) fn discard(&mut self, destructor: Destructor) {
        let Some(drop_value) = destructor.0.filter(|_| self.0.is_some()) else {
            return;
        };
        let mut indexes = 0..;
        drop_all(&mut || {
            let Some(packet) = indexes.next().and_then(|index| self.get(index)) else {
                return false;
            };
            if let Content::Value = mem::take(packet.content) {
                // SAFETY: the slot held a value, and by the type rule this is its destructor.
                unsafe { drop_value(packet.address()) };
            }
            true
        });
    }
}

impl Packet<'_> {
    /// Panics unless it is empty.
    #[inline]
    pub(crate) fn put(&mut self, value: &mut dyn Slot) {
        assert!(self.room() > 0);
        // SAFETY: the slot is vacant.
        unsafe { value.move_to(self.address(), 1) };
        *self.content = Content::Value;
    }

    pub(crate) fn share(&mut self, offer: SharedOffer) {
        *self.content = Content::Shared(offer);
    }

    /// Moves the value, if there is one. A shared offer stays, for its owner to drop.
    #[inline]
    pub(crate) fn take(&mut self, slot: &mut dyn Slot) -> bool {
        match self.content {
            Content::Empty => false,
            Content::Shared(offer) => offer.move_into(slot),
            Content::Value => {
                *self.content = Content::Empty;
                // SAFETY: the slot held a value, and now counts as vacant.
                unsafe { slot.fill_from(self.address(), 1) };
                true
            }
        }
    }

    /// Empties the place of a waiter that leaves. Its value goes to `slot`, and a shared offer is
    /// returned, to be dropped outside the lock.
    #[inline]
    pub(crate) fn clear(&mut self, slot: &mut dyn Slot) -> Option<SharedOffer> {
        if self.len() > 0 {
            self.take(slot);
        }
        match mem::take(self.content) {
            Content::Shared(offer) => Some(offer),
            Content::Empty | Content::Value => None,
        }
    }

    #[inline]
    fn address(&self) -> *mut u8 {
        self.values.slot(self.index as u64).0
    }
}

// SAFETY: a channel moves a packet's value only to its own storage.
unsafe impl Source for Packet<'_> {
    #[inline]
    fn len(&self) -> usize {
        matches!(self.content, Content::Value).into()
    }

    unsafe fn move_to(&mut self, to: *mut u8, count: usize) {
        let (Content::Value, 1) = (&self.content, count) else {
            wrong_count()
        };
        *self.content = Content::Empty;
        // SAFETY: the slot held a value, and now counts as vacant. The caller vouches for `to`.
        unsafe { to.copy_from_nonoverlapping(self.address(), self.values.value_size()) };
    }
}

// SAFETY: a channel fills a packet only from its own storage.
unsafe impl Sink for Packet<'_> {
    #[inline]
    fn room(&self) -> usize {
        matches!(self.content, Content::Empty).into()
    }

    unsafe fn fill_from(&mut self, from: *const u8, count: usize) {
        let (Content::Empty, 1) = (&self.content, count) else {
            wrong_count()
        };
        // SAFETY: the slot is vacant, and the caller vouches for `from`.
        unsafe { from.copy_to_nonoverlapping(self.address(), self.values.value_size()) };
        *self.content = Content::Value;
    }
}
