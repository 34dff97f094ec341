//! What one episode says of a candidate, and the sum of that over the corpus.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};

use sprag_gate::{Baseline, CallChange, Case, Cause, Change, Evidence, Outcome, Policy, Reach, Run, Tally};
use sprag_model::{Digest, Hasher, Kind, Mark, Module};
use sprag_store::{Outline, StoredEpisode};

use crate::judge::scene::LazyScene;
use crate::judge::sweep::Visit;
use crate::{CaseReport, Panel, Result, Scene, Visibility};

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
pub(super) struct Weighing {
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
    outline: Option<Outline>,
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
        // This is the order of the bytes, and the first eight nearly always settle it.
        let head = |digest: &Digest| digest.0.first_chunk().copied().map(u64::from_be_bytes);
        self.digests.sort_unstable_by(|a, b| head(a).cmp(&head(b)).then_with(|| a.cmp(b)));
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
    pub(super) fn add(&mut self, weighing: Weighing) {
        self.all.add(&weighing);
        self.visible.iter_mut().filter(|_| !weighing.held_out).for_each(|part| part.add(&weighing));
        self.held_out_passing.extend((weighing.held_out && weighing.case.protected).then_some(weighing.task));
        for (tool, _) in weighing.outline.iter().flat_map(Outline::tools) {
            if !self.tools.contains(tool) {
                self.tools.insert(tool.to_owned());
            }
        }
        self.details.extend(weighing.detail.map(|detail| (weighing.id, detail)));
    }

    pub(super) fn outcome_of(&self, id: i64) -> Outcome {
        self.details.get(&id).map_or(Outcome::Unchanged, |detail| detail.case.outcome())
    }
}

/// The two panels, and how their runs are compared.
pub(super) struct Sides<'a> {
    pub module: &'a Module,
    pub active: Panel,
    pub proposed: Panel,
    pub policy: Policy,
    pub recording: bool,
    pub visibility: &'a Visibility,
    pub tasks: RandomState,
    /// The work tree in which a checker was edited, if the edit passes that tree as it now stands.
    pub grown_tree: Option<&'a str>,
}

impl Sides<'_> {
    pub fn is_hermetic(&self) -> bool {
        self.active.is_hermetic() && self.proposed.is_hermetic()
    }

    pub fn weigh(&self, visit: Visit) -> Result<Weighing> {
        let Visit { episode, outline, scene, active, proposed } = visit;
        let Module { name, manifest, .. } = self.module;
        let compare = if manifest.kind == Kind::Rule { Evidence::of_rule } else { Evidence::of_checker };
        let mut evidence = compare(name, &episode.annotations, active, proposed);
        evidence.standing.active.take_if(|_| self.visibility.is_running(&episode.name));
        let mut case = evidence.case(&self.policy);
        let digest = digest_of(&episode.name, active, proposed);
        if case.outcome() != Outcome::Unchanged && !self.is_hermetic() {
            let scene = scene.open()?;
            let again = self.active.run(scene)?;
            let proposed = self
                .proposed
                .run_after(scene, Some(crate::judge::panel::Prior { run: &again, changed: name }))?;
            evidence.flaky = digest_of(&episode.name, &again, &proposed) != digest;
            case = evidence.case(&self.policy);
        }
        let is_rule = manifest.kind == Kind::Rule;
        let reach = if is_rule { self.reach(outline, scene, &evidence, &case)? } else { Reach::default() };
        let (exercised, acts) = match proposed.finding(name) {
            Some(finding) => (
                !matches!(&finding.recorded, Ok(score) if score.value.is_none()),
                self.policy.passes(finding.recorded_score()),
            ),
            None => (
                reach.watched > 0 && self.is_woken(outline, scene)?,
                matches!(&evidence.change, Change::Rule { calls, .. } if calls.iter().any(CallChange::newly_blocked)),
            ),
        };
        // No rule can break an episode without calls, so it shows nothing of what a rule keeps.
        case.protected &= !is_rule || episode.calls > 0;
        let is_newly_flagged =
            matches!(case.cause, Cause::FalseAlarm | Cause::FlagsUnlabelled | Cause::FlagsLifted);
        let is_earlier_state = is_newly_flagged
            && self.grown_tree.is_some()
            && scene.open()?.recording().root()? == self.grown_tree;
        let mut weighing = self.weighing(episode, case, digest, evidence.standing, Some(evidence));
        if let Some(detail) = weighing.detail.as_mut().filter(|_| is_earlier_state) {
            detail.report.settle(Cause::FlagsEarlierState);
            (detail.case.cause, weighing.case.cause) = (Cause::FlagsEarlierState, Cause::FlagsEarlierState);
        }
        Ok(Weighing { exercised, acts, reach, outline: is_rule.then(|| outline.clone()), ..weighing })
    }

    /// For an episode that calls a tool which the rule watches.
    fn is_woken(&self, outline: &Outline, scene: &LazyScene) -> Result<bool> {
        let manifest = &self.module.manifest;
        if manifest.programs.is_empty() || !outline.tools().any(|(tool, _)| manifest.may_wake(tool)) {
            return Ok(manifest.programs.is_empty());
        }
        let recording = scene.open()?.recording();
        Ok((0..recording.calls()).any(|call| recording.call(call).wakes(manifest) == Ok(true)))
    }

    fn reach(&self, outline: &Outline, scene: &LazyScene, evidence: &Evidence, case: &Case) -> Result<Reach> {
        let mut reach = Reach::default();
        for (tool, calls) in outline.tools() {
            reach.calls += u64::from(calls);
            reach.watched += if self.module.manifest.wants_tool(tool) { u64::from(calls) } else { 0 };
        }
        let changes = match &evidence.change {
            Change::Rule { calls, .. } if case.outcome() != Outcome::Improved => &calls[..],
            _ => &[],
        };
        for change in changes.iter().filter(|it| it.newly_blocked() && it.ran && it.mark != Some(Mark::Bad)) {
            reach.stopped += u64::from(!scene.open()?.recording().call(change.call).failed());
        }
        Ok(reach)
    }

    pub fn weighing(
        &self,
        episode: &StoredEpisode,
        case: Case,
        digest: Digest,
        standing: Baseline,
        evidence: Option<Evidence>,
    ) -> Weighing {
        let (task, outcome) = (episode.task_or_name(), case.outcome());
        // Telling takes a hash, and the operator's sums do not ask it of most episodes.
        let is_asked = !self.visibility.sees_all() || case.protected || outcome != Outcome::Unchanged;
        let held_out = is_asked && self.visibility.is_held_out(task);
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
            outline: None,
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
