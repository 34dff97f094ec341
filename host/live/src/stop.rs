//! The end of a turn, when the checkers have their say, and the end of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use sprag_engine::{Redaction, RunningEpisode, Scene, Unredacted};
use sprag_files::{Limits, NothingCaptured, Recorder};
use sprag_gate::Finding;
use sprag_gate::heal::Course;
use sprag_model::text::clip;
use sprag_model::{
    Digest, FaultKind, HostError, Kind, MAX_REASON_CHARS, Recording, Score, Scores, Stop, Workspace,
};

use crate::journal::Phase;
use crate::workspace::recorder;
use crate::{Mode, Result, Run};

/// How much of a workspace is stored though no checker asked for it. Some hosts give the end of a session
/// one second, so a folder with more entries is not walked further, and only what the agent wrote is read.
const UNASKED: Limits = Limits { file_bytes: 4 << 20, total_bytes: 16 << 20, entries: 5_000, depth: 64 };

/// The note that has each checker's fault at the last stop, by the digest of its message.
const FAULTS: &str = "faults";
/// The note that has the version of each checker which has scored this session's workspace.
const SCORED: &str = "scored";

/// Why the agent should not stop yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Complaint {
    pub module: String,
    pub message: String,
}

impl fmt::Display for Complaint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.module, self.message)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stopping {
    /// Whether the agent is to be given the complaints and go on. Otherwise any that there are stay unmet.
    pub send_back: bool,
    pub complaints: Vec<Complaint>,
    /// What only the user can act on. The agent is never sent back for it.
    pub for_user: Vec<String>,
}

