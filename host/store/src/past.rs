//! A scratch copy of a store that goes through its log again, from the start.
//!
//! The log says which episodes, labels and settings there were. The content of every episode that is
//! still stored waits on a shelf, from which the corpus of the time is set out.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sprag_model::{Digest, Episode, Event};

use crate::columns::{Json, digest};
use crate::episodes::select_episodes;
use crate::filing::{Listing, annotation_columns};
use crate::folder::{FolderLock, Scratch, private_file};
use crate::open::DATABASE;
use crate::verify::Described;
use crate::{Arrival, Change, Entry, Result, Store, StoredEpisode, Transaction};

/// Views hide what has yet to happen. On the shelf an episode is found by its `origin`, and has a name
/// that no other can have had.
const BEGINNING: &str = "
    PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE shelf AS SELECT * FROM episodes;
    UPDATE shelf SET origin = name, name = char(0) || id;
    CREATE INDEX shelf_by_id ON shelf (id);
    CREATE INDEX shelf_by_name ON shelf (origin);
    DELETE FROM episodes;
    CREATE TABLE now AS SELECT 0 AS seq, 0 AS generation;
    ALTER TABLE log RENAME TO all_log;
    ALTER TABLE proposals RENAME TO all_proposals;
    ALTER TABLE cases RENAME TO all_cases;
    ALTER TABLE generations RENAME TO all_generations;
    CREATE VIEW log AS SELECT * FROM all_log WHERE seq < (SELECT seq FROM now);
    CREATE VIEW proposals AS SELECT * FROM all_proposals WHERE seq < (SELECT seq FROM now);
    CREATE VIEW cases AS SELECT rowid AS rowid, * FROM all_cases WHERE seq < (SELECT seq FROM now);
    CREATE VIEW generations AS SELECT * FROM all_generations WHERE number <= (SELECT generation FROM now);";

pub struct Past {
    store: Store,
    /// The entries that are still to come, and what the others describe.
    ahead: std::vec::IntoIter<Entry>,
    then: Described,
    corpus: Corpus,
    folder: Scratch,
}

#[derive(Default)]
struct Corpus {
    /// What is set out, with its ids.
    shown: HashMap<String, (Listing, i64)>,
    /// The ids of the rest, by content.
    shelved: HashMap<Digest, Vec<i64>>,
    /// Content that was looked for in vain.
    lost: HashSet<Digest>,
}

impl Past {
    /// The copy takes as much room as the store, in the store's folder.
    pub fn of(store: &Store) -> Result<Self> {
        let folder =
            FolderLock::at(store.folder()).and_then(|lock| lock.tidy().and_then(|_| lock.scratch()))?;
        store.back_up(&private_file(folder.path(), DATABASE)?)?;
        let (store, mut corpus) = (Store::open_copy(folder.path())?, Corpus::default());
        let ahead = Vec::from_iter(store.log(None)?.into_iter().map(|logged| logged.entry)).into_iter();
        store.db.execute_batch(BEGINNING)?;
        store.all::<_, ()>("SELECT digest, id FROM shelf", [], |row| {
            corpus.shelved.entry(digest(row, 0)?).or_default().push(row.get(1)?);
            Ok(())
        })?;
        Ok(Self { store, ahead, then: Described::default(), corpus, folder })
    }

    /// Where the copy can be opened.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The entries that the copy has not reached.
    pub fn ahead(&self) -> &[Entry] {
        self.ahead.as_slice()
    }

