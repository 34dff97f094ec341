//! The work that outlasts a hook: a slow decision, and fresh runs. All of it is in the ledger and in the runs'
//! journal, so whichever session or command comes next starts it again after a restart.

use std::fs::TryLockError;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Serialize;
use sprag_engine::{Operator, Settings};
use sprag_hosts::environment;
use sprag_model::Digest;
use sprag_store::{Actor, Change, Roster, Store};

use super::events::gone_sessions;
use super::ledger::{Ledger, lock_file};
use super::submit::{Submission, put_back};
use super::weigh::{Verdict, open, weigh};
use crate::{App, THREAD_STACK_BYTES, explain};

/// The lock that whoever makes fresh runs holds.
const RUNS: &str = "runs";

/// What goes on, and what cannot, for `status` and `review`.
#[derive(Default, Serialize)]
pub struct Background {
    /// What keeps a trial or fresh runs from starting.
    pub obstacles: Vec<String>,
    pub edits: Vec<EditUnderWay>,
}

/// An edit to a tracked file on which the gate has not had its last word.
#[derive(Serialize)]
pub struct EditUnderWay {
    pub name: String,
    /// None until it has been weighed on the recordings.
    pub version: Option<Digest>,
    pub state: String,
}

impl Submission {
    /// Sprag confines an `agent` command itself, and a runner only from within the proposing agent's fence.
    fn is_due_for_runs(&self, settings: &Settings) -> bool {
        let runs = &settings.weighing;
        let is_safe = runs.uses_agent() || !self.confined || sprag_confine::works_for_agent();
        self.version.is_some() && !self.halted && runs.has_runner() && is_safe
    }

    fn state(&self, settings: &Settings, actor: Actor) -> String {
        let cause = self.held_out_cause.as_ref().filter(|_| actor == Actor::Operator);
        let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
        match &self.note {
            _ if self.version.is_none() => "the gate is weighing it in the background".to_owned(),
            _ if !settings.weighing.has_runner() => {
                "no fresh runs decide it, as no agent is set; `sprag config set agent COMMAND` sets one"
                    .to_owned()
            }
            Some(note) if self.halted => {
                format!("{note}{cause}; `sprag config set` of `agent` or `max_runs` starts them again")
            }
            _ if !self.is_due_for_runs(settings) => {
                "its fresh runs go on under the next `sprag run`".to_owned()
            }
            Some(note) => note.clone(),
            None => "its fresh runs are next".to_owned(),
        }
    }
}

