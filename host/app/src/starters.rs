//! What the starters, the rules and checkers that come with Sprag, would have stopped.

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Candidate, Surveyed};
use sprag_gate::{Policy, Run};
use sprag_model::{Kind, Label, Package};
use sprag_toolchain::Source;

use crate::words::{excerpt, gist};
use crate::{App, explain};

/// The starters that are not active, built.
#[derive(Default)]
pub struct Starters {
    pub candidates: Vec<Candidate>,
    /// Why they could not be built. Whatever wanted them goes on without them.
    pub missing: Option<String>,
}

/// What one starter, alone, would have stopped.
#[derive(Serialize)]
pub struct Row<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub description: &'a str,
    pub active: bool,
    pub calls: u64,
    pub episodes: u64,
    pub pass: u64,
    pub fail: u64,
    pub unlabelled: u64,
    pub hits: Vec<Hit>,
}

/// A call that a rule blocks, or an episode that a checker flags.
#[derive(Serialize)]
pub struct Hit {
    #[serde(skip)]
    id: i64,
    pub episode: String,
    pub label: Option<Label>,
    /// Counted from 1.
    pub call: Option<u32>,
    pub input: Option<String>,
    pub reason: String,
}

impl App {
    pub fn inactive_starters(&self, mut sources: Vec<Source>) -> Result<Starters> {
        let active = self.engine.active()?.set;
        sources.retain(|source| active.get(&source.name).is_none());
        Ok(match self.workshop.build_all(&sources) {
            Ok(candidates) => Starters { candidates, missing: None },
            Err(error) => {
                let missing = format!("the starters are left out: {}", explain(&error));
                tracing::warn!("{}", sprag_model::text::inert(&missing));
                Starters { candidates: Vec::new(), missing: Some(missing) }
            }
        })
    }

    pub fn starter_hits<'a>(&self, starters: &'a [Candidate]) -> Result<Vec<Row<'a>>> {
        let (policy, active) = (self.workshop.settings.policy, self.engine.active()?.set);
        let mut rows: Vec<_> = starters
            .iter()
            .map(|starter| Row::new(starter, active.get(&starter.module.name).is_some()))
            .collect();
        let visit =
            |surveyed: Surveyed| surveyed.alone.iter().map(|run| hits(&surveyed, run, &policy)).collect();
        self.engine.survey(&self.engine.panel(&[]), starters, visit, |found: Vec<_>| {
            rows.iter_mut().zip(found).for_each(|(row, hits)| row.add(hits))
        })?;
        rows.iter_mut().for_each(|row| row.hits.sort_by_key(|hit| hit.id));
        Ok(rows)
    }
}

fn hits(surveyed: &Surveyed, run: &Run, policy: &Policy) -> sprag_engine::Result<Vec<Hit>> {
    let episode = surveyed.episode;
    let hit = |call, input, reason| Hit {
        id: episode.id,
        episode: episode.name.clone(),
        label: episode.annotations.label,
        call,
        input,
        reason,
    };
    let mut hits = Vec::new();
    for (index, block) in run.blocks().filter_map(|found| Some((found.call, found.block()?))) {
        let input = excerpt(&gist(surveyed.recording.call(index).input()?), 200);
        hits.push(hit(Some(index + 1), Some(input), block.reason));
    }
    for finding in run.findings.iter().filter(|_| policy.flags(run.score())) {
        hits.push(hit(
            None,
            None,
            finding.recorded.as_ref().map_or_else(ToString::to_string, |score| score.reason.clone()),
        ));
    }
    Ok(hits)
}

impl<'a> Row<'a> {
    fn new(candidate: &'a Candidate, active: bool) -> Self {
        let (module, description) = (&candidate.module, description(candidate.artifact.package()));
        let (name, kind) = (&module.name, module.kind());
        Self {
            name,
            kind,
            description,
            active,
            calls: 0,
            episodes: 0,
            pass: 0,
            fail: 0,
            unlabelled: 0,
            hits: Vec::new(),
        }
    }

    /// Adds the hits of one episode.
    fn add(&mut self, hits: Vec<Hit>) {
        let Some(first) = hits.first() else { return };
        self.episodes += 1;
        self.calls += hits.iter().filter(|hit| hit.call.is_some()).count() as u64;
        *match first.label {
            Some(Label::Pass) => &mut self.pass,
            Some(Label::Fail) => &mut self.fail,
            None => &mut self.unlabelled,
        } += 1;
        self.hits.extend(hits);
    }
}

/// The first line of a module's opening comment.
pub fn description(package: &Package) -> &str {
    let source = str::from_utf8(package.entry_source()).unwrap_or_default();
    source.lines().next().and_then(|line| line.strip_prefix("//! ")).unwrap_or_default()
}
