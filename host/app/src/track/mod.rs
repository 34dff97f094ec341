//! Turns an agent's edits to tracked files into proposals.
//!
//! The files are noted when a turn begins and compared when the agent wants to stop. So an edit may
//! take any number of steps and any tool, and what a person changed between turns is left alone.

mod deliver;
mod disk;
mod git;
mod operator;

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use deliver::deliver;
use disk::{Files, Place};
pub use operator::{Action, Recovered, State, TrackedModule};
use serde::{Deserialize, Serialize};
use sprag_engine::Report;
use sprag_gate::{Decision, Outcome};
use sprag_live::{Complaint, Live, Mode, Run, Stopping};
use sprag_model::text::clip;
use sprag_model::{Digest, Kind, Module};
use sprag_store::Actor;
use sprag_toolchain::Source;

use crate::{App, Options, explain};

const NOTE: &str = "tracked";
/// How many broken episodes the agent is told of, and how much of a build error.
const CASES_TOLD: usize = 3;
const ERROR_CHARS: usize = 1_500;

/// A tracked module as it was when the turn began.
#[derive(Serialize, Deserialize)]
struct Baseline {
    /// Its files, which the run keeps.
    files: Digest,
    /// The version that was active.
    active: Digest,
    /// Seconds since 1970.
    time: u64,
}

type Baselines = BTreeMap<String, Baseline>;

/// Call before each of the agent's calls is judged. It does nothing once a turn is under way.
pub fn begin_turn(run: &mut Run) -> Result<()> {
    if run.is_working() {
        return Ok(());
    }
    let roster = &run.in_force().roster;
    if !roster.tracked.is_empty()
        && run.mode() == Mode::Enforce
        && let Some(root) = run.root()?
    {
        // A place that cannot be written must not stop the agent. `status` lists it as changed.
        _ = deliver(run.store(), roster, &root);
    }
    note_baselines(run, Baselines::new())
}

/// Call before a user's message is recorded. A turn that was interrupted never stopped, so what has
/// changed since the agent was last heard is the user's work.
pub fn hear_user(run: &mut Run) -> Result<()> {
    if !run.is_working() {
        return begin_turn(run);
    }
    let mut kept: Baselines = run.note(NOTE)?.unwrap_or_default();
    for (module, place) in watched(run)? {
        if place.last_changed(&place.read(&Files::default()).0).is_none_or(|time| time >= run.last_heard()) {
            kept.remove(&module.name);
        }
    }
    note_baselines(run, kept)
}

/// The agent wants to stop: puts its edits to the gate, and then lets the checkers have their say.
pub fn stop(live: &Live, run: Run, mut complaints: Vec<Complaint>) -> Result<Stopping> {
    let edits = edits(&run)?;
    if edits.is_empty() {
        return end_turn(run, complaints);
    }
    // The gate takes a while, in which the session's other hooks must not wait.
    let (name, mode) = (run.name().to_owned(), run.mode());
    drop(run);
    let app = App::open(live.store(), Options { in_hook: true, ..Options::new(Actor::Proposer) })?;
    for edit in edits {
        let module = edit.module.name.clone();
        let message = edit
            .settle(&app)
            .unwrap_or_else(|error| Some(format!("the edit is not in force: {}", explain(&error))));
        complaints.extend(message.map(|message| Complaint { module, message }));
    }
    let mut run = live.join(&name, mode, || None)?;
    note_baselines(&mut run, Baselines::new())?;
    end_turn(run, complaints)
}

fn end_turn(mut run: Run, complaints: Vec<Complaint>) -> Result<Stopping> {
    let stopping = run.stop(complaints)?;
    if !stopping.send_back && run.note::<Baselines>(NOTE)?.is_some() {
        run.set_note(NOTE, &Baselines::new())?;
        run.save()?;
    }
    Ok(stopping)
}

/// Nothing is watched in shadow mode or during a pause.
fn watched(run: &Run) -> Result<Vec<(Module, Place)>> {
    let roster = &run.in_force().roster;
    if roster.tracked.is_empty() || run.mode() != Mode::Enforce {
        return Ok(Vec::new());
    }
    let Some(root) = run.root()? else { return Ok(Vec::new()) };
    let active = |(name, path): (&String, &std::path::PathBuf)| {
        Some((roster.active.set.get(name)?.clone(), Place::new(&root, path)))
    };
    Ok(roster.tracked.iter().filter_map(active).collect())
}

