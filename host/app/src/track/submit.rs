//! Takes an agent's edit off the disk, and keeps it until it has been decided.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_model::{Digest, Hasher};
use sprag_store::{Roster, Store};

use super::commits;
use super::disk::Place;
use super::history::Author;
use super::ledger::Ledger;
use super::lines::{differing, merge};
use super::places::Watch;
use super::tree::Observer;
use super::weigh::Verdict;
use crate::explain;

/// An edit that was put back.
#[derive(Clone, Serialize, Deserialize)]
pub struct Submission {
    pub id: String,
    pub name: String,
    pub root: PathBuf,
    /// The path as the store has it.
    pub form: String,
    pub episode: String,
    /// The version that was in force.
    pub base: Option<Digest>,
    /// Among the ledger's versions: the files that were overwritten, and those for the gate if there are any.
    pub overwritten: Digest,
    pub proposed: Option<Digest>,
    /// It stays on disk: it only restores the version of a rule or checker that judges in any case.
    #[serde(default)]
    pub stays: bool,
    /// See [`Place::script_place`].
    pub script_place: Option<String>,
    /// Its agent ran confined, so a runner has to be confined in the same way.
    pub confined: bool,
    /// None until the gate has weighed it on the recordings. After that it waits for fresh runs.
    pub version: Option<Digest>,
    /// How its runs stand.
    pub note: Option<String>,
    /// Why a run of a held-out task failed, which only the operator may read.
    pub held_out_cause: Option<String>,
    /// Its runs ended without a decision, and start again only when the operator changes a setting.
    pub halted: bool,
}

impl Submission {
    pub fn versions(&self) -> impl Iterator<Item = Digest> {
        [self.overwritten].into_iter().chain(self.proposed)
    }

    pub fn place(&self) -> Place {
        Place::new(&self.root, self.form.as_ref())
    }

    pub fn shown(&self) -> &str {
        self.form.trim_end_matches('/')
    }
}

pub struct PutBack {
    pub submission: Submission,
    /// A commit that holds the edit.
    commit: Option<String>,
    /// Why the edit is still on disk.
    failure: Option<String>,
}

/// Closes the session's calls, and puts back its edits in every workspace.
pub fn put_back(ledger: &mut Ledger, store: &Path, roster: &Roster, episode: &str) -> Result<Vec<PutBack>> {
    let trees = ledger.state.trees.iter().filter(|(_, tree)| tree.episodes().any(|name| name == episode));
    let (roots, mut edits): (Vec<_>, _) = (trees.map(|(root, _)| root.clone()).collect(), Vec::new());
    for root in &roots {
        let mut observer = ledger.observer(store, roster, root, &[]);
        observer.look()?;
        observer.abandon_calls(episode)?;
        for watch in observer.watches.clone() {
            let Some(submission) = ledger.observer(store, roster, root, &[]).submission(&watch, episode)?
            else {
                continue;
            };
            // The edit is kept before anything on disk is touched. If this process dies, the next finds it again.
            ledger.state.submissions.retain(|earlier| earlier.id != submission.id);
            ledger.state.submissions.push(submission.clone());
            ledger.save_durably()?;
            edits.push(ledger.observer(store, roster, root, &[]).undo(&watch, submission)?);
        }
    }
    // If git brings back an edit that it had taken away, that is the doing of the session which runs it then.
    for seen in ledger.state.trees.values_mut().flat_map(|tree| tree.places.values_mut()) {
        seen.before_git.take_if(|history| history.has_steps_of(episode));
    }
    ledger.save().map(|()| edits)
}

