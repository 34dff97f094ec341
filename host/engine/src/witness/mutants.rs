//! Which obvious changes to its input a module does not notice. It needs no second version.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use sprag_gate::Policy;
use sprag_model::{Episode, HostError, Kind, Lookup, NodeKind, Workspace};

use super::change::{Change, Place};
use super::describe::Describer;
use super::input::Input;
use super::origin::Origin;
use super::runner::{Case, Runner};
use super::start::Start;
use super::statement;
use super::vary::words::Words;
use super::version::{Answer, Version};
use crate::{Candidate, Engine, Result, Threads};

const MOST_STARTS: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Mutants {
    /// The episodes that were changed: those that a checker passes, or in which a rule stops a call.
    pub episodes: Vec<String>,
    /// How many changes were tried, and how many of them a checker fails or a rule still stops.
    pub cases: u64,
    pub noticed: u64,
    pub unnoticed: Vec<Mutant>,
    /// The files at the top of the first workspace that a checker never looks at.
    pub unread: Vec<String>,
    /// Whether the budget paid for every change.
    pub complete: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Mutant {
    pub episode: String,
    /// None for a change to a call or a message.
    pub file: Option<String>,
    pub change: String,
    pub answer: Answer,
}

impl Candidate {
    /// Changes a named workspace, the module's examples, and the episodes of `engine` that its actor may see.
    pub fn mutants(
        &self,
        (name, files): (&str, Arc<dyn Workspace>),
        engine: Option<&Engine>,
        policy: Policy,
        threads: Threads,
    ) -> Result<Mutants> {
        let Some(version) = self.version(policy) else { return Ok(Mutants::default()) };
        let (package, mut origins) = (self.artifact.package(), Vec::new());
        if self.module.kind() == Kind::Checker && version.manifest.workspace {
            let input = Input::of(Episode::default(), Some(files))?;
            origins.push(Origin { episode: Some(name.to_owned()), held_out: false, approved: false, input });
        }
        origins.extend(Origin::examples(package, &self.module)?);
        if let Some(engine) = engine {
            let stored = engine.stored_origins(&self.module, &self.alone(), &policy)?;
            origins.extend(stored.into_iter().filter(|origin| !origin.held_out));
        }
        let mut mutants = try_mutants(Runner::new(vec![version], Words::of(&[package]), threads), origins)?;
        mutants.unread.retain(|name| !package.files.contains_key(name));
        Ok(mutants)
    }
}

fn try_mutants(mut runner: Runner, origins: Vec<Origin>) -> Result<Mutants, HostError> {
    let mut starts = runner.starts(origins.into_iter().map(|origin| (origin, Vec::new())).collect(), 50)?;
    let mut known = HashSet::new();
    starts.retain(|start| {
        matches!(start.outcomes[0].answer, Some(Answer::Pass | Answer::Ask | Answer::Deny))
            && known.insert(start.identity())
    });
    starts.truncate(if runner.is_rule() { 4 * MOST_STARTS } else { MOST_STARTS });
    let name = |start: &Start| start.origin.episode.clone().unwrap_or_default();
    let mut mutants =
        Mutants { episodes: starts.iter().map(|start| name(start)).collect(), ..Mutants::default() };
    mutants.episodes.dedup();
    if let Some(start) = starts.first().filter(|_| !runner.is_rule()) {
        mutants.unread = unread(start)?;
    }

    let mut cases = runner.cases(&starts.into_iter().zip(1..).collect::<Vec<_>>())?;
    cases.retain(|case| case.plain);
    let (mut left, describer, mut told) = (cases.as_slice(), Describer::new(), HashSet::new());
    while !left.is_empty() && runner.is_within(100) {
        let run = |versions: &[Version], case: &Case, input: &Input| {
            versions[0].run(input, Some(case.start.most_fuel())).map(|outcome| (outcome.fuel, outcome))
        };
        for (case, _, outcome) in runner.batch(&mut left, run)? {
            let answer = outcome.answer.filter(|_| outcome.accepts());
            let Some(answer) = answer else {
                mutants.noticed += 1;
                continue;
            };
            let change =
                statement(&describer.clauses(&case.start.input, std::slice::from_ref(&case.change))?);
            let file = match &case.change {
                Change::Remove(path)
                | Change::Break { path, .. }
                | Change::Edit { place: Place::File(path), .. } => Some(path.clone()),
                _ => None,
            };
            if told.insert(change.clone()) {
                mutants.unnoticed.push(Mutant { episode: name(&case.start), file, change, answer });
            }
        }
    }
    mutants.unnoticed.sort_by(|a, b| a.file.cmp(&b.file));
    Ok(Mutants {
        cases: mutants.noticed + mutants.unnoticed.len() as u64,
        complete: left.is_empty(),
        ..mutants
    })
}

fn unread(start: &Start) -> Result<Vec<String>, HostError> {
    let Some(Lookup::Found(entries)) = start.input.files.as_ref().map(|files| files.list("")).transpose()?
    else {
        return Ok(Vec::new());
    };
    let is_unread = |(name, kind): &(String, NodeKind)| {
        *kind == NodeKind::File && !name.starts_with('.') && !start.surface.files.contains_key(name)
    };
    Ok(entries.into_iter().filter(is_unread).map(|(name, _)| name).collect())
}
