//! Random calls on a queue and on a `VecDeque`, which must agree.

use std::collections::VecDeque;
use std::rc::Rc;
use std::thread;

use fastrand::Rng;

use super::Queue;

/// Counts its copies through the `Rc`, and fills `WORDS` with its number.
#[derive(Clone, Debug, PartialEq)]
struct Value<const WORDS: usize>(Rc<()>, [u64; WORDS]);

struct Twins<const WORDS: usize> {
    queue: Queue<Value<WORDS>, ()>,
    model: VecDeque<Value<WORDS>>,
    capacity: usize,
    pushed: u64,
    witness: Rc<()>,
}

impl<const WORDS: usize> Twins<WORDS> {
    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.model.len())
    }

    fn value(&self, offset: usize) -> Value<WORDS> {
        Value(self.witness.clone(), [self.pushed + offset as u64; WORDS])
    }

    fn push(&mut self) {
        let mut back = self.queue.back();
        if !back.knows_of_room() {
            assert_eq!(back.refresh(self.capacity), self.room());
        }
        assert_eq!(back.knows_of_room(), self.room() > 0);
        if back.knows_of_room() {
            back.push(self.value(0));
            self.model.push_back(self.value(0));
            self.pushed += 1;
        }
    }

    fn push_many(&mut self, count: usize) {
        let mut values: VecDeque<_> = (0..count).map(|offset| self.value(offset)).collect();
        let fitting = count.min(self.room());
        self.model.extend(values.iter().take(fitting).cloned());
        self.pushed += fitting as u64;
        let mut back = self.queue.back();
        while !values.is_empty() && back.refresh(self.capacity) > 0 {
            assert!(back.push_some(&mut values) > 0);
        }
        assert_eq!(values.len(), count - fitting);
    }

    fn pop(&mut self) {
        let mut front = self.queue.front();
        if !front.knows_of_value() {
            assert_eq!(front.refresh(), self.model.len());
        }
        let popped = front.knows_of_value().then(|| front.pop());
        assert_eq!(popped, self.model.pop_front());
    }

    fn pop_many(&mut self, limit: usize) {
        let mut values = Vec::new();
        let count = self.queue.front().pop_many(&mut values, limit);
        assert_eq!(count, limit.min(self.model.len()));
        assert!(self.model.drain(..count).eq(values));
    }

    fn step(&mut self, rng: &mut Rng) {
        match rng.u8(..100) {
            0..30 => self.push(),
            30..60 => self.pop(),
            60..72 => self.push_many(rng.usize(..40)),
            72..84 => self.pop_many(rng.usize(..40)),
            84..90 => assert_eq!(self.queue.back().glance(self.capacity), self.room()),
            90..96 => assert_eq!(self.queue.front().glance(), self.model.len()),
            96..99 => {
                self.capacity = rng.choice([1, 2, 3, 16, 100, usize::MAX]).unwrap();
                self.queue.back().forget_room();
            }
            _ => {
                let (mut back, mut front) = self.queue.both();
                drop(front.cut_off(&mut back));
                self.model.clear();
            }
        }
        let len = self.model.len();
        assert_eq!(self.queue.len(), len);
        assert_eq!(self.queue.pushed(), self.pushed);
        assert_eq!(self.queue.popped(), self.pushed - len as u64);
        assert_eq!(Rc::strong_count(&self.witness), 1 + 2 * len);
    }
}

fn agrees_with_a_deque<const WORDS: usize>() {
    for seed in 0..if cfg!(miri) { 2 } else { 50 } {
        let mut rng = Rng::with_seed(seed);
        let mut twins = Twins::<WORDS> {
            queue: Queue::new(),
            model: VecDeque::new(),
            capacity: usize::MAX,
            pushed: 0,
            witness: Rc::new(()),
        };
        (0..400).for_each(|_| twins.step(&mut rng));
        let witness = Rc::downgrade(&twins.witness);
        drop(twins);
        assert_eq!(witness.strong_count(), 0, "seed {seed}");
    }
}

#[test]
fn narrow_values_agree_with_a_deque() {
    agrees_with_a_deque::<1>();
}

#[test]
fn values_that_start_in_a_ring_of_one_slot_agree_with_a_deque() {
    agrees_with_a_deque::<8>();
}

fn fill_and_drain<T: Clone + PartialEq>(value: T, count: usize) {
    let queue = Queue::<T, ()>::new();
    for _ in 0..count {
        let mut back = queue.back();
        back.refresh(usize::MAX);
        back.push(value.clone());
    }
    let mut values = Vec::new();
    assert_eq!(queue.front().pop_many(&mut values, usize::MAX), count);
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
    let queue = Queue::<u32, ()>::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..COUNT {
                let mut back = queue.back();
                back.refresh(usize::MAX);
                back.push(number);
            }
        });
        for number in 0..COUNT {
            while queue.front().refresh() == 0 {
                thread::yield_now();
            }
            assert_eq!(queue.front().pop(), number);
        }
    });
}