impl Observer<'_> {
    /// None if the session has left nothing here to decide on.
    fn submission(&mut self, watch: &Watch, episode: &str) -> Result<Option<Submission>> {
        let (versions, Some(seen)) = (self.versions, self.tree.places.get(&watch.form)) else {
            return Ok(None);
        };
        if !seen.history.has_steps_of(episode) {
            return Ok(None);
        }
        let (before, edited) =
            (seen.history.files_with(versions, None)?, seen.history.files_with(versions, Some(episode))?);
        let admitted =
            watch.active.as_ref().map(|module| watch.place.admitted(&Store::open(self.store)?, module));
        let admitted = admitted.transpose()?.unwrap_or_default();
        if edited == before || (watch.active.is_none() && !edited.is_skill()) {
            self.leave(watch, episode);
            return Ok(None);
        }
        let stays = edited == admitted && !watch.is_text();
        let (overwritten, proposed) = if edited == admitted {
            // The agent went back to the version in force, over changes that a person had not accepted yet. A host
            // reads a text from the disk, so there those changes were in effect.
            (if stays { versions.put(&before)? } else { seen.history.last() }, None)
        } else {
            // A person's own changes to a text are not the agent's to be judged on. Code may depend on them.
            let ([removed, _], [_, persons]) = (differing(&before, &edited), differing(&admitted, &before));
            let is_separate =
                watch.is_text() && watch.active.is_some() && !removed.iter().any(|it| persons.contains(it));
            let alone = is_separate.then(|| merge(&before, &admitted, &edited).files);
            (seen.history.last(), Some(versions.put(&alone.filter(|it| *it != admitted).unwrap_or(edited))?))
        };
        Ok(Some(Submission {
            id: Hasher::new("sprag submission")
                .part(&watch.name)
                .part(episode)
                .part(overwritten.0)
                .finish()
                .short(),
            name: watch.name.clone(),
            root: self.root.to_owned(),
            form: watch.form.clone(),
            episode: episode.to_owned(),
            base: watch.active.as_ref().map(|module| module.digest),
            overwritten,
            proposed,
            stays,
            script_place: watch.place.script_place(),
            confined: sprag_confine::works_for_agent(),
            version: None,
            note: None,
            held_out_cause: None,
            halted: false,
        }))
    }

    /// Lets the session's steps stand.
    fn leave(&mut self, watch: &Watch, episode: &str) {
        let Some(seen) = self.tree.places.get_mut(&watch.form) else { return };
        seen.before_git = None;
        seen.history
            .steps
            .iter_mut()
            .filter(|step| step.by.is(episode))
            .for_each(|step| step.by = Author::Other);
        seen.history.shorten();
    }

    fn undo(&mut self, watch: &Watch, submission: Submission) -> Result<PutBack> {
        let (episode, now) = (&submission.episode, self.files(watch)?);
        let seen = self.tree.places.get_mut(&watch.form).filter(|_| !submission.stays);
        let Some(seen) = seen else {
            self.leave(watch, episode);
            return Ok(PutBack { submission, commit: None, failure: None });
        };
        let history = seen.history.with_only(self.versions, |by| !by.is(episode))?;
        let wanted = self.versions.get(history.last())?;
        let is_committed = commits::head_holds(self.root, &watch.place, &wanted, &now);
        let commit = is_committed.then(|| commits::last_commit(self.root, &watch.place)).flatten();
        let restored =
            watch.place.restore(&now, &wanted).map(|()| (seen.history, seen.before_git) = (history, None));
        Ok(PutBack { submission, commit, failure: restored.err().map(|error| explain(&error)) })
    }
}

impl PutBack {
    fn remarks(&self, verdict: &Verdict) -> String {
        let commit = self.commit.as_ref().filter(|_| !verdict.in_force);
        let commit = commit.map(|commit| format!(" Commit {commit} still holds the edit."));
        let failure =
            self.failure.as_ref().map(|cause| format!(" It could not be taken off the disk: {cause}."));
        commit.into_iter().chain(failure).collect()
    }

    pub fn for_agent(&self, verdict: &Verdict) -> Option<String> {
        let Verdict { decision, details, next, in_force, .. } = verdict;
        let is_back = !in_force && self.failure.is_none();
        let back =
            if is_back { "The earlier version is back on disk; do not repeat the same edit. " } else { "" };
        let (path, remarks) = (self.submission.shown(), self.remarks(verdict));
        let message = format!("your edit to `{path}` {decision}.{details}\n  {back}{next}{remarks}");
        (!self.submission.stays).then(|| message.trim_end().to_owned())
    }

    pub fn for_user(&self, verdict: &Verdict) -> String {
        verdict.announcement(&self.submission) + &self.remarks(verdict)
    }
}
