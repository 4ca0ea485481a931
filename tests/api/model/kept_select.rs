//! One `Select`, kept while its arms and their channels change around it.

use std::collections::BTreeMap;
use std::task::Poll;

use anychan::{ChannelHolder, Select, SelectError, Selected};
use proptest::prelude::*;
use proptest::sample::select;

use super::channel::Channel;
use super::config;
use crate::support::*;

/// What another caller does to a channel.
#[derive(Clone, Copy, Debug)]
enum Event {
    Send,
    Recv,
    Resize(usize),
    Close,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    AddRecv,
    AddSend,
    Share,
    Remove,
    Refill,
    Take,
    Outside(Event),
    TrySelect,
    /// Polls a future of the select, lets the event happen, and polls again or gives up.
    Await(Event, Ending),
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Poll,
    Drop,
    Forget,
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        40 => select(&[Event::Send, Event::Recv][..]),
        3 => (1..4_usize).prop_map(Event::Resize),
        1 => Just(Event::Close),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    let ending = select(&[Ending::Poll, Ending::Poll, Ending::Drop, Ending::Forget][..]);
    prop_oneof![
        4 => select(&[AddRecv, AddSend, Share, Remove, Remove, Refill, Take][..]),
        2 => event().prop_map(Outside),
        3 => Just(TrySelect),
        3 => (event(), ending).prop_map(|(event, ending)| Await(event, ending)),
    ]
}

#[derive(Clone, Copy)]
struct Arm {
    channel: usize,
    /// For a send arm, the index of its value, which other arms may share.
    offer: Option<usize>,
}

/// The channels, and the model of the select.
#[derive(Default)]
struct World {
    channels: Vec<(ChannelHolder, Channel)>,
    arms: BTreeMap<usize, Arm>,
    offers: Vec<Option<u32>>,
}

impl World {
    fn is_ready(&self) -> bool {
        self.arms.values().any(|arm| {
            let model = &self.channels[arm.channel].1;
            match arm.offer {
                Some(offer) => self.offers[offer].is_some() && (model.closed || model.room() > 0),
                None => model.closed || !model.queue.is_empty(),
            }
        })
    }

    fn follow(&mut self, selected: Selected<u32>) {
        let (Selected::Received(number, _) | Selected::Sent(number) | Selected::Closed(number)) =
            selected;
        let arm = self.arms[&number];
        let model = &mut self.channels[arm.channel].1;
        let expected = match arm.offer {
            None => model
                .try_recv()
                .map(|value| Selected::Received(number, value)),
            Some(offer) => model
                .try_send(self.offers[offer].expect("the arm is on"))
                .map(|()| {
                    self.offers[offer] = None;
                    Selected::Sent(number)
                }),
        };
        match expected {
            Err(Closed) => assert_eq!(selected, Selected::Closed(number)),
            expected => assert_eq!(Ok(selected), expected),
        }
    }

    fn happen(&mut self, event: Event, channel: usize, value: u32) {
        let (real, model) = &mut self.channels[channel];
        match event {
            Event::Send => assert_eq!(
                real.try_send(value).map_err(|e| e.kind()),
                model.try_send(value)
            ),
            Event::Recv => assert_eq!(real.try_recv().map_err(|e| e.kind()), model.try_recv()),
            Event::Resize(to) => assert_eq!(
                real.set_capacity(to).is_ok(),
                model.set_capacity(to).is_ok()
            ),
            Event::Close => assert_eq!(real.close(), model.close(None)),
        }
    }

    fn wait(&mut self, select: &mut Select<u32>, event: impl FnOnce(&mut Self), ending: Ending) {
        let mut task = Task::new(select.select_async());
        let mut outcome = task.poll();
        if outcome.is_pending() {
            assert!(!self.is_ready());
            event(self);
            assert!(
                task.is_woken() || !self.is_ready(),
                "the select sleeps on a ready arm"
            );
            match ending {
                Ending::Poll => outcome = task.poll(),
                Ending::Drop => return,
                Ending::Forget => return std::mem::forget(task),
            }
        }
        match outcome {
            Poll::Ready(selected) => self.follow(selected.unwrap()),
            Poll::Pending => assert!(!self.is_ready()),
        }
    }

    fn play(
        &mut self,
        select: &mut Select<u32>,
        step: Step,
        channel: usize,
        pick: usize,
        value: u32,
    ) {
        let holder = &self.channels[channel].0;
        let picked = self
            .arms
            .iter()
            .cycle()
            .nth(pick)
            .map(|(&number, arm)| (number, arm.offer));
        let (number, offer) = match (step, picked) {
            (Step::AddRecv, _) => (select.recv(holder).unwrap(), None),
            (Step::AddSend, _) => {
                self.offers.push(Some(value));
                (
                    select.send(holder, value).unwrap(),
                    Some(self.offers.len() - 1),
                )
            }
            (Step::Share, Some((number, Some(offer)))) => {
                (select.also_send(holder, number).unwrap(), Some(offer))
            }
            (Step::Remove, Some((number, offer))) => {
                self.arms.remove(&number);
                let unshared = offer.filter(|_| self.arms.values().all(|arm| arm.offer != offer));
                return assert_eq!(
                    select.remove(number),
                    unshared.and_then(|offer| self.offers[offer])
                );
            }
            (Step::Refill, Some((number, Some(offer)))) => {
                return assert_eq!(
                    select.refill(number, value).unwrap(),
                    self.offers[offer].replace(value)
                );
            }
            (Step::Take, Some((number, Some(offer)))) => {
                return assert_eq!(select.take(number), self.offers[offer].take());
            }
            (Step::Outside(event), _) => return self.happen(event, channel, value),
            (Step::Await(event, ending), _) => {
                return self.wait(select, |world| world.happen(event, channel, value), ending);
            }
            _ => {
                return match select.try_select() {
                    Ok(selected) => self.follow(selected),
                    Err(error) => {
                        assert_eq!((error, self.is_ready()), (SelectError::NotReady, false))
                    }
                };
            }
        };
        assert!(self.arms.insert(number, Arm { channel, offer }).is_none());
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_kept_select_follows_the_model(
        capacities in prop::array::uniform3(select(&[Some(1), Some(2), None][..])),
        idle_arms in select(&[1, 6, 12][..]),
        steps in prop::collection::vec((step(), 0..3_usize, 0..12_usize), 0..100),
    ) {
        let channels = capacities.map(|limit| (holder_of::<u32>(limit), Channel::new(limit)));
        let mut world = World { channels: channels.into(), ..World::default() };
        let mut select = Select::new();
        let _idle = pad(&mut select, idle_arms);
        for (value, (step, channel, pick)) in (0..).zip(steps) {
            world.play(&mut select, step, channel, pick, value);
            assert_eq!(select.len(), idle_arms + world.arms.len());
            assert!(world.channels.iter().all(|(real, model)| real.len() == model.queue.len()));
        }
    }
}
