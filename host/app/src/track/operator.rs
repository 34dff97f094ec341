//! The operator's side of tracked files: starting, listing and settling.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use sprag_engine::{Operator, Report};
use sprag_store::Actor;

use super::{Files, Place};
use crate::App;
use crate::output::replace_file;
use crate::refusal;

/// A tracked module, as the operator sees it.
#[derive(Serialize)]
pub struct TrackedModule {
    pub name: String,
    pub path: PathBuf,
    pub state: State,
    #[serde(skip)]
    place: Place,
}

sprag_model::keywords! {
    pub enum State { Admitted = "admitted", Changed = "changed", Missing = "missing", Retired = "retired" }
}

/// What to do with the modules that have changed on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Accept,
    Propose,
    Restore,
    Stop,
}

#[derive(Serialize)]
pub struct Recovered {
    pub name: String,
    pub folder: PathBuf,
    pub files: Vec<String>,
    /// The log entry that put the edit back.
    #[serde(skip)]
    pub seq: u64,
}

impl App {
    /// How each tracked module's files compare with its active version.
    pub fn tracked(&self) -> Result<Vec<TrackedModule>> {
        let store = self.records()?;
        let active = store.active()?.set;
        let compared = |(name, path): (String, PathBuf)| {
            let place = Place::new(&self.workspace, &path);
            let state = match active.get(&name).map(|module| place.admitted(&store, module)).transpose()? {
                None => State::Retired,
                Some(_) if !place.path.exists() => State::Missing,
                Some(admitted) if place.read(&admitted).0 == admitted => State::Admitted,
                Some(_) => State::Changed,
            };
            Ok(TrackedModule { name, path, state, place })
        };
        store.tracked()?.into_iter().map(compared).collect()
    }

    /// Puts the module at `path` in force as it is, and watches it.
    pub fn track(
        &self,
        operator: Operator,
        path: &Path,
        name: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Option<Report>> {
        let (store, given) = (self.engine.store(operator), sprag_toolchain::Source::read(path)?.name);
        let (name, real) = (name.unwrap_or(&given), path.canonicalize()?);
        let (form, tracked) = (Place::tracked_form(&self.workspace, &real)?, store.tracked()?);
        let known = tracked.get(name);
        if let Some(other) =
            known.filter(|other| **other != form && Place::new(&self.workspace, other).path.exists())
        {
            bail!(
                refusal!("`{name}` is the name of `{}`", other.display(); "give `{}` another with `--name`", path.display())
            );
        }
        let report =
            self.put_in_force(operator, &real, name, reason.unwrap_or("adopted by `sprag track`"))?;
        if known.is_none_or(|known| *known != form) {
            store.write()?.track(name, Some(&form))?;
        }
        Ok(report)
    }

    /// Acts on the modules that are `given`, by path or by name, or else on all.
    pub fn settle_tracked(
        &self,
        operator: Operator,
        action: Action,
        given: &[PathBuf],
        reason: Option<&str>,
    ) -> Result<Vec<Report>> {
        let (store, mut reports) = (self.engine.store(operator), Vec::new());
        for TrackedModule { name, place, state, .. } in &chosen(self.tracked()?, given)? {
            match (action, state) {
                (Action::Stop, _) => _ = store.write()?.track(name, None)?,
                (Action::Accept, State::Changed) => {
                    let reason = reason.unwrap_or("accepted by `sprag track`");
                    reports.extend(self.put_in_force(operator, &place.path, name, reason)?);
                }
                (Action::Propose, State::Changed) => {
                    reports
                        .push(self.propose(&self.workshop.candidate(&place.path, Some(name))?, &[])?.report);
                }
                (Action::Restore, State::Changed | State::Missing) => {
                    let admitted = place
                        .admitted(store, store.active()?.set.get(name).context("it was retired just now")?)?;
                    let (now, _) = place.read(&admitted);
                    store.write()?.put_back(Actor::Operator, name, &now.encode()?)?;
                    place.restore(&now, &admitted)?;
                }
                _ => {}
            }
        }
        Ok(reports)
    }

    /// Writes the last edit to `name` that was put back into a new folder, below the working directory.
    pub fn recover(&self, operator: Operator, name: &str) -> Result<Recovered> {
        let store = self.engine.store(operator);
        let (seq, files) =
            store.edits_put_back(name)?.pop().with_context(|| format!("no edit to `{name}` was put back"))?;
        let (files, folder) =
            (Files::decode(store.blob(files)?)?, PathBuf::from(format!("{name}.edit-{seq}")));
        std::fs::create_dir(&folder)
            .with_context(|| format!("cannot make the folder `{}`", folder.display()))?;
        files.0.iter().try_for_each(|(file, content)| replace_file(&folder.join(file), content))?;
        Ok(Recovered { name: name.to_owned(), folder, files: files.0.into_keys().collect(), seq })
    }

    /// None if this version is in force already.
    fn put_in_force(
        &self,
        operator: Operator,
        path: &Path,
        name: &str,
        reason: &str,
    ) -> Result<Option<Report>> {
        match self.engine.promote(operator, &self.workshop.candidate(path, Some(name))?, reason, false) {
            Err(sprag_engine::Error::AlreadyActive(_)) => Ok(None),
            report => Ok(Some(report.inspect(|_| self.keep_runtime())?)),
        }
    }
}

fn chosen(mut all: Vec<TrackedModule>, given: &[PathBuf]) -> Result<Vec<TrackedModule>> {
    let means = |given: &Path, module: &TrackedModule| {
        given == Path::new(&module.name)
            || std::path::absolute(given).is_ok_and(|path| sprag_live::real_path(&path) == module.place.path)
    };
    if let Some(unknown) = given.iter().find(|given| !all.iter().any(|module| means(given, module))) {
        bail!(refusal!("`{}` is not tracked", unknown.display(); "`sprag track` lists what is"));
    }
    all.retain(|module| given.is_empty() || given.iter().any(|given| means(given, module)));
    Ok(all)
}
