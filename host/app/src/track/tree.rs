//! The tracked places of one workspace, and the calls that are open in it.
//!
//! A place is looked at before and after each call that could change it. A change that no such call spans
//! is not an agent's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_model::Digest;
use sprag_store::Roster;

use super::disk::{Files, Place};
use super::fingerprint::Fingerprint;
use super::history::{Author, History, Suspect};
use super::ledger::{Ledger, Versions};
use super::places::{Watch, skills_folders, watched};
use super::reach::Reach;

/// How many earlier contents of a place are remembered.
const CONTENTS_KEPT: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    /// By the path as the store has it.
    pub places: BTreeMap<String, Seen>,
    pub calls: Vec<OpenCall>,
    /// The skills folders that have been looked at, in which any other skill is new.
    folders: BTreeSet<String>,
    calls_opened: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub history: History,
    /// The names of the files when they were last read, and their metadata if that can show any later change.
    pub names: Vec<String>,
    stamp: Option<Digest>,
    /// What it held before, newest last. `git stash pop` returns to one of these.
    earlier: Vec<Digest>,
    /// The history as it was before the last change, if git made that. When git undoes it, as after a stash or a
    /// look at another branch, every line is again whose it was.
    #[serde(default)]
    pub before_git: Option<History>,
}

/// A call that was let through and has not reported yet.
#[derive(Serialize, Deserialize)]
pub struct OpenCall {
    pub number: u64,
    pub episode: String,
    pub id: String,
    pub began: SystemTime,
    /// Where the reflog ended then.
    pub reflog: u64,
    /// A person may refuse it, and hosts report nothing then.
    pub attended: bool,
    /// The person was asked about its edit.
    pub asked: bool,
    pub runs_git: bool,
    /// By the path of each place or skills folder that it could change.
    pub reach: BTreeMap<String, Reach>,
    /// The places that were there when it began. Its reach on a skills folder stands for any other in that.
    pub known: BTreeSet<String>,
    /// The places in which its change has been seen, but may have been that of another call with the same input.
    #[serde(default)]
    pub found: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Succeeded,
    /// It ran, or may have.
    Failed,
    Unreported,
}

impl OpenCall {
    /// What it would make of the place, if its input spells that out.
    pub fn makes(&self, form: &str, before: &Files) -> Option<Files> {
        let Some(Reach::Tool(Some(rewrite))) = self.reach.get(form) else { return None };
        rewrite.apply(before)
    }

    pub fn reach(&self, form: &str) -> Option<&Reach> {
        let folder = form.trim_end_matches('/').rfind('/').map(|at| &form[..=at]);
        self.reach.get(form).or_else(|| self.reach.get(folder.filter(|_| !self.known.contains(form))?))
    }
}

impl Tree {
    pub fn versions(&self) -> impl Iterator<Item = Digest> {
        let histories = self.places.values().flat_map(|seen| seen.before_git.iter().chain([&seen.history]));
        histories.flat_map(|history| history.steps.iter().map(|step| step.after).chain([history.base]))
    }

    pub fn open(&mut self, call: OpenCall) {
        self.calls_opened += 1;
        self.calls.push(OpenCall { number: self.calls_opened, ..call });
    }

    /// The calls that describe the change from `before` to `made`, which has been found on disk. Unless that
    /// `is_sure`, a call that a person may have refused is not likely to have made it.
    pub fn claim(&mut self, form: &str, before: &Files, made: &Files, is_sure: bool) -> Vec<Suspect> {
        let describes = |call: &&mut OpenCall| call.makes(form, before).as_ref() == Some(made);
        let mut calls: Vec<_> = self.calls.iter_mut().filter(describes).collect();
        match &mut calls[..] {
            // Its one change is found, so it made no other.
            [only] => _ = only.reach.remove(form),
            several => several.iter_mut().for_each(|call| _ = call.found.insert(form.to_owned())),
        }
        let suspect = |call: &mut OpenCall| Suspect {
            call: call.number,
            likely: is_sure || !call.attended,
            described: true,
        };
        calls.into_iter().map(suspect).collect()
    }

    /// The episodes that have an open call or an edit here.
    pub fn episodes(&self) -> impl Iterator<Item = &String> {
        let steps = self.places.values().flat_map(|seen| &seen.history.steps);
        let editing =
            steps.filter_map(|step| if let Author::Agent(name) = &step.by { Some(name) } else { None });
        editing.chain(self.calls.iter().map(|call| &call.episode))
    }
}

