//! What sets of modules made of episodes, so that the active set is not replayed for every proposal.
//!
//! It is a database of its own: writing to it never waits for an import, and deleting it loses nothing.

use std::collections::HashMap;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension};
use sprag_gate::Run;
use sprag_model::Digest;

use crate::open::{connect, private_file};
use crate::{Error, Result};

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

pub struct RunCache {
    db: Connection,
}

impl RunCache {
    pub fn open(store: &Path) -> Result<Self> {
        let db = connect(&private_file(store, "verdicts.db")?)?;
        // Two processes that switch a new database to WAL at once are not made to wait by SQLite.
        let folder = std::fs::File::open(store).and_then(|folder| folder.lock().map(|()| folder));
        let _held = folder.map_err(|cause| Error::Io { path: store.to_owned(), cause })?;
        db.execute_batch(SCHEMA)?;
        Ok(Self { db })
    }

    pub(crate) fn clear(store: &Path) -> Result<()> {
        Ok(Self::open(store)?
            .db
            .execute_batch("DELETE FROM sets; VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")?)
    }

    /// The number under which runs of the set `key` are kept. The set unused for longest makes room.
    pub fn enter(&self, key: Digest) -> Result<i64> {
        let sql = "INSERT INTO sets VALUES (NULL, ?, (SELECT coalesce(max(used), 0) + 1 FROM sets))
                   ON CONFLICT DO UPDATE SET used = excluded.used RETURNING id";
        let id = self.db.query_one(sql, [key.0], |row| row.get(0))?;
        self.db.execute(
            "DELETE FROM sets WHERE id NOT IN (SELECT id FROM sets ORDER BY used DESC LIMIT ?)",
            [SETS_KEPT],
        )?;
        Ok(id)
    }

    /// The runs of one batch of episodes, by each episode's digest. A damaged row reads as empty.
    pub fn get(&self, set: i64, batch: i64) -> Result<HashMap<Digest, Run>> {
        let mut query =
            self.db.prepare_cached("SELECT checksum, runs FROM runs WHERE of_set = ? AND batch = ?")?;
        let found = query.query_row((set, batch), |row| {
            let bytes = row.get_ref(1)?.as_blob()?;
            Ok((crc32fast::hash(bytes) == row.get::<_, u32>(0)?)
                .then(|| postcard::from_bytes(bytes).ok())
                .flatten())
        });
        Ok(found.optional()?.flatten().unwrap_or_default())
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
            self.db.prepare_cached(sql)?.execute((set, batch, crc32fast::hash(runs), runs))?;
        }
        Ok(writing.commit()?)
    }
}
