//! What the page's search looks through: each episode's date, prompts and commands.

use std::collections::HashSet;

use serde::Serialize;
use sprag_engine::Result;
use sprag_model::text::clip;
use sprag_model::{Episode, Event};

use crate::Sources;
use crate::corpus::Corpus;

/// A longer text is kept only as those of its words that are new.
const LINE_CHARS: usize = 200;
/// No episode's share is smaller. Where the budget cannot give each as much, the oldest go without.
const LEAST_BYTES: usize = 300;
/// What an entry and each of its texts take in the page, besides the text.
const OVERHEAD_BYTES: usize = 24;

/// Seconds since 1970, the first prompt, and texts. A text has the number of its call, or 0 for a prompt.
#[derive(Debug, Default, Serialize)]
pub struct Searched(Option<i64>, String, Vec<(u32, String)>);

/// By the episode's index. It takes about `bytes` at most.
pub fn index(sources: &Sources, corpus: &Corpus, mut bytes: usize) -> Result<Vec<Option<Searched>>> {
    let mut entries: Vec<_> = corpus.episodes.iter().map(|_| None).collect();
    let mut chosen: Vec<_> = corpus.episodes.iter().enumerate().rev().take(bytes / LEAST_BYTES).collect();
    // What the short episodes leave of their shares goes to the long ones.
    chosen.sort_by_key(|(_, seen)| std::cmp::Reverse(seen.stored.calls));
    while let Some((index, seen)) = chosen.pop() {
        let episode = sources.engine.store(sources.operator).unpack(&seen.stored)?;
        let entry = Searched::of(episode, bytes / (chosen.len() + 1), sources.wording.gist);
        bytes = bytes.saturating_sub(entry.bytes());
        entries[index] = Some(entry);
    }
    Ok(entries)
}

impl Searched {
    fn bytes(&self) -> usize {
        self.2.iter().map(|(_, text)| text.len() + OVERHEAD_BYTES).sum::<usize>()
            + self.1.len()
            + OVERHEAD_BYTES
    }

    /// A text that has no new word cannot change what a search finds, so it is left out.
    fn of(mut episode: Episode, bytes: usize, gist: fn(&str) -> String) -> Self {
        let time = episode.events.iter_mut().find_map(|event| *event.time_mut());
        let prompts = episode.events.iter().filter_map(|event| match event {
            Event::User(message) if !message.text.trim().is_empty() => Some((0, message.text.clone())),
            _ => None,
        });
        let first = prompts.clone().next().map(|(_, text)| clip(text.trim(), LINE_CHARS).into_owned());
        let mut entry =
            Self(time.map(|time| time.unix_millis() / 1000), first.unwrap_or_default(), Vec::new());
        let calls = (1..).zip(episode.calls().map(|call| gist(&call.input.to_string())));
        let (mut known, mut room) = (HashSet::new(), bytes.saturating_sub(entry.bytes()));
        for (number, text) in prompts.chain(calls) {
            let new: Vec<_> =
                text.split_whitespace().filter(|word| known.insert(word.to_lowercase())).collect();
            let mut kept = if text.len() <= LINE_CHARS { text.clone() } else { new.join(" ") };
            // One pasted file must not take the room of all that follows it.
            let most = room.saturating_sub(OVERHEAD_BYTES).min(LINE_CHARS.max(room / 2));
            kept.truncate(kept.floor_char_boundary(most));
            if !new.is_empty() && !kept.is_empty() {
                room -= kept.len() + OVERHEAD_BYTES;
                entry.2.push((number, kept));
            }
        }
        entry
    }
}
