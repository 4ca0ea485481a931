//! A queue that entries can also leave from the middle.

use std::collections::VecDeque;
use std::num::NonZeroI64;

/// Names one entry of a [`Line`]. Never issued twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(NonZeroI64);

impl Ticket {
    #[inline]
    pub(super) fn new(number: i64, line: u8) -> Self {
        const ODD: NonZeroI64 = NonZeroI64::new(1).unwrap();
        Self(number << 3 | i64::from(line) << 1 | ODD)
    }
}

/// Storage for this many entries is kept for the next wait.
const KEPT: usize = 128;

/// Entries in ticket order. One that leaves from the middle leaves a hole, and holes are swept
/// out once they outnumber entries, so leaving costs a binary search.
///
/// Lines that differ in `ID`, which is below 4, do not recognise each other's tickets.
pub(crate) struct Line<E, const ID: u8> {
    places: VecDeque<(Ticket, Option<E>)>,
    len: usize,
    issued: i64,
}

impl<E, const ID: u8> Default for Line<E, ID> {
    fn default() -> Self {
        Self {
            places: VecDeque::new(),
            len: 0,
            issued: 0,
        }
    }
}

impl<E, const ID: u8> Line<E, ID> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many entries have ever joined.
    pub(crate) fn arrivals(&self) -> u64 {
        self.issued as u64
    }

    #[inline]
    pub(crate) fn push_back(&mut self, entry: E) -> Ticket {
        let ticket = Ticket::new(self.admit(), ID);
        self.places.push_back((ticket, Some(entry)));
        ticket
    }

    pub(crate) fn push_front(&mut self, entry: E) -> Ticket {
        let ticket = Ticket::new(-self.admit(), ID);
        self.places.push_front((ticket, Some(entry)));
        ticket
    }

    #[inline]
    fn admit(&mut self) -> i64 {
        self.len += 1;
        self.issued += 1;
        self.issued
    }

    #[inline(always)]
    pub(crate) fn pop_front(&mut self) -> Option<E> {
        let (_, entry) = self.places.pop_front()?;
        self.note_departure();
        entry
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<E> {
        // Most who ask have been removed already, from the front.
        if ticket < self.places.front()?.0 {
            None
        } else {
            self.search_and_remove(ticket)
        }
    }

    fn search_and_remove(&mut self, ticket: Ticket) -> Option<E> {
        let index = self.places.binary_search_by_key(&ticket, |place| place.0);
        self.vacate(index.ok()?)
    }

    /// Removes the first entry that `accept` takes.
    #[inline(always)]
    pub(crate) fn remove_first(
        &mut self,
        mut accept: impl FnMut(&E) -> bool,
    ) -> Option<(Ticket, E)> {
        let (ticket, first) = self.places.front()?;
        if first.as_ref().is_some_and(&mut accept) {
            return Some((*ticket, self.pop_front()?));
        }
        self.remove_later(accept)
    }

    #[inline(never)]
    fn remove_later(&mut self, mut accept: impl FnMut(&E) -> bool) -> Option<(Ticket, E)> {
        let accepted = |place: &(Ticket, Option<E>)| place.1.as_ref().is_some_and(&mut accept);
        let index = 1 + self.places.iter().skip(1).position(accepted)?;
        Some((self.places[index].0, self.vacate(index)?))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &E> {
        self.places.iter().filter_map(|place| place.1.as_ref())
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut E> {
        self.places.iter_mut().filter_map(|place| place.1.as_mut())
    }

    fn vacate(&mut self, index: usize) -> Option<E> {
        if index == 0 {
            return self.pop_front();
        }
        let entry = self.places[index].1.take()?;
        self.note_departure();
        Some(entry)
    }

    #[inline(always)]
    fn note_departure(&mut self) {
        self.len -= 1;
        if self.places.len() != self.len || self.places.capacity() > KEPT {
            self.tidy();
        }
    }

    /// Leaves no hole at the front.
    #[inline(never)]
    fn tidy(&mut self) {
        while self
            .places
            .pop_front_if(|place| place.1.is_none())
            .is_some()
        {}
        if self.places.len() > 2 * self.len || self.places.capacity() > KEPT.max(8 * self.len) {
            self.places.retain(|place| place.1.is_some());
            self.places.shrink_to(KEPT.max(2 * self.len));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_leave_by_ticket_or_in_order() {
        let mut line = Line::<_, 0>::default();
        let [a, b, _] = ['a', 'b', 'c'].map(|entry| line.push_back(entry));
        let z = line.push_front('z');
        assert_eq!(line.remove(b), Some('b'));
        assert_eq!(line.remove(b), None);
        assert_eq!(line.remove_first(|&entry| entry < 'z'), Some((a, 'a')));
        assert_eq!(line.pop_front(), Some('z'));
        assert_eq!(line.remove(z), None);
        assert_eq!(line.pop_front(), Some('c'));
        assert!(line.is_empty());
    }

    #[test]
    fn holes_never_outnumber_entries_for_long() {
        let mut line = Line::<_, 0>::default();
        (0..10).for_each(|entry| _ = line.push_back(entry));
        for _ in 0..100 {
            let ticket = line.push_back(10);
            line.remove(ticket);
            assert!(line.places.len() <= 20);
        }
    }

    #[test]
    fn storage_shrinks_as_entries_leave_in_order() {
        let mut line = Line::<_, 0>::default();
        (0..10_000).for_each(|entry| _ = line.push_back(entry));
        while line.pop_front().is_some() {
            assert!(line.places.capacity() <= KEPT.max(8 * line.len));
        }
    }

    #[test]
    fn storage_shrinks_behind_an_entry_that_stays() {
        let mut line = Line::<_, 0>::default();
        line.push_back(0);
        let tickets: Vec<_> = (1..10_000).map(|entry| line.push_back(entry)).collect();
        for ticket in tickets {
            assert!(line.remove(ticket).is_some());
        }
        assert!(line.places.capacity() <= KEPT);
        assert_eq!(line.pop_front(), Some(0));
    }
}
