//! A module's examples: small episodes with the answers that it must give.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;
use sprag_files::InMemory;
use sprag_gate::{Decision, Policy, Run};
use sprag_model::{
    Digest, Episode, Expected, Hasher, HostError, Kind, Level, Module, Package, Packed, Recording, Workspace,
};

use crate::{Candidate, Engine, Error, Replayed, Result, Scene, Trace};

#[derive(Clone, Debug, Serialize)]
pub struct Example {
    pub name: String,
    pub passed: bool,
    pub checks: Vec<Check>,
}

/// One expectation, or a fault where there was none.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Counted from 1. None for a checker.
    pub call: Option<u32>,
    pub expected: Option<Expected>,
    /// None where the module gave no answer.
    pub got: Option<Expected>,
    pub reason: String,
    pub logs: String,
    /// None where the module's filters left it asleep.
    pub fuel: Option<u64>,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.got.is_some() && self.got == self.expected
    }
}

impl Candidate {
    /// Whether an example of its own expects a block, or for a checker a pass.
    pub(crate) fn acts_in_example(&self) -> bool {
        let file = self.artifact.package().files.get(Package::EXAMPLES);
        let episodes = file.and_then(|file| sprag_import::read_episodes(file, "example").ok());
        episodes.iter().flatten().any(|episode| {
            let mut expected = episode.calls().map(|call| call.expect).chain([episode.expect]);
            expected.any(|it| matches!(it, Some(Expected::Ask | Expected::Deny | Expected::Pass)))
        })
    }

    /// Runs this module, alone, on the examples that `package` carries.
    pub fn try_examples(&self, package: &Package, policy: &Policy) -> Result<Vec<Example>> {
        let kind = self.module.kind();
        let Some(file) = package.files.get(Package::EXAMPLES).filter(|_| kind != Kind::Text) else {
            return Ok(Vec::new());
        };
        let wrong = |cause| Error::Examples { name: self.module.name.clone(), cause };
        let episodes =
            sprag_import::read_episodes(file, "example").map_err(|cause| wrong(cause.to_string()))?;
        let panel = self.alone();
        let try_one = |episode: &Episode| {
            let scene = scene_of(episode, kind, package)
                .map_err(|cause| wrong(format!("`{}` {cause}", episode.name)))?;
            let Replayed { run, traces, .. } = Replayed::of(&panel, scene)?;
            let checks = checks(episode, &run, &traces, policy);
            Ok(Example { name: episode.name.clone(), passed: checks.iter().all(Check::passed), checks })
        };
        episodes.iter().map(try_one).collect()
    }
}

impl Engine {
    /// The examples that `candidate` fails: its own, and those of the module that it replaces and of that
    /// one's forebears, back to the last override. So a version that drops an example frees no later one.
    pub fn failed_examples(
        &self,
        candidate: &Candidate,
        old: Option<&Module>,
        policy: &Policy,
    ) -> Result<[Vec<Example>; 2]> {
        let (mut tried, mut named) = (HashSet::new(), HashSet::new());
        let mut failing = |package: &Package| -> Result<Vec<_>> {
            let mut beside_code = Hasher::new("sprag examples");
            for (path, content) in package.files.iter().filter(|(path, _)| **path != package.entry) {
                beside_code.part(path).part(content);
            }
            if candidate.fault.is_some() || !tried.insert(beside_code.finish()) {
                return Ok(Vec::new());
            }
            let mut failed = candidate.try_examples(package, policy)?;
            failed.retain(|example| !example.passed && named.insert(example.name.clone()));
            Ok(failed)
        };
        let (own, mut inherited) = (failing(candidate.artifact.package())?, Vec::new());
        for version in old.map_or(Ok(Vec::new()), |old| self.lineage(old))? {
            inherited.extend(failing(self.store.artifact(version)?.package())?);
        }
        Ok([own, inherited])
    }

    /// `module`, and then the version that each replaced with the gate's consent.
    fn lineage(&self, module: &Module) -> Result<Vec<Digest>> {
        let mut versions = vec![module.digest];
        for (seq, version) in self.store.proposals(&module.name)?.into_iter().rev() {
            if versions.last() != Some(&version.digest) {
                continue;
            }
            let entry = self.store.entry(seq)?.entry;
            let Some((joined, weighed)) = entry.generation.zip(entry.weighed()) else { continue };
            let before = self.store.generation(joined.number)?.before;
            let before = before.map(|number| self.store.generation(number)).transpose()?;
            let replaced = before.and_then(|before| Some(before.set.get(&module.name)?.digest));
            match replaced {
                // Locking a version puts it in force again, which overrides nothing.
                Some(replaced) if replaced == version.digest => {}
                Some(replaced) if weighed.decision == Decision::Admitted => versions.push(replaced),
                _ => break,
            }
        }
        Ok(versions)
    }
}

