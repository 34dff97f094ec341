//! Puts an edit in force on a person's word, together with whatever was accepted since it was made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use sprag_engine::{Candidate, Operator};
use sprag_model::{Artifact, Carried, Digest, Package};
use sprag_store::Actor;
use sprag_toolchain::Source;

use super::deliver::mark_delivered;
use super::disk::{Files, Place};
use super::ledger::{Ledger, lock_file};
use super::lines::merge;
use super::places::Watch;
use crate::{App, Options, explain, refusal};

/// How often an approval is tried, each time at the result of a call.
const TRIES: u8 = 3;

/// An edit that a person approved in their agent's host, and that is on disk. The ledger keeps it until it is in
/// force, so that neither a kill nor a full disk loses the approval.
#[derive(Clone, Serialize, Deserialize)]
pub struct Approval {
    root: PathBuf,
    name: String,
    form: String,
    episode: String,
    /// The version that was in force.
    base: Option<Digest>,
    /// Among the ledger's versions: the place's files, without the edits of agents that nobody approved.
    pub files: Digest,
    tries: u8,
}

impl Ledger {
    /// It includes any earlier approval for the place.
    pub fn approve(&mut self, root: &Path, watch: Watch, episode: &str) -> Result<()> {
        let files = self.state.trees[root].places[&watch.form].history.files_with(&self.versions, None)?;
        let (files, base) = (self.versions.put(&files)?, watch.active.map(|module| module.digest));
        let Watch { name, form, .. } = watch;
        self.state.approvals.retain(|earlier| earlier.name != name);
        self.state.approvals.push(Approval {
            root: root.into(),
            name,
            form,
            episode: episode.into(),
            base,
            files,
            tries: 0,
        });
        Ok(())
    }
}

/// Puts the approvals in force, and tells the user of any that cannot be. The edits stay on disk in any case.
pub fn accept_approved(store: &Path) -> Result<()> {
    let turn = lock_file(store, "approvals")?;
    turn.lock()?;
    let mut ledger = Ledger::open(store)?;
    let with_files = |it: &Approval| Ok((it.clone(), ledger.versions.get(it.files)?));
    let due = ledger.state.approvals.iter().map(with_files).collect::<Result<Vec<_>>>()?;
    ledger.state.approvals.iter_mut().for_each(|approval| approval.tries += 1);
    ledger.state.approvals.retain(|approval| approval.tries < TRIES);
    ledger.save()?;
    drop(ledger);
    for (approval, files) in due {
        let (accepted, mut ledger) = (approval.accept(store, files), Ledger::open(store)?);
        match accepted {
            Ok(()) => ledger.state.approvals.retain(|it| (&it.name, it.files) != (&approval.name, approval.files)),
            Err(error) if approval.tries == 0 => ledger.announce(&format!(
                "Your approval of the edit to `{}` was not logged: {}. If `sprag track` still lists it as changed, run \
                 `sprag track --accept`.",
                approval.form.trim_end_matches('/'),
                explain(&error)
            ))?,
            Err(_) => {}
        }
        ledger.save()?;
    }
    Ok(())
}

impl Approval {
    fn accept(&self, store: &Path, files: Files) -> Result<()> {
        let Self { root, name, form, episode, base, .. } = self;
        let operator = Operator::of(Actor::Operator).context("only the operator accepts an edit")?;
        let options =
            Options { in_hook: true, workspace: Some(root.clone()), ..Options::new(Actor::Operator) };
        let (app, reason) = (App::open(store, options)?, format!("the user approved the edit in {episode}"));
        let (store, place) = (app.engine.store(operator), Place::new(root, form.as_ref()));
        // An earlier try succeeded after all, or someone has decided otherwise since.
        if self.tries > 0 && store.active()?.set.get(name).map(|module| module.digest) != *base {
            return Ok(());
        }
        if files.0.is_empty() && base.is_some() {
            app.engine.retire(operator, name, &reason)?;
        } else if base.is_some() || files.is_skill() {
            let mut candidate = app.workshop.build(&place.source(files)?, Some(name))?;
            candidate.origin.episode = Some(episode.clone());
            if !store.tracked()?.contains_key(name) {
                store.write()?.track(Actor::Operator, name, Some(form))?;
            }
            app.put_in_force(operator, &candidate, &reason)?;
        }
        mark_delivered(store.folder(), &place, store.active()?.number)
    }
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
