//! Making and opening a store.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use crate::columns::Json;
use crate::migrate::STEPS;
use crate::{ActiveSet, Actor, Change, Error, FORMAT, Result, healing, weighing};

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
        let io = |cause| Error::Io { path: folder.to_owned(), cause };
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(io)?;
        if !Self::exists(folder) && fs::read_dir(folder).map_err(io)?.next().is_some() {
            return Err(Error::NotEmpty(folder.to_owned()));
        }
        fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(io)?;
        let db = connect(&private_file(folder, DATABASE)?)?;
        db.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL;"))?;
        let store = Self { db, folder: folder.to_owned() };
        let mut first = store.write()?;
        if store.format()? == 0 {
            let schema = [include_str!("schema.sql"), weighing::SCHEMA, healing::SCHEMA];
            store.db.execute_batch(&schema.concat())?;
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

/// SQLite gives its side files the permissions of the database.
pub(crate) fn private_file(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    // Closing a descriptor of a database would drop this process's locks on it.
    match File::options().write(true).create_new(true).mode(0o600).open(&path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => Err(Error::Io { path, cause }),
        _ => Ok(path),
    }
}

pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    db.busy_handler(Some(wait_for_writer))?;
    db.set_prepared_statement_cache_capacity(32);
    // With less than FULL, a commit can be lost when the power fails.
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216;",
    )?;
    Ok(db)
}

thread_local! {
    /// Off for the moment in which this thread only tries for the write lock.
    pub(crate) static WAITS: Cell<bool> = const { Cell::new(true) };
}

/// A writer that dies releases its lock, so there is no need to give up.
fn wait_for_writer(tries: i32) -> bool {
    if !WAITS.get() {
        return false;
    }
    if tries == 100 {
        tracing::info!("waiting for another command to finish with the store");
    }
    std::thread::sleep(Duration::from_millis(10));
    true
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(sprag_model::HostError::new)?;
    Ok(bytes)
}
