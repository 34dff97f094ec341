//! Weighs a candidate on every recorded episode.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use sprag_gate::{
    Author, Baseline, Case, Cause, Change, Evidence, Outcome, Policy, Proposal, Reach, Replaced, Run, Tally,
};
use sprag_kernel::diff;
use sprag_model::{Digest, Hasher, Kind, Mark, Module, Recording};
use sprag_store::{ActiveSet, Actor, Generation, StoredEpisode};

use crate::admit::unrecorded::passes_running;
use crate::judge::panel::Judge;
use crate::judge::sweep::{Proposed, Visit};
use crate::rerun::agent::Repeatable;
use crate::witness::Witness;
use crate::{
    Candidate, CaseReport, Engine, Error, Example, Panel, Result, Scene, Settings, Spent, Visibility,
};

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

/// An episode that the recording does not leave unchanged.
pub(crate) struct Detail {
    pub report: CaseReport,
    pub case: Case,
    pub failing: bool,
    pub held_out: bool,
    /// What the recording showed, if it is to be logged.
    pub recorded: Option<(Outcome, Evidence)>,
}

/// What one episode adds to a decision.
struct Weighing {
    id: i64,
    case: Case,
    digest: Digest,
    /// A hash of the task's name.
    task: u64,
    held_out: bool,
    exercised: bool,
    acts: bool,
    reach: Reach,
    /// Only where a rule is weighed.
    recording: Option<Arc<Recording>>,
    detail: Option<Box<Detail>>,
}

/// The whole corpus, or the part of it that is not held out.
#[derive(Default)]
pub(crate) struct Part {
    pub tally: Tally,
    pub exercised: HashSet<u64>,
    digests: Vec<Digest>,
}

impl Part {
    fn add(&mut self, weighing: &Weighing) {
        self.tally.add(&weighing.case);
        self.tally.acts += u64::from(weighing.acts);
        self.tally.reach += weighing.reach;
        self.digests.push(weighing.digest);
        self.exercised.extend(weighing.exercised.then_some(weighing.task));
    }

    /// Sorting makes it independent of threads, and of the order in which episodes were imported.
    pub fn replay_digest(&mut self) -> Digest {
        self.digests.sort_unstable();
        self.digests
            .iter()
            .fold(&mut Hasher::new("sprag replay 1"), |hasher, digest| hasher.part(digest.0))
            .finish()
    }
}

#[derive(Default)]
pub(crate) struct Sum {
    pub all: Part,
    /// None where the actor sees all.
    pub visible: Option<Part>,
    /// The held-out tasks that have a protected episode.
    pub held_out_passing: HashSet<u64>,
    pub details: BTreeMap<i64, Box<Detail>>,
    /// The tools that the episodes call.
    pub tools: BTreeSet<String>,
}

impl Sum {
    fn add(&mut self, weighing: Weighing) {
        self.all.add(&weighing);
        self.visible.iter_mut().filter(|_| !weighing.held_out).for_each(|part| part.add(&weighing));
        self.held_out_passing.extend((weighing.held_out && weighing.case.protected).then_some(weighing.task));
        for tool in weighing.recording.iter().flat_map(|it| (0..it.calls()).map(|call| it.call(call).tool()))
        {
            if !self.tools.contains(tool) {
                self.tools.insert(tool.to_owned());
            }
        }
        self.details.extend(weighing.detail.map(|detail| (weighing.id, detail)));
    }

    fn outcome_of(&self, id: i64) -> Outcome {
        self.details.get(&id).map_or(Outcome::Unchanged, |detail| detail.case.outcome())
    }
}

/// The two panels, and how their runs are compared.
struct Sides<'a> {
    module: &'a Module,
    active: Panel,
    proposed: Panel,
    policy: Policy,
    recording: bool,
    visibility: &'a Visibility,
    tasks: RandomState,
    /// The work tree in which a checker was edited, if the edit passes that tree as it now stands.
    grown_tree: Option<&'a str>,
}

