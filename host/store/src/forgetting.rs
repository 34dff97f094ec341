//! Taking episodes out for good.

use std::collections::HashSet;

use sprag_model::Packed;

use crate::columns::Json;
use crate::database::rewrite;
use crate::episodes::select_episodes;
use crate::folder::FolderLock;
use crate::recorded::session_of;
use crate::{Result, RunCache, Store, StoredEpisode, Transaction};

impl Transaction<'_> {
    /// Removes episodes and the evidence that may quote them, and bars their names from later imports.
    /// Other states of the same transcripts go too; the names of all that went are returned. One that was
    /// forgotten before is no error. The caller then [sweeps](Self::sweep) the blobs and, after committing,
    /// [scrubs](Store::scrub) the files.
    pub fn forget(&self, names: &[String]) -> Result<Vec<String>> {
        let sql = "SELECT value FROM log, json_each(body, '$.episodes') WHERE body ->> 'action' = 'forget'";
        let before: HashSet<String> = self.all(sql, [], |row| row.get(0))?;
        let mut gone = Vec::new();
        for name in names {
            if self.find_episode(name)?.is_some() || !(before.contains(name) || gone.contains(name)) {
                gone.extend(self.remove_every_state(&self.episode(name)?)?);
            }
        }
        self.run("DELETE FROM cases WHERE episode IN (SELECT value FROM json_each(?))", [Json(&gone)])?;
        Ok(gone)
    }

    fn remove_every_state(&self, episode: &StoredEpisode) -> Result<Vec<String>> {
        let origin: String =
            self.db.query_one("SELECT origin FROM episodes WHERE id = ?", [episode.id], |row| row.get(0))?;
        let content = self.packed(episode).ok();
        let mut names = Vec::new();
        let sql = select_episodes!(" FROM episodes WHERE origin = ?");
        for other in self.all::<_, Vec<_>>(sql, [&origin], StoredEpisode::read)? {
            let overlaps = |(a, b): (&Packed, Packed)| a != &b && (a.is_prefix_of(&b) || b.is_prefix_of(a));
            if other.id == episode.id || content.as_ref().zip(self.packed(&other).ok()).is_some_and(overlaps)
            {
                self.run("DELETE FROM episodes WHERE id = ?", [other.id])?;
                names.push(other.name);
            }
        }
        self.run("INSERT OR IGNORE INTO forgotten VALUES (?)", [origin])?;
        Ok(names)
    }
}

impl Store {
    /// A live run holds the calls of its subagents, so their transcripts are barred with it.
    pub(crate) fn is_forgotten(&self, origin: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM forgotten WHERE origin = ? OR origin = ?";
        Ok(self.first(sql, (origin, session_of(origin)), |_| Ok(()))?.is_some())
    }

    /// Rewrites the store's files so that no deleted content is left in them, and frees the space.
    pub fn scrub(&self) -> Result<()> {
        FolderLock::at(self.folder())?.tidy()?;
        RunCache::clear(self.folder())?;
        rewrite(&self.db)
    }
}
