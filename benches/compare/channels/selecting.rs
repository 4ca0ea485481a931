//! Each library's ways to wait on several channels.
//!
//! A selector is a closure that does one select per call. What a library lets a caller build once
//! and reuse is built before the closure is returned.

use anychan::Selected;

use super::Channel;
use super::typed::{Crossbeam, Crossfire, Flume, Ours};

/// Selects over a list whose length is known only at run time.
pub trait SelectRecv: Channel<Item = u64> {
    fn receiver(arms: &[Self::Rx]) -> impl FnMut() -> u64;
}

/// Offers a value to every arm, and sends it on one.
pub trait SelectSend: Channel<Item = u64> {
    fn sender(arms: &[Self::Tx]) -> impl FnMut(u64);
}

/// The same through `select!`, which takes two or four arms here.
pub trait SelectMacro: Channel<Item = u64> {
    fn macro_recv(arms: &[Self::Rx]) -> u64;
    fn macro_send(arms: &[Self::Tx], value: u64);
}

const OPEN: &str = "no arm is closed during a run";

impl SelectRecv for Ours<u64> {
    fn receiver(arms: &[Self::Rx]) -> impl FnMut() -> u64 {
        let mut select = anychan::Select::<u64>::new();
        for rx in arms {
            select.recv(rx).expect("the arm carries u64");
        }
        move || match select.select() {
            Ok(Selected::Received(_, value)) => value,
            _ => panic!("{OPEN}"),
        }
    }
}

impl SelectSend for Ours<u64> {
    fn sender(arms: &[Self::Tx]) -> impl FnMut(u64) {
        let mut select = anychan::Select::<u64>::new();
        let offer = select.send(&arms[0], 0).expect("the arm carries u64");
        for tx in &arms[1..] {
            select.also_send(tx, offer).expect("the arm carries u64");
        }
        move |value| {
            assert!(select.refill(offer, value).is_ok(), "refused a message");
            assert!(matches!(select.select(), Ok(Selected::Sent(_))), "{OPEN}");
        }
    }
}

impl SelectRecv for Crossbeam<u64> {
    fn receiver(arms: &[Self::Rx]) -> impl FnMut() -> u64 {
        let mut select = crossbeam_channel::Select::new();
        for rx in arms {
            select.recv(rx);
        }
        move || {
            let operation = select.select();
            let rx = &arms[operation.index()];
            operation.recv(rx).expect(OPEN)
        }
    }
}

impl SelectSend for Crossbeam<u64> {
    fn sender(arms: &[Self::Tx]) -> impl FnMut(u64) {
        let mut select = crossbeam_channel::Select::new();
        for tx in arms {
            select.send(tx);
        }
        move |value| {
            let operation = select.select();
            let tx = &arms[operation.index()];
            operation.send(tx, value).expect(OPEN);
        }
    }
}

impl SelectRecv for Crossfire<u64> {
    fn receiver(arms: &[Self::Rx]) -> impl FnMut() -> u64 {
        // Round-robin, its default, which is cheaper than the random choice that the others make.
        let mut select = crossfire::select::Select::new();
        for rx in arms {
            select.add(rx);
        }
        // The result has no index. Its arm is most often the last one or the next.
        let mut arm = 0;
        move || {
            let ready = select.select().expect(OPEN);
            while !ready.is_from(&arms[arm]) {
                arm = if arm + 1 == arms.len() { 0 } else { arm + 1 };
            }
            arms[arm].read_select(ready).expect(OPEN)
        }
    }
}

// Its send arms each take a value of their own, so it cannot offer one value to several.
impl SelectRecv for Flume<u64> {
    fn receiver(arms: &[Self::Rx]) -> impl FnMut() -> u64 {
        || {
            let selector = flume::Selector::new();
            let selector = (arms.iter()).fold(selector, |all, rx| all.recv(rx, |value| value));
            selector.wait().expect(OPEN)
        }
    }
}

/// The two macros differ only in how a send arm takes its value.
macro_rules! select_macro {
    ($adapter:ident, $library:ident, |$value:ident| $offer:expr) => {
        impl SelectMacro for $adapter<u64> {
            #[inline(always)]
            fn macro_recv(arms: &[Self::Rx]) -> u64 {
                let received = match arms {
                    [a, b] => $library::select! {
                        recv(a) -> value => value,
                        recv(b) -> value => value,
                    },
                    [a, b, c, d] => $library::select! {
                        recv(a) -> value => value,
                        recv(b) -> value => value,
                        recv(c) -> value => value,
                        recv(d) -> value => value,
                    },
                    _ => unreachable!("the macro cells have two or four arms"),
                };
                received.expect(OPEN)
            }

            #[inline(always)]
            fn macro_send(arms: &[Self::Tx], $value: u64) {
                let sent = match arms {
                    [a, b] => $library::select! {
                        send(a, $offer) -> sent => sent,
                        send(b, $offer) -> sent => sent,
                    },
                    [a, b, c, d] => $library::select! {
                        send(a, $offer) -> sent => sent,
                        send(b, $offer) -> sent => sent,
                        send(c, $offer) -> sent => sent,
                        send(d, $offer) -> sent => sent,
                    },
                    _ => unreachable!("the macro cells have two or four arms"),
                };
                sent.expect(OPEN);
            }
        }
    };
}

select_macro!(Ours, anychan, |value| &mut Some(value));
select_macro!(Crossbeam, crossbeam_channel, |value| value);