fn checks(episode: &Episode, run: &Run, traces: &[Trace], policy: &Policy) -> Vec<Check> {
    let traces: HashMap<_, _> = traces.iter().map(|trace| (trace.call, trace)).collect();
    let answers: HashMap<_, _> = run.hits.iter().map(|found| (found.call, &found.answer)).collect();
    let check = |call: Option<u32>, expected, (got, reason)| {
        let trace = traces.get(&call);
        let logs = trace.map(|trace| trace.logs.clone()).unwrap_or_default();
        Check {
            call: call.map(|call| call + 1),
            expected,
            got,
            reason,
            logs,
            fuel: trace.map(|trace| trace.fuel),
        }
    };
    let on_calls = (0..).zip(episode.calls()).map(|(index, call)| {
        let answer = match answers.get(&index) {
            None => (Some(Expected::Allow), String::new()),
            Some(Ok((Level::Ask, reason))) => (Some(Expected::Ask), reason.clone()),
            Some(Ok((Level::Deny, reason))) => (Some(Expected::Deny), reason.clone()),
            Some(Err(stop)) => (None, stop.to_string()),
        };
        check(Some(index), call.expect, answer)
    });
    let on_episode = run.findings.iter().map(|finding| {
        let answer = match &finding.recorded {
            Ok(score) if policy.passes(score.value) => (Some(Expected::Pass), score.reason.clone()),
            Ok(score) if policy.flags(score.value) => (Some(Expected::Fail), score.reason.clone()),
            Ok(score) => (Some(Expected::Abstain), score.reason.clone()),
            Err(stop) => (None, stop.to_string()),
        };
        check(None, episode.expect, answer)
    });
    on_calls.chain(on_episode).filter(|check| check.expected.is_some() || check.got.is_none()).collect()
}

/// An example's `workspace` is a folder of the module.
pub(crate) fn scene_of(episode: &Episode, kind: Kind, package: &Package) -> Result<UnstoredScene, String> {
    let is_verdict =
        |expected: &Expected| matches!(expected, Expected::Allow | Expected::Ask | Expected::Deny);
    let on_calls: Vec<_> = episode.calls().filter_map(|call| call.expect).collect();
    if kind == Kind::Rule
        && (episode.expect.is_some() || on_calls.is_empty() || !on_calls.iter().all(is_verdict))
    {
        return Err("needs `expect` on at least one call, and only on calls: `allow`, `ask` or `deny`".into());
    }
    if kind == Kind::Checker && (!on_calls.is_empty() || episode.expect.as_ref().is_none_or(is_verdict)) {
        return Err("needs `expect` on the episode, and only there: `pass`, `fail` or `abstain`".into());
    }
    if !episode.uncaptured.is_empty() {
        return Err("has `uncaptured` files; add them to its workspace, or drop that key".into());
    }
    let files = episode.workspace.as_deref().map(|folder| {
        let prefix = format!("{}/", folder.trim_start_matches("./").trim_end_matches('/'));
        let within = package
            .files
            .iter()
            .filter_map(|(path, content)| Some((path.strip_prefix(&prefix)?.to_owned(), content.clone())));
        let within: BTreeMap<_, _> = within.collect();
        if within.is_empty() {
            return Err(format!(
                "names the workspace `{folder}`, but the module has no file in such a folder"
            ));
        }
        Ok(Arc::new(InMemory(within)) as Arc<dyn Workspace>)
    });
    UnstoredScene::new(episode, files.transpose()?)
}

/// An episode in memory, whose one set of files serves its calls as well as its end.
pub(crate) struct UnstoredScene {
    recording: Arc<Recording>,
    files: Option<Arc<dyn Workspace>>,
}

impl UnstoredScene {
    pub fn new(episode: &Episode, files: Option<Arc<dyn Workspace>>) -> Result<Self, String> {
        Ok(Self {
            recording: Arc::new(Packed::of(episode).map_err(|cause| cause.to_string())?.into()),
            files,
        })
    }
}

impl Scene for UnstoredScene {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(self.files.clone().unwrap_or_else(|| Arc::new(InMemory(Default::default()))))
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        self.files.clone()
    }
}
