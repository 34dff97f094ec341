//! Single calls, quoted outside their transcripts.

use serde_json::{Value, json};
use sprag_engine::Result;
use sprag_model::Recording;
use sprag_model::text::clip;
use sprag_store::StoredEpisode;

use crate::Sources;
use crate::corpus::Corpus;
use crate::transcript::Wanted;

const INPUT_CHARS: usize = 300;
const MOST_HINTS: usize = 6;

pub fn open(sources: &Sources, episode: &StoredEpisode) -> Result<Recording> {
    let store = sources.engine.store(sources.operator);
    Ok(store.recording(episode, &store.blobs())?)
}

/// The tool and the start of the input. Calls are numbered from 1.
pub fn call(sources: &Sources, recording: &Recording, number: u32) -> Result<String> {
    let call = recording.call(number - 1);
    let text = format!("{}: {}", call.tool(), (sources.wording.gist)(call.input()?));
    Ok(clip(&text, INPUT_CHARS).into_owned())
}

/// A call that the user refused or interrupted, from each of the last few episodes that have one.
pub fn hints(sources: &Sources, corpus: &Corpus, wanted: &mut Wanted) -> Result<Vec<Value>> {
    let (mut hints, mut places) = (Vec::new(), Vec::new());
    for (index, seen) in corpus.episodes.iter().enumerate().rev().filter(|(_, seen)| seen.stored.hints > 0) {
        let recording = open(sources, &seen.stored)?;
        let hinted = |number| Some((number, recording.call(number - 1).hint()?));
        if let Some((number, hint)) = (1..=recording.calls()).find_map(hinted) {
            let input = call(sources, &recording, number)?;
            hints.push(json!({ "episode": seen.stored.name, "call": number, "hint": hint, "input": input }));
            places.push((index, Some(number)));
        }
        if hints.len() == MOST_HINTS {
            break;
        }
    }
    wanted.add(places);
    Ok(hints)
}