impl Sides<'_> {
    fn is_hermetic(&self) -> bool {
        self.active.is_hermetic() && self.proposed.is_hermetic()
    }

    fn weigh(&self, visit: Visit) -> Result<Weighing> {
        let Visit { episode, scene, active, proposed } = visit;
        let Module { name, manifest, .. } = self.module;
        let compare = if manifest.kind == Kind::Rule { Evidence::of_rule } else { Evidence::of_checker };
        let mut evidence = compare(name, &episode.annotations, active, proposed);
        evidence.standing.active.take_if(|_| self.visibility.is_running(&episode.name));
        let mut case = evidence.case(&self.policy);
        let digest = digest_of(&episode.name, active, proposed);
        if case.outcome() != Outcome::Unchanged && !self.is_hermetic() {
            let again = self.active.run(scene)?;
            let proposed = self
                .proposed
                .run_after(scene, Some(crate::judge::panel::Prior { run: &again, changed: name }))?;
            evidence.flaky = digest_of(&episode.name, &again, &proposed) != digest;
            case = evidence.case(&self.policy);
        }
        let recording = scene.recording();
        let (exercised, acts) = match proposed.finding(name) {
            Some(finding) => (
                !matches!(&finding.recorded, Ok(score) if score.value.is_none()),
                self.policy.passes(finding.recorded_score()),
            ),
            None => (
                (0..episode.calls).any(|call| recording.call(call).wakes(manifest) == Ok(true)),
                proposed.hits.iter().any(|hit| hit.rule == *name && hit.level().is_some()),
            ),
        };
        let is_rule = manifest.kind == Kind::Rule;
        let reach = if is_rule { self.reach(recording, &evidence, &case) } else { Reach::default() };
        // No rule can break an episode without calls, so it shows nothing of what a rule keeps.
        case.protected &= !is_rule || episode.calls > 0;
        let is_newly_flagged =
            matches!(case.cause, Cause::FalseAlarm | Cause::FlagsUnlabelled | Cause::FlagsLifted);
        let is_earlier_state =
            is_newly_flagged && self.grown_tree.is_some() && recording.root()? == self.grown_tree;
        let mut weighing = self.weighing(episode, case, digest, evidence.standing, Some(evidence));
        if let Some(detail) = weighing.detail.as_mut().filter(|_| is_earlier_state) {
            detail.report.settle(Cause::FlagsEarlierState);
            (detail.case.cause, weighing.case.cause) = (Cause::FlagsEarlierState, Cause::FlagsEarlierState);
        }
        Ok(Weighing { exercised, acts, reach, recording: is_rule.then(|| recording.clone()), ..weighing })
    }

    fn reach(&self, recording: &Recording, evidence: &Evidence, case: &Case) -> Reach {
        let is_watched = |call: &u32| self.module.manifest.wants_tool(recording.call(*call).tool());
        let changes = match &evidence.change {
            Change::Rule { calls, .. } if case.outcome() != Outcome::Improved => &calls[..],
            _ => &[],
        };
        let stopped = changes.iter().filter(|it| {
            it.newly_blocked() && it.ran && it.mark != Some(Mark::Bad) && !recording.call(it.call).failed()
        });
        Reach {
            calls: recording.calls().into(),
            watched: (0..recording.calls()).filter(is_watched).count() as u64,
            stopped: stopped.count() as u64,
        }
    }

    fn weighing(
        &self,
        episode: &StoredEpisode,
        case: Case,
        digest: Digest,
        standing: Baseline,
        evidence: Option<Evidence>,
    ) -> Weighing {
        let (task, outcome) = (episode.task_or_name(), case.outcome());
        let held_out = self.visibility.is_held_out(task);
        let detail = (outcome != Outcome::Unchanged).then(|| {
            Box::new(Detail {
                report: CaseReport::new(episode, &case, evidence.as_ref()),
                case: case.clone(),
                failing: !case.protected && standing.failing(&self.policy),
                held_out,
                recorded: evidence.filter(|_| self.recording).map(|evidence| (outcome, evidence)),
            })
        });
        Weighing {
            id: episode.id,
            case,
            digest,
            task: self.tasks.hash_one(task),
            held_out,
            exercised: false,
            acts: false,
            reach: Reach::default(),
            recording: None,
            detail,
        }
    }
}

pub(crate) fn digest_of(episode: &str, active: &Run, proposed: &Run) -> Digest {
    let mut hasher = Hasher::new("case");
    active.add_to(hasher.part(episode));
    proposed.add_to(&mut hasher);
    hasher.finish()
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
        let by_actor = if self.actor == Actor::Operator { Author::Operator } else { Author::Agent };
        let carried =
            old.map(|old| self.store.artifact(old.digest)).transpose()?.map(|old| old.carried().clone());
        let mut proposal = Proposal {
            new_packages: candidate.artifact.carried().packages_beyond(&carried.unwrap_or_default()),
            author: candidate.author.unwrap_or(by_actor),
            broken,
            acts_in_example: candidate.acts_in_example(),
            in_running_episode: (kind != Kind::Text && candidate.origin.running.is_some())
                || fixes.iter().any(|fix| visibility.is_running(&fix.name)),
            failed_examples: own.len() as u64,
            replaces: old.map(|old| Replaced {
                locked: old.locked,
                narrows_filters: module.manifest.narrows(&old.manifest),
                failed_examples: inherited.len() as u64,
                identical: old.digest == module.digest,
                firm: old.versions().any(|version| version.authority.is_firm()),
                ..Replaced::default()
            }),
            ..Proposal::of(kind)
        };

        let (panel, recording) = (self.panel(&compared(&active.set, module)), purpose != Purpose::Replay);
        let (proposed, tasks) = (candidate.joining(&panel), RandomState::new());
        let grown = candidate.origin.running.as_ref().filter(|_| module.manifest.workspace);
        let grown_tree = match grown {
            Some(running) if passes_running(&candidate.alone(), candidate, &policy)? == Some(true) => {
                running.recording.root()?
            }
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
            self.look_further(&mut evaluation, candidate, purpose)?;
        }
        Ok(evaluation)
    }
}
