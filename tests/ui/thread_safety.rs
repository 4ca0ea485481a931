// Nothing that can reach a value that is not `Send` may cross threads.
//
// The bounds hide behind traits of this file, so that the errors name no private type.

use std::rc::Rc;

use anychan::{AnyValue, IntoIter, Receiver, Sender, WeakHandle};

trait Movable {}
#[diagnostic::do_not_recommend]
impl<T: Send> Movable for T {}

trait Shareable {}
#[diagnostic::do_not_recommend]
impl<T: Sync> Shareable for T {}

fn movable(_: impl Movable) {}
fn shareable(_: impl Shareable) {}

fn senders(moved: Sender<Rc<u8>>, shared: Sender<Rc<u8>>) {
    movable(moved);
    shareable(shared);
}

fn receivers(moved: Receiver<Rc<u8>>, shared: Receiver<Rc<u8>>, iter: IntoIter<Rc<u8>>) {
    movable(moved);
    shareable(shared);
    movable(iter);
}

fn weak_handles(moved: WeakHandle<Sender<Rc<u8>>>, shared: WeakHandle<Receiver<Rc<u8>>>) {
    movable(moved);
    shareable(shared);
}

fn futures(tx: Sender<Rc<u8>>, rx: Receiver<Rc<u8>>) {
    movable(tx.send_async(Rc::new(1)));
    movable(rx.recv_async());
}

// It may hold a `Cell`.
fn erased(value: AnyValue) {
    shareable(value);
}

fn main() {}
