//! Finds the episodes in which provisional rules objected.
//!
//! Objections lie within recordings, and opening every one at each look would be too slow. So one row of
//! `meta` indexes them, up to an episode id. It holds only numbers and digests, and can be made again.

use serde::{Deserialize, Serialize};
use sprag_gate::heal::Course;
use sprag_gate::probation::{Objected, Record, Testimony};
use sprag_model::{Digest, Fraction, HostError, Module};

use crate::columns::Json;
use crate::{Change, Error, Result, Store, StoredEpisode, Transaction};

/// The index is written again once this many episodes lie past it.
const STALE_EPISODES: i64 = 32;

/// How a rule's probation ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub name: String,
    pub digest: Digest,
    pub record: Record,
    /// The episodes that speak against it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub episodes: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Objections {
    /// The id of the first episode that has not been read.
    next: i64,
    /// An episode's id, the version that objected in it, and to what.
    found: Vec<(i64, Digest, Vec<Objected>)>,
    #[serde(skip)]
    is_stale: bool,
}

impl Objections {
    /// A version that comes into force again starts with no evidence, or a rollback could not restore it.
    pub fn forget(&mut self, version: Digest) {
        self.found.retain(|(_, objected, _)| *objected != version);
    }
}

impl Store {
    /// The index, brought up to date in memory.
    pub fn objections(&self) -> Result<Objections> {
        let sql = "SELECT value FROM meta WHERE key = 'objections'";
        let stored = self.first(sql, [], |row| Ok(row.get::<_, Json<Objections>>(0)?.0))?;
        let (mut index, end, blobs) = (stored.unwrap_or_default(), self.episode_ids()?.end, self.blobs());
        index.is_stale = end - index.next >= STALE_EPISODES;
        let damaged = |cause: HostError| Error::Damaged(cause.to_string());
        for episode in self.episodes_in(index.next..end)? {
            let recording = self.recording(&episode, &blobs)?;
            let mut all = recording.objections().map_err(damaged)?;
            all.sort_by_key(|objection| objection.version);
            for of_one in all.chunk_by(|a, b| a.version == b.version) {
                let objected = of_one.iter().map(|objection| Objected {
                    call: objection.call,
                    insisted: objection.insisted_at.map(|call| (call, recording.call(call).succeeded())),
                });
                index.found.push((episode.id, of_one[0].version, objected.collect()));
            }
        }
        index.next = end.max(index.next);
        Ok(index)
    }

    /// What each episode in which `rule` objected says of it, oldest first. An episode that has grown has a
    /// new id, so it speaks once.
    pub fn testimonies(
        &self,
        index: &Objections,
        rule: &Module,
        pass_score: Fraction,
    ) -> Result<Vec<(StoredEpisode, Testimony)>> {
        let mut all = Vec::new();
        for (id, _, objections) in index.found.iter().filter(|(_, version, _)| *version == rule.digest) {
            let Some(episode) = self.episodes_in(*id..id + 1)?.pop() else { continue };
            let sql = "SELECT coalesce(notes -> ?, '{}'), notes ->> ? FROM recorded WHERE id = ?";
            let scored = self.first(sql, (Course::NOTE, Course::SUITES_NOTE, id), |row| {
                Ok(row.get::<_, Json<Course>>(0)?.0.ending(row.get(1)?, pass_score))
            })?;
            let ended = episode.annotations.label.or(scored.flatten());
            let testimony = Testimony::of(objections, &episode.annotations.marks, ended);
            all.push((episode, testimony));
        }
        Ok(all)
    }

    /// Saves later looks some work. It does nothing while another process writes.
    pub fn refresh_objections(&self, index: &Objections) -> Result<()> {
        let Some(writing) = index.is_stale.then(|| self.try_write()).transpose()?.flatten() else {
            return Ok(());
        };
        writing.keep_objections(&writing.objections()?)?;
        Ok(writing.sql.commit()?)
    }

    /// The rules that were withdrawn, each with the number of its log entry, oldest first.
    pub fn withdrawals(&self) -> Result<Vec<(u64, Ended)>> {
        let sql = "SELECT body FROM log WHERE moves AND body GLOB '*\"action\":\"withdraw\"*' ORDER BY seq";
        let entries: Vec<crate::Entry> = self.all(sql, [], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        let ended = |entry: crate::Entry| match entry.change {
            Change::Withdraw(ended) => Some((entry.seq, ended)),
            _ => None,
        };
        Ok(entries.into_iter().filter_map(ended).collect())
    }

    /// Whether this version of a module was in force when the module was retired, and has not been since.
    pub fn was_retired(&self, version: Digest) -> Result<bool> {
        let sql = "SELECT body FROM log WHERE moves AND body GLOB '*\"action\":\"retire\"*'
                   AND seq > (SELECT coalesce(max(seq), 0) FROM proposals WHERE digest = ? AND activated)";
        let entries: Vec<crate::Entry> = self.all(sql, [version.0], |row| Ok(row.get::<_, Json<_>>(0)?.0))?;
        for entry in entries {
            if let (Change::Retire { name, .. }, Some(made)) = (&entry.change, entry.generation) {
                let before = self.generation(made.number.saturating_sub(1))?.set;
                if before.get(name).is_some_and(|module| module.versions().any(|it| it.digest == version)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Those after which no other version of the rule has come into force.
    pub fn unanswered_withdrawals(&self) -> Result<Vec<Ended>> {
        let mut open = Vec::new();
        for (seq, ended) in self.withdrawals()? {
            let sql = "SELECT 1 FROM proposals WHERE name = ? AND activated AND seq > ?";
            let answered = self.first(sql, (&ended.name, seq.cast_signed()), |_| Ok(()))?;
            open.extend(answered.is_none().then_some(ended));
        }
        Ok(open)
    }
}

impl Transaction<'_> {
    /// No earlier episode can hold an objection of a rule that is only now provisional.
    pub(crate) fn begin_probation(&self) -> Result<()> {
        self.keep_objections(&Objections { next: self.episode_ids()?.end, ..Objections::default() })
    }

    pub fn keep_objections(&self, index: &Objections) -> Result<()> {
        self.run("INSERT OR REPLACE INTO meta VALUES ('objections', ?)", [Json(index)]).map(drop)
    }
}
