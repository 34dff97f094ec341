//! Single calls, quoted so that the part which a rule objects to is in view.

use serde::Serialize;
use serde_json::{Value, json};
use sprag_engine::{Panel, Result};
use sprag_model::text::clip;
use sprag_model::{Call, Context, Episode, Event, Kind, Module, Recording};
use sprag_store::{ActiveSet, Logged, StoredEpisode};

use crate::Sources;
use crate::corpus::Corpus;
use crate::note::Note;
use crate::transcript::Wanted;

/// An input within both limits is taken in at a glance.
const SHORT_CHARS: usize = 300;
const SHORT_LINES: usize = 4;
/// How much is shown on each side of the offending part.
const AROUND_CHARS: usize = 100;
/// How many versions of one rule are asked whether a reason was theirs.
const MOST_VERSIONS: usize = 8;
const MOST_TRIED_ALONE: usize = 30;
const MOST_HINTS: usize = 6;

/// A piece of a call's input. `part` is empty where no part can be singled out.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Snippet {
    before: String,
    part: String,
    after: String,
}

pub fn is_short(text: &str) -> bool {
    text.chars().nth(SHORT_CHARS).is_none() && text.lines().nth(SHORT_LINES).is_none()
}

/// The first lines of `text`, within `chars`.
fn head(text: &str, lines: usize, chars: usize) -> String {
    let end = text.match_indices('\n').nth(lines - 1).map_or(text.len(), |(at, _)| at);
    let more = if text[end..].trim().is_empty() { "" } else { " …" };
    clip(&format!("{}{more}", &text[..end]), chars).into_owned()
}

impl Snippet {
    fn around(text: &str, start: usize, end: usize) -> Self {
        // The part was found by its end, so that is the end to keep.
        let start = text.ceil_char_boundary(start.max(end.saturating_sub(SHORT_CHARS)));
        let line_before = text[..start].rmatch_indices('\n').nth(1).map_or(0, |(at, _)| at + 1);
        let from = text.ceil_char_boundary(line_before.max(start.saturating_sub(AROUND_CHARS)));
        Self {
            before: format!("{}{}", if from > 0 { "… " } else { "" }, &text[from..start]),
            part: text[start..end].to_owned(),
            after: head(&text[end..], 2, AROUND_CHARS),
        }
    }
}

/// Quotes calls. It knows every version of every rule, so that it can ask them what they object to.
pub struct Excerpts<'a> {
    sources: &'a Sources<'a>,
    /// By name, the likeliest first.
    rules: Vec<(String, Panel)>,
}

impl<'a> Excerpts<'a> {
    pub fn new(sources: &'a Sources<'a>, active: &ActiveSet, log: &[Logged]) -> Self {
        let proposed = log.iter().rev().filter_map(|logged| Some(&logged.entry.weighed()?.module));
        let stored = active.modules.iter().chain(proposed).filter(|module| module.kind() == Kind::Rule);
        let alone = |rule: &Module| (rule.name.clone(), sources.engine.panel(std::slice::from_ref(rule)));
        let empty = sources.engine.panel(&[]);
        let starters = sources.starters.iter().map(|it| (it.module.name.clone(), it.joining(&empty)));
        Self { sources, rules: stored.map(alone).chain(starters).collect() }
    }

    pub fn open(&self, episode: &StoredEpisode) -> Result<Recording> {
        let store = self.sources.engine.store(self.sources.operator);
        Ok(store.recording(episode, &store.blobs())?)
    }

