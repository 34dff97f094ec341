//! Which tools an episode calls, and how often.
//!
//! It lies beside the episode's name, so replay can tell that no rule wakes without reading the content. It is
//! derived from the content, which is read instead wherever an outline is missing or damaged.

use std::borrow::Cow;
use std::sync::Arc;

use rusqlite::Connection;
use sprag_model::Entry;

use crate::episodes::checksum;
use crate::{Result, Store, StoredEpisode};

/// Pairs of a name and a count in postcard's encoding, in the order of first use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline(Arc<[u8]>);

impl Outline {
    /// From the two parts of a [`Packed`](sprag_model::Packed) episode.
    pub(crate) fn of(index: &[u8], text: &[u8]) -> Self {
        let mut tools: Vec<(&[u8], u32)> = Vec::new();
        for entry in Entry::all(index) {
            match entry {
                Entry::Tool(name) => tools.push((text.get(name.range()).unwrap_or_default(), 0)),
                Entry::Call { tool, .. } => tools.get_mut(tool as usize).into_iter().for_each(|it| it.1 += 1),
                _ => {}
            }
        }
        let add = |bytes, tool| postcard::to_extend(tool, bytes).expect("pairs serialise into memory");
        Self(tools.iter().filter(|(_, calls)| *calls > 0).fold(Vec::<u8>::new(), add).into())
    }

    /// Each tool that is called, with the number of its calls.
    pub fn tools(&self) -> impl Iterator<Item = (&str, u32)> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let tool;
            (tool, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(tool)
        })
    }

    /// The stored form, which ends in a CRC-32.
    pub(crate) fn sealed(&self) -> Vec<u8> {
        [&self.0[..], &crc32fast::hash(&self.0).to_le_bytes()[..]].concat()
    }

    pub(crate) fn unsealed(stored: &[u8]) -> Option<Self> {
        let (pairs, sum) = stored.split_last_chunk()?;
        (crc32fast::hash(pairs).to_le_bytes() == *sum).then(|| Self(pairs.into()))
    }
}

impl Store {
    pub fn outline<'e>(&self, episode: &'e StoredEpisode) -> Result<Cow<'e, Outline>> {
        match &episode.outline {
            Some(outline) => Ok(Cow::Borrowed(outline)),
            None => self.content(episode, Outline::of).map(Cow::Owned),
        }
    }
}

/// The step from format 1 to format 2. An episode whose content is damaged gets no outline.
pub(crate) fn add_outlines(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("ALTER TABLE episodes ADD COLUMN outline BLOB")?;
    let mut update = db.prepare("UPDATE episodes SET outline = ? WHERE id = ?")?;
    let mut query = db.prepare("SELECT id, checksum, entries, text FROM contents")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let (index, text) = (row.get_ref(2)?.as_blob()?, row.get_ref(3)?.as_blob()?);
        if i64::from(checksum(index, text)) == row.get::<_, i64>(1)? {
            update.execute((Outline::of(index, text).sealed(), row.get::<_, i64>(0)?))?;
        }
    }
    Ok(())
}
