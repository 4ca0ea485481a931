use anychan::{Select, WeakHandle};

fn main() {
    let (tx, rx) = anychan::bounded::<u8>(1);
    let mut select = Select::<u8>::new();
    select.recv(&tx);
    select.send(&rx, 1);
    Select::new().recv_any(&7_u8);
}

fn keep(_: WeakHandle<String>) {}
