//! Puts an edit in force on a person's word, together with whatever was accepted since it was made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sprag_engine::{Candidate, Operator};
use sprag_model::{Artifact, Carried, Digest, Package};
use sprag_store::Actor;
use sprag_toolchain::Source;

use super::deliver::mark_delivered;
use super::disk::Files;
use super::lines::merge;
use super::places::Watch;
use crate::{App, Options, explain, refusal};

/// An edit that a person approved in their agent's host, and that is on disk.
pub struct Approval {
    pub root: PathBuf,
    pub watch: Watch,
    /// The place's files, without the edits of agents that nobody approved.
    pub files: Files,
}

/// Returns what to tell the user if the approval could not be logged. The edit stays on disk in any case.
pub fn accept(store: &Path, episode: &str, Approval { root, watch, files }: Approval) -> Option<String> {
    let operator = Operator::of(Actor::Operator)?;
    let Watch { name, form, place, active } = &watch;
    let accept = || {
        let options = Options { in_hook: true, workspace: Some(root), ..Options::new(Actor::Operator) };
        let (app, reason) = (App::open(store, options)?, format!("the user approved the edit in {episode}"));
        let store = app.engine.store(operator);
        if files.0.is_empty() && active.is_some() {
            app.engine.retire(operator, name, &reason)?;
        } else if active.is_some() || files.is_skill() {
            let mut candidate = app.workshop.build(&place.source(files)?, Some(name))?;
            candidate.origin.episode = Some(episode.to_owned());
            if !store.tracked()?.contains_key(name) {
                store.write()?.track(Actor::Operator, name, Some(form))?;
            }
            app.put_in_force(operator, &candidate, &reason)?;
        }
        mark_delivered(store.folder(), place, store.active()?.number)
    };
    let (cause, path) = (explain(&accept().err()?), watch.shown());
    Some(format!(
        "Your approval of the edit to `{path}` was not logged: {cause}. Run `sprag track --accept`."
    ))
}

impl App {
    /// The version of `name` whose digest starts with `version`, with the changes that have come into force
    /// since it was proposed. One that has been in force since then is returned as it is.
    pub fn merged(&self, name: &str, version: &str) -> Result<Candidate> {
        let (candidate, store) = (self.engine.proposed_version(name, version)?, self.records()?);
        match store.generation_behind(&candidate.module)? {
            Some(then) => self.on_top_of_active(candidate, then.set.get(name).map(|module| module.digest)),
            None => Ok(candidate),
        }
    }

    /// `edit`, which was made to the version `base`, as an edit to the version that is in force now.
    pub(super) fn on_top_of_active(&self, edit: Candidate, base: Option<Digest>) -> Result<Candidate> {
        let (name, version) = (&edit.module.name, edit.module.digest);
        let active = self.engine.active()?.set.get(name).map(|module| module.digest);
        let Some(active) = active.filter(|&active| Some(active) != base && active != version) else {
            return Ok(edit);
        };
        let (package, entry) = (edit.artifact.package(), &edit.artifact.package().entry);
        // Versions may have been proposed from files with other names.
        let files_of = |version| {
            let artifact = self.engine.artifact(version)?;
            let mut files = artifact.package().files.clone();
            let main = files.remove(&artifact.package().entry);
            anyhow::Ok(Files(files.into_iter().chain(main.map(|main| (entry.clone(), main))).collect()))
        };
        let base = base.map(files_of).transpose()?.unwrap_or_default();
        let merged = merge(&base, &files_of(active)?, &files_of(version)?);
        let conflict = merged.conflicts.first().or(Some(name).filter(|_| !edit.built_here));
        let version = version.short();
        ensure!(
            conflict.is_none(),
            refusal!(
                "`{name}@{version}` conflicts with what was accepted after it was made: both change the same lines of `{}`",
                conflict.unwrap_or(name);
                "`sprag track --recover {name}@{version}` writes it to a folder, so that you can join the two by hand"
            )
        );
        let package = Package { files: merged.files.0, ..package.clone() };
        let place = place_of_both(&edit.artifact, &self.engine.artifact(active)?);
        let source =
            Source { path: name.into(), name: name.clone(), base: name.into(), package, built: None, place };
        let mut candidate = self.workshop.build(&source, Some(name))?;
        candidate.origin = edit.origin;
        Ok(candidate)
    }
}

/// A merged script imports from its project whatever either version did.
fn place_of_both(one: &Artifact, other: &Artifact) -> Option<String> {
    let texts = [one, other].map(|artifact| str::from_utf8(artifact.carried().0.get(Carried::PLACE)?).ok());
    let folder = texts.iter().flatten().next()?.split('\n').next()?;
    let imports: BTreeSet<_> = texts.iter().flatten().flat_map(|text| text.split('\n').skip(1)).collect();
    Some([folder].into_iter().chain(imports).collect::<Vec<_>>().join("\n"))
}
