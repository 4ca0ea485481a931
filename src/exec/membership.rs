//! A party's place in its group, and in the groups around that one.

use std::cell::RefCell;
use std::sync::Arc;

use super::parties::Party;
use super::supervisor::Supervisor;

thread_local! {
    /// The groups that this thread works for.
    static ENCLOSING: RefCell<Lineage> = const { RefCell::new(Lineage(Vec::new())) };
}

/// Nested groups, outermost first. A task is a party of them all: an outer group that did not see
/// the tasks of an inner one would take a wait for them for a standstill.
#[derive(Clone, Default)]
pub(super) struct Lineage(Vec<Arc<Supervisor>>);

impl Lineage {
    pub(super) fn of_this_thread() -> Self {
        ENCLOSING
            .try_with(|it| it.borrow().clone())
            .unwrap_or_default()
    }

    pub(super) fn with(mut self, inner: &Arc<Supervisor>) -> Self {
        if let Some(outer) = self.0.last() {
            outer.enclose(inner);
        }
        self.0.push(inner.clone());
        self
    }

    pub(super) fn innermost(&self) -> &Supervisor {
        &self.0[self.0.len() - 1]
    }

    /// Numbers come from the outermost group, so that they are unique in every group.
    pub(super) fn next_task_number(&self) -> usize {
        self.0[0].next_task_number()
    }

    /// Makes this the lineage of the calling thread, and returns the one that it had.
    fn install(self) -> Self {
        ENCLOSING
            .try_with(|it| it.replace(self))
            .unwrap_or_default()
    }
}

/// Keeps a party listed in its groups until it is dropped.
pub(super) struct Membership<'a> {
    party: Arc<Party>,
    lineage: &'a Lineage,
}

impl<'a> Membership<'a> {
    pub(super) fn begin(party: Arc<Party>, lineage: &'a Lineage) -> Self {
        let membership = Self { party, lineage };
        for group in membership.groups() {
            if let Some(task) = &membership.party.task {
                group.channels.add_end_of(task, &membership.party.end);
            }
            group.parties.enter(&membership.party);
        }
        membership
    }

    /// Runs the party's code, which catches its own panics, on the calling thread.
    pub(super) fn work<T>(&self, code: impl FnOnce() -> T) -> T {
        self.party.start_on_this_thread();
        let previous = self.lineage.clone().install();
        let result = code();
        previous.install();
        result
    }

    /// A main block's thread is listed in the outer groups already, as the party that started the group.
    fn groups(&self) -> &'a [Arc<Supervisor>] {
        let all = &self.lineage.0[..];
        match self.party.task {
            Some(_) => all,
            None => &all[all.len() - 1..],
        }
    }
}

impl Drop for Membership<'_> {
    fn drop(&mut self) {
        // In this order, or a joiner could be found asleep with nobody left to wake it.
        self.party.end.close();
        for group in self.groups() {
            group.parties.leave(&self.party);
        }
    }
}
