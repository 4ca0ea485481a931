// crossbeam-channel's form of a send arm: the error must point to ours.

fn main() {
    let (tx, _rx) = anychan::bounded::<u32>(1);
    anychan::select! {
        send(tx, 7_u32) -> _ => {}
    }
}
