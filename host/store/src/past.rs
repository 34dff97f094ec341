//! A scratch copy of a store that can be wound back to any entry of its log.
//!
//! The log says which episodes, labels and settings there were. The content of every episode that is
//! still stored waits on a shelf, from which the corpus of the time is set out again.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sprag_model::Digest;
use tempfile::TempDir;

use crate::backup::{SCRATCH_PREFIX, private_folder};
use crate::columns::{Json, digest};
use crate::episodes::select_episodes;
use crate::filing::{Listing, annotation_columns};
use crate::open::{DATABASE, private_file};
use crate::verify::Described;
use crate::{Arrival, Result, Store, StoredEpisode, Transaction};

pub struct Past {
    store: Store,
    /// The corpus as it is now set out.
    shown: Option<HashMap<String, Listing>>,
    /// Content that was looked for in vain.
    lost: HashSet<Digest>,
    folder: TempDir,
}

impl Past {
    /// The copy takes as much room as the store, in the store's folder.
    pub fn of(store: &Store) -> Result<Self> {
        let folder = private_folder(store.folder(), SCRATCH_PREFIX)?;
        store.back_up(&private_file(folder.path(), DATABASE)?)?;
        let store = Store::open_copy(folder.path())?;
        // On the shelf an episode is found by its `origin`, and has a name that no other can have had.
        store.db.execute_batch(
            "PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF;
             CREATE TABLE shelf AS SELECT * FROM episodes;
             UPDATE shelf SET origin = name, name = char(0) || id;
             CREATE INDEX shelf_by_id ON shelf (id);
             CREATE INDEX shelf_by_name ON shelf (origin);",
        )?;
        Ok(Self { store, shown: None, lost: HashSet::new(), folder })
    }

    /// Where the copy can be opened.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Makes the copy as the store was just before entry `seq`, which is earlier than any asked for
    /// before. Returns how many episodes of that time are gone; unless none is, the copy must not be used.
    pub fn rewind(&mut self, seq: u64) -> Result<u64> {
        let (mut writing, mut then) = (self.store.write()?, Described::default());
        for table in ["log", "proposals", "cases"] {
            writing.run(&format!("DELETE FROM {table} WHERE seq >= ?"), [seq.cast_signed()])?;
        }
        writing.log(None)?.into_iter().try_for_each(|logged| writing.play(logged.entry, &mut then))?;
        let generation = then.generations.keys().next_back().copied().unwrap_or_default();
        writing.run("DELETE FROM generations WHERE number > ?", [generation.cast_signed()])?;
        writing.run("DELETE FROM settings", [])?;
        for (key, value) in &then.settings {
            writing.run("INSERT INTO settings VALUES (?, ?)", (key, Json(value)))?;
        }
        let mut gone = 0;
        if self.shown.as_ref() != Some(&then.episodes) {
            gone = set_out(&mut writing, &then.episodes, &mut self.lost)?;
            self.shown = (gone == 0).then_some(then.episodes);
        }
        writing.sql.commit()?;
        Ok(gone)
    }
}

fn set_out(
    writing: &mut Transaction,
    episodes: &HashMap<String, Listing>,
    lost: &mut HashSet<Digest>,
) -> Result<u64> {
    writing.run("DELETE FROM episodes", [])?;
    let mut shelved = HashMap::<Digest, Vec<i64>>::new();
    for (digest, id) in writing
        .all::<_, Vec<_>>("SELECT digest, id FROM shelf", [], |row| Ok((digest(row, 0)?, row.get(1)?)))?
    {
        shelved.entry(digest).or_default().push(id);
    }
    let mut gone = 0;
    for (name, listing) in episodes {
        let mut id = shelved.get_mut(&listing.digest).and_then(Vec::pop);
        if id.is_none() && !lost.contains(&listing.digest) {
            id = shorten(writing, name, listing.digest)?;
        }
        let Some(id) = id else {
            lost.insert(listing.digest);
            gone += 1;
            continue;
        };
        let (label, marks) = annotation_columns(&listing.annotations);
        writing.run("INSERT INTO episodes SELECT * FROM shelf WHERE id = ?", [id])?;
        let sql = "UPDATE episodes SET name = ?, task = ?, label = ?, marks = ? WHERE id = ?";
        writing.run(sql, (name, &listing.task, label, marks, id))?;
    }
    Ok(gone)
}

/// A transcript that has grown still begins with what it was. Shelves that earlier state, if it is found.
fn shorten(writing: &mut Transaction, name: &str, wanted: Digest) -> Result<Option<i64>> {
    let sql = select_episodes!(" FROM shelf WHERE origin = ? ORDER BY id LIMIT 1");
    let Some(grown) = writing.first(sql, [name], StoredEpisode::read)? else { return Ok(None) };
    let mut episode = writing.unpack(&grown)?;
    while episode.events.pop().is_some() {
        if let Some(earlier) = Arrival::new(&episode, None).ok().filter(|earlier| earlier.digest == wanted) {
            let shelved = writing.insert(format!("{} {name} {wanted}", grown.name), earlier)?;
            let id = writing.episode(&shelved)?.id;
            writing.run("INSERT INTO shelf SELECT * FROM episodes WHERE id = ?", [id])?;
            writing.run("DELETE FROM episodes WHERE id = ?", [id])?;
            return Ok(Some(id));
        }
    }
    Ok(None)
}
