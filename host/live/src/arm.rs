//! What one run gets of the active set and of a trial: its rules, and the texts that it is handed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sprag_engine::{Panel, Scene, Settings, Spending};
use sprag_gate::heal::{Arm, Trial};
use sprag_model::{Artifact, Blobs, Blocked, Fraction, HostError, Kind, Level, Loader, Module};
use sprag_store::{BlobReader, Roster};

use crate::trial::now;
use crate::{Mode, Result, Run};

/// A run's part in the trial that was under way when it began.
#[derive(Serialize, Deserialize)]
pub(crate) struct Enrolment {
    trial: u64,
    /// Whether it asked for its texts, in whichever arm.
    briefed: bool,
    /// In the control arm, the calls that the rule on trial would have blocked.
    pub objections: Blocked,
}

impl Enrolment {
    pub const NOTE: &str = "trial";

    /// A run that could not have been handed a text says nothing of it.
    pub fn counts_in(&self, trial: &Trial) -> bool {
        self.trial == trial.proposal && (self.briefed || trial.module.kind() != Kind::Text)
    }
}

/// The panels that a rule on trial needs.
pub(crate) struct OnTrial {
    among_the_active: Panel,
    alone: Panel,
}

impl OnTrial {
    pub fn new(roster: &Roster, loader: &Arc<dyn Loader>, blobs: &Arc<dyn Blobs>) -> Option<Self> {
        let rule =
            roster.trial.as_ref().map(|trial| &trial.module).filter(|module| module.kind() == Kind::Rule)?;
        let panel = |modules: &[Module]| Panel::new(modules, loader.clone(), blobs.clone());
        Some(Self {
            among_the_active: panel(&roster.active.set.with(rule.clone()).modules),
            alone: panel(std::slice::from_ref(rule)),
        })
    }
}

/// A trial loses its authority the moment that it lapses, even if nothing has yet logged its end.
fn under_way<'a>(roster: &'a Roster, settings: &Settings) -> Option<&'a Trial> {
    let holds =
        |trial: &&Trial| trial.lapsed(settings.allows_trials(), &roster.active.set.modules, now()).is_none();
    roster.trial.as_ref().filter(holds)
}

impl Run<'_> {
    /// For a run that has just begun.
    pub(crate) fn enrol(&mut self) -> Result<()> {
        let takes_part = |trial: &&Trial| match self.mode {
            Mode::Enforce => true,
            Mode::Shadow => trial.share == Fraction::ZERO,
            Mode::Paused => false,
        };
        let Some(trial) = under_way(&self.in_force.roster, &self.in_force.settings).filter(takes_part) else {
            return Ok(());
        };
        self.set_note(
            Enrolment::NOTE,
            &Enrolment { trial: trial.proposal, briefed: false, objections: Vec::new() },
        )
    }

    pub(crate) fn enrolment(&self) -> Result<Option<(Enrolment, Arm)>> {
        let roster = &self.in_force.roster;
        let Some(trial) = under_way(roster, &self.in_force.settings) else { return Ok(None) };
        let enrolment =
            self.note::<Enrolment>(Enrolment::NOTE)?.filter(|noted| noted.trial == trial.proposal);
        Ok(enrolment.map(|enrolment| (enrolment, trial.arm(&roster.secret, self.name()))))
    }

    /// The modules that judge this run's calls.
    pub(crate) fn panel(&self) -> Result<&Panel> {
        Ok(match (&self.in_force.on_trial, self.enrolment()?) {
            (Some(on_trial), Some((_, Arm::Provisional))) => &on_trial.among_the_active,
            _ => &self.in_force.panel,
        })
    }

    /// In the control arm the rule on trial is asked too, so that its files are captured and the passing
    /// runs that it would break are known. Nothing of that reaches the agent, not even an error.
    pub(crate) fn ask_in_shadow(&mut self, scene: &dyn Scene, call: u32) -> Result<()> {
        let (Some(on_trial), Some((mut enrolment, Arm::Control))) =
            (&self.in_force.on_trial, self.enrolment()?)
        else {
            return Ok(());
        };
        let earlier = Arc::new(enrolment.objections.clone());
        let hits = on_trial.alone.judge(scene, call, &earlier, &mut Spending::default());
        let Some(hit) = hits.unwrap_or_default().pop() else { return Ok(()) };
        enrolment.objections.push((call, hit.level().unwrap_or(Level::Deny)));
        self.set_note(Enrolment::NOTE, &enrolment)
    }

    /// What to hand the agent as it starts: the main file of each active text that has no tracked place,
    /// and of a text on trial if this run has drawn it. [`save`](Self::save) the run afterwards.
    pub fn briefing(&mut self) -> Result<Option<String>> {
        if self.mode != Mode::Enforce {
            return Ok(None);
        }
        let (in_force, mut drawn) = (self.in_force.clone(), None);
        let roster = &in_force.roster;
        if let Some((enrolment, arm)) = self.enrolment()? {
            self.set_note(Enrolment::NOTE, &Enrolment { briefed: true, ..enrolment })?;
            drawn = roster.trial.as_ref().filter(|_| arm == Arm::Provisional).map(|trial| &trial.module);
        }
        let set =
            drawn.map_or_else(|| roster.active.set.clone(), |module| roster.active.set.with(module.clone()));
        let (blobs, mut parts) = (BlobReader::new(self.live.store.clone()), Vec::new());
        for module in set.modules.iter().filter(|module| module.kind() == Kind::Text) {
            let instead = match roster.tracked.get(&module.name) {
                Some(path) if drawn == Some(module) => {
                    format!(" (follow this instead of `{}`)", path.display())
                }
                Some(_) => continue,
                None => String::new(),
            };
            let artifact = Artifact::parse(blobs.get(module.digest)?).map_err(HostError::other)?;
            let text = String::from_utf8_lossy(artifact.package().entry_source());
            parts.push(format!(
                "# {}{instead}\n\n{}",
                module.name,
                text.trim_start_matches('\u{feff}').trim()
            ));
        }
        Ok((!parts.is_empty())
            .then(|| format!("Instructions in force in this project:\n\n{}", parts.join("\n\n"))))
    }
}
