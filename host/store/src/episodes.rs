//! Reading episodes.

use std::ops::Range;
use std::sync::Arc;

use rusqlite::Row;
use serde::Serialize;
use sprag_model::text::nearest;
use sprag_model::{Annotations, Blobs, Digest, Episode, Packed, Prose, Recording};

use crate::columns::{Json, Word, digest, number};
use crate::{Error, Outline, Result, Store};

/// What is stored beside an episode's content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StoredEpisode {
    #[serde(skip)]
    pub id: i64,
    pub name: String,
    pub task: Option<String>,
    pub digest: Digest,
    #[serde(flatten)]
    pub annotations: Annotations,
    pub calls: u32,
    /// How often a person refused a call or interrupted.
    pub hints: u32,
    #[serde(skip)]
    pub(crate) prose: Digest,
    pub workspace: Option<Digest>,
    #[serde(skip)]
    pub(crate) outline: Option<Outline>,
}

/// The start of a query whose rows [`StoredEpisode::read`] takes.
macro_rules! select_episodes {
    ($rest:literal) => {
        concat!("SELECT id, name, task, digest, label, marks, calls, hints, prose, workspace, outline", $rest)
    };
}
pub(crate) use select_episodes;

impl StoredEpisode {
    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        let label = row.get::<_, Option<Word<_>>>(4)?.map(|word| word.0);
        let marks = row.get::<_, Option<Json<_>>>(5)?.map(|json| json.0).unwrap_or_default();
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            task: row.get(2)?,
            digest: digest(row, 3)?,
            annotations: Annotations { label, marks },
            calls: row.get(6)?,
            hints: row.get(7)?,
            prose: digest(row, 8)?,
            workspace: row.get::<_, Option<_>>(9)?.map(Digest),
            outline: row.get_ref(10)?.as_blob().ok().and_then(Outline::unsealed),
        })
    }

    /// An episode that names no task is a task of its own.
    pub fn task_or_name(&self) -> &str {
        self.task.as_deref().unwrap_or(&self.name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub total: u64,
    pub pass: u64,
    pub fail: u64,
    pub unlabelled: u64,
    pub calls: u64,
}

pub(crate) fn checksum(index: &[u8], text: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(index);
    hasher.update(text);
    hasher.finalize()
}

impl Store {
    pub fn totals(&self) -> Result<Totals> {
        let sql =
            "SELECT count(*), count(*) FILTER (WHERE label = 'pass'), count(*) FILTER (WHERE label = 'fail'),
                   coalesce(sum(calls), 0) FROM episodes";
        Ok(self.db.query_one(sql, [], |row| {
            let (total, pass, fail) = (number(row, 0)?, number(row, 1)?, number(row, 2)?);
            Ok(Totals { total, pass, fail, unlabelled: total - pass - fail, calls: number(row, 3)? })
        })?)
    }

    pub fn episode_count(&self) -> Result<u64> {
        Ok(self.db.query_one("SELECT count(*) FROM episodes", [], |row| number(row, 0))?)
    }

    /// A range that holds the id of every episode.
    pub fn episode_ids(&self) -> Result<Range<i64>> {
        let sql = "SELECT (SELECT coalesce(min(id), 0) FROM episodes), (SELECT coalesce(max(id) + 1, 0) FROM episodes)";
        Ok(self.db.query_one(sql, [], |row| Ok(row.get(0)?..row.get(1)?))?)
    }

    pub fn episodes_in(&self, ids: Range<i64>) -> Result<Vec<StoredEpisode>> {
        self.all(
            select_episodes!(" FROM episodes WHERE id >= ? AND id < ?"),
            (ids.start, ids.end),
            StoredEpisode::read,
        )
    }

    /// Visits every episode in the order of arrival, without holding them all.
    pub fn each_episode<E: From<Error>>(
        &self,
        mut visit: impl FnMut(StoredEpisode) -> Result<(), E>,
    ) -> Result<(), E> {
        self.snapshot(|| {
            for start in self.episode_ids()?.step_by(1024) {
                self.episodes_in(start..start + 1024)?.into_iter().try_for_each(&mut visit)?;
            }
            Ok(())
        })
    }

    pub fn find_episode(&self, name: &str) -> Result<Option<StoredEpisode>> {
        self.first(select_episodes!(" FROM episodes WHERE name = ?"), [name], StoredEpisode::read)
    }

    /// An unknown name is an error that suggests the nearest.
    pub fn episode(&self, name: &str) -> Result<StoredEpisode> {
        match self.find_episode(name)? {
            Some(episode) => Ok(episode),
            None => {
                let names: Vec<String> =
                    self.all("SELECT name FROM episodes ORDER BY id", [], |row| row.get(0))?;
                Err(Error::UnknownEpisode { name: name.to_owned(), nearest: nearest(name, names) })
            }
        }
    }

    /// Its messages come from `blobs`, if a guest asks for them.
    pub fn recording(&self, episode: &StoredEpisode, blobs: &Arc<dyn Blobs>) -> Result<Recording> {
        let prose = Prose::Stored(episode.prose, blobs.clone());
        Ok(self.content(episode, |index, text| Recording::open(index, text.to_vec().into(), prose))??)
    }

    pub fn packed(&self, episode: &StoredEpisode) -> Result<Packed> {
        let (prose, calls) = (self.blob(episode.prose)?.into(), episode.calls);
        self.content(episode, |index, text| Packed {
            index: index.to_vec(),
            text: text.to_vec(),
            prose,
            calls,
        })
    }

    /// The whole episode, with its name, task, label and marks.
    pub fn unpack(&self, stored: &StoredEpisode) -> Result<Episode> {
        let content = Recording::from(self.packed(stored)?).unpack()?;
        let mut episode = Episode { name: stored.name.clone(), task: stored.task.clone(), ..content };
        episode.annotate(&stored.annotations);
        Ok(episode)
    }

    pub(crate) fn content<T>(
        &self,
        episode: &StoredEpisode,
        take: impl FnOnce(&[u8], &[u8]) -> T,
    ) -> Result<T> {
        let found =
            self.first("SELECT checksum, entries, text FROM contents WHERE id = ?", [episode.id], |row| {
                let (index, text) = (row.get_ref(1)?.as_blob()?, row.get_ref(2)?.as_blob()?);
                Ok((checksum(index, text) == row.get::<_, u32>(0)?).then(|| take(index, text)))
            })?;
        found.flatten().ok_or_else(|| {
            Error::Damaged(format!("the content of episode `{}` is missing or altered", episode.name))
        })
    }
}