/// Adds those that `baselines` lacks. What is no module when the turn begins is not watched in it.
fn note_baselines(run: &mut Run, mut baselines: Baselines) -> Result<()> {
    let time = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    for (module, place) in watched(run)? {
        if !baselines.contains_key(&module.name)
            && let (files, Ok(_)) = place.read(&Files::default())
        {
            baselines.insert(
                module.name,
                Baseline { files: run.keep(&files.encode()?)?, active: module.digest, time },
            );
        }
    }
    if !baselines.is_empty() || run.note::<Baselines>(NOTE)?.is_some() {
        run.set_note(NOTE, &baselines)?;
    }
    Ok(())
}

struct Edit {
    module: Module,
    place: Place,
    /// None if another version has become active since the turn began.
    before: Option<Files>,
    now: Files,
    source: Result<Source>,
}

fn edits(run: &Run) -> Result<Vec<Edit>> {
    let baselines: Baselines = run.note(NOTE)?.unwrap_or_default();
    let mut edits = Vec::new();
    for (module, place) in watched(run)? {
        let Some(baseline) = baselines.get(&module.name) else { continue };
        // A turn that was silent for so long that it was filed is not held against the agent.
        let Some(before) = run.kept(baseline.files)?.map(Files::decode).transpose()? else { continue };
        let (now, source) = place.read(&before);
        if now != before && !git::brought(&place, &before, &now, baseline.time) {
            let before = (baseline.active == module.digest).then_some(before);
            edits.push(Edit { module, place, before, now, source });
        }
    }
    Ok(edits)
}

impl Edit {
    /// Returns what to tell the agent. The edit is in the store before anything on disk is touched.
    fn settle(self, app: &App) -> Result<Option<String>> {
        let (App { engine, workshop, .. }, store) = (app, app.records()?);
        let admitted = self.place.admitted(&store, &self.module)?;
        if self.now == admitted {
            return Ok(None);
        }
        let (name, path) = (&self.module.name, self.place.path.display());
        let before = self.before.unwrap_or(admitted);
        let put_back = || {
            store.write()?.put_back(engine.actor(), name, &self.now.encode()?)?;
            self.place.restore(&self.now, &before)
        };
        // Fresh runs can outlast the hook, and meanwhile the text on disk would be in force.
        let goes_back_first = self.module.kind() == Kind::Text && engine.settings()?.weighing.has_runner();
        if goes_back_first {
            put_back()?;
        }
        let report =
            self.source.and_then(|source| Ok(engine.propose(&workshop.build(&source, Some(name))?, &[])?));
        let verdict = match report {
            Ok(Report { generation: Some(number), .. }) => {
                if goes_back_first {
                    self.place.restore(&before, &self.now)?;
                }
                return Ok(Some(format!(
                    "your edit to `{path}` was admitted, and is in force as generation {number}."
                )));
            }
            // Text on disk is in force whatever the store says, so it cannot stay.
            Ok(Report { decision: Decision::Admitted, kind: Kind::Rule | Kind::Checker, .. }) => {
                return Ok(Some(format!(
                    "your edit to `{path}` was admitted, and waits for the operator to promote it."
                )));
            }
            Ok(report) => match sprag_live::trial::offer(&store, &report) {
                Ok(Some(Ok(_))) => "is pending, and goes on trial in later sessions.".to_owned(),
                _ => in_words(&report),
            },
            Err(error) => format!("cannot be weighed: {}", clip(&explain(&error), ERROR_CHARS)),
        };
        if !goes_back_first {
            put_back()?;
        }
        Ok(Some(format!(
            "your edit to `{path}` {verdict}\n  The earlier version is back on disk and goes on judging. \
             The edit is kept: the user can get it with `sprag track --recover {name}`."
        )))
    }
}

fn in_words(report: &Report) -> String {
    if let Some(fault) = &report.fault {
        return format!("was {}, as it cannot start: {}", report.decision, clip(fault, ERROR_CHARS));
    }
    let reasons: Vec<_> = report.reasons.iter().map(ToString::to_string).collect();
    let broken =
        report.cases.iter().filter(|case| matches!(case.outcome, Outcome::Regressed | Outcome::Faulted));
    let cases: String = broken
        .take(CASES_TOLD)
        .map(|case| format!("\n  {} {}: {}", case.episode, case.outcome, case.message))
        .collect();
    let decision =
        if report.decision == Decision::Pending { "is pending" } else { &format!("was {}", report.decision) };
    format!("{decision}: {}.{cases}", reasons.join("; "))
}
