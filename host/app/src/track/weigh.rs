//! Puts an edit that was put back to the gate, on the recordings alone.

use std::fs;
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use anyhow::Result;
use sprag_engine::{Origin, Report, RunningEpisode};
use sprag_gate::heal::Unfit;
use sprag_gate::{Decision, Outcome};
use sprag_model::text::clip;
use sprag_model::{Digest, Kind};
use sprag_store::Actor;
use sprag_toolchain::Source;

use super::disk::Files;
use super::ledger::{Ledger, lock_file, lock_path};
use super::submit::Submission;
use crate::{App, Options, THREAD_STACK_BYTES, explain};

/// How many of the gate's reasons and broken episodes are told, and how much of a build error.
const REASONS_TOLD: usize = 2;
const CASES_TOLD: usize = 3;
const ERROR_CHARS: usize = 1_500;

/// What became of an edit, in words.
#[derive(Default)]
pub struct Verdict {
    /// It continues "the edit".
    pub decision: String,
    /// Further lines, for the agent.
    pub details: String,
    /// What happens to it now.
    pub next: String,
    pub in_force: bool,
}

impl Verdict {
    pub fn unfinished() -> Self {
        let next = "The gate finishes in the background, and `sprag review` shows its decision.".to_owned();
        Self { decision: "takes long to weigh".to_owned(), next, ..Self::default() }
    }

    pub fn of(report: &Report) -> Self {
        if let Some(number) = report.generation {
            let decision = format!("was admitted, and is in force as generation {number}");
            return Self { decision, in_force: true, ..Self::default() };
        }
        let reasons: Vec<_> = report.reasons.iter().take(REASONS_TOLD).map(ToString::to_string).collect();
        let decision = match (&report.fault, report.decision) {
            (Some(fault), decision) => {
                format!("was {decision}, as it cannot start: {}", clip(fault, ERROR_CHARS))
            }
            (None, Decision::Admitted) => "was admitted, and promotion is manual".to_owned(),
            (None, Decision::Pending) => format!("is pending: {}", reasons.join("; ")),
            (None, Decision::Rejected) => format!("was rejected: {}", reasons.join("; ")),
        };
        let broken =
            report.cases.iter().filter(|case| matches!(case.outcome, Outcome::Regressed | Outcome::Faulted));
        let broken = broken.map(|case| format!("\n  {} {}: {}", case.episode, case.outcome, case.message));
        let witnesses = report.witnesses.iter().map(|witness| format!("\n  {witness}"));
        let details = witnesses.take(CASES_TOLD).chain(broken.take(CASES_TOLD)).collect();
        Self { decision, details, next: "It waits in `sprag review`.".to_owned(), in_force: false }
    }

    /// For the user.
    pub fn announcement(&self, submission: &Submission) -> String {
        let back = if self.in_force || submission.stays { "" } else { "was put back, and " };
        let (path, Self { decision, next, .. }) = (submission.shown(), self);
        format!("The agent's edit to `{path}` {back}{decision}. {next}").trim_end().to_owned()
    }
}

/// The gate at work on a thread of its own, for a hook that cannot wait for ever.
pub struct Gate(Receiver<Verdict>);

impl Gate {
    pub fn start(store: &Path, submissions: Vec<Submission>, running: RunningEpisode) -> Result<Self> {
        let ((sender, receiver), store) = (sync_channel(0), store.to_owned());
        std::thread::Builder::new().stack_size(THREAD_STACK_BYTES).spawn(move || {
            for submission in submissions {
                let verdict = weigh(&store, &submission, Some(running.clone())).ok().flatten();
                let is_decided = verdict.is_some();
                // A hook's thread ends with its process, but a server's goes on after the agent has had its answer.
                if let Err(unheard) = sender.send(verdict.unwrap_or_else(Verdict::unfinished))
                    && is_decided
                {
                    _ = Ledger::open(&store)
                        .map(|ledger| ledger.announce(&unheard.0.announcement(&submission)));
                }
            }
        })?;
        Ok(Self(receiver))
    }

    /// The verdict on the next submission, unless it is not there in time.
    pub fn next_by(&self, time: Instant) -> Option<Verdict> {
        self.0.recv_timeout(time.checked_duration_since(Instant::now())?).ok()
    }
}

/// The store, opened for the agent that made the edit.
pub fn open(store: &Path, submission: &Submission, in_hook: bool) -> Result<App> {
    let workspace = Some(submission.root.clone()).filter(|root| root.is_dir());
    App::open(store, Options { in_hook, workspace, ..Options::new(Actor::Proposer) })
}

