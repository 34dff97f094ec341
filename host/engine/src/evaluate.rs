//! Weighs a candidate on every recorded episode.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use sprag_gate::{Case, Evidence, Outcome, Policy, Proposal, Replaced, Run, Tally, decide};
use sprag_model::{Digest, Hasher, Kind, Module};
use sprag_store::{Generation, Weighed};

use crate::sweep::{Trial, Visit};
use crate::{Candidate, CaseReport, Engine, Error, Panel, Report, Result, Scene, Settings, Tasks};

/// A decision, and the state of the store that it holds for.
pub(crate) struct Evaluation {
    pub report: Report,
    /// For each of the report's cases, if it is to be recorded.
    pub evidence: Vec<Evidence>,
    pub position: u64,
    pub active: Generation,
    pub settings: Settings,
}

/// What one episode adds to a decision.
struct Weighing {
    id: i64,
    case: Case,
    digest: Digest,
    /// A hash of the task's name.
    task: u64,
    exercised: bool,
    detail: Option<Box<(CaseReport, Option<Evidence>)>>,
}

#[derive(Default)]
struct Sum {
    tally: Tally,
    digests: Vec<Digest>,
    helped: HashSet<u64>,
    exercised: HashSet<u64>,
    details: BTreeMap<i64, Box<(CaseReport, Option<Evidence>)>>,
}

impl Sum {
    fn add(&mut self, weighing: Weighing) {
        self.tally.add(&weighing.case);
        self.digests.push(weighing.digest);
        self.helped.extend((weighing.case.outcome() == Outcome::Improved).then_some(weighing.task));
        self.exercised.extend(weighing.exercised.then_some(weighing.task));
        self.details.extend(weighing.detail.map(|detail| (weighing.id, detail)));
    }

    /// Sorting makes it independent of threads, and of the order in which episodes were imported.
    fn replay_digest(&mut self) -> Digest {
        self.digests.sort_unstable();
        self.digests
            .iter()
            .fold(&mut Hasher::new("sprag replay 1"), |hasher, digest| hasher.part(digest.0))
            .finish()
    }

    fn outcome_of(&self, id: i64) -> Outcome {
        self.details.get(&id).map_or(Outcome::Unchanged, |detail| detail.0.outcome)
    }
}

/// The two panels, and how their runs are compared.
struct Scales<'a> {
    module: &'a Module,
    active: Panel,
    trial: Panel,
    policy: Policy,
    recording: bool,
    tasks: RandomState,
}

impl Scales<'_> {
    fn is_hermetic(&self) -> bool {
        self.active.is_hermetic() && self.trial.is_hermetic()
    }

    fn weigh(&self, visit: Visit) -> Result<Weighing> {
        let Visit { episode, scene, active, trial } = visit;
        let Module { name, manifest, .. } = self.module;
        let compare = if manifest.kind == Kind::Rule { Evidence::of_rule } else { Evidence::of_checker };
        let mut evidence = compare(name, &episode.annotations, active, trial);
        let mut case = evidence.case(&self.policy);
        let digest = digest_of(&episode.name, active, trial);
        if case.outcome() != Outcome::Unchanged && !self.is_hermetic() {
            let again = self.active.run(scene)?;
            let trial =
                self.trial.run_after(scene, Some(crate::panel::Prior { run: &again, changed: name }))?;
            evidence.flaky = digest_of(&episode.name, &again, &trial) != digest;
            case = evidence.case(&self.policy);
        }
        let exercised = match trial.finding(name) {
            Some(finding) => !matches!(&finding.recorded, Ok(score) if score.value.is_none()),
            None => (0..episode.calls).any(|call| scene.recording().call(call).wakes(manifest) == Ok(true)),
        };
        let detail = (case.outcome() != Outcome::Unchanged).then(|| {
            Box::new((CaseReport::new(&episode.name, &case, &evidence), self.recording.then_some(evidence)))
        });
        Ok(Weighing {
            id: episode.id,
            case,
            digest,
            task: self.tasks.hash_one(episode.task_or_name()),
            exercised,
            detail,
        })
    }
}

