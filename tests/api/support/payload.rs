//! Values that notice being dropped.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A numbered value with a destructor of the test's choice. It is `Send` but not `Sync`.
pub struct Item {
    pub id: u32,
    on_drop: Option<Box<dyn FnOnce() + Send>>,
}

impl Item {
    pub fn new(id: u32, on_drop: impl FnOnce() + Send + 'static) -> Self {
        Self {
            id,
            on_drop: Some(Box::new(on_drop)),
        }
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.on_drop.take().expect("an item is dropped once")();
    }
}

impl fmt::Debug for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Item({})", self.id)
    }
}

pub fn ids(items: impl IntoIterator<Item = Item>) -> Vec<u32> {
    items.into_iter().map(|item| item.id).collect()
}

/// Hands out items numbered from 0, knows which are alive, and fails on a second drop.
#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Book>>);

#[derive(Default)]
struct Book {
    issued: u32,
    live: BTreeSet<u32>,
}

impl Ledger {
    pub fn item(&self) -> Item {
        let mut book = self.0.lock().unwrap();
        let (id, ledger) = (book.issued, self.clone());
        book.issued += 1;
        book.live.insert(id);
        Item::new(id, move || {
            let was_live = ledger.0.lock().unwrap().live.remove(&id);
            assert!(was_live, "item {id} was dropped twice");
        })
    }

    pub fn items(&self, count: usize) -> Vec<Item> {
        (0..count).map(|_| self.item()).collect()
    }

    /// The items not yet dropped, in order.
    pub fn live(&self) -> Vec<u32> {
        self.0.lock().unwrap().live.iter().copied().collect()
    }

    #[track_caller]
    pub fn assert_all_dropped(&self) {
        assert_eq!(self.live(), [0_u32; 0], "these items leaked");
    }
}
