//! The modules whose files on disk are watched, and the edits to them that were put back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sprag_model::{Digest, Module};

use crate::columns::digest;
use crate::{Actor, Change, Generation, Logged, Result, Store, Transaction};

/// The path of each module, by its name. A relative one starts from the project's folder.
pub type Tracked = BTreeMap<String, PathBuf>;

impl Store {
    pub fn tracked(&self) -> Result<Tracked> {
        self.all("SELECT name, path FROM tracked", [], |row| {
            Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
        })
    }

    /// The generation that was active when this version was last proposed. None if that put it in force.
    pub fn generation_behind(&self, version: &Module) -> Result<Option<Generation>> {
        let sql = "SELECT body ->> '$.generation.number' FROM log
                   WHERE seq < (SELECT iif(activated, 0, seq) FROM proposals WHERE name = ? AND digest = ?
                                ORDER BY seq DESC LIMIT 1)
                   AND moves AND body -> 'generation' IS NOT NULL ORDER BY seq DESC LIMIT 1";
        let number =
            self.first(sql, (&version.name, version.digest.0), |row| crate::columns::number(row, 0))?;
        number.map(|number| self.generation(number)).transpose()
    }

    /// The log entry and the blob of each edit to this module that was put back, oldest first.
    pub fn edits_put_back(&self, name: &str) -> Result<Vec<(u64, Digest)>> {
        let sql = "SELECT seq, files FROM put_back WHERE name = ? ORDER BY seq";
        self.all(sql, [name], |row| Ok((crate::columns::number(row, 0)?, digest(row, 1)?)))
    }
}

impl Transaction<'_> {
    /// With no path, the module is no longer watched.
    pub fn track(self, actor: Actor, name: &str, path: Option<&str>) -> Result<Logged> {
        self.run("DELETE FROM tracked WHERE name = ?", [name])?;
        if let Some(path) = path {
            self.run("INSERT INTO tracked VALUES (?, ?)", (name, path))?;
        }
        self.commit(actor, Change::Track { name: name.to_owned(), path: path.map(Into::into) })
    }

    /// Keeps the files of an edit for good, before it is undone on disk.
    pub fn put_back(self, actor: Actor, name: &str, files: &[u8]) -> Result<Logged> {
        let files = self.put_pinned(files)?;
        self.run("INSERT INTO put_back VALUES (?, ?, ?)", (self.seq()?.cast_signed(), name, files.0))?;
        self.commit(actor, Change::PutBack { name: name.to_owned(), files })
    }
}
