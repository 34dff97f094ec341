//! Changing the active set: through the gate, or on the operator's own judgement.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Serialize, Serializer};
use sprag_engine::{Candidate, Operator, Report};
use sprag_gate::Decision;
use sprag_gate::heal::{Trial, Unfit};
use sprag_model::{Module, check_name};
use sprag_store::{Actor, Generation};

use crate::App;
use crate::refusal;

/// What came of a proposal.
#[derive(Serialize)]
pub struct Proposed {
    #[serde(flatten)]
    pub report: Report,
    /// Only for a pending module, where trials apply.
    #[serde(rename = "on_trial", serialize_with = "began", skip_serializing_if = "Option::is_none")]
    pub trial: Option<Result<Trial, Unfit>>,
}

fn began<S: Serializer>(trial: &Option<Result<Trial, Unfit>>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(matches!(trial, Some(Ok(_))))
}

/// The two parts of `NAME@VERSION`. None for anything else, such as a path.
pub fn name_and_version(given: &str) -> Option<(&str, &str)> {
    given.split_once('@').filter(|(name, version)| {
        check_name(name).is_ok()
            && version.trim_start_matches("sha256:").bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

impl App {
    /// Puts a module to the gate. One that comes into force is written to its place if it is tracked, and
    /// one that is left pending is offered a trial.
    pub fn propose(&self, candidate: &Candidate, fixes: &[String]) -> Result<Proposed> {
        let report = self.engine.propose(candidate, &self.episodes_named(fixes)?)?;
        if report.generation.is_some() {
            self.deliver();
        }
        Ok(Proposed { trial: sprag_live::trial::offer(&self.records()?, &report)?, report })
    }

    /// The gate's decision, with nothing recorded or promoted.
    pub fn replay(&self, candidate: &Candidate, fixes: &[String]) -> Result<Report> {
        Ok(self.engine.replay(candidate, &self.episodes_named(fixes)?)?)
    }

    /// Proposes a module on the recordings alone, and puts it on trial if that leaves it pending.
    pub fn start_trial(&self, operator: Operator, candidate: &Candidate, in_shadow: bool) -> Result<Report> {
        ensure!(
            self.workshop.settings.healing.trials,
            refusal!("trials are off"; "`sprag config set trials on` allows them")
        );
        let report = self.engine.propose_on_recordings(candidate, &[])?;
        if report.decision == Decision::Pending
            && let Err(Unfit(why)) =
                sprag_live::trial::start(self.engine.store(operator), &report.name, report.digest, in_shadow)?
        {
            anyhow::bail!("`{}` is pending, but cannot go on trial: {why}", report.name);
        }
        // Its terms may leave it no time at all.
        sprag_live::file_finished(self.engine.store(operator))?;
        Ok(report)
    }

    /// Puts a module in force, whatever the gate says.
    pub fn promote(
        &self,
        operator: Operator,
        candidate: &Candidate,
        reason: &str,
        lock: bool,
    ) -> Result<Report> {
        let report = self.engine.promote(operator, candidate, reason, lock);
        // It is in force already if an earlier try was killed before it had written the tracked file.
        if let Ok(_) | Err(sprag_engine::Error::AlreadyActive(_)) = report {
            self.deliver();
        }
        Ok(report?)
    }

    /// [`promote`](Self::promote) for a version that was proposed, which then waits no longer.
    pub fn accept_version(
        &self,
        operator: Operator,
        name: &str,
        version: &str,
        reason: &str,
        lock: bool,
    ) -> Result<Report> {
        let digest = self.engine.proposed_digest(name, version)?;
        let merged = self.merged(name, version)?;
        let is_in_force =
            self.engine.active()?.set.get(name).is_some_and(|it| it.digest == merged.module.digest);
        let report = match is_in_force && merged.module.digest != digest {
            // What was accepted meanwhile has all of this edit already.
            true => self.engine.replay(&merged, &[])?,
            false => self.promote(operator, &merged, reason, lock)?,
        };
        if report.digest != digest {
            self.engine.settle(operator, name, digest, true)?;
        }
        Ok(report)
    }

    /// Returns the generation that was left, the one that was restored and the new one.
    pub fn rollback(&self, operator: Operator, to: Option<u64>) -> Result<[Generation; 3]> {
        let generations = self.engine.rollback(operator, to)?;
        self.deliver();
        Ok(generations)
    }

    /// The module that `PATH`, `NAME` or `NAME@VERSION` stands for. The proposer chooses names, so it must not
    /// be able to put a module of its own in the place of what the operator means.
    pub fn candidate_named(&self, given: &str, name: Option<&str>) -> Result<Candidate> {
        let Self { engine, workshop, .. } = self;
        let path = Path::new(given);
        if let Some((name, version)) = name_and_version(given) {
            return Ok(engine.proposed_version(name, version)?);
        }
        let last = engine.versions(given)?.pop();
        if name.is_some() || given.contains('/') || path.is_file() || (path.exists() && last.is_none()) {
            return workshop.candidate(path, name);
        }
        engine.check_unambiguous(given)?;
        if let Some((seq, Module { digest, .. })) = last.filter(|_| path.exists())
            && !workshop.candidate(path, None).is_ok_and(|on_disk| on_disk.module.digest == digest)
        {
            let choice = format!(
                "`./{given}` is the folder, and `{given}@{}` the version last proposed",
                digest.short()
            );
            ensure!(
                engine.corpus()?.entry(seq)?.entry.actor == Actor::Operator,
                "say which `{given}` you mean: {choice}"
            );
            tracing::info!("{choice}, which is taken");
        }
        Ok(engine.last_proposed(given)?)
    }
}
