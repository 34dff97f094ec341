//! What sets of modules made of episodes, so that the active set is not replayed for every proposal.
//!
//! It is a database of its own: writing to it never waits for an import, and deleting it loses nothing.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension};
use sprag_gate::Run;
use sprag_model::Digest;

use crate::database::{SIDE_FILES, connect, rewrite};
use crate::folder::{FolderLock, private_file, unless_missing};
use crate::{Error, Result};

const FILE: &str = "verdicts.db";
/// How many sets are remembered: the active one, the latest candidates and a few to roll back to.
const SETS_KEPT: u32 = 6;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS sets (id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE, used INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS runs (
        of_set INTEGER NOT NULL REFERENCES sets ON DELETE CASCADE,
        batch INTEGER NOT NULL, checksum INTEGER NOT NULL, runs BLOB NOT NULL, UNIQUE (of_set, batch)
    );";

/// Runs are encoded without field names, so an entry from before a change to [`Run`] could be misread.
/// Raise this with each such change: it seeds the checksum, so older entries read as empty.
const RUN_FORMAT: u32 = 2;

fn checksum(runs: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(RUN_FORMAT);
    hasher.update(runs);
    hasher.finalize()
}

pub struct RunCache {
    db: Connection,
}

/// Damage here is none to the store.
fn failure(error: impl Into<Error>) -> Error {
    match error.into() {
        Error::Damaged(cause) => Error::DamagedCache(cause),
        other => other,
    }
}

impl RunCache {
    pub fn open(store: &Path) -> Result<Self> {
        let db = connect(&private_file(store, FILE)?).map_err(failure)?;
        // Two processes that switch a new database to WAL at once are not made to wait by SQLite.
        let _lock = FolderLock::at(store)?;
        db.execute_batch(SCHEMA).map_err(failure)?;
        Ok(Self { db })
    }

    /// Whether the store has runs of the set `key`, or room for them. Asking makes no cache.
    pub fn has(store: &Path, key: Digest) -> bool {
        let sql = "SELECT 1 FROM sets WHERE key = ?";
        connect(&store.join(FILE)).is_ok_and(|db| db.query_one(sql, [key.0], |_| Ok(())).is_ok())
    }

    /// Other commands may have the files open, so they are removed only if they are of no use to any.
    pub(crate) fn clear(store: &Path) -> Result<()> {
        let empty =
            |Self { db }| db.execute_batch("DELETE FROM sets").map_err(failure).and_then(|()| rewrite(&db));
        match Self::open(store).and_then(empty).map_err(failure) {
            Err(Error::DamagedCache(_)) => SIDE_FILES.iter().chain(&[""]).try_for_each(|end| {
                unless_missing(std::fs::remove_file(store.join(format!("{FILE}{end}"))))
                    .map_err(Error::at(store))
            }),
            emptied => emptied,
        }
    }

    /// The number under which runs of the set `key` are kept. The set unused for longest makes room.
    pub fn enter(&self, key: Digest) -> Result<i64> {
        let sql = "INSERT INTO sets VALUES (NULL, ?, (SELECT coalesce(max(used), 0) + 1 FROM sets))
                   ON CONFLICT DO UPDATE SET used = excluded.used RETURNING id";
        let id = self.db.query_one(sql, [key.0], |row| row.get(0)).map_err(failure)?;
        let sql = "DELETE FROM sets WHERE id NOT IN (SELECT id FROM sets ORDER BY used DESC LIMIT ?)";
        self.db.execute(sql, [SETS_KEPT]).map_err(failure)?;
        Ok(id)
    }

    /// The runs of one batch of episodes, by each episode's digest. A damaged row reads as empty.
    pub fn get(&self, set: i64, batch: i64) -> Result<HashMap<Digest, Run>> {
        let mut query =
            self.db.prepare_cached("SELECT checksum, runs FROM runs WHERE of_set = ? AND batch = ?")?;
        let found = query.query_row((set, batch), |row| {
            let bytes = row.get_ref(1)?.as_blob()?;
            Ok((checksum(bytes) == row.get::<_, u32>(0)?).then(|| postcard::from_bytes(bytes).ok()).flatten())
        });
        Ok(found.optional().map_err(failure)?.flatten().unwrap_or_default())
    }

    pub fn encode(runs: &[(Digest, Run)]) -> Vec<u8> {
        postcard::to_stdvec(runs).expect("runs serialise into memory")
    }

    /// Keeps encoded batches, each given as `(set, batch, runs)`.
    pub fn put(&self, batches: &[(i64, i64, Vec<u8>)]) -> Result<()> {
        let writing =
            rusqlite::Transaction::new_unchecked(&self.db, rusqlite::TransactionBehavior::Immediate)?;
        let sql = "INSERT OR REPLACE INTO runs SELECT id, ?2, ?3, ?4 FROM sets WHERE id = ?1";
        for (set, batch, runs) in batches {
            self.db.prepare_cached(sql)?.execute((set, batch, checksum(runs), runs)).map_err(failure)?;
        }
        Ok(writing.commit()?)
    }
}
