//! A thread that inspects, resizes and ends channels from outside, through weak handles.

use std::thread;

use anychan::ChannelHolder;
use fastrand::Rng;

use crate::episode::{Channel, Episode};
use crate::plan::{Ending, Meddling};

pub fn meddle(episode: &Episode, meddling: &Meddling) {
    let rng = &mut Rng::with_seed(meddling.seed);
    let open = || {
        episode
            .channels
            .iter()
            .filter(|channel| !channel.sender.is_closed())
    };
    for _ in 0..meddling.steps {
        let Some(channel) = rng.choice(Vec::from_iter(open())) else {
            break;
        };
        disturb(channel, rng);
        if rng.bool() {
            thread::sleep(meddling.longest_pause.mul_f64(rng.f64()));
        }
    }
    for Channel { sender, .. } in &episode.channels {
        match meddling.ending {
            Some(Ending::Close) => sender.close(),
            Some(Ending::CloseWith) => sender.close_with("closed by the meddler"),
            Some(Ending::Abort) => sender.abort("aborted by the meddler"),
            None => return,
        };
        assert!(sender.is_closed(), "a channel is open after a close");
    }
}

fn disturb(channel: &Channel, rng: &mut Rng) {
    let stats = channel.sender.stats();
    assert!(stats.sent >= stats.received + stats.discarded, "{stats:?}");

    let Some(holder) = channel.receiver.upgrade().map(ChannelHolder::from) else {
        return;
    };
    let largest = channel.capacity.map_or(usize::MAX, |capacity| 2 * capacity);
    if rng.bool() {
        // Reads both ends without a lock, while they move.
        let len = holder.len();
        assert!(
            len <= largest,
            "{len} values in a buffer of at most {largest}"
        );
    } else {
        let resized = holder.set_capacity(rng.usize(1..=largest.max(1)));
        assert_eq!(resized.is_ok(), matches!(channel.capacity, Some(1..)));
    }
}
