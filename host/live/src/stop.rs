//! The end of a turn, when the checkers have their say, and the end of a run.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use sprag_engine::{Scene, capture_policy};
use sprag_files::{Folder, NothingCaptured, Snapshot};
use sprag_gate::Finding;
use sprag_gate::heal::Course;
use sprag_model::text::clip;
use sprag_model::{HostError, Kind, MAX_REASON_CHARS, Recording, Score, Workspace};

use crate::journal::Phase;
use crate::{Mode, Result, Run};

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
}

impl Run<'_> {
    /// The agent wants to stop. The checkers' findings are added to `complaints`, the caller's own.
    /// In one turn it is sent back at most `stop_retries` times.
    pub fn stop(&mut self, mut complaints: Vec<Complaint>) -> Result<Stopping> {
        if self.mode != Mode::Paused {
            self.capture()?;
            complaints.extend(self.score_turn()?.into_iter().filter_map(|finding| self.complaint(finding)));
        }
        let may_retry =
            self.mode == Mode::Enforce && self.state.sent_back < self.in_force.settings.stop_retries;
        let send_back = may_retry && !complaints.is_empty();
        if send_back {
            (self.state.phase, self.state.sent_back) = (Phase::Working, self.state.sent_back + 1);
        } else {
            self.state.phase = Phase::Resting;
            self.state.expect_no_steps();
            self.state.unmet = complaints.iter().map(|complaint| complaint.module.clone()).collect();
        }
        self.save().map(|()| Stopping { send_back, complaints })
    }

    /// The run is over, and is filed unless the store is busy. If it is joined again, it grows.
    pub fn close(mut self) -> Result<()> {
        let was_cut_short = self.is_working();
        self.state.phase = Phase::Closed;
        self.state.expect_no_steps();
        self.save()?;
        if was_cut_short && self.mode != Mode::Paused {
            self.capture()?;
            self.save()?;
            if self.enrolment()?.is_some() {
                self.score_turn()?;
                self.save()?;
            }
        }
        let Self { live, journal, state, .. } = self;
        drop(journal);
        live.file(&state.name)
    }

    /// Takes a snapshot of the workspace, if a checker wants one.
    fn capture(&mut self) -> Result<()> {
        let modules = &self.in_force.roster.active.set.modules;
        let wanted = modules.iter().any(|module| module.kind() == Kind::Checker && module.manifest.workspace);
        if let Some(folder) =
            self.root()?.filter(|_| wanted).and_then(|root| Folder::open_ambient(&root).ok())
        {
            let policy = capture_policy(self.in_force.redactor.clone());
            self.state.workspace =
                Some(sprag_files::capture(&folder, &policy, &mut self.journal.pack()?)?.root);
        }
        Ok(())
    }

    fn score_turn(&mut self) -> Result<Vec<Finding>> {
        let findings = self.findings()?;
        if !findings.is_empty() {
            let mut course: Course = self.note(Course::NOTE)?.unwrap_or_default();
            course.turn(&findings);
            self.set_note(Course::NOTE, &course)?;
        }
        Ok(findings)
    }

    fn findings(&self) -> Result<Vec<Finding>> {
        let snapshot =
            |tree| self.journal.pack().map(|pack| Arc::new(Snapshot::new(tree, Arc::new(pack))) as _);
        let files = self.state.workspace.map(snapshot).transpose()?;
        let scene = Ending { recording: Arc::new(self.recording()?), files };
        Ok(self.in_force.panel.check(&scene).inspect_err(|_| self.live.unload())?)
    }

    fn complaint(&self, finding: Finding) -> Option<Complaint> {
        let pass_score = self.in_force.settings.policy.pass_score;
        let message = match finding.recorded {
            Ok(Score { value, reason }) => match value.filter(|&value| value < pass_score)? {
                value if reason.is_empty() => format!("the run scores {value}, and {pass_score} passes"),
                _ => reason,
            },
            Err(stop) => format!("the checker {stop}"),
        };
        let message = clip(&self.in_force.redacted(message), MAX_REASON_CHARS).into_owned();
        Some(Complaint { module: finding.checker, message })
    }
}

struct Ending {
    recording: Arc<Recording>,
    files: Option<Arc<dyn Workspace>>,
}

impl Scene for Ending {
    fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    fn files_at(&self, _call: u32) -> Result<Arc<dyn Workspace>, HostError> {
        Ok(Arc::new(NothingCaptured))
    }

    fn final_files(&self) -> Option<Arc<dyn Workspace>> {
        self.files.clone()
    }
}
