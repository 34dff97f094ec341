//! The record of what `sprag setup` has added to a project, and taking that out again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};
use sprag_engine::Operator;
use sprag_files::Checkout;
use sprag_hosts::Host;
use sprag_live::if_present;
use sprag_model::Digest;

use crate::App;
use crate::install::Change;
use crate::output::replace_file;
use crate::track::{Action, TrackedModule};

const REASON: &str = "undone by `sprag setup --undo`";
const EXCLUDE_COMMENT: &str = "# Sprag's hooks name paths of this machine.";

/// What was there before `setup`, or was added by hand, is not in it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Added {
    pub hosts: Vec<Host>,
    pub tracked: BTreeSet<PathBuf>,
    pub suite: Option<String>,
    /// The files that were made, each with the digest of what it holds but for Sprag's hooks.
    pub files: BTreeMap<PathBuf, Digest>,
    /// The lines that were added to git's own list of files to ignore.
    pub excluded: BTreeSet<String>,
}

impl Added {
    /// Each work tree that shares the store has its own.
    fn path(app: &App) -> PathBuf {
        let root = Digest::of(app.workspace.as_os_str().as_encoded_bytes());
        app.engine.folder().join("setup").join(root.short()).with_extension("json")
    }

    /// Any other `setup` of this work tree waits until the file is dropped.
    pub(super) fn lock(app: &App) -> Result<File> {
        let path = Self::path(app).with_extension("lock");
        fs::create_dir_all(path.with_file_name(""))?;
        let file = File::options().append(true).create(true).open(path)?;
        Ok(file.lock().map(|()| file)?)
    }

    pub(super) fn read(app: &App) -> Result<Self> {
        let path = Self::path(app);
        let read = || {
            anyhow::Ok(if_present(fs::read(&path))?.map(|json| serde_json::from_slice(&json)).transpose()?)
        };
        Ok(read().with_context(|| format!("cannot read `{}`", path.display()))?.unwrap_or_default())
    }

    pub(super) fn write(&self, app: &App) -> Result<()> {
        replace_file(&Self::path(app), &serde_json::to_vec(self)?)
    }

    /// Has git ignore `file` on this machine only.
    pub(super) fn exclude(&mut self, app: &App, file: &Path) -> Result<()> {
        let Some(checkout) = Checkout::around(file).next() else { return Ok(()) };
        let (list, line) =
            (exclude_list(&checkout), format!("/{}", file.strip_prefix(&checkout.top)?.display()));
        let mut text = if_present(fs::read_to_string(&list))?.unwrap_or_default();
        for line in [EXCLUDE_COMMENT, &line] {
            if text.lines().all(|known| known != line) {
                text +=
                    &format!("{}{line}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
                self.excluded.insert(line.to_owned());
            }
        }
        self.write(app)?;
        replace_file(&list, text.as_bytes())
    }
}

fn exclude_list(checkout: &Checkout) -> PathBuf {
    checkout.repository.join("info/exclude")
}

impl App {
    /// Takes out what `setup` added, and returns that. The store stays, and so does any file that has changed since.
    pub fn undo_setup(&self, operator: Operator) -> Result<Added> {
        let _turn = Added::lock(self)?;
        let added = Added::read(self)?;
        for &host in &added.hosts {
            Change::uninstalling(host, &self.workspace)?.apply(operator)?;
        }
        if let Some(suite) = &added.suite
            && self.suites()?.iter().any(|tracked| tracked.name == *suite)
        {
            self.stop_suite(operator, suite)?;
        }
        // A skills folder takes its skills with it, but a kill may have left some.
        let ours = || {
            let ours =
                |module: &TrackedModule| added.tracked.iter().any(|path| module.path.starts_with(path));
            anyhow::Ok(self.tracked()?.into_iter().filter(ours).min_by_key(|module| module.path.clone()))
        };
        while let Some(TrackedModule { name, .. }) = ours()? {
            // A checker stays in force when it is no longer tracked, and could then not be found again.
            if self.engine.active()?.set.get(&name).is_some() {
                self.engine.retire(operator, &name, REASON)?;
            }
            self.settle_tracked(operator, Action::Stop, &[name.into()], Some(REASON))?;
        }
        for (file, digest) in &added.files {
            if if_present(fs::read(file))?.is_some_and(|content| Digest::of(content) == *digest) {
                fs::remove_file(file)?;
            }
            // A folder that holds anything else cannot be removed.
            let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.workspace));
            folders.for_each(|folder| _ = fs::remove_dir(folder));
        }
        if let Some(list) = Checkout::around(&self.workspace).next().map(|checkout| exclude_list(&checkout))
            && let Some(text) = if_present(fs::read_to_string(&list))?.filter(|_| !added.excluded.is_empty())
        {
            let kept = text.split_inclusive('\n').filter(|line| !added.excluded.contains(line.trim_end()));
            replace_file(&list, kept.collect::<String>().as_bytes())?;
        }
        if_present(fs::remove_file(Added::path(self)))?;
        Ok(added)
    }
}
