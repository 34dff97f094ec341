//! The modules that wait for the operator, and what accepting or rejecting one does.

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Operator, Probation};
use sprag_gate::Decision;
use sprag_model::{Digest, Module};
use sprag_store::{Actor, Entry};

use super::diff;
use crate::{App, suite};

const ACCEPTED: &str = "accepted in review";

/// A version that the gate did not put in force.
#[derive(Clone, Debug, Serialize)]
pub struct Edit {
    pub name: String,
    pub kind: String,
    /// The start of its digest, as `sprag promote NAME@VERSION` takes it.
    pub version: String,
    pub decision: Decision,
    /// The first is the main one.
    pub reasons: Vec<String>,
    pub witnesses: Vec<String>,
    /// What its fresh runs took, if it had any.
    pub runs: Option<String>,
    /// Against the version that was in force when it was made.
    pub diff: String,
    pub actor: Actor,
    /// The episode in which it was made.
    pub episode: Option<String>,
    /// Seconds since 1970.
    pub time: u64,
}

/// A rule that is in force on an agent's word or on no evidence: it is provisional, or its floor stops calls
/// that it would allow.
#[derive(Clone, Debug, Serialize)]
pub struct Unconfirmed {
    pub name: String,
    pub version: String,
    /// Against its floor, or the firm version beneath it.
    pub diff: String,
    /// None for a firm rule.
    #[serde(flatten)]
    pub evidence: Option<sprag_gate::probation::Record>,
    /// What that evidence calls for, in a store that `signed_only` keeps from doing it.
    pub due: Option<sprag_gate::probation::Outcome>,
    pub floor: Option<Digest>,
    pub floor_only: Vec<FloorOnly>,
    pub digest: Digest,
}

/// A call that a floor stops, and the version on top of it does not.
#[derive(Clone, Debug, Serialize)]
pub struct FloorOnly {
    #[serde(skip)]
    pub rule: String,
    pub episode: String,
    /// Counted from 1.
    pub call: u32,
    pub input: String,
}

impl App {
    /// Oldest first.
    pub fn edits(&self, operator: Operator) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for entry @ Entry { actor, time, .. } in &self.engine.store(operator).waiting()? {
            let Some(weighed) = entry.weighed() else { continue };
            let Module { name, digest, .. } = &weighed.module;
            let base = weighed.base.or(self.engine.active()?.set.get(name).map(|old| old.digest));
            edits.push(Edit {
                name: name.clone(),
                kind: weighed.module.kind().to_string(),
                version: digest.short(),
                decision: weighed.decision,
                reasons: weighed.reasons.clone(),
                witnesses: weighed.witnesses.clone(),
                runs: weighed.proposal.reruns.as_ref().filter(|it| it.runs > 0).map(|it| it.spent()),
                diff: self.diff(base, *digest)?,
                actor: *actor,
                episode: weighed.episode.clone(),
                time: *time,
            });
        }
        edits.extend(self.suite_edits(operator)?);
        edits.sort_by_key(|edit| edit.time);
        Ok(edits)
    }

    /// The log quotes no episode, so it says only what sort of change a witness was. This searches again for
    /// the particulars, which can take seconds. Where that finds none, the log's words stay.
    pub fn with_particulars(&self, _: Operator, edit: &Edit) -> Edit {
        let search = || {
            let old = self.engine.active().ok()?.set.get(&edit.name)?.alone();
            let new = self.engine.proposed_version(&edit.name, &edit.version).ok()?;
            let found = self.engine.search_witnesses(&old, &new, None).ok()?.witnesses;
            (!found.is_empty()).then(|| found.iter().map(ToString::to_string).collect::<Vec<_>>())
        };
        let found = if edit.witnesses.is_empty() { None } else { search() };
        Edit { witnesses: found.unwrap_or_else(|| edit.witnesses.clone()), ..edit.clone() }
    }

    /// The number of [`edits`](Self::edits), which anyone may know.
    pub fn waiting(&self) -> Result<usize> {
        let store = self.records()?;
        Ok(store.waiting()?.len() + store.held_suite_edits()?.len())
    }

    pub(super) fn unconfirmed(&self, operator: Operator, calls: &[FloorOnly]) -> Result<Vec<Unconfirmed>> {
        let (probations, mut all) = (Probation::all(self.engine.store(operator))?, Vec::new());
        for rule in &self.engine.active()?.set.modules {
            let probation = probations.iter().find(|probation| probation.name == rule.name);
            let floor_only: Vec<_> = calls.iter().filter(|call| call.rule == rule.name).cloned().collect();
            if probation.is_some() || !floor_only.is_empty() {
                let beneath = rule.floor.as_ref().or(rule.last_firm.as_ref());
                all.push(Unconfirmed {
                    name: rule.name.clone(),
                    version: rule.digest.short(),
                    diff: self.diff(beneath.map(|version| version.digest), rule.digest)?,
                    evidence: probation.map(|probation| probation.record),
                    due: probation.and_then(|probation| probation.due),
                    floor: rule.floor.as_ref().map(|floor| floor.digest),
                    floor_only,
                    digest: rule.digest,
                });
            }
        }
        Ok(all)
    }

    fn diff(&self, old: Option<Digest>, new: Digest) -> Result<String> {
        let shown =
            |digest| anyhow::Ok(self.engine.without_secrets(self.engine.artifact(digest)?.package())?);
        Ok(diff::between(old.map(shown).transpose()?.as_ref(), &shown(new)?))
    }

    pub fn accept_edit(&self, operator: Operator, edit: &Edit) -> Result<()> {
        if edit.kind == suite::KIND {
            return self.accept_suite_edit(operator, &edit.name, &edit.version, ACCEPTED).map(drop);
        }
        self.accept_version(operator, &edit.name, &edit.version, ACCEPTED, false).map(drop)
    }

    /// The edit leaves the queue, and stays in the store.
    pub fn reject_edit(&self, operator: Operator, edit: &Edit) -> Result<()> {
        if edit.kind == suite::KIND {
            return self.reject_suite_edit(operator, &edit.name, &edit.version);
        }
        let digest = self.engine.proposed_digest(&edit.name, &edit.version)?;
        Ok(self.engine.settle(operator, &edit.name, digest, false)?)
    }

    /// Makes `rule` firm, and the operator's, so that it has no floor.
    pub fn confirm(&self, operator: Operator, rule: &Unconfirmed) -> Result<()> {
        let version = self.engine.proposed_version(&rule.name, &rule.version)?;
        self.promote(operator, &version, ACCEPTED, false).map(drop)
    }

    /// The version beneath `rule`, if there is one, takes its place.
    pub fn withdraw(&self, operator: Operator, rule: &Unconfirmed) -> Result<()> {
        self.engine.withdraw(operator, &rule.name, rule.digest)?;
        self.deliver();
        Ok(())
    }
}
