// A channel cannot be used to keep a borrow beyond its owner.

use anychan::{AnySender, Sender, bounded};

// `Sender` must not be covariant: the receiver would take the short borrow for a long one.
fn shorten<'short>(tx: Sender<&'static str>) -> Sender<&'short str> {
    tx
}

fn outlive() {
    let (tx, rx) = bounded(1);
    {
        let local = 1;
        tx.send(&local).unwrap();
    }
    rx.recv().unwrap();
}

fn erase_a_handle<'a>(tx: Sender<&'a str>) -> AnySender {
    tx.into()
}

fn main() {}
