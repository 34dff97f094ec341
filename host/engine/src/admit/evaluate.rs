//! Weighs a candidate on every recorded episode.

use std::hash::RandomState;

use sprag_gate::{Author, Proposal, Replaced};
use sprag_kernel::diff;
use sprag_model::{Kind, Module};
use sprag_store::{ActiveSet, Actor, Generation};

use crate::admit::unrecorded::passes_running;
use crate::admit::weigh::{Part, Sides, Sum};
use crate::judge::panel::Judge;
use crate::judge::sweep::Proposed;
use crate::rerun::agent::Repeatable;
use crate::witness::Witness;
use crate::{Candidate, Engine, Error, Example, Panel, Result, Settings, Spent, Visibility};

/// All that a decision rests on, and the state of the store that it holds for.
pub(crate) struct Evaluation {
    pub proposal: Proposal,
    pub sum: Sum,
    pub failed_examples: Vec<Example>,
    pub witnesses: Vec<Witness>,
    pub hermetic: bool,
    pub spent: Option<Spent>,
    pub repeatable: Repeatable,
    /// See [`Plan::thorough`](sprag_gate::Plan::thorough).
    pub thorough: bool,
    pub position: u64,
    pub active: Generation,
    pub settings: Settings,
    pub visibility: Visibility,
}

/// What an evaluation is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Replay,
    /// A decision to log, on recordings alone.
    Record,
    /// A decision to log, for which the runner may be asked.
    Rerun,
    /// The same for a module that the operator puts in force in any case, so no witness is sought.
    Override,
}

/// The active set that a candidate is compared with. The version that it replaces stands alone and firm, as
/// the candidate does, so that neither a floor nor an insisted call hides a difference between the two.
pub(crate) fn compared(active: &ActiveSet, candidate: &Module) -> Vec<Module> {
    active.get(&candidate.name).map_or_else(|| active.clone(), |old| active.with(old.alone())).modules
}

impl Engine {
    pub fn panel(&self, modules: &[Module]) -> Panel {
        Panel::new(modules, self.loader.clone(), self.store.blobs())
    }

    /// The result holds only if the store is still at its `position` afterwards.
    pub(crate) fn evaluate(
        &self,
        candidate: &Candidate,
        fixes: &[String],
        purpose: Purpose,
    ) -> Result<Evaluation> {
        let position = self.store.position()?;
        let (settings, active, visibility) = (self.settings()?, self.store.active()?, self.visibility()?);
        let (module, policy) = (&candidate.module, settings.policy);
        let (kind, broken) = (module.kind(), candidate.fault.is_some());
        if let Some(was) = self.store.kind_of(&module.name)?.filter(|&was| was != kind && !broken) {
            return Err(Error::KindChange { name: module.name.clone(), was, is: kind });
        }
        let corpus = self.corpus()?;
        let mut fixes = fixes.iter().map(|name| corpus.episode(name)).collect::<Result<Vec<_>>>()?;

        let old = active.set.get(&module.name);
        let [own, inherited] = self.failed_examples(candidate, old, &policy)?;
        let mut proposal = self.describe(candidate, &active.set, [own.len(), inherited.len()])?;
        proposal.in_running_episode |= fixes.iter().any(|fix| visibility.is_running(&fix.name));

        let (panel, recording) = (self.panel(&compared(&active.set, module)), purpose != Purpose::Replay);
        let (proposed, tasks) = (candidate.joining(&panel), RandomState::new());
        let passes = if kind == Kind::Checker {
            passes_running(&candidate.alone(), candidate, &policy)?
        } else {
            None
        };
        let grown_tree = match &candidate.origin.running {
            Some(running) if module.manifest.workspace && passes == Some(true) => running.recording.root()?,
            _ => None,
        };
        let sides = Sides {
            module,
            proposed,
            active: panel,
            policy,
            recording,
            visibility: &visibility,
            tasks,
            grown_tree,
        };
        let mut sum = Sum { visible: (!visibility.sees_all()).then(Part::default), ..Sum::default() };
        let repeatable = if purpose == Purpose::Rerun { self.repeatable()? } else { Repeatable::All };
        if kind != Kind::Text {
            let proposed = Proposed { panel: &sides.proposed, changed: &module.name, cached: recording };
            self.sweep(
                &sides.active,
                Some(proposed),
                |visit| sides.weigh(visit),
                |weighing| sum.add(weighing),
            )?;
        } else if purpose == Purpose::Rerun && settings.weighing.has_runner() {
            for task in self.text_tasks(candidate, (&active.set, &sides.active), &fixes, &repeatable)? {
                sum.add(sides.weighing(&task.episode, task.case, task.digest, task.standing, None));
            }
            proposal.reruns = Some(Default::default());
        } else {
            fixes.clear();
        }
        if let Some(Judge::Envelope(new)) = &candidate.judge {
            proposal.widens = self.active_envelope()?.is_none_or(|old| diff(&old, new).needs_operator());
            // That it keeps the old envelope's effect is proved, not shown on episodes.
            proposal.replaces.take_if(|old| !old.locked);
        }
        let is_scored = active.set.modules.iter().any(|module| module.kind() == Kind::Checker);
        let is_for_trial =
            kind == Kind::Rule && settings.allows_trials() && is_scored && sum.all.tally.all.diverged > 0;
        proposal.needs_gain = module.is_envelope() || is_for_trial;
        if kind == Kind::Text {
            self.vet_text(candidate, &active.set, &mut proposal)?;
        }
        proposal.fixes = fixes.into_iter().map(|fix| (fix.name, sum.outcome_of(fix.id))).collect();
        let (failed_examples, hermetic) = ([own, inherited].concat(), sides.is_hermetic());
        let mut evaluation = Evaluation {
            proposal,
            sum,
            failed_examples,
            witnesses: Vec::new(),
            hermetic,
            spent: None,
            thorough: settings.weighing.uses_agent() || candidate.origin.episode.is_some(),
            repeatable,
            position,
            active,
            settings,
            visibility,
        };
        if kind != Kind::Text && !broken && !module.is_envelope() {
            self.look_further(&mut evaluation, candidate, purpose, passes)?;
        }
        Ok(evaluation)
    }

    /// What is known of a candidate before any episode is replayed, given how many of its own examples it fails
    /// and how many of those that it inherits.
    fn describe(
        &self,
        candidate: &Candidate,
        active: &ActiveSet,
        [own, inherited]: [usize; 2],
    ) -> Result<Proposal> {
        let module = &candidate.module;
        let (kind, old) = (module.kind(), active.get(&module.name));
        let by_actor = if self.actor == Actor::Operator { Author::Operator } else { Author::Agent };
        let carried =
            old.map(|old| self.store.artifact(old.digest)).transpose()?.map(|old| old.carried().clone());
        Ok(Proposal {
            new_packages: candidate.artifact.carried().packages_beyond(&carried.unwrap_or_default()),
            author: candidate.author.unwrap_or(by_actor),
            broken: candidate.fault.is_some(),
            // A second name for a rule in force adds nothing, whatever its examples.
            acts_in_example: candidate.acts_in_example()
                && active.modules.iter().all(|other| other.digest != module.digest),
            in_running_episode: kind != Kind::Text && candidate.origin.running.is_some(),
            failed_examples: own as u64,
            replaces: old.map(|old| Replaced {
                locked: old.locked,
                narrows_filters: module.manifest.narrows(&old.manifest),
                failed_examples: inherited as u64,
                identical: old.digest == module.digest,
                firm: old.versions().any(|version| version.authority.is_firm()),
                ..Replaced::default()
            }),
            ..Proposal::of(kind)
        })
    }
}
