//! Deciding on an action, and committing it once the rules have agreed.

use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::domain::{Check, Concrete};
use crate::envelope::{Effect, UNLIMITED};
use crate::refusal::Refusal;
use crate::state::State;
use crate::step::{Cells, Growth, step};

/// What a live caller measures, while it holds the episode's lock, before it decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ToMeasure<'a> {
    /// The file whose size is wanted besides the tree's, relative to the root.
    pub file: Option<&'a str>,
}

/// The world at the time of a call. Store it with the call, so that replay gives the same verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measured {
    /// The sum of the sizes of all regular files in the workspace, with no link followed.
    pub tree: u64,
    /// The size of [`ToMeasure::file`]: 0 if there is none, or if it does not exist.
    #[serde(default)]
    pub file: u64,
}

#[must_use]
pub enum Decision<'a> {
    Permit(Permit<'a>),
    Refuse(Refusal),
    /// The verdict depends on a measurement that was not given. In replay the case is unreplayable.
    /// Live, refuse the call with this.
    Unmeasured(Refusal),
}

/// Leave to make a call. Nothing is spent until it is committed: drop it if a rule denies the call.
/// It borrows the state, so no other call can be decided in between.
#[must_use]
pub struct Permit<'a> {
    action: &'a Action<'a>,
    state: &'a mut State,
    cells: Cells<u64, bool>,
    size: Option<u64>,
}

impl Permit<'_> {
    /// The question to put to a person, if the tool needs their approval. Commit a call that is put to
    /// a person, by this or by a rule, since it may run. No approval lifts a refusal.
    pub fn approval(&self) -> Option<String> {
        self.action.approval.then(|| format!("`{}` needs a person's approval.", self.action.tool))
    }

    /// Records the call's spending, and that it runs until [`State::finish`] is given the same `call`:
    /// its index in the episode. Make the state durable before the call has its effect.
    pub fn commit(self, call: u32) {
        self.state.scatter(self.action, self.cells, call, self.size);
    }
}

impl Action<'_> {
    /// Some exactly if the envelope sets `workspace_bytes` and the call writes or moves into the
    /// workspace. No other call needs a measurement.
    pub fn to_measure(&self) -> Option<ToMeasure<'_>> {
        let wanted = |(_, overwrites): &&(String, bool)| *overwrites || self.seen.repeats.is_some();
        let file = self.seen.written.as_ref().filter(wanted).map(|(file, _)| file.as_str());
        (self.envelope.limits.tree != UNLIMITED && self.writes_inside()).then_some(ToMeasure { file })
    }

    /// Runs the kernel. `measured` answers [`to_measure`](Self::to_measure).
    pub fn decide<'a>(&'a self, state: &'a mut State, measured: Option<Measured>) -> Decision<'a> {
        state.carry_over(self.envelope);
        let needed = self.to_measure().is_some();
        let mut growth = self.growth(measured.filter(|_| needed).unwrap_or_default());
        let unmeasured = needed && measured.is_none();
        // A call that is refused on other grounds needs no measurement.
        growth.writes &= !unmeasured;
        let mut cells = state.gather(self);
        let mut domain = Concrete::default();
        if !step(&mut domain, &self.envelope.limits, &mut cells, &self.demand, &growth) {
            return Decision::Refuse(self.refusal(domain.failed.unwrap_or(Check::Granted), state, &growth));
        }
        if unmeasured {
            return Decision::Unmeasured(Refusal::unmeasured());
        }
        Decision::Permit(Permit { action: self, state, cells, size: growth.writes.then_some(growth.size) })
    }

    /// Whether the kernel allows it as a first call, the facts and the tree apart.
    pub(crate) fn is_possible(&self) -> bool {
        let mut cells = Cells { flags: Vec::new(), ..State::default().gather(self) };
        let growth = Growth { writes: false, size: 0, tree: 0, replaced: 0 };
        step(&mut Concrete::default(), &self.envelope.limits, &mut cells, &self.demand, &growth)
    }

    pub(crate) fn writes_inside(&self) -> bool {
        self.seen.touches.iter().any(|touch| touch.effect == Effect::Writes && !touch.target.starts_with('/'))
    }

    fn growth(&self, measured: Measured) -> Growth<u64, bool> {
        let seen = &self.seen;
        // The file might consist of nothing but the text that is replaced.
        let repeated = seen.repeats.map_or(0, |old| {
            seen.size.saturating_sub(old).saturating_mul(measured.file.saturating_add(1) / old.max(1))
        });
        let overwrites = matches!(seen.written, Some((_, true)));
        Growth {
            writes: self.writes_inside(),
            size: seen.size.max(repeated),
            tree: measured.tree,
            replaced: if overwrites { measured.file } else { 0 },
        }
    }
}
