//! Random calls on a queue and on a `VecDeque`, which must agree.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::thread;

use fastrand::Rng;

use super::{
    Destructor, Inline, NumberRing, Numbers, Packets, Producer, Ring, SharedOffer, Untyped,
};

fn untyped<C>(values: &mut C) -> &mut Untyped<C> {
    // SAFETY: each test uses its storage for values of one type.
    unsafe { Untyped::new(values) }
}

fn destructor<T>() -> Destructor {
    // SAFETY: as above.
    unsafe { Destructor::of::<T>() }
}

/// The value that `pop` puts in a slot, if any.
fn popped<T>(pop: impl FnOnce(&mut Untyped<Option<T>>)) -> Option<T> {
    let mut value = None;
    pop(untyped(&mut value));
    value
}

/// Counts its copies through the `Rc`, and fills `WORDS` with its number.
#[derive(Clone, Debug, PartialEq)]
#[repr(align(8))]
struct Value<const WORDS: usize>(Rc<()>, [u64; WORDS]);

fn new_producer<T>() -> Producer {
    Producer::new(Ring::new(Layout::new::<T>(), 1), usize::MAX)
}

/// Allows as many of `count` pushes as fit in one ring, and at least one.
fn make_room<T>(producer: &mut Producer, count: usize) {
    producer.look();
    if producer.vacant() == 0 {
        let slots = Ring::size_after(Layout::new::<T>(), producer.slots(), usize::MAX);
        producer.link(Ring::new(Layout::new::<T>(), slots.min(16)));
    }
    producer.allow(count);
}

struct Compared<const WORDS: usize> {
    producer: Producer,
    model: VecDeque<Value<WORDS>>,
    pushed: u64,
    witness: Rc<()>,
}

impl<const WORDS: usize> Compared<WORDS> {
    fn next_value(&mut self) -> Value<WORDS> {
        let value = Value(self.witness.clone(), [self.pushed; WORDS]);
        self.pushed += 1;
        self.model.push_back(value.clone());
        value
    }

    fn push(&mut self, allowance: usize) {
        if !self.producer.can_push() {
            make_room::<Value<WORDS>>(&mut self.producer, allowance);
        }
        let value = self.next_value();
        self.producer.push(untyped(&mut Some(value)));
    }

    fn push_many(&mut self, count: usize) {
        let mut values: VecDeque<_> = (0..count).map(|_| self.next_value()).collect();
        while !values.is_empty() {
            make_room::<Value<WORDS>>(&mut self.producer, 7);
            self.producer.push_many(untyped(&mut values));
        }
    }

    fn pop(&mut self, allowance: usize) {
        let mut consumer = self.producer.queue().consumer();
        if !consumer.can_pop() {
            let share = consumer.look(|_| allowance);
            assert_eq!(share, allowance.min(self.model.len()));
        }
        let value = popped(|slot| _ = consumer.can_pop().then(|| consumer.pop(slot)));
        assert_eq!(value, self.model.pop_front());
    }

    fn pop_many(&mut self, limit: usize) {
        let mut values = Vec::<Value<WORDS>>::with_capacity(limit);
        let queue = self.producer.queue();
        queue.consumer().pop_many(untyped(&mut values), limit);
        assert!(self.model.drain(..limit.min(self.model.len())).eq(values));
    }

    fn step(&mut self, rng: &mut Rng) {
        match rng.u8(..100) {
            0..30 => self.push(rng.usize(1..20)),
            30..60 => self.pop(rng.usize(1..20)),
            60..72 => self.push_many(rng.usize(..40)),
            72..84 => self.pop_many(rng.usize(..40)),
            84..90 => assert_eq!(self.producer.look(), self.model.len()),
            _ => self.producer.queue().free_spent_rings(),
        }
        let (queue, len) = (self.producer.queue(), self.model.len());
        assert_eq!((queue.len(), queue.pushed()), (len, self.pushed));
        assert_eq!(queue.popped(), self.pushed - len as u64);
        assert_eq!(Rc::strong_count(&self.witness), 1 + 2 * len);
    }
}

fn agrees_with_a_deque<const WORDS: usize>() {
    for seed in 0..if cfg!(miri) { 2 } else { 50 } {
        let mut rng = Rng::with_seed(seed);
        let mut compared = Compared::<WORDS> {
            producer: new_producer::<Value<WORDS>>(),
            model: VecDeque::new(),
            pushed: 0,
            witness: Rc::new(()),
        };
        (0..400).for_each(|_| compared.step(&mut rng));
        let queue = compared.producer.queue().clone();
        let backlog = compared.producer.into_backlog();
        assert_eq!(backlog.len(), compared.model.len());
        backlog.discard(destructor::<Value<WORDS>>());
        assert_eq!(queue.consumer().look(|len| len), 0);
        queue.free_spent_rings();
        let alive = Rc::strong_count(&compared.witness);
        assert_eq!(alive, 1 + compared.model.len(), "seed {seed}");
    }
}