fn digest_of(episode: &str, active: &Run, trial: &Run) -> Digest {
    let mut hasher = Hasher::new("case");
    active.hash(hasher.part(episode));
    trial.hash(&mut hasher);
    hasher.finish()
}

impl Engine {
    pub fn panel(&self, modules: &[Module]) -> Panel {
        Panel::new(modules, self.loader.clone(), self.store.blobs())
    }

    /// `recording` keeps what is needed to log the decision. The result holds only if the store is
    /// still at its `position` afterwards.
    pub(crate) fn evaluate(
        &self,
        candidate: &Candidate,
        fixes: &[String],
        recording: bool,
    ) -> Result<Evaluation> {
        let position = self.store.position()?;
        let (settings, active) = (self.settings()?, self.store.active()?);
        let (module, policy) = (&candidate.module, settings.policy);
        let (kind, broken) = (module.kind(), candidate.fault.is_some());
        if let Some(was) = self.store.kind_of(&module.name)?.filter(|&was| was != kind && !broken) {
            return Err(Error::KindChange { name: module.name.clone(), was, is: kind });
        }
        let fixes = fixes.iter().map(|name| self.store.episode(name)).collect::<Result<Vec<_>, _>>()?;

        let old = active.set.get(&module.name);
        let failing = |package| -> Result<Vec<_>> {
            let examples = if broken { Vec::new() } else { candidate.try_examples(package, &policy)? };
            Ok(examples.into_iter().filter(|example| !example.passed).collect())
        };
        let own = failing(candidate.artifact.package())?;
        let old_artifact = old.map(|old| self.store.artifact(old.digest)).transpose()?;
        let mut inherited = old_artifact.as_ref().map_or(Ok(Vec::new()), |old| failing(old.package()))?;
        inherited.retain(|example| own.iter().all(|own| own.name != example.name));

        let panel = self.panel(&active.set.modules);
        let scales = Scales {
            module,
            trial: candidate.joining(&panel),
            active: panel,
            policy,
            recording,
            tasks: RandomState::new(),
        };
        let mut sum = Sum::default();
        if kind != Kind::Text {
            let trial = Trial { panel: &scales.trial, changed: &module.name, cached: recording };
            self.sweep(
                &scales.active,
                Some(trial),
                |visit| scales.weigh(visit),
                |weighing| sum.add(weighing),
            )?;
        }

        let proposal = Proposal {
            kind,
            broken,
            fixes: fixes
                .into_iter()
                .filter(|_| kind != Kind::Text)
                .map(|fix| (fix.name, sum.outcome_of(fix.id)))
                .collect(),
            failed_examples: own.len() as u64,
            replaces: old.map(|old| Replaced {
                locked: old.locked,
                narrows_filters: module.manifest.narrows(&old.manifest),
                failed_examples: inherited.len() as u64,
            }),
        };
        let ruling = decide(&proposal, &sum.tally, &policy);
        let weighed = Weighed {
            module: module.clone(),
            built_here: candidate.built_here,
            decision: ruling.decision,
            reasons: ruling.reasons.iter().map(ToString::to_string).collect(),
            evidence: "recorded".to_owned(),
            hermetic: scales.is_hermetic(),
            replay_digest: sum.replay_digest(),
            engine: self.loader.fingerprint(),
            policy,
            proposal,
            tally: sum.tally,
        };
        let (cases, evidence): (Vec<_>, Vec<_>) = sum.details.into_values().map(|detail| *detail).unzip();
        let report = Report {
            decision: ruling.decision,
            name: module.name.clone(),
            kind,
            digest: module.digest,
            evidence: weighed.evidence.clone(),
            hermetic: weighed.hermetic,
            reasons: ruling.reasons,
            fault: candidate.fault.as_ref().map(ToString::to_string),
            replay_digest: weighed.replay_digest,
            counts: weighed.tally.all,
            tasks: Tasks { helped: sum.helped.len() as u64, exercised: sum.exercised.len() as u64 },
            generation: None,
            failed_examples: [own, inherited].concat(),
            cases,
            weighed,
        };
        Ok(Evaluation {
            report,
            evidence: evidence.into_iter().flatten().collect(),
            position,
            active,
            settings,
        })
    }
}