impl Run<'_> {
    /// Leaves a message for the user, which the next [`stop`](Self::stop) returns. It is written with the next step.
    pub fn tell_user(&mut self, message: impl Into<String>) {
        let message = self.secrets.text(message.into());
        if !self.state.for_user.contains(&message) {
            self.state.for_user.push(message);
        }
    }

    /// The agent wants to stop. The checkers' findings are added to `complaints`, the caller's own.
    /// In one turn it is sent back at most `stop_retries` times.
    pub fn stop(&mut self, mut complaints: Vec<Complaint>) -> Result<Stopping> {
        let findings = if self.mode == Mode::Paused { Vec::new() } else { self.score_turn()? };
        let (for_agent, others) = self.for_agent_and_user(findings)?;
        complaints.extend(for_agent.into_iter().filter_map(|finding| self.complaint(finding)));
        let unanswered: Vec<_> = others.into_iter().filter_map(|finding| self.complaint(finding)).collect();
        let may_retry =
            self.mode == Mode::Enforce && self.state.sent_back < self.in_force.settings.stop_retries;
        let send_back = may_retry && !complaints.is_empty();
        if send_back {
            (self.state.phase, self.state.sent_back) = (Phase::Working, self.state.sent_back + 1);
        } else {
            self.state.phase = Phase::Resting;
            self.state.expect_no_steps();
            self.state.unmet =
                complaints.iter().chain(&unanswered).map(|unmet| unmet.module.clone()).collect();
            for Complaint { module, message } in unanswered {
                self.tell_user(format!("`{module}` gave no verdict, so the work is unchecked: {message}"));
            }
        }
        let for_user = std::mem::take(&mut self.state.for_user);
        self.save()?;
        // What became of an objection can withdraw its rule, which should not wait for someone to run a command.
        if !send_back && self.state.met_objection {
            _ = self.file_turn().inspect_err(|error| tracing::warn!("the run is filed later: {error}"));
        }
        Ok(Stopping { send_back, complaints, for_user })
    }

    /// A checker that has scored this session's workspace can run here, so its fault comes of the work, and
    /// must cost the agent as much as a low score does. Another may lack a package, so the agent is told of
    /// its fault once, and the user if that comes back word for word.
    fn for_agent_and_user(&mut self, findings: Vec<Finding>) -> Result<(Vec<Finding>, Vec<Finding>)> {
        let (earlier, faults) = (self.note::<Faults>(FAULTS)?.unwrap_or_default(), faults(&findings));
        if faults != earlier {
            self.set_note(FAULTS, &faults)?;
        }
        let in_force = self.in_force.clone();
        let version = |finding: &Finding| Some(in_force.roster.active.set.get(&finding.checker)?.digest);
        let mut scored: BTreeSet<Digest> = self.note(SCORED)?.unwrap_or_default();
        let known = scored.len();
        let has_scored =
            |it: &&Finding| it.read_workspace && matches!(it.recorded, Ok(Score { value: Some(_), .. }));
        scored.extend(findings.iter().filter(has_scored).filter_map(version));
        if scored.len() > known {
            self.set_note(SCORED, &scored)?;
        }
        let can_be_mended = |it: &Finding| {
            faults.get(&it.checker) != earlier.get(&it.checker)
                || version(it).is_some_and(|version| scored.contains(&version))
        };
        let is_for_agent =
            |it: &Finding| it.recorded.is_ok() || (may_be_the_agents_fault(it) && can_be_mended(it));
        Ok(findings.into_iter().partition(is_for_agent))
    }

    /// The episode and its workspace as they are now, for the gate to weigh an edit that was made in it.
    pub fn as_it_stands(&self) -> Result<RunningEpisode> {
        let files = self.root()?.and_then(|root| recorder(&root, self.policy()).ok());
        Ok(RunningEpisode { recording: Arc::new(self.recording()?), files: files.map(|files| files as _) })
    }

    /// The run is over, and is filed unless the store is busy. If it is joined again, it grows.
    pub fn close(mut self) -> Result<()> {
        let was_cut_short = self.is_working();
        self.state.phase = Phase::Closed;
        self.state.expect_no_steps();
        self.save()?;
        if was_cut_short && self.mode != Mode::Paused {
            if self.enrolment()?.is_some() {
                self.score_turn()?;
            } else {
                let files = self.files_for_checkers()?;
                self.keep_snapshot(files.as_deref())?;
            }
            self.save()?;
        }
        let Self { live, journal, state, .. } = self;
        drop(journal);
        live.file(&state.name)
    }

    /// The real workspace, if a checker wants it. Where it cannot be opened such a checker abstains, which
    /// must not look like a pass, so the user is told.
    fn files_for_checkers(&mut self) -> Result<Option<Arc<Recorder>>> {
        let modules = self.in_force.roster.active.set.modules.iter();
        let wanting = modules.filter(|module| module.kind() == Kind::Checker && module.manifest.workspace);
        let names: Vec<_> = wanting.map(|module| format!("`{}`", module.name)).collect();
        let Some(root) = self.root()?.filter(|_| !names.is_empty()) else { return Ok(None) };
        let opened = recorder(&root, self.policy()).inspect_err(|cause| {
            let (names, root) = (names.join(", "), root.display());
            self.tell_user(format!(
                "{names} did not run, as the workspace `{root}` cannot be opened: {cause}"
            ));
        });
        Ok(opened.ok())
    }

    /// Stores what was read of `files`, what the agent wrote, and the rest of a small workspace.
    fn keep_snapshot(&mut self, files: Option<&Recorder>) -> Result<()> {
        let Some(files) = files else { return Ok(()) };
        let (recording, mut written) = (self.recording()?, Vec::new());
        for call in (0..recording.calls()).map(|index| recording.call(index)).filter(|call| call.ran()) {
            written.extend(call.effects()?.writes.iter().map(|path| path.text.as_str()));
        }
        if let Err(cause) = files.add_unignored(&written, UNASKED) {
            self.tell_user(format!("the snapshot holds only the files that checkers read: {cause}"));
        }
        self.state.workspace = files.store(&mut self.journal.pack()?)?;
        Ok(())
    }

    fn score_turn(&mut self) -> Result<Vec<Finding>> {
        let recording = Arc::new(self.recording()?);
        let unredacted = self.secrets.unredacted(recording.clone(), None)?;
        let scene = Ending { recording, unredacted, files: self.files_for_checkers()? };
        let mut findings = self.in_force.panel.check(&scene).inspect_err(|_| self.live.unload())?;
        self.keep_snapshot(scene.files.as_deref())?;
        for finding in &mut findings {
            match &mut finding.recorded {
                Ok(score) => self.secrets.reason(&mut score.reason),
                Err(stop) => self.secrets.stop(stop),
            }
        }
        if scene.files.is_some() || scene.unredacted.as_ref().is_some_and(Unredacted::read_placeholder) {
            self.keep_scores(&scene.recording, &findings)?;
        }
        if !findings.is_empty() {
            let mut course: Course = self.note(Course::NOTE)?.unwrap_or_default();
            course.turn(&findings);
            self.set_note(Course::NOTE, &course)?;
        }
        Ok(findings)
    }

    /// Replay falls back on these where the recording lacks a secret or a file that a checker read.
    fn keep_scores(&mut self, recording: &Recording, findings: &[Finding]) -> Result<()> {
        let set = &self.in_force.roster.active.set;
        let scores: Scores = findings
            .iter()
            .filter_map(|it| Some((set.get(&it.checker)?.digest, it.recorded.clone())))
            .collect();
        if scores == recording.live_scores()? {
            return Ok(());
        }
        let mut packer = self.journal.packer()?;
        packer.scores(&scores)?;
        self.commit(packer.added())
    }

    fn complaint(&self, finding: Finding) -> Option<Complaint> {
        let pass_score = self.in_force.settings.policy.pass_score;
        let message = match finding.recorded {
            Ok(Score { value, reason }) => match value.filter(|&value| value < pass_score)? {
                value if reason.is_empty() => format!("the run scores {value}, and {pass_score} passes"),
                _ => reason,
            },
            Err(Stop::Uncaptured(path)) => format!("the checker needs `{path}`, which cannot be read"),
            Err(stop) => format!("the checker {stop}"),
        };
        let message = clip(&message, MAX_REASON_CHARS).into_owned();
        Some(Complaint { module: finding.checker, message })
    }
}

type Faults = BTreeMap<String, Digest>;

fn faults(findings: &[Finding]) -> Faults {
    let fault =
        |it: &Finding| Some((it.checker.clone(), Digest::of(it.recorded.as_ref().err()?.to_string())));
    findings.iter().filter_map(fault).collect()
}

/// A checker that imports the agent's code crashes or loops with it. But the agent cannot take back a call,
/// make a file readable, or lift a limit on how many are opened.
fn may_be_the_agents_fault(finding: &Finding) -> bool {
    let Err(Stop::Fault(fault)) = &finding.recorded else { return false };
    finding.read_workspace
        && !matches!(fault.kind, FaultKind::HostCalls | FaultKind::Handles | FaultKind::BadResult)
}

struct Ending {
    recording: Arc<Recording>,
    unredacted: Option<Unredacted>,
    files: Option<Arc<Recorder>>,
}

impl Scene for Ending {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(Arc::new(NothingCaptured))
    }

    fn redaction(&self) -> Redaction<'_> {
        self.unredacted.as_ref().map_or(Redaction::None, Redaction::Live)
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        Some(self.files.clone()?)
    }
}
