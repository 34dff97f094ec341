//! Making and opening a store.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;

use crate::columns::Json;
use crate::database::connect;
use crate::folder::{FolderLock, close_off, private_file};
use crate::migrate::STEPS;
use crate::{ActiveSet, Actor, Change, Error, FORMAT, Result};

pub(crate) const DATABASE: &str = "sprag.db";
/// Large pages suit replay, which reads every episode in order.
const PAGE_BYTES: u32 = 32_768;

pub struct Store {
    pub(crate) db: Connection,
    folder: PathBuf,
}

impl Store {
    /// Makes a store that only its owner can read, or opens the one that is there. `project` is the
    /// identity of a new one.
    pub fn create(folder: &Path, project: &str) -> Result<Self> {
        Self::create_with_secret(folder, project, random()?)
    }

    /// For a store whose [`secret`](Self::secret) must be the same wherever it is made.
    pub fn create_with_secret(folder: &Path, project: &str, secret: [u8; 32]) -> Result<Self> {
        let lock = FolderLock::at_new(folder)?;
        if !lock.tidy()? && !Self::exists(folder) {
            return Err(Error::NotEmpty(folder.to_owned()));
        }
        let db = connect(&private_file(folder, DATABASE)?)?;
        close_off(folder)?;
        db.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;"))?;
        // A writer may be waiting for the lock.
        drop(lock);
        let store = Self { db, folder: folder.to_owned() };
        let mut first = store.write()?;
        if store.format()? == 0 {
            store.db.execute_batch(include_str!("schema.sql"))?;
            store.db.pragma_update(None, "user_version", FORMAT)?;
            store.db.execute("INSERT INTO meta VALUES ('project', ?), ('secret', ?)", (project, secret))?;
            first.activate(ActiveSet::default(), None)?;
            first.commit(Actor::Operator, Change::Init { project: project.to_owned() })?;
        } else {
            drop(first);
        }
        Self::open(folder)
    }

    /// A missing store is an error, never an empty one.
    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(Error::Missing(folder.to_owned()));
        }
        let store = Self { db: connect(&folder.join(DATABASE))?, folder: folder.to_owned() };
        store.migrate(STEPS).map(|()| store)
    }

    pub fn exists(folder: &Path) -> bool {
        folder.join(DATABASE).exists()
    }

    pub fn new_project() -> Result<String> {
        Ok(hex::encode(random::<8>()?))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn project(&self) -> Result<String> {
        Ok(self.db.query_one("SELECT value FROM meta WHERE key = 'project'", [], |row| row.get(0))?)
    }

    /// The key of this store's redaction placeholders and held-out tasks.
    pub fn secret(&self) -> Result<[u8; 32]> {
        Ok(self.db.query_one("SELECT value FROM meta WHERE key = 'secret'", [], |row| row.get(0))?)
    }

    /// The settings that the operator has given.
    pub fn settings(&self) -> Result<BTreeMap<String, Value>> {
        self.all("SELECT key, value FROM settings", [], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    pub(crate) fn format(&self) -> Result<u32> {
        Ok(self.db.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    pub(crate) fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<C> {
        Ok(self.db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query(parameters)?.next()?.map(read).transpose()?)
    }

    pub(crate) fn run(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(parameters)?)
    }
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(sprag_model::HostError::other)?;
    Ok(bytes)
}