/// One workspace, with the ledger held.
pub struct Observer<'a> {
    pub store: &'a Path,
    pub root: &'a Path,
    pub watches: Vec<Watch>,
    pub tree: &'a mut Tree,
    pub versions: &'a Versions,
    pub edits: &'a mut Vec<Fingerprint>,
    pub folders: Vec<String>,
}

impl Ledger {
    /// `expected` are paths that are about to be written.
    pub fn observer<'a>(
        &'a mut self,
        store: &'a Path,
        roster: &Roster,
        root: &'a Path,
        expected: &[PathBuf],
    ) -> Observer<'a> {
        let tree = self.state.trees.entry(root.to_owned()).or_default();
        let edited = tree.places.iter().filter(|(_, seen)| !seen.history.steps.is_empty());
        let edited = edited.map(|(form, _)| Place::new(root, form.as_ref()).file(Files::SKILL));
        let expected: Vec<_> = edited.chain(expected.iter().cloned()).collect();
        let watches = watched(&roster.tracked, &roster.active.set, root, &expected);
        tree.places.retain(|form, _| watches.iter().any(|watch| watch.form == *form));
        let folders = skills_folders(&roster.tracked).cloned().collect();
        Observer {
            store,
            root,
            watches,
            tree,
            versions: &self.versions,
            edits: &mut self.state.edits,
            folders,
        }
    }
}

impl Observer<'_> {
    /// What the place held when it was last looked at.
    pub fn files(&self, watch: &Watch) -> Result<Files> {
        let seen = self.tree.places.get(&watch.form);
        seen.map_or_else(|| Ok(Files::default()), |seen| self.versions.get(seen.history.last()))
    }

    pub fn names(&self, watch: &Watch) -> &[String] {
        self.tree.places.get(&watch.form).map_or(&[], |seen| &seen.names)
    }

    /// Adds what has changed on disk to the history of each place.
    pub fn look(&mut self) -> Result<()> {
        for watch in self.watches.clone() {
            let seen = self.tree.places.get(&watch.form);
            let stamp = watch.place.stamp(self.names(&watch));
            if stamp.is_some() && seen.is_some_and(|seen| seen.stamp == stamp) {
                continue;
            }
            let before = self.files(&watch)?;
            let now = watch.place.read(&before);
            let is_new_skill = self.tree.folders.iter().any(|folder| watch.form.starts_with(folder));
            let mut seen = match self.tree.places.remove(&watch.form) {
                Some(seen) => seen,
                None => {
                    let base = self.versions.put(if is_new_skill { &before } else { &now })?;
                    let history = History { base, steps: Vec::new() };
                    Seen { history, names: Vec::new(), stamp: None, earlier: Vec::new(), before_git: None }
                }
            };
            let (last, digest) = (seen.history.last(), self.versions.put(&now)?);
            if digest != last {
                let is_return = seen.earlier.contains(&digest);
                let (steps, is_gits) = self.attribute(&watch, &seen.history, before, &now, is_return)?;
                let before_git =
                    std::mem::replace(&mut seen.before_git, is_gits.then(|| seen.history.clone()));
                match before_git.filter(|history| is_gits && history.last() == digest) {
                    Some(history) => seen.history = history,
                    None => {
                        for (by, files) in steps {
                            seen.history.push(by, self.versions.put(&files)?);
                        }
                    }
                }
                seen.earlier.push(last);
                seen.earlier.drain(..seen.earlier.len().saturating_sub(CONTENTS_KEPT));
            }
            (seen.names, seen.stamp) = (now.0.into_keys().collect(), stamp);
            self.tree.places.insert(watch.form, seen);
        }
        self.tree.folders = self.folders.iter().cloned().collect();
        Ok(())
    }

    /// Forgets who changed the place, so that nothing of what is there now will be undone.
    pub fn take_as_it_is(&mut self, form: &str) -> Result<()> {
        self.look()?;
        if let Some(Seen { history, before_git, .. }) = self.tree.places.get_mut(form) {
            *before_git = None;
            *history = History { base: history.last(), steps: Vec::new() };
        }
        Ok(())
    }

    /// Writes `wanted` over what was last seen, as a change of nobody's agent.
    pub fn write(&mut self, watch: &Watch, wanted: &Files) -> Result<()> {
        watch.place.restore(&self.files(watch)?, wanted)?;
        if let Some(seen) = self.tree.places.get_mut(&watch.form) {
            seen.before_git = None;
            seen.history.push(Author::Other, self.versions.put(wanted)?);
        }
        Ok(())
    }
}
