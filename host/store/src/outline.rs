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

/// The tools' names as one string in postcard's encoding, in the order of first use. Then, for each, the length of its
/// name and the number of its calls, as little-endian `u32`. Replay reads this several times for each episode.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        tools.retain(|&(_, calls)| calls > 0);
        let names: Vec<u8> = tools.iter().flat_map(|&(name, _)| name).copied().collect();
        let mut bytes = postcard::to_stdvec(&names).expect("bytes serialise into memory");
        bytes.extend(
            tools.iter().flat_map(|&(name, calls)| [name.len() as u32, calls]).flat_map(u32::to_le_bytes),
        );
        Self(bytes.into())
    }

    /// Each tool that is called, with the number of its calls.
    pub fn tools(&self) -> impl Iterator<Item = (&str, u32)> {
        let (mut names, numbers) = postcard::take_from_bytes::<&str>(&self.0).unwrap_or_default();
        numbers.as_chunks::<4>().0.as_chunks::<2>().0.iter().map_while(move |pair| {
            let [length, calls] = pair.map(u32::from_le_bytes);
            let (name, rest) = names.split_at_checked(length as usize)?;
            names = rest;
            Some((name, calls))
        })
    }

    /// The stored form, which ends in a CRC-32.
    pub(crate) fn sealed(&self) -> Vec<u8> {
        [&self.0[..], &seal(&self.0)[..]].concat()
    }

    pub(crate) fn unsealed(stored: &[u8]) -> Option<Self> {
        let (bytes, sum) = stored.split_last_chunk()?;
        (seal(bytes) == *sum).then(|| Self(bytes.into()))
    }
}

/// The sum is inverted, or four zero bytes would pass for an episode with no calls.
fn seal(bytes: &[u8]) -> [u8; 4] {
    (!crc32fast::hash(bytes)).to_le_bytes()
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
