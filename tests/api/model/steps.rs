//! The steps of the main model, and how they are drawn.

use proptest::prelude::*;
use proptest::sample::select;

use super::config;
use super::world::{Bound, World};
use crate::support::{CAPACITIES, Interface, SHORT_LIST};

/// Applies to one handle, or to one pending future. It sends or receives as the handle does.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Try,
    /// A timed call with no time to wait.
    Expire,
    /// A blocking call, made only if the model says that it returns.
    Block,
    Force,
    Start,
    StartBatch(usize),
    /// A select over this handle and one of the other channel, with `padding` idle arms.
    StartSelect {
        partner: usize,
        padding: usize,
    },
    /// Makes sure that somebody waits. Then, in each round, a partner makes a value or a slot
    /// available and the next of the [`NEWCOMERS`] comes for it. Single steps would seldom reach
    /// the limit on overtakes.
    Rush {
        first: usize,
        rounds: usize,
    },
    TryReserve,
    /// Blocking, and made only if the model says that it returns.
    Reserve,
    /// `reserve_async`, or else `poll_reserve`.
    StartReserve {
        by_hand: bool,
    },
    UsePermit,
    DropPermit,
    Preallocate,
    Poll,
    PollAllWoken,
    Cancel,
    Resize(usize),
    Clone,
    Drop,
    Upgrade,
    Close {
        cause: Option<u32>,
        weak: bool,
    },
    Abort {
        cause: u32,
        weak: bool,
    },
}

pub const NEWCOMERS: [Step; 7] = [
    Step::Start,
    Step::Block,
    Step::StartSelect {
        partner: 0,
        padding: 0,
    },
    Step::StartBatch(2),
    Step::Expire,
    Step::StartSelect {
        partner: 1,
        padding: 10,
    },
    Step::Try,
];

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    let padding = select(&[0, 0, SHORT_LIST - 2, SHORT_LIST - 1, 10][..]);
    prop_oneof![
        40 => select(&[Try, Try, Expire, Block, Force][..]),
        30 => Just(Start),
        14 => (1..5_usize).prop_map(StartBatch),
        20 => (0..8_usize, padding).prop_map(|(partner, padding)| StartSelect { partner, padding }),
        45 => select(&[Poll, Poll, PollAllWoken, Cancel, Cancel][..]),
        5 => (0..NEWCOMERS.len(), 4..16_usize).prop_map(|(first, rounds)| Rush { first, rounds }),
        5 => (0..5_usize).prop_map(Resize),
        7 => select(&[Clone, Drop, Upgrade][..]),
        1 => (prop::option::of(0..9_u32), any::<bool>())
            .prop_map(|(cause, weak)| Close { cause, weak }),
        1 => (0..9_u32, any::<bool>()).prop_map(|(cause, weak)| Abort { cause, weak }),
    ]
}

fn step_with_permits() -> impl Strategy<Value = Step> {
    use Step::*;
    prop_oneof![
        60 => step(),
        14 => select(&[TryReserve, Reserve][..]),
        12 => any::<bool>().prop_map(|by_hand| StartReserve { by_hand }),
        12 => select(&[UsePermit, UsePermit, DropPermit][..]),
        2 => (1..9_usize).prop_map(Resize),
        1 => Just(Preallocate),
    ]
}

fn channel() -> impl Strategy<Value = (Interface, Bound)> {
    let bound = select(&CAPACITIES[..]).prop_map(Bound::Count);
    (select(Interface::all()), bound)
}

fn weighted_channel() -> impl Strategy<Value = (Interface, Bound)> {
    let bound = select(&[1, 3, 5, 10, 30][..]).prop_map(Bound::Weight);
    (select(Interface::all()), bound)
}

fn script(step: impl Strategy<Value = Step>) -> impl Strategy<Value = Vec<(usize, Step)>> {
    prop::collection::vec((0..60_usize, step), 0..80)
}

fn play(channels: [(Interface, Bound); 2], steps: Vec<(usize, Step)>) {
    let mut world = World::new(channels);
    for (who, step) in steps {
        world.play(who, step);
        world.check();
    }
    world.end();
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn handles_and_futures_follow_the_model(
        channels in [channel(), channel()],
        steps in script(step()),
    ) {
        play(channels, steps);
    }

    #[test]
    fn permits_follow_the_model(
        channels in [channel(), channel()],
        steps in script(step_with_permits()),
    ) {
        play(channels, steps);
    }

    #[test]
    fn weights_follow_the_model(
        first in weighted_channel(),
        second in prop_oneof![weighted_channel(), channel()],
        steps in script(prop_oneof![9 => step(), 1 => step_with_permits()]),
    ) {
        play([first, second], steps);
    }
}

/// The model's values are too wide for more than two inline slots, so its steps cannot reach this.
#[test]
fn a_shrunk_channel_outgrows_its_inline_slots() {
    let (tx, rx) = anychan::bounded::<u8>(8);
    let permits = [1, 2, 3, 4, 5].map(|value| (tx.reserve().unwrap(), value));
    tx.set_capacity(1).unwrap();
    for (permit, value) in permits {
        permit.send(value).unwrap();
    }
    assert!(rx.try_iter().eq(1..=5));

    let (tx, rx) = anychan::bounded_by::<u8>(8, |_| 1);
    tx.send_many(&mut vec![1, 2, 3, 4]).unwrap();
    tx.set_capacity(1).unwrap();
    assert_eq!(tx.force_send(5), Ok(Some(1)));
    assert!(rx.try_iter().eq([5]));
}
