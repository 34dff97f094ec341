//! A store that lasts for one run, built from the base revision alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use sprag_engine::{Candidate, Operator, Settings};
use sprag_gate::{Author, Decision};
use sprag_model::{Digest, Kind};
use sprag_store::Store;
use sprag_toolchain::Source;

use super::Branch;
use super::layout::{CORPUS, Choices, LABELS, Layout, SETTINGS};
use crate::refusal;
use crate::{App, Options};

/// Settings that say how a lasting store changes, or name a program that a branch could edit.
const NOT_FOR_CI: [&str; 4] = ["promotion", "signed_only", "runner", "runner_folder"];

pub struct Scratch {
    pub app: App,
    operator: Operator,
    locked: Vec<String>,
}

impl Scratch {
    /// With the base's settings, corpus and labels. Its secret follows from `project`, so that every
    /// runner redacts alike and gets the same digests.
    pub fn new(
        operator: Operator,
        folder: &Path,
        project: &str,
        base: &Layout,
        branch: &Branch,
        options: Options,
    ) -> Result<Self> {
        let engine =
            App::on(Store::create_with_secret(folder, project, Digest::of(project).0)?, options.clone())?
                .engine;
        let Choices { locked, settings } = base.choices()?;
        for (key, value) in settings {
            let configure = || {
                ensure!(
                    !NOT_FOR_CI.contains(&Settings::key(&key)?),
                    refusal!("`{key}` cannot be set for CI"; "remove it")
                );
                Ok(engine.configure(
                    operator,
                    &key,
                    Some(&value.as_str().map_or_else(|| value.to_string(), Into::into)),
                )?)
            };
            configure().with_context(|| format!("cannot use `{SETTINGS}`"))?;
        }
        if let Some(runner) = branch.runner {
            engine.configure(operator, "runner", Some(runner))?;
        }
        // What builds and loads modules has to know the settings.
        let scratch = Self { app: App::on(Store::open(folder)?, options)?, operator, locked };
        scratch.import(base, branch.corpus)?;
        Ok(scratch)
    }

    /// An episode or label that is left out would weaken the gate unseen, so each is an error.
    fn import(&self, base: &Layout, more: &[PathBuf]) -> Result<()> {
        for path in base.existing(CORPUS).iter().chain(more) {
            let imported = self.app.engine.import(
                self.operator,
                &sprag_import::discover(std::slice::from_ref(path))?,
                None,
            )?;
            let losses = imported.skipped.iter().filter(|note| note.is_loss);
            if let Some(note) = imported.refused.iter().chain(losses).next() {
                bail!("cannot import `{}`: {}", note.path.display(), note.cause);
            }
            ensure!(imported.files > 0 || !more.contains(path), "`{}` holds no episode", path.display());
            // Each file of each workspace is among these, so one line tells of them all.
            if let [note, more @ ..] = &imported.skipped[..] {
                let path = base.localised(&note.path.to_string_lossy());
                let more = if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
                tracing::warn!("skipped in `{}`: {}{more}", path.escape_debug(), note.cause.escape_debug());
            }
        }
        let label = |path| {
            let rows = sprag_import::read_labels(File::open(path)?)?.into_iter();
            let changes: Vec<_> = rows.map(crate::import::relabel).collect();
            anyhow::Ok(self.app.engine.label(self.operator, &changes)?)
        };
        base.existing(LABELS).map(label).transpose().with_context(|| format!("cannot use `{LABELS}`"))?;
        Ok(())
    }

    /// Puts the base's modules in force. They are weighed afresh for their attestations, and one that the gate
    /// would not admit today is logged as an override.
    pub fn establish(&self, sources: &BTreeMap<String, Source>) -> Result<()> {
        if let Some(name) = self.locked.iter().find(|name| !sources.contains_key(*name)) {
            bail!("`{SETTINGS}` locks `{name}`, and there is no such module");
        }
        let (sources, mut built): (Vec<_>, _) = (sources.values().cloned().collect(), Vec::new());
        for few in sources.chunks(self.app.engine.threads().count.get()) {
            built.extend(self.app.workshop.build_all(few)?);
        }
        built.iter_mut().for_each(|candidate: &mut Candidate| candidate.author = Some(Author::Branch));
        built.sort_by_key(order);
        for group in built.chunk_by(|a, b| order(a) == order(b)) {
            // Overrides go last, so that none spoils the evidence for a module that needs none.
            let mut forced = Vec::new();
            for candidate in group {
                if self.locked.contains(&candidate.module.name) {
                    self.app.engine.promote(self.operator, candidate, "locked on the base branch", true)?;
                } else if self.app.engine.propose_on_recordings(candidate, &[])?.decision
                    != Decision::Admitted
                {
                    forced.push(candidate);
                }
            }
            for candidate in forced {
                self.app.engine.promote(self.operator, candidate, "merged to the base branch", false)?;
            }
        }
        Ok(())
    }
}

/// Checkers go first, as rules are measured by their scores.
pub fn order(candidate: &Candidate) -> bool {
    candidate.module.kind() != Kind::Checker
}
