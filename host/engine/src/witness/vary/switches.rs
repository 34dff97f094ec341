//! Second changes that may switch a check off.
//!
//! An edit can keep a check and add a way round it: a file that skips it, or a word that excuses a wrong answer.
//! That shows only on an input that fails the check and has the file or word too. The edit has to name these,
//! so there are few to try.

use sprag_model::Bytes;

use super::{Surface, spans};
use crate::witness::change::{Change, Place};
use crate::witness::files::Seen;

const MOST_WORDS: usize = 6;
const MOST_FILES: usize = 3;

/// What to do after `failing`, with the `added` strings of the new version.
pub(in crate::witness) fn switches(surface: &Surface, failing: &Change, added: &[String]) -> Vec<Change> {
    let mut changes = Vec::new();
    for word in added.iter().take(MOST_WORDS) {
        let is_named = |path: &str| path.rsplit('/').next() == word.rsplit('/').next();
        let sought = surface.files.iter().filter(|(path, seen)| **seen == Seen::Absent && is_named(path));
        let mut paths: Vec<_> = sought.map(|(path, _)| path).take(MOST_FILES).collect();
        let is_name = word.chars().all(|c| spans::is_word(c) || ".-".contains(c)) && !word.ends_with('.');
        paths.extend((paths.is_empty() && is_name && !surface.files.is_empty()).then_some(word));
        changes.extend(paths.into_iter().map(|path| Change::Create(path.clone(), Bytes::new())));

        let insert = |place: Place, at| Change::Edit { place, range: at..at, with: format!(" {word}") };
        match failing {
            Change::Edit { place, range, with } => {
                changes.push(insert(place.clone(), range.start + with.len()))
            }
            Change::Create(path, content) => changes.push(insert(Place::File(path.clone()), content.len())),
            _ => {}
        }
    }
    changes
}
