//! Holders that are cloned, reset to other types, dropped, and called with right and wrong types.

use anychan::{AnyValue, ChannelHolder, ElementType, ErrorKind};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::channel::Channel;
use super::config;
use crate::support::*;

/// Two element types of one layout, which only the type check keeps apart.
struct Tagged<const TAG: bool>(Item);

#[derive(Clone, Copy, Debug)]
enum Step {
    Send { tag: bool, erased: bool },
    Recv { tag: bool },
    RecvAny,
    Reset { tag: bool, capacity: Option<usize> },
    Close,
    Clone,
    Drop,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        10 => any::<(bool, bool)>().prop_map(|(tag, erased)| Step::Send { tag, erased }),
        4 => any::<bool>().prop_map(|tag| Step::Recv { tag }),
        2 => (any::<bool>(), select(&CAPACITIES[..]))
            .prop_map(|(tag, capacity)| Step::Reset { tag, capacity }),
        5 => select(&[Step::RecvAny, Step::Close, Step::Clone, Step::Clone, Step::Drop][..]),
    ]
}

const HOLDER: (usize, usize) = (1, 1);

#[derive(Default)]
struct World {
    ledger: Ledger,
    /// Each with the tag of its element type.
    channels: Vec<(Channel, bool)>,
    /// Each with the index of its channel, once it has one.
    holders: Vec<(ChannelHolder, Option<usize>)>,
}

impl World {
    /// The channel that a call naming `tag` reaches, after the holder's checks.
    fn reach(&mut self, who: usize, tag: Option<bool>) -> Result<&mut Channel, ErrorKind> {
        let (channel, held) = &mut self.channels[self.holders[who].1.ok_or(Uninitialized)?];
        if tag.is_none_or(|tag| tag == *held) {
            Ok(channel)
        } else {
            Err(TypeMismatch)
        }
    }

    fn play<const TAG: bool>(&mut self, who: usize, step: Step) {
        let holder = &mut self.holders[who].0;
        match step {
            Step::Send { erased, .. } => {
                let value = Tagged::<TAG>(self.ledger.item());
                let id = value.0.id;
                let outcome = match erased {
                    true => holder
                        .try_send_any(AnyValue::new(value))
                        .map_err(|e| (e.kind(), id_of(e.into_inner()))),
                    false => holder
                        .try_send(value)
                        .map_err(|e| (e.kind(), e.into_inner().0.id)),
                };
                let expected = self
                    .reach(who, Some(TAG))
                    .and_then(|channel| channel.try_send(id));
                assert_eq!(outcome, expected.map_err(|kind| (kind, id)));
            }
            Step::Recv { .. } => {
                let outcome = holder
                    .try_recv::<Tagged<TAG>>()
                    .map(|value| value.0.id)
                    .map_err(|e| e.kind());
                assert_eq!(
                    outcome,
                    self.reach(who, Some(TAG)).and_then(Channel::try_recv)
                );
            }
            Step::RecvAny => {
                let outcome = holder.try_recv_any().map(id_of).map_err(|e| e.kind());
                assert_eq!(outcome, self.reach(who, None).and_then(Channel::try_recv));
            }
            Step::Reset { capacity, .. } => {
                match capacity {
                    Some(capacity) => holder.reset::<Tagged<TAG>>(capacity),
                    None => holder.reset_unbounded::<Tagged<TAG>>(),
                }
                if let Ok(old) = self.reach(who, None) {
                    old.close(None);
                    old.drop_handle(HOLDER);
                }
                self.holders[who].1 = Some(self.channels.len());
                self.channels.push((Channel::new(capacity), TAG));
                self.reach(who, None).unwrap().add_handle(HOLDER);
            }
            Step::Close => assert_eq!(
                holder.close(),
                self.reach(who, None)
                    .is_ok_and(|channel| channel.close(None))
            ),
            Step::Clone => {
                self.holders.push(self.holders[who].clone());
                let _ = self
                    .reach(who, None)
                    .map(|channel| channel.add_handle(HOLDER));
            }
            Step::Drop => {
                *holder = ChannelHolder::new();
                let _ = self
                    .reach(who, None)
                    .map(|channel| channel.drop_handle(HOLDER));
                self.holders[who].1 = None;
            }
        }
    }

    fn check(&self) {
        for (holder, channel) in &self.holders {
            assert_eq!(holder.is_initialized(), channel.is_some());
            let Some((channel, tag)) = channel.map(|index| &self.channels[index]) else {
                continue;
            };
            let element = [
                ElementType::of::<Tagged<false>>(),
                ElementType::of::<Tagged<true>>(),
            ][usize::from(*tag)];
            assert_eq!(
                (holder.element_type(), holder.capacity()),
                (Some(element), channel.capacity)
            );
            assert_eq!(
                (holder.len(), holder.is_closed()),
                (channel.queue.len(), channel.closed)
            );
            assert_eq!(holder.can_send(), !channel.closed && channel.room() > 0);
            assert_eq!(holder.can_recv(), !channel.queue.is_empty());
            assert_eq!(
                (holder.stats().senders, holder.stats().receivers),
                (channel.senders, channel.receivers)
            );
        }
        let mut queued = Vec::from_iter(
            self.channels
                .iter()
                .flat_map(|(channel, _)| channel.queue.clone()),
        );
        queued.sort();
        assert_eq!(self.ledger.live(), queued);
    }
}

fn id_of(value: AnyValue) -> u32 {
    match value.downcast::<Tagged<false>>() {
        Ok(value) => value.0.id,
        Err(value) => value.downcast_ref::<Tagged<true>>().unwrap().0.id,
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn holders_follow_the_model(steps in prop::collection::vec((any::<Index>(), step()), 0..80)) {
        let mut world = World { holders: vec![(ChannelHolder::new(), None)], ..World::default() };
        for (who, step) in steps {
            let who = who.index(world.holders.len());
            match step {
                Step::Send { tag: true, .. }
                | Step::Recv { tag: true }
                | Step::Reset { tag: true, .. } => world.play::<true>(who, step),
                _ => world.play::<false>(who, step),
            }
            world.check();
        }
        world.holders.clear();
        world.ledger.assert_all_dropped();
    }
}
