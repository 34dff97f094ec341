//! Whose a change is. It is first laid to the calls that were open, and their results then settle it.

use std::time::Duration;

use anyhow::Result;
use sprag_store::Store;

use super::commits;
use super::disk::Files;
use super::fingerprint::{Fingerprint, without};
use super::history::{Author, History, Suspect};
use super::lines::{differing, merge};
use super::places::Watch;
use super::reach::Reach;
use super::tree::{Ending, Observer, OpenCall};
use crate::git;

/// Hosts end a command after at most this long, so a later change is not that of a call that never reported.
const LONGEST_CALL: Duration = Duration::from_secs(10 * 60);
/// How many of agents' edits are remembered.
const EDITS_KEPT: usize = 256;

type Steps = Vec<(Author, Files)>;

impl Observer<'_> {
    /// Splits the change from `before` to `now` into steps, each with whoever may have made it. Also returns
    /// whether git brought all of it. `is_return` says that the place has held `now` before.
    pub fn attribute(
        &mut self,
        watch: &Watch,
        history: &History,
        mut before: Files,
        now: &Files,
        is_return: bool,
    ) -> Result<(Steps, bool)> {
        let mut steps = Vec::new();
        for call in 0..self.tree.calls.len() {
            let made = self.tree.calls[call].makes(&watch.form, &before);
            let Some(made) = made.filter(|made| *made != before) else { continue };
            let both = merge(&before, &made, now);
            if both.files.is_like(now) {
                // Where the same lines changed further, a person may have refused the call and done it differently.
                let suspects = self.tree.claim(&watch.form, &before, &made, both.conflicts.is_empty());
                let made = if made.is_like(now) { now.clone() } else { made };
                if suspects.iter().any(|suspect| suspect.likely) {
                    // A stash can take the edit away and bring it back before the call reports.
                    remember(self.edits, Fingerprint::of(differing(&before, &made), &[before]));
                }
                before = made;
                steps.push((Author::OneOf(suspects), before.clone()));
            }
        }
        // Where several writers changed one spot, a call's lines are not just where its input puts them. They are
        // then known by their words, and its step goes after the rest of the change.
        let (mut rest, mut last_steps) = (now.clone(), Vec::new());
        for call in 0..self.tree.calls.len() {
            let Some(made) = self.tree.calls[call].makes(&watch.form, &before) else { continue };
            let (meant, found) = (differing(&before, &made), differing(&before, &rest));
            let is_there =
                meant.iter().zip(&found).all(|(meant, found)| meant.iter().all(|it| found.contains(it)));
            let edit = Fingerprint::of(meant, std::slice::from_ref(&before));
            let others = without(std::slice::from_ref(&edit), &before, &rest, &before);
            if is_there && others != rest {
                let suspects = self.tree.claim(&watch.form, &before, &made, false);
                if suspects.iter().any(|suspect| suspect.likely) {
                    remember(self.edits, edit);
                }
                last_steps.push((Author::OneOf(suspects), std::mem::replace(&mut rest, others)));
            }
        }
        let now = &rest;
        let calls: Vec<_> =
            self.tree.calls.iter().filter_map(|call| Some((call, call.reach(&watch.form)?))).collect();
        let mut commands = calls.iter().filter(|(_, reach)| !matches!(reach, Reach::Tool(_))).peekable();
        let came_with_git = commands.peek().is_some() && {
            let moved =
                |call: &OpenCall| git::moves_since(self.root, call.reflog).iter().any(|it| !it.is_authored());
            commands.clone().all(|(_, reach)| **reach == Reach::Brings)
                || commands
                    .clone()
                    .any(|(call, reach)| is_return && call.runs_git && !matches!(reach, Reach::Command(_)))
                || (commands.any(|(call, _)| moved(call))
                    && commits::head_holds(self.root, &watch.place, &before, now))
        };
        let is_all_gits = came_with_git && steps.is_empty() && last_steps.is_empty();
        if came_with_git {
            let admitted = |module| watch.place.admitted(&Store::open(self.store)?, module);
            let mut admitted = watch.active.as_ref().map(admitted).transpose()?.unwrap_or_default();
            // A line that someone else wrote may not be accepted yet, and an agent must not remove it either.
            admitted.0.insert(String::new(), history.taken_by_agents(self.versions)?.join("\n").into());
            before = without(self.edits, &before, now, &admitted);
            steps.push((Author::Other, before.clone()));
        }
        let ([_, added], changed) = (differing(&before, now), watch.place.last_changed(now));
        let suspect = |(call, reach): &(&OpenCall, &Reach)| {
            let in_time = changed.is_none_or(|time| time <= call.began + LONGEST_CALL);
            let likely = match reach {
                Reach::Tool(Some(_)) => false,
                Reach::Command(text) if !added.is_empty() && added.iter().all(|line| text.contains(line)) => {
                    true
                }
                _ => came_with_git || (!call.attended && in_time),
            };
            Suspect { call: call.number, likely, described: false }
        };
        let suspects: Vec<_> = calls.iter().map(suspect).collect();
        if suspects.iter().any(|suspect| suspect.likely) {
            remember(self.edits, Fingerprint::of(differing(&before, now), &[before]));
        }
        steps.push((if suspects.is_empty() { Author::Other } else { Author::OneOf(suspects) }, now.clone()));
        steps.extend(last_steps.into_iter().rev());
        Ok((steps, is_all_gits))
    }

    /// Remembers what the call committed. It may have gone back to another branch since, leaving no trace on disk.
    pub fn note_commits(&mut self, call: usize) -> Result<()> {
        let commits = git::moves_since(self.root, self.tree.calls[call].reflog);
        for commit in commits.iter().filter(|commit| commit.is_authored()) {
            let known = self.watches.iter().map(|watch| self.files(watch)).collect::<Result<Vec<_>>>()?;
            let places = self.watches.iter().flat_map(|watch| watch.place.paths(self.names(watch)));
            let paths: Vec<_> =
                places.chain(self.folders.iter().map(|folder| self.root.join(folder))).collect();
            if paths.iter().any(|path| path.starts_with(self.root)) {
                remember(
                    self.edits,
                    Fingerprint::of(commits::differing(self.root, &commit.commit, &paths), &known),
                );
            }
        }
        Ok(())
    }

    /// Closes a call, and decides which of the changes that it spanned are its own. Returns the places in
    /// which it made an edit that the person approved. Call [`look`](Self::look) first.
    pub fn close(&mut self, call: usize, ending: Ending) -> Result<Vec<Watch>> {
        let (call, mut approved) = (self.tree.calls.remove(call), Vec::new());
        for watch in &self.watches {
            let Some(seen) = self.tree.places.get_mut(&watch.form) else { continue };
            let ran = match call.reach(&watch.form) {
                Some(Reach::Tool(_)) => ending == Ending::Succeeded && !call.found.contains(&watch.form),
                reach => reach.is_some() && ending != Ending::Unreported,
            };
            let mut is_approved = false;
            for history in [&mut seen.history].into_iter().chain(&mut seen.before_git) {
                let mut before = history.base;
                for step in &mut history.steps {
                    if let Author::OneOf(suspects) = &mut step.by
                        && let Some(at) = suspects.iter().position(|suspect| suspect.call == call.number)
                    {
                        let Suspect { likely, described, .. } = suspects.remove(at);
                        let is_own = likely || ran || (described && ending == Ending::Succeeded);
                        // An approval covers only what the person was shown, so no other call may have had a hand in it.
                        if is_own && call.asked && ending == Ending::Succeeded && suspects.is_empty() {
                            (step.by, is_approved) = (Author::Other, true);
                        } else if is_own {
                            step.by = Author::Agent(call.episode.clone());
                            let (old, new) = (self.versions.get(before)?, self.versions.get(step.after)?);
                            remember(self.edits, Fingerprint::of(differing(&old, &new), &[old]));
                        } else if suspects.is_empty() {
                            step.by = Author::Other;
                        }
                    }
                    before = step.after;
                }
                history.shorten();
            }
            approved.extend(is_approved.then(|| watch.clone()));
        }
        Ok(approved)
    }

    /// Closes the calls of a session that has moved on without their results.
    pub fn abandon_calls(&mut self, episode: &str) -> Result<()> {
        while let Some(call) = self.tree.calls.iter().position(|call| call.episode == episode) {
            self.close(call, Ending::Unreported)?;
        }
        Ok(())
    }
}

fn remember(edits: &mut Vec<Fingerprint>, edit: Fingerprint) {
    if !edit.is_empty() && !edits.contains(&edit) {
        edits.push(edit);
        edits.drain(..edits.len().saturating_sub(EDITS_KEPT));
    }
}
