//! Runs that Sprag recorded while they happened.
//!
//! Such a run is the truth about its name. A transcript of it, or of one of its subagents, tells the
//! same story in other words, so it is never stored beside it.

use std::collections::BTreeMap;

use serde_json::Value;
use sprag_model::{Block, Packed};

use crate::columns::{Json, number};
use crate::episodes::select_episodes;
use crate::{Arrival, Filed, Result, Store, StoredEpisode, Transaction};

/// The calls of an episode that would have been blocked, but for shadow mode, by rising index.
pub type Shadowed = Vec<(u32, Block)>;

/// What is kept of a live run besides its events. No guest sees it.
#[derive(Default)]
pub struct RunNotes {
    pub shadowed: Shadowed,
    pub notes: BTreeMap<String, Value>,
}

/// Selects episodes of which the operator has said nothing and on which no decision rests.
const UNCLAIMED: &str = "label IS NULL AND marks IS NULL AND name NOT IN (SELECT episode FROM cases)";

/// The session that `name` would belong to, were it a subagent's: `HOST/SESSION/AGENT`.
pub(crate) fn session_of(name: &str) -> Option<&str> {
    name.rsplit_once('/').map(|(session, _)| session).filter(|session| session.contains('/'))
}

impl Store {
    /// What is stored of the run of this name, so that it can go on.
    pub fn recorded_run(&self, name: &str) -> Result<Option<(Packed, RunNotes)>> {
        self.snapshot(|| {
            let Some(stored) = self.newest_of(name)? else { return Ok(None) };
            let notes = self.run_notes(&stored)?.unwrap_or_default();
            Ok(Some((self.packed(&stored)?, RunNotes { shadowed: self.shadowed(&stored)?, notes })))
        })
    }

    /// The notes of a live run. None for an episode that was imported.
    pub fn run_notes(&self, episode: &StoredEpisode) -> Result<Option<BTreeMap<String, Value>>> {
        let notes = self.first("SELECT notes FROM recorded WHERE id = ?", [episode.id], |row| row.get(0))?;
        Ok(notes.map(|Json(notes)| notes))
    }

    pub fn shadowed(&self, episode: &StoredEpisode) -> Result<Shadowed> {
        let sql = "SELECT call, block FROM shadowed WHERE episode = ? ORDER BY call";
        self.all(sql, [episode.id], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    /// How many calls each rule would have blocked in shadow mode.
    pub fn shadowed_by_rule(&self) -> Result<Vec<(String, u64)>> {
        let sql = "SELECT block ->> 'rule', count(*) FROM shadowed GROUP BY 1 ORDER BY 2 DESC, 1";
        self.all(sql, [], |row| Ok((row.get(0)?, number(row, 1)?)))
    }

    /// The live run of which `name` is a transcript, and whether that is the run's own and no subagent's.
    pub fn recorded_as(&self, name: &str) -> Result<Option<(StoredEpisode, bool)>> {
        let sql = select_episodes!(
            " FROM episodes WHERE origin = ? AND id IN (SELECT id FROM recorded) ORDER BY id DESC LIMIT 1"
        );
        for origin in [Some(name), session_of(name)].into_iter().flatten() {
            if let Some(run) = self.first(sql, [origin], StoredEpisode::read)? {
                return Ok(Some((run, origin == name)));
            }
        }
        Ok(None)
    }

    fn newest_of(&self, origin: &str) -> Result<Option<StoredEpisode>> {
        let sql = select_episodes!(" FROM episodes WHERE origin = ? ORDER BY id DESC LIMIT 1");
        self.first(sql, [origin], StoredEpisode::read)
    }

    pub(crate) fn has_recorded_runs(&self) -> Result<bool> {
        Ok(self.first("SELECT 1 FROM recorded LIMIT 1", [], |_| Ok(()))?.is_some())
    }
}

impl Transaction<'_> {
    /// Files a live run in the place of its earlier state. Also returns the names of the transcripts
    /// of its subagents that were imported while it ran, and that it replaces too.
    pub fn file_run(&mut self, mut run: Arrival, beside: &RunNotes) -> Result<(Filed, Vec<String>)> {
        let origin = run.name.clone();
        if self.is_forgotten(&origin)? {
            return Ok((Filed::Forgotten, Vec::new()));
        }
        let filed = match self.newest_of(&origin)? {
            None => Filed::Added(self.insert(self.free_name(origin.clone(), run.digest)?, run)?),
            Some(stored) => {
                let (packed, notes) = (self.packed(&stored)?, self.run_notes(&stored)?);
                let same_files = run.workspace.is_none_or(|tree| stored.workspace == Some(tree));
                if packed == run.packed
                    && same_files
                    && notes.as_ref().is_none_or(|notes| *notes == beside.notes)
                {
                    return Ok((Filed::Known(stored.name), Vec::new()));
                }
                run.task = stored.task.clone();
                // A live run's earlier state need not be a prefix: a secret in it may have been recognised since.
                let is_earlier_state = notes.is_some() || packed.is_prefix_of(&run.packed);
                // A transcript that was imported meanwhile speaks for this run if it has all its calls.
                if packed == run.packed || (!is_earlier_state && stored.calls == run.calls()) {
                    run.annotations.label = stored.annotations.label;
                }
                self.make_way(&stored, &mut run)?;
                if !is_earlier_state && stored.calls != run.calls() {
                    run.annotations.marks.clear();
                }
                Filed::Grown(self.insert(stored.name, run)?)
            }
        };
        let id: i64 = self.db.query_one("SELECT max(id) FROM episodes", [], |row| row.get(0))?;
        self.run("INSERT INTO recorded VALUES (?, ?)", (id, Json(&beside.notes)))?;
        for (call, block) in &beside.shadowed {
            self.run("INSERT INTO shadowed VALUES (?, ?, ?)", (id, call, Json(block)))?;
        }
        let subagents = format!(
            "DELETE FROM episodes WHERE origin > ?1 || '/' AND origin < ?1 || '0' AND id NOT IN (SELECT id FROM recorded)
             AND {UNCLAIMED} RETURNING name"
        );
        Ok((filed, self.all(&subagents, [origin], |row| row.get(0))?))
    }

    /// Removes the live runs that are unclaimed, but for the newest `keep` and those that have `resumed`.
    /// It waits until a tenth more have gathered, as the caller must then [sweep](Self::sweep) the blobs.
    pub fn expire(&self, keep: u32, resumed: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        // Finding the unclaimed ones reads every case of every proposal.
        let runs = self.db.query_one("SELECT count(*) FROM recorded", [], |row| number(row, 0))?;
        if runs <= u64::from(keep) + u64::from(keep / 10) {
            return Ok(Vec::new());
        }
        let sql = format!(
            "SELECT name, origin FROM recorded JOIN episodes USING (id) WHERE {UNCLAIMED}
             ORDER BY id DESC LIMIT -1 OFFSET ?"
        );
        let mut old: Vec<(String, String)> = self.all(&sql, [keep], |row| Ok((row.get(0)?, row.get(1)?)))?;
        old.retain(|(_, origin)| !resumed(origin));
        if old.len() <= keep as usize / 10 {
            return Ok(Vec::new());
        }
        let remove = |(name, _)| self.run("DELETE FROM episodes WHERE name = ?", [&name]).map(|_| name);
        old.into_iter().rev().map(remove).collect()
    }
}
