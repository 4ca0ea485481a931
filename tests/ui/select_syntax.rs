use anychan::{Receiver, Sender, select};

fn two_defaults(rx: Receiver<u32>) {
    select! { recv(rx) -> _ => {} default => {} default => {} }
}

fn no_pattern(rx: Receiver<u32>) {
    select! { recv(rx) => {} }
}

fn unknown_arm(rx: Receiver<u32>) {
    select! { receive(rx) -> _ => {} }
}

fn no_value(tx: Sender<u32>) {
    select! { send(tx) -> _ => {} }
}

fn no_arms() {
    select! {}
}

fn main() {}
