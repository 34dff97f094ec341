//! A set of modules, ready to judge. Replay, examples and live calls all come through here, so
//! they cannot disagree.

mod answer;
mod clues;
mod guess;
mod loading;
mod versions;

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use sprag_gate::{Finding, Hit, Run, strictest};
use sprag_kernel::Envelope;
use sprag_model::{
    Blobs, Blocked, Digest, Guest, Hasher, HostError, Kind, Level, Loader, Module, Package, Runtime, Score,
    Stop,
};
use sprag_store::Outline;

use self::answer::Question;
use self::clues::Clues;
use crate::{Scene, Spending};

/// One run of a guest.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    /// The module's digest.
    pub module: Digest,
    /// Counted from 0. None for a checker.
    pub call: Option<u32>,
    pub logs: String,
    pub fuel: u64,
}

#[derive(Clone)]
pub(crate) enum Judge {
    Guest(Arc<dyn Guest>),
    Envelope(Arc<Envelope>),
}

/// A module is loaded when it is first woken.
struct Member {
    module: Module,
    judge: OnceLock<Result<Judge, HostError>>,
    /// Its source, where the panel's blobs do not have that yet.
    source: OnceLock<Package>,
    clues: OnceLock<Clues>,
    /// Those of the module, which are loaded apart from it.
    floor: Option<Box<Member>>,
    last_firm: Option<Box<Member>>,
}

impl Member {
    fn new(module: &Module) -> Self {
        let beneath = |version: &Option<Box<Module>>| version.as_deref().map(Self::new).map(Box::new);
        let (floor, last_firm) = (beneath(&module.floor), beneath(&module.last_firm));
        let (judge, source, clues) = Default::default();
        Self { module: module.clone(), judge, source, clues, floor, last_firm }
    }

    fn may_wake(&self, outline: &Outline) -> bool {
        let wakes = |(tool, _): (&str, u32)| self.module.versions().any(|it| it.manifest.may_wake(tool));
        self.module.kind() != Kind::Rule || outline.tools().any(wakes)
    }
}

#[derive(Clone)]
pub struct Panel {
    /// Oldest first.
    members: Vec<Arc<Member>>,
    loader: Arc<dyn Loader>,
    blobs: Arc<dyn Blobs>,
}

/// The run of the same episode by a panel that differs from this one only in the module `changed`.
#[derive(Clone, Copy)]
pub(crate) struct Prior<'a> {
    pub run: &'a Run,
    pub changed: &'a str,
}

impl Panel {
    /// `blobs` holds the modules' artifacts.
    pub fn new(modules: &[Module], loader: Arc<dyn Loader>, blobs: Arc<dyn Blobs>) -> Self {
        let member = |module: &Module| Arc::new(Member::new(module));
        Self {
            members: modules.iter().filter(|module| module.kind() != Kind::Text).map(member).collect(),
            loader,
            blobs,
        }
    }

    /// This panel with `module` in the place of its name, or else last. The versions beneath `module`
    /// are loaded from the panel's blobs.
    pub(crate) fn with(&self, module: &Module, judge: Judge) -> Self {
        let member = Arc::new(Member { judge: Ok(judge).into(), ..Member::new(module) });
        let mut panel = self.clone();
        match panel.members.iter_mut().find(|old| old.module.name == module.name) {
            Some(old) => *old = member,
            None => panel.members.push(member),
        }
        panel
    }