/// None if another process has weighed it. A hook gives the episode; otherwise its recording stands for it.
pub fn weigh(
    store: &Path,
    submission: &Submission,
    running: Option<RunningEpisode>,
) -> Result<Option<Verdict>> {
    let claim = lock_file(store, &submission.id)?;
    claim.lock()?;
    let ledger = Ledger::open(store)?;
    if !ledger.state.submissions.iter().any(|it| it.id == submission.id && it.version.is_none()) {
        _ = fs::remove_file(lock_path(store, &submission.id));
        return Ok(None);
    }
    let overwritten = ledger.versions.get(submission.overwritten)?;
    let proposed = submission.proposed.map(|files| ledger.versions.get(files)).transpose()?;
    drop(ledger);
    let app = open(store, submission, running.is_some())?;
    let records = app.records()?;
    let kept = overwritten.encode()?;
    if records.edits_put_back(&submission.name)?.last().is_none_or(|(_, last)| *last != Digest::of(&kept)) {
        records.write()?.put_back(Actor::Proposer, &submission.name, &kept)?;
    }
    let next = format!("The user can get the text with `sprag track --recover {}`.", submission.name);
    let (verdict, version) = match proposed.map(|files| app.weigh_edit(submission, files, running)) {
        Some(Ok(weighed)) => weighed,
        Some(Err(error)) => {
            let decision = format!("cannot be weighed: {}", clip(&explain(&error), ERROR_CHARS));
            (Verdict { decision, next, ..Verdict::default() }, None)
        }
        None if !submission.stays => {
            let decision = "would undo changes that the user made".to_owned();
            let next = format!("The user can undo them with `sprag track --restore {}`.", submission.shown());
            (Verdict { decision, next, ..Verdict::default() }, None)
        }
        None => {
            let decision = "restored the version in force over changes on disk".to_owned();
            (Verdict { decision, next, ..Verdict::default() }, None)
        }
    };
    let mut ledger = Ledger::open(store)?;
    ledger.state.submissions.retain(|it| it.id != submission.id || version.is_some());
    ledger
        .state
        .submissions
        .iter_mut()
        .filter(|it| it.id == submission.id)
        .for_each(|it| it.version = version);
    ledger.save_and_tidy()?;
    _ = fs::remove_file(lock_path(store, &submission.id));
    Ok(Some(verdict))
}

impl App {
    /// Also returns the version, if fresh runs may yet decide it.
    fn weigh_edit(
        &self,
        submission: &Submission,
        files: Files,
        running: Option<RunningEpisode>,
    ) -> Result<(Verdict, Option<Digest>)> {
        let (Submission { name, form, episode, base, .. }, store) = (submission, self.records()?);
        let source = Source { place: submission.script_place.clone(), ..submission.place().source(files)? };
        let edited = self.workshop.build(&source, Some(name))?;
        let mut candidate = self.on_top_of_active(edited, *base)?;
        let running = running.map_or_else(|| self.as_recorded(episode), |running| Ok(Some(running)))?;
        candidate.origin = Origin { episode: Some(episode.clone()), running };
        if !store.tracked()?.contains_key(name) && base.is_none() {
            store.write()?.track(Actor::Proposer, name, Some(form))?;
        }
        let report = self.engine.propose_on_recordings(&candidate, &[])?;
        let (mut verdict, runs) = (Verdict::of(&report), &self.workshop.settings.weighing);
        if report.generation.is_some() {
            self.deliver();
        }
        let runs_could_decide = match report.kind {
            Kind::Text => report.decision == Decision::Pending,
            Kind::Rule => report.decision != Decision::Admitted && runs.has_runner(),
            Kind::Checker => false,
        };
        match sprag_live::trial::offer(&store, &report)? {
            Some(Ok(_)) => {
                verdict.next = "It goes on trial in later sessions, and waits in `sprag review`.".into()
            }
            Some(Err(Unfit(why))) => verdict.next += &format!(" It cannot go on trial: {why}."),
            None if report.kind == Kind::Text && runs_could_decide && runs.has_runner() => {
                verdict.decision = "is pending".to_owned();
                verdict.next += &format!(" Up to {} fresh runs decide it in the background.", runs.max_runs);
            }
            None => {}
        }
        Ok((verdict, runs_could_decide.then_some(report.digest)))
    }

    /// The episode as far as it has been recorded, with the files that it left at its last stop.
    fn as_recorded(&self, episode: &str) -> Result<Option<RunningEpisode>> {
        let store = self.records()?;
        sprag_live::file_running(&store, episode)?;
        let Some((stored, _)) = store.recorded_as(episode)? else { return Ok(None) };
        let files = stored.workspace.map(|tree| sprag_files::Snapshot::new(tree, store.blobs()));
        let recording = store.recording(&stored, &store.blobs())?.into();
        Ok(Some(RunningEpisode { recording, files: files.map(|files| std::sync::Arc::new(files) as _) }))
    }
}
