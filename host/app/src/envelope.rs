//! The operator's outer limits: reading, applying and drafting them.

use std::cell::Cell;
use std::io::Read;
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use sprag_engine::{Candidate, GuardReport, Operator, Report};
use sprag_kernel::{Diff, Envelope, diff, suggest};
use sprag_model::text::decoded;
use sprag_model::{Artifact, Label, Module, Package, Runtime};

use crate::App;
use crate::refusal;

pub enum Applied {
    /// The proposer may only narrow the envelope, so its change went to the gate.
    Proposed(Box<Report>),
    Already,
    /// Where it widens the envelope, the whole active set was tested again.
    InForce {
        what: &'static str,
        report: Box<Report>,
        guard: Option<GuardReport>,
    },
}

/// The file's text, and the envelope in it.
pub fn read(file: &Path) -> Result<(String, Envelope)> {
    let read = || {
        // Far more than an envelope may hold, which parsing then says.
        let text = std::io::read_to_string(decoded(std::fs::File::open(file)?).take(16 << 20))?;
        let envelope = Envelope::parse(&text)?;
        Ok::<_, anyhow::Error>((text, envelope))
    };
    read().with_context(|| format!("cannot load `{}`", file.display()))
}

impl App {
    /// Also returns how the envelope differs from the one that was in force.
    pub fn apply_envelope(
        &self,
        text: String,
        envelope: &Envelope,
        reason: Option<&str>,
    ) -> Result<(Option<Diff>, Applied)> {
        let (engine, entry) = (&self.engine, format!("{}.toml", Module::ENVELOPE));
        let package = Package { runtime: Runtime::Text, files: [(entry.clone(), text.into())].into(), entry };
        let candidate =
            Candidate::load(engine.loader(), Module::ENVELOPE, Artifact::assemble(None, &package)?, true)?;
        let change = engine.active_envelope()?.map(|old| diff(&old, envelope));
        let Some(operator) = Operator::of(engine.actor()) else {
            return Ok((change, Applied::Proposed(engine.propose(&candidate, &[])?.into())));
        };
        if engine.active()?.set.get(Module::ENVELOPE).is_some_and(|old| old.digest == candidate.module.digest)
        {
            return Ok((change, Applied::Already));
        }
        let what = match &change {
            None => "the first envelope",
            Some(change) if !change.is_no_wider() => "widens the envelope",
            Some(change) if change.laws_changed => "changes the envelope's laws",
            Some(_) => "narrows the envelope",
        };
        let reason = reason.map_or_else(|| what.to_owned(), |reason| format!("{what}: {reason}"));
        let report = engine.promote(operator, &candidate, &reason, false)?.into();
        let guard = change.as_ref().is_some_and(Diff::needs_operator).then(|| engine.guard()).transpose()?;
        Ok((change, Applied::InForce { what, report, guard }))
    }

    /// The tightest envelope that the passing episodes fit, and how many those are.
    pub fn suggest_envelope(&self, operator: Operator) -> Result<(String, u64)> {
        let (store, episodes) = (self.engine.store(operator), Cell::new(0_u64));
        let text = suggest(|visit| {
            episodes.set(0);
            store.each_episode(|stored| {
                if stored.annotations.label == Some(Label::Pass) {
                    episodes.update(|count| count + 1);
                    visit(&store.unpack(&stored)?);
                }
                anyhow::Ok(())
            })
        })?;
        ensure!(
            episodes.get() > 0,
            refusal!("no episode is labelled `pass`"; "label some with `sprag review`")
        );
        Ok((text, episodes.get()))
    }
}