    /// The tool, and the part of the input that `note` is about or else its start. Calls are numbered from 1.
    pub fn call(&self, recording: &Recording, number: u32, note: Option<&Note>) -> Result<Snippet> {
        let recorded = recording.call(number - 1);
        let (tool, input) = (clip(recorded.tool(), AROUND_CHARS), recorded.input()?);
        let call = Call {
            tool: recorded.tool().to_owned(),
            input: serde_json::from_str(input).unwrap_or_default(),
            context: recorded.context()?,
            ..Call::default()
        };
        let (gist, root) = ((self.sources.wording.gist)(input), recording.root()?);
        let found = note.and_then(|note| self.offending(&call, root, note));
        let start = || Snippet { before: head(&gist, SHORT_LINES, SHORT_CHARS), ..Snippet::default() };
        let snippet = found.unwrap_or_else(start);
        Ok(Snippet { before: format!("{tool}: {}", snippet.before), ..snippet })
    }

    /// The line or command of a long input at which the rule begins to give the note's reason. It is found by
    /// judging ever shorter beginnings of the input, so it is None where the reason rests on anything else.
    pub fn offending(&self, call: &Call, root: Option<&str>, note: &Note) -> Option<Snippet> {
        let texts = call.input.as_object()?.iter().filter_map(|(key, value)| Some((key, value.as_str()?)));
        let (key, text) = texts.max_by_key(|(_, text)| text.len()).filter(|(_, text)| !is_short(text))?;
        let objects = |panel: &Panel, text: &str| {
            let Context { root: moved, cwd, resolved, .. } = call.context.clone();
            let context = Context { root: moved, cwd, resolved, ..Context::default() };
            let mut cut = Call { context, ..call.clone() };
            cut.input[key] = text.into();
            let events = vec![Event::Call(cut)];
            let episode = Episode { root: root.map(Into::into), events, ..Episode::default() };
            self.sources.engine.replay_unstored(panel, &episode).is_ok_and(|replayed| {
                let mut blocks = replayed.run.hits.iter().filter_map(sprag_gate::Hit::block);
                blocks.any(|block| Note::of_block(0, &block).reason == note.reason)
            })
        };
        let versions = self.rules.iter().filter(|(name, _)| *name == note.module).take(MOST_VERSIONS);
        let panel = versions.map(|(_, panel)| panel).find(|panel| objects(panel, text))?;
        let mut ends: Vec<_> = ["\n", "; ", " && ", " || "]
            .into_iter()
            .flat_map(|separator| text.match_indices(separator).map(|(at, _)| at))
            .chain([0, text.len()])
            .collect();
        ends.sort_unstable();
        let last = ends.partition_point(|&end| !objects(panel, &text[..end])).min(ends.len() - 1);
        let parts = ends[..=last].windows(2).rev().map(|pair| {
            let part = text[pair[0]..pair[1]].trim_start_matches([' ', '\n', ';', '&', '|']);
            let part =
                ["then ", "else ", "do "].iter().find_map(|word| part.strip_prefix(word)).unwrap_or(part);
            pair[1] - part.len()..pair[1]
        });
        // A command within `if` or a loop counts only once that is closed, so the last few are tried alone.
        let alone = parts.clone().take(MOST_TRIED_ALONE).find(|part| objects(panel, &text[part.clone()]));
        alone.or(parts.clone().next()).map(|part| Snippet::around(text, part.start, part.end))
    }

    /// A call that the user refused or interrupted, from each of the last few episodes that have one.
    pub fn hints(&self, corpus: &Corpus, wanted: &mut Wanted) -> Result<Vec<Value>> {
        let (mut hints, mut places) = (Vec::new(), Vec::new());
        for (index, seen) in
            corpus.episodes.iter().enumerate().rev().filter(|(_, seen)| seen.stored.hints > 0)
        {
            let recording = self.open(&seen.stored)?;
            let hinted = |number| Some((number, recording.call(number - 1).hint()?));
            if let Some((number, hint)) = (1..=recording.calls()).find_map(hinted) {
                let input = self.call(&recording, number, None)?;
                hints.push(
                    json!({ "episode": seen.stored.name, "call": number, "hint": hint, "input": input }),
                );
                places.push((index, Some(number)));
            }
            if hints.len() == MOST_HINTS {
                break;
            }
        }
        wanted.add(places);
        Ok(hints)
    }
}