    /// Gives the panel the source of `module`, which it holds and which is not stored yet.
    pub(crate) fn with_source(self, module: &Module, source: &Package) -> Self {
        for member in self.members.iter().filter(|member| member.module.name == module.name) {
            member.source.get_or_init(|| source.clone());
        }
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(crate) fn is_hermetic(&self) -> bool {
        self.members.iter().all(|member| member.module.runtime != Runtime::Native)
    }

    /// Two panels with the same key make the same of every episode.
    pub(crate) fn key(&self) -> Digest {
        let mut hasher = Hasher::new("sprag panel 3");
        hasher.part(env!("CARGO_PKG_VERSION")).part(self.loader.fingerprint().0);
        for Member { module, .. } in self.members.iter().map(Arc::as_ref) {
            hasher.part(&module.name);
            for version in [Some(module), module.last_firm.as_deref(), module.floor.as_deref()] {
                match version {
                    Some(version) => hasher.part(version.digest.0).part(version.authority.as_str()),
                    None => hasher.part(""),
                };
            }
        }
        hasher.finish()
    }

    /// False if no call of `tool` can wake a rule or the envelope.
    pub fn may_judge(&self, tool: &str) -> bool {
        let mut versions = self.of_kind(Kind::Rule).flat_map(|rule| rule.module.versions());
        versions.any(|version| version.manifest.wants_tool(tool))
    }

    /// False if the panel has nothing to say of an episode with this outline.
    pub(crate) fn may_wake(&self, outline: &Outline) -> bool {
        self.members.iter().any(|member| member.may_wake(outline))
    }

    /// False if the changed module said nothing of the episode before, and cannot be woken by it now. Every other
    /// module then sees what it saw, so the prior run stands.
    pub(crate) fn may_differ(&self, Prior { run, changed }: Prior, outline: &Outline) -> bool {
        run.hits.iter().any(|hit| hit.rule == changed)
            || run.finding(changed).is_some()
            || self.members.iter().any(|member| member.module.name == changed && member.may_wake(outline))
    }

    /// The envelope, with its digest.
    pub fn envelope(&self) -> Result<Option<(Digest, &Arc<Envelope>)>, HostError> {
        let Some(member) = self.members.iter().find(|member| member.module.is_envelope()) else {
            return Ok(None);
        };
        match self.loaded(member)? {
            Judge::Envelope(envelope) => Ok(Some((member.module.digest, envelope))),
            Judge::Guest(_) => Err(HostError::new("a guest has the envelope's name")),
        }
    }

    /// Every hit to one call. `blocked` lists the earlier calls that were blocked, and `spending`
    /// has taken all the earlier calls in.
    pub fn judge(
        &self,
        scene: &dyn Scene,
        call: u32,
        blocked: &Arc<Blocked>,
        spending: &mut Spending,
    ) -> Result<Vec<Hit>, HostError> {
        self.judge_with(scene, spending, |rule| self.ask(rule, scene, call, blocked))
    }

    /// The envelope comes first, and no rule is asked about a call that it refuses.
    fn judge_with(
        &self,
        scene: &dyn Scene,
        spending: &mut Spending,
        ask: impl Fn(&Member) -> Result<Vec<Hit>, HostError>,
    ) -> Result<Vec<Hit>, HostError> {
        let mut hits = Vec::new();
        let mut ask_rules = || {
            for rule in self.of_kind(Kind::Rule).filter(|rule| !rule.module.is_envelope()) {
                hits.extend(ask(rule)?);
            }
            Ok(level(&hits) == Some(Level::Deny))
        };
        match self.envelope()? {
            Some((version, envelope)) => {
                let own = spending.judge(envelope, scene.recording(), ask_rules)?;
                hits.splice(..0, own.map(|hit| Hit { version, ..hit }));
            }
            None => _ = ask_rules()?,
        }
        Ok(hits)
    }

    /// Every checker's finding on the episode as it was recorded.
    pub fn check(&self, scene: &dyn Scene) -> Result<Vec<Finding>, HostError> {
        self.of_kind(Kind::Checker).map(|checker| self.find(checker, scene, &Arc::default(), None)).collect()
    }

    /// Judges each call in turn, then scores the episode.
    pub fn run(&self, scene: &dyn Scene) -> Result<Run, HostError> {
        self.run_after(scene, None)
    }

    /// A guest is a pure function, so an answer in `prior` stands for as long as its module would see
    /// the same. Once the changed module faults, the outcome is settled and the run ends there.
    pub(crate) fn run_after(&self, scene: &dyn Scene, prior: Option<Prior>) -> Result<Run, HostError> {
        let mut run = Run::default();
        let mut blocked = Arc::new(Blocked::new());
        let (mut same_so_far, mut spending) = (prior, Spending::default());
        let mut earlier = prior.map_or(&[][..], |prior| &prior.run.hits);
        for call in 0..scene.recording().calls() {
            let (known, later) = earlier.split_at(earlier.iter().take_while(|hit| hit.call == call).count());
            earlier = later;
            // The rules were not asked about a call that the envelope refused.
            let asked = !known.iter().any(|hit| hit.rule == Module::ENVELOPE);
            let hits = &self.judge_with(scene, &mut spending, |rule| match same_so_far {
                Some(prior) if asked && prior.changed != rule.module.name => {
                    Ok(known.iter().filter(|hit| hit.rule == rule.module.name).cloned().collect())
                }
                _ => self.ask(rule, scene, call, &blocked),
            })?;
            run.hits.extend_from_slice(hits);
            if prior.is_some_and(|prior| hits.iter().any(|hit| is_fault_of(hit, prior.changed))) {
                return Ok(run);
            }
            same_so_far = same_so_far.filter(|_| level(hits) == level(known));
            if let Some(level) = level(hits) {
                Arc::make_mut(&mut blocked).push((call, level));
            }
        }
        for checker in self.of_kind(Kind::Checker) {
            let name = &checker.module.name;
            let known = prior.filter(|prior| prior.changed != name).and_then(|prior| prior.run.finding(name));
            run.findings.push(match known {
                Some(known) if same_so_far.is_some() => known.clone(),
                _ => self.find(checker, scene, &blocked, known)?,
            });
        }
        Ok(run)
    }

    /// A checker keeps its score of the recording where removing the blocked calls cannot be judged:
    /// a snapshot does not reflect a block, and neither abstaining nor a fault that vanishes is a gain.
    fn find(
        &self,
        checker: &Member,
        scene: &dyn Scene,
        blocked: &Arc<Blocked>,
        known: Option<&Finding>,
    ) -> Result<Finding, HostError> {
        let score =
            |blocked: &Arc<Blocked>| match checker.module.manifest.workspace.then(|| scene.final_files()) {
                Some(None) => Ok(Ok(Score::default()).into()),
                files => {
                    self.answer(checker, &Question { scene, call: None, blocked, files: files.flatten() })
                }
            };
        let (recorded, read_workspace) = match known {
            Some(known) => (known.recorded.clone(), known.read_workspace),
            None => score(&Arc::default()).map(|ran| (ran.answer, ran.read_workspace))?,
        };
        let counterfactual = (!blocked.is_empty() && !read_workspace && recorded.is_ok())
            .then(|| score(blocked))
            .transpose()?;
        let counterfactual = counterfactual
            .filter(|ran| !ran.read_workspace && !matches!(ran.answer, Ok(Score { value: None, .. })))
            .map(|ran| ran.answer);
        Ok(Finding { checker: checker.module.name.clone(), recorded, counterfactual, read_workspace })
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Member> {
        self.members.iter().map(Arc::as_ref).filter(move |member| member.module.kind() == kind)
    }
}

fn level(hits: &[Hit]) -> Option<Level> {
    strictest(hits).and_then(Hit::level)
}

/// A run that ended at a fault of the `changed` rule is not all that the panel would make of its episode.
pub(crate) fn is_whole(run: &Run, changed: &str) -> bool {
    !run.hits.iter().any(|hit| is_fault_of(hit, changed))
}

pub(crate) fn is_fault_of(hit: &Hit, rule: &str) -> bool {
    hit.rule == rule && matches!(hit.answer, Err(Stop::Fault(_)))
}

#[cfg(test)]
mod tests;
