//! Who changed a tracked place, step by step, since it last held no agent's edit.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sprag_model::Digest;

use super::disk::Files;
use super::ledger::Versions;
use super::lines::{differing, merge, without_returning};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Author {
    /// A person, someone's commit or Sprag itself. Such a change is never undone.
    Other,
    /// The agent of this episode.
    Agent(String),
    /// It happened while these calls were open. Their results will say whether any of them ran.
    OneOf(Vec<Suspect>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    /// The number of the open call.
    pub call: u64,
    /// Whether the change is the call's even if no result ever comes.
    pub likely: bool,
    /// Whether the change is just the one that the call's input describes.
    pub described: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub by: Author,
    pub after: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct History {
    pub base: Digest,
    pub steps: Vec<Step>,
}

impl History {
    /// What was last seen on disk.
    pub fn last(&self) -> Digest {
        self.steps.last().map_or(self.base, |step| step.after)
    }

    pub fn push(&mut self, by: Author, after: Digest) {
        if after != self.last() {
            self.steps.push(Step { by, after });
        }
        self.shorten();
    }

    /// Steps that nothing will undo, and that come before any that might be undone, become the base.
    pub fn shorten(&mut self) {
        let settled = self.steps.iter().take_while(|step| step.by == Author::Other).count();
        self.base = self.steps.drain(..settled).next_back().map_or(self.base, |step| step.after);
    }

    pub fn has_edits(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.by, Author::Agent(_)))
    }

    pub fn has_steps_of(&self, episode: &str) -> bool {
        self.steps.iter().any(|step| step.by.is(episode))
    }

    /// The history as if only the `kept` steps had been made.
    pub fn with_only(&self, versions: &Versions, kept: impl Fn(&Author) -> bool) -> Result<Self> {
        let mut replayed = Self { base: self.base, steps: Vec::new() };
        let mut before = versions.get(self.base)?;
        let mut files = before.clone();
        for step in &self.steps {
            let after = versions.get(step.after)?;
            if kept(&step.by) {
                files = merge(&before, &without_returning(&files, &before, &after), &after).files;
                replayed.push(step.by.clone(), versions.put(&files)?);
            }
            before = after;
        }
        Ok(replayed)
    }

    /// The lines of others that an agent, or a call that may be one's, has removed.
    pub fn taken_by_agents(&self, versions: &Versions) -> Result<Vec<String>> {
        let [_, others] = differing(&Files::default(), &self.files_with(versions, None)?);
        let (mut before, mut taken) = (self.base, Vec::new());
        for step in &self.steps {
            if step.by != Author::Other {
                let [removed, _] = differing(&versions.get(before)?, &versions.get(step.after)?);
                taken.extend(removed.into_iter().filter(|line| others.contains(line)));
            }
            before = step.after;
        }
        Ok(taken)
    }

    /// The files with every agent's edit undone, but that of `episode` if one is given.
    pub fn files_with(&self, versions: &Versions, episode: Option<&str>) -> Result<Files> {
        let kept = |by: &Author| *by == Author::Other || episode.is_some_and(|episode| by.is(episode));
        versions.get(self.with_only(versions, kept)?.last())
    }
}

impl Author {
    pub fn is(&self, episode: &str) -> bool {
        matches!(self, Self::Agent(name) if name == episode)
    }
}
