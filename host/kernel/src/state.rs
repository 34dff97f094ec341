//! What an episode has spent and done, and which of its calls are still running.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::domain::Concrete;
use crate::envelope::{Envelope, bits, flag};
use crate::step::{self, Cells, Ending, Flag, FlagEnd, Totals};

/// The kernel's state for one episode, subagents included. The default is the start of one.
///
/// It belongs to no one envelope. Under a changed envelope all spending carries over, and so does each
/// fact whose `set_by` and `cleared_by` are the same. Any other fact is then neither true nor false,
/// and meets no guard, until an action settles it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub(crate) totals: Totals<u64>,
    pub(crate) accesses: BTreeMap<String, u64>,
    pub(crate) contacted: BTreeSet<String>,
    pub(crate) spent: BTreeMap<String, u64>,
    /// The ids of the facts. Each has two `flags`.
    facts: Vec<u64>,
    pub(crate) flags: Vec<Flag<u64, bool>>,
    running: BTreeMap<u32, Running>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Running {
    pub began: u64,
    pub raises: u64,
    pub drops: u64,
    /// What it may add to the tree, if it writes there.
    pub size: Option<u64>,
}

impl State {
    /// Records the result of the call that was committed under this number. Any other is ignored.
    pub fn finish(&mut self, call: u32, succeeded: bool) {
        let Some(call) = self.running.remove(&call) else { return };
        let flags = self.flags.iter_mut().zip(0..u64::BITS).filter_map(|(flag, position)| {
            let (raises, drops) = (call.raises >> position & 1 == 1, call.drops >> position & 1 == 1);
            (raises || drops).then_some((flag, FlagEnd { raises, drops }))
        });
        let ending = Ending {
            succeeded,
            began: call.began,
            writes: call.size.is_some(),
            size: call.size.unwrap_or(0),
        };
        step::finish(&mut Concrete::default(), &mut self.totals, flags, &ending);
    }

    /// Ends every running call as failed. Hosts report no result for a call that a person refused or
    /// interrupted, and until it ends it holds its room in the tree and keeps facts from being set. Call
    /// this at each message from the user, live and in replay alike.
    pub fn end_turn(&mut self) {
        while let Some(&call) = self.running.keys().next() {
            self.finish(call, false);
        }
    }

    /// Lines the flags up with the facts of `envelope`.
    pub(crate) fn carry_over(&mut self, envelope: &Envelope) {
        let ids = || envelope.facts.iter().map(|fact| fact.id);
        if ids().eq(self.facts.iter().copied()) && self.flags.len() == 2 * self.facts.len() {
            return;
        }
        let before = std::mem::take(&mut self.flags);
        let calls: Vec<Running> = self.running.values().copied().collect();
        self.running.values_mut().for_each(|call| (call.raises, call.drops) = (0, 0));
        for (index, id) in ids().enumerate() {
            let kept = self.facts.iter().position(|&known| known == id);
            for value in [true, false] {
                let (old, new) = (kept.map(|kept| flag(kept, value)), flag(index, value));
                // For all that is known, each running call drops a new flag.
                let (known, running) = (!value && self.totals.steps == 0, calls.len() as u64);
                let found = old.and_then(|old| before.get(old.trailing_zeros() as usize));
                self.flags.push(found.copied().unwrap_or(Flag { known, running, ended: 0 }));
                for (call, was) in self.running.values_mut().zip(&calls) {
                    call.raises |= if old.is_some_and(|old| was.raises & old != 0) { new } else { 0 };
                    call.drops |= if old.is_none_or(|old| was.drops & old != 0) { new } else { 0 };
                }
            }
        }
        self.facts = ids().collect();
    }

    /// Copies out the cells that `action` concerns.
    pub(crate) fn gather(&self, action: &Action) -> Cells<u64, bool> {
        let count = |map: &BTreeMap<String, u64>, key: &str| map.get(key).copied().unwrap_or(0);
        let flags = bits(action.flags.needs | action.flags.drops);
        Cells {
            totals: self.totals,
            accesses: action.files.iter().map(|file| count(&self.accesses, file)).collect(),
            contacted: action.hosts.iter().map(|host| self.contacted.contains(host)).collect(),
            spent: action.seen.amounts.iter().map(|(name, _)| count(&self.spent, name)).collect(),
            flags: flags.map(|position| self.flags.get(position).copied().unwrap_or_default()).collect(),
        }
    }

    /// Puts back the cells of an allowed action, which is now running.
    pub(crate) fn scatter(&mut self, action: &Action, cells: Cells<u64, bool>, call: u32, size: Option<u64>) {
        let store = |map: &mut BTreeMap<String, u64>, key: &str, value| match map.get_mut(key) {
            Some(cell) => *cell = value,
            None => drop(map.insert(key.to_owned(), value)),
        };
        self.totals = cells.totals;
        for (file, accesses) in action.files.iter().zip(cells.accesses) {
            store(&mut self.accesses, file, accesses);
        }
        let contacted = action.hosts.iter().zip(cells.contacted).filter(|(_, contacted)| *contacted);
        self.contacted.extend(contacted.map(|(host, _)| host.clone()));
        for ((name, _), spent) in action.seen.amounts.iter().zip(cells.spent) {
            store(&mut self.spent, name, spent);
        }
        for (position, flag) in bits(action.flags.needs | action.flags.drops).zip(cells.flags) {
            if let Some(cell) = self.flags.get_mut(position) {
                *cell = flag;
            }
        }
        // A number that is used twice ends its first call, which would otherwise run for ever.
        self.finish(call, false);
        let (raises, drops) = (action.flags.raises, action.flags.drops);
        self.running.insert(call, Running { began: cells.totals.steps, raises, drops, size });
    }
}