    /// Makes the copy as the store was just before entry `seq`, which lies ahead. Returns how many
    /// episodes of that time are gone; unless none is, the copy must not be used.
    pub fn advance(&mut self, seq: u64) -> Result<u64> {
        let (mut writing, then, mut corpus_moved) = (self.store.write()?, &mut self.then, false);
        let passed = self.ahead.as_slice().partition_point(|entry| entry.seq < seq);
        for entry in self.ahead.by_ref().take(passed) {
            corpus_moved |= !entry.filed.is_empty()
                || matches!(
                    entry.change,
                    Change::Label { .. } | Change::Forget { .. } | Change::Expire { .. }
                );
            writing.play(entry, then)?;
        }
        let generation = then.generations.keys().next_back().copied().unwrap_or_default();
        writing.run("UPDATE now SET seq = ?, generation = ?", [seq, generation].map(u64::cast_signed))?;
        writing.run("DELETE FROM settings", [])?;
        for (key, value) in &then.settings {
            writing.run("INSERT INTO settings VALUES (?, ?)", (key, Json(value)))?;
        }
        if corpus_moved {
            self.corpus.set_out(&mut writing, &then.episodes)?;
        }
        writing.sql.commit()?;
        Ok((then.episodes.len() - self.corpus.shown.len()) as u64)
    }
}

impl Corpus {
    fn set_out(&mut self, writing: &mut Transaction, episodes: &HashMap<String, Listing>) -> Result<()> {
        for (_, (listing, id)) in self.shown.extract_if(|name, (shown, _)| episodes.get(name) != Some(shown))
        {
            writing.run("DELETE FROM episodes WHERE id = ?", [id])?;
            self.shelved.entry(listing.digest).or_default().push(id);
        }
        let mut found = Vec::new();
        for (name, listing) in episodes.iter().filter(|(name, _)| !self.shown.contains_key(*name)) {
            let mut id = self.shelved.get_mut(&listing.digest).and_then(Vec::pop);
            if id.is_none() && !self.lost.contains(&listing.digest) {
                id = shorten(writing, name, listing)?;
            }
            match id {
                Some(id) => found.push((id, name, listing)),
                None => _ = self.lost.insert(listing.digest),
            }
        }
        // In order, each page is read and written once.
        found.sort_unstable_by_key(|(id, ..)| *id);
        for (id, name, listing) in found {
            let (label, marks) = annotation_columns(&listing.annotations);
            writing.run("INSERT INTO episodes SELECT * FROM shelf WHERE id = ?", [id])?;
            let sql = "UPDATE episodes SET name = ?, task = ?, label = ?, marks = ? WHERE id = ?";
            writing.run(sql, (name, &listing.task, label, marks, id))?;
            self.shown.insert(name.clone(), (listing.clone(), id));
        }
        Ok(())
    }
}

/// A transcript that has grown still begins with what it was. Shelves that earlier state, if it is found.
fn shorten(writing: &mut Transaction, name: &str, wanted: &Listing) -> Result<Option<i64>> {
    let sql = select_episodes!(" FROM shelf WHERE origin = ? ORDER BY id LIMIT 1");
    let Some(grown) = writing.first(sql, [name], StoredEpisode::read)? else { return Ok(None) };
    let (mut episode, mut calls) = (writing.unpack(&grown)?, grown.calls);
    while let Some(last) = episode.events.pop() {
        calls -= u32::from(matches!(last, Event::Call(_)));
        let fitting =
            |episode: &Episode| Arrival::new(episode, None).ok().filter(|it| it.digest == wanted.digest);
        // Format 1 stored transcripts without their times.
        let untimed = || {
            let mut episode = episode.clone();
            episode.events.iter_mut().for_each(|event| *event.time_mut() = None);
            fitting(&episode)
        };
        if wanted.calls.is_none_or(|wanted| wanted == calls)
            && let Some(earlier) = fitting(&episode).or_else(untimed)
        {
            let shelved = writing.insert(format!("{} {name} {}", grown.name, wanted.digest), earlier)?;
            let id = writing.episode(&shelved)?.id;
            writing.run("INSERT INTO shelf SELECT * FROM episodes WHERE id = ?", [id])?;
            writing.run("DELETE FROM episodes WHERE id = ?", [id])?;
            return Ok(Some(id));
        }
    }
    Ok(None)
}