#[test]
fn narrow_and_wide_values_agree_with_a_deque() {
    agrees_with_a_deque::<1>();
    agrees_with_a_deque::<8>();
}

#[test]
fn counting_numbers_crosses_rings_and_takes_nothing() {
    let numbers = Numbers::new();
    for number in 0..100 {
        if !numbers.has_storage() {
            numbers.link(&mut Some(NumberRing::after(numbers.slots())));
        }
        assert!(numbers.push(number));
    }
    for oldest in 0..100 {
        let mut expected = oldest..;
        let count = numbers.count_while(|number| Some(number) == expected.next());
        assert_eq!((count, numbers.pop_sum(1)), (100 - oldest, oldest));
    }
}

#[test]
fn packets_keep_their_contents_when_they_grow_and_drop_them_at_the_end() {
    let (witness, layout) = (Rc::new(()), Layout::new::<Value<3>>());
    let value = |number| Value(witness.clone(), [number; 3]);
    let mut packets = Packets::new(layout, 4);
    for index in [0, 3] {
        let value = &mut Some(value(index as u64));
        packets.get(index).unwrap().put(untyped(value));
    }
    // SAFETY: the packets are for this type, and stay on this thread.
    let offer = unsafe { SharedOffer::new(|| Some(value(2))) };
    packets.get(2).unwrap().share(offer);

    packets.move_to(&mut Packets::new(layout, 8));
    let mut take = |index| popped(|slot| _ = packets.get(index).unwrap().take(slot));
    assert_eq!(
        [1, 2, 3, 3, 7].map(&mut take),
        [None, Some(value(2)), Some(value(3)), None, None]
    );
    assert_eq!(Rc::strong_count(&witness), 2);
    packets.discard(destructor::<Value<3>>());
    assert_eq!(Rc::strong_count(&witness), 1);
}

fn inline_agrees_with_a_deque<const WORDS: usize>(slots: usize) {
    let (mut rng, witness) = (Rng::with_seed(1), Rc::new(()));
    let (mut inline, mut model) = (Inline::new(Layout::new::<Value<WORDS>>()), VecDeque::new());
    assert_eq!(inline.slots(), slots);
    for number in 0..200 {
        if model.len() < slots && (rng.bool() || number == 199) {
            let value = Value::<WORDS>(witness.clone(), [number; WORDS]);
            model.push_back(value.clone());
            inline.push(untyped(&mut Some(value)));
        } else if !model.is_empty() && rng.bool() {
            assert_eq!(popped(|slot| inline.pop_newest(slot)), model.pop_back());
        } else if !model.is_empty() {
            assert_eq!(popped(|slot| inline.pop(slot)), model.pop_front());
        }
        assert_eq!(inline.len(), model.len());
    }
    inline.discard(destructor::<Value<WORDS>>());
    assert_eq!(Rc::strong_count(&witness), 1 + model.len());
}

#[test]
fn inline_values_agree_with_a_deque() {
    inline_agrees_with_a_deque::<0>(4);
    inline_agrees_with_a_deque::<1>(3);
    inline_agrees_with_a_deque::<5>(1);
    inline_agrees_with_a_deque::<6>(0);
}

fn fill_and_drain<T: Clone + PartialEq>(value: T, count: usize) {
    let mut producer = new_producer::<T>();
    for _ in 0..count {
        make_room::<T>(&mut producer, 1);
        producer.push(untyped(&mut Some(value.clone())));
    }
    let mut values = Vec::<T>::with_capacity(count);
    (producer.queue().consumer()).pop_many(untyped(&mut values), usize::MAX);
    assert!(values == vec![value; count]);
}

#[test]
fn values_may_have_no_size_or_a_large_alignment() {
    #[derive(Clone, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    fill_and_drain((), 1000);
    fill_and_drain(Aligned(7), 100);
}

#[test]
fn values_keep_their_order_between_two_threads() {
    const COUNT: u32 = if cfg!(miri) { 200 } else { 200_000 };
    let mut producer = new_producer::<u32>();
    let queue = producer.queue().clone();
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..COUNT {
                make_room::<u32>(&mut producer, 1);
                producer.push(untyped(&mut Some(number)));
            }
        });
        for number in 0..COUNT {
            let mut consumer = queue.consumer();
            while consumer.look(|len| len) == 0 {
                thread::yield_now();
            }
            assert_eq!(popped(|slot| consumer.pop(slot)), Some(number));
            drop(consumer);
            queue.free_spent_rings();
        }
    });
}

#[test]
fn dropping_goes_on_past_a_panic_whose_payload_panics() {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            resume_unwind(Box::new(()));
        }
    }

    let mut calls = 0;
    let mut drop_next = || {
        calls += 1;
        match calls {
            1 => resume_unwind(Box::new("first")),
            2 => resume_unwind(Box::new(Payload)),
            _ => false,
        }
    };
    let drop_all = AssertUnwindSafe(|| super::drop_all(&mut drop_next));
    let panic = catch_unwind(drop_all).unwrap_err();
    assert_eq!((panic.downcast_ref(), calls), (Some(&"first"), 3));
}