fn is_running(store: &Path) -> bool {
    lock_file(store, RUNS).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Starts a worker if there is work for one. If that fails, the next event tries again.
pub(super) fn resume(ledger: &Ledger, store: &Path, settings: &Settings) {
    let is_due =
        |it: &Submission| it.version.is_none() || (it.is_due_for_runs(settings) && !is_running(store));
    if ledger.state.submissions.iter().any(is_due) {
        _ = start_worker(store)
            .inspect_err(|error| tracing::warn!("cannot start the background work: {error}"));
    }
}

fn start_worker(store: &Path) -> std::io::Result<()> {
    let store = std::path::absolute(store)?;
    // Only this process knows the fence of the agent that it serves.
    if sprag_confine::works_for_agent() {
        return std::thread::Builder::new()
            .stack_size(THREAD_STACK_BYTES)
            .spawn(move || work(&store))
            .map(drop);
    }
    let mut worker = Command::new(std::env::current_exe()?);
    environment::remove(worker.arg("--store").arg(store).arg("background"), "SPRAG_SOCKET");
    sprag_confine::start_in_background(worker)
}

/// Does the work that is due, in the proposer's name, and returns when there is none left.
pub fn work(store: &Path) -> Result<()> {
    let submissions = Ledger::open(store)?.state.submissions;
    for submission in submissions.iter().filter(|it| it.version.is_none()) {
        if let Some(verdict) = weigh(store, submission, None)? {
            Ledger::open(store)?.announce(&verdict.announcement(submission))?;
        }
    }
    let (runs, mut is_held, mut tried) = (lock_file(store, RUNS)?, false, Vec::new());
    // The lock is taken and let go with the ledger held, so no edit arrives unseen between two workers.
    loop {
        let (settings, ledger) = (Settings::of(&Store::open(store)?)?, Ledger::open(store)?);
        let is_next = |it: &&Submission| it.is_due_for_runs(&settings) && !tried.contains(&it.id);
        let next = ledger.state.submissions.iter().find(is_next).cloned();
        is_held = is_held || (next.is_some() && runs.try_lock().is_ok());
        let Some(submission) = next.filter(|_| is_held) else { return Ok(runs.unlock()?) };
        drop(ledger);
        match decide_by_runs(store, &submission) {
            Err(error) if matches!(error.downcast_ref(), Some(sprag_engine::Error::Overtaken(_))) => continue,
            Err(error) => {
                let note = format!("its fresh runs stopped: {}", crate::Failure::of(&error).cause);
                let message = format!("The agent's edit to `{}` still waits, as {note}.", submission.shown());
                let cause = match error.downcast_ref() {
                    Some(sprag_engine::Error::HeldOutRun { for_operator }) => Some(for_operator.clone()),
                    _ => None,
                };
                let halt =
                    |it: &mut Submission| (it.note, it.held_out_cause, it.halted) = (Some(note), cause, true);
                update(store, &submission, Some(message), halt)?;
            }
            Ok(()) => {}
        }
        tried.push(submission.id);
    }
}

/// With `version` unset afterwards, the submission is done.
fn update(
    store: &Path,
    submission: &Submission,
    news: Option<String>,
    change: impl FnOnce(&mut Submission),
) -> Result<()> {
    let mut ledger = Ledger::open(store)?;
    let submissions = &mut ledger.state.submissions;
    if let Some(found) = submissions.iter_mut().find(|it| it.id == submission.id) {
        change(found);
    }
    submissions.retain(|it| it.id != submission.id || it.version.is_some());
    news.map_or(Ok(()), |news| ledger.announce(&news))?;
    ledger.save_and_tidy()
}

fn still_waits(store: &Store, submission: &Submission) -> Result<bool> {
    let waiting = store.waiting()?;
    let mut versions = waiting.iter().filter_map(|entry| entry.weighed()).map(|weighed| &weighed.module);
    Ok(versions.any(|module| module.name == submission.name && Some(module.digest) == submission.version))
}

fn decide_by_runs(store: &Path, submission: &Submission) -> Result<()> {
    let app = open(store, submission, false)?;
    let records = app.records()?;
    let is_waiting = still_waits(&records, submission)?;
    let Some(version) = submission.version.filter(|_| is_waiting) else {
        return update(store, submission, None, |it| it.version = None);
    };
    // An agent often edits a skill just after failing with it, so its own session is the task to gain on.
    sprag_live::file_running(&records, &submission.episode)?;
    let mut candidate = app.merged(&submission.name, &version.hex())?;
    candidate.origin.episode = Some(submission.episode.clone());
    let Some(planned) = app.engine.planned_runs(&candidate)? else {
        let is_text = candidate.module.kind() == sprag_model::Kind::Text;
        let note =
            "no fresh runs can start yet, as no recorded task with a score can be run again".to_owned();
        return update(store, submission, None, |it| {
            (it.note, it.version) = (Some(note), is_text.then_some(version))
        });
    };
    update(store, submission, None, |it| it.note = Some(format!("fresh runs are deciding it: {planned}")))?;
    let report = app.propose(&candidate, &[])?.report;
    if report.digest != version {
        // The merged version takes its place in the queue.
        let (name, accepted) = (submission.name.clone(), report.generation.is_some());
        records.write()?.commit(Actor::Proposer, Change::Settle { name, digest: version, accepted })?;
    }
    let logged =
        records.proposals(&report.name)?.into_iter().rfind(|(_, module)| module.digest == report.digest);
    let logged = logged.map(|(seq, _)| records.entry(seq)).transpose()?;
    let reruns =
        logged.as_ref().and_then(|it| it.entry.weighed()?.proposal.reruns.clone()).unwrap_or_default();
    let Verdict { decision, next, .. } = Verdict::of(&report);
    let news = format!(
        "The agent's edit to `{}` {decision}. That took {}. {next}",
        submission.shown(),
        reruns.spent()
    );
    update(store, submission, Some(news.trim_end().to_owned()), |it| {
        (it.note, it.halted) = (Some(format!("it reached `max_runs` after {}", reruns.spent())), true);
        it.version = reruns.ran_out.then_some(report.digest);
    })
}

impl App {
    /// Also puts back the edits of sessions that are gone, and starts again whatever was interrupted.
    pub fn background(&self) -> Result<Background> {
        let (store, settings) = (self.records()?, self.engine.settings()?);
        let mut background = Background { obstacles: self.obstacles(&store, &settings)?, edits: Vec::new() };
        let Some(mut ledger) = Ledger::open_if_used(store.folder())? else { return Ok(background) };
        if !sprag_live::Pause::of(store.folder()).is_on() {
            let roster = Roster::read(store.folder())?;
            for episode in gone_sessions(&ledger, store.folder(), "") {
                let put_back = put_back(&mut ledger, store.folder(), &roster, &episode);
                background.obstacles.extend(put_back.err().map(|error| explain(&error)));
            }
        }
        for submission in std::mem::take(&mut ledger.state.submissions) {
            if submission.version.is_none() || still_waits(&store, &submission)? {
                let (name, state) =
                    (submission.name.clone(), submission.state(&settings, self.engine.actor()));
                background.edits.push(EditUnderWay { name, version: submission.version, state });
                ledger.state.submissions.push(submission);
            }
        }
        ledger.save_and_tidy()?;
        resume(&ledger, store.folder(), &settings);
        Ok(background)
    }

    /// For a change to the settings of fresh runs, which may have removed what stopped them.
    pub fn retry_runs(&self, _: Operator) -> Result<Background> {
        if let Some(mut ledger) = Ledger::open_if_used(self.engine.folder())? {
            let halted = ledger.state.submissions.iter_mut().filter(|it| it.halted);
            halted.for_each(|it| (it.note, it.held_out_cause, it.halted) = (None, None, false));
            ledger.save()?;
        }
        self.background()
    }

    fn obstacles(&self, store: &Store, settings: &Settings) -> Result<Vec<String>> {
        let (runs, active) = (&settings.weighing, store.active()?.set.modules);
        let trial = sprag_live::trial::obstacle(settings, &active, settings.healing.trial_share);
        let trial =
            trial.filter(|_| settings.healing.trials).map(|why| format!("No trial can start: {why}."));
        let agent = match runs.uses_agent() {
            true => super::agent::obstacles(store, &self.workspace)?,
            false if runs.agent.trim().is_empty() => Vec::new(),
            false => vec!["`agent` is not used while `runner` is set.".to_owned()],
        };
        Ok(trial.into_iter().chain(agent).collect())
    }
}
